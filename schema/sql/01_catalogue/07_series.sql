-- One row per method and criterion on one dataset and split in one study.
-- @kind: The kind of the study.
-- @runs: How many runs its statistics cover; 0 while it is unfinished.
-- @is_ranked: Whether all methods that the study has under this criterion
--     have the same splits and runs on this dataset, so that it may be ranked.
create or replace macro _series_among(of_methods) as table
with compared as (
    select
        s.series_id,
        y.name as study,
        y.kind,
        d.name as dataset,
        s.criterion,
        s.method,
        s.scored_runs as runs,
        s.split,
        -- A split that no method has finished stands in nobody's way.
        max(s.scored_runs) over rivals = 0
            or count(*) over rivals = count(distinct s.method) over (partition by y.name, s.criterion)
            and min(s.scored_runs) over rivals = max(s.scored_runs) over rivals
            as is_even
    from stored_series as s
    join stored_studies as y using (study_id)
    left join stored_datasets as d using (dataset_id)
    where of_methods is null or list_contains(of_methods, s.method)
    window rivals as (partition by y.name, d.name, s.criterion, s.split)
)
select
    * exclude (split, is_even),
    bool_and(is_even) over all_splits and max(runs) over all_splits > 0
        as is_ranked,
    split
from compared
window all_splits as (partition by study, dataset, criterion);

create or replace view series as from _series_among(null::varchar[]);

-- The view series for some methods alone, with is_ranked as if there were no others.
create or replace macro series_among(of_methods) as table from _series_among(of_methods);
