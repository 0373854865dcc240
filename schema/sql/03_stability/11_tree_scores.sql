-- One row per tree and statistic, in three parts. Curves and scores average them.

create or replace macro _region_trees(series_ids) as table
select
    series_id,
    run,
    iteration,
    labelled,
    tree_id,
    scope,
    example_count,
    region_ids,
    unrouted,
    _is_one_class(predicted, example_count, is_ranking) as is_one_class
from _scored_trees(series_ids)
where len(region_ids) > 0;

create or replace macro _tree_region_scores(
    series_ids, epsilons, wanted, measures
) as table
with region_trees as materialized (from _region_trees(series_ids)),
wanted_classes as (
    from _actual_classes(series_ids) where list_contains(measures, 'balanced-region')
),
region_shares as (
    from _region_shares('region_trees', 'wanted_classes', epsilons, wanted)
    where list_contains(measures, measure)
)
from _mean_shares('region_trees', 'region_shares');

create or replace macro _tree_prediction_scores(series_ids) as table
with predicting_trees as materialized (
    select
        series_id,
        run,
        iteration,
        labelled,
        tree_id,
        example_count,
        class_count,
        predicted,
        _error(predicted, actual, is_labelled) as error,
        nullif(len(region_ids), 0)::double as size
    from _scored_trees(series_ids)
),
scored as (
    from _tree_agreement('predicting_trees')
    union all
    select tree_id, statistic, null, null, score
    from predicting_trees
    unpivot (score for statistic in (error, size))
)
select t.series_id, t.run, t.iteration, t.labelled, s.* exclude (tree_id)
from scored as s
join predicting_trees as t using (tree_id);

-- One row per tree and class that occurs, for _class_statistics.
create or replace macro _tree_class_counts(series_ids) as table
select
    {'series_id': series_id, 'run': run, 'iteration': iteration, 'labelled': labelled}
        as unit,
    c.is_rare,
    true as is_class,
    c.is_rare or not c.has_focus as is_focus,
    c.size,
    bit_count(_having_class(t.predicted, c.class_code) & t.is_labelled) as called,
    bit_count(_having_class(t.predicted, c.class_code) & c.mask) as found
from _scored_trees(series_ids) as t
join _judged_classes(series_ids) as c using (series_id)
where c.size > 0;

create or replace macro _tree_class_scores(series_ids, wanted) as table
with class_counts as (from _tree_class_counts(series_ids))
select
    unnest(unit), statistic, null::varchar as measure, null::double as epsilon, score
from _class_statistics('class_counts')
where list_contains(wanted, statistic);
