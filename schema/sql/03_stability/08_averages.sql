-- The standard error of a mean over runs. Runstab is a mean over pairs of runs,
-- whose jackknife comes to a multiple of the figure for each run's own mean.
create or replace macro _standard_error(statistic, x) as
sqrt(
    case
        when min(x) = max(x) then 0
        else greatest(_exact_sum(x * x) - _exact_sum(x) * _exact_mean(x), 0)
    end / nullif(count(x) - 1, 0) / count(x)
) * case
    when statistic = 'runstab' then 2 * (count(x) - 1) / nullif(count(x) - 2, 0)
    else 1
end;

-- Rows of cached_curves, from a table of tree scores.
create or replace macro _curves_of(tree_score_table) as table
select
    series_id,
    statistic,
    measure,
    epsilon,
    iteration,
    round(avg(t.labelled))::integer as labelled,
    _exact_mean(t.score) as score,
    _standard_error(statistic, t.score) as standard_error
from query_table(tree_score_table) as t
group by series_id, statistic, measure, epsilon, iteration;

-- Rows of cached_scores: of the n points where a statistic is defined, point i
-- has the weight 2i / (n(n + 1)). Prevstab's first point is iteration 2.
create or replace macro _scores_of(tree_score_table) as table
with points as (
    select *, iteration - (statistic = 'prevstab')::integer as point
    from query_table(tree_score_table)
),
by_run as (
    select
        series_id,
        statistic,
        measure,
        epsilon,
        _exact_sum(point * score) / sum(point) as run_score
    from points
    group by series_id, statistic, measure, epsilon, run
)
select
    series_id,
    statistic,
    measure,
    epsilon,
    _exact_mean(run_score) as score,
    _standard_error(statistic, run_score) as standard_error
from by_run
group by series_id, statistic, measure, epsilon;
