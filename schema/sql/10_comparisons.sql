-- Methods compared over datasets: ranks, and the tests of Friedman, Nemenyi and Wilcoxon.
-- These macros take the name of a table with the columns of `scores` or of `ranks`.

-- Adds `rank` to a table with the columns block, amount and noise. Within a
-- block the least amount has rank 1, and ties share the mean of their places.
create or replace macro mid_ranks(amount_table) as table
with placed_amounts as (
    select
        *,
        row_number() over ascending as place,
        amount - lag(amount) over ascending > greatest(noise, lag(noise) over ascending) as is_step
    from query_table(amount_table)
    window ascending as (partition by block order by amount, noise)
),
grouped_amounts as (
    select
        *,
        max(case when is_step then place else 1 end)
            over (partition by block order by place) as first_place
    from placed_amounts
)
select
    * exclude (place, is_step, first_place),
    first_place + (count(*) over (partition by block, first_place) - 1) / 2 as rank
from grouped_amounts;

create or replace macro _widened(any_table) as table
from query_table(any_table)
union all by name
select
    null::varchar as study, null::varchar as criterion, null::varchar as statistic,
    null::varchar as measure, null::double as epsilon, null::varchar as dataset,
    null::varchar as method, null::double as score, null::boolean as higher_is_better,
    null::boolean as is_ranked, null::double as average_rank, null::bigint as datasets,
    null::bigint as method_count
where false;

-- A table with at least dataset, method and score, with all the columns that a
-- comparison needs. Unless it has higher_is_better, `higher` says which way is.
create or replace macro _as_scores(score_table, higher) as table
select
    study, criterion, statistic, measure, epsilon, dataset, method,
    case
        when count(*) over (
            partition by study, criterion, statistic, measure, epsilon, dataset, method
        ) = 1 then score::double
        else error('A method has two scores on one dataset. Average them, or filter.')
    end as score,
    coalesce(higher, higher_is_better, true) as higher_is_better,
    coalesce(is_ranked, true) as is_ranked
from _widened(score_table)
where average_rank is null or dataset is not null;

-- The rows of complete_scores, each with its rank on its dataset. 1 is best.
create or replace macro ranked_scores(score_table) as table
with oriented_scores as (
    select
        *,
        case when higher_is_better then -score else score end as amount,
        float_noise(score, 0) as noise
    from complete_scores(score_table)
)
select * exclude (comparison, block, amount, noise) from mid_ranks('oriented_scores');

-- Scores of two methods, or of two criteria, relabelled as the methods 'a' and
-- 'b'. `side` says which column they differ in; the other becomes `criterion`.
create or replace macro sides_of(score_table, side, name_a) as table
select * replace (
    case when side = 'method' then criterion else method end as criterion,
    case
        when name_a = case when side = 'method' then method else criterion end then 'a'
        else 'b'
    end as method
)
from query_table(score_table);

create or replace macro _ranks(score_table) as table
select
    study, criterion, statistic, measure, epsilon, method,
    avg(rank) as average_rank,
    count(*) as datasets,
    count(*) over (partition by study, criterion, statistic, measure, epsilon) as method_count
from ranked_scores(score_table)
group by study, criterion, statistic, measure, epsilon, method;

-- One row per method in a comparison: its mean rank over the ranked datasets.
-- @average_rank: The mean of its ranks. 1 is best, and ties share the mean.
create or replace view ranks as from _ranks('scores');

-- The view ranks for any table of dataset, method and score, given by its name.
-- A higher score is better, unless `higher` or a column higher_is_better is false.
create or replace macro ranks_of(score_table, higher := null) as table
with given_scores as (from _as_scores(score_table, higher))
from _ranks('given_scores');

-- A table of ranks as it is, or else the ranks of a table of scores.
create or replace macro _as_ranks(any_table, higher) as table
select study, criterion, statistic, measure, epsilon, method, average_rank, datasets, method_count
from _widened(any_table)
where average_rank is not null and dataset is null
union all
from ranks_of(any_table, higher := higher);

