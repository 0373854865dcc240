-- The trees that the statistics of some series cover. Those of one `scope` are
-- measured on the same examples.
create or replace macro _scored_trees(series_ids) as table
with wanted_series as materialized (
    select
        series_id,
        scored_runs,
        min(series_id) over (partition by study_id, dataset_id, split) as scope,
        example_count,
        len(classes) as class_count,
        actual,
        is_labelled
    from _series_splits()
    where series_id in (select unnest(series_ids))
)
select t.*, p.* exclude (series_id, scored_runs)
from stored_trees as t
join wanted_series as p using (series_id)
where t.run <= p.scored_runs;

-- Whom each tree is compared with within its run: for prevstab the tree before
-- it, and for finalstab the last.
create or replace macro _pairs_in_runs(tree_table) as table
with neighbours as (
    select
        tree_id,
        lag(tree_id) over in_order as prevstab,
        nullif(last_value(tree_id) over in_order, tree_id) as finalstab
    from query_table(tree_table)
    window in_order as (
        partition by series_id, run order by iteration
        rows between unbounded preceding and unbounded following
    )
)
select statistic, tree_id, other_id
from neighbours
unpivot (other_id for statistic in (prevstab, finalstab));

-- Two trees by id, for a comparison. They must be measured on the same rows.
create or replace macro _two_trees(tree_a, tree_b) as table
with found as materialized (
    select t.*, p.dataset_id, p.examples, p.example_count, p.classes
    from stored_trees as t
    join _series_splits() as p using (series_id)
    where t.tree_id in (tree_a, tree_b)
),
verdict as (
    select case
        when count(*) < len(list_distinct([tree_a, tree_b]))
            then error('There is no such tree. The view trees lists their ids.')
        when count(distinct (dataset_id, examples, classes)) > 1
            then error('These trees were not measured on the same examples.')
        else true
    end as is_comparable
    from found
)
select
    f.* exclude (examples, classes),
    0 as scope,
    _is_one_class(f.predicted, f.example_count, f.is_ranking) as is_one_class,
    len(f.classes) as class_count
from verdict as v
left join found as f on true
where v.is_comparable;
