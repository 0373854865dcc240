-- One row per evaluation and rule.
-- @digest: Identifies the evaluation's rows.
-- @period: Under --every, such as 2024-03.
-- @row_count: How many of the rows met the rule.
-- @accuracy: The share of those that had its class.
-- @risk: The share that had the positive class.
-- @verdict: Holds, weaker, too few rows or not measured.
create or replace view model_history as
select model, version, digest, period, rule, row_count, accuracy, risk, c.verdict
from cached_model_checks as c
join _evaluations() using (model, version, digest)
where rule > 0;
