-- Each tree's statistics, their averages over runs and splits, and any two trees compared.

create or replace macro _is_higher_better(statistic) as
statistic not in ('error', 'balanced-error', 'log-loss', 'size', 'overlap', 'seconds');

-- The statistics of each `unit`, a tree or a fold, that follow from its classes'
-- counts. To add one, add its column here and its entry in alstab/registry.py.
--
-- The table has a row for each unit and group of classes: how many examples are
-- in it (size), are predicted to be (called), and both (found). `is_class` marks the
-- groups that balanced error averages, and `is_focus` those that the rest do.
-- Groups may overlap, but those with `is_class` hold each example once.
-- A group with no example has no recall, and one never called the precision 0.
create or replace macro _class_means(count_table) as table
select
    unit,
    _exact_mean(case when is_class then 1 - found / nullif(size, 0) end) as "balanced-error",
    _exact_mean(case when is_focus then found / nullif(size, 0) end) as recall,
    _exact_mean(case when is_focus then found / greatest(called, 1) end) as "precision",
    _exact_mean(case when is_focus then 2 * found / (size + called) end) as f1
from query_table(count_table)
group by unit;

-- The same, a row for each.
create or replace macro _class_statistics(count_table) as table
from _class_means(count_table) as means
unpivot (score for statistic in (columns(* exclude (unit))));

-- Agreement and Cohen's kappa for each row (tree_id, other_id) of a table.
-- Kappa is 0 if both trees give all examples one class: chance explains that.
create or replace macro _pair_agreement(tree_table, pair_table) as table
with profiles as materialized (
    -- Class 0 is counted by subtraction, since the bitmaps' padding looks like it.
    select
        * exclude (later_counts),
        [example_count - coalesce(list_sum(later_counts), 0)] || later_counts as class_counts
    from (
        select tree_id, example_count, predicted, list_transform(
            range(1, class_count), lambda code: bit_count(_having_class(predicted, code))::double
        ) as later_counts
        from query_table(tree_table)
    )
),
compared as (
    select
        p.*,
        1 - bit_count(_differences(a.predicted, b.predicted)) / a.example_count as agreement,
        list_dot_product(a.class_counts, b.class_counts)
            / (a.example_count * a.example_count) as by_chance
    from query_table(pair_table) as p
    join profiles as a on a.tree_id = p.tree_id
    join profiles as b on b.tree_id = p.other_id
)
select
    * exclude (by_chance),
    case when by_chance < 1 then (agreement - by_chance) / (1 - by_chance) else 0 end as kappa
from compared;

-- One row per tree and statistic, in three parts. Curves and scores average them.

create or replace macro _region_trees(series_ids) as table
select
    series_id, run, iteration, labelled, tree_id,
    scope, cohort, example_count, region_ids, unrouted,
    _is_one_class(predicted, example_count, is_ranking) as is_one_class
from _scored_trees(series_ids)
where len(region_ids) > 0;

create or replace macro _tree_region_scores(series_ids, epsilons, wanted, measures) as table
with region_trees as materialized (from _region_trees(series_ids)),
wanted_classes as (
    from _actual_classes(series_ids) where list_contains(measures, 'balanced-region')
),
region_shares as (
    from _region_shares('region_trees', 'wanted_classes', epsilons, wanted)
    where list_contains(measures, measure)
)
from _mean_shares('region_trees', 'region_shares');

