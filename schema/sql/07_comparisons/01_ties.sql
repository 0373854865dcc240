-- Values that differ only by floating-point error, like 0.1 + 0.2 and 0.3, tie.
create or replace macro float_noise(a, b) as 1e-13 * greatest(abs(a), abs(b));

-- By how much score a is better than score b; exactly 0 if they tie.
create or replace macro lead_over(a, b, is_higher_better) as
case
    when abs(a - b) <= float_noise(a, b) then 0
    when is_higher_better then a - b
    else b - a
end;

-- Adds `rank` to a table with the columns block, amount and noise. Within a
-- block the least amount has rank 1, and ties share the mean of their places.
create or replace macro mid_ranks(amount_table) as table
with placed_amounts as (
    select
        *,
        row_number() over ascending as place,
        amount - lag(amount) over ascending
            > greatest(noise, lag(noise) over ascending) as is_step
    from query_table(amount_table)
    window ascending as (partition by block order by amount, noise)
),

grouped_amounts as (
    select
        *,
        max(case when is_step then place else 1 end)
            over (partition by block order by place) as first_place
    from placed_amounts
)

select
    * exclude (place, is_step, first_place),
    first_place + (count(*) over (partition by block, first_place) - 1) / 2
        as rank
from grouped_amounts;
