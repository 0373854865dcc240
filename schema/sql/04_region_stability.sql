-- Region stability: the share of examples on which trees have equivalent regions.

-- Sums in fixed point, to 2^-60, so that the order in which rows arrive cannot
-- change the last digit of a result.
create or replace macro _exact_sum(x) as
(
    sum(floor(x)::bigint) * 1152921504606846976
    + sum(((x - floor(x)) * 1152921504606846976)::bigint)
)::double / 1152921504606846976;

create or replace macro _exact_mean(x) as _exact_sum(x) / count(x);

-- The series of the studies that were run with --disjoint.
create or replace macro _disjoint_series() as table
select series_id
from stored_series
join stored_studies using (study_id)
where json_extract_string(settings, 'disjoint') = 'true';

-- The trees that the statistics of some series cover. Those of one `scope` are
-- measured on the same examples. Runstab compares the runs of one `cohort`: all
-- of a series' runs, or under --disjoint a pair.
create or replace macro _scored_trees(series_ids) as table
with wanted_series as materialized (
    select
        series_id, scored_runs,
        min(series_id) over (partition by study_id, dataset_id, split) as scope,
        example_count,
        len(classes) as class_count,
        actual, is_labelled,
        series_id in (from _disjoint_series()) as is_disjoint
    from _series_splits()
    where series_id in (select unnest(series_ids))
)
select
    t.*,
    p.* exclude (series_id, scored_runs, is_disjoint),
    case when p.is_disjoint then (t.run + 1) // 2 else 0 end as cohort
from stored_trees as t
join wanted_series as p using (series_id)
where t.run <= p.scored_runs;

-- The tree that each is compared with within its run: for prevstab the one
-- before it, and for finalstab the last.
create or replace macro _pairs_in_runs(tree_table) as table
with neighbours as (
    select
        tree_id,
        lag(tree_id) over in_order as prevstab,
        nullif(last_value(tree_id) over in_order, tree_id) as finalstab
    from query_table(tree_table)
    window in_order as (
        partition by series_id, run order by iteration
        rows between unbounded preceding and unbounded following
    )
)
select statistic, tree_id, other_id
from neighbours
unpivot (other_id for statistic in (prevstab, finalstab));

-- One row per distinct region of some trees, with the ids of its copies. Regions that differ at
-- most in their thresholds have one shape_id, and shape_size counts them. Both ids are region ids.
-- Only the trees of one `scope`, a column of their table, share them. Unless `only_held`, which
-- pays for a few trees of each run, the regions of their runs' other trees are there too.
create or replace macro _keyed_regions(tree_table, only_held := false) as table
with wanted_runs as (select distinct series_id, run, scope from query_table(tree_table)),
by_key as (
    select
        w.scope, r.class_code, r.attributes, r.outcomes,
        {
            'key_id': min(r.region_id),
            'support': any_value(r.support),
            'region_ids': list(r.region_id)
        } as copies
    from stored_regions as r
    join wanted_runs as w using (series_id, run)
    where not only_held or region_id in (select unnest(region_ids) from query_table(tree_table))
    group by w.scope, r.class_code, r.attributes, r.outcomes, r.thresholds
),
by_shape as (
    select
        min(k.copies.key_id) as shape_id,
        count(*) as shape_size,
        unnest(list(k.copies)) as copies
    from by_key as k
    group by scope, class_code, attributes, outcomes
)
select unnest(copies), shape_id, shape_size from by_shape;

-- One row per leaf of the trees, from a table of their _keyed_regions.
create or replace macro _keyed_leaves(tree_table, key_table) as table
select t.tree_id, region_id, k.key_id, k.shape_id, k.shape_size, k.support
from (select tree_id, unnest(region_ids) as region_id from query_table(tree_table)) as t
join (
    select * exclude (region_ids), unnest(region_ids) as region_id from query_table(key_table)
) as k using (region_id);

-- The planner cannot tell how few regions are wanted, and would hash them all.
create or replace macro _regions_of(tree_table) as table
from stored_regions where series_id in (select series_id from query_table(tree_table));

-- Finding the equivalents of a region among those of its shape.
--
-- One shape can have thousands of regions, and comparing two lists costs a
-- hundred times what comparing numbers does. So the first six thresholds become
-- plain numbers, each with the range in which an equivalent's must lie.

-- The least epsilon at which two thresholds count as the same. It is reduced
-- slightly so that 0.1 and 0.4 are 0.3 apart, despite rounding.
create or replace macro _gap(cut_a, cut_b, span) as
case
    when cut_a is not distinct from cut_b then 0
    when span = 0 then 'inf'::double
    else abs(cut_a - cut_b) / span * 100 * (1 - 1e-9)
