-- One row per series of a resample study: how alike its trees are. Those that
-- grow two trees a run compare the two; the others compare all pairs of runs.
-- Recall, precision and rare_stability are of the rare class alone.
create or replace macro series_stability(series_ids, at_epsilon := 0) as table
with shapes as materialized (
    select
        series_id,
        case when max(iteration) > 1 then 'prevstab' else 'runstab' end
            as statistic,
        any_value(example_count) as evaluated,
        _exact_mean(_error(predicted, actual, is_labelled)) as error,
        avg(len(region_ids)) as leaves,
        avg(coalesce(bit_count(unrouted), 0)) as left_out,
        avg(_is_one_class(predicted, example_count, is_ranking)::integer)
            as one_class_share
    from _scored_trees(series_ids)
    group by series_id
),
region_trees as materialized (from _region_trees(series_ids)),
judged_classes as materialized (from _judged_classes(series_ids)),
region_shares as materialized (
    from _region_shares(
        'region_trees',
        'judged_classes',
        list_distinct([0, at_epsilon]),
        ['prevstab', 'runstab']
    )
),
all_shares as (
    from region_shares
    union all
    select r.* replace ('rare-region' as measure)
    from region_shares as r
    join region_trees as t using (tree_id)
    join judged_classes as c using (series_id, class_code)
    where c.is_rare
),
tree_scores as (from _mean_shares('region_trees', 'all_shares')),
likeness as (
    select
        series_id,
        any_value(score) filter (measure = 'region' and epsilon = 0)
            as exact_stability,
        any_value(score) filter (measure = 'region' and epsilon = at_epsilon)
            as region_stability,
        any_value(score) filter (measure = 'balanced-region' and epsilon = at_epsilon)
            as balanced_stability,
        any_value(score) filter (measure = 'rare-region' and epsilon = at_epsilon)
            as rare_stability,
        any_value(score) filter (measure = 'agreement') as agreement,
        any_value(score) filter (measure = 'kappa') as kappa
    from (
        from _scores_of('tree_scores')
        union all by name
        from cached_scores where epsilon is null
    )
    join shapes using (series_id, statistic)
    group by series_id
),
rare_counts as (
    select * replace (is_rare as is_focus) from _tree_class_counts(series_ids)
),
findings as (
    select
        unit.series_id,
        _exact_mean(case when statistic = 'balanced-error' then score end)
            as balanced_error,
        _exact_mean(case when statistic = 'recall' then score end) as recall,
        _exact_mean(case when statistic = 'precision' then score end) as "precision"
    from _class_statistics('rare_counts')
    group by unit.series_id
),
sizes as (
    select
        series_id,
        1 - max(size) / nullif(sum(size), 0) as majority_error,
        any_value(class) filter (is_rare) as rare_class,
        any_value(size) filter (is_rare) / nullif(sum(size), 0) as rare_share
    from judged_classes
    group by series_id
)
select
    s.study,
    s.dataset,
    s.criterion,
    s.method,
    s.runs,
    at_epsilon::double as epsilon,
    l.region_stability,
    l.exact_stability,
    l.agreement,
    l.kappa,
    h.error,
    c.majority_error,
    h.leaves,
    h.evaluated,
    h.left_out,
    l.balanced_stability,
    f.balanced_error,
    c.rare_class,
    c.rare_share,
    f.recall,
    f."precision",
    l.rare_stability,
    h.one_class_share,
    s.split,
    d.group_column,
    d.time_column
from shapes as h
join series as s using (series_id)
join stored_datasets as d on d.name = s.dataset
left join sizes as c using (series_id)
left join findings as f using (series_id)
left join likeness as l using (series_id);
