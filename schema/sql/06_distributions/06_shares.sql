-- Wilson's 95% interval for a share: its lower end if `side` is -1, and its
-- upper end if it is 1.
create or replace macro _wilson(hits, trials, side) as
case when trials > 0 then greatest(0, least(1,
    (
        hits + pow(1.959963984540054, 2) / 2
        + side * 1.959963984540054
            * sqrt(hits * (trials - hits) / trials + pow(1.959963984540054, 2) / 4)
    ) / (trials + pow(1.959963984540054, 2))
)) end;

-- Student's t at 97.5% as a multiple of the normal's, to within 0.01% from one
-- degree of freedom up. The polynomial is fitted to its logarithm.
create or replace macro _t_over_z(df) as
exp((1.2104 + (0.7054 + (0.1754 + (0.1056 / df - 0.3276) / df) / df) / df) / df);

create or replace macro _ln_choose(n, k) as
lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);

-- Fisher's exact test, one-sided: the chance of so few hits now, if the share
-- of hits is what it was then.
create or replace macro _fisher_exact_p(hits_now, now, hits_then, earlier) as
least(1, list_sum(list_transform(
    range(greatest(0, hits_now + hits_then - earlier)::bigint, (hits_now + 1)::bigint),
    lambda k_: exp(
        _ln_choose(now, k_) + _ln_choose(earlier, hits_now + hits_then - k_)
        - _ln_choose(now + earlier, hits_now + hits_then)
    )
)));
