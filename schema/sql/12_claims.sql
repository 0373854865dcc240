-- The published claims, judged on our results.

-- The macros of this file give one row per condition of a claim: its name,
-- whether it holds, and a figure to show if a count of conditions will not do.

-- The claims that rest on Table 2. They need all five samplers, and each
-- comparison is tested at the level that the paper used for it.
create or replace macro rank_checks(score_table, published_table) as table
with our_ranks as (from _ranks(score_table) where method_count = 5 and datasets > 1),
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
        statistic, measure, alpha,
        map(list(method), list(average_rank)) as rank_of,
        min(average_rank) as best
    from both_ranks as b
    group by all
),
outcomes as (
    select
        s.statistic, s.measure, s.best,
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
    select '5', len(found) = 0 from outcomes where measure = 'region' and statistic <> 'runstab'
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

-- The claims that rest on Table 3: DKM against entropy, and QBag against Random.
create or replace macro pair_checks(score_table) as table
with structural_scores as (
    from query_table(score_table) where measure = 'region' or statistic = 'error'
),
sampler_scores as (from structural_scores where method in ('qbag', 'random')),
-- In the first, `criterion` holds the sampler, so the two sets stay apart.
both_sides as (
    from sides_of('structural_scores', 'criterion', 'dkm')
    union all
    from sides_of('sampler_scores', 'method', 'qbag')
),
paired_tests as (
    select
        *, criterion not in ('entropy', 'dkm') as is_of_criteria, p_value <= 0.1 and z > 0 as is_won
    from _wilcoxon('both_sides')
    where datasets > 1
),
conditions as (
    select '6a' as claim, wins > losses as holds
    from paired_tests where is_of_criteria and measure = 'region'
    union all
    select '6b', is_won
    from paired_tests where statistic = 'error' and criterion in ('qbag', 'bootlv')
    union all
    select '7a', is_won from paired_tests where not is_of_criteria and statistic = 'finalstab'
    union all
    select '7b', not is_won from paired_tests where not is_of_criteria and statistic = 'prevstab'
)
select *, null::varchar as figure from conditions;

-- The claims that rest on the scores themselves: size, Table 1 and Figure 2.
create or replace macro score_checks(score_table, published_table) as table
with qbag_sizes as (from intelligibility_of(score_table, 'random') where method = 'qbag'),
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
select 'table-1', avg(gap) <= 0.015, format('gap {:.4f} over {}', avg(gap), count(*))
from error_gaps
having count(*) > 0
union all
select
    'figure-2',
    list(method order by score desc, method desc)[:2] = ['qbag', 'random'],
    string_agg(
        method || ' ' || ltrim(format('{:.3f}', score), '0'), ', ' order by score desc, method desc
    )
from chess_scores
having count(*) = 4;

-- The poster's table, from a table with the columns of fold_tests.
create or replace macro poster_checks(fold_test_table, published_table) as table
with their_verdicts as (
    select
        dataset, ensemble as method,
        unnest(['10-fold-t', '5x2cv-t']) as test,
        unnest([tenfold, five_by_two]) as published
    from query_table(published_table)
),
both_verdicts as (
    from verdicts_of(fold_test_table, 0.05, 'none')
    join their_verdicts using (dataset, method, test)
),
findings as (
    select
        level,
        count(*) filter (p_value <= level and test = '10-fold-t') as tenfold,
        count(*) filter (p_value <= level and test = '5x2cv-t') as five_by_two,
        count(*) filter (test = '10-fold-t') as pairs
    from both_verdicts, (values (0.05), (0.01)) as levels(level)
    group by level
),
directions as (
    select
        test,
        count(*) filter (verdict = published) as same,
        count(*) filter (verdict not in (published, 'none')) as opposite,
        count(*) filter (verdict = 'none') as neither
    from both_verdicts
    where published <> 'none'
    group by test
)
select
    'poster-1' as claim,
    tenfold > five_by_two as holds,
    format('at {}: {} and {} of {}', level, tenfold, five_by_two, pairs) as figure
from findings
union all
select
    'poster-2',
    same > opposite + neither,
    format('{}: {} same / {} opposite / {} neither', test, same, opposite, neither)
from directions;

-- The poster's conclusion, from a null study.
create or replace macro null_checks(null_study) as table
with null_rates as (
    select
        max(rate) filter (test = '10-fold-t') as tenfold,
        max(rate_low) filter (test = '10-fold-t') as tenfold_low,
        max(rate) filter (test = '5x2cv-t') as five_by_two,
        max(trials) as trials
    from rejections_of(null_study, 0.05)
    where advantage = 0
)
select
    'poster-3' as claim,
    tenfold_low > greatest(0.05, five_by_two) as holds,
    format('{:.3f} and {:.3f} in {} trials', tenfold, five_by_two, trials) as figure
from null_rates
where trials > 0;

-- One row per claim. It is "not run" until all its conditions can be checked,
-- and then "reproduced" if as many hold as its rule needs.
--
-- A check's `split` is null if it was made on all splits pooled, which decides
-- the verdict. A claim that was not also checked split by split has one split.
create or replace macro judged_claims(claim_table, check_table) as table
with tallies as (
    select
        claim, k.split,
        count(*) as checked,
        count(*) filter (k.holds) as held,
        string_agg(k.figure, ', ' order by k.figure) as figures,
        checked >= any_value(c.conditions)::integer as is_run,
        is_run and held >= any_value(c.needed)::integer as is_held
    from query_table(check_table) as k
    join query_table(claim_table) as c using (claim)
    group by claim, k.split
),
by_split as (
    select claim, count(*) filter (is_run) as splits, count(*) filter (is_held) as held_in
    from tallies
    where split is not null
    group by claim
)
select
    claim, c.statement, c.published,
    coalesce(t.figures, t.held || ' of ' || t.checked) as ours,
    case
        when t.is_held then 'reproduced'
        when t.is_run then 'not reproduced'
        else 'not run'
    end as verdict, c.rule, c.source,
    coalesce(s.splits, t.is_run::integer, 0) as splits,
    coalesce(s.held_in, t.is_held::integer, 0) as held_in
from query_table(claim_table) as c
left join (from tallies where split is null) as t using (claim)
left join by_split as s using (claim);
