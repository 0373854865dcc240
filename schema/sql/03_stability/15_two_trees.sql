-- Comparisons of any two trees that were measured on the same examples.

-- One row. The examples left out meet an unknown value in either tree.
create or replace macro region_stability(
    tree_a, tree_b, at_epsilon := 0
) as table
with two as materialized (from _two_trees(tree_a, tree_b)),
question as (select tree_a as tree_id, tree_b as bag_id),
bag as (select tree_b as bag_id, tree_b as tree_id),
no_classes as (from _actual_classes([]::integer[]) limit 0),
totals as (
    select
        (
            select coalesce(max(hits), 0)
            from _region_hits('two', 'question', 'bag', 'no_classes', [at_epsilon])
        ) as hits,
        max(example_count) as example_count,
        max(example_count) - coalesce(bit_count(bit_or(unrouted)), 0) as compared
    from two
)
select
    hits / nullif(compared, 0) as score,
    hits,
    compared,
    example_count - compared as left_out
from totals;

-- One row: the share of examples given the same class, and Cohen's kappa.
create or replace macro agreement(tree_a, tree_b) as table
with two as materialized (from _two_trees(tree_a, tree_b)),
pair as (select tree_a as tree_id, tree_b as other_id)
select p.agreement as score, p.kappa from _pair_agreement('two', 'pair') as p;

-- One row per pair of equivalent regions, with the examples that lie in both.
create or replace macro shared_regions(tree_a, tree_b, at_epsilon := 0) as table
with two as materialized (from _two_trees(tree_a, tree_b)),
two_keys as materialized (from _keyed_regions('two')),
two_leaves as materialized (
    select *, 0 as bag_id from _keyed_leaves('two', 'two_keys')
),
leaves_a as (from two_leaves where tree_id = tree_a),
leaves_b as (from two_leaves where tree_id = tree_b),
two_boxes as materialized (from _boxes('two', 'two_keys', at_epsilon, false)),
alike as materialized (
    select a.region_id as key_a, n.other['region_id'] as key_b, n.distance
    from _near_pairs('leaves_a', 'leaves_b', 'two_boxes', at_epsilon) as n
    join leaves_a as a using (key_id)
    union all
    select a.region_id, b.region_id, 0
    from leaves_a as a
    join leaves_b as b using (key_id)
),
no_classes as (from _actual_classes([]::integer[]) limit 0)
select
    key_a as region_a,
    key_b as region_b,
    distance,
    coalesce(o.overlap, 0) as overlap
from alike
left join _overlaps('two', 'alike', 'no_classes') as o using (key_a, key_b);
