-- The regions of some trees. Identical regions get one key_id, and regions that
-- differ at most in their thresholds get one shape_id. Both are region ids.
create or replace macro _keyed_regions(tree_table) as table
with wanted_runs as (
    select distinct series_id, run, study_id, dataset_id, split
    from query_table(tree_table)
),
by_key as (
    select
        w.study_id,
        w.dataset_id,
        w.split,
        r.class_code,
        r.attributes,
        r.outcomes,
        {
            'key_id': min(r.region_id),
            'support': any_value(r.support),
            'region_ids': list(r.region_id)
        } as twins
    from stored_regions as r
    join wanted_runs as w using (series_id, run)
    group by
        w.study_id, w.dataset_id, w.split,
        r.class_code, r.attributes, r.outcomes, r.thresholds
),
by_shape as (
    select min(k.twins.key_id) as shape_id, unnest(list(k.twins)) as twins
    from by_key as k
    group by study_id, dataset_id, split, class_code, attributes, outcomes
)
select
    unnest(twins.region_ids) as region_id,
    twins.key_id as key_id,
    shape_id,
    twins.support as support
from by_shape;

-- The least epsilon at which two thresholds count as the same. It is shaved so
-- that 0.1 and 0.4 are 0.3 apart, as they are on paper.
create or replace macro _gap(cut_a, cut_b, span) as
case
    when cut_a is not distinct from cut_b then 0
    when span = 0 then 'inf'::double
    else abs(cut_a - cut_b) / span * 100 * (1 - 1e-9)
end;

-- The least epsilon at which two regions of one shape are equivalent.
create or replace macro _distance(attributes, cuts_a, cuts_b, spans) as
coalesce(list_max(list_transform(
    attributes, lambda place, i: _gap(cuts_a[i], cuts_b[i], spans[place + 1])
)), 0);

-- Those rows (key_a, key_b) of a table that are equivalent at an epsilon, with
-- their distance and how many evaluation examples lie in both.
create or replace macro _region_matches(
    tree_table, key_pair_table, largest_epsilon
) as table
with own_regions as not materialized (
    -- The planner cannot tell how few the pairs are, and would hash every region.
    from stored_regions
    where series_id in (select series_id from query_table(tree_table))
),
close_keys as materialized (
    select
        k.key_a,
        k.key_b,
        _distance(a.attributes, a.thresholds, b.thresholds, p.spans) as distance
    from query_table(key_pair_table) as k
    join own_regions as a on a.region_id = k.key_a
    join own_regions as b on b.region_id = k.key_b
    join _series_splits() as p on p.series_id = a.series_id
    where distance <= largest_epsilon
)
select c.*, _overlap(a.cover, a.members, b.cover, b.members) as overlap
from close_keys as c
join own_regions as a on a.region_id = c.key_a
join own_regions as b on b.region_id = c.key_b;
