-- For each row (key_a, key_b) of a table: how many evaluation examples lie in
-- both regions. The class_code -1 counts them all, and each row of a table like
-- _actual_classes adds a count within that class. A count may come in several
-- rows, to be added up, or if it is 0 in none.
--
-- Two bitmaps are intersected whole. Otherwise each example of the smaller
-- region is looked up in the larger.
create or replace macro _overlaps(tree_table, key_pair_table, class_table) as table
with involved as materialized (
    select region_id, series_id, support, cover, members
    from _regions_of(tree_table)
    where region_id in (
        select unnest([key_a, key_b]) from query_table(key_pair_table)
    )
),
sized as materialized (
    select
        k.key_a,
        k.key_b,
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
        (s.large_id << 31) + m.place in (select (region_id << 31) + place from listed),
        false
    )
),
looked_up as (select *, count(*) as overlap from found group by all)
select
    key_a,
    key_b,
    unnest(case when class_code is null then [-1] else [-1, class_code] end)
        as class_code,
    overlap
from looked_up
union all
select
    s.key_a,
    s.key_b,
    c.class_code,
    case
        when c.mask is null then bit_count(a.cover & b.cover)
        else bit_count(a.cover & b.cover & c.mask)
    end
from sized as s
join involved as a on a.region_id = s.key_a
join involved as b on b.region_id = s.key_b
join strata as c on c.series_id = a.series_id
where s.are_bitmaps;
