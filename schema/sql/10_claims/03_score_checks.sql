-- The claims that rest on the scores themselves: size, Table 1 and Figure 2.
create or replace macro score_checks(score_table, published_table) as table
with qbag_sizes as (
    from intelligibility_of(score_table, 'random') where method = 'qbag'
),

their_errors as (
    from query_table(published_table)
    unpivot (published for method in (random, qbag, qboost, bootlv, uncert))
),

error_gaps as (
    select abs(s.score - t.published::double) as gap
    from query_table(score_table) as s
    join their_errors as t using (dataset, method)
    where s.statistic = 'error' and s.criterion = 'dkm' and s.is_ranked
),

chess_scores as (
    from query_table(score_table)
    where dataset = 'kr-vs-kp' and criterion = 'dkm' and is_ranked
        and statistic = 'finalstab' and epsilon = 0 and method <> 'qboost'
)

select
    '2b' as claim,
    abs(avg(size_ratio) - 1.38) <= 0.1 as holds,
    format('{:.2f} times', avg(size_ratio)) as figure
from qbag_sizes
having count(*) > 0
union all
select
    '2c',
    max(crossings) <= case criterion when 'dkm' then 5 else 3 end,
    criterion || ' ' || max(crossings)
from qbag_sizes
group by criterion
union all
select
    'table-1',
    avg(gap) <= 0.015,
    format('gap {:.4f} over {}', avg(gap), count(*))
from error_gaps
having count(*) > 0
union all
select
    'figure-2',
    list(method order by score desc, method desc)[:2] = ['qbag', 'random'],
    string_agg(
        method || ' ' || ltrim(format('{:.3f}', score), '0'), ', '
        order by score desc, method desc
    )
from chess_scores
having count(*) = 4;
