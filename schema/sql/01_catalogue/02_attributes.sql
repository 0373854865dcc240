-- One row per attribute of a dataset.
-- @position: The attribute's place in the dataset, from 0.
-- @kind: numeric or nominal.
-- @minimum: The least finite value of a numeric attribute.
-- @maximum: The greatest finite value of a numeric attribute.
-- @nominal_values: The declared values of a nominal attribute, in order.
-- @unknown_count: How many rows have no value.
create or replace view attributes as
select
    d.name as dataset,
    a.name as attribute,
    case when a.nominal_values is null then 'numeric' else 'nominal' end as kind,
    a.minimum,
    a.maximum,
    a.position,
    a.nominal_values,
    a.unknown_count
from stored_attributes as a
join stored_datasets as d using (dataset_id);
