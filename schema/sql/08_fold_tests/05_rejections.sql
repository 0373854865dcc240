-- One row per advantage and test in a null study: how often the test rejects
-- at `level`, with Wilson's 95% interval. At advantage 0 that is its Type I
-- error, and elsewhere its power. An undefined statistic rejects nothing.
create or replace macro rejections_of(null_study, level) as table
with trial_differences as (
    -- Each trial takes the place of a dataset, and each advantage of a method.
    select
        s.study,
        f.run as dataset,
        f.advantage as method,
        'b' as baseline,
        f.scheme,
        f.repetition,
        f.fold,
        (f.errors_b - f.errors_a) / f.tested as difference,
        float_noise(1, 1) as noise,
        s.criterion,
        1 as split,
        'error' as metric
    from stored_trial_folds as f
    join series as s using (series_id)
    where s.study = null_study
),

rates as (
    select
        study,
        method as advantage,
        test,
        level as alpha,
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
