-- One row per method and dataset, from a table with the columns of curves: the
-- labels at which its mean error first reaches the baseline's final error, or
-- null if it never does. The baseline spent `budget` labels in all, and `ratio`
-- is labelled / budget. With a `target` error the baseline may be null.
create or replace macro efficiency_of(curve_table, baseline_method, target := null) as table
with error_curves as (
    from query_table(curve_table) where statistic = 'error'
),

targets as (
    select
        study,
        dataset,
        criterion,
        coalesce(target, arg_max(score, iteration)) as target_error,
        max(labelled) as budget
    from error_curves
    where coalesce(method = baseline_method, true)
    group by all
),

arrivals as (
    select
        study,
        dataset,
        criterion,
        c.method,
        baseline_method::varchar as baseline,
        t.target_error,
        t.budget,
        min(c.labelled) filter (lead_over(c.score, t.target_error, false) >= 0)
            as labelled
    from error_curves as c
    join targets as t using (study, dataset, criterion)
    group by study, dataset, criterion, c.method, t.target_error, t.budget
)

select *, labelled / budget as ratio from arrivals;
