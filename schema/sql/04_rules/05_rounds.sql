-- One row per round of a suggest study. A round's dataset is called NAME@ROUND.
-- Its last tree is its own; a tree before that is the previous round's, measured
-- again on these rows, so that prevstab compares the two.
create or replace macro suggest_rounds(in_study) as table
with own_series as (from series where study = in_study and kind = 'suggest'),
own_trees as (
    select
        series_id,
        arg_max(tree_id, iteration) as tree_id,
        arg_max(labelled, iteration) as labelled,
        arg_max(len(region_ids), iteration) as leaves,
        coalesce(bit_count(bit_or(unrouted)), 0) as left_out
    from stored_trees
    where series_id in (select series_id from own_series)
    group by series_id
),
changes as (
    select
        series_id,
        any_value(score) filter (epsilon = 0) as prevstab,
        any_value(score) filter (epsilon = 5) as prevstab_5,
        any_value(score) filter (measure = 'agreement') as agreement,
        any_value(score) filter (measure = 'kappa') as kappa
    from cached_scores
    where statistic = 'prevstab' and measure <> 'balanced-region'
    group by series_id
)
select
    regexp_extract(s.dataset, '[0-9]+$')::integer as round,
    s.dataset,
    s.method,
    s.criterion,
    t.* exclude (series_id),
    c.* exclude (series_id, kappa),
    -- Those of the tree that `fit` would keep.
    coalesce(k.leaves, t.leaves) as kept_leaves,
    case when k.leaves is null then c.prevstab_5 else k.prevstab end as kept_prevstab,
    case when k.leaves is null then c.kappa else k.kappa end as kept_kappa
from own_series as s
join own_trees as t using (series_id)
left join changes as c using (series_id)
left join stored_kept_trees as k using (series_id);
