-- One row per row of a dataset.
-- @class: Its class as stored, before any recoding. Null if it has none yet.
create or replace view examples as
select d.name as dataset, l.example, d.classes[l.class_code + 1] as class
from stored_labels as l
join stored_datasets as d using (dataset_id);
