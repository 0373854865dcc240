-- What the trees of a series have in common: rules, tests, and their stability in all.

-- One tree of each run of some series: at an iteration, or if null the last.
create or replace macro _one_tree_a_run(series_ids, at_iteration) as table
with chosen_trees as (
    select series_id, run, tree_id, region_ids, node_attributes, node_thresholds, node_sides
    from _scored_trees(series_ids)
    qualify iteration = coalesce(at_iteration, max(iteration) over (partition by series_id, run))
)
select *, series_id as scope, count(*) over (partition by series_id) as run_count from chosen_trees;

-- One row per distinct region of such trees and leaf that is equivalent to it,
-- its own included: that leaf's tree, its region and, as `other_key`, its key.
-- If `only_tree` is not null, there are rows for that tree's regions alone.
create or replace macro _equivalent_leaves(tree_table, at_epsilon, only_tree) as table
with rule_keys as materialized (from _keyed_regions(tree_table, only_held := true)),
holdings as materialized (
    select 0 as bag_id, shape_id, key_id, region_id, tree_id
    from _keyed_leaves(tree_table, 'rule_keys')
),
wanted_keys as materialized (
    select distinct bag_id, shape_id, key_id from holdings where coalesce(tree_id = only_tree, true)
),
rule_boxes as materialized (from _boxes(tree_table, 'rule_keys', at_epsilon, false))
select key_id, other.tree_id, other.region_id, other.key_id as other_key
from _near_pairs('wanted_keys', 'holdings', 'rule_boxes', at_epsilon)
union all
select key_id, tree_id, region_id, key_id
from holdings
semi join wanted_keys using (key_id);

-- One row per leaf of a tree: the share of its series' runs that hold an equivalent region at the
-- same iteration, and its accuracy on the labelled evaluation examples.
create or replace macro region_recurrence(tree, at_epsilon := 0) as table
with peer_trees as materialized (
    select series_id, t.run, t.tree_id, t.region_ids, 0 as scope
    from stored_trees as t
    join (from stored_trees where tree_id = tree) using (series_id, iteration)
),
counted as (
    select
        any_value(region_id) filter (tree_id = tree and other_key = key_id) as region_id,
        count(distinct tree_id) as held
    from _equivalent_leaves('peer_trees', at_epsilon, tree)
    group by key_id
),
own_regions as (
    from _regions_of('peer_trees')
    where region_id in (select unnest(region_ids) from peer_trees where tree_id = tree)
)
select
    region_id,
    held / (select count(*) from peer_trees) as share,
    held,
    (select count(*) from peer_trees) as runs,
    accuracy
from counted
left join _accuracies('own_regions', (select [any_value(series_id)] from peer_trees))
    using (region_id);

