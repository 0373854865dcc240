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
        coalesce(h.hits, 0) as hits,
        a.example_count,
        a.example_count - _lost_in_either(a.unrouted, b.unrouted, null::bit)
            as compared
    from two as a
    cross join two as b
    left join _region_hits('two', 'question', 'bag', 'no_classes', [at_epsilon])
        as h on true
    where a.tree_id = tree_a and b.tree_id = tree_b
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
shaped as materialized (
    select t.tree_id, region_id, k.shape_id
    from (select tree_id, unnest(region_ids) as region_id from two) as t
    join _keyed_regions('two') as k using (region_id)
),
alike as (
    select a.region_id as key_a, b.region_id as key_b
    from shaped as a
    join shaped as b using (shape_id)
    where a.tree_id = tree_a and b.tree_id = tree_b
)
select key_a as region_a, key_b as region_b, distance, overlap
from _region_matches('two', 'alike', at_epsilon);
