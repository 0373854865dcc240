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
with keyed_leaves as materialized (
    select t.tree_id, t.is_one_class, k.key_id, k.shape_id, k.support
    from (
        select tree_id, is_one_class, unnest(region_ids) as region_id
        from query_table(tree_table)
    ) as t
    join _keyed_regions(tree_table) as k using (region_id)
    where k.support > 0
),
contents as (
    select
        b.bag_id,
        l.shape_id,
        l.key_id,
        count(*) as holders,
        count(*) filter (not l.is_one_class) as telling_holders
    from query_table(bag_table) as b
    join keyed_leaves as l using (tree_id)
    group by b.bag_id, l.shape_id, l.key_id
),
meetings as materialized (
    select
        q.tree_id,
        q.bag_id,
        least(l.key_id, c.key_id) as key_a,
        greatest(l.key_id, c.key_id) as key_b,
        c.holders,
        case when l.is_one_class then 0 else c.telling_holders end
            as telling_holders
    from query_table(question_table) as q
    join keyed_leaves as l using (tree_id)
    join contents as c using (bag_id, shape_id)
),
unlike_keys as (
    select distinct key_a, key_b from meetings where key_a <> key_b
),
matches as materialized (
    from _region_matches(tree_table, 'unlike_keys', list_max(epsilons))
    where overlap > 0
    union all
    select distinct key_id, key_id, 0, support from keyed_leaves
),
by_class as (
    select key_a, key_b, distance, -1 as class_code, overlap from matches
    union all
    select
        m.key_a,
        m.key_b,
        m.distance,
        c.class_code,
        _overlap(
            a.cover & c.mask,
            list_filter(a.members, lambda place: get_bit(c.mask, place) = 1),
            b.cover,
            b.members
        )
    from matches as m
    join stored_regions as a on a.region_id = m.key_a
    join stored_regions as b on b.region_id = m.key_b
    join query_table(class_table) as c on c.series_id = a.series_id
)
select
    m.tree_id,
    m.bag_id,
    r.class_code,
    e.epsilon,
    sum(
        r.overlap
        * case when r.class_code < 0 then m.holders else m.telling_holders end
    )::bigint as hits
from meetings as m
join by_class as r using (key_a, key_b)
join (select unnest(epsilons)::double as epsilon) as e on r.distance <= e.epsilon
group by m.tree_id, m.bag_id, r.class_code, e.epsilon;

-- How many examples meet an unknown value in either of two trees: of those in
-- a mask, or if that is null, of all.
create or replace macro _lost_in_either(lost_a, lost_b, mask) as
coalesce(
    bit_count(coalesce(lost_a | lost_b, lost_a, lost_b) & mask),
    bit_count(coalesce(lost_a | lost_b, lost_a, lost_b)),
    0
);