-- Nearness is not transitive, so merging is greedy: going from best to worst, a
-- candidate is dropped if it is near one that was kept. This gives those dropped,
-- from rows (better, worse) of near candidates. Each round keeps all that have
-- no better neighbour left, which comes to the same.
create or replace macro _outranked(near_table) as table
with recursive contest (better, worse) as (
    select better, worse from query_table(near_table)
    union all
    (
        with undecided as materialized (from contest where better is not null),
        beaten as materialized (
            select distinct worse from undecided where better not in (select worse from undecided)
        )
        select null, worse from beaten
        union all
        from undecided where better not in (from beaten) and worse not in (from beaten)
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
        c.*, t.run_count,
        row_number() over (order by held desc, held_exactly desc, r.thresholds) as priority
    from counted as c
    join _regions_of('rule_trees') as r using (region_id)
    join (select distinct series_id, run_count from rule_trees) as t using (series_id)
    where held / run_count >= min_share and (held > 1 or run_count = 1 or min_share = 0)
),
near_candidates as (
    select least(a.priority, b.priority) as better, greatest(a.priority, b.priority) as worse
    from equivalents as e
    join candidates as a on a.key_id = e.key_id
    join candidates as b on b.key_id = e.other_key
    where e.key_id < e.other_key
),
kept as materialized (
    select r.*, c.held, c.run_count
    from candidates as c
    join _regions_of('rule_trees') as r using (region_id)
    where r.support > 0 and c.priority not in (from _outranked('near_candidates'))
),
-- Materialized, or else each join would copy the vocabulary to every row.
described as materialized (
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
    study, dataset, criterion, method, at_epsilon::double as epsilon,
    _rule_text(attributes, outcomes, thresholds, first_attribute, words) as rule,
    class,
    held / run_count as share,
    support / example_count as coverage,
    accuracy, held, run_count as runs, support::bigint as support, region_id, split
from (select *, _vocabulary() as words from described);

-- The rules of each run's last tree.
create or replace macro rules_at(at_epsilon, in_study := null, in_dataset := null) as table
from series_rules(_series_ids(in_study, in_dataset), at_epsilon := at_epsilon);

-- The greedy merging of rules, for thresholds. The candidates come best first, each
-- as [threshold, lowest, highest], and are near all that lie between those two.
create or replace macro _spaced_thresholds(candidates) as
list_reduce(
    candidates,
    lambda kept, candidate: case
        when len(list_filter(
            kept, lambda cut: cut >= candidate[2] and cut <= candidate[3]
        )) > 0 then kept
        else list_append(kept, candidate[1])
    end,
    []::double[]
);

-- One row per attribute and threshold that the trees of some series test, with the share of runs
-- that do. Thresholds within epsilon are merged as rules are. A test of one nominal value against
-- the others has that `value` instead, and one of a set has a row for each of its values.
create or replace macro series_split_usage(
    series_ids, at_epsilon := 0, at_iteration := null
) as table
with nodes as materialized (
    from (
        select
            series_id, run, run_count,
            unnest(node_attributes) as position,
            unnest(node_thresholds) as threshold,
            unnest(node_sides)[2:] as members,
            generate_subscripts(node_attributes, 1) = 1 as is_root
        from _one_tree_a_run(series_ids, at_iteration)
    )
    where position >= 0
),
tests as materialized (
    select
        * exclude (threshold, members),
        unnest(case when len(members) > 0 then members else [threshold] end) as threshold
    from nodes
),
by_attribute as (
    select
        series_id, position, run_count,
        count(distinct run) / run_count as attribute_share,
        (count(*) filter (is_root)) / run_count as root_share
    from nodes
    group by series_id, position, run_count
),
reaches as (
    select
        p.series_id, position,
        case when a.nominal_values is null then _reach(p.span, at_epsilon) else 0 end as reach
    from (
        select series_id, dataset_id, unnest(spans) as span,
            generate_subscripts(spans, 1) - 1 as position
        from _series_splits()
        where series_id in (select unnest(series_ids))
    ) as p
    join stored_attributes as a using (dataset_id, position)
),
-- The equivalents of a threshold are a range of its attribute's sorted tests.
ranged as (
    select
        series_id, position, threshold,
        count(*) over nearby as uses,
        count(distinct run) over nearby as held,
        min(threshold) over nearby as lowest,
        max(threshold) over nearby as highest
    from tests
    join reaches using (series_id, position)
    window nearby as (
        partition by series_id, position order by threshold
        range between reach preceding and reach following
    )
),
near as materialized (select *, count(*) as exact_uses from ranged group by all),
kept as (
    from near where lowest is not distinct from highest
    union all
    from near
    semi join (
        select
            series_id, position,
            unnest(_spaced_thresholds(list(
                [threshold, lowest, highest] order by held desc, exact_uses desc, threshold
            ))) as threshold
        from near
        where lowest < highest
        group by series_id, position
    ) using (series_id, position, threshold)
)
select
    s.study, s.dataset, s.criterion, s.method, at_epsilon::double as epsilon, a.name as attribute,
    case when v.value is null then n.threshold end as threshold,
    n.held / b.run_count as share,
    b.attribute_share, b.root_share, n.uses, b.run_count as runs, v.value, s.split,
    case when a.is_date then _number_text(n.threshold, true) end as date
from kept as n
join by_attribute as b using (series_id, position)
join series as s using (series_id)
join stored_series using (series_id)
join stored_attributes as a using (dataset_id, position)
left join _nominal_values() as v
    on v.dataset_id = a.dataset_id and v.position = a.position and v.code = n.threshold;

-- One row per series of a resample study: how alike its trees are. Those that
-- grow two trees a run compare the two; the others compare all pairs of runs.
-- Recall, precision and rare_stability are of the rare class alone.
create or replace macro series_stability(series_ids, at_epsilon := 0) as table
with shapes as materialized (
    select
        series_id,
        case when max(iteration) > 1 then 'prevstab' else 'runstab' end as statistic,
        any_value(example_count) as evaluated,
        _exact_mean(_error(predicted, actual, is_labelled)) as error,
        avg(len(region_ids)) as leaves,
        avg(coalesce(bit_count(unrouted), 0)) as left_out,
        avg(_is_one_class(predicted, example_count, is_ranking)::integer) as one_class_share
    from _scored_trees(series_ids)
    group by series_id
),
region_trees as materialized (from _region_trees(series_ids)),
judged_classes as materialized (from _judged_classes(series_ids)),
region_shares as materialized (
    from _region_shares(
        'region_trees', 'judged_classes', list_distinct([0, at_epsilon]), ['prevstab', 'runstab']
    )
),
all_shares as (
    from region_shares
    union all
    select r.* replace ('rare-region' as measure)
    from region_shares as r
    join region_trees as t using (tree_id)
    join judged_classes as c using (series_id, class_code)
    where c.is_rare
),
tree_scores as (from _mean_shares('region_trees', 'all_shares')),
stabilities as (
    select
        series_id,
        any_value(score) filter (measure = 'region' and epsilon = 0) as exact_stability,
        any_value(score) filter (measure = 'region' and epsilon = at_epsilon) as region_stability,
        any_value(score) filter (measure = 'balanced-region' and epsilon = at_epsilon)
            as balanced_stability,
        any_value(score) filter (measure = 'rare-region' and epsilon = at_epsilon)
            as rare_stability,
        any_value(score) filter (measure = 'agreement') as agreement,
        any_value(score) filter (measure = 'kappa') as kappa
    from (
        from _scores_of('tree_scores')
        union all by name
        from cached_scores where epsilon is null
    )
    join shapes using (series_id, statistic)
    group by series_id
),
rare_counts as (select * replace (is_rare as is_focus) from _tree_class_counts(series_ids)),
rare_scores as (
    select
        unit.series_id,
        _exact_mean(m."balanced-error") as balanced_error,
        _exact_mean(m.recall) as recall,
        _exact_mean(m."precision") as "precision"
    from _class_means('rare_counts') as m
    group by unit.series_id
),
sizes as (
    select
        series_id,
        1 - max(size) / nullif(sum(size), 0) as majority_error,
        any_value(class) filter (is_rare) as rare_class,
        any_value(size) filter (is_rare) / nullif(sum(size), 0) as rare_share
    from judged_classes
    group by series_id
)
select
    s.study, s.dataset, s.criterion, s.method, s.runs, at_epsilon::double as epsilon,
    l.region_stability, l.exact_stability, l.agreement, l.kappa, h.error,
    c.majority_error, h.leaves, h.evaluated, h.left_out, l.balanced_stability,
    f.balanced_error, c.rare_class, c.rare_share, f.recall, f."precision",
    l.rare_stability, h.one_class_share, s.split, d.group_column, d.time_column
from shapes as h
join series as s using (series_id)
join stored_datasets as d on d.name = s.dataset
left join sizes as c using (series_id)
left join rare_scores as f using (series_id)
left join stabilities as l using (series_id);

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
    s.dataset, s.method, s.criterion,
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

-- One row per learner, from series on tables whose groups were shuffled: how
-- alike their trees are on average, and the least that any of them agree.
create or replace macro _chance_stability(series_ids, at_epsilon) as table
select
    criterion,
    _exact_mean(region_stability) as chance_stability,
    _exact_mean(agreement) as chance_agreement,
    min(agreement) as chance_low,
    count(*) as shuffles
from series_stability(series_ids, at_epsilon := at_epsilon)
group by criterion;
