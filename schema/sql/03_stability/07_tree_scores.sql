-- One row per tree and statistic, in two parts. Curves and scores average them.

create or replace macro _tree_region_scores(series_ids, epsilons, wanted) as table
with region_trees as materialized (
    select
        series_id,
        run,
        iteration,
        labelled,
        tree_id,
        study_id,
        dataset_id,
        example_count,
        region_ids,
        unrouted
    from _scored_trees(series_ids)
)
select t.series_id, t.run, t.iteration, t.labelled, s.* exclude (tree_id)
from _tree_region_stability('region_trees', epsilons, wanted) as s
join region_trees as t using (tree_id);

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
        len(region_ids)::double as size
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
