-- One row per run, fold or trial: its CPU time.
-- @seconds: In all, with measuring its trees.
-- @choosing_seconds: What its sampler took. Null outside an active study.
-- @training_seconds: What its learner took on the labelled rows. Null likewise.
create or replace view timings as
select
    s.study,
    s.dataset,
    s.criterion,
    s.method,
    s.split,
    u.run,
    u.seconds,
    t.choosing as choosing_seconds,
    t.training as training_seconds
from stored_units as u
join series as s using (series_id)
left join stored_timings as t using (series_id, run);

-- The mean CPU time of a run or a fold, with the columns of the view scores.
create or replace macro timing_scores() as table
with means as (
    select
        series_id,
        'seconds' as statistic,
        null::varchar as measure,
        null::double as epsilon,
        _exact_mean(seconds) as score,
        _standard_error('seconds', seconds) as standard_error
    from stored_units
    join stored_series using (series_id)
    where run <= scored_runs
    group by series_id
)
from series_scores('means');