create or replace macro _friedman(rank_table) as table
with rank_spreads as (
    select
        study, criterion, statistic, measure, epsilon, datasets, method_count,
        -- Doubled rank sums are whole, so unanimity is found without error.
        3 * sum(pow(round(datasets * (2 * average_rank - method_count - 1)), 2)) as spread
    from query_table(rank_table)
    group by all
),
friedman_statistics as (
    select
        *,
        method_count - 1 as df1,
        df1 * (datasets - 1) as df2,
        pow(datasets, 2) * method_count * (method_count + 1) * df1 - spread as slack,
        case when df2 > 0 then spread / datasets / method_count / (method_count + 1) end as chi2,
        case when df2 > 0 and slack > 0 then (datasets - 1) * spread / slack end as f
    from rank_spreads
)
select
    * exclude (spread, df1, df2, slack),
    case
        when f is not null then f_tail(f, df1, df2)
        when df2 > 0 then exp((1 - datasets) * lgamma(method_count + 1))
    end as p_value,
    chi2_tail(chi2, df1) as chi2_p_value
from friedman_statistics;

-- One row per comparison: Friedman's test that all its methods rank alike. The
-- figures are null with one dataset or one method.
-- @chi2: Friedman's statistic, with no correction for ties.
-- @chi2_p_value: The p-value of chi2, which is the more cautious.
-- @f: Iman and Davenport's F. Null, being infinite, if every dataset puts the
--     methods in the same order.
-- @p_value: The p-value of F. Where F is infinite, the exact chance that all the datasets agree.
create or replace view friedman as from _friedman('ranks');

-- The view friedman for any table that ranks_of takes, or gives.
create or replace macro friedman_of(rank_table, higher := null) as table
with given_ranks as (from _as_ranks(rank_table, higher))
from _friedman('given_ranks');

create or replace macro rank_standard_error(k, n) as sqrt(k * (k + 1) / 6 / n);

create or replace macro rank_pairs(rank_table) as table
select
    a.study, a.criterion, a.statistic, a.measure, a.epsilon,
    a.method as method_a, b.method as method_b, a.datasets, a.method_count,
    b.average_rank - a.average_rank as rank_difference,
    rank_difference / rank_standard_error(a.method_count, a.datasets) as z
from query_table(rank_table) as a
join query_table(rank_table) as b on comparison_of(a) = comparison_of(b) and a.method < b.method
where a.datasets > 1;

-- The view nemenyi for a table with the columns of ranks.
create or replace macro nemenyi_pairs(rank_table) as table
select *, range_tail(abs(z) * sqrt(2), method_count) as p_value from rank_pairs(rank_table);

-- The least difference of average ranks that is significant, for k methods on n datasets.
create or replace macro critical_difference(k, n, alpha) as
range_quantile(alpha, k) / sqrt(2) * rank_standard_error(k, n);

-- One row per pair of methods in a comparison over two or more datasets:
-- Nemenyi's test, to be read only where Friedman's rejects.
-- @rank_difference: The average rank of method_b less that of method_a:
--     positive if method_a is better.
-- @z: The difference over its standard error.
-- @p_value: Allows for all the pairs of the comparison.
create or replace view nemenyi as from nemenyi_pairs('ranks');

-- The view nemenyi for any table that ranks_of takes, or gives.
create or replace macro nemenyi_of(rank_table, higher := null) as table
with given_ranks as (from _as_ranks(rank_table, higher))
from nemenyi_pairs('given_ranks');

-- One row per pair of methods: the rank sums of their differences over the
-- datasets. As in Demsar (2006), zero differences are ranked and then split
-- between the two sums, after one is dropped if their number is odd.
create or replace macro signed_rank_sums(score_table) as table
with contenders as (
    select *, dense_rank() over (order by comparison, method) as contender
    from complete_scores(score_table)
),
leads as (
    select
        (a.contender << 31) + b.contender as pair,
        lead_over(a.score, b.score, a.higher_is_better) as lead,
        float_noise(a.score, b.score) as noise
    from contenders as a
    join contenders as b on a.block = b.block and a.contender < b.contender
),
magnitudes as (
    select
        pair as block,
        sign(lead) as side,
        abs(lead) as amount,
        case when lead = 0 then 0 else noise end as noise
    from leads
),
-- Dropping a zero lowers every rank above the zeros by one.
sides as (
    select
        block as pair,
        count(*) as datasets,
        count(*) filter (side > 0) as wins,
        count(*) filter (side = 0) as ties,
        count(*) filter (side < 0) as losses,
        ties % 2 as dropped,
        ties - dropped as zeros,
        zeros * (zeros + 1) / 4 as half_of_zeros,
        sum(case when side > 0 then rank else 0 end) - wins * dropped + half_of_zeros as rank_sum_a,
        sum(case when side < 0 then rank else 0 end) - losses * dropped
            + half_of_zeros as rank_sum_b,
        _pooled_mean(side * amount) as difference,
        coalesce(list(rank) filter (side <> 0), []) as undropped_ranks
    from mid_ranks('magnitudes')
    group by block
),
labels as (
    select distinct contender, study, criterion, statistic, measure, epsilon, method from contenders
)
select
    a.* exclude (contender, method),
    a.method as method_a, b.method as method_b,
    s.* exclude (pair, dropped, undropped_ranks),
    list_sort(list_transform(
        s.undropped_ranks, lambda rank_: (2 * (rank_ - s.dropped))::integer
    )) as doubled_ranks
