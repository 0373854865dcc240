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
    arg_max_null(accuracy, version) as accuracy,
    arg_max_null(risk, version) as risk
from either
group by rule;
