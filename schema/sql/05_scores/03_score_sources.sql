-- Two sources of the view `scores`, each with its columns.

-- One row per fold and cached statistic, with the columns of cached_fold_scores.
create or replace macro _cached_folds() as table
select
    series_id, scheme, repetition, fold, 'error' as statistic, errors / tested as score
from cached_fold_errors
union all by name
from cached_fold_scores;

-- Each method's means over the folds of '10-fold' or '5x2', from such a table.
-- Forward folds, and those of --folds, stand in for the ten.
create or replace macro fold_means(fold_table, wanted_scheme) as table
with by_split as (
    select
        series_id,
        statistic,
        favg(f.score) as score,
        stddev_samp(f.score) / sqrt(count(f.score)) as standard_error,
        count(f.score) as folds
    from query_table(fold_table) as f
    where scheme = wanted_scheme or (scheme <> '5x2' and wanted_scheme = '10-fold')
    group by series_id, statistic
)
select
    s.study,
    s.dataset,
    s.criterion,
    s.method,
    c.statistic,
    null::varchar as measure,
    null::double as epsilon,
    _pooled_mean(c.score) as score,
    _pooled_error(c.score, c.standard_error) as standard_error,
    sum(c.folds)::integer as runs,
    _is_higher_better(c.statistic) as higher_is_better,
    s.is_ranked,
    count(*)::integer as splits
from by_split as c
join series as s using (series_id)
where s.runs > 0
group by s.study, s.dataset, s.criterion, s.method, s.is_ranked, c.statistic;

-- The view scores for ensemble and cv studies, from their '10-fold' or '5x2' folds.
create or replace macro ensemble_scores(wanted_scheme) as table
with cached_folds as (from _cached_folds())
from fold_means('cached_folds', wanted_scheme);

-- Imported scores, averaged over their folds if they have any.
create or replace macro imported_scores() as table
with means as (
    select
        study,
        dataset,
        null::varchar as criterion,
        method,
        'score' as statistic,
        null::varchar as measure,
        null::double as epsilon,
        case when count(c.score) = count(*) then favg(c.score) end as score,
        stddev_samp(c.score) / sqrt(count(c.score)) as standard_error,
        count(c.score)::integer as runs,
        higher_is_better
    from imported_cells() as c
    group by study, dataset, method, higher_is_better
)

select
    *,
    bool_and(score is not null) over (partition by study, dataset) as is_ranked,
    1 as splits
from means;
