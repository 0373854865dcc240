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
        a.bag_id,
        a.key_id,
        h.other,
        a.has_later,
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
    select bag_id, key_id, other, _gap(widest, 0, 1) as distance
    from boxed
    where not has_later
    union all
    select
        p.bag_id,
        p.key_id,
        p.other,
        greatest(_gap(p.widest, 0, 1), list_max(list_transform(
            a.later_cuts, lambda x, i: _gap(x, b.later_cuts[i], a.later_spans[i])
        )))
    from boxed as p
    join query_table(box_table) as a on a.key_id = p.key_id
    join query_table(box_table) as b on b.key_id = p.other.key_id
    where p.has_later
)
from measured where distance <= largest_epsilon;
