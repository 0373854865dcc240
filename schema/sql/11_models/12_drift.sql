-- One row's part of the likelihood-ratio statistic of a share against the pooled one.
create or replace macro _deviance(share, pooled) as
2 * (
    case when share > 0 and pooled > 0 then share * ln(share / pooled) else 0 end
    + case when share < 1 and pooled < 1 then (1 - share) * ln((1 - share) / (1 - pooled)) else 0 end
);

-- The indicators of a version that have drifted, from a table with their `kind`,
-- `subject`, `hits` and `row_count` on new rows.
--
-- A share has drifted if it has moved by five points or more, and a likelihood-ratio
-- test finds that at 5% after Bonferroni's correction. Rows of one group or period
-- count for less, by their intraclass correlation in fitting.
create or replace macro _drift(of_model, of_version, count_table) as table
with fitted as (
    select
        kind,
        subject,
        row_count as rows_then,
        hits / row_count as share_then,
        sum_nn / row_count as cluster_size,
        0 < hits and hits < row_count as is_mixed,
        (sum_hh - 2 * share_then * sum_nh + share_then * share_then * sum_nn)
            * cluster_count / greatest(cluster_count - 1, 1)
            / (share_then * (1 - share_then)) as scatter,
        case
            when is_mixed and sum_nn > row_count
                then least(greatest((scatter - row_count) / (sum_nn - row_count), 0), 1)
            else 0
        end as own_correlation
    from stored_model_indicators
    where model = of_model and version = of_version
),
sized as (
    select
        *,
        hits / row_count as share_now,
        count(*) over () as tests,
        -- What was rare in fitting shows little of how it comes in runs.
        greatest(own_correlation, case
            when share_then < 0.05 then median(own_correlation) filter (is_mixed) over ()
        end) as correlation
    from fitted
    join query_table(count_table) using (kind, subject)
),
effective as (
    select
        *,
        rows_then / (1 + (least(rows_then, cluster_size) - 1) * correlation) as size_then,
        row_count / (1 + (least(row_count, cluster_size) - 1) * correlation) as size_now,
        (share_then * size_then + share_now * size_now) / (size_then + size_now) as pooled
    from sized
),
tested as (
    select
        *,
        sqrt(greatest(
            size_then * _deviance(share_then, pooled) + size_now * _deviance(share_now, pooled), 0
        )) as z
    from effective
)
select kind, subject, share_then, share_now
from tested
where 2 * normal_outer_tail(z) * tests < 0.05
    -- Fewer unseen or outlying values are no cause for concern.
    and if(kind in ('unknown', 'rule'), abs(share_now - share_then), share_now - share_then) >= 0.05;
