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

-- The standard error of a mean over splits. The spread of their scores holds
-- the runs' noise as well as the splits', so it is not taken to be less than that.
-- The lists are sorted so that the order of the rows cannot change a digit.
create or replace macro _pooled_error(x, x_error) as
sqrt(
    greatest(
        list_var_samp(list_sort(list(x) filter (isfinite(x)))),
        list_avg(list_sort(list(x_error * x_error)))
    ) / count(x)
);

create or replace macro _pooled_mean(x) as list_avg(list_sort(list(x)));

-- Scores with their splits pooled, from a table with the columns of cached_scores.
-- It may also have those of cached_curves, or `folds` to count in place of runs.
create or replace macro _pooled_splits(score_table) as table
select
    s.study,
    s.dataset,
    s.criterion,
    s.method,
    c.statistic,
    c.measure,
    c.epsilon,
    c.iteration,
    round(avg(c.labelled))::integer as labelled,
    _pooled_mean(c.score) as score,
    _pooled_error(c.score, c.standard_error) as standard_error,
    sum(coalesce(c.folds, s.runs))::integer as runs,
    _is_higher_better(c.statistic) as higher_is_better,
    s.is_ranked,
    count(*)::integer as splits
from (
    from query_table(score_table)
    union all by name
    select null::integer as iteration, null::integer as labelled, null::integer as folds
    where false
) as c
join series as s using (series_id)
where c.folds is null or s.runs > 0
group by
    s.study, s.dataset, s.criterion, s.method, s.is_ranked,
    c.statistic, c.measure, c.epsilon, c.iteration;

-- The view scores, from a table with the columns of cached_scores.
create or replace macro series_scores(cache_table) as table
select * exclude (iteration, labelled) from _pooled_splits(cache_table);

-- The view curves, from a table with the columns of cached_curves.
create or replace macro series_curves(cache_table) as table
select * exclude (higher_is_better, is_ranked) from _pooled_splits(cache_table);

-- The standard error of a mean over datasets. These are fixed and their runs
-- independent, so the variances add.
create or replace macro error_of_mean(x_error) as
case when count(x_error) = count(*) then sqrt(sum(x_error ^ 2)) / count(*) end;
