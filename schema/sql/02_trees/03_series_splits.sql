-- Each series of trees with what it is measured on.
create or replace macro _series_splits() as table
select
    s.series_id,
    s.study_id,
    s.dataset_id,
    s.split,
    s.scored_runs,
    p.classes,
    p.examples,
    c.example_count,
    p.actual,
    p.is_labelled,
    p.spans
from stored_series as s
join stored_splits as p using (study_id, dataset_id, split)
-- Counted apart, or the planner may copy the list to each row of a join first.
join (
    select study_id, dataset_id, split, max(len(examples)) as example_count
    from stored_splits
    group by all
) as c using (study_id, dataset_id, split);
