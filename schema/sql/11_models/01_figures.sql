-- One row per model, version and digest, from a table of counts by predicted and
-- actual class. Recall, precision and F1 are the positive class's, or without
-- one the means over the classes.
create or replace macro _model_metrics(count_table) as table
with sides as (
    select
        {'model': model, 'version': version, 'digest': digest} as subject,
        m.positive,
        unnest([actual, predicted]) as class,
        unnest([row_count, 0]) as size,
        unnest([0, row_count]) as called,
        unnest([row_count * (predicted = actual)::integer, 0]) as found
    from query_table(count_table)
    join stored_models as m using (model, version)
    where predicted is not null
),

by_class as (
    select
        subject as unit,
        true as is_class,
        positive is not null as has_positive,
        coalesce(class = positive, true) as is_focus,
        sum(size) as size,
        sum(called) as called,
        sum(found) as found
    from sides
    group by subject, class, positive
),

risk_levels as (
    select
        {'model': model, 'version': version, 'digest': digest} as unit,
        0 as group_id,
        risk as probability,
        sum(row_count * (actual = m.positive)::integer) as inside,
        sum(row_count) - inside as outside
    from (select * exclude (unit) from query_table(count_table))
    join stored_models as m using (model, version)
    where risk is not null
    group by model, version, digest, risk
),

briers as (
    select
        unit,
        _exact_sum(inside * pow(1 - probability, 2) + outside * pow(probability, 2))
            / sum(inside + outside) as brier
    from risk_levels
    group by unit
),

totals as (
    select
        unit,
        sum(size)::bigint as row_count,
        1 - sum(found) / sum(size) as error,
        1 - max(size) / sum(size) as majority_error,
        sum(called) filter (is_focus) > 0 as is_called,
        case when any_value(has_positive)
            then coalesce(sum(size) filter (is_focus), 0) / sum(size)
        end as positive_share
    from by_class
    group by unit
)

select
    unnest(unit), row_count, error, majority_error, "balanced-error" as balanced_error,
    recall, case when is_called then m."precision" end as "precision", f1,
    area as auc, brier, positive_share
from totals
join _class_means('by_class') as m using (unit)
left join _areas('risk_levels') using (unit)
left join briers using (unit);

-- One row per model, version, digest and rule, from a table of counts by group or
-- period (`unit`) with their `hits`: the design effect, by which the number of
-- rows is divided to give the effective sample size.
--
-- It is the larger of what the rule's own units show and what all rules' do, since
-- a small or pure rule shows little. Few units then cost what Student's t does
-- (Korn and Graubard, 1998). An evaluation with under five borrows from fitting,
-- whose digest is ''.
create or replace macro _design_effects(hit_table) as table
with by_unit as (
    select model, version, digest, rule, sum(row_count) as n, sum(hits) as h
    from query_table(hit_table)
    where unit is not null and rule is not null
    group by model, version, digest, rule, unit
),

by_rule as (
    select
        model, version, digest, rule,
        sum(n) as total,
        sum(h) / total as share,
        sum(n * n) / total as size,
        total * share * (1 - share) as by_chance,
        (sum(h * h) - 2 * share * sum(h * n) + share * share * sum(n * n))
            * count(*) / nullif(count(*) - 1, 0) as scatter,
        greatest(total / size - 1, 1) as df
    from by_unit
    group by model, version, digest, rule
),

pooled as (
    select
        model, version, digest,
        _exact_sum(scatter - by_chance) / nullif(
            _exact_sum(case when scatter is not null then by_chance * (size - 1) end), 0
        ) as correlation,
        digest <> '' and max(df) < 4 as is_short,
        any_value(correlation) filter (digest = '') over (partition by model, version)
            as fitted
    from by_rule
    group by model, version, digest
)

select
    model, version, digest, rule,
    case
        when is_short and fitted is not null
            then 1 + (size - 1) * least(greatest(fitted, 0.01), 1)
        else least(size, greatest(
            1, 1 + (size - 1) * coalesce(correlation, 1), scatter / nullif(by_chance, 0)
        )) * pow(_t_over_z(df), 2)
    end as effect
from by_rule
join pooled using (model, version, digest);

-- The effective sample size of some rows, as a whole number.
create or replace macro _effective_size(row_count, effect) as
case
    when effect is null then row_count
    else least(row_count, greatest(floor(row_count / effect + 1e-6), 1))
end::bigint;
