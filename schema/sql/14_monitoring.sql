-- A model in service: its evaluations on later rows, and drift.

create or replace macro _log_odds(share) as ln(share / (1 - share));

-- The odds of a share, multiplied by those of `later` against those of `earlier`.
create or replace macro _shifted(share, earlier, later) as
share * later * (1 - earlier)
/ (share * later * (1 - earlier) + (1 - share) * earlier * (1 - later));

-- One row per evaluation: whether the model now misses more rows of a class. It
-- takes the counts of `_checks`, in which those from fitting have the digest ''.
--
-- A class's `rate` is its share of the rows that are not given it. The model is weaker if Fisher's
-- test finds a rise in that, and recall has fallen. The test has half of the level, since false
-- alarms are tested too. A storm is excused: the new cases lie in no one place, and the log odds
-- have risen where the class is given too, by half as much or to within two standard errors.
create or replace macro _missed(asked_table, count_table) as table
with commonest as (
    select distinct on (model, version) model, version, actual as class
    from query_table(count_table)
    where digest = ''
    group by all
    order by model, version, sum(row_count) desc, class
),
-- With no decision, misses of the commonest class already show in the error.
watched as (
    select distinct model, version, a.class, list_position(classes, a.class) as rule
    from (
        select *, unnest(case when has_decision then [positive] else classes end) as class
        from query_table(asked_table)
    ) as a
    join commonest as c using (model, version)
    where has_decision or a.class <> c.class
),
sides as materialized (
    select
        model, version, digest, w.rule, class, unit, cause, has_cause,
        predicted = class as is_given,
        cause_class = class as is_of_cause,
        sum(row_count) as row_count,
        sum(row_count * (actual = class)::integer) as hits
    from query_table(count_table)
    join watched as w using (model, version)
    where predicted is not null
    group by all
),
passed_over as (from sides where not is_given),
rates as materialized (
    select
        model, version, digest, class,
        sum(row_count) filter (not is_given) as size,
        sum(hits) filter (not is_given) as cases,
        cases / size as rate,
        _effective_size(size, any_value(effect)) as effective_size,
        coalesce(sum(hits) filter (is_given), 0) as found,
        found / nullif(found + cases, 0) as recall,
        (cases + 0.5) / (size + 1) as rate_outside,
        (found + 0.5) / (sum(row_count) filter (is_given) + 1) as rate_inside,
        size / effective_size * (
            1 / (found + 0.5) / (1 - rate_inside) + 1 / (cases + 0.5) / (1 - rate_outside)
        ) as variance,
        any_value(cause) filter (is_of_cause) as named,
        sum(hits) filter (has_cause and not is_given)
            / nullif(sum(hits) filter (has_cause is not null and not is_given), 0)
            as cause_cases,
        sum(row_count) filter (has_cause and not is_given)
            / sum(row_count) filter (has_cause is not null and not is_given) as cause_rows
    from sides
    left join _design_effects('passed_over') using (model, version, digest, rule)
    group by model, version, digest, class
),
compared as (
    select
        n.*, t.rate as rate_then,
        _fisher_exact_p(
            ceil((1 - n.rate) * n.effective_size - 1e-6), n.effective_size,
            floor((1 - t.rate) * t.effective_size + 1e-6), t.effective_size
        ) * 2 * count(*) over (partition by model, version, n.digest) as p_value,
        _log_odds(n.rate_inside) - _log_odds(t.rate_inside) as lift_inside,
        _log_odds(n.rate_outside) - _log_odds(t.rate_outside) as lift_outside,
        n.named is null and (lift_inside >= lift_outside / 2 or lift_inside > 0
            and lift_outside - lift_inside < 2 * sqrt(n.variance + t.variance)) as is_storm,
        coalesce(
            p_value <= a.alpha and n.recall < t.recall - a.allowed_drop and is_storm is not true,
            false
        ) as is_missed,
        -- The recall that the highest likely rate would have given in fitting, storm apart.
        t.found / nullif(t.found + t.size * _shifted(
            least(_wilson(n.rate * n.effective_size, n.effective_size, 1), 0.999),
            coalesce(greatest(n.rate_inside, t.rate_inside), 0.5),
            coalesce(t.rate_inside, 0.5)
        ), 0) as least_recall,
        (a.is_pair or a.has_decision)
            and least_recall < t.recall - least(t.recall / 2, 0.2) - a.allowed_drop as may_miss
    from rates as n
    join query_table(asked_table) as a using (model, version, digest)
    join (from rates where digest = '') as t using (model, version, class)
    where n.size > 0 and t.size > 0
)
select distinct on (model, version, digest)
    model, version, digest, is_missed,
    bool_or(may_miss) over (partition by model, version, digest) as may_miss,
    case when is_missed then class end as missed_class,
    case when is_missed then rate_then end as missed_then,
    case when is_missed then rate end as missed_now,
    case when is_missed then named end as cause,
    case when is_missed and named is not null then cause_cases end as cause_cases,
    case when is_missed and named is not null then cause_rows end as cause_rows
