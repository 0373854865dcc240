-- One row per leaf of a tree.
-- @leaf: The leaf's place in the tree, from 1 at the left.
-- @class: The class that the leaf predicts.
-- @support: How many evaluation examples fall in it.
-- @rule: Its tests as readable text.
create or replace view regions as
with leaves as (
    select
        tree_id,
        unnest(region_ids) as region_id,
        generate_subscripts(region_ids, 1) as leaf
    from stored_trees
),
described as (
    select
        *,
        p.classes[r.class_code + 1] as class,
        _vocabulary() as words
    from leaves as l
    join stored_regions as r using (region_id)
    join _series_splits() as p using (series_id)
    join _first_attributes() as f using (dataset_id)
)
select
    tree_id,
    region_id,
    class,
    support,
    _rule_text(attributes, outcomes, thresholds, first_attribute, words) as rule,
    leaf
from described;
