-- One row per method in a comparison: its mean rank over the ranked datasets.
-- ranks_of('t') gives the same for any table t with the columns of scores.
-- @average_rank: The mean of its ranks. 1 is best, and ties share the mean.
create or replace macro ranks_of(score_table) as table
select
    study,
    criterion,
    statistic,
    measure,
    epsilon,
    method,
    avg(rank) as average_rank,
    count(*) as datasets,
    count(*) over (partition by study, criterion, statistic, measure, epsilon)
        as method_count
from ranked_scores(score_table)
group by study, criterion, statistic, measure, epsilon, method;

create or replace view ranks as from ranks_of('scores');
