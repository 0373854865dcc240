-- One row per rule of some series: a region that stands for its equivalents.
-- Its share is of the runs that hold one of them. Coverage and accuracy are its
-- own, on the evaluation set; a region with no example there is left out.
create or replace macro series_rules(
    series_ids, at_epsilon := 0, at_iteration := null, min_share := 0
) as table
with rule_trees as (from _one_tree_a_run(series_ids, at_iteration)),
candidates as materialized (
    from _recurring_regions('rule_trees', at_epsilon)
    where held / run_count >= min_share
        and (held > 1 or run_count = 1 or min_share = 0)
),
kept as (
    select unnest(_representatives(list(
        list_prepend(key_id, neighbours)
        order by held desc, held_exactly desc, thresholds
    ))) as key_id
    from candidates
    group by series_id, class_code, attributes, outcomes
),
measured as (
    select
        k.key_id,
        r.support::bigint as support,
        _accuracy(r.cover, r.members, r.class_code, p.actual, p.is_labelled)
            as accuracy
    from kept as k
    join stored_regions as r on r.region_id = k.key_id
    join _series_splits() as p using (series_id)
    where r.support > 0
),
described as (
    select *, _vocabulary() as words
    from measured
    left join candidates using (key_id)
    left join series using (series_id)
    left join (
        select series_id, study_id, dataset_id, example_count from _series_splits()
    ) using (series_id)
    left join _class_names() using (study_id, dataset_id, class_code)
    left join _first_attributes() using (dataset_id)
)
select
    study,
    dataset,
    criterion,
    method,
    at_epsilon::double as epsilon,
    _rule_text(attributes, outcomes, thresholds, first_attribute, words) as rule,
    class,
    held / run_count as share,
    support / example_count as coverage,
    accuracy,
    held,
    run_count as runs,
    support,
    key_id as region_id,
    split
from described;

-- The rules of each run's last tree.
create or replace macro rules_at(
    at_epsilon, in_study := null, in_dataset := null
) as table
from series_rules(_series_ids(in_study, in_dataset), at_epsilon := at_epsilon);
