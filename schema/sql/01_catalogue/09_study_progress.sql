-- One row per study and dataset. A unit of work is one run of one method under
-- one criterion, on one split.
-- @planned_units: How many units give every method of the study the same runs.
-- @stored_units: How many of those are stored.
-- @failed_units: How many of those failed when they were last tried.
-- @is_finished: Whether all of them are stored and scored.
create or replace view study_progress as
with counted as (
    select
        s.*,
        (
            select count(*) from stored_units as u
            where u.series_id = s.series_id and u.run <= s.planned_runs
        ) as stored,
        (
            select count(*) from stored_failures as f
            where f.series_id = s.series_id and f.run <= s.planned_runs
        ) as failed
    from stored_series as s
),
by_criterion as (
    select
        study_id,
        dataset_id,
        max(planned_runs) as runs,
        sum(planned_runs) as planned,
        sum(stored) as stored,
        sum(failed) as failed,
        sum(scored_runs) as scored
    from counted
    group by study_id, dataset_id, criterion, split
    union all
    -- A learner that a bare `alstab run` leaves out, where it has not begun.
    select study_id, dataset_id, max(planned_runs), 0, 0, 0, 0
    from stored_series
    join stored_splits as p using (study_id, dataset_id, split)
    join stored_methods as m using (study_id)
    where m.kind in ('learner', 'classifier') and coalesce(contains(m.source, ':'), true)
        and len(p.classes) <= coalesce(m.max_classes, len(p.classes))
    group by study_id, dataset_id, split, m.method
    having not bool_or(criterion = m.method)
)
select
    y.name as study,
    d.name as dataset,
    sum(case
        -- These are stored whole, and `alstab run` has nothing to add.
        when y.kind in ('suggest', 'trees') then c.planned
        else c.runs * len(y.methods)
    end)::bigint as planned_units,
    sum(c.stored)::bigint as stored_units,
    sum(c.failed)::bigint as failed_units,
    sum(c.scored) = planned_units as is_finished
from by_criterion as c
join stored_studies as y using (study_id)
left join stored_datasets as d using (dataset_id)
group by y.name, d.name;
