-- One row per fold of a finished series in an ensemble or cv study.
-- @error: The share of the held-out rows that were misclassified.
-- @tested: How many rows were held out.
create or replace view fold_errors as
select
    s.study,
    s.dataset,
    s.method,
    f.scheme,
    f.repetition,
    f.fold,
    f.score as error,
    f.tested,
    s.criterion,
    s.split
from cached_fold_scores as f
join series as s using (series_id)
where s.runs > 0 and f.statistic = 'error';
