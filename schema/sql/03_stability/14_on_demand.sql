-- Curves and scores that are not cached, with the columns of the caches.

-- Region stability by iteration, for a list of series ids and one of epsilons.
create or replace macro region_curves(
    series_ids,
    epsilons,
    statistics := ['prevstab', 'finalstab', 'runstab'],
    measures := ['region']
) as table
with tree_scores as (
    from _tree_region_scores(series_ids, epsilons, statistics, measures)
)
from _curves_of('tree_scores');

-- region_curves, averaged over the iterations.
create or replace macro region_scores(
    series_ids,
    epsilons,
    statistics := ['prevstab', 'finalstab', 'runstab'],
    measures := ['region']
) as table
with tree_scores as (
    from _tree_region_scores(series_ids, epsilons, statistics, measures)
)
from _scores_of('tree_scores');

-- The statistics of classes by iteration, for a list of series ids.
create or replace macro class_curves(
    series_ids, statistics := ['balanced-error', 'recall', 'precision', 'f1']
) as table
with tree_scores as (from _tree_class_scores(series_ids, statistics))
from _curves_of('tree_scores');

-- class_curves, averaged over the iterations.
create or replace macro class_scores(
    series_ids, statistics := ['balanced-error', 'recall', 'precision', 'f1']
) as table
with tree_scores as (from _tree_class_scores(series_ids, statistics))
from _scores_of('tree_scores');

create or replace macro _series_ids(wanted_study, wanted_dataset) as (
    select list(series_id)
    from series
    where coalesce(study = wanted_study, true)
        and coalesce(dataset = wanted_dataset, true)
);

-- As the views curves and scores, for region or balanced-region at any epsilon.
-- A filter outside the macro saves no work; in_study and in_dataset do.
create or replace macro curves_at(
    at_epsilon, in_study := null, in_dataset := null, of_measure := 'region'
) as table
with worked_out as (
    from region_curves(
        _series_ids(in_study, in_dataset), [at_epsilon], measures := [of_measure]
    )
)
from series_curves('worked_out');

-- As the view scores, for the curves of curves_at.
create or replace macro scores_at(
    at_epsilon, in_study := null, in_dataset := null, of_measure := 'region'
) as table
with worked_out as (
    from region_scores(
        _series_ids(in_study, in_dataset), [at_epsilon], measures := [of_measure]
    )
)
select * exclude (higher_is_better, is_ranked) from series_scores('worked_out');

-- The same for balanced-error, recall, precision and f1.
create or replace macro class_curves_in(in_study, in_dataset := null) as table
with worked_out as (from class_curves(_series_ids(in_study, in_dataset)))
from series_curves('worked_out');

-- As the view scores, for the curves of class_curves_in.
create or replace macro class_scores_in(in_study, in_dataset := null) as table
with worked_out as (from class_scores(_series_ids(in_study, in_dataset)))
from series_scores('worked_out');
