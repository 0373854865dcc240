create or replace macro _is_higher_better(statistic) as
statistic not in ('error', 'balanced-error', 'log-loss', 'size', 'seconds');

-- Balanced error, recall, precision and F1 of each `unit`, a tree or a fold.
--
-- The table has a row for each unit and group of classes: how many examples are
-- in it (size), are said to be (called), and both (found). `is_class` marks the
-- groups that balanced error averages, and `is_focus` those that the rest do.
-- A group with no example has no recall, and one never called the precision 0.
create or replace macro _class_means(count_table) as table
select
    unit,
    _exact_mean(case when is_class then 1 - found / nullif(size, 0) end)
        as "balanced-error",
    _exact_mean(case when is_focus then found / nullif(size, 0) end) as recall,
    _exact_mean(case when is_focus then found / greatest(called, 1) end) as "precision",
    _exact_mean(case when is_focus then 2 * found / (size + called) end) as f1
from query_table(count_table)
group by unit;

-- The same, a row for each.
create or replace macro _class_statistics(count_table) as table
with means as (from _class_means(count_table))
from means
unpivot (score for statistic in ("balanced-error", recall, "precision", f1));
