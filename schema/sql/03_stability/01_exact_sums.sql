-- Sums in fixed point, to 2^-60, so that the order in which rows arrive cannot
-- change the last digit of a result.
create or replace macro _exact_sum(x) as
(
    sum(floor(x)::bigint) * 1152921504606846976
    + sum(((x - floor(x)) * 1152921504606846976)::bigint)
)::double / 1152921504606846976;

create or replace macro _exact_mean(x) as _exact_sum(x) / count(x);
