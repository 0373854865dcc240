create or replace macro _named_folds(fold_table) as table
select
    s.study,
    s.dataset,
    s.criterion,
    s.method,
    s.split,
    f.scheme,
    f.repetition,
    f.fold,
    f.statistic,
    f.score,
    _is_higher_better(f.statistic) as higher_is_better
from query_table(fold_table) as f
join series as s using (series_id)
where s.runs > 0;

-- One row per fold of a finished series, for each stored statistic.
-- @score: Null if the fold does not define it, as when it has no positive row.
-- @higher_is_better: The direction of the statistic.
create or replace view fold_statistics as
from _named_folds('cached_fold_scores');

-- The view fold_statistics for some series and any statistics, stored or not.
create or replace macro fold_statistics_of(series_ids, statistics) as table
with worked_out as (from _fold_scores_of(series_ids, statistics))
from _named_folds('worked_out');

-- Their means over the folds of '10-fold' or '5x2', with the columns of scores.
create or replace macro fold_means_of(series_ids, statistics, wanted_scheme) as table
with worked_out as (from _fold_scores_of(series_ids, statistics))
from fold_means('worked_out', wanted_scheme);
