-- One row per row of a dataset.
-- @class: Its class as stored, before any recoding. Null if it has none yet.
-- @in_group: Its value in the column of --group.
-- @at_time: Its value in the column of --time. A date counts days since 1970.
create or replace view examples as
select
    d.name as dataset,
    l.example,
    d.classes[l.class_code + 1] as class,
    l.in_group,
    l.at_time
from stored_labels as l
join stored_datasets as d using (dataset_id);
