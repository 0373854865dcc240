-- Each tree's region stability under some statistics and epsilons.
--
-- A bag with a positive id is that one tree. One with a negative id is all the
-- runs' trees at an iteration, which serves for runstab unless unknown values
-- give each pair its own set of examples to be compared on.
create or replace macro _tree_region_stability(
    tree_table, epsilons, wanted
) as table
with peers as materialized (
    select
        tree_id,
        example_count,
        unrouted,
        -min(tree_id) over same_iteration as peer_bag,
        count(*) over same_iteration - 1 as peer_count,
        count(unrouted) over same_iteration > 0 as has_unrouted
    from query_table(tree_table)
    window same_iteration as (partition by series_id, iteration)
),
all_comparisons as (
    select statistic, tree_id, other_id as bag_id
    from _pairs_in_runs(tree_table)
    union all
    select 'runstab', tree_id, peer_bag
    from peers
    where peer_count > 0 and not has_unrouted
    union all
    select 'runstab', a.tree_id, b.tree_id
    from (from peers where has_unrouted) as a
    join (from peers where has_unrouted) as b using (peer_bag)
    where a.tree_id <> b.tree_id
),
comparisons as materialized (
    from all_comparisons where list_contains(wanted, statistic)
),
questions as materialized (select distinct tree_id, bag_id from comparisons),
bags as (
    select distinct bag_id, bag_id as tree_id from questions where bag_id > 0
    union all
    select peer_bag, tree_id
    from peers
    where peer_bag in (select bag_id from questions)
),
shares as (
    select
        c.tree_id,
        c.statistic,
        h.epsilon,
        case
            -- The bag holds the tree itself, which matches on every example.
            when c.bag_id < 0
                then (h.hits - a.example_count) / (a.peer_count * a.example_count)
            else h.hits / nullif(
                _routed_in_both(a.example_count, a.unrouted, b.unrouted), 0
            )
        end as share
    from comparisons as c
    join _region_hits(tree_table, 'questions', 'bags', epsilons) as h
        using (tree_id, bag_id)
    join peers as a on a.tree_id = c.tree_id
    left join peers as b on b.tree_id = c.bag_id
)
select
    tree_id, statistic, 'region' as measure, epsilon, _exact_mean(share) as score
from shares
where share is not null
group by tree_id, statistic, epsilon;