from sides as s
join labels as a on a.contender = s.pair >> 31
join labels as b on b.contender = s.pair % (1::bigint << 31);

create or replace macro _wilcoxon(score_table) as table
with rank_sums as (
    select
        *,
        least(rank_sum_a, rank_sum_b) as t,
        (2 * (t - half_of_zeros))::bigint as doubled_t,
        case
            when wins + losses = 0 then 0
            else (rank_sum_a - rank_sum_b) / sqrt(
                list_dot_product(doubled_ranks, doubled_ranks::double[]) / 4
                + zeros * pow(zeros + 1, 2) / 4
            )
        end as z,
        wins + losses + zeros <= 50 as is_exact
    from signed_rank_sums(score_table)
),
-- Pairs with the same ranks share one distribution.
distributions as (
    select doubled_ranks, signed_rank_chances(doubled_ranks, max(doubled_t)) as pmf
    from rank_sums
    where is_exact
    group by doubled_ranks
)
select
    s.* exclude (zeros, half_of_zeros, doubled_ranks, doubled_t, difference),
    case
        when s.datasets < 2 then null
        when s.is_exact then least(1, 2 * list_sum(d.pmf[:s.doubled_t + 1]))
        else 2 * normal_tail(abs(s.z))
    end as p_value, s.difference
from rank_sums as s
left join distributions as d using (doubled_ranks);

-- One row per pair of methods in a comparison: Wilcoxon's signed-rank test over the datasets.
-- @wins: On how many datasets method_a is better.
-- @ties: On how many datasets the two are equal.
-- @losses: On how many datasets method_b is better.
-- @rank_sum_a: The ranks of method_a's wins, plus half of those of the ties.
-- @rank_sum_b: The same for method_b.
-- @t: The smaller rank sum.
-- @z: The normal approximation, corrected for ties: positive if method_a is better.
-- @is_exact: Whether the p-value counts all sign flips, as it does for up to
--     50 ranked differences. If not, it comes from z.
-- @p_value: Two-sided, for this pair alone. Null with one dataset.
-- @difference: The mean over the datasets: positive if method_a is better.
create or replace view wilcoxon as from _wilcoxon('scores');

-- The view wilcoxon for any table that ranks_of takes.
create or replace macro wilcoxon_of(score_table, higher := null) as table
with given_scores as (from _as_scores(score_table, higher))
from _wilcoxon('given_scores');

-- The same tests for each pair both ways round, with the method's mean score.
create or replace macro pair_matrix_of(score_table) as table
with tested as materialized (
    select *, comparison_of(w) as comparison from _wilcoxon(score_table) as w
),
both_ways as (
    select
        comparison, method_a as method, method_b as rival,
        difference, wins, ties, losses, p_value, datasets
    from tested
    union all
    select comparison, method_b, method_a, 0 - difference, losses, ties, wins, p_value, datasets
    from tested
),
means as (
    select
        comparison, study, criterion, statistic, measure, epsilon, higher_is_better, method,
        _pooled_mean(score) as mean
    from complete_scores(score_table)
    group by all
)
select * exclude (comparison) from means join both_ways using (comparison, method);

-- Adds `adjusted_p_value` to a table with the columns family and p_value. `how` is 'none',
-- 'bonferroni' or 'holm'. A null p-value stays null, and still counts as one of its family's tests.
create or replace macro corrected(test_table, how) as table
with scaled_tests as (
    select
        *,
        p_value * case how
            when 'none' then 1
            when 'bonferroni' then count(*) over (partition by family)
            when 'holm' then count(*) over (partition by family) + 1
                - rank() over (partition by family order by p_value nulls last)
        end as scaled
    from query_table(test_table)
)
select
    * exclude (family, scaled),
    case
        when p_value is not null then least(
            1, max(scaled) over (partition by family order by p_value nulls last)
        )
    end as adjusted_p_value
from scaled_tests;

