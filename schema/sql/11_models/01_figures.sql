-- One row per model, version and digest, from a table of counts by predicted and
-- actual class. Recall, precision and F1 are the positive class's, or without
-- one the means over the classes.
create or replace macro _model_metrics(count_table) as table
with sides as (
    select
        {'model': model, 'version': version, 'digest': digest} as unit,
        m.positive,
        unnest([actual, predicted]) as class,
        unnest([row_count, 0]) as size,
        unnest([0, row_count]) as called,
        unnest([row_count * (predicted = actual)::integer, 0]) as found
    from query_table(count_table)
    join stored_models as m using (model, version)
),

by_class as (
    select
        unit,
        true as is_class,
        coalesce(class = positive, true) as is_focus,
        sum(size) as size,
        sum(called) as called,
        sum(found) as found
    from sides
    group by unit, class, positive
),

totals as (
    select
        unit,
        sum(size)::bigint as row_count,
        1 - sum(found) / sum(size) as error,
        1 - max(size) / sum(size) as majority_error,
        sum(called) filter (is_focus) > 0 as is_called
    from by_class
    group by unit
)

select
    unnest(unit), row_count, error, majority_error, "balanced-error" as balanced_error,
    recall, case when is_called then m."precision" end as "precision", f1
from totals
join _class_means('by_class') as m using (unit);
