create or replace macro _is_higher_better(statistic) as
statistic not in ('error', 'balanced-error', 'log-loss', 'size');

-- Balanced error, recall, precision and F1 of each `unit`, a tree or a fold.
--
-- The table has a row for each unit and group of classes: how many examples are
-- in it (size), are said to be (called), and both (found). `is_class` marks the
-- groups that balanced error averages, and `is_focus` those that the rest do.
-- A group with no example is left out. One never called has the precision 0.
create or replace macro _class_statistics(count_table) as table
with means as (
    select
        unit,
        _exact_mean(case when is_class then 1 - found / size end)
            as "balanced-error",
        _exact_mean(case when is_focus then found / size end) as recall,
        _exact_mean(case when is_focus then found / greatest(called, 1) end)
            as "precision",
        _exact_mean(case when is_focus then 2 * found / (size + called) end) as f1
    from query_table(count_table)
    where size > 0
    group by unit
)
from means
unpivot (score for statistic in ("balanced-error", recall, "precision", f1));
