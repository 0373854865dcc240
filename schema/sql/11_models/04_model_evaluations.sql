-- One row for each table on which `alstab evaluate` tried a version of a model.
-- The figures are those of the view models.
-- @digest: Identifies the table's rows.
-- @source: Where they were read from.
-- @evaluated_at: When they were last tried, in UTC.
-- @row_count: How many of them had a label.
-- @error: The share of the rows that get the wrong class.
-- @majority_error: The error of always answering with their commonest class.
-- @balanced_error: The mean over the classes of each one's error.
-- @recall: The share of the positive rows that are found.
-- @precision: The share of the rows called positive that are. Null if none is.
-- @f1: The harmonic mean of recall and precision.
create or replace view model_evaluations as
select *
from (
    select distinct model, version, digest, source, evaluated_at
    from stored_model_evaluations
)
join _model_metrics('stored_model_evaluations') using (model, version, digest);

-- One row per rule: its figures in fitting, and on the rows of one evaluation.
-- A rule is weaker if Fisher's test says so at `level`, after Holm's correction
-- for the number of rules. To be said to hold it needs ten rows on each side.
-- Rows of one group or period count for less.
create or replace macro evaluated_rules(
    of_model, of_version, of_digest, level := 0.05
) as table
with marked as (
    select *, row_count * (predicted = actual)::integer as hits
    from stored_model_evaluations
    where model = of_model and version = of_version and digest = of_digest
),

later as (
    select
        rule,
        sum(row_count)::bigint as rows_now,
        sum(hits)::bigint as hits_now,
        _worth(rows_now, any_value(effect)) as worth_now
    from marked
    left join _design_effects('marked') using (rule)
    group by rule
),

side_by_side as (
    select
        rule,
        class,
        text,
        tested as rows_then,
        accuracy as right_then,
        coalesce(later.rows_now, 0) as rows_now,
        hits_now / later.rows_now as right_now,
        case when tested > 0 and later.rows_now > 0 then _chance_of_so_few(
            ceil(hits_now * worth_now / later.rows_now - 1e-6),
            worth_now,
            floor(accuracy * tested + 1e-6),
            tested
        ) end as p_value,
        p_value is null as family,
        coalesce(later.worth_now, 0) as worth
    from model_rules
    left join later using (rule)
    where model = of_model and version = of_version
)

select
    * exclude (adjusted_p_value, worth),
    case
        when adjusted_p_value <= level then 'weaker'
        when least(rows_then, worth) < 10 then 'too few rows'
        else 'holds'
    end as verdict,
    adjusted_p_value
from corrected('side_by_side', 'holm');

-- One row per rule of either of two versions.
create or replace macro changed_rules(of_model, earlier, later) as table
with either as (
    select *, version = earlier as is_old, version = later as is_new
    from model_rules
    where model = of_model and version in (earlier, later)
)

select
    rule,
    arg_max(class, version) as class,
    arg_max(text, version) as text,
    case
        when bool_or(is_old) and bool_or(is_new) then 'kept'
        when bool_or(is_new) then 'added'
        else 'dropped'
    end as change,
    arg_max(row_count, version) as row_count,
    arg_max_null(accuracy, version) as accuracy
from either
group by rule;
