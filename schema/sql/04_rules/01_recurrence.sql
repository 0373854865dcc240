-- One tree of each run of some series: at an iteration, or if null the last.
create or replace macro _one_tree_a_run(series_ids, at_iteration) as table
with chosen_trees as (
    select series_id, run, tree_id, region_ids, node_attributes, node_thresholds
    from _scored_trees(series_ids)
    qualify iteration = coalesce(
        at_iteration, max(iteration) over (partition by series_id, run)
    )
)
select *, count(*) over (partition by series_id) as run_count
from chosen_trees;

-- One row per distinct region of such trees, with how many runs hold it
-- exactly, and how many hold an equivalent. Its neighbours are its equivalents.
create or replace macro _recurring_regions(tree_table, at_epsilon) as table
with distinct_regions as materialized (
    select
        l.series_id,
        l.run_count,
        r.class_code,
        r.attributes,
        r.outcomes,
        r.thresholds,
        min(region_id) as key_id,
        list(region_id) as region_ids,
        list(l.run) as runs
    from (
        select series_id, run, run_count, unnest(region_ids) as region_id
        from query_table(tree_table)
    ) as l
    join stored_regions as r using (region_id)
    group by all
),
near as (
    select
        a.key_id,
        list_unique(flatten(list(b.runs))) as held,
        list(b.key_id) as neighbours
    from distinct_regions as a
    join distinct_regions as b using (series_id, class_code, attributes, outcomes)
    join _series_splits() as p using (series_id)
    where _distance(attributes, a.thresholds, b.thresholds, p.spans) <= at_epsilon
    group by a.key_id
)
select d.* exclude (runs), len(d.runs) as held_exactly, n.held, n.neighbours
from distinct_regions as d
join near as n using (key_id);

-- Nearness is not transitive, so merging is greedy: of candidates that come
-- best first, each as [its id, its neighbours' ids...], keep those that are
-- not near one already kept.
create or replace macro _representatives(candidates) as
list_reduce(
    candidates,
    lambda kept, candidate: case
        when list_has_any(kept, candidate) then kept
        else list_append(kept, candidate[1])
    end,
    []::bigint[]
);

-- One row per leaf of a tree: the share of its series' runs that hold an
-- equivalent region at the same iteration, and its accuracy on the labelled
-- evaluation examples.
create or replace macro region_recurrence(tree, at_epsilon := 0) as table
with own as materialized (from stored_trees where tree_id = tree),
fellows as (
    select series_id, t.run, t.region_ids, count(*) over () as run_count
    from stored_trees as t
    join own as o using (series_id, iteration)
),
counted as (
    select unnest(region_ids) as region_id, held, run_count
    from _recurring_regions('fellows', at_epsilon)
)
select
    region_id,
    held / run_count as share,
    held,
    run_count as runs,
    _accuracy(r.cover, r.members, r.class_code, p.actual, p.is_labelled) as accuracy
from counted
join stored_regions as r using (region_id)
join _series_splits() as p using (series_id)
where region_id in (select unnest(region_ids) from own);
