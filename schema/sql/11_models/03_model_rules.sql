-- One row per rule of each version of a model.
-- @class: The class that the rule gives.
-- @text: Its tests.
-- @row_count: How many of the labelled training rows meet it.
-- @tested: How many rows its accuracy rests on: its own, or the held-out rows
--     of leaves like it if those are fewer. Rows of one group or period count
--     for less.
-- @accuracy: How often it is right on unseen rows: its share of right training
--     rows, less what leaves like it lose in cross-validation. Null if untested.
-- @accuracy_low: The lower end of Wilson's 95% interval.
-- @accuracy_high: The upper end.
-- @recurrence: The share of trees on bootstraps that have the rule, with
--     thresholds within 5% of their column's range.
-- @since: The first version that had it.
-- @risk: Its share of the positive class, drawn towards that of the larger part
--     of the tree round it as far as its rows are few. Null with no such class.
-- @risk_low: The lower end of Wilson's 95% interval.
-- @risk_high: The upper end.
-- @lift: Its risk, as a multiple of that of all rows.
-- @flagged: Whether it gives the positive class.
create or replace view model_rules as
with own as materialized (
    select
        r.*,
        m.classes[coalesce(r.decided, r.class_code) + 1] as class,
        m.batches[-1] as batch,
        m.positive
    from _model_regions() as r
    join stored_models as m using (model, version)
),

marked as (
    select
        t.*,
        o.class,
        o.positive,
        '' as digest,
        t.row_count * (t.actual = o.class)::integer as hits
    from stored_model_trials as t
    join own as o using (model, version, rule)
),

trained as (
    select
        model,
        version,
        rule,
        class,
        sum(t.row_count)::bigint as row_count,
        sum(hits) / sum(t.row_count) as share,
        sum(t.row_count * (actual = positive)::integer) / sum(t.row_count) as raw_risk
    from marked as t
    group by model, version, rule, class
),

-- A rule is in the tree because its rows agree with it, so even trees that lack
-- some of those rows overrate it. What they do show fairly is how much
-- worse leaves of one class and size fare on unseen rows than on their own,
-- since the leaves that the unseen rows refute count too.
shortfalls as (
    select
        model,
        version,
        predicted as class,
        leaf_rows,
        sum(row_count) as held_out,
        _exact_sum(
            row_count * (leaf_hits / leaf_rows - (predicted = actual)::integer)
        ) as shortfall
    from stored_model_trials
    where leaf_rows > 0
    group by model, version, predicted, leaf_rows
),

by_size as (
    select
        model,
        version,
        class,
        t.row_count,
        sum(s.held_out) as held_out,
        least(t.row_count, sum(s.held_out))::bigint as tested,
        greatest(_exact_sum(s.shortfall) / sum(s.held_out), 0) as optimism
    from (select distinct model, version, class, row_count from trained) as t
    join shortfalls as s using (model, version, class)
    where s.leaf_rows between t.row_count / 2 and t.row_count * 2
    group by model, version, class, t.row_count
),

judged as (
    select
        model,
        version,
        rule,
        row_count,
        -- Among groups, what is taken off for optimism is itself unsure.
        case
            when b.tested > 0
                then _effective_size(b.tested, effect * (1 + sqrt(b.tested / b.held_out)))
        end as tested,
        case when b.tested > 0 then greatest(share - optimism, 0) end as accuracy,
        raw_risk,
        _effective_size(row_count, effect) as effective_size
    from trained
    left join by_size as b using (model, version, class, row_count)
    left join _design_effects('marked') using (model, version, rule)
),

resampled as materialized (from _model_series() where method = 'bootstrap'),

recurring as (
    select model, version, o.rule, count(distinct r.run) as held
    from own as o
    join resampled as s using (model, version)
    join (from stored_regions where series_id in (from _series_of_models())) as r
        using (series_id, class_code, attributes, outcomes)
    where _distance(attributes, o.thresholds, r.thresholds, s.spans) <= 5
    group by all
),

base_rates as (
    select
        model,
        version,
        sum(row_count * (actual = positive)::integer) / sum(row_count) as base_rate,
        count(predicted) > 0 as is_measured
    from stored_model_trials
    join stored_models using (model, version)
    group by model, version
),

described as (
    select o.* rename (risk as shrunk), f.first_attribute, _vocabulary() as words
    from own as o
    join stored_datasets as d on d.name = o.batch
    join _first_attributes() as f using (dataset_id)
)

select
    model,
    version,
    rule,
    class,
    _rule_text(attributes, outcomes, thresholds, first_attribute, words) as text,
    coalesce(j.row_count, 0) as row_count,
    coalesce(j.tested, 0) as tested,
    j.accuracy,
    _wilson(j.accuracy * j.tested, j.tested, -1) as accuracy_low,
    _wilson(j.accuracy * j.tested, j.tested, 1) as accuracy_high,
    coalesce(r.held, 0) / s.runs as recurrence,
    min(version) over (partition by model, rule) as since,
    coalesce(shrunk, j.raw_risk) as risk,
    case when is_measured then _wilson(risk * j.effective_size, j.effective_size, -1) end as risk_low,
    case when is_measured then _wilson(risk * j.effective_size, j.effective_size, 1) end as risk_high,
    case when is_measured then risk / nullif(base_rate, 0) end as lift,
    class = positive as flagged
from described
left join judged as j using (model, version, rule)
left join recurring as r using (model, version, rule)
left join resampled as s using (model, version)
left join base_rates using (model, version);