create or replace macro _tree_prediction_scores(series_ids) as table
with predicting_trees as materialized (
    select
        series_id, run, iteration, labelled, tree_id, cohort, example_count, class_count, predicted,
        _error(predicted, actual, is_labelled) as error,
        nullif(len(region_ids), 0)::double as size
    from _scored_trees(series_ids)
),
agreement_pairs as (
    from _pairs_in_runs('predicting_trees')
    union all
    select 'runstab', a.tree_id, b.tree_id
    from predicting_trees as a
    join predicting_trees as b using (series_id, cohort, iteration)
    where a.run < b.run
),
-- A tree's runstab is its mean with its cohort's other trees at the same iteration.
by_tree as (
    select tree_id, statistic, _exact_mean(p.agreement) as agreement, _exact_mean(p.kappa) as kappa
    from (
        select * replace (unnest(
            case when statistic = 'runstab' then [tree_id, other_id] else [tree_id] end
        ) as tree_id)
        from _pair_agreement('predicting_trees', 'agreement_pairs')
    ) as p
    group by tree_id, statistic
),
scored as (
    select tree_id, statistic, measure, null::double as epsilon, score
    from by_tree
    unpivot (score for measure in (agreement, kappa))
    union all
    select tree_id, statistic, null, null, score
    from predicting_trees
    unpivot (score for statistic in (error, size))
)
select t.series_id, t.run, t.iteration, t.labelled, s.* exclude (tree_id)
from scored as s
join predicting_trees as t using (tree_id);

-- One row per tree and class that occurs, for _class_statistics.
create or replace macro _tree_class_counts(series_ids) as table
select
    {'series_id': series_id, 'run': run, 'iteration': iteration, 'labelled': labelled} as unit,
    c.is_rare, true as is_class,
    c.is_rare or not c.has_focus as is_focus,
    c.size,
    bit_count(_having_class(t.predicted, c.class_code) & t.is_labelled) as called,
    bit_count(_having_class(t.predicted, c.class_code) & c.mask) as found
from _scored_trees(series_ids) as t
join _judged_classes(series_ids) as c using (series_id)
where c.size > 0;

create or replace macro _tree_class_scores(series_ids, wanted) as table
with class_counts as (from _tree_class_counts(series_ids))
select unnest(unit), statistic, null::varchar as measure, null::double as epsilon, score
from _class_statistics('class_counts')
where wanted is null or list_contains(wanted, statistic);

-- The standard error of a mean over runs. Runstab is a mean over pairs of runs,
-- whose jackknife comes to a multiple of the figure for each run's own mean.
-- Under --disjoint each pair's value comes twice, which takes the root of that multiple.
create or replace macro _standard_error(statistic, x, is_disjoint := false) as
sqrt(
    case
        when min(x) = max(x) then 0
        else greatest(_exact_sum(x * x) - _exact_sum(x) * _exact_mean(x), 0)
    end / nullif(count(x) - 1, 0) / count(x)
) * case
    when statistic = 'runstab'
        then (2 * (count(x) - 1) / nullif(count(x) - 2, 0))
            ^ case when is_disjoint then 0.5 else 1 end
    else 1
end;

-- Rows of cached_curves, from a table of tree scores.
create or replace macro _curves_of(tree_score_table) as table
select
    series_id, statistic, measure, epsilon, iteration,
    round(avg(t.labelled))::integer as labelled,
    _exact_mean(t.score) as score,
    _standard_error(statistic, t.score, is_disjoint := series_id in (from _disjoint_series()))
        as standard_error
from query_table(tree_score_table) as t
group by series_id, statistic, measure, epsilon, iteration;

-- Rows of cached_scores: of the n points where a statistic is defined, point i
-- has the weight 2i / (n(n + 1)). Prevstab's first point is iteration 2.
create or replace macro _scores_of(tree_score_table) as table
with by_run as (
    select
        series_id, statistic, measure, epsilon, _exact_sum(point * score) / sum(point) as run_score
    from (
        select *, iteration - (statistic = 'prevstab')::integer as point
        from query_table(tree_score_table)
    )
    group by series_id, statistic, measure, epsilon, run
)
select
    series_id, statistic, measure, epsilon,
    _exact_mean(run_score) as score,
    _standard_error(statistic, run_score, is_disjoint := series_id in (from _disjoint_series()))
        as standard_error
from by_run
group by series_id, statistic, measure, epsilon;

-- The list is sorted so that the order of the rows cannot change a digit.
create or replace macro _pooled_mean(x) as list_avg(list_sort(list(x)));

