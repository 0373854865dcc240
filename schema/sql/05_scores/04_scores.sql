-- One row per method, dataset and statistic: the weighted average of a curve,
-- a mean over 10 folds, or an imported score. Splits are pooled.
-- @standard_error: Of the score, over runs or folds, and splits; by the
--     jackknife for runstab. Null with too few.
-- @runs: How many runs or folds the score covers, in all its splits.
-- @higher_is_better: The direction of the statistic.
-- @is_ranked: Whether every method has finished this dataset, so that it may
--     enter a ranking.
create or replace view scores as
from series_scores('cached_scores')
union all
from ensemble_scores('10-fold')
union all
from imported_scores();
