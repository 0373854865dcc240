-- One row per example labelled in a run. A bootstrap repeats some.
-- @iteration: The first tree to be grown on it; 1 for the initial set.
create or replace view selections as
select
    s.study,
    s.dataset,
    s.method as sampler,
    s.criterion,
    t.run,
    t.iteration,
    unnest(t.added_examples) as example,
    s.split
from stored_trees as t
join series as s using (series_id);