-- Scores with their splits pooled, from a table with the columns of cached_scores.
-- It may lack measure, epsilon and standard_error. It may also have the columns of
-- cached_curves, or `folds` to count in place of runs.
create or replace macro _pooled_splits(score_table) as table
select
    s.study, s.dataset, s.criterion, s.method, c.statistic, c.measure, c.epsilon, c.iteration,
    round(avg(c.labelled))::integer as labelled,
    _pooled_mean(c.score) as score,
    -- The spread of the splits' scores includes the runs' noise, so it is at least that.
    sqrt(greatest(
        list_var_samp(list_sort(list(c.score) filter (isfinite(c.score)))),
        _pooled_mean(c.standard_error * c.standard_error)
    ) / count(c.score)) as standard_error,
    sum(coalesce(c.folds, s.runs))::integer as runs,
    _is_higher_better(c.statistic) as higher_is_better,
    s.is_ranked,
    count(*)::integer as splits
from (
    from query_table(score_table)
    union all by name
    select
        null::varchar as measure, null::double as epsilon, null::double as standard_error,
        null::integer as iteration, null::integer as labelled, null::integer as folds
    where false
) as c
join series as s using (series_id)
where c.folds is null or s.runs > 0
group by
    s.study, s.dataset, s.criterion, s.method, s.is_ranked,
    c.statistic, c.measure, c.epsilon, c.iteration;

-- The view scores, from a table with the columns of cached_scores.
create or replace macro series_scores(cache_table) as table
select * exclude (iteration, labelled) from _pooled_splits(cache_table);

-- The view curves, from a table with the columns of cached_curves.
create or replace macro series_curves(cache_table) as table
select * exclude (higher_is_better, is_ranked) from _pooled_splits(cache_table);

-- Rows of cached_overlaps: of the rows that a sampler has chosen up to an iteration,
-- the share that another run of the cohort has chosen too. The nth run to choose a
-- row comes to share it with n - 1 others, so no pair of runs need be compared.
create or replace macro _overlaps_of(series_ids) as table
with batches as materialized (
    select
        series_id, cohort, iteration, labelled, added_examples,
        count(distinct run) over (partition by series_id, cohort) - 1 as peer_count
    from _scored_trees(series_ids)
    where iteration > 1 and len(added_examples) > 0
),
choices as (
    select
        series_id, iteration,
        row_number() over (partition by series_id, cohort, example order by iteration) - 1
            as earlier
    from (select series_id, cohort, iteration, unnest(added_examples) as example from batches)
),
by_iteration as (
    select series_id, iteration, 2 * sum(earlier) as shared, count(*) as chosen
    from choices
    group by series_id, iteration
)
select
    series_id, iteration, b.labelled,
    sum(shared) over cumulative / (b.peer_count * sum(chosen) over cumulative) as score
from by_iteration
join (
    select
        series_id, iteration, round(avg(labelled))::integer as labelled,
        max(peer_count) as peer_count
    from batches
    group by series_id, iteration
) as b using (series_id, iteration)
where b.peer_count > 0
window cumulative as (partition by series_id order by iteration);

-- As the view curves, for the statistic overlap of active studies.
create or replace macro overlap_curves() as table
with points as (select *, 'overlap' as statistic from cached_overlaps)
from series_curves('points');

-- As the view scores, for the curves of overlap_curves.
create or replace macro overlap_scores() as table
with means as (
    select
        series_id, 'overlap' as statistic,
        _exact_sum((iteration - 1) * o.score) / sum(iteration - 1) as score
    from cached_overlaps as o
    group by series_id
)
from series_scores('means');

-- The standard error of a mean over datasets. These are fixed and their runs
-- independent, so the variances add.
create or replace macro error_of_mean(x_error) as
case when count(x_error) = count(*) then sqrt(sum(x_error ^ 2)) / count(*) end;

-- Curves and scores that are not cached, with the columns of the caches. Without
-- `statistics`, each gives all that it has.

