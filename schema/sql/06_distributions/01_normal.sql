-- Upper tails of the normal and chi-square distributions. DuckDB has no erf.
-- In this folder, lambda variables end in _ so as to hide no caller's column.

-- For z >= 0: the midpoint rule on an integral for erfc, with the term that
-- its pole adds. It keeps its relative accuracy far into the tail.
create or replace macro normal_outer_tail(z) as
z * exp(-z * z / 2) / (pi() * sqrt(8)) * list_sum(list_transform(
    range(1, 26, 2), lambda n_: exp(-n_ * n_ / 16) / (n_ * n_ / 16 + z * z / 2)
))
+ case when z < pi() * sqrt(8) then 1 / (1 + exp(pi() * sqrt(8) * z)) else 0 end;

create or replace macro normal_tail(z) as
(z < 0)::integer + (1 - 2 * (z < 0)::integer) * normal_outer_tail(abs(z));

-- A finite sum, since the degrees of freedom are whole.
create or replace macro chi2_tail(x, df) as
case
    when x <= 0 then 1
    when x > 0 then
        df % 2 * 2 * normal_outer_tail(sqrt(x))
        + coalesce(list_sum(list_transform(
            range(df % 2, df, 2),
            lambda j_: exp(j_ / 2 * ln(x / 2) - x / 2 - lgamma(j_ / 2 + 1))
        )), 0)
end;