-- A significant lead is a win or a loss, by its sign. Null is neither.
create or replace macro verdict_of(significant_lead) as
case sign(significant_lead) when 1 then 'win' when -1 then 'loss' else 'none' end;

-- Who is significantly better than whom.

-- Holm's procedure over the pairs of each comparison, or over only those with
-- `control_method` if that is not null.
create or replace macro holm_pairs(pair_table, control_method) as table
with family_pairs as (
    select *, comparison_of(p) as family
    from query_table(pair_table) as p
    where control_method is null or control_method in (method_a, method_b)
)
from corrected('family_pairs', 'holm');

-- The pairs of a table of ranks, each tested alone by its z.
create or replace macro rank_z_tests(rank_table) as table
select *, 2 * normal_tail(abs(z)) as p_value from rank_pairs(rank_table);

-- A table of ranks, with each comparison's test and the methods that each
-- method beats at `level`. The pairs need z, p_value and adjusted_p_value.
-- They count only where Friedman's test rejects, unless there is just one.
create or replace macro ranking_of(rank_table, pair_table, level) as table
with omnibus as (
    select comparison_of(o) as comparison, chi2, f, p_value from _friedman(rank_table) as o
),
victories as (
    select
        comparison_of(p) as comparison,
        case when z > 0 then method_a else method_b end as method,
        list(case when z > 0 then method_b else method_a end)
            filter (adjusted_p_value <= level and z <> 0) as beaten,
        min(p_value) as least_p_value
    from query_table(pair_table) as p
    group by all
),
-- The search for a quantile is slow, so it is made once for each size.
thresholds as (
    select *, critical_difference(method_count, datasets, level) as difference
    from (
        select distinct method_count, datasets from query_table(rank_table)
        where method_count > 1 and datasets > 1
    )
)
select
    r.* exclude (datasets, method_count),
    case
        when r.method_count = 2 or o.p_value <= level then list_sort(coalesce(v.beaten, []))
        else []
    end as better_than, r.datasets, o.chi2, o.f,
    case
        when r.method_count = 2 then min(v.least_p_value) over (partition by o.comparison)
        else o.p_value
    end as p_value, level as alpha, t.difference as critical_difference
from query_table(rank_table) as r
join omnibus as o on o.comparison = comparison_of(r)
left join victories as v on v.comparison = o.comparison and v.method = r.method
left join thresholds as t on t.method_count = r.method_count and t.datasets = r.datasets;

-- One row per pair of methods: the Bayesian signed-rank test of Benavoli et al.
-- (2017), from a table with the columns of scores. It gives the
-- probabilities that method_a is mostly better by over `rope`, within that, or worse.
--
-- A draw weighs the datasets, and a lead of 0 as the prior. Each pair of leads
-- then counts for the side on which its mean falls. The leads are sorted, so the
-- weight of the partners that take a lead over a bound is one running sum.
create or replace macro signed_rank_rope_of(score_table, rope) as table
with contenders as (from complete_scores(score_table)),
pairs as (
    select
        a.study, a.criterion, a.statistic, a.measure,
        a.epsilon, a.method as method_a, b.method as method_b,
        count(*) as n,
        list_sort(list(lead_over(a.score, b.score, a.higher_is_better))) as leads,
        greatest(2 * max(float_noise(a.score, b.score)), 1e-300) as noise
    from contenders as a
    join contenders as b on a.block = b.block and a.method < b.method
    group by all
    having n > 1
),
-- The leader goes first, so that naming the two the other way round only mirrors the answer.
oriented as materialized (
    select
        *,
        row_number() over () as pair,
        list_sum(leads) < 0 as is_swapped,
        case
            when is_swapped then list_sort(list_transform(leads, lambda z_: -z_))
            else leads
        end as z
    from pairs
),
-- For the prior's 0 and for each lead: where in `totals` its partners end. A sum
-- that is level with a bound counts half, so each bound is taken from both sides.
ends as materialized (
    select
        pair, n,
        list_transform(
            [-2 * rope - noise, -2 * rope + noise, 2 * rope - noise, 2 * rope + noise],
            lambda bound_: list_transform(
                [0::double] || z, lambda x_: 1 + len(list_filter(z, lambda y_: x_ + y_ < bound_))
            )
        ) as places
    from oriented
),
sizes as (select distinct n from oriented),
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
    case when is_swapped then behind else ahead end / draws as p_better,
    (draws - ahead - behind) / draws as p_equal,
    case when is_swapped then ahead else behind end / draws as p_worse
from oriented
join tallies using (pair);
