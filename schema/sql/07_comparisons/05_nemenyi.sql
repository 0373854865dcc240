create or replace macro rank_standard_error(k, n) as sqrt(k * (k + 1) / 6 / n);

create or replace macro rank_pairs(rank_table) as table
select
    a.study,
    a.criterion,
    a.statistic,
    a.measure,
    a.epsilon,
    a.method as method_a,
    b.method as method_b,
    a.datasets,
    a.method_count,
    b.average_rank - a.average_rank as rank_difference,
    rank_difference / rank_standard_error(a.method_count, a.datasets) as z
from query_table(rank_table) as a
join query_table(rank_table) as b
    on comparison_of(a) = comparison_of(b) and a.method < b.method
where a.datasets > 1;

-- The view nemenyi for a table with the columns of ranks.
create or replace macro nemenyi_pairs(rank_table) as table
select *, range_tail(abs(z) * sqrt(2), method_count) as p_value
from rank_pairs(rank_table);

-- The least difference of average ranks that is significant, for k methods on
-- n datasets.
create or replace macro critical_difference(k, n, alpha) as
range_quantile(alpha, k) / sqrt(2) * rank_standard_error(k, n);

-- One row per pair of methods in a comparison over two or more datasets:
-- Nemenyi's test, to be read only where Friedman's rejects.
-- @rank_difference: The average rank of method_b less that of method_a:
--     positive if method_a is better.
-- @z: The difference over its standard error.
-- @p_value: Allows for all the pairs of the comparison.
create or replace view nemenyi as from nemenyi_pairs('ranks');

-- The view nemenyi for any table that ranks_of takes, or gives.
create or replace macro nemenyi_of(rank_table, higher := null) as table
with given_ranks as (from _as_ranks(rank_table, higher))
from nemenyi_pairs('given_ranks');
