-- One score for each method and dataset, from curves, folds or imported tables, and
-- each method's scores set against a baseline's.

-- One row per fold of a finished series in an ensemble or cv study.
-- @error: The share of the held-out rows that were misclassified.
-- @tested: How many rows were held out.
create or replace view fold_errors as
select
    s.study, s.dataset, s.method, f.scheme, f.repetition,
    f.fold, f.score as error, f.tested, s.criterion, s.split
from cached_fold_scores as f
join series as s using (series_id)
where s.runs > 0 and f.statistic = 'error';

-- One row per cell that an imported table should have. The score is null if
-- the cell is empty, absent or not finite. The scheme is read off each
-- dataset's folds, and is null unless they form a cross-validation.
create or replace macro imported_cells() as table
with places as (
    select distinct study_id, dataset, repetition, fold, higher_is_better
    from stored_imported_scores
),
shapes as (
    select
        study_id, dataset,
        count(distinct coalesce(repetition, 1)) as repetitions,
        count(distinct fold) as folds,
        case
            when folds < 2 or repetitions * folds <> count(*) then null
            when repetitions = 1 then folds || '-fold'
            else repetitions || 'x' || folds
        end as scheme
    from places
    group by study_id, dataset
),
expected as (
    select p.*, h.scheme, y.name as study, unnest(y.methods) as method
    from places as p
    join shapes as h using (study_id, dataset)
    join stored_studies as y using (study_id)
)
select
    e.study, e.dataset, e.method, e.scheme, e.repetition, e.fold,
    case when isfinite(i.score) then i.score end as score,
    e.higher_is_better
from expected as e
left join stored_imported_scores as i
    on e.study_id = i.study_id
    and e.dataset = i.dataset
    and e.method = i.method
    and e.repetition is not distinct from i.repetition
    and e.fold is not distinct from i.fold;

-- Two sources of the view `scores`, each with its columns.

-- Each method's means over the folds of '10-fold' or '5x2', from a table like
-- cached_fold_scores. Forward folds, and those of --folds, stand in for the ten.
create or replace macro fold_means(fold_table, wanted_scheme) as table
with by_split as (
    select
        series_id, statistic,
        favg(f.score) as score,
        stddev_samp(f.score) / sqrt(count(f.score)) as standard_error,
        count(f.score) as folds
    from query_table(fold_table) as f
    where scheme = wanted_scheme or (scheme <> '5x2' and wanted_scheme = '10-fold')
    group by series_id, statistic
)
select * exclude (iteration, labelled) from _pooled_splits('by_split');

-- The view scores for ensemble and cv studies, from their '10-fold' or '5x2' folds.
create or replace macro ensemble_scores(wanted_scheme) as table
from fold_means('cached_fold_scores', wanted_scheme);

-- Imported scores, averaged over their folds if they have any.
create or replace macro imported_scores() as table
with means as (
    select
        study, dataset, null::varchar as criterion, method,
        'score' as statistic, null::varchar as measure, null::double as epsilon,
        case when count(c.score) = count(*) then favg(c.score) end as score,
        stddev_samp(c.score) / sqrt(count(c.score)) as standard_error,
        count(c.score)::integer as runs,
        higher_is_better
    from imported_cells() as c
    group by study, dataset, method, higher_is_better
)
select *, bool_and(score is not null) over (partition by study, dataset) as is_ranked, 1 as splits
from means;

-- One row per method, dataset and statistic: the weighted average of a curve,
-- a mean over 10 folds, or an imported score. Splits are pooled.
-- @standard_error: Of the score, over runs or folds, and splits; by the
--     jackknife for runstab. Null with too few.
-- @runs: How many runs or folds the score covers, in all its splits.
-- @higher_is_better: The direction of the statistic.
-- @is_ranked: Whether every method has finished this dataset, so that it may enter a ranking.
create or replace view scores as
from series_scores('cached_scores')
union all
from ensemble_scores('10-fold')
union all
from imported_scores();

