-- One row for each table on which `alstab evaluate` tried a version of a model,
-- or for each of its periods. The figures are those of the view models.
-- @digest: Identifies the rows.
-- @source: Where they were read from.
-- @evaluated_at: When they were first tried, in UTC.
-- @row_count: How many of them had a label.
-- @error: The share of the rows that get the wrong class.
-- @majority_error: The error of always answering with their commonest class.
-- @balanced_error: The mean over the classes of each one's error.
-- @recall: The share of the positive rows that are found.
-- @precision: The share of the rows called positive that are. Null if none is.
-- @f1: The harmonic mean of recall and precision.
-- @auc: The chance that a positive row has a higher risk than another row.
-- @brier: The mean squared error of the risks.
-- @positive_share: The share of the rows that have the positive class.
-- @period: Under --every, such as 2024-03.
-- @learnt: How many of the rows the model had learnt from. Since release 2.0 those
--     are left out.
-- @verdict: Of the whole model: holds, weaker or too few rows. It is not measured
--     if the model has no figures from fitting to compare with.
-- @last_time: The latest of the rows' times, which orders the history. A date is in
--     days since 1970.
-- @missed_class: The class of which the model misses more, if it is weaker for that.
-- @missed_then: In fitting, that class's share of the rows that were not given it.
-- @missed_now: The same share of these rows.
-- @cause: A test that marks where the new misses lie, if one does.
-- @cause_cases: The share of the missed rows that pass it.
-- @cause_rows: The share that pass it, of all rows that were not given the class.
create or replace view model_evaluations as
select
    model, version, digest, e.source, e.evaluated_at,
    m.* exclude (model, version, digest),
    period, learnt, verdict, last_time,
    missed_class, missed_then, missed_now, cause, cause_cases, cause_rows
from _evaluations() as e
join _model_metrics('stored_model_evaluations') as m using (model, version, digest);
