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
    select
        doubled_ranks,
        signed_rank_chances(doubled_ranks, max(doubled_t)) as chances
    from rank_sums
    where is_exact
    group by doubled_ranks
)

select
    s.* exclude (zeros, half_of_zeros, doubled_ranks, doubled_t, difference),
    case
        when s.datasets < 2 then null
        when s.is_exact then least(1, 2 * list_sum(d.chances[:s.doubled_t + 1]))
        else 2 * normal_tail(abs(s.z))
    end as p_value,
    s.difference
from rank_sums as s
left join distributions as d using (doubled_ranks);

-- One row per pair of methods in a comparison: Wilcoxon's signed-rank test over
-- the datasets.
-- @wins: On how many datasets method_a is better.
-- @ties: On how many datasets the two are equal.
-- @losses: On how many datasets method_b is better.
-- @rank_sum_a: The ranks of method_a's wins, plus half of those of the ties.
-- @rank_sum_b: The same for method_b.
-- @t: The smaller rank sum.
-- @z: The normal approximation, corrected for ties: positive if method_a is
--     better.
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
    select
        comparison, method_b, method_a,
        0 - difference, losses, ties, wins, p_value, datasets
    from tested
),
means as (
    select
        comparison, study, criterion, statistic, measure, epsilon, higher_is_better,
        method,
        _pooled_mean(score) as mean
    from complete_scores(score_table)
    group by all
)
select * exclude (comparison) from means join both_ways using (comparison, method);
