-- One row per rule of each version of a model.
-- @class: The class that the rule gives.
-- @text: Its tests.
-- @row_count: How many of the labelled training rows meet it.
-- @tested: How many held-out rows its accuracy rests on.
-- @accuracy: The share of those that have its class. Null if there are none.
-- @accuracy_low: The lower end of Wilson's 95% interval.
-- @accuracy_high: The upper end.
-- @recurrence: The share of trees on bootstraps that have the rule, with
--     thresholds within 5% of their column's range.
-- @since: The first version that had it.
create or replace view model_rules as
with own as materialized (
    select r.*, m.classes[r.class_code + 1] as class, m.batches[-1] as batch
    from stored_model_regions as r
    join stored_models as m using (model, version)
    where r.resample = 0
),

-- A rule's own training rows would flatter it. So it is judged by the leaves
-- that stand for it in the trees of the cross-validation: a held-out row counts
-- for its own rule if that has the class predicted, and otherwise for the rule
-- of that class with which its leaf shares most rows.
agreeing as (
    select t.*, o.class = t.predicted as is_agreed
    from stored_model_trials as t
    join own as o using (model, version, rule)
),

nearest as (
    select model, version, fold, fold_leaf, first(rule order by shared desc, rule) as rule
    from (
        select model, version, fold, fold_leaf, rule, sum(row_count) as shared
        from agreeing
        where is_agreed
        group by all
    )
    group by all
),

credited as (
    select
        model,
        version,
        case when a.is_agreed then a.rule else n.rule end as rule,
        sum(a.row_count)::bigint as tested,
        sum(a.row_count * (a.predicted = a.actual)::integer)::bigint as hits
    from agreeing as a
    left join nearest as n using (model, version, fold, fold_leaf)
    group by all
),

trained as (
    select model, version, rule, sum(row_count)::bigint as row_count
    from stored_model_trials
    group by all
),

recurring as (
    select model, version, o.rule, count(distinct r.resample) as held
    from own as o
    join stored_model_regions as r
        using (model, version, class_code, attributes, outcomes)
    join stored_models as m using (model, version)
    where r.resample > 0
        and _distance(attributes, o.thresholds, r.thresholds, m.spans) <= 5
    group by all
),

resampled as (
    select model, version, max(resample) as resamples
    from stored_model_regions
    group by all
),

described as (
    select o.*, f.first_attribute, _vocabulary() as words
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
    coalesce(t.row_count, 0) as row_count,
    coalesce(c.tested, 0) as tested,
    c.hits / c.tested as accuracy,
    _wilson(c.hits, c.tested, -1) as accuracy_low,
    _wilson(c.hits, c.tested, 1) as accuracy_high,
    coalesce(r.held, 0) / s.resamples as recurrence,
    min(version) over (partition by model, rule) as since
from described
left join trained as t using (model, version, rule)
left join credited as c using (model, version, rule)
left join recurring as r using (model, version, rule)
left join resampled as s using (model, version);
