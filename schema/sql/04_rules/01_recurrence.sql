-- One tree of each run of some series: at an iteration, or if null the last.
create or replace macro _one_tree_a_run(series_ids, at_iteration) as table
with chosen_trees as (
    select
        series_id, run, tree_id, region_ids, node_attributes, node_thresholds, node_sides
    from _scored_trees(series_ids)
    qualify iteration = coalesce(
        at_iteration, max(iteration) over (partition by series_id, run)
    )
)
select *, series_id as scope, count(*) over (partition by series_id) as run_count
from chosen_trees;

-- One row per distinct region of such trees and leaf that is equivalent to it,
-- its own included: that leaf's tree, its region and, as `other_key`, its key.
-- If `only_tree` is not null, there are rows for that tree's regions alone.
create or replace macro _equivalent_leaves(tree_table, at_epsilon, only_tree) as table
with rule_keys as materialized (from _keyed_regions(tree_table)),
holdings as materialized (
    select 0 as bag_id, shape_id, key_id, region_id, tree_id
    from _keyed_leaves(tree_table, 'rule_keys')
),
wanted_keys as materialized (
    select distinct bag_id, shape_id, key_id
    from holdings
    where coalesce(tree_id = only_tree, true)
),
rule_boxes as materialized (from _boxes(tree_table, 'rule_keys', at_epsilon, false))
select key_id, other.tree_id, other.region_id, other.key_id as other_key
from _near_pairs('wanted_keys', 'holdings', 'rule_boxes', at_epsilon)
union all
select key_id, tree_id, region_id, key_id
from holdings
semi join wanted_keys using (key_id);

-- One row per leaf of a tree: the share of its series' runs that hold an
-- equivalent region at the same iteration, and its accuracy on the labelled
-- evaluation examples.
create or replace macro region_recurrence(tree, at_epsilon := 0) as table
with fellows as materialized (
    select series_id, t.run, t.tree_id, t.region_ids, 0 as scope
    from stored_trees as t
    join (from stored_trees where tree_id = tree) using (series_id, iteration)
),
counted as (
    select
        any_value(region_id) filter (tree_id = tree and other_key = key_id)
            as region_id,
        count(distinct tree_id) as held
    from _equivalent_leaves('fellows', at_epsilon, tree)
    group by key_id
),
own_regions as (
    from _regions_of('fellows')
    where region_id in (select unnest(region_ids) from fellows where tree_id = tree)
)
select
    region_id,
    held / (select count(*) from fellows) as share,
    held,
    (select count(*) from fellows) as runs,
    accuracy
from counted
left join _accuracies('own_regions', (select [any_value(series_id)] from fellows))
    using (region_id);
