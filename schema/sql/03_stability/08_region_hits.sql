-- For each row (tree_id, bag_id) of a table of questions, and each epsilon: how
-- many evaluation examples have equivalent regions in the tree and in a member
-- of the bag, summed over the members. The bags are rows (bag_id, tree_id).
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
bag_contents as materialized (
    select
        b.bag_id,
        l.shape_id,
        l.key_id,
        any_value(l.support) as support,
        count(*) as holders,
        count(*) filter (not t.is_one_class) as telling_holders
    from query_table(bag_table) as b
    join query_table(tree_table) as t using (tree_id)
    join keyed_leaves as l using (tree_id)
    group by b.bag_id, l.shape_id, l.key_id
),
asked as materialized (
    select tree_id, q.bag_id, t.is_one_class, l.shape_id, l.key_id
    from query_table(question_table) as q
    join query_table(tree_table) as t using (tree_id)
    join keyed_leaves as l using (tree_id)
),
asked_keys as (select distinct bag_id, shape_id, key_id from asked),
key_boxes as materialized (
    from _boxes(tree_table, 'region_keys', list_max(epsilons), true)
),
meetings as materialized (
    select
        bag_id,
        key_id,
        least(key_id, other['key_id']) as key_a,
        greatest(key_id, other['key_id']) as key_b,
        other['holders'] as holders,
        other['telling_holders'] as telling_holders,
        distance
    from _near_pairs('asked_keys', 'bag_contents', 'key_boxes', list_max(epsilons))
    union all
    -- A region's overlap with itself is its support, except within a class.
    select bag_id, key_id, key_id, key_id, 0, telling_holders, 0
    from bag_contents
    where exists (from query_table(class_table))
),
met_keys as materialized (select distinct key_a, key_b from meetings),
levels as (select unnest(epsilons)::double as epsilon),
by_key as (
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
    join _overlaps(tree_table, 'met_keys', class_table) as o using (key_a, key_b)
    join levels as e on m.distance <= e.epsilon
    group by all
    union all
    select bag_id, key_id, -1, null, support * holders from bag_contents
),
by_tree as (
    select a.tree_id, bag_id, k.class_code, k.epsilon, sum(k.hits) as hits
    from asked as a
    join by_key as k using (bag_id, key_id)
    where k.class_code < 0 or not a.is_one_class
    group by all
)
select t.tree_id, t.bag_id, t.class_code, e.epsilon, sum(t.hits)::bigint as hits
from by_tree as t
cross join levels as e
where coalesce(t.epsilon = e.epsilon, true)
group by all;

-- How many examples meet an unknown value in either of two trees: of those in
-- a mask, or if that is null, of all.
create or replace macro _lost_in_either(lost_a, lost_b, mask) as
coalesce(
    bit_count(coalesce(lost_a | lost_b, lost_a, lost_b) & mask),
    bit_count(coalesce(lost_a | lost_b, lost_a, lost_b)),
    0
);