end;

-- The least epsilon at which two regions of one shape are equivalent.
create or replace macro _distance(attributes, cuts_a, cuts_b, spans) as
coalesce(list_max(list_transform(
    attributes, lambda place, i: _gap(cuts_a[i], cuts_b[i], spans[place + 1])
)), 0);

-- How far from a threshold its equivalents may lie.
create or replace macro _reach(span, epsilon) as
least(span * (epsilon / 100 / (1 - 1e-9)), 1e308);

create or replace macro _first_six(numbers, absent) as {
    'a': coalesce(numbers[1], absent), 'b': coalesce(numbers[2], absent),
    'c': coalesce(numbers[3], absent), 'd': coalesce(numbers[4], absent),
    'e': coalesce(numbers[5], absent), 'f': coalesce(numbers[6], absent)
};

create or replace macro _steps(x, step) as coalesce(floor(x / step), 0);

-- A box for each key that shares its shape. With `must_overlap` the ranges are
-- narrowed to the regions that reach into this one: where an attribute is bounded
-- on both sides, neither bound of theirs may pass the opposite one of ours.
--
-- A shape with many keys is also cut into a grid, along two thresholds. A key
-- lies in one column and row, and its equivalents in those or the next ones.
create or replace macro _boxes(tree_table, key_table, largest_epsilon, must_overlap) as table
with numeric_tests as (
    select
        k.key_id, k.shape_size,
        list_transform(r.thresholds, lambda x: x is not null) as is_numeric,
        list_where(r.thresholds, is_numeric) as cuts,
        list_where(r.attributes, is_numeric) as places,
        list_select(p.spans, list_transform(places, lambda n: n + 1)) as own_spans
    from query_table(key_table) as k
    join _regions_of(tree_table) as r on r.region_id = k.key_id
    join _series_splits() as p using (series_id)
    where k.shape_size > 1 and largest_epsilon > 0
),
bounded as (
    select
        *,
        -- Clamped, since infinity minus infinity is NaN.
        list_transform(cuts[:6], lambda x: least(greatest(x, -1e308), 1e308)) as firsts,
        list_transform(own_spans[:6], lambda x: _reach(x, largest_epsilon * 1.000001)) as reaches
    from numeric_tests
),
ranged as (
    select
        key_id,
        _first_six(firsts, 0) as cut,
        _first_six(list_transform(own_spans[:6], lambda x: nullif(x, 0)), 1) as span,
        _first_six(list_transform(firsts, lambda x, i: greatest(
            x - reaches[i],
            case when must_overlap and i > 1 and places[i - 1] = places[i] then firsts[i - 1] end
        )), 0) as low,
        _first_six(list_transform(firsts, lambda x, i: least(
            x + reaches[i],
            case when must_overlap and places[i + 1] = places[i] then firsts[i + 1] end
        )), 0) as high,
        len(cuts) > 6 as has_later,
        cuts[7:] as later_cuts,
        own_spans[7:] as later_spans,
        case when shape_size > 100 then nullif(reaches[1] * 1.01, 0) end as step_a,
        case when shape_size > 100 then nullif(reaches[3] * 1.01, 0) end as step_c
    from bounded
)
select
    * exclude (step_a, step_c),
    _steps(cut.a, step_a) as column_in,
    _steps(cut.c, step_c) as row_in,
    list_distinct([_steps(low.a, step_a), column_in, _steps(high.a, step_a)]) as columns_near,
    list_distinct([_steps(low.c, step_c), row_in, _steps(high.c, step_c)]) as rows_near
from ranged;

