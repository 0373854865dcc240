-- One row per pair of methods: the rank sums of their differences over the
-- datasets. As in Demsar (2006), zero differences are ranked and then split
-- between the two sums, after one is dropped if their number is odd.
create or replace macro signed_rank_sums(score_table) as table
with contenders as (
    select
        *,
        dense_rank() over (order by comparison, method) as contender
    from complete_scores(score_table)
),

leads as (
    select
        (a.contender << 31) + b.contender as pair,
        lead_over(a.score, b.score, a.higher_is_better) as lead,
        float_noise(a.score, b.score) as noise
    from contenders as a
    join contenders as b on a.block = b.block and a.contender < b.contender
),

magnitudes as (
    select
        pair as block,
        sign(lead) as side,
        abs(lead) as amount,
        case when lead = 0 then 0 else noise end as noise
    from leads
),

-- Dropping a zero lowers every rank above the zeros by one.
sides as (
    select
        block as pair,
        count(*) as datasets,
        count(*) filter (side > 0) as wins,
        count(*) filter (side = 0) as ties,
        count(*) filter (side < 0) as losses,
        ties % 2 as dropped,
        ties - dropped as zeros,
        zeros * (zeros + 1) / 4 as half_of_zeros,
        sum(case when side > 0 then rank else 0 end) - wins * dropped
            + half_of_zeros as rank_sum_a,
        sum(case when side < 0 then rank else 0 end) - losses * dropped
            + half_of_zeros as rank_sum_b,
        _pooled_mean(side * amount) as difference,
        coalesce(list(rank) filter (side <> 0), []) as undropped_ranks
    from mid_ranks('magnitudes')
    group by block
),

labels as (
    select distinct
        contender, study, criterion, statistic, measure, epsilon, method
    from contenders
)

select
    a.* exclude (contender, method),
    a.method as method_a,
    b.method as method_b,
    s.* exclude (pair, dropped, undropped_ranks),
    list_sort(list_transform(
        s.undropped_ranks, lambda rank_: (2 * (rank_ - s.dropped))::integer
    )) as doubled_ranks
from sides as s
join labels as a on a.contender = s.pair >> 31
join labels as b on b.contender = s.pair % (1::bigint << 31);
