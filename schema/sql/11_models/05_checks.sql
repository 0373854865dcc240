-- One row per evaluation and rule, from rows of stored_model_evaluations. Rule 0
-- is the whole model: its errors, or with a budget or a cost its false alarms, and
-- the cases that it misses.
--
-- `due` is how often a rule should be right now if only the classes' shares had
-- changed, going by the rows outside it. A model with a decision is tested against
-- that, and an unflagged rule is excused while its risk is far below the flagged
-- ones', unless the model misses more. Any other model is excused a drop of which
-- `due` explains half or more.
create or replace macro _checks(evaluation_table) as table
with asked as materialized (
    select distinct
        model, version, digest, positive, classes, len(classes) = 2 as is_pair,
        regexp_matches(settings, '"(budget|miss_cost)":') as has_decision,
        coalesce(e.at_level, 0.05) as alpha,
        coalesce(e.at_margin, 0) as allowed_drop
    from query_table(evaluation_table) as e
    join stored_models using (model, version)
),

counts as materialized (
    select *, row_count * (predicted = actual)::integer as hits
    from (
        select
            model, version, digest, rule, predicted, actual, unit, row_count,
            cause, cause_class, has_cause
        from query_table(evaluation_table)
        union all by name
        select model, version, '' as digest, rule, predicted, actual, unit, row_count
        from stored_model_trials
        semi join asked using (model, version)
        qualify count(predicted) over (partition by model, version) > 0
    )
    join (select distinct model, version, positive, has_decision from asked)
        using (model, version)
),

own_rules as materialized (from model_rules semi join asked using (model, version)),

by_rule as materialized (
    select c.* replace (c.row_count * (actual = class)::integer as hits)
    from counts as c
    join own_rules using (model, version, rule)
),

as_whole as materialized (
    select * replace (0 as rule)
    from counts
    where predicted is not null and (predicted = positive or not has_decision)
),

parts as materialized (
    select
        model, version, digest, rule,
        sum(row_count)::bigint as size,
        sum(hits)::bigint as hits,
        sum(row_count * (actual = positive)::integer) as cases,
        _effective_size(size, any_value(effect)) as effective_size
    from (from by_rule union all from as_whole)
    left join (
        from _design_effects('by_rule') union all from _design_effects('as_whole')
    ) using (model, version, digest, rule)
    group by model, version, digest, rule
),

-- The share of positive rows outside each rule.
rests as materialized (
    select
        model, version, digest, rule,
        (t.cases - p.cases + 0.5) / (t.size - p.size + 1) as rest,
        _wilson(t.cases - p.cases, t.size - p.size, 1) as highest_rest
    from parts as p
    join (
        select
            model, version, digest, is_whole,
            sum(row_count) as size,
            sum(row_count * (actual = positive)::integer) as cases
        from counts, (select unnest([true, false]) as is_whole)
        where predicted is not null or not is_whole
        group by all
    ) as t using (model, version, digest)
    where t.size > p.size and is_whole = (rule = 0)
),

by_class as materialized (
    select model, version, digest, actual, sum(row_count) as size, sum(hits) as hits
    from as_whole
    group by all
),

reweighed as (
    select
        model, version, n.digest,
        _exact_sum(n.size * coalesce(t.hits / t.size, 0)) / sum(n.size) as due
    from by_class as n
    left join (from by_class where digest = '') as t using (model, version, actual)
    group by model, version, n.digest
),

fitted as (
    select model, version, rule, class, text, tested, accuracy, risk, flagged
    from own_rules
    union all
    select
        model, version, 0, null, null, coalesce(effective_size, 0), hits / size, cases / size, true
    from (select distinct model, version from asked)
    left join (from parts where digest = '' and rule = 0) using (model, version)
),

