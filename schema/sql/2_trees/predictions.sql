-- One row per tree and evaluation example.
-- @region_id: The region that the example falls in. Null if it meets an
--     unknown value on its path.
-- @predicted: The class that the tree gives it.
-- @actual: Its class, as the study sees it.
create or replace view predictions as
with leaves as (
    select tree_id, series_id, predicted, unnest(region_ids) as region_id
    from stored_trees
),
placed as (
    select
        l.tree_id,
        l.series_id,
        l.predicted,
        l.region_id,
        unnest(coalesce(_set_bits(r.cover), r.members)) as place
    from leaves as l
    join stored_regions as r using (region_id)
    union all
    select tree_id, series_id, predicted, null, unnest(_set_bits(unrouted))
    from stored_trees
    where unrouted is not null
)
select
    e.tree_id,
    p.examples[e.place + 1] as example,
    e.region_id,
    p.classes[_class_code_at(e.predicted, e.place) + 1] as predicted,
    case
        when get_bit(p.is_labelled, e.place) = 1
            then p.classes[_class_code_at(p.actual, e.place) + 1]
    end as actual
from placed as e
join _series_splits() as p using (series_id);
