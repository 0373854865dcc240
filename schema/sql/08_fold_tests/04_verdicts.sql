-- Adds a verdict at `level` to a table with the columns of fold_tests. The
-- correction `how` covers all the table's rows under one test.
create or replace macro verdicts_of(fold_test_table, level, how) as table
with test_families as (
    select *, test as family from query_table(fold_test_table)
)

select
    *,
    level as alpha,
    how as correction,
    verdict_of(case
        when adjusted_p_value > level or statistic is null then null
        when test = '5x2cv-f' then difference  -- F has no sign
        else statistic
    end) as verdict
from corrected('test_families', how);

-- Adds the counts of significant results to such verdicts: of each method under
-- each test, and of all the methods under each test.
create or replace macro counted_verdicts(verdict_table) as table
select
    *,
    count(*) filter (verdict = 'win') over of_method as method_wins,
    count(*) filter (verdict = 'loss') over of_method as method_losses,
    count(*) filter (verdict <> 'none') over of_test as test_significant,
    count(*) over of_test as test_results
from query_table(verdict_table)
window
    of_test as (partition by criterion, split, metric, test),
    of_method as (partition by criterion, split, metric, test, method);

-- The chance that a difference exceeds a bound, under Student's t.
create or replace macro _chance_above(bound, difference, standard_error, df) as
case
    when standard_error > 0 then t_tail((bound - difference) / standard_error, df)
    else (lead_over(difference, bound, true) > 1e-13)::integer
end;

-- Adds the Bayesian correlated t test of Corani and Benavoli (2015) to a table
-- with the columns of fold_tests: the chances that the method is better by over
-- `within`, practically equal, or worse.
create or replace macro fold_rope_of(fold_test_table, within) as table
with tails as (
    select
        *,
        _chance_above(within, difference, standard_error, folds - 1) as p_better,
        _chance_above(within, -difference, standard_error, folds - 1) as p_worse
    from query_table(fold_test_table)
)
select *, greatest(1 - p_better - p_worse, 0) as p_equal, within as rope
from tails;
