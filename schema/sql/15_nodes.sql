-- The nodes of the studies' trees. A tree is stored as lists in preorder, from which
-- window functions recover its shape.

-- One row per node of some rows of stored_trees, with its test and its number of branches.
-- `place` counts from 1. A value that has no branch has a row too, with the position -2.
create or replace macro _listed_nodes(tree_table) as table
with ordered_trees as (
    select
        tree_id, dataset_id, node_attributes, node_thresholds, node_sides,
        -- Sorting twice gives each leaf its rank among the leaves, and other nodes a later one.
        list_select(region_ids, list_grade_up(list_grade_up(list_transform(
            node_attributes, lambda tested, i: case when tested = -1 then i else i + 1000000000 end
        )))) as node_regions
    from query_table(tree_table)
    join stored_series using (series_id)
),
listed as (
    select
        tree_id, dataset_id,
        generate_subscripts(node_attributes, 1) as place,
        unnest(node_attributes) as position,
        unnest(node_thresholds) as cut,
        unnest(node_sides) as side,
        unnest(node_regions) as region_id
    from ordered_trees, _weight()
)
select
    n.*,
    case
        when position < 0 then 0
        when cut is null and side is null then a.value_count
        else 2
    end as branches
from listed as n
left join (
    select dataset_id, position, len(nominal_values) as value_count from stored_attributes
) as a using (dataset_id, position);

-- The same rows, each with its `depth`, its `parent`, which `branch` of that it is,
-- from 0, the place at which its subtree ends, and the evaluation examples in that.
create or replace macro _linked_nodes(tree_table) as table
with stacked as (
    select
        n.*,
        coalesce(r.support, 0) as leaf_support,
        count(*) filter (position > -2) over preorder - 1 as node,
        -- How many branches wait their turn. A node shares this with its last child.
        sum(branches - 1) over preorder - (branches - 1) as waiting,
        sum(leaf_support) over preorder as support_so_far,
        case when lag(branches) over preorder > 0 then place end as first_sibling,
        lag({'position': position, 'cut': cut, 'side': side}) over preorder as test_before
    from _listed_nodes(tree_table) as n
    left join stored_regions as r using (region_id)
    window preorder as (partition by tree_id order by place rows unbounded preceding)
),
-- A chain of last children ends in a leaf, and all their subtrees end with it.
chained as (
    select
        *,
        coalesce(last_value(case when branches = 0 then place end ignore nulls) over (
            chain rows between unbounded preceding and 1 preceding
        ), 0) as last_chain_end,
        first_value(case when branches = 0 then [place, support_so_far] end ignore nulls) over (
            chain rows between current row and unbounded following
        ) as chain_end
    from stacked
    window chain as (partition by tree_id, waiting order by place)
),
closing as (
    select
        *,
        (branches = 0)::integer * count(*) over (partition by tree_id, waiting, last_chain_end)
            as ends
    from chained
),
deep as (
    select
        *,
        (place - 1 - (sum(ends) over downwards - ends))::integer as depth,
        case when first_sibling is not null then lag(node) over downwards end as node_before
    from closing
    window downwards as (partition by tree_id order by place rows unbounded preceding)
),
levelled as (
    select *, row_number() over (partition by tree_id, depth order by place) as turn from deep
)
select
    tree_id, dataset_id, node, depth, position, cut, side, region_id, place,
    chain_end[1]::bigint as last_place,
    chain_end[2] - support_so_far + leaf_support as support,
    last_value(node_before ignore nulls) over siblings as parent,
    last_value(case when first_sibling is not null then test_before end ignore nulls)
        over siblings as above,
    turn - last_value(case when first_sibling is not null then turn end ignore nulls)
        over siblings as branch
from levelled
window siblings as (partition by tree_id, depth order by place rows unbounded preceding);

-- The condition on one branch of a test, after its attribute's name. `named` lists the
-- values that it names. The first element of `side` is the branch for unknown values.
create or replace macro _condition_text(cut, side, branch, is_date, named) as
case
    when len(named) = 0 or (cut = 'inf'::double and side[1] = 1)
        then case when side[1] = branch then 'is unknown' else 'is known' end
    else case
        when named is null then ['<= ', '> '][branch + 1] || _number_text(cut, is_date)
        when cut is null and side is null then '= ' || named[1]
        when len(named) = 1 then ['= ', '!= '][branch + 1] || named[1]
        else ['in (', 'not in ('][branch + 1] || array_to_string(named, ', ') || ')'
    end || case when side[1] = branch then ' or unknown' else '' end
end;

-- The same, for a test's `cut` and `side`, and its attribute's place in `words`.
create or replace macro _branch_text(test, branch, tested, words) as
_condition_text(
    test.cut, test.side, branch, words['are_dates'][tested],
    case when words['first_values'][tested] is not null then list_transform(
        coalesce(test.side[2:], [coalesce(test.cut, branch)::integer]),
        lambda code: words['values'][words['first_values'][tested] + code + 1]
    ) end
);

-- One row per node of a tree.
-- @node: The node's place in preorder. The root is 0.
-- @parent: The node above it. Null at the root.
-- @depth: How many tests lie above it. The root has depth 0.
-- @attribute: The column that it tests. Null at a leaf.
-- @threshold: The bound of its test, if that is numeric.
-- @region_id: Its region, if it is a leaf.
-- @support: How many evaluation examples fall in the leaves at or below it.
-- @test: The condition that leads to it from its parent. Null at the root.
create or replace view nodes as
with study_trees as not materialized (
    from stored_trees where series_id not in (from _series_of_models())
),
-- The roots come apart, so that a query on depth 0 need not walk the trees.
placed as (
    select
        tree_id, dataset_id, 0 as node, 0 as depth,
        node_attributes[1] as position,
        node_thresholds[1] as cut,
        case when position = -1 then region_ids[1] end as region_id,
        example_count - coalesce(bit_count(unrouted), 0) as support
    from study_trees
    join _series_splits() using (series_id)
    where len(node_attributes) > 0
    union all by name
    from _linked_nodes('study_trees') where depth > 0 and position > -2
),
worded as (
    select
        *,
        _vocabulary() as words,
        first_attribute + position as own,
        first_attribute + above.position as tested
    from placed
    left join _first_attributes() using (dataset_id)
)
select
    tree_id, node::integer as node, parent::integer as parent, depth,
    case when position >= 0 then words['names'][own] end as attribute,
    case when words['first_values'][own] is null then cut end as threshold,
    region_id, support::integer as support,
    words['names'][tested] || ' ' || _branch_text(above, branch, tested, words) as test
from worded;
