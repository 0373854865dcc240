-- Region curves and scores at epsilons that are not cached.

create or replace macro region_curves(
    series_ids, epsilons, statistics := ['prevstab', 'finalstab', 'runstab']
) as table
with tree_scores as (from _tree_region_scores(series_ids, epsilons, statistics))
from _curves_of('tree_scores');

create or replace macro region_scores(
    series_ids, epsilons, statistics := ['prevstab', 'finalstab', 'runstab']
) as table
with tree_scores as (from _tree_region_scores(series_ids, epsilons, statistics))
from _scores_of('tree_scores');

create or replace macro _series_ids(wanted_study, wanted_dataset) as (
    select list(series_id)
    from series
    where coalesce(study = wanted_study, true)
        and coalesce(dataset = wanted_dataset, true)
);

-- As the views curves and scores, for the region measure at any epsilon. A
-- filter outside the macro saves no work; in_study and in_dataset do.
create or replace macro curves_at(
    at_epsilon, in_study := null, in_dataset := null
) as table
select s.study, s.dataset, s.criterion, s.method, c.* exclude (series_id), s.runs
from region_curves(_series_ids(in_study, in_dataset), [at_epsilon]) as c
join series as s using (series_id);

create or replace macro scores_at(
    at_epsilon, in_study := null, in_dataset := null
) as table
select s.study, s.dataset, s.criterion, s.method, c.* exclude (series_id), s.runs
from region_scores(_series_ids(in_study, in_dataset), [at_epsilon]) as c
join series as s using (series_id);
