-- A comparison is one study, criterion, statistic, measure and epsilon. These
-- macros take the name of a table with the columns of `scores`.

-- Equal for the rows of one comparison, though some of its parts may be null.
create or replace macro comparison_of(t) as
to_json([t.study, t.criterion, t.statistic, t.measure, t.epsilon::varchar])
    ::varchar;

create or replace macro _widened(any_table) as table
from query_table(any_table)
union all by name
select
    null::varchar as study, null::varchar as criterion, null::varchar as statistic,
    null::varchar as measure, null::double as epsilon, null::varchar as dataset,
    null::varchar as method, null::double as score, null::boolean as higher_is_better,
    null::boolean as is_ranked, null::double as average_rank, null::bigint as datasets,
    null::bigint as method_count
where false;

-- A table with at least dataset, method and score, with all the columns that a
-- comparison needs. Unless it has higher_is_better, `higher` says which way is.
create or replace macro _as_scores(score_table, higher) as table
select
    study, criterion, statistic, measure, epsilon, dataset, method,
    case
        when count(*) over (
            partition by study, criterion, statistic, measure, epsilon, dataset, method
        ) = 1 then score::double
        else error('A method has two scores on one dataset. Average them, or filter.')
    end as score,
    coalesce(higher, higher_is_better, true) as higher_is_better,
    coalesce(is_ranked, true) as is_ranked
from _widened(score_table)
where average_rank is null or dataset is not null;

-- The rows of those datasets on which every method has a score. `block`
-- numbers the datasets of all the comparisons.
create or replace macro complete_scores(score_table) as table
with keyed_scores as (
    select *, comparison_of(s) as comparison
    from query_table(score_table) as s
    where is_ranked
)

select *, dense_rank() over (order by comparison, dataset) as block
from keyed_scores
qualify
    count(case when isfinite(score) then 1 end)
        over (partition by comparison, dataset)
    = count(distinct method) over (partition by comparison);

-- The same rows, each with its rank on its dataset. 1 is best.
create or replace macro ranked_scores(score_table) as table
with oriented_scores as (
    select
        *,
        case when higher_is_better then -score else score end as amount,
        float_noise(score, 0) as noise
    from complete_scores(score_table)
)

select * exclude (comparison, block, amount, noise)
from mid_ranks('oriented_scores');

-- Scores of two methods, or of two criteria, relabelled as the methods 'a' and
-- 'b'. `side` says which column they differ in; the other becomes `criterion`.
create or replace macro sides_of(score_table, side, name_a) as table
select * replace (
    case when side = 'method' then criterion else method end as criterion,
    case
        when name_a = case when side = 'method' then method else criterion end
            then 'a'
        else 'b'
    end as method
)
from query_table(score_table);
