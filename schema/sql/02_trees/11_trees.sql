-- One row per stored tree.
-- @leaves: How many leaves it has, empty ones included.
-- @error: The share of the labelled evaluation examples that it misclassifies.
-- @unrouted: How many evaluation examples meet an unknown value on their path,
--     and so are left out of region measures.
-- @label: What its run stands for, such as a site or an imported tree's name.
create or replace view trees as
select
    t.tree_id,
    s.study,
    s.dataset,
    s.method as sampler,
    s.criterion,
    t.run,
    t.iteration,
    t.labelled,
    len(t.region_ids) as leaves,
    _error(t.predicted, p.actual, p.is_labelled) as error,
    coalesce(bit_count(t.unrouted), 0) as unrouted,
    u.label,
    s.split
from stored_trees as t
join series as s using (series_id)
join _series_splits() as p using (series_id)
join stored_units as u using (series_id, run);
