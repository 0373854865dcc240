-- How many examples meet an unknown value in either of two trees: of those in
-- a mask, or if that is null, of all.
create or replace macro _lost_in_either(lost_a, lost_b, mask) as
coalesce(
    bit_count(coalesce(lost_a | lost_b, lost_a, lost_b) & mask),
    bit_count(coalesce(lost_a | lost_b, lost_a, lost_b)),
    0
);

-- The share of examples on which a tree and a bag have equivalent regions, under
-- some statistics and epsilons: of all examples, and within each given class.
--
-- A bag with a positive id is that one tree. One with a negative id is all the
-- runs' trees at an iteration, which serves for runstab unless unknown values
-- give each pair its own set of examples to be compared on.
create or replace macro _region_shares(
    tree_table, class_table, epsilons, wanted
) as table
with peers as materialized (
    select
        series_id,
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
strata as (
    select distinct series_id, -1 as class_code, null::bit as mask, example_count as size
    from peers
    union all
    select series_id, class_code, mask, size
    from query_table(class_table)
    where size > 0
)
select
    c.tree_id,
    c.statistic,
    c.bag_id,
    s.class_code,
    case when s.class_code < 0 then 'region' else 'balanced-region' end as measure,
    e.epsilon,
    case
        -- The bag holds the tree itself, which matches on every example.
        when c.bag_id < 0
            then greatest(h.hits - s.size, 0) / (a.peer_count * s.size)
        else coalesce(h.hits, 0)
            / nullif(s.size - _lost_in_either(a.unrouted, b.unrouted, s.mask), 0)
    end as share
from comparisons as c
join peers as a on a.tree_id = c.tree_id
join strata as s on s.series_id = a.series_id
cross join (select unnest(epsilons)::double as epsilon) as e
left join peers as b on b.tree_id = c.bag_id
left join _region_hits(tree_table, 'questions', 'bags', class_table, epsilons) as h
    on h.tree_id = c.tree_id
    and h.bag_id = c.bag_id
    and h.class_code = s.class_code
    and h.epsilon = e.epsilon;

-- Each tree's scores, from such shares: the mean over the classes, if there are
-- several, and then over the trees that it is compared with.
create or replace macro _mean_shares(tree_table, share_table) as table
with by_bag as (
    select tree_id, statistic, measure, epsilon, _exact_mean(share) as bag_share
    from query_table(share_table)
    where share is not null
    group by tree_id, statistic, measure, epsilon, bag_id
),
by_tree as (
    select tree_id, statistic, measure, epsilon, _exact_mean(bag_share) as score
    from by_bag
    group by tree_id, statistic, measure, epsilon
)
select t.series_id, t.run, t.iteration, t.labelled, s.* exclude (tree_id)
from by_tree as s
join query_table(tree_table) as t using (tree_id);
