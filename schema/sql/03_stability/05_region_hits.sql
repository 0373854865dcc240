-- For each row (tree_id, bag_id) of a table of questions, and each epsilon: how
-- many evaluation examples have equivalent regions in the tree and in a member
-- of the bag, summed over the members. The bags are rows (bag_id, tree_id).
--
-- A bag's regions are counted first, so 25 runs cost far less than 300 pairs.
-- The sum is exact because the regions of one tree never overlap.
create or replace macro _region_hits(
    tree_table, question_table, bag_table, epsilons
) as table
with keyed_leaves as materialized (
    select t.tree_id, k.key_id, k.shape_id, k.support
    from (
        select tree_id, unnest(region_ids) as region_id
        from query_table(tree_table)
    ) as t
    join _keyed_regions(tree_table) as k using (region_id)
    where k.support > 0
),
contents as (
    select b.bag_id, l.shape_id, l.key_id, count(*) as holders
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
        l.support,
        c.holders
    from query_table(question_table) as q
    join keyed_leaves as l using (tree_id)
    join contents as c using (bag_id, shape_id)
),
unlike_keys as (
    select distinct key_a, key_b from meetings where key_a <> key_b
),
levels as (select unnest(epsilons)::double as epsilon),
identical as (
    select tree_id, bag_id, sum(support * holders)::bigint as hits
    from meetings
    where key_a = key_b
    group by tree_id, bag_id
),
near as (
    select
        m.tree_id, m.bag_id, e.epsilon, sum(r.overlap * m.holders)::bigint as hits
    from meetings as m
    join _region_matches(tree_table, 'unlike_keys', list_max(epsilons)) as r
        using (key_a, key_b)
    join levels as e on r.distance <= e.epsilon
    group by m.tree_id, m.bag_id, e.epsilon
)
select
    q.tree_id,
    q.bag_id,
    e.epsilon,
    coalesce(i.hits, 0) + coalesce(n.hits, 0) as hits
from query_table(question_table) as q
cross join levels as e
left join identical as i on i.tree_id = q.tree_id and i.bag_id = q.bag_id
left join near as n
    on n.tree_id = q.tree_id and n.bag_id = q.bag_id and n.epsilon = e.epsilon;

-- How many examples reach a single leaf in both of two trees.
create or replace macro _routed_in_both(example_count, lost_a, lost_b) as
example_count - coalesce(bit_count(coalesce(lost_a | lost_b, lost_a, lost_b)), 0);
