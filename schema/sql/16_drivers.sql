-- The columns that drive the outcome, from many trees and the rows that each never saw.

-- The series of models whose trees are measured only on rows that they never saw.
-- Before format 0004, a model's resamples were measured on all rows.
create or replace macro _resample_ids() as (
    select list(series_id) from stored_series where study_id < 0 and method = 'resample'
);

-- One row per node of a table of _linked_nodes that has a labelled example: how many it
-- has, how many are of the positive class, and their sum of squares by class.
create or replace macro _node_counts(node_table, series_ids) as table
with focused as (
    select
        c.series_id, c.class_code, c.mask,
        case when c.has_focus then coalesce(c.class = m.positive, c.is_rare) end as is_positive
    from _judged_classes(series_ids) as c
    left join (
        select distinct series_id, positive
        from _model_series() join stored_models using (model, version)
    ) as m using (series_id)
),
leaf_counts as (
    select
        tree_id, place, class_code, is_positive,
        coalesce(
            bit_count(cover & mask), len(list_filter(members, lambda i: get_bit(mask, i) = 1))
        ) as size
    from query_table(node_table)
    join (
        select series_id, region_id, cover, members from stored_regions
        where series_id in (select unnest(series_ids))
    ) using (region_id)
    join focused using (series_id)
    where position = -1
),
by_class as (
    select tree_id, node, class_code, is_positive, sum(size)::double as own
    from (
        select tree_id, node, unnest(range(place, last_place + 1)) as place
        from query_table(node_table) where position > -2
    )
    join (from leaf_counts where size > 0) using (tree_id, place)
    group by all
)
select
    tree_id, node,
    sum(own) as size,
    sum(own * is_positive::integer) as cases,
    sum(own * own) / sum(own) as squares
from by_class
group by tree_id, node;

-- One row per test of such nodes. Its `gain` is the fall in Gini impurity, less what a test
-- that tells nothing would give on average, which is `by_chance`.
create or replace macro _test_gains(node_table, series_ids) as table
with counted_nodes as materialized (
    from query_table(node_table)
    join _node_counts(node_table, series_ids) using (tree_id, node)
),
branching as (
    select
        tree_id, parent as node,
        _exact_sum(squares) as squares,
        count(*) - 1 as df,
        first(branch order by cases / size desc, branch) filter (cases is not null) as riskiest
    from counted_nodes
    group by tree_id, parent
)
select
    n.* exclude (squares),
    b.riskiest,
    b.df * (n.size - n.squares) / (n.size - 1) as by_chance,
    b.squares - n.squares - by_chance as gain
from counted_nodes as n
join branching as b using (tree_id, node)
where b.df > 0;

