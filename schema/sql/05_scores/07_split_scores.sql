-- One row per finished series of trees and statistic: its score on one split,
-- which the view scores pools with the others.
-- @higher_is_better: The direction of the statistic.
-- @is_ranked: Whether every method has finished this dataset.
create or replace view split_scores as
select
    s.study,
    s.dataset,
    s.criterion,
    s.method,
    c.statistic,
    c.measure,
    c.epsilon,
    c.score,
    c.standard_error,
    s.runs,
    _is_higher_better(c.statistic) as higher_is_better,
    s.is_ranked,
    s.split
from cached_scores as c
join series as s using (series_id);
