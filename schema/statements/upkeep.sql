-- name: choose_trees
-- Assigns each tree that is to be exported to a chunk.
create or replace temporary table chosen_trees as
select
    t.tree_id, p.example_count,
    list_min(t.region_ids) as first_region,
    list_max(t.region_ids) as last_region,
    sum(p.example_count) over so_far // $rows as piece_of_examples,
    sum(len(t.region_ids)) over so_far // $rows as piece_of_leaves
from stored_trees as t
join series as s using (series_id)
join _series_splits() as p using (series_id)
where $condition
window so_far as (order by t.tree_id)

-- name: snapshots
-- The copies of a table that `suggest` made, and that only these results use.
select dataset_id from stored_series
join stored_datasets using (dataset_id)
where list_contains(suites, 'suggest')
group by dataset_id
having bool_and($is_result)

-- name: losses
with units as (select series_id, count(*) as units from stored_units group by all),
trees as (select series_id, count(*) as trees from stored_trees group by all),
items as (
    select
        'results' as item, y.name as study, d.name as dataset,
        coalesce(sum(u.units), 0) as units,
        coalesce(sum(t.trees), 0) as trees
    from (from stored_series where $is_result) as s
    join stored_studies as y using (study_id)
    left join stored_datasets as d using (dataset_id)
    left join units as u using (series_id)
    left join trees as t using (series_id)
    group by all
    union all by name
    select 'study' as item, name as study from stored_studies
    where list_contains($study_ids, study_id)
    union all by name
    select 'dataset' as item, name as dataset from stored_datasets
    where list_contains($dataset_ids, dataset_id)
)
from items order by item = 'results', study, dataset

-- name: forget_methods
delete from stored_methods where $mine and method in $methods;
delete from stored_imported_scores where $mine and method in $methods;
delete from stored_splits
where $mine and (dataset_id, split) not in (select dataset_id, split from stored_series where $mine)

-- name: study_status
select
    y.name as study, y.kind,
    count(p.dataset) + (
        select count(distinct i.dataset) from stored_imported_scores as i
        where i.study_id = y.study_id
    ) as datasets,
    sum(p.planned_units) as planned_units,
    sum(p.stored_units) as stored_units,
    sum(p.failed_units) as failed_units,
    coalesce(bool_and(p.is_finished), true) as is_finished
from stored_studies as y
left join study_progress as p on p.study = y.name
group by y.study_id, y.name, y.kind
order by y.study_id

-- name: view_text
select sql from duckdb_views()
where database_name = current_database() and schema_name = 'main'
    and lower(view_name) = lower($name)

-- name: comments
from (
    select 'table' as kind, database_name, [schema_name, table_name] as path, comment
    from duckdb_tables()
    union all select 'view', database_name, [schema_name, view_name], comment from duckdb_views()
    union all
    select 'column', database_name, [schema_name, table_name, column_name], comment
    from duckdb_columns()
)
select kind, path, comment where database_name = current_database() and comment is not null

-- name: training_samples
-- A tree has the rows that were added since `first`. An imported tree's rows are not known.
select
    study, dataset, method, method as under, criterion, series_id, split, run, iteration, labelled,
    max(if(len(added_examples) = labelled, iteration, 1))
        over (partition by series_id, run order by iteration) as first
from stored_trees
join series using (series_id)
where $series and run <= runs and len(added_examples) > 0
order by dataset, method, criterion, split, run, iteration

-- name: training_sample
select unnest(added_examples) as example
from stored_trees
where series_id = $series_id and run = $run and iteration between $first and $iteration
order by example