-- One row per iteration of a method on a dataset, for each stored statistic,
-- measure and epsilon. Splits are pooled. curves_at(epsilon) gives any other epsilon.
create or replace view curves as from series_curves('cached_curves');

-- One row per cell of an imported table: a dataset and method, and a fold if it
-- has folds. These are numbered from 1, however the file numbers them.
-- @score: The figure in the cell. Null if it is empty or not finite.
-- @higher_is_better: The direction that was given for the table.
create or replace view imported_results as from imported_cells();

-- One row per finished series of trees and statistic: its score on one split,
-- which the view scores pools with the others.
-- @higher_is_better: The direction of the statistic.
-- @is_ranked: Whether every method has finished this dataset.
create or replace view split_scores as
select
    s.study, s.dataset, s.criterion, s.method, c.statistic,
    c.measure, c.epsilon, c.score, c.standard_error, s.runs,
    _is_higher_better(c.statistic) as higher_is_better,
    s.is_ranked, s.split
from cached_scores as c
join series as s using (series_id);

create or replace macro _named_folds(fold_table) as table
select
    s.study, s.dataset, s.criterion, s.method, s.split,
    f.scheme, f.repetition, f.fold, f.statistic, f.score,
    _is_higher_better(f.statistic) as higher_is_better
from query_table(fold_table) as f
join series as s using (series_id)
where s.runs > 0;

-- One row per fold of a finished series, for each stored statistic.
-- @score: Null if the fold does not define it, as when it has no positive row.
-- @higher_is_better: The direction of the statistic.
create or replace view fold_statistics as from _named_folds('cached_fold_scores');

-- The view fold_statistics for some series and any statistics, stored or not.
create or replace macro fold_statistics_of(series_ids, statistics) as table
with worked_out as (from _fold_scores_of(series_ids, statistics))
from _named_folds('worked_out');

-- Their means over the folds of '10-fold' or '5x2', with the columns of scores.
create or replace macro fold_means_of(series_ids, statistics, wanted_scheme) as table
with worked_out as (from _fold_scores_of(series_ids, statistics))
from fold_means('worked_out', wanted_scheme);

-- One row per run, fold or trial: its CPU time.
-- @seconds: In all, with measuring its trees.
-- @choosing_seconds: What its sampler took. Null outside an active study.
-- @training_seconds: What its learner took on the labelled rows. Null likewise.
create or replace view timings as
select
    s.study, s.dataset, s.criterion, s.method, s.split, u.run, u.seconds,
    t.choosing as choosing_seconds, t.training as training_seconds
from stored_units as u
join series as s using (series_id)
left join stored_timings as t using (series_id, run);

-- The mean CPU time of a run or a fold, with the columns of the view scores.
create or replace macro timing_scores() as table
with means as (
    select
        series_id, 'seconds' as statistic,
        _exact_mean(seconds) as score,
        _standard_error('seconds', seconds) as standard_error
    from stored_units
    join stored_series using (series_id)
    where run <= scored_runs and series_id not in (from _imported_series())
    group by series_id
)
from series_scores('means');

-- One number for each curve of a table with the columns of curves, with those of scores. `summary`
-- is 'final', the last point; 'area', the mean height over the labels by trapezoids; or 'at', the
-- last point with at most `at_labels` labels, if the curve gets that far.
create or replace macro summaries_of(curve_table, summary, at_labels := null) as table
with points as (
    select
        *,
        labelled - lag(labelled) over along as width,
        (score + lag(score) over along) / 2 as height
    from query_table(curve_table)
    window along as (
        partition by study, dataset, criterion, method, statistic, measure, epsilon
        order by iteration
    )
),
summed as (
    select
        study, dataset, criterion, method, statistic, measure, epsilon,
        case
            when summary = 'area' and sum(width) > 0 then {
                'score': _exact_sum(width * height) / sum(width), 'standard_error': null
            }
            when summary <> 'at' or max(labelled) >= at_labels then arg_max(
                {'score': score, 'standard_error': standard_error}, iteration
            ) filter (summary <> 'at' or labelled <= at_labels)
        end as point,
        max(runs) as runs,
        max(splits) as splits
    from points
    group by study, dataset, criterion, method, statistic, measure, epsilon
)
select
    study, dataset, criterion, method, statistic, measure, epsilon,
    point.score, point.standard_error, c.runs,
    _is_higher_better(statistic) as higher_is_better, s.is_ranked, c.splits
