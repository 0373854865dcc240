-- One row per series of a resample study: how alike its trees are. Those that
-- grow two trees a run compare the two; the others compare all pairs of runs.
create or replace macro series_stability(series_ids, at_epsilon := 0) as table
with shapes as materialized (
    select
        series_id,
        case when max(iteration) > 1 then 'prevstab' else 'runstab' end
            as statistic,
        _exact_mean(_error(predicted, actual, is_labelled)) as error,
        avg(len(region_ids)) as leaves,
        avg(coalesce(bit_count(unrouted), 0)) as left_out
    from _scored_trees(series_ids)
    group by series_id
),
likeness as (
    select
        series_id,
        any_value(score) filter (epsilon = 0) as exact_stability,
        any_value(score) filter (epsilon = at_epsilon) as region_stability,
        any_value(score) filter (measure = 'agreement') as agreement,
        any_value(score) filter (measure = 'kappa') as kappa
    from (
        from region_scores(
            series_ids,
            list_distinct([0, at_epsilon]),
            statistics := ['prevstab', 'runstab']
        )
        union all by name
        from cached_scores where measure <> 'region'
    )
    join shapes using (series_id, statistic)
    group by series_id
),
classes as (
    select
        series_id,
        example_count,
        _later_class_counts(actual, len(classes)) as counts,
        greatest(list_max(counts), example_count - list_sum(counts)) as commonest
    from _series_splits()
    where series_id in (select series_id from shapes)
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
    1 - c.commonest / c.example_count as majority_error,
    h.leaves,
    c.example_count as evaluated,
    h.left_out
from shapes as h
join series as s using (series_id)
join classes as c using (series_id)
left join likeness as l using (series_id);
