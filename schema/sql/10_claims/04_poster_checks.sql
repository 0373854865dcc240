-- The poster's table, from a table with the columns of fold_tests.
create or replace macro poster_checks(fold_test_table, published_table) as table
with their_verdicts as (
    select
        dataset,
        ensemble as method,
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
    format('{:.3f} and {:.3f} in {} trials', tenfold, five_by_two, trials)
        as figure
from null_rates
where trials > 0;
