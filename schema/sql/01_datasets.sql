-- The stored datasets: their attributes, rows and values.

-- One row per declared value of a nominal attribute, to be joined on its code.
create or replace macro _nominal_values() as table
select
    dataset_id, position,
    generate_subscripts(nominal_values, 1) - 1 as code,
    unnest(nominal_values) as value
from stored_attributes;

-- One row per attribute of a dataset.
-- @position: The attribute's place in the dataset, from 0.
-- @kind: numeric or nominal.
-- @minimum: The least finite value of a numeric attribute.
-- @maximum: The greatest finite value of a numeric attribute.
-- @nominal_values: The declared values of a nominal attribute, in order.
-- @unknown_count: How many rows have no value.
create or replace view attributes as
select
    d.name as dataset, a.name as attribute,
    case when a.nominal_values is null then 'numeric' else 'nominal' end as kind,
    a.minimum, a.maximum, a.position, a.nominal_values, a.unknown_count
from stored_attributes as a
join stored_datasets as d using (dataset_id);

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
    d.name as dataset, d.row_count,
    (
        select count(*) from stored_attributes as a where a.dataset_id = d.dataset_id
    ) as attribute_count,
    (
        select count(distinct l.class_code) from stored_labels as l
        where l.dataset_id = d.dataset_id
    ) as class_count,
    d.target, d.classes, d.positive, d.suites, d.source, d.added_at, d.group_column, d.time_column,
    coalesce(d.notes, []) as notes,
    coalesce(d.is_independent, false) as is_independent
from stored_datasets as d;

-- One row per row and attribute of a dataset. An unknown has both values null.
-- @number: The value of a numeric attribute.
-- @value: The value of a nominal attribute.
create or replace view example_values as
select
    d.name as dataset, v.example, a.name as attribute,
    case when n.value is null then v.value end as number,
    n.value
from stored_values as v
join stored_attributes as a using (dataset_id, position)
join stored_datasets as d using (dataset_id)
left join _nominal_values() as n
    on n.dataset_id = v.dataset_id and n.position = v.position and n.code = v.value;

-- One row per row of a dataset.
-- @class: Its class as stored, before any recoding. Null if it has none yet.
-- @in_group: Its value in the column of --group.
-- @at_time: Its value in the column of --time. A date counts days since 1970.
create or replace view examples as
select d.name as dataset, l.example, d.classes[l.class_code + 1] as class, l.in_group, l.at_time
from stored_labels as l
join stored_datasets as d using (dataset_id);
