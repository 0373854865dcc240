-- For each row (tree_id, bag_id) of a table of questions, and each epsilon: how
-- many evaluation examples have equivalent regions in the tree and in a member
-- of the bag, summed over the members. The bags are rows (bag_id, tree_id), and
-- one with a positive id has a single member.
--
-- The class_code -1 counts all examples. Each row of a table like
-- _actual_classes adds a count within that class, to which a tree that gives
-- every example one class adds nothing. A count of 0 may have no row.
--
-- A bag's regions are counted first, so 25 runs cost far less than 300 pairs.
-- The sum is exact because the regions of one tree never overlap.
create or replace macro _region_hits(
    tree_table, question_table, bag_table, class_table, epsilons
) as table
with region_keys as materialized (
    from _keyed_regions(tree_table) where support > 0
),
keyed_leaves as materialized (from _keyed_leaves(tree_table, 'region_keys')),
-- A tree is telling unless it gives every example one class.
members as (
    select b.bag_id, tree_id, not t.is_one_class as is_telling
    from query_table(bag_table) as b
    join query_table(tree_table) as t using (tree_id)
),
bag_contents as materialized (
    select bag_id, shape_id, key_id, 1 as holders, is_telling::integer as telling_holders
    from members
    join keyed_leaves using (tree_id)
    where bag_id > 0
    union all
    select bag_id, shape_id, key_id, count(*), sum(is_telling::integer)::bigint
    from members
    join keyed_leaves using (tree_id)
    where bag_id < 0
    group by all
),
asked as materialized (
    select
        tree_id, bag_id, key_id,
        l.shape_id, l.shape_size, l.support, c.holders, c.telling_holders
    from query_table(question_table)
    join keyed_leaves as l using (tree_id)
    left join bag_contents as c using (bag_id, key_id)
),
-- A tree that holds the very same region has no other that overlaps it.
unsettled as materialized (
    select tree_id, bag_id, shape_id, key_id
    from asked
    where shape_size > 1 and (bag_id < 0 or holders is null)
),
unsettled_keys as materialized (select distinct bag_id, shape_id, key_id from unsettled),
candidates as (from bag_contents semi join unsettled_keys using (bag_id, shape_id)),
key_boxes as materialized (
    from _boxes(tree_table, 'region_keys', list_max(epsilons), true)
),
meetings as materialized (
    select
        bag_id,
        key_id,
        least(key_id, other.key_id) as key_a,
        greatest(key_id, other.key_id) as key_b,
        other.holders,
        other.telling_holders,
        distance
    from _near_pairs('unsettled_keys', 'candidates', 'key_boxes', list_max(epsilons))
),
met_keys as materialized (
    select distinct key_a, key_b from meetings
    union all
    -- A region's overlap with itself is its support, except within a class.
    select key_id, key_id from region_keys where exists (from query_table(class_table))
),
shared as materialized (from _overlaps(tree_table, 'met_keys', class_table)),
levels as (select unnest(epsilons)::double as epsilon),
near as (
    select
        m.bag_id,
        m.key_id,
        o.class_code,
        e.epsilon,
        sum(
            o.overlap
            * case when o.class_code < 0 then m.holders else m.telling_holders end
        )::bigint as hits
    from meetings as m
    join shared as o using (key_a, key_b)
    join levels as e on m.distance <= e.epsilon
    group by all
),
identical as (
    select tree_id, bag_id, -1 as class_code, sum(support * holders)::bigint as hits
    from asked
    group by all
    union all
    select a.tree_id, a.bag_id, o.class_code, sum(o.overlap * a.telling_holders)::bigint
    from asked as a
    join (from shared where key_a = key_b and class_code >= 0) as o
        on o.key_a = a.key_id
    group by all
)
select tree_id, h.bag_id, h.class_code, h.epsilon, sum(h.hits)::bigint as hits
from (
    from identical cross join levels
    union all by name
    select u.tree_id, bag_id, n.class_code, n.hits, n.epsilon
    from unsettled as u
    join near as n using (bag_id, key_id)
) as h
join query_table(tree_table) as t using (tree_id)
where h.class_code < 0 or not t.is_one_class
group by all;
