create or replace macro _log_odds(share) as ln(share / (1 - share));

-- The odds of a share, multiplied by those of `later` against those of `earlier`.
create or replace macro _shifted(share, earlier, later) as
share * later * (1 - earlier)
/ (share * later * (1 - earlier) + (1 - share) * earlier * (1 - later));

-- One row per evaluation: whether the model now misses more rows of a class. It
-- takes the counts of `_checks`, in which those from fitting have the digest ''.
--
-- A class's `rate` is its share of the rows that are not given it. The model is
-- weaker if Fisher's test finds a rise in that, and recall has fallen. The test has
-- half of the level, since false alarms are tested too. A storm is excused: the new
-- cases lie in no one place, and the log odds have risen where the class is given
-- too, by half as much or to within two standard errors.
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
        n.*,
        t.rate as rate_then,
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
