-- One row per example that a study of single trees uses, in each of its splits.
-- @part: evaluation, or training for the initial sets and the pool.
create or replace view splits as
with parts as (
    select
        study_id, dataset_id, split, 'evaluation' as part, unnest(examples) as example
    from stored_splits
    union all
    select study_id, dataset_id, split, 'training', unnest(training_examples)
    from stored_splits
)
select y.name as study, d.name as dataset, p.example, p.part, p.split
from parts as p
join stored_studies as y using (study_id)
join stored_datasets as d using (dataset_id);
