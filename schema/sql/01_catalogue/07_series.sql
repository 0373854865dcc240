-- One row per method and criterion on one dataset in one study.
-- @kind: The kind of the study.
-- @runs: How many runs its statistics cover; 0 while it is unfinished.
-- @is_ranked: Whether all the study's methods have the same runs on this
--     dataset under this criterion, so that it may enter a ranking.
create or replace view series as
select
    s.series_id,
    y.name as study,
    y.kind,
    d.name as dataset,
    s.criterion,
    s.method,
    s.scored_runs as runs,
    count(*) over rivals = len(y.methods)
        and min(s.scored_runs) over rivals = max(s.scored_runs) over rivals
        and s.scored_runs > 0 as is_ranked
from stored_series as s
join stored_studies as y using (study_id)
left join stored_datasets as d using (dataset_id)
window rivals as (partition by y.name, d.name, s.criterion);