side_by_side as (
    select
        a.* exclude (classes),
        m.* exclude (model, version, digest),
        (a.model, a.version) in (select (model, version) from counts where digest = '')
            as is_measured,
        f.rule,
        f.class,
        f.text,
        case when has_decision then coalesce(t.effective_size, 0) else f.tested end as rows_then,
        case
            when not has_decision then f.accuracy
            when f.flagged then f.risk
            else 1 - f.risk
        end as right_then,
        coalesce(n.size, 0) as rows_now,
        n.hits / n.size as right_now,
        coalesce(n.effective_size, 0) as effective_size,
        f.risk as risk_then,
        f.flagged,
        min(f.risk) filter (f.flagged and f.rule > 0) over (partition by model, version)
            as least_flagged,
        n.cases / n.size as risk_now,
        least(right_then, case
            when f.rule = 0 and not has_decision then w.due
            when not is_pair then null
            when f.flagged then _shifted(right_then, earlier.rest, later.rest)
            -- Pooled over rules of unlike risk, a storm looks smaller than it is under each.
            when has_decision then _shifted(
                _shifted(right_then, 1 - earlier.rest, 1 - later.rest),
                1 - earlier.rest, 1 - later.rest
            )
            else _shifted(right_then, 1 - earlier.rest, 1 - later.rest)
        end) as due,
        -- A few cases outside a rule may show a fall that is only luck.
        greatest(due, case when f.flagged and is_pair and has_decision then least(
            right_then, _shifted(right_then, earlier.rest, least(later.highest_rest, 0.999))
        ) end) as most_due
    from asked as a
    join fitted as f using (model, version)
    left join _missed('asked', 'counts') as m using (model, version, digest)
    left join parts as n using (model, version, digest, rule)
    left join rests as later using (model, version, digest, rule)
    left join (from parts where digest = '') as t using (model, version, rule)
    left join (from rests where digest = '') as earlier using (model, version, rule)
    left join reweighed as w on (w.model, w.version, w.digest) = (a.model, a.version, a.digest)
),

tested as (
    select
        *,
        case when rows_then > 0 and rows_now > 0 then _fisher_exact_p(
            least(ceil((right_now + allowed_drop) * effective_size - 1e-6), effective_size),
            effective_size,
            floor(case when has_decision then due else right_then end * rows_then + 1e-6),
            rows_then
        ) end as p_value,
        (model, version, digest, rule = 0, p_value is null) as family,
        case
            when has_decision then coalesce(
                not flagged and risk_now < least_flagged / 2 and is_missed is not true, false
            )
            else right_then - right_now <= least(2 * (right_then - due), 0.2 + allowed_drop)
        end as is_excused
    from side_by_side
)

select
    * exclude (is_weaker),
    case
        when not is_measured then 'not measured'
        when is_weaker or (rule = 0 and is_missed) then 'weaker'
        -- Where a flagged rule has failed, the classes' shares are no excuse for the whole.
        when rule = 0 and has_decision
            and bool_or(is_weaker and flagged) over (partition by model, version, digest)
            and _wilson(right_now * effective_size, effective_size, 1) < right_then - allowed_drop then 'weaker'
        when rule = 0 and may_miss then 'too few rows'
        -- A large drop is one of 20 points, or of half.
        when least(rows_then, effective_size) >= 10 and _wilson(right_now * effective_size, effective_size, -1)
            >= most_due - least(most_due / 2, 0.2) - allowed_drop then 'holds'
        else 'too few rows'
    end as verdict
from (
    select *, adjusted_p_value <= alpha and not is_excused as is_weaker
    from corrected('tested', 'holm')
);

-- One row per rule: its figures in fitting, and on the rows of one evaluation.
-- A rule is weaker if Fisher's test says so at `level`, after Holm's correction
-- for the number of rules, and a change in the classes' shares does not explain
-- it. It holds if the rows rule out a large drop. Rows of one group or period
-- count for less, and a drop of `margin` or less for nothing.
create or replace macro evaluated_rules(
    of_model, of_version, of_digest, level := 0.05, margin := 0
) as table
with evaluation as (
    select * replace (level as at_level, margin as at_margin)
    from stored_model_evaluations
    where model = of_model and version = of_version and digest = of_digest
)

select
    rule, class, text, rows_then, right_then, rows_now, right_now, p_value, verdict,
    adjusted_p_value, risk_then, risk_now
from _checks('evaluation')
where rule > 0;

-- The rows of `_checks`, as cached_model_checks holds them.
create or replace macro _as_cached(check_table) as table
select
    model, version, digest, rule, rows_now as row_count, right_now as accuracy,
    risk_now as risk, verdict, missed_class, missed_then, missed_now, cause, cause_cases,
    cause_rows
from query_table(check_table);

create or replace macro _evaluations(
    evaluation_table := 'stored_model_evaluations', check_table := 'cached_model_checks'
) as table
from (
    select distinct model, version, digest, source, evaluated_at, period, learnt, last_time
    from query_table(evaluation_table)
)
left join (
    select * exclude (rule, row_count, accuracy, risk) from query_table(check_table) where rule = 0
) using (model, version, digest);
