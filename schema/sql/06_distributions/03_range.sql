-- The range of k standard normals: the studentized range at infinite degrees
-- of freedom, on which Nemenyi's test rests.

-- 1 - (1 - p)^n, without cancellation when p is tiny.
create or replace macro chance_of_any(p, n) as
case
    when n * p < 1e-6 then n * p * (1 - (n - 1) * p / 2)
    else 1 - pow(1 - p, n)
end;

-- The trapezoid rule over the largest value z: all the others lie below z,
-- and at least one of them below z - q.
create or replace macro range_tail(q, k) as
least(1, k / 8 / sqrt(2 * pi()) * list_sum(list_transform(
    list_transform(
        list_transform(range(-68, 69), lambda i_: q / 2 + i_ / 8),
        lambda z_: [z_, normal_tail(-z_), normal_tail(q - z_)]
    ),
    lambda at_: exp(-at_[1] * at_[1] / 2) * pow(at_[2], k - 1)
        * chance_of_any(at_[3] / at_[2], k - 1)
)));

-- The q whose upper tail is `tail`, by bisection of 0 to 64.
create or replace macro range_quantile(tail, k) as
list_reduce(
    list_transform(range(5, -40, -1), lambda power_: pow(2, power_)),
    lambda q_, step_: q_ + step_ * sign(range_tail(q_, k) - tail)
);
