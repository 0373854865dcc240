-- Two sources of the view `scores`, each with its columns.

-- Each method's means over the folds of '10-fold' or '5x2', from a table like
-- cached_fold_scores. Forward folds, and those of --folds, stand in for the ten.
create or replace macro fold_means(fold_table, wanted_scheme) as table
with by_split as (
    select
        series_id,
        statistic,
        favg(f.score) as score,
        stddev_samp(f.score) / sqrt(count(f.score)) as standard_error,
        count(f.score) as folds,
        null::varchar as measure,
        null::double as epsilon
    from query_table(fold_table) as f
    where scheme = wanted_scheme or (scheme <> '5x2' and wanted_scheme = '10-fold')
    group by series_id, statistic
)
select * exclude (iteration, labelled) from _pooled_splits('by_split');

-- The view scores for ensemble and cv studies, from their '10-fold' or '5x2' folds.
create or replace macro ensemble_scores(wanted_scheme) as table
from fold_means('cached_fold_scores', wanted_scheme);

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
