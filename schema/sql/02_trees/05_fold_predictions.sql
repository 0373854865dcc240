-- One row per method, fold and example that the fold holds out.
-- @predicted: The class that the method gives it.
-- @actual: Its class.
create or replace view fold_predictions as
with held_out as (
    select
        series_id,
        scheme,
        repetition,
        fold,
        unnest(examples) as example,
        unnest(predicted) as predicted_code
    from stored_folds
)
select
    y.name as study,
    d.name as dataset,
    s.method,
    h.scheme,
    h.repetition,
    h.fold,
    h.example,
    d.classes[h.predicted_code + 1] as predicted,
    d.classes[l.class_code + 1] as actual,
    s.criterion,
    s.split
from held_out as h
join stored_series as s using (series_id)
join stored_studies as y using (study_id)
join stored_datasets as d using (dataset_id)
join stored_labels as l using (dataset_id, example);
