-- One row per class of each version of a model, from unseen rows.
-- @class: The class.
-- @row_count: How many of the tested rows have it.
-- @recall: The share of those that are given it.
-- @precision: The share of the rows given it that have it.
-- @taken_for: The class that its rows are most often mistaken for.
-- @taken_share: The share of its rows that are.
create or replace view model_classes as
with confusion as (
    select model, version, actual, predicted, sum(row_count)::bigint as size
    from stored_model_trials
    where predicted is not null
    group by all
),

called as (
    select model, version, predicted as actual, sum(size) as called
    from confusion
    group by all
)

select
    model,
    version,
    actual as class,
    sum(size)::bigint as row_count,
    coalesce(sum(size) filter (predicted = actual), 0) / sum(size) as recall,
    coalesce(sum(size) filter (predicted = actual), 0) / any_value(called) as "precision",
    first(predicted order by size desc, predicted) filter (predicted <> actual)
        as taken_for,
    max(size) filter (predicted <> actual) / sum(size) as taken_share
from confusion
left join called using (model, version, actual)
group by model, version, actual;
