-- One row per leaf of a tree.
-- @leaf: The leaf's place in the tree, from 1 at the left.
-- @class: The class that the leaf predicts.
-- @support: How many evaluation examples fall in it.
-- @rule: Its tests as readable text.
create or replace view regions as
with described as (
    select *, _vocabulary() as words
    from _leaves()
    left join _class_names() using (study_id, dataset_id, class_code)
    left join _first_attributes() using (dataset_id)
)
select
    tree_id,
    region_id,
    class,
    support,
    _rule_text(attributes, outcomes, thresholds, first_attribute, words) as rule,
    leaf
from described;
