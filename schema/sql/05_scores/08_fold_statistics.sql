-- One row per fold of a finished series, for each stored statistic.
-- @score: Null if the fold does not define it, as when it has no positive row.
-- @higher_is_better: The direction of the statistic.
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

create or replace view fold_statistics as
with cached_folds as (from _cached_folds())
from _named_folds('cached_folds');
