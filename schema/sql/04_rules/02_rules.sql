-- Nearness is not transitive, so merging is greedy: going from best to worst, a
-- candidate is dropped if it is near one that was kept. This gives those dropped,
-- from rows (better, worse) of near candidates. Each round keeps all that have
-- no better neighbour left, which comes to the same.
create or replace macro _outranked(rival_table) as table
with recursive contest (better, worse) as (
    select better, worse from query_table(rival_table)
    union all
    (
        with undecided as materialized (from contest where better is not null),
        beaten as materialized (
            select distinct worse from undecided
            where better not in (select worse from undecided)
        )
        select null, worse from beaten
        union all
        from undecided
        where better not in (from beaten) and worse not in (from beaten)
    )
)
select worse from contest where better is null;

-- One row per rule of some series: a region that stands for its equivalents.
-- Its share is of the runs that hold one of them. Coverage and accuracy are its
-- own, on the evaluation set; a region with no example there is left out.
create or replace macro series_rules(
    series_ids, at_epsilon := 0, at_iteration := null, min_share := 0
) as table
with rule_trees as materialized (from _one_tree_a_run(series_ids, at_iteration)),
equivalents as materialized (from _equivalent_leaves('rule_trees', at_epsilon, null)),
counted as (
    select
        key_id,
        min(region_id) filter (other_key = key_id) as region_id,
        count(*) filter (other_key = key_id) as held_exactly,
        count(distinct tree_id) as held
    from equivalents
    group by key_id
),
candidates as materialized (
    select
        c.*,
        t.run_count,
        row_number() over (order by held desc, held_exactly desc, r.thresholds)
            as standing
    from counted as c
    join _regions_of('rule_trees') as r using (region_id)
    join (select distinct series_id, run_count from rule_trees) as t using (series_id)
    where held / run_count >= min_share
        and (held > 1 or run_count = 1 or min_share = 0)
),
rivals as (
    select
        least(a.standing, b.standing) as better,
        greatest(a.standing, b.standing) as worse
    from equivalents as e
    join candidates as a on a.key_id = e.key_id
    join candidates as b on b.key_id = e.other_key
    where e.key_id < e.other_key
),
kept as materialized (
    select r.*, c.held, c.run_count
    from candidates as c
    join _regions_of('rule_trees') as r using (region_id)
    where r.support > 0 and c.standing not in (from _outranked('rivals'))
),
described as (
    select *, _vocabulary() as words
    from kept
    left join _accuracies('kept', series_ids) using (region_id)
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
    support::bigint as support,
    region_id,
    split
from described;

-- The rules of each run's last tree.
create or replace macro rules_at(
    at_epsilon, in_study := null, in_dataset := null
) as table
from series_rules(_series_ids(in_study, in_dataset), at_epsilon := at_epsilon);
