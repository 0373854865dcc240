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
        case when scheme = '5x2' then variance_within else variance end
            as spread,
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
    select
        *,
        case when test = '5x2cv-f' then statistic else pow(statistic, 2) end as f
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
-- @metric: What the folds are scored by: error, another statistic, or score if
--     imported.
-- @standard_error: Of the difference, with Nadeau and Bengio's correction for
--     training sets that overlap.
-- @folds: How many folds there are in all the repetitions.
-- @p_value: Two-sided and uncorrected. Null if the statistic is undefined.
create or replace view fold_tests as
with every_difference as (from fold_differences())
from fold_tests_of('every_difference');
