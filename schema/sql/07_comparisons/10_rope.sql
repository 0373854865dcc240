-- One row per pair of methods: the Bayesian signed-rank test of Benavoli et al.
-- (2017), from a table with the columns of scores. It gives the
-- chances that method_a is mostly better by over `rope`, within that, or worse.
--
-- A draw weighs the datasets, and a lead of 0 as the prior. Each pair of leads
-- then counts for the side on which its mean falls. The leads are sorted, so the
-- weight of the partners that take a lead over a bound is one running sum.
create or replace macro signed_rank_rope_of(score_table, rope) as table
with contenders as (from complete_scores(score_table)),
pairs as (
    select
        a.study,
        a.criterion,
        a.statistic,
        a.measure,
        a.epsilon,
        a.method as method_a,
        b.method as method_b,
        count(*) as n,
        list_sort(list(lead_over(a.score, b.score, a.higher_is_better))) as leads,
        greatest(2 * max(float_noise(a.score, b.score)), 1e-300) as noise
    from contenders as a
    join contenders as b on a.block = b.block and a.method < b.method
    group by all
    having n > 1
),
-- The leader goes first, so that naming the two the other way round only
-- mirrors the answer.
turned as materialized (
    select
        *,
        row_number() over () as pair,
        list_sum(leads) < 0 as is_turned,
        case
            when is_turned then list_sort(list_transform(leads, lambda z_: -z_))
            else leads
        end as z
    from pairs
),
-- For the prior's 0 and for each lead: where in `totals` its partners end. A sum
-- that is level with a bound counts half, so each bound is taken from both sides.
ends as materialized (
    select
        pair,
        n,
        list_transform(
            [-2 * rope - noise, -2 * rope + noise, 2 * rope - noise, 2 * rope + noise],
            lambda bound_: list_transform(
                [0::double] || z,
                lambda x_: 1 + len(list_filter(z, lambda y_: x_ + y_ < bound_))
            )
        ) as places
    from turned
),
sizes as (select distinct n from turned),
sides as (
    select
        e.pair,
        [2 * d.prior] || d.weights as w,
        d.prior * d.prior * (rope = 0)::integer / 2 as level,
        level + (
            list_dot_product(w, list_select(d.totals, e.places[1]))
            + list_dot_product(w, list_select(d.totals, e.places[2]))
        ) / 2 as below,
        level + 1 + 2 * d.prior - (
            list_dot_product(w, list_select(d.totals, e.places[3]))
            + list_dot_product(w, list_select(d.totals, e.places[4]))
        ) / 2 as above,
        pow(1 + d.prior, 2) - below - above as inside
    from _dirichlet_draws('sizes') as d
    join ends as e using (n)
),
tallies as (
    select
        pair,
        count(*) as draws,
        count(*) filter (above > greatest(inside, below) + 1e-12) as ahead,
        count(*) filter (below > greatest(inside, above) + 1e-12) as behind
    from sides
    group by pair
)
select
    study, criterion, statistic, measure, epsilon, method_a, method_b,
    case when is_turned then behind else ahead end / draws as p_better,
    (draws - ahead - behind) / draws as p_equal,
    case when is_turned then ahead else behind end / draws as p_worse
from turned
join tallies using (pair);
