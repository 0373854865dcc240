-- One row per cell that an imported table should have. The score is null if
-- the cell is empty, absent or not finite. The scheme is read off each
-- dataset's folds, and is null unless they form a cross-validation.
create or replace macro imported_cells() as table
with places as (
    select distinct study_id, dataset, repetition, fold, higher_is_better
    from stored_imported_scores
),

shapes as (
    select
        study_id,
        dataset,
        count(distinct coalesce(repetition, 1)) as repetitions,
        count(distinct fold) as folds,
        case
            when folds < 2 or repetitions * folds <> count(*) then null
            when repetitions = 1 then folds || '-fold'
            else repetitions || 'x' || folds
        end as scheme
    from places
    group by study_id, dataset
),

expected as (
    select p.*, h.scheme, y.name as study, unnest(y.methods) as method
    from places as p
    join shapes as h using (study_id, dataset)
    join stored_studies as y using (study_id)
)

select
    e.study,
    e.dataset,
    e.method,
    e.scheme,
    e.repetition,
    e.fold,
    case when isfinite(i.score) then i.score end as score,
    e.higher_is_better
from expected as e
left join stored_imported_scores as i
    on e.study_id = i.study_id
    and e.dataset = i.dataset
    and e.method = i.method
    and e.repetition is not distinct from i.repetition
    and e.fold is not distinct from i.fold;
