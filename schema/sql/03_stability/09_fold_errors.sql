-- Rows of cached_fold_errors.
create or replace macro _fold_errors_of(series_ids) as table
with held_out as (
    select
        f.series_id,
        s.dataset_id,
        f.scheme,
        f.repetition,
        f.fold,
        unnest(f.examples) as example,
        unnest(f.predicted) as predicted_code
    from stored_folds as f
    join stored_series as s using (series_id)
    where f.series_id in (select unnest(series_ids)) and f.run <= s.scored_runs
)
select
    h.series_id,
    h.scheme,
    h.repetition,
    h.fold,
    count(*)::integer as tested,
    (count(*) filter (h.predicted_code <> l.class_code))::integer as errors
from held_out as h
join stored_labels as l using (dataset_id, example)
group by h.series_id, h.scheme, h.repetition, h.fold;
