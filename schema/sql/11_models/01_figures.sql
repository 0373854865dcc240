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

create or replace macro _ln_choose(n, k) as
lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);

-- Fisher's exact test, one-sided: the chance of so few hits now, if the share
-- of hits is what it was then.
create or replace macro _chance_of_so_few(hits_now, now, hits_then, earlier) as
least(1, list_sum(list_transform(
    range(greatest(0, hits_now + hits_then - earlier)::bigint, (hits_now + 1)::bigint),
    lambda k_: exp(
        _ln_choose(now, k_) + _ln_choose(earlier, hits_now + hits_then - k_)
        - _ln_choose(now + earlier, hits_now + hits_then)
    )
)));

-- One row per model, version and digest, from a table of counts by predicted and
-- actual class. Recall, precision and F1 are the positive class's, or without
-- one the means over the classes.
create or replace macro _model_metrics(count_table) as table
with sides as (
    select
        model,
        version,
        digest,
        unnest([actual, predicted]) as class,
        unnest([row_count, 0]) as occurring,
        unnest([0, row_count]) as called,
        unnest([row_count * (predicted = actual)::integer, 0]) as hits
    from query_table(count_table)
),

by_class as (
    select
        model,
        version,
        digest,
        coalesce(class = m.positive, true) as is_counted,
        sum(occurring) as occurring,
        sum(called) as called,
        sum(hits) as hits
    from sides
    join stored_models as m using (model, version)
    group by model, version, digest, class, m.positive
)

select
    model,
    version,
    digest,
    sum(occurring)::bigint as row_count,
    1 - sum(hits) / sum(occurring) as error,
    1 - max(occurring) / sum(occurring) as majority_error,
    1 - avg(hits / nullif(occurring, 0)) as balanced_error,
    avg(hits / nullif(occurring, 0)) filter (is_counted) as recall,
    case
        when sum(called) filter (is_counted) > 0
            then avg(hits / greatest(called, 1)) filter (is_counted)
    end as precision,
    avg(2 * hits / (occurring + called)) filter (is_counted) as f1
from by_class
group by model, version, digest;
