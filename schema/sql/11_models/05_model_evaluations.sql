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
-- @learnt: How many of the rows the model had learnt from.
-- @verdict: Of the whole model: holds, weaker or too few rows.
create or replace view model_evaluations as
select * exclude (period, learnt, verdict), period, learnt, verdict
from _evaluations()
join _model_metrics('stored_model_evaluations') using (model, version, digest);
