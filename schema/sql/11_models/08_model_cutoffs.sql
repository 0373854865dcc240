-- One row for each place at which a model's rules, riskiest first, can be cut.
-- The figures are from unseen rows: each fold model cuts where it flags the same
-- share of its own training rows.
-- @risk: The least risk that is flagged.
-- @flagged: The share of the rows that are flagged.
-- @recall: The share of the positive rows that are.
-- @precision: The share of the flagged rows that are positive.
-- @lift: That precision, as a multiple of the share of all rows.
-- @training_share: The share of the model's own training rows that are flagged.
-- @chosen: Whether the model cuts here, by --budget or --miss-cost.
create or replace view model_cutoffs as
with places as (
    select
        model,
        version,
        place,
        sum(row_count) as size,
        sum(row_count * (actual = positive)::integer) as cases
    from stored_model_trials
    join stored_models using (model, version)
    where place is not null
    group by model, version, place
),

running as (
    select
        model,
        version,
        place,
        sum(size) over so_far / sum(size) over whole as flagged,
        sum(cases) over so_far / nullif(sum(cases) over whole, 0) as recall,
        sum(cases) over so_far / sum(size) over so_far as "precision"
    from places
    window
        whole as (partition by model, version),
        so_far as (partition by model, version order by place)
),

cuts as (
    select
        model,
        version,
        risk,
        reach,
        bool_or(regexp_matches(settings, '"(budget|miss_cost)":')
            and classes[decided + 1] = positive) as is_flagged
    from stored_model_rules
    join stored_models using (model, version)
    semi join places using (model, version)
    where reach > 0
    group by model, version, risk, reach
)

select
    c.model,
    c.version,
    c.risk,
    coalesce(r.flagged, 0) as flagged,
    coalesce(r.recall, 0) as recall,
    r."precision",
    r.recall / r.flagged as lift,
    c.reach as training_share,
    is_flagged and c.risk = min(c.risk) over (partition by c.model, c.version, is_flagged)
        as chosen
from cuts as c
asof left join running as r
    on r.model = c.model and r.version = c.version and c.reach >= r.place;