-- One row per series and column that has a stand-in, from a table with the best test of
-- each column. Two tests of different trees stand in for each other if they share half of
-- their rows, and their branches correlate. Some thousands of examples are enough to tell.
create or replace macro _stand_ins(test_table, node_table, series_ids) as table
with placed as (
    select t.series_id, t.position, t.tree_id, t.node, l.region_id,
        case when l.place between t.place and t.last_place
            then (l.place <= c.last_place)::integer
        end as is_first
    from query_table(test_table) as t
    join query_table(node_table) as c on (c.tree_id, c.place) = (t.tree_id, t.place + 1)
    join query_table(node_table) as l on l.tree_id = t.tree_id and l.position = -1
),
sampled as (
    select
        region_id,
        unnest(case
            when cover is null then list_filter(members, lambda i: i % step = 0)
            else list_filter(range(0, example_count, step)::integer[], lambda i: get_bit(cover, i) = 1)
        end) as example
    from (from stored_regions where series_id in (select unnest(series_ids)))
    join (select series_id, example_count, example_count // 4000 + 1 as step from _series_splits())
        using (series_id)
    where region_id in (select region_id from placed)
),
routed as materialized (from placed join sampled using (region_id)),
compared as (
    select
        series_id, a.position, b.position as other,
        round(abs(corr(a.is_first, b.is_first)), 9) as likeness,
        count(a.is_first + b.is_first) as shared,
        greatest(count(a.is_first), count(b.is_first)) as larger
    from routed as a
    join routed as b using (series_id, example)
    where a.tree_id <> b.tree_id
    group by series_id, a.position, b.position
    having likeness between 0.7 and 1 and shared >= greatest(larger / 2, 20)
),
-- Two numbers that are nearly one, such as minutes and their price, may be cut at other places.
numbers as materialized (
    select series_id, position, example, value
    from query_table(test_table) join stored_values using (dataset_id, position)
    where is_cut and example < 2000 and abs(value) < 1e100
),
correlated as (
    select series_id, a.position, b.position as other, round(abs(corr(a.value, b.value)), 9) as r
    from numbers as a join numbers as b using (series_id, example)
    where a.position <> b.position
    group by series_id, a.position, b.position
    having r between 0.98 and 1 and count(*) >= 20
)
select series_id, position, first(other order by likeness desc nulls last, r desc, other) as other
from (from compared union all by name from correlated)
group by series_id, position;

-- One row per series and column that matters in the last trees of its runs. That takes 1% of
-- what they explain, and more than its tests would vary by chance.
create or replace macro _series_drivers(series_ids) as table
with driver_trees as materialized (from _one_tree_a_run(series_ids, null)),
driver_nodes as materialized (from _linked_nodes('driver_trees')),
tests as materialized (
    select
        g.*, series_id, run_count,
        cut is not null and isfinite(cut) and words['first_values'][tested] is null as is_cut,
        case
            when is_cut then ['lower', 'higher'][riskiest + 1]
            when len(side) = 2 and side[1] < 0 and len(nominal_values) = 2
                then '= ' || nominal_values[1 + xor(side[2], riskiest)]
            when cut is not null and side is null and len(nominal_values) = 2
                then '= ' || nominal_values[1 + xor(cut::integer, riskiest)]
            when riskiest is not null
                then _branch_text({'cut': cut, 'side': side}, riskiest, tested, words)
        end as direction
    from (
        select *, first_attribute + position as tested, _vocabulary() as words
        from _test_gains('driver_nodes', series_ids)
        join _first_attributes() using (dataset_id)
        join (select dataset_id, position, nominal_values from stored_attributes) using (dataset_id, position)
    ) as g
    join (select series_id, tree_id, run_count from driver_trees) using (tree_id)
),
by_column as materialized (
    select
        series_id, dataset_id, position,
        greatest(_exact_sum(gain), 0) as explained,
        explained / nullif(sum(explained) over (partition by series_id), 0) as importance,
        explained > sqrt(any_value(run_count) * sum(by_chance ^ 2)) and importance >= 0.01 as matters
    from tests
    group by series_id, dataset_id, position
),
frequencies as (
    select series_id, position, count(distinct tree_id) / any_value(run_count) as frequency
    from driver_nodes
    join driver_trees using (tree_id)
    group by series_id, position
),
directions as (
    select
        series_id, position,
        first(direction order by weight desc, direction) as usual,
        case
            when first(is_cut order by weight desc, direction) and max(weight) < 0.75 * sum(weight)
                then 'mixed'
            else usual
        end as direction
    from (
        select series_id, position, direction, is_cut, _exact_sum(gain) as weight
        from tests where gain > 0 and direction is not null
        group by all
    )
    group by series_id, position
),
-- A tree's main cut of a column is the one that gains most, in the usual direction.
main_cuts as (
    select
        series_id, position, first(cut order by gain desc, node) as main_cut, max(gain) as main_gain
    from tests as t
    left join directions as d using (series_id, position)
    where is_cut and gain > by_chance and t.direction is not distinct from d.usual
    group by series_id, position, tree_id
),
spreads as (
    select series_id, position, min(main_cut) as low, max(main_cut) as high
    from (
        from main_cuts
        qualify main_gain >= median(main_gain) over (partition by series_id, position) / 2
    )
    group by series_id, position
),
-- The trees share their rows and their taste for round numbers, so their cuts spread too little.
-- Unless the column seems to hold whole numbers, the range is widened and rounded outwards.
ranges as (
    select
        series_id, position,
        spans[position + 1] as span,
        case when low % 1 <> 0 or high % 1 <> 0 or span % 1 <> 0 then nullif(span, 0) / 1000 end as margin,
        case when isfinite(margin) then -floor(log10((high - low) / 2 + margin))::integer end as digits,
        coalesce(round(floor((low - margin) * 10 ^ digits) / 10 ^ digits, digits), low) as cut_low,
        coalesce(round(ceil((high + margin) * 10 ^ digits) / 10 ^ digits, digits), high) as cut_high
    from spreads
    join _series_splits() using (series_id)
),
best_tests as materialized (
    from tests
    semi join (from by_column where importance >= 0.002) using (series_id, position)
    qualify row_number() over (partition by series_id, position order by gain desc, tree_id, node) = 1
)
select
    series_id, a.name as attribute,
    round(importance, 12) as importance,
    frequency, direction, cut_low, cut_high, other.name as stand_in, a.is_date
from by_column as c
join frequencies using (series_id, position)
left join directions using (series_id, position)
left join ranges using (series_id, position)
left join _stand_ins('best_tests', 'driver_nodes', series_ids) as s using (series_id, position)
join stored_attributes as a using (dataset_id, position)
left join stored_attributes as other on (other.dataset_id, other.position) = (c.dataset_id, s.other)
where matters;

-- The rows of the view drivers for some series, whether of studies or of models.
create or replace macro series_drivers(series_ids) as table
select d.* exclude (series_id), m.model, m.version, s.study, s.dataset, s.criterion, s.method, s.split
from _series_drivers(series_ids) as d
left join _model_series() as m using (series_id)
left join series as s using (series_id);

-- One row per column that matters, in each version of a model and in each series of
-- a study of trees. A model's figures are from its trees on resamples, and a series'
-- from the last tree of each run. Each tree is judged on rows that it never saw.
-- @importance: The column's share of what the trees explain.
-- @frequency: The share of the trees that test it.
-- @direction: Where the positive class is commoner: higher, lower or mixed for a
--     number, and otherwise a condition such as = red. Null with no such class.
-- @cut_low: The lower end of the range in which its main threshold falls.
-- @cut_high: The upper end. Both are null for a column that has no thresholds.
-- @stand_in: A column that takes its place in other trees, and divides the rows nearly alike.
-- @is_date: Whether the cuts are dates, as days since 1970.
create or replace view drivers as
from series_drivers(list_concat(_series_ids(null, null), _resample_ids()));
