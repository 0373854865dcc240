-- name: model_gaps
select model, 'lacks a version, or has one twice' as fault
from stored_models
group by model
having list_sort(list(version)) <> range(1, max(version) + 1)
union all
select model, 'lacks its batch ' || batch
from (select distinct model, unnest(batches) as batch from stored_models)
anti join stored_datasets on name = batch
union all
select distinct model, 'has an evaluation of version ' || version || ' by other rules'
from (from stored_model_evaluations where rule is not null) as e
anti join (
    select model, version, rule, classes[coalesce(decided, class_code) + 1] as predicted
    from _model_regions()
    join stored_models using (model, version)
) using (model, version, rule, predicted)
union all
select distinct model, 'has verdicts on version ' || version || ' that its rows do not give'
from (
    with checked as (from _checks('stored_model_evaluations'))
    select *
    from (from cached_model_checks union all by name from _as_cached('checked'))
    group by all
    having count(*) <> 2
)

-- name: rows_learnt
with own as (from stored_models where $mine),
brought as (
    select m.batches[-1] as name, min(m.version) as version
    from stored_models as m
    join own using (model)
    group by all
),
history as (
    select name, l.class_code, row_number() over (order by version, l.example) - 1 as place
    from brought
    join stored_datasets using (name)
    join stored_labels as l using (dataset_id)
)
select count(class_code)
from history
where name in (select unnest(batches) from own) and place not in (select unnest(withdrawn) from own)

-- name: gaps
select series_id, 'run ' || run || ' is scored but not stored' as text
from (select series_id, unnest(range(1, scored_runs + 1)) as run from stored_series)
anti join stored_units using (series_id, run)
union all
select series_id, 'run ' || run || ' is stored without its results'
from stored_units
anti join stored_trees using (series_id, run)
anti join stored_folds using (series_id, run)
anti join stored_trial_folds using (series_id, run)
union all
select series_id, 'run ' || run || ' lacks an iteration'
from stored_trees
group by series_id, run
having count(distinct iteration) <> max(iteration)
union all
select series_id, 'trial ' || run || ' lacks a fold'
from stored_trial_folds
group by series_id, run
qualify count(*) < max(count(*)) over (partition by series_id)
union all
select series_id, 'fold ' || run || ' lacks a prediction or a probability'
from stored_folds
join stored_series using (series_id)
join stored_datasets using (dataset_id)
where len(predicted) <> len(examples) or len(probabilities) <> len(examples) * len(classes)
union all
select distinct series_id, 'its trees have no evaluation set'
from stored_trees anti join _series_splits() using (series_id)

-- name: split_faults
-- A study may join classes, but never splits one.
with placed as (
    select
        study_id, dataset_id, split, actual, is_labelled,
        unnest(examples) as example, generate_subscripts(examples, 1) - 1 as place
    from stored_splits
    where study_id > 0
),
faults as (
    select study_id, dataset_id, split, 'has other classes than the dataset' as fault
    from placed as p
    left join stored_labels as l using (dataset_id, example)
    where get_bit(p.is_labelled, p.place::integer) = 1
    group by study_id, dataset_id, split, l.class_code
    having count(distinct _class_code_at(p.actual, p.place)) > 1 or l.class_code is null
    union
    select study_id, dataset_id, split, 'holds an example twice'
    from stored_splits
    where list_unique(examples || training_examples) < len(examples || training_examples)
)
select
    null::integer as series_id,
    concat(
        'the split', ' ' || nullif(split, 1), ' of ', d.name, ' in the study ', y.name, ' ', fault
    ) as text
from faults
join stored_studies as y using (study_id)
join stored_datasets as d using (dataset_id)

-- name: whole_datasets
select name, digest, (
    select count(*) from stored_values as v where v.dataset_id = d.dataset_id
) = row_count * (
    select count(*) from stored_attributes as a where a.dataset_id = d.dataset_id
)
from stored_datasets as d order by name

-- name: pieces_of_series
with sizes as (
    select series_id, run, sum(count(r.region_id)) over (
        partition by series_id order by run
    ) // $regions as piece
    from stored_units
    left join stored_regions as r using (series_id, run)
    group by series_id, run
)
select series_id, min(run), max(run), any_value(example_count)
from sizes
join _series_splits() using (series_id)
where example_count > 0
group by series_id, piece
order by all
