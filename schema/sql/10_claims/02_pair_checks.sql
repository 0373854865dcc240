-- The claims that rest on Table 3: DKM against entropy, and QBag against Random.
create or replace macro pair_checks(score_table) as table
with structural_scores as (
    from query_table(score_table) where measure = 'region' or statistic = 'error'
),

sampler_scores as (
    from structural_scores where method in ('qbag', 'random')
),

-- In the first, `criterion` holds the sampler, so the two sets stay apart.
both_sides as (
    from sides_of('structural_scores', 'criterion', 'dkm')
    union all
    from sides_of('sampler_scores', 'method', 'qbag')
),

duels as (
    select
        *,
        criterion not in ('entropy', 'dkm') as is_of_criteria,
        p_value <= 0.1 and z > 0 as is_won
    from _wilcoxon('both_sides')
    where datasets > 1
),

conditions as (
    select '6a' as claim, wins > losses as holds
    from duels where is_of_criteria and measure = 'region'
    union all
    select '6b', is_won
    from duels where statistic = 'error' and criterion in ('qbag', 'bootlv')
    union all
    select '7a', is_won
    from duels where not is_of_criteria and statistic = 'finalstab'
    union all
    select '7b', not is_won
    from duels where not is_of_criteria and statistic = 'prevstab'
)

select *, null::varchar as figure from conditions;
