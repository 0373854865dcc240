-- One row per claim. It is "not run" until all its conditions can be checked,
-- and then "reproduced" if as many hold as its rule needs.
create or replace macro judged_claims(claim_table, check_table) as table
with tallies as (
    select
        claim,
        count(*) as checked,
        count(*) filter (holds) as held,
        string_agg(figure, ', ' order by figure) as figures
    from query_table(check_table)
    group by claim
)

select
    claim,
    c.statement,
    c.published,
    coalesce(t.figures, t.held || ' of ' || t.checked) as ours,
    case
        when coalesce(t.checked, 0) < c.conditions::integer then 'not run'
        when t.held >= c.needed::integer then 'reproduced'
        else 'not reproduced'
    end as verdict,
    c.rule,
    c.source
from query_table(claim_table) as c
left join tallies as t using (claim);