-- The pairs of a row of one table and a row of another that are in the same bag
-- and have different but equivalent regions. Both tables have bag_id, shape_id
-- and key_id. `other` is the second one's row, and `distance` as _distance.
create or replace macro _near_pairs(
    asking_table, holding_table, box_table, largest_epsilon
) as table
with askers as (
    select * exclude (rows_near), unnest(rows_near) as row_near
    from (
        select * exclude (columns_near), unnest(columns_near) as column_near
        from query_table(asking_table)
        join query_table(box_table) using (key_id)
    )
),
holders as materialized (
    select h as other, h.bag_id, h.shape_id, key_id, cut, column_in, row_in
    from query_table(holding_table) as h
    join query_table(box_table) using (key_id)
),
boxed as materialized (
    select
        a.bag_id, a.key_id, h.other, a.has_later,
        greatest(
            abs(a.cut.a - h.cut.a) / a.span.a, abs(a.cut.b - h.cut.b) / a.span.b,
            abs(a.cut.c - h.cut.c) / a.span.c, abs(a.cut.d - h.cut.d) / a.span.d,
            abs(a.cut.e - h.cut.e) / a.span.e, abs(a.cut.f - h.cut.f) / a.span.f
        ) as widest
    from askers as a
    join holders as h
        on a.bag_id = h.bag_id
        and a.shape_id = h.shape_id
        and a.column_near = h.column_in
        and a.row_near = h.row_in
        and h.cut.e >= a.low.e and h.cut.e <= a.high.e
        and h.cut.b >= a.low.b and h.cut.b <= a.high.b
        and h.cut.d >= a.low.d and h.cut.d <= a.high.d
        and h.cut.f >= a.low.f and h.cut.f <= a.high.f
        and h.cut.a >= a.low.a and h.cut.a <= a.high.a
        and h.cut.c >= a.low.c and h.cut.c <= a.high.c
        and a.key_id <> h.key_id
),
measured as (
    select bag_id, key_id, other, _gap(widest, 0, 1) as distance from boxed where not has_later
    union all
    select
        p.bag_id, p.key_id, p.other,
        greatest(_gap(p.widest, 0, 1), list_max(list_transform(
            a.later_cuts, lambda x, i: _gap(x, b.later_cuts[i], a.later_spans[i])
        )))
    from boxed as p
    join query_table(box_table) as a on a.key_id = p.key_id
    join query_table(box_table) as b on b.key_id = p.other.key_id
    where p.has_later
)
from measured where distance <= largest_epsilon;

-- For each row (key_a, key_b) of a table: how many evaluation examples lie in both regions. The
-- class_code -1 counts them all, and each row of a table like _actual_classes adds a count within
-- that class. A count may come in several rows, to be added up, or if it is 0 in none.
--
-- Two bitmaps are intersected whole. Otherwise each example of the smaller
-- region is looked up in the larger.
create or replace macro _overlaps(tree_table, key_pair_table, class_table) as table
with involved as materialized (
    select region_id, series_id, support, cover, members
    from _regions_of(tree_table)
    where region_id in (select unnest([key_a, key_b]) from query_table(key_pair_table))
),
sized as materialized (
    select
        k.key_a, k.key_b,
        a.cover is not null and b.cover is not null as are_bitmaps,
        a.cover is null and b.cover is null as are_lists,
        case when a.support <= b.support then k.key_a else k.key_b end as small_id,
        k.key_a + k.key_b - small_id as large_id
    from query_table(key_pair_table) as k
    join involved as a on a.region_id = k.key_a
    join involved as b on b.region_id = k.key_b
),
strata as (
    select distinct series_id, -1 as class_code, null::bit as mask from involved
    union all
    select series_id, class_code, mask from query_table(class_table)
),
listed as materialized (
    select m.region_id, place, c.class_code
    from (select series_id, region_id, unnest(members) as place from involved) as m
    left join _labelled_places(class_table) as c using (series_id, place)
),
-- Two branches, or a join that spills would write a bitmap for every example.
found as (
    select s.key_a, s.key_b, m.class_code
    from (
        select s.*, large.cover
        from sized as s
        join involved as large on large.region_id = s.large_id
        where not s.are_bitmaps and not s.are_lists
    ) as s
    join listed as m on m.region_id = s.small_id
    where get_bit(s.cover, m.place) = 1
    union all
    select s.key_a, s.key_b, m.class_code
    from sized as s
    join listed as m on m.region_id = s.small_id
    -- Without coalesce, the planner hashes all the look-ups in place of the lists.
    where s.are_lists and coalesce(
        (s.large_id << 31) + m.place in (select (region_id << 31) + place from listed), false
    )
),
looked_up as (select *, count(*) as overlap from found group by all)
select
    key_a, key_b,
    unnest(case when class_code is null then [-1] else [-1, class_code] end) as class_code,
    overlap
from looked_up
union all
select
    s.key_a, s.key_b, c.class_code,
    case
        when c.mask is null then bit_count(a.cover & b.cover)
        else bit_count(a.cover & b.cover & c.mask)
    end
from sized as s
join involved as a on a.region_id = s.key_a
join involved as b on b.region_id = s.key_b
join strata as c on c.series_id = a.series_id
where s.are_bitmaps;

