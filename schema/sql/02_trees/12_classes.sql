-- One row per class that occurs in a dataset. Its rare classes are the positive
-- ones, or else the rarest, which in a tie is the one declared last. Recall and
-- its kin are of the rare classes together if `has_focus`, or else a mean.
create or replace macro _dataset_classes(series_ids) as table
with counted as (
    select dataset_id, class_code, count(*) as size
    from stored_labels
    where class_code is not null and dataset_id in (
        select dataset_id from stored_series
        where series_id in (select unnest(series_ids))
    )
    group by dataset_id, class_code
)
select
    dataset_id,
    c.class_code,
    d.classes[c.class_code + 1] as class,
    len(d.positive) > 0 as has_positive,
    has_positive or count(*) over (partition by dataset_id) = 2 as has_focus,
    case
        when has_positive then list_contains(d.positive, class)
        else row_number() over (
            partition by dataset_id order by c.size, c.class_code desc
        ) = 1
    end as is_rare
from counted as c
join stored_datasets as d using (dataset_id);

-- One row per series of trees and class, as its study sees the classes. `mask`
-- marks the evaluation examples that have it, and `size` counts them.
create or replace macro _actual_classes(series_ids) as table
select
    series_id,
    class_code,
    class,
    _having_class(actual, class_code) & is_labelled as mask,
    bit_count(mask) as size
from (
    select
        series_id,
        actual,
        is_labelled,
        unnest(classes) as class,
        generate_subscripts(classes, 1) - 1 as class_code
    from _series_splits()
    where series_id in (select unnest(series_ids))
);

-- The same rows, with is_rare and has_focus. A study of trees has joined the
-- positive classes into one, which comes after the rest.
create or replace macro _judged_classes(series_ids) as table
select
    a.*,
    d.has_focus,
    case when d.has_positive then a.class_code = 1 else a.class = d.class end
        as is_rare
from _actual_classes(series_ids) as a
join stored_series as s using (series_id)
join (
    select distinct on (dataset_id) * from _dataset_classes(series_ids) where is_rare
) as d using (dataset_id);

-- One row per labelled evaluation example, from a table like _actual_classes.
create or replace macro _labelled_places(class_table) as table
select series_id, class_code, unnest(_set_bits(mask)) as place
from query_table(class_table);

-- For rows of stored_regions: the share of each one's labelled examples that have
-- its class. A region with none has no row.
create or replace macro _accuracies(region_table, series_ids) as table
with own_classes as (from _actual_classes(series_ids))
select m.region_id, avg((l.class_code = m.class_code)::integer) as accuracy
from (
    select
        series_id,
        region_id,
        class_code,
        unnest(coalesce(_set_bits(cover), members)) as place
    from query_table(region_table)
    where class_code >= 0
) as m
join _labelled_places('own_classes') as l using (series_id, place)
group by m.region_id;
