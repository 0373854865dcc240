-- One row per dataset, stored with all its rows and classes.
-- @row_count: How many rows it has.
-- @attribute_count: How many attributes it has, not counting the target.
-- @class_count: How many classes occur in it.
-- @target: The name of the class column.
-- @classes: The declared classes, in order.
-- @positive: The classes that studies of single trees set against the rest.
-- @suites: The collections that it belongs to.
-- @source: Where it was read from.
-- @added_at: When it was added, in UTC.
-- @notes: What its examination settled or found, as sentences.
-- @is_independent: Whether its rows were taken for independent, by --independent.
create or replace view datasets as
select
    d.name as dataset,
    d.row_count,
    (
        select count(*) from stored_attributes as a
        where a.dataset_id = d.dataset_id
    ) as attribute_count,
    (
        select count(distinct l.class_code) from stored_labels as l
        where l.dataset_id = d.dataset_id
    ) as class_count,
    d.target,
    d.classes,
    d.positive,
    d.suites,
    d.source,
    d.added_at,
    d.group_column,
    d.time_column,
    coalesce(d.notes, []) as notes,
    coalesce(d.is_independent, false) as is_independent
from stored_datasets as d;