from compared
order by model, version, digest, is_missed desc, named is null, p_value, class;

-- One row per evaluation and rule, from rows of stored_model_evaluations. Rule 0 is the whole
-- model: its errors, or with a budget or a cost its false alarms, and the cases that it misses.
--
-- `due` is how often a rule should be right now if only the classes' shares had changed, going by
-- the rows outside it. A model with a decision is tested against that, and an unflagged rule is
-- excused while its risk is far below the flagged ones', unless the model misses more. Any other
-- model is excused a drop of which `due` explains half or more.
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
    join (select distinct model, version, positive, has_decision from asked) using (model, version)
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
    select model, version, rule, class, text, tested, accuracy, risk, flagged from own_rules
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
        f.rule, f.class, f.text,
        case when has_decision then coalesce(t.effective_size, 0) else f.tested end as rows_then,
        case
            when not has_decision then f.accuracy
            when f.flagged then f.risk
            else 1 - f.risk
        end as right_then,
        coalesce(n.size, 0) as rows_now,
        n.hits / n.size as right_now,
        coalesce(n.effective_size, 0) as effective_size,
        f.risk as risk_then, f.flagged,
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

-- One row per rule: its figures in fitting, and on the rows of one evaluation. A rule is weaker if
-- Fisher's test says so at `level`, after Holm's correction for the number of rules, and a change
-- in the classes' shares does not explain it. It holds if the rows rule out a large drop. Rows of
-- one group or period count for less, and a drop of `margin` or less for nothing.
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
    model, version, digest, rule, rows_now as row_count, right_now as accuracy, risk_now as risk,
    verdict, missed_class, missed_then, missed_now, cause, cause_cases, cause_rows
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
-- @learnt: How many of the rows the model had learnt from. Since release 2.0 those are left out.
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

-- One row's part of the likelihood-ratio statistic of a share against the pooled one.
create or replace macro _deviance(share, pooled) as
2 * (
    case when share > 0 and pooled > 0 then share * ln(share / pooled) else 0 end
    + case when share < 1 and pooled < 1 then (1 - share) * ln((1 - share) / (1 - pooled)) else 0 end
);

-- The indicators of a version that have drifted, from a table with their `kind`,
-- `subject`, `hits` and `row_count` on new rows.
--
-- A share has drifted if it has moved by five points or more, and a likelihood-ratio
-- test finds that at 5% after Bonferroni's correction. Rows of one group or period
-- count for less, by their intraclass correlation in fitting.
create or replace macro _drift(of_model, of_version, count_table) as table
with fitted as (
    select
        kind, subject, row_count as rows_then,
        hits / row_count as share_then,
        sum_nn / row_count as cluster_size,
        0 < hits and hits < row_count as is_mixed,
        (sum_hh - 2 * share_then * sum_nh + share_then * share_then * sum_nn)
            * cluster_count / greatest(cluster_count - 1, 1)
            / (share_then * (1 - share_then)) as scatter,
        case
            when is_mixed and sum_nn > row_count
                then least(greatest((scatter - row_count) / (sum_nn - row_count), 0), 1)
            else 0
        end as own_correlation
    from stored_model_indicators
    where model = of_model and version = of_version
),
sized as (
    select
        *,
        hits / row_count as share_now,
        count(*) over () as tests,
        -- What was rare in fitting shows little of how it comes in runs.
        greatest(own_correlation, case
            when share_then < 0.05 then median(own_correlation) filter (is_mixed) over ()
        end) as correlation
    from fitted
    join query_table(count_table) using (kind, subject)
),
effective as (
    select
        *,
        rows_then / (1 + (least(rows_then, cluster_size) - 1) * correlation) as size_then,
        row_count / (1 + (least(row_count, cluster_size) - 1) * correlation) as size_now,
        (share_then * size_then + share_now * size_now) / (size_then + size_now) as pooled
    from sized
),
tested as (
    select
        *,
        sqrt(greatest(
            size_then * _deviance(share_then, pooled) + size_now * _deviance(share_now, pooled), 0
        )) as z
    from effective
)
select kind, subject, share_then, share_now
from tested
where 2 * normal_outer_tail(z) * tests < 0.05
    -- Fewer unseen or outlying values are no cause for concern.
    and case
        when kind in ('unknown', 'rule') then abs(share_now - share_then)
        else share_now - share_then
    end >= 0.05;
