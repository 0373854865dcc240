-- One row per unit of work that failed when it was last tried. The next run
-- tries it again.
-- @cause: What went wrong.
-- @failed_at: When it last failed, in UTC.
-- @traceback: Python's, in full.
create or replace view failures as
select
    y.name as study,
    d.name as dataset,
    s.criterion,
    s.method,
    f.run,
    f.cause,
    f.failed_at,
    s.split,
    f.traceback
from stored_failures as f
join stored_series as s using (series_id)
join stored_studies as y using (study_id)
left join stored_datasets as d using (dataset_id)
where f.run <= s.planned_runs;
