-- The greedy merging of rules, for thresholds. The candidates come best first, each
-- as [threshold, lowest, highest], and are near all that lie between those two.
create or replace macro _spaced_thresholds(candidates) as
list_reduce(
    candidates,
    lambda kept, candidate: case
        when len(list_filter(
            kept, lambda cut: cut >= candidate[2] and cut <= candidate[3]
        )) > 0 then kept
        else list_append(kept, candidate[1])
    end,
    []::double[]
);

-- One row per attribute and threshold that the trees of some series test, with
-- the share of runs that do. Thresholds within epsilon are merged as rules are.
-- A test of one nominal value against the others has that `value` instead, and one
-- of a set has a row for each of its values.
create or replace macro series_split_usage(
    series_ids, at_epsilon := 0, at_iteration := null
) as table
with nodes as materialized (
    from (
        select
            series_id,
            run,
            run_count,
            unnest(node_attributes) as position,
            unnest(node_thresholds) as threshold,
            unnest(node_sides)[2:] as members,
            generate_subscripts(node_attributes, 1) = 1 as is_root
        from _one_tree_a_run(series_ids, at_iteration)
    )
    where position >= 0
),
tests as materialized (
    select
        * exclude (threshold, members),
        unnest(case when len(members) > 0 then members else [threshold] end) as threshold
    from nodes
),
by_attribute as (
    select
        series_id,
        position,
        run_count,
        count(distinct run) / run_count as attribute_share,
        (count(*) filter (is_root)) / run_count as root_share
    from nodes
    group by series_id, position, run_count
),
reaches as (
    select
        p.series_id,
        position,
        case when a.nominal_values is null then _reach(p.span, at_epsilon) else 0 end
            as reach
    from (
        select series_id, dataset_id, unnest(spans) as span,
            generate_subscripts(spans, 1) - 1 as position
        from _series_splits()
        where series_id in (select unnest(series_ids))
    ) as p
    join stored_attributes as a using (dataset_id, position)
),
-- The equivalents of a threshold are a range of its attribute's sorted tests.
ranged as (
    select
        series_id,
        position,
        threshold,
        count(*) over nearby as uses,
        count(distinct run) over nearby as held,
        min(threshold) over nearby as lowest,
        max(threshold) over nearby as highest
    from tests
    join reaches using (series_id, position)
    window nearby as (
        partition by series_id, position order by threshold
        range between reach preceding and reach following
    )
),
near as materialized (select *, count(*) as exact_uses from ranged group by all),
kept as (
    from near where lowest is not distinct from highest
    union all
    from near
    semi join (
        select
            series_id,
            position,
            unnest(_spaced_thresholds(list(
                [threshold, lowest, highest]
                order by held desc, exact_uses desc, threshold
            ))) as threshold
        from near
        where lowest < highest
        group by series_id, position
    ) using (series_id, position, threshold)
)
select
    s.study,
    s.dataset,
    s.criterion,
    s.method,
    at_epsilon::double as epsilon,
    a.name as attribute,
    case when v.value is null then n.threshold end as threshold,
    n.held / b.run_count as share,
    b.attribute_share,
    b.root_share,
    n.uses,
    b.run_count as runs,
    v.value,
    s.split,
    case when a.is_date then _number_text(n.threshold, true) end as date
from kept as n
join by_attribute as b using (series_id, position)
join series as s using (series_id)
join stored_series using (series_id)
join stored_attributes as a using (dataset_id, position)
left join _nominal_values() as v
    on v.dataset_id = a.dataset_id and v.position = a.position and v.code = n.threshold;
