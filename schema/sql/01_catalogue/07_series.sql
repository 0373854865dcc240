-- One row per method and criterion on one dataset and split in one study.
-- @kind: The kind of the study.
-- @runs: How many runs its statistics cover; 0 while it is unfinished.
-- @is_ranked: Whether all the study's methods have the same splits and runs on
--     this dataset under this criterion, so that it may enter a ranking.
create or replace view series as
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
            or count(*) over rivals = len(y.methods)
            and min(s.scored_runs) over rivals = max(s.scored_runs) over rivals
            as is_even
    from stored_series as s
    join stored_studies as y using (study_id)
    left join stored_datasets as d using (dataset_id)
    window rivals as (partition by y.name, d.name, s.criterion, s.split)
)
select
    * exclude (split, is_even),
    bool_and(is_even) over all_splits and max(runs) over all_splits > 0
        as is_ranked,
    split
from compared
window all_splits as (partition by study, dataset, criterion);