-- For each row (tree_id, bag_id) of a table of questions, and each epsilon: how many evaluation
-- examples have equivalent regions in the tree and in a member of the bag, summed over the members.
-- The bags are rows (bag_id, tree_id), and one with a positive id has a single member.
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
with region_keys as materialized (from _keyed_regions(tree_table) where support > 0),
keyed_leaves as materialized (from _keyed_leaves(tree_table, 'region_keys')),
-- A tree is informative unless it gives every example one class.
members as (
    select b.bag_id, tree_id, not t.is_one_class as is_informative
    from query_table(bag_table) as b
    join query_table(tree_table) as t using (tree_id)
),
bag_contents as materialized (
    select bag_id, shape_id, key_id, 1 as holders, is_informative::integer as informative_holders
    from members
    join keyed_leaves using (tree_id)
    where bag_id > 0
    union all
    select bag_id, shape_id, key_id, count(*), sum(is_informative::integer)::bigint
    from members
    join keyed_leaves using (tree_id)
    where bag_id < 0
    group by all
),
asked as materialized (
    select
        tree_id, bag_id, key_id,
        l.shape_id, l.shape_size, l.support, c.holders, c.informative_holders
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
key_boxes as materialized (from _boxes(tree_table, 'region_keys', list_max(epsilons), true)),
matches as materialized (
    select
        bag_id, key_id,
        least(key_id, other.key_id) as key_a,
        greatest(key_id, other.key_id) as key_b,
        other.holders, other.informative_holders, distance
    from _near_pairs('unsettled_keys', 'candidates', 'key_boxes', list_max(epsilons))
),
matched_keys as materialized (
    select distinct key_a, key_b from matches
    union all
    -- A region's overlap with itself is its support, except within a class.
    select key_id, key_id from region_keys where exists (from query_table(class_table))
),
shared as materialized (from _overlaps(tree_table, 'matched_keys', class_table)),
levels as (select unnest(epsilons)::double as epsilon),
near as (
    select
        m.bag_id, m.key_id, o.class_code, e.epsilon,
        sum(
            o.overlap * case when o.class_code < 0 then m.holders else m.informative_holders end
        )::bigint as hits
    from matches as m
    join shared as o using (key_a, key_b)
    join levels as e on m.distance <= e.epsilon
    group by all
),
identical as (
    select tree_id, bag_id, -1 as class_code, sum(support * holders)::bigint as hits
    from asked
    group by all
    union all
    select a.tree_id, a.bag_id, o.class_code, sum(o.overlap * a.informative_holders)::bigint
    from asked as a
    join (from shared where key_a = key_b and class_code >= 0) as o on o.key_a = a.key_id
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

-- The share of examples on which a tree and a bag have equivalent regions, for some epsilons and
-- the `wanted` statistics (null for all): of all examples, and within each given class.
--
-- A bag with a positive id is that one tree. One with a negative id is a
-- cohort's trees at an iteration, which serves for runstab unless unknown values
-- give each pair its own set of examples to be compared on.
create or replace macro _region_shares(tree_table, class_table, epsilons, wanted) as table
with peers as materialized (
    select
        series_id, tree_id, example_count, unrouted,
        -min(tree_id) over same_iteration as peer_bag,
        count(*) over same_iteration - 1 as peer_count,
        count(unrouted) over same_iteration > 0 as has_unrouted
    from query_table(tree_table)
    window same_iteration as (partition by series_id, cohort, iteration)
),
all_comparisons as (
    select statistic, tree_id, other_id as bag_id from _pairs_in_runs(tree_table)
    union all
    select 'runstab', tree_id, peer_bag from peers where peer_count > 0 and not has_unrouted
    union all
    select 'runstab', a.tree_id, b.tree_id
    from (from peers where has_unrouted) as a
    join (from peers where has_unrouted) as b using (peer_bag)
    where a.tree_id <> b.tree_id
),
comparisons as materialized (
    from all_comparisons where wanted is null or list_contains(wanted, statistic)
),
questions as materialized (select distinct tree_id, bag_id from comparisons),
bags as (
    select distinct bag_id, bag_id as tree_id from questions where bag_id > 0
    union all
    select peer_bag, tree_id from peers where peer_bag in (select bag_id from questions)
),
strata as (
    select distinct series_id, -1 as class_code, null::bit as mask, example_count as size from peers
    union all
    select series_id, class_code, mask, size from query_table(class_table) where size > 0
)
select
    c.tree_id, c.statistic, c.bag_id, s.class_code,
    case when s.class_code < 0 then 'region' else 'balanced-region' end as measure,
    e.epsilon,
    case
        -- The bag holds the tree itself, which matches on every example.
        when c.bag_id < 0 then greatest(h.hits - s.size, 0) / (a.peer_count * s.size)
        -- Examples that meet an unknown value in either tree are left out.
        else coalesce(h.hits, 0) / nullif(s.size - coalesce(
            bit_count(coalesce(a.unrouted | b.unrouted, a.unrouted, b.unrouted) & s.mask),
            bit_count(coalesce(a.unrouted | b.unrouted, a.unrouted, b.unrouted)),
            0
        ), 0)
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
