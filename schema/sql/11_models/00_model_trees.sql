-- The two series of each version of a model. That of the method 'model' has its
-- own tree, and that of 'bootstrap' has a run for each tree on a resample.
create or replace macro _model_series() as table
select m.model, m.version, s.series_id, s.method, s.scored_runs as runs, p.spans
from stored_models as m
join stored_datasets as d on d.name = m.batches[-1]
join stored_series as s
    on s.study_id < 0 and s.dataset_id = d.dataset_id and s.split = coalesce(m.grown_in, m.version)
join stored_splits as p
    on (p.study_id, p.dataset_id, p.split) = (s.study_id, s.dataset_id, s.split);

-- One row per rule of each version: its row of stored_model_rules, and its region.
create or replace macro _model_regions() as table
with leaves as (
    select
        model,
        version,
        tree_id,
        unnest(region_ids) as region_id,
        generate_subscripts(region_ids, 1) as leaf
    from _model_series()
    join stored_trees using (series_id)
    where method = 'model'
)
select k.*, l.tree_id, region_id, r.class_code, r.attributes, r.outcomes, r.thresholds
from stored_model_rules as k
join leaves as l using (model, version, leaf)
join (from stored_regions where series_id in (from _series_of_models())) as r using (region_id);

-- For each row of a table that counts a tree's training rows by `fold` and `risk`:
-- the share of them with a higher risk (`above`), and with that risk or more (`reach`).
create or replace macro _risk_shares(risk_table) as table
select
    fold,
    risk,
    (sum(size) over so_far - size)::bigint / (sum(size) over whole)::bigint as above,
    (sum(size) over so_far)::bigint / (sum(size) over whole)::bigint as reach
from (select fold, risk, sum(row_count) as size from query_table(risk_table) group by all)
window whole as (partition by fold), so_far as (partition by fold order by risk desc);
