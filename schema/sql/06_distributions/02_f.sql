-- The upper tail of F. The two tails of t are f_tail(t * t, 1, df).

-- The regularised incomplete beta function, by its continued fraction summed
-- from the far end. Needs 0 < x <= (a + 1) / (a + b + 2), and y = 1 - x.
create or replace macro incomplete_beta(a, b, x, y) as
exp(a * ln(x) + b * ln(y) + lgamma(a + b) - lgamma(a + 1) - lgamma(b))
/ list_reduce(
    list_transform(
        range((40 + 6 * sqrt(a + b))::bigint, 0, -1),
        lambda j_: x / (a + j_ - 1) / (a + j_) * case
            when j_ % 2 = 0 then j_ // 2 * (b - j_ // 2)
            else -(a + j_ // 2) * (a + b + j_ // 2)
        end
    ),
    lambda rest_, term_: 1 + term_ / rest_,
    1::double
);

create or replace macro beta_below(a, b, odds) as
case
    when odds <= 0 then 1
    when odds >= (b + 1) / (a + 1)
        then incomplete_beta(a, b, 1 / (1 + odds), odds / (1 + odds))
    when odds > 0
        then 1 - incomplete_beta(b, a, odds / (1 + odds), 1 / (1 + odds))
end;

create or replace macro f_tail(f, df1, df2) as
beta_below(df2 / 2, df1 / 2, f::double * df1 / df2);

-- The upper tail of Student's t.
create or replace macro t_tail(t, df) as
(t < 0)::integer + (1 - 2 * (t < 0)::integer) * f_tail(t * t, 1, df) / 2;
