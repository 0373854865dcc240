-- One row per claim. It is "not run" until all its conditions can be checked,
-- and then "reproduced" if as many hold as its rule needs.
--
-- A check's `split` is null if it was made on all splits pooled, which decides
-- the verdict. A claim that was not also checked split by split has one split.
create or replace macro judged_claims(claim_table, check_table) as table
with tallies as (
    select
        claim,
        k.split,
        count(*) as checked,
        count(*) filter (k.holds) as held,
        string_agg(k.figure, ', ' order by k.figure) as figures,
        checked >= any_value(c.conditions)::integer as is_run,
        is_run and held >= any_value(c.needed)::integer as is_held
    from query_table(check_table) as k
    join query_table(claim_table) as c using (claim)
    group by claim, k.split
),

by_split as (
    select claim, count(*) filter (is_run) as splits, count(*) filter (is_held) as held_in
    from tallies
    where split is not null
    group by claim
)

select
    claim,
    c.statement,
    c.published,
    coalesce(t.figures, t.held || ' of ' || t.checked) as ours,
    case
        when t.is_held then 'reproduced'
        when t.is_run then 'not reproduced'
        else 'not run'
    end as verdict,
    c.rule,
    c.source,
    coalesce(s.splits, t.is_run::integer, 0) as splits,
    coalesce(s.held_in, t.is_held::integer, 0) as held_in
from query_table(claim_table) as c
left join (from tallies where split is null) as t using (claim)
left join by_split as s using (claim);
