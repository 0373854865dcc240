-- One row per learner, from series on tables whose groups were shuffled: how
-- alike their trees are on average, and the least that any of them agree.
create or replace macro _chance_stability(series_ids, at_epsilon) as table
select
    criterion,
    _exact_mean(region_stability) as chance_stability,
    _exact_mean(agreement) as chance_agreement,
    min(agreement) as chance_low,
    count(*) as shuffles
from series_stability(series_ids, at_epsilon := at_epsilon)
group by criterion;
