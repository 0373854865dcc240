-- The three sources of the view `scores`, each with its columns.

-- Weighted averages, from a table with the columns of cached_scores.
create or replace macro series_scores(cache_table) as table
select
    s.study,
    s.dataset,
    s.criterion,
    s.method,
    c.statistic,
    c.measure,
    c.epsilon,
    c.score,
    c.standard_error,
    s.runs,
    c.statistic not in ('error', 'size') as higher_is_better,
    s.is_ranked
from query_table(cache_table) as c
join series as s using (series_id);

-- Each ensemble's mean error over the folds of '10-fold' or '5x2'.
create or replace macro ensemble_scores(wanted_scheme) as table
select
    s.study,
    s.dataset,
    s.criterion,
    s.method,
    'error' as statistic,
    null::varchar as measure,
    null::double as epsilon,
    favg(f.error) as score,
    stddev_samp(f.error) / sqrt(count(*)) as standard_error,
    count(*)::integer as runs,
    false as higher_is_better,
    s.is_ranked
from fold_errors as f
join series as s using (study, dataset, method)
where f.scheme = wanted_scheme
group by s.study, s.dataset, s.criterion, s.method, s.is_ranked;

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
    bool_and(score is not null) over (partition by study, dataset) as is_ranked
from means;
