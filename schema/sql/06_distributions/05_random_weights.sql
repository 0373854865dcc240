-- Random weights that are the same on every machine and in every release.

create or replace macro _stirred(bits) as
(xor(bits, bits >> 16) * 73244475) & 4294967295;

-- A number between 0 and 1 for each whole number below 2^32 in a list.
create or replace macro _uniforms(counters) as
list_transform(
    list_transform(
        list_transform(counters, lambda n_: _stirred(n_)), lambda n_: _stirred(n_)
    ),
    lambda n_: (xor(n_, n_ >> 16) + 0.5::double) / 4294967296
);

-- Draws from Dirichlet(1/2, 1, ..., 1) with n ones, for each `n` in a table. They
-- are scaled so that those n `weights` add up to 1, and `totals` holds their
-- running sums from 0. `prior` is the first weight, on the same scale.
--
-- The gaps between sorted uniforms are the weights. The prior is the square of a
-- Student's t with 2n degrees of freedom, over 2n, by Bailey's polar method.
create or replace macro _dirichlet_draws(size_table) as table
with numbered as (
    select n, unnest(range(least(50000, greatest(10000, 5000000 // n)))) as draw
    from query_table(size_table)
),
drawn as (
    select n, _uniforms(range(draw * (n + 1) + 1, (draw + 1) * (n + 1) + 1)) as u
    from numbered
),
summed as (
    select
        n,
        (pow(u[1], -1 / n) - 1) * pow(cos(2 * pi() * u[2]), 2) as prior,
        [0::double] || list_sort(u[3:]) || [1::double] as totals
    from drawn
)
select
    *,
    list_transform(range(1, n + 1), lambda i_: totals[i_ + 1] - totals[i_])
        as weights
from summed;