from summed as c
join (select distinct study, dataset, criterion, method, is_ranked from series) as s
    using (study, dataset, criterion, method);

-- Values that differ only by floating-point error, like 0.1 + 0.2 and 0.3, tie.
create or replace macro float_noise(a, b) as 1e-13 * greatest(abs(a), abs(b));

-- By how much score a is better than score b; exactly 0 if they tie.
create or replace macro lead_over(a, b, is_higher_better) as
case
    when abs(a - b) <= float_noise(a, b) then 0
    when is_higher_better then a - b
    else b - a
end;

-- A comparison is one study, criterion, statistic, measure and epsilon. These
-- macros take the name of a table with the columns of `scores`.

-- Equal for the rows of one comparison, though some of its parts may be null.
create or replace macro comparison_of(t) as
to_json([t.study, t.criterion, t.statistic, t.measure, t.epsilon::varchar])::varchar;

-- The rows of those datasets on which every method has a score. `block`
-- numbers the datasets of all the comparisons.
create or replace macro complete_scores(score_table) as table
with keyed_scores as (
    select *, comparison_of(s) as comparison from query_table(score_table) as s where is_ranked
)
select *, dense_rank() over (order by comparison, dataset) as block
from keyed_scores
qualify
    count(case when isfinite(score) then 1 end) over (partition by comparison, dataset)
    = count(distinct method) over (partition by comparison);

-- One row per method and leaf threshold from 1 to 25, from a table with the columns of scores. A
-- crossing is a dataset on which the baseline's trees are within the threshold and the method's are
-- not. size_ratio is the mean over the datasets of the method's leaves divided by the baseline's.
create or replace macro intelligibility_of(score_table, baseline_method) as table
with sizes as (from complete_scores(score_table) where statistic = 'size'),
size_pairs as (
    select
        m.study, m.criterion, m.method, b.method as baseline,
        m.score / b.score as ratio,
        unnest(range(1, 26)) as threshold,
        m.score as leaves, b.score as baseline_leaves
    from sizes as m
    join sizes as b on m.block = b.block and m.method <> b.method
    where b.method = baseline_method
)
select
    study, criterion, method, baseline, threshold,
    count(*) filter (
        lead_over(baseline_leaves, threshold, true) <= 0 and lead_over(leaves, threshold, true) > 0
    ) as crossings,
    count(*) as datasets,
    avg(ratio) as size_ratio
from size_pairs
group by study, criterion, method, baseline, threshold;

-- One row per method and dataset, from a table with the columns of curves: the
-- labels at which its mean error first reaches the baseline's final error, or
-- null if it never does. The baseline spent `budget` labels in all, and `ratio`
-- is labelled / budget. With a `target` error the baseline may be null.
create or replace macro efficiency_of(curve_table, baseline_method, target := null) as table
with error_curves as (from query_table(curve_table) where statistic = 'error'),
targets as (
    select
        study, dataset, criterion,
        coalesce(target, arg_max(score, iteration)) as target_error,
        max(labelled) as budget
    from error_curves
    where coalesce(method = baseline_method, true)
    group by all
),
arrivals as (
    select
        study, dataset, criterion, c.method,
        baseline_method::varchar as baseline, t.target_error, t.budget,
        min(c.labelled) filter (lead_over(c.score, t.target_error, false) >= 0) as labelled
    from error_curves as c
    join targets as t using (study, dataset, criterion)
    group by study, dataset, criterion, c.method, t.target_error, t.budget
)
select *, labelled / budget as ratio from arrivals;
