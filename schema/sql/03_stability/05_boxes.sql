-- Finding the equivalents of a region among those of its shape.
--
-- One shape can have thousands of regions, and comparing two lists costs a
-- hundred times what comparing numbers does. So the first six thresholds become
-- plain numbers, each with the range in which an equivalent's must lie.

-- The least epsilon at which two thresholds count as the same. It is shaved so
-- that 0.1 and 0.4 are 0.3 apart, as they are on paper.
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
create or replace macro _boxes(
    tree_table, key_table, largest_epsilon, must_overlap
) as table
with numeric_tests as (
    select
        k.key_id,
        k.shape_size,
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
        -- Infinity less infinity is no number.
        list_transform(cuts[:6], lambda x: least(greatest(x, -1e308), 1e308)) as firsts,
        list_transform(
            own_spans[:6], lambda x: _reach(x, largest_epsilon * 1.000001)
        ) as reaches
    from numeric_tests
),
ranged as (
    select
        key_id,
        _first_six(firsts, 0) as cut,
        _first_six(list_transform(own_spans[:6], lambda x: nullif(x, 0)), 1) as span,
        _first_six(list_transform(firsts, lambda x, i: greatest(
            x - reaches[i],
            case
                when must_overlap and i > 1 and places[i - 1] = places[i]
                    then firsts[i - 1]
            end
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
    list_distinct([_steps(low.a, step_a), column_in, _steps(high.a, step_a)])
        as columns_near,
    list_distinct([_steps(low.c, step_c), row_in, _steps(high.c, step_c)])
        as rows_near
from ranged;
