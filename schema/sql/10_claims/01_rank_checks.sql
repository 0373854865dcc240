-- The macros of this folder give one row per condition of a claim: its name,
-- whether it holds, and a figure to show if a count of conditions will not do.

-- The claims that rest on Table 2. They need all five samplers, and each
-- comparison is tested at the level that the paper used for it.
create or replace macro rank_checks(score_table, published_table) as table
with our_ranks as (
    from _ranks(score_table) where method_count = 5 and datasets > 1
),

their_ranks as (
    from query_table(published_table)
    unpivot (published for method in (random, qbag, qboost, bootlv, uncert))
),

both_ranks as (
    select o.*, t.alpha::double as alpha, t.published::double as published
    from our_ranks as o
    join their_ranks as t
        on o.criterion = t.criterion
        and o.statistic = t.statistic
        and o.method = t.method
        and o.measure is not distinct from t.measure
        and o.epsilon is not distinct from t.epsilon::double
),

standings as (
    select
        comparison_of(b) as comparison,
        statistic,
        measure,
        alpha,
        map(list(method), list(average_rank)) as rank_of,
        min(average_rank) as best
    from both_ranks as b
    group by all
),

outcomes as (
    select
        s.statistic,
        s.measure,
        s.best,
        any_value(s.rank_of) as r,
        coalesce(list(case
            when n.z > 0 then n.method_a || '>' || n.method_b
            else n.method_b || '>' || n.method_a
        end) filter (greatest(n.p_value, o.p_value) <= s.alpha), []) as found
    from standings as s
    join nemenyi_pairs('our_ranks') as n on comparison_of(n) = s.comparison
    join _friedman('our_ranks') as o on comparison_of(o) = s.comparison
    group by s.comparison, s.statistic, s.measure, s.best
),

conditions as (
    select '1' as claim, list_contains(found, unnest([
        'qbag>random', 'qboost>random', 'bootlv>random', 'qbag>uncert'
    ])) as holds
    from outcomes where statistic = 'error'
    union all
    select '2a', r['random'] = best from outcomes where statistic = 'size'
    union all
    select '3', r['qbag'] = best from outcomes where measure = 'agreement'
    union all
    select
        '4a',
        greatest(r['qbag'], r['qboost']) < r['bootlv']
        and r['bootlv'] < least(r['random'], r['uncert'])
    from outcomes where measure = 'region' and statistic = 'runstab'
    union all
    select '4b', list_contains(found, 'qbag>uncert')
    from outcomes where measure = 'region' and statistic = 'runstab'
    union all
    select '5', len(found) = 0
    from outcomes where measure = 'region' and statistic <> 'runstab'
    union all
    select '8', len(list_filter(found, lambda pair_: pair_ like '%>qbag')) = 0
    from outcomes where measure is not null
)

select *, null::varchar as figure from conditions
union all
select
    'table-2',
    coalesce(nullif(corr(average_rank, published), 'nan') >= 0.85, false),
    format('r = {:.3f} over {}', corr(average_rank, published), count(*))
from both_ranks
having count(*) > 0;
