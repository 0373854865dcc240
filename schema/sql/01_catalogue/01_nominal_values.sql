-- One row per declared value of a nominal attribute, to be joined on its code.
create or replace macro _nominal_values() as table
select
    dataset_id,
    position,
    generate_subscripts(nominal_values, 1) - 1 as code,
    unnest(nominal_values) as value
from stored_attributes;
