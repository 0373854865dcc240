-- One row, which the planner estimates at 200.
--
-- It takes an unnest to add no rows. It would then hash all of a view's leaves
-- or tests, and a join to a few trees would take minutes. Weighted by this, they
-- are scanned last, once the wanted ids are known. Left joins keep that order.
create or replace macro _weight() as table
from range(1000) as r (n) where n::varchar like '0%';

-- The series that hold the trees of models. The views of studies leave them out.
create or replace macro _series_of_models() as table
select series_id from stored_series where study_id < 0;

-- One row per leaf of every study's tree, with its region.
create or replace macro _leaves() as table
with leaves as (
    select
        tree_id,
        series_id,
        unnest(region_ids) as region_id,
        generate_subscripts(region_ids, 1) as leaf
    from stored_trees, _weight()
    where series_id not in (from _series_of_models())
)
select l.*, s.study_id, s.dataset_id, s.split, r.* exclude (series_id, region_id)
from leaves as l
left join stored_regions as r using (region_id)
left join stored_series as s on s.series_id = l.series_id;

-- One row per class of each study and dataset, to be joined on its code.
create or replace macro _class_names() as table
select
    study_id,
    dataset_id,
    unnest(classes) as class,
    generate_subscripts(classes, 1) - 1 as class_code
from (select distinct study_id, dataset_id, classes from stored_splits);
