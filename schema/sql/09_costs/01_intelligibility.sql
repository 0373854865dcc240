-- One row per method and leaf threshold from 1 to 25, from a table with the
-- columns of scores. A crossing is a dataset on which the baseline's trees are
-- within the threshold and the method's are not. size_ratio is the mean over
-- the datasets of the method's leaves divided by the baseline's.
create or replace macro intelligibility_of(score_table, baseline_method) as table
with sizes as (
    from complete_scores(score_table) where statistic = 'size'
),

size_pairs as (
    select
        m.study,
        m.criterion,
        m.method,
        b.method as baseline,
        m.score / b.score as ratio,
        unnest(range(1, 26)) as threshold,
        m.score as leaves,
        b.score as baseline_leaves
    from sizes as m
    join sizes as b on m.block = b.block and m.method <> b.method
    where b.method = baseline_method
)

select
    study,
    criterion,
    method,
    baseline,
    threshold,
    count(*) filter (
        lead_over(baseline_leaves, threshold, true) <= 0
        and lead_over(leaves, threshold, true) > 0
    ) as crossings,
    count(*) as datasets,
    avg(ratio) as size_ratio
from size_pairs
group by study, criterion, method, baseline, threshold;
