-- One row per row and attribute of a dataset. An unknown has both values null.
-- @number: The value of a numeric attribute.
-- @value: The value of a nominal attribute.
create or replace view example_values as
select
    d.name as dataset,
    v.example,
    a.name as attribute,
    case when n.value is null then v.value end as number,
    n.value
from stored_values as v
join stored_attributes as a using (dataset_id, position)
join stored_datasets as d using (dataset_id)
left join _nominal_values() as n
    on n.dataset_id = v.dataset_id
    and n.position = v.position
    and n.code = v.value;
