-- One row per distinct region of some trees, with the ids of its copies. Regions
-- that differ at most in their thresholds have one shape_id, and shape_size
-- counts them. Both ids are region ids. Only the trees of one `scope`, a column
-- of their table, share them.
create or replace macro _keyed_regions(tree_table) as table
with wanted_runs as (
    select distinct series_id, run, scope from query_table(tree_table)
),
by_key as (
    select
        w.scope,
        r.class_code,
        r.attributes,
        r.outcomes,
        {
            'key_id': min(r.region_id),
            'support': any_value(r.support),
            'region_ids': list(r.region_id)
        } as copies
    from stored_regions as r
    join wanted_runs as w using (series_id, run)
    group by w.scope, r.class_code, r.attributes, r.outcomes, r.thresholds
),
by_shape as (
    select
        min(k.copies.key_id) as shape_id,
        count(*) as shape_size,
        unnest(list(k.copies)) as copies
    from by_key as k
    group by scope, class_code, attributes, outcomes
)
select unnest(copies), shape_id, shape_size from by_shape;

-- One row per leaf of the trees, from a table of their _keyed_regions.
create or replace macro _keyed_leaves(tree_table, key_table) as table
select t.tree_id, region_id, k.key_id, k.shape_id, k.shape_size, k.support
from (
    select tree_id, unnest(region_ids) as region_id from query_table(tree_table)
) as t
join (
    select * exclude (region_ids), unnest(region_ids) as region_id
    from query_table(key_table)
) as k using (region_id);

-- The planner cannot tell how few regions are wanted, and would hash them all.
create or replace macro _regions_of(tree_table) as table
from stored_regions
where series_id in (select series_id from query_table(tree_table));
