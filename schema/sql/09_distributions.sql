-- The distributions that the statistical tests need, which DuckDB lacks.

-- Upper tails of the normal and chi-square distributions. DuckDB has no erf.
-- In this file, lambda variables end in _ so that they cannot shadow a column.

-- P(Z > z) for z >= 0, by the midpoint rule on an integral for erfc. The last term
-- corrects for the integrand's pole. The relative error stays small far into the tail.
create or replace macro normal_outer_tail(z) as
z * exp(-z * z / 2) / (pi() * sqrt(8)) * list_sum(list_transform(
    range(1, 26, 2), lambda n_: exp(-n_ * n_ / 16) / (n_ * n_ / 16 + z * z / 2)
))
+ case when z < pi() * sqrt(8) then 1 / (1 + exp(pi() * sqrt(8) * z)) else 0 end;

create or replace macro normal_tail(z) as
(z < 0)::integer + (1 - 2 * (z < 0)::integer) * normal_outer_tail(abs(z));

-- A finite sum, since the degrees of freedom are an integer.
create or replace macro chi2_tail(x, df) as
case
    when x <= 0 then 1
    when x > 0 then
        df % 2 * 2 * normal_outer_tail(sqrt(x))
        + coalesce(list_sum(list_transform(
            range(df % 2, df, 2), lambda j_: exp(j_ / 2 * ln(x / 2) - x / 2 - lgamma(j_ / 2 + 1))
        )), 0)
end;

