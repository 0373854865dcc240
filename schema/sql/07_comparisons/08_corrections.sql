-- Adds `adjusted_p_value` to a table with the columns family and p_value.
-- `how` is 'none', 'bonferroni' or 'holm'. A null p-value stays null, and
-- still counts as one of its family's tests.
create or replace macro corrected(test_table, how) as table
with scaled_tests as (
    select
        *,
        p_value * case how
            when 'none' then 1
            when 'bonferroni' then count(*) over (partition by family)
            when 'holm' then count(*) over (partition by family) + 1
                - rank() over (partition by family order by p_value nulls last)
        end as scaled
    from query_table(test_table)
)

select
    * exclude (family, scaled),
    case
        when p_value is not null then least(
            1, max(scaled) over (partition by family order by p_value nulls last)
        )
    end as adjusted_p_value
from scaled_tests;

-- A significant lead is a win or a loss, by its sign. Null is neither.
create or replace macro verdict_of(significant_lead) as
case sign(significant_lead) when 1 then 'win' when -1 then 'loss' else 'none' end;
