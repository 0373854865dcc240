create or replace macro _ranks(score_table) as table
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

-- One row per method in a comparison: its mean rank over the ranked datasets.
-- @average_rank: The mean of its ranks. 1 is best, and ties share the mean.
create or replace view ranks as from _ranks('scores');

-- The view ranks for any table of dataset, method and score, given by its name.
-- A higher score is better, unless `higher` or a column higher_is_better is false.
create or replace macro ranks_of(score_table, higher := null) as table
with given_scores as (from _as_scores(score_table, higher))
from _ranks('given_scores');

-- A table of ranks as it is, or else the ranks of a table of scores.
create or replace macro _as_ranks(any_table, higher) as table
select
    study, criterion, statistic, measure, epsilon, method, average_rank, datasets,
    method_count
from _widened(any_table)
where average_rank is not null and dataset is null
union all
from ranks_of(any_table, higher := higher);
