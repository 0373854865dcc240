-- One row per study, with all that is needed to repeat it.
-- @kind: active, cv, ensembles, resample, null, suggest, trees or scores.
-- @seed: The seed from which every random choice follows.
-- @settings: Its fixed settings, as a JSON object.
-- @methods: The methods that it compares.
-- @criteria: The split criteria that it covers.
-- @runs: How many runs each method should have: folds or trials in some kinds.
-- @package_version: The release of alstab that started it.
-- @created_at: When it was started, in UTC.
-- @splits: How many evaluation splits it is repeated on.
create or replace view studies as
select
    name as study,
    kind,
    seed,
    settings,
    methods,
    criteria,
    runs,
    package_version,
    created_at,
    splits
from stored_studies;
