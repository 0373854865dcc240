-- One row per attribute and threshold that the trees of some series test, with
-- the share of runs that do. Thresholds within epsilon are merged as rules are.
-- A test of one nominal value against the others has that `value` instead.
create or replace macro series_split_usage(
    series_ids, at_epsilon := 0, at_iteration := null
) as table
with tests as materialized (
    from (
        select
            series_id,
            run,
            run_count,
            unnest(node_attributes) as position,
            unnest(node_thresholds) as threshold,
            generate_subscripts(node_attributes, 1) = 1 as is_root
        from _one_tree_a_run(series_ids, at_iteration)
    )
    where position >= 0
),
by_attribute as (
    select
        series_id,
        position,
        run_count,
        count(distinct run) / run_count as attribute_share,
        (count(*) filter (is_root)) / run_count as root_share
    from tests
    group by series_id, position, run_count
),
cuts as materialized (
    select
        series_id,
        position,
        threshold,
        list(run) as runs,
        row_number() over () as cut_id
    from tests
    group by series_id, position, threshold
),
near as materialized (
    select
        series_id,
        position,
        a.threshold,
        a.cut_id,
        len(a.runs) as exact_uses,
        sum(len(b.runs))::bigint as uses,
        list_unique(flatten(list(b.runs))) as held,
        list(b.cut_id) as neighbours
    from cuts as a
    join cuts as b using (series_id, position)
    join (
        select series_id, dataset_id, unnest(spans) as span,
            generate_subscripts(spans, 1) - 1 as position
        from _series_splits()
    ) as p using (series_id, position)
    join stored_attributes as t using (dataset_id, position)
    where a.cut_id = b.cut_id
        or t.nominal_values is null and _gap(a.threshold, b.threshold, p.span) <= at_epsilon
    group by series_id, position, a.threshold, a.cut_id, len(a.runs)
),
kept as (
    select unnest(_representatives(list(
        list_prepend(cut_id, neighbours)
        order by held desc, exact_uses desc, threshold
    ))) as cut_id
    from near
    group by series_id, position
)
select
    s.study,
    s.dataset,
    s.criterion,
    s.method,
    at_epsilon::double as epsilon,
    a.name as attribute,
    case when a.nominal_values is null then n.threshold end as threshold,
    n.held / b.run_count as share,
    b.attribute_share,
    b.root_share,
    n.uses,
    b.run_count as runs,
    case
        when a.nominal_values is not null then a.nominal_values[n.threshold::integer + 1]
    end as value,
    s.split
from kept
join near as n using (cut_id)
join by_attribute as b using (series_id, position)
join series as s using (series_id)
join stored_series using (series_id)
join stored_attributes as a using (dataset_id, position);
