-- The upper tail of F. The two tails of t are f_tail(t * t, 1, df).

-- The regularised incomplete beta function, by its continued fraction summed
-- from the far end. Needs 0 < x <= (a + 1) / (a + b + 2), and y = 1 - x.
create or replace macro incomplete_beta(a, b, x, y) as
exp(a * ln(x) + b * ln(y) + lgamma(a + b) - lgamma(a + 1) - lgamma(b))
/ list_reduce(
    range((20 + 3 * sqrt(a + b))::bigint, -1, -1)::double[],
    lambda rest_, m_:
        1 - (a + m_) * (a + b + m_) * x / (a + 2 * m_) / (a + 2 * m_ + 1) / (
            1 + (m_ + 1) * (b - m_ - 1) * x
            / (a + 2 * m_ + 1) / (a + 2 * m_ + 2) / rest_
        )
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