-- Region stability by iteration, for a list of series ids and one of epsilons.
create or replace macro region_curves(
    series_ids, epsilons, statistics := null, measures := ['region']
) as table
with tree_scores as (from _tree_region_scores(series_ids, epsilons, statistics, measures))
from _curves_of('tree_scores');

-- region_curves, averaged over the iterations.
create or replace macro region_scores(
    series_ids, epsilons, statistics := null, measures := ['region']
) as table
with tree_scores as (from _tree_region_scores(series_ids, epsilons, statistics, measures))
from _scores_of('tree_scores');

-- The statistics of classes by iteration, for a list of series ids.
create or replace macro class_curves(series_ids, statistics := null) as table
with tree_scores as (from _tree_class_scores(series_ids, statistics))
from _curves_of('tree_scores');

-- class_curves, averaged over the iterations.
create or replace macro class_scores(series_ids, statistics := null) as table
with tree_scores as (from _tree_class_scores(series_ids, statistics))
from _scores_of('tree_scores');

create or replace macro _series_ids(wanted_study, wanted_dataset) as (
    select list(series_id)
    from series
    where coalesce(study = wanted_study, true) and coalesce(dataset = wanted_dataset, true)
);

-- As the views curves and scores, for region or balanced-region at any epsilon.
-- A filter outside the macro saves no work; in_study and in_dataset do.
create or replace macro curves_at(
    at_epsilon, in_study := null, in_dataset := null, of_measure := 'region'
) as table
with worked_out as (
    from region_curves(_series_ids(in_study, in_dataset), [at_epsilon], measures := [of_measure])
)
from series_curves('worked_out');

-- As the view scores, for the curves of curves_at.
create or replace macro scores_at(
    at_epsilon, in_study := null, in_dataset := null, of_measure := 'region'
) as table
with worked_out as (
    from region_scores(_series_ids(in_study, in_dataset), [at_epsilon], measures := [of_measure])
)
select * exclude (higher_is_better, is_ranked) from series_scores('worked_out');

-- As the view curves, for the statistics of classes, such as recall.
create or replace macro class_curves_in(in_study, in_dataset := null) as table
with worked_out as (from class_curves(_series_ids(in_study, in_dataset)))
from series_curves('worked_out');

-- As the view scores, for the curves of class_curves_in.
create or replace macro class_scores_in(in_study, in_dataset := null) as table
with worked_out as (from class_scores(_series_ids(in_study, in_dataset)))
from series_scores('worked_out');

-- Comparisons of any two trees that were measured on the same examples.

-- The trees that a table of ids a, b names. The two of a pair must have been measured
-- on the same examples, and so have one `scope`.
create or replace macro _paired_trees(pair_table) as table
with found_trees as materialized (
    from stored_trees where tree_id in (select unnest([a, b]) from query_table(pair_table))
),
scopes as materialized (
    select
        series_id, example_count,
        len(classes) as class_count,
        dense_rank() over (order by dataset_id, examples, classes) as scope
    from _series_splits()
    where series_id in (select series_id from found_trees)
),
placed_trees as materialized (from found_trees join scopes using (series_id)),
checked as (
    select case
        when bool_or(x.tree_id is null or y.tree_id is null)
            then error('There is no such tree. The view trees lists their ids.')
        when bool_or(x.scope <> y.scope)
            then error('These trees were not measured on the same examples.')
        else true
    end as is_comparable
    from query_table(pair_table) as p
    left join placed_trees as x on x.tree_id = p.a
    left join placed_trees as y on y.tree_id = p.b
)
select t.*, _is_one_class(t.predicted, t.example_count, t.is_ranking) as is_one_class
from checked as v
left join placed_trees as t on true
where v.is_comparable;

create or replace macro _two_trees(tree_a, tree_b) as table
with only_pair as (select tree_a as a, tree_b as b)
from _paired_trees('only_pair');