-- The regularised incomplete beta function, by its continued fraction, evaluated
-- from the last term. Needs 0 < x <= (a + 1) / (a + b + 2), and y = 1 - x.
create or replace macro incomplete_beta(a, b, x, y) as
exp(a * ln(x) + b * ln(y) + lgamma(a + b) - lgamma(a + 1) - lgamma(b))
/ list_reduce(
    list_transform(
        range((40 + 6 * sqrt(a + b))::bigint, 0, -1),
        lambda j_: x / (a + j_ - 1) / (a + j_) * case
            when j_ % 2 = 0 then j_ // 2 * (b - j_ // 2)
            else -(a + j_ // 2) * (a + b + j_ // 2)
        end
    ),
    lambda rest_, term_: 1 + term_ / rest_,
    1::double
);

-- The CDF of Beta(a, b) at x = 1 / (1 + odds).
create or replace macro beta_below(a, b, odds) as
case
    when odds <= 0 then 1
    when odds >= (b + 1) / (a + 1) then incomplete_beta(a, b, 1 / (1 + odds), odds / (1 + odds))
    when odds > 0 then 1 - incomplete_beta(b, a, odds / (1 + odds), 1 / (1 + odds))
end;

-- The upper tail of F. The two tails of t are f_tail(t * t, 1, df).
create or replace macro f_tail(f, df1, df2) as
beta_below(df2 / 2, df1 / 2, f::double * df1 / df2);

-- The upper tail of Student's t.
create or replace macro t_tail(t, df) as
(t < 0)::integer + (1 - 2 * (t < 0)::integer) * f_tail(t * t, 1, df) / 2;

-- The range of k standard normals: the studentized range at infinite degrees
-- of freedom, on which Nemenyi's test rests.

-- 1 - (1 - p)^n, without cancellation when p is tiny.
create or replace macro chance_of_any(p, n) as
case when n * p < 1e-6 then n * p * (1 - (n - 1) * p / 2) else 1 - pow(1 - p, n) end;

-- The trapezoid rule over the largest value z: all the others lie below z,
-- and at least one of them below z - q.
create or replace macro range_tail(q, k) as
least(1, k / 8 / sqrt(2 * pi()) * list_sum(list_transform(
    list_transform(
        list_transform(range(-68, 69), lambda i_: q / 2 + i_ / 8),
        lambda z_: [z_, normal_tail(-z_), normal_tail(q - z_)]
    ),
    lambda at_: exp(-at_[1] * at_[1] / 2) * pow(at_[2], k - 1)
        * chance_of_any(at_[3] / at_[2], k - 1)
)));

-- The q whose upper tail is `tail`, by bisection of 0 to 64.
create or replace macro range_quantile(tail, k) as
list_reduce(
    list_transform(range(5, -40, -1), lambda power_: pow(2, power_)),
    lambda q_, step_: q_ + step_ * sign(range_tail(q_, k) - tail)
);

-- The exact null distribution of Wilcoxon's signed-rank statistic, ties included.
-- Ranks are doubled to make them integers. Element w + 1 is the probability that the
-- positive ranks add up to w, for w from 0 to `largest_sum`.
create or replace macro signed_rank_chances(doubled_ranks, largest_sum) as
list_reduce(
    -- Each element carries `largest_sum`, because in DuckDB 1.5 a lambda of list_reduce
    -- can read another row's columns when the rows' lists differ in length.
    list_transform(doubled_ranks, lambda rank_: [rank_, largest_sum]::double[]),
    lambda pmf_, next_: list_transform(
        list_resize(pmf_, least(len(pmf_) + next_[1], next_[2] + 1)::bigint, 0),
        lambda mass_, place_: (
            mass_ + case when place_ > next_[1] then pmf_[place_ - next_[1]::bigint] else 0 end
        ) / 2
    ),
    [1::double]
);

-- Random weights that are the same on every machine and in every release.

create or replace macro _hash_step(bits) as
(xor(bits, bits >> 16) * 73244475) & 4294967295;

-- Hashes each integer below 2^32 in a list to a uniform number between 0 and 1.
create or replace macro _uniforms(counters) as
list_transform(
    list_transform(list_transform(counters, lambda n_: _hash_step(n_)), lambda n_: _hash_step(n_)),
    lambda n_: (xor(n_, n_ >> 16) + 0.5::double) / 4294967296
);

-- For each `n` in a table, draws from the Dirichlet(1/2, 1, ..., 1) of n + 1 components.
-- One row per draw: `prior` is the first component, and `weights` are the other n. All
-- are scaled so that `weights` sum to 1. `totals` are their cumulative sums, from 0.
--
-- The gaps between sorted uniforms are the weights. The prior is the square of a
-- Student's t with 2n degrees of freedom, over 2n, by Bailey's polar method.
create or replace macro _dirichlet_draws(size_table) as table
with numbered as (
    select n, unnest(range(least(50000, greatest(10000, 5000000 // n)))) as draw
    from query_table(size_table)
),
drawn as (
    select n, _uniforms(range(draw * (n + 1) + 1, (draw + 1) * (n + 1) + 1)) as u from numbered
),
summed as (
    select
        n,
        (pow(u[1], -1 / n) - 1) * pow(cos(2 * pi() * u[2]), 2) as prior,
        [0::double] || list_sort(u[3:]) || [1::double] as totals
    from drawn
)
select *, list_transform(range(1, n + 1), lambda i_: totals[i_ + 1] - totals[i_]) as weights
from summed;

-- Wilson's 95% interval for a proportion: its lower end if `side` is -1, and its
-- upper end if it is 1.
create or replace macro _wilson(hits, trials, side) as
case when trials > 0 then greatest(0, least(1,
    (
        hits + pow(1.959963984540054, 2) / 2
        + side * 1.959963984540054
            * sqrt(hits * (trials - hits) / trials + pow(1.959963984540054, 2) / 4)
    ) / (trials + pow(1.959963984540054, 2))
)) end;

-- Student's t at 97.5% as a multiple of the normal's, to within 0.01% from one
-- degree of freedom up. The polynomial is fitted to its logarithm.
create or replace macro _t_over_z(df) as
exp((1.2104 + (0.7054 + (0.1754 + (0.1056 / df - 0.3276) / df) / df) / df) / df);

create or replace macro _ln_choose(n, k) as
lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);

-- Fisher's exact test, one-sided: the probability of at most `hits` in `trials`,
-- if the hit rate is the same as in the old sample.
create or replace macro _fisher_exact_p(hits, trials, old_hits, old_trials) as
least(1, list_sum(list_transform(
    range(greatest(0, hits + old_hits - old_trials)::bigint, (hits + 1)::bigint),
    lambda k_: exp(
        _ln_choose(trials, k_) + _ln_choose(old_trials, hits + old_hits - k_)
        - _ln_choose(trials + old_trials, hits + old_hits)
    )
)));
