-- One row per tree and evaluation example.
-- @region_id: The region that the example falls in. Null if it meets an
--     unknown value on its path.
-- @predicted: The class that the tree gives it.
-- @actual: Its class, as the study sees it.
create or replace view predictions as
with unrouted as (
    select
        tree_id,
        study_id,
        dataset_id,
        split,
        predicted,
        unnest(_set_bits(unrouted)) as place
    from stored_trees
    join stored_series using (series_id)
    where unrouted is not null and study_id > 0
),
-- `alstab check` verifies that a tree predicts its regions' classes.
placed as (
    select
        tree_id,
        study_id,
        dataset_id,
        split,
        region_id,
        class_code,
        unnest(coalesce(_set_bits(cover), members)) as place
    from _leaves()
    where class_code >= 0
    union all
    select
        tree_id, study_id, dataset_id, split,
        region_id, _class_code_at(predicted, place), place
    from (
        select *, unnest(coalesce(_set_bits(cover), members)) as place
        from (
            select series_id, tree_id, predicted, unnest(region_ids) as region_id
            from stored_trees
            where is_ranking or len(region_ids) = 1
        )
        join (from stored_regions where class_code < 0) using (series_id, region_id)
    )
    join stored_series using (series_id)
    where study_id > 0
    union all
    select
        tree_id, study_id, dataset_id, split,
        null, _class_code_at(predicted, place), place
    from unrouted
),
-- A row for each example, since a join would copy a split's lists to every row.
evaluated as (
    select
        study_id,
        dataset_id,
        split,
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
        where study_id > 0
    )
)
select e.tree_id, x.example, e.region_id, c.class as predicted, x.actual
from placed as e
left join evaluated as x using (study_id, dataset_id, split, place)
left join _class_names() as c using (study_id, dataset_id, class_code);