-- One row for each row (tree_id, other_id) of a table, which has each pair once.
create or replace macro _pair_regions(tree_table, pair_table, at_epsilon) as table
with questions as materialized (select tree_id, other_id as bag_id from query_table(pair_table)),
bags as (select distinct bag_id, bag_id as tree_id from questions),
no_classes as (from _actual_classes([]::integer[]) limit 0),
counted as (
    select
        q.tree_id, q.bag_id as other_id,
        coalesce(h.hits, 0) as hits,
        coalesce(bit_count(coalesce(a.unrouted | b.unrouted, a.unrouted, b.unrouted)), 0)
            as left_out,
        a.example_count - left_out as compared
    from questions as q
    join query_table(tree_table) as a on a.tree_id = q.tree_id
    join query_table(tree_table) as b on b.tree_id = q.bag_id
    left join _region_hits(tree_table, 'questions', 'bags', 'no_classes', [at_epsilon]) as h
        on h.tree_id = q.tree_id and h.bag_id = q.bag_id
)
select tree_id, other_id, hits / nullif(compared, 0) as score, hits, compared, left_out
from counted;

-- One row. The examples left out meet an unknown value in either tree.
create or replace macro region_stability(tree_a, tree_b, at_epsilon := 0) as table
with two as materialized (from _two_trees(tree_a, tree_b)),
pair as (select tree_a as tree_id, tree_b as other_id from two limit 1)
select p.score, p.hits, p.compared, p.left_out from _pair_regions('two', 'pair', at_epsilon) as p;

-- One row: the share of examples given the same class, and Cohen's kappa.
create or replace macro agreement(tree_a, tree_b) as table
with two as materialized (from _two_trees(tree_a, tree_b)),
pair as (select tree_a as tree_id, tree_b as other_id)
select p.agreement as score, p.kappa from _pair_agreement('two', 'pair') as p;

-- Region stability and agreement for each row of a table of tree ids a, b, given by
-- its name. The rows keep their order.
create or replace macro stability_of(pair_table, at_epsilon := 0) as table
with _given_pairs as materialized (
    select a::bigint as a, b::bigint as b, row_number() over () as place
    from query_table(pair_table)
),
_given_trees as materialized (from _paired_trees('_given_pairs')),
_distinct_pairs as materialized (
    select distinct least(a, b) as tree_id, greatest(a, b) as other_id from _given_pairs
)
select p.a, p.b, r.score as region, g.agreement
from _given_pairs as p
left join _pair_regions('_given_trees', '_distinct_pairs', at_epsilon) as r
    on r.tree_id = least(p.a, p.b) and r.other_id = greatest(p.a, p.b)
left join _pair_agreement('_given_trees', '_distinct_pairs') as g
    on g.tree_id = least(p.a, p.b) and g.other_id = greatest(p.a, p.b)
order by p.place;

-- One row per pair of equivalent regions, with the examples that lie in both.
create or replace macro shared_regions(tree_a, tree_b, at_epsilon := 0) as table
with two as materialized (from _two_trees(tree_a, tree_b)),
two_keys as materialized (from _keyed_regions('two')),
two_leaves as materialized (select *, 0 as bag_id from _keyed_leaves('two', 'two_keys')),
leaves_a as (from two_leaves where tree_id = tree_a),
leaves_b as (from two_leaves where tree_id = tree_b),
two_boxes as materialized (from _boxes('two', 'two_keys', at_epsilon, false)),
alike as materialized (
    select a.region_id as key_a, n.other['region_id'] as key_b, n.distance
    from _near_pairs('leaves_a', 'leaves_b', 'two_boxes', at_epsilon) as n
    join leaves_a as a using (key_id)
    union all
    select a.region_id, b.region_id, 0
    from leaves_a as a
    join leaves_b as b using (key_id)
),
no_classes as (from _actual_classes([]::integer[]) limit 0)
select key_a as region_a, key_b as region_b, distance, coalesce(o.overlap, 0) as overlap
from alike
left join _overlaps('two', 'alike', 'no_classes') as o using (key_a, key_b);
