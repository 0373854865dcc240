-- One number for each curve of a table with the columns of curves, with those of
-- scores. `summary` is 'final', the last point; 'area', the mean height over the
-- labels by trapezoids; or 'at', the last point with at most `at_labels` labels,
-- if the curve gets that far.
create or replace macro summaries_of(curve_table, summary, at_labels := null) as table
with points as (
    select
        *,
        labelled - lag(labelled) over along as width,
        (score + lag(score) over along) / 2 as height
    from query_table(curve_table)
    window along as (
        partition by study, dataset, criterion, method, statistic, measure, epsilon
        order by iteration
    )
),

summed as (
    select
        study, dataset, criterion, method, statistic, measure, epsilon,
        case
            when summary = 'area' and sum(width) > 0 then {
                'score': _exact_sum(width * height) / sum(width), 'standard_error': null
            }
            when summary <> 'at' or max(labelled) >= at_labels then arg_max(
                {'score': score, 'standard_error': standard_error}, iteration
            ) filter (summary <> 'at' or labelled <= at_labels)
        end as point,
        max(runs) as runs,
        max(splits) as splits
    from points
    group by study, dataset, criterion, method, statistic, measure, epsilon
)

select
    study, dataset, criterion, method, statistic, measure, epsilon,
    point.score, point.standard_error, c.runs,
    _is_higher_better(statistic) as higher_is_better, s.is_ranked, c.splits
from summed as c
join (select distinct study, dataset, criterion, method, is_ranked from series) as s
    using (study, dataset, criterion, method);
