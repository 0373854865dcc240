create or replace macro _series_among(of_methods) as table
with totals as (
    select
        s.series_id,
        y.name as study,
        y.kind,
        d.name as dataset,
        s.criterion,
        s.method,
        s.scored_runs as runs,
        s.split,
        sum(s.scored_runs) over (partition by y.name, d.name, s.criterion, s.method) as total
    from stored_series as s
    join stored_studies as y using (study_id)
    left join stored_datasets as d using (dataset_id)
    where of_methods is null or list_contains(of_methods, s.method)
),
levels as (
    select
        * exclude (total, most),
        bool_or(total = most and most > 0) over (partition by study, criterion, method) as is_level
    from (select *, max(total) over (partition by study, dataset, criterion) as most from totals)
),
rivals as (
    select
        * exclude (is_level),
        is_level or count(distinct method) filter (is_level) over (partition by study, criterion) < 2
            as is_rival
    from levels
),
compared as (
    select
        *,
        -- A split that no method has finished stands in nobody's way.
        is_rival and (
            max(runs) over one_split = 0
            or count(*) over one_split
                = count(distinct method) over (partition by study, criterion, is_rival)
            and min(runs) over one_split = max(runs) over one_split
        ) as is_even
    from rivals
    window one_split as (partition by study, dataset, criterion, split, is_rival)
)
select
    * exclude (split, is_even, is_rival),
    bool_and(is_even) over all_splits and max(runs) over all_splits > 0
        as is_ranked,
    split
from compared
window all_splits as (partition by study, dataset, criterion, is_rival);

-- One row per method and criterion on one dataset and split in one study.
-- @kind: The kind of the study.
-- @runs: How many runs its statistics cover; 0 while it is unfinished.
-- @is_ranked: Whether all methods that the study has under this criterion
--     have the same splits and runs on this dataset, so that it may be ranked. A
--     method that is behind two others on every dataset is left out.
create or replace view series as from _series_among(null::varchar[]);

-- The view series for some methods alone, with is_ranked as if there were no others.
create or replace macro series_among(of_methods) as table from _series_among(of_methods);
