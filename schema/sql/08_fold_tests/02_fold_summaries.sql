-- One row per pair of methods and scheme with no fold missing: all that the
-- tests need, from a table with the columns of fold_differences().
create or replace macro fold_summaries(difference_table) as table
with by_repetition as (
    select
        study, dataset, criterion, split, metric, method, baseline,
        scheme, repetition,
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
    case when abs(avg(r.mean)) > max(r.noise) then avg(r.mean) else 0 end
        as difference,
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
