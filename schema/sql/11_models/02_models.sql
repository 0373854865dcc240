-- One row per version of a model. Its figures come from cross-validation: each
-- row is predicted by a tree that was grown and updated without it. They are null
-- if `suggest` chose its rows, which are then no sample.
-- @learner: The learner that grew this version.
-- @target: The name of the class column.
-- @positive: The class that recall, precision and F1 are of. If it is null they
--     are means over the classes.
-- @rules: How many rules it has.
-- @row_count: How many labelled rows it learnt from.
-- @error: The share of the rows that get the wrong class.
-- @majority_error: The error of always answering with the commonest class.
-- @balanced_error: The mean over the classes of each one's error.
-- @recall: The share of the positive rows that are found.
-- @precision: The share of the rows called positive that are. Null if none is.
-- @f1: The harmonic mean of recall and precision.
-- @batches: The datasets that it learnt from.
-- @source: Where the last of them was read from.
-- @settings: Its settings and seed, as a JSON object.
-- @created_at: When it was made, in UTC.
-- @tested: How many rows its figures are from. Under --time that leaves out
--     the earliest. It is 0 if they were not measured.
-- @units: How many groups, or else periods, its rows lie in.
-- @auc: The chance that a positive row has a higher risk than another row. Null
--     with no positive class, and in a version from before format 0003.
-- @brier: The mean squared error of the risks.
-- @positive_share: The share of the tested rows that have the positive class.
create or replace view models as
with held_out as (select *, '' as digest from stored_model_trials),

totals as (
    select
        model,
        version,
        sum(row_count)::bigint as row_count,
        nullif(count(distinct unit), 0) as units
    from stored_model_trials
    group by model, version
)

select
    m.model,
    m.version,
    m.learner,
    d.target,
    m.positive,
    (
        select count(rule) from stored_model_rules as r
        where r.model = m.model and r.version = m.version
    ) as rules,
    t.row_count,
    f.* exclude (model, version, digest, row_count, auc, brier, positive_share),
    m.batches,
    d.source,
    m.settings,
    m.created_at,
    d.group_column,
    d.time_column,
    coalesce(f.row_count, 0) as tested,
    t.units,
    f.auc,
    f.brier,
    f.positive_share
from stored_models as m
join totals as t using (model, version)
left join _model_metrics('held_out') as f using (model, version)
join stored_datasets as d on d.name = m.batches[-1];
