-- One row per tree and evaluation example.
-- @region_id: The region that the example falls in. Null if it meets an
--     unknown value on its path.
-- @predicted: The class that the tree gives it.
-- @actual: Its class, as the study sees it.
create or replace view predictions as
with leaves as (
    select tree_id, series_id, unnest(region_ids) as region_id
    from stored_trees
),
unrouted as (
    select tree_id, series_id, predicted, unnest(_set_bits(unrouted)) as place
    from stored_trees
    where unrouted is not null
),
-- `alstab check` verifies that a tree predicts its regions' classes.
placed as (
    select
        l.tree_id,
        l.series_id,
        l.region_id,
        r.class_code,
        unnest(coalesce(_set_bits(r.cover), r.members)) as place
    from leaves as l
    join stored_regions as r using (region_id)
    union all
    select tree_id, series_id, null, _class_code_at(predicted, place), place
    from unrouted
),
-- A row for each example, since a join would copy a split's lists to every row.
evaluated as (
    select
        study_id,
        dataset_id,
        place,
        example,
        case
            when get_bit(is_labelled, place) = 1
                then classes[_class_code_at(actual, place) + 1]
        end as actual
    from (
        select
            *,
            unnest(examples) as example,
            unnest(range(len(examples))::integer[]) as place
        from stored_splits
    )
),
class_names as (
    select
        study_id,
        dataset_id,
        unnest(classes) as class,
        unnest(range(len(classes))::integer[]) as class_code
    from stored_splits
)
select e.tree_id, x.example, e.region_id, c.class as predicted, x.actual
from placed as e
join stored_series as s using (series_id)
join evaluated as x using (study_id, dataset_id, place)
join class_names as c using (study_id, dataset_id, class_code);
