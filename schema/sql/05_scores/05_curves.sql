-- One row per iteration of a finished series, for each statistic, measure and
-- stored epsilon. curves_at(epsilon) gives any other epsilon.
create or replace view curves as
select
    s.study,
    s.dataset,
    s.criterion,
    s.method,
    c.statistic,
    c.measure,
    c.epsilon,
    c.iteration,
    c.labelled,
    c.score,
    c.standard_error,
    s.runs
from cached_curves as c
join series as s using (series_id);
