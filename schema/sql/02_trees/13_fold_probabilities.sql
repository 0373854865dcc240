-- One row per method, fold, example that the fold holds out, and class. A method
-- that gives no probabilities has none.
-- @class: One of the dataset's classes.
-- @probability: What the method gives that class.
-- @actual: The example's class.
create or replace view fold_probabilities as
with by_example as (
    select
        series_id, scheme, repetition, fold,
        len(probabilities) // len(examples) as width,
        unnest(examples) as example,
        unnest(list_transform(
            range(len(examples)), lambda i: probabilities[i * width + 1:(i + 1) * width]
        )) as shares
    from stored_folds
    where probabilities is not null and are_scores is not true
)
select
    y.name as study,
    d.name as dataset,
    s.method,
    h.scheme,
    h.repetition,
    h.fold,
    h.example,
    unnest(d.classes) as class,
    unnest(h.shares) as probability,
    d.classes[l.class_code + 1] as actual
from by_example as h
join stored_series as s using (series_id)
join stored_studies as y using (study_id)
join stored_datasets as d using (dataset_id)
join stored_labels as l using (dataset_id, example);
