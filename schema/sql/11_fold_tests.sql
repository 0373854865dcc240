-- Two methods compared on the folds of one dataset.

-- One row per fold and metric, of our own and of imported cross-validations.
-- A test has a `statistic` of its own, so here what is scored is the `metric`.
create or replace macro fold_scores() as table
select
    study, dataset, method, scheme, repetition, fold, score,
    higher_is_better, criterion, split, statistic as metric
from fold_statistics
union all
select
    study, dataset, method, scheme, coalesce(repetition, 1), fold,
    score, higher_is_better, null, 1, 'score'
from imported_cells()
where scheme is not null;

-- One row per fold and ordered pair of methods, from such a table. The difference is positive if
-- the method did better than the baseline, and null if either has no score.
create or replace macro differences_of(fold_score_table) as table
select
    m.study, m.dataset, m.method, b.method as baseline, m.scheme, m.repetition, m.fold,
    lead_over(m.score, b.score, m.higher_is_better) as difference,
    float_noise(m.score, b.score) as noise,
    m.criterion, m.split, m.metric
from query_table(fold_score_table) as m
join query_table(fold_score_table) as b
    using (study, dataset, split, metric, scheme, repetition, fold)
where m.method <> b.method and m.criterion is not distinct from b.criterion;

create or replace macro fold_differences() as table
with every_fold as not materialized (from fold_scores())
from differences_of('every_fold');

-- One row per pair of methods and scheme with no fold missing: all that the
-- tests need, from a table with the columns of fold_differences().
create or replace macro fold_summaries(difference_table) as table
with by_repetition as (
    select
        study, dataset, criterion, split, metric, method, baseline, scheme, repetition,
        count(*) as folds,
        count(*) - count(difference) as missing,
        avg(difference) as mean,
        var_samp(difference) as variance,
        sum(difference * difference) as squares,
        arg_min(difference, fold) as first_difference,
        max(noise) as noise
    from query_table(difference_table)
    group by all
)
select
    study, dataset, criterion, split, metric, method, baseline, scheme,
    count(*) as repetitions,
    max(r.folds) as folds,
    case when abs(avg(r.mean)) > max(r.noise) then avg(r.mean) else 0 end as difference,
    -- The variance of all the differences: within repetitions, plus between.
    (
        sum((r.folds - 1) * r.variance) + sum(r.folds) * var_pop(r.mean)
    ) / (sum(r.folds) - 1) as variance,
    avg(r.variance) as variance_within,
    sum(r.squares) / sum(r.folds) as mean_square,
    arg_min(r.first_difference, repetition) as first_difference,
    max(r.noise) as noise
from by_repetition as r
group by study, dataset, criterion, split, metric, method, baseline, scheme
having sum(r.missing) = 0;

-- The view fold_tests, for any table of differences between methods by fold.
create or replace macro fold_tests_of(difference_table) as table
with fitting_tests as (
    select
        *,
        unnest(case
            -- Every test here assumes training sets of one size, drawn alike.
            when scheme = 'forward' then []
            when scheme = '5x2' then ['5x2cv-t', '5x2cv-f']
            when repetitions = 1 then [scheme || '-t', 'nadeau-bengio']
            else ['nadeau-bengio']
        end) as test
    from fold_summaries(difference_table)
),
test_statistics as (
    select
        *,
        case when scheme = '5x2' then variance_within else variance end as spread,
        case
            when sqrt(variance) <= noise then 0
            else sqrt(variance * (1 / (repetitions * folds) + 1 / (folds - 1)))
        end as standard_error,
        case
            when mean_square = 0 then 0
            when sqrt(spread) <= noise then null
            when test = '5x2cv-t' then first_difference / sqrt(spread)
            when test = '5x2cv-f' then mean_square / spread
            when test = 'nadeau-bengio' then difference / standard_error
            else difference / sqrt(spread / folds)
        end as statistic,
        case when test = '5x2cv-f' then 10 else 1 end as df1,
        case when scheme = '5x2' then 5 else repetitions * folds - 1 end as df2
    from fitting_tests
),
f_statistics as (
    select *, case when test = '5x2cv-f' then statistic else pow(statistic, 2) end as f
    from test_statistics
)
select
    study, dataset, method, baseline, scheme, test, difference, statistic,
    f_tail(f, df1, df2) as p_value,
    criterion, split, metric, standard_error, repetitions * folds as folds
from f_statistics;

-- One row per dataset, ordered pair of methods and test that fits their folds.
-- @baseline: The method that it is compared with.
-- @test: 10-fold-t (the paired t test, named after its number of folds),
--     nadeau-bengio, 5x2cv-t (Dietterich) or 5x2cv-f (Alpaydin).
-- @difference: The mean over the folds: positive if the method is better.
-- @statistic: F, or t with the sign of a better method positive. 0 if no fold
--     differs. Null, being undefined, if the differences do not vary.
-- @metric: What the folds are scored by: error, another statistic, or score if imported.
-- @standard_error: Of the difference, with Nadeau and Bengio's correction for
--     training sets that overlap.
-- @folds: How many folds there are in all the repetitions.
-- @p_value: Two-sided and uncorrected. Null if the statistic is undefined.
create or replace view fold_tests as
with every_difference as (from fold_differences())
from fold_tests_of('every_difference');

-- Adds a verdict at `level` to a table with the columns of fold_tests. The
-- correction `how` covers all the table's rows under one test.
create or replace macro verdicts_of(fold_test_table, level, how) as table
with test_families as (select *, test as family from query_table(fold_test_table))
select
    *, level as alpha, how as correction,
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

-- The probability that a difference exceeds a bound, under Student's t.
create or replace macro _probability_above(bound, difference, standard_error, df) as
case
    when standard_error > 0 then t_tail((bound - difference) / standard_error, df)
    else (lead_over(difference, bound, true) > 1e-13)::integer
end;

-- Adds the Bayesian correlated t test of Corani and Benavoli (2015) to a table
-- with the columns of fold_tests: the probabilities that the method is better by over
-- `within`, practically equal, or worse.
create or replace macro fold_rope_of(fold_test_table, within) as table
with tails as (
    select
        *,
        _probability_above(within, difference, standard_error, folds - 1) as p_better,
        _probability_above(within, -difference, standard_error, folds - 1) as p_worse
    from query_table(fold_test_table)
)
select *, greatest(1 - p_better - p_worse, 0) as p_equal, within as rope from tails;

-- One row per advantage and test in a null study: how often the test rejects
-- at `level`, with Wilson's 95% interval. At advantage 0 that is its Type I
-- error, and elsewhere its power. An undefined statistic rejects nothing.
create or replace macro rejections_of(null_study, level) as table
with trial_differences as (
    -- Each trial takes the place of a dataset, and each advantage of a method.
    select
        s.study, f.run as dataset, f.advantage as method,
        'b' as baseline, f.scheme, f.repetition, f.fold,
        (f.errors_b - f.errors_a) / f.tested as difference,
        float_noise(1, 1) as noise,
        s.criterion, 1 as split, 'error' as metric
    from stored_trial_folds as f
    join series as s using (series_id)
    where s.study = null_study
),
rates as (
    select
        study, method as advantage, test, level as alpha,
        count(*) as trials,
        count(*) filter (p_value <= level) as rejections,
        rejections / trials as rate,
        avg(difference) as mean_difference
    from fold_tests_of('trial_differences')
    group by study, method, test
)
select
    * exclude (mean_difference),
    _wilson(rejections, trials, -1) as rate_low,
    _wilson(rejections, trials, 1) as rate_high,
    mean_difference as difference
from rates;
