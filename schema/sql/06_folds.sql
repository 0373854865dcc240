-- The predictions of cross-validation, and each fold's statistics.

-- One row per method, fold and example that the fold holds out.
-- @predicted: The class that the method gives it.
-- @actual: Its class.
create or replace view fold_predictions as
with held_out as (
    select
        series_id, scheme, repetition, fold,
        unnest(examples) as example,
        unnest(predicted) as predicted_code
    from stored_folds
)
select
    y.name as study, d.name as dataset, s.method, h.scheme, h.repetition, h.fold, h.example,
    d.classes[h.predicted_code + 1] as predicted,
    d.classes[l.class_code + 1] as actual,
    s.criterion, s.split
from held_out as h
join stored_series as s using (series_id)
join stored_studies as y using (study_id)
join stored_datasets as d using (dataset_id)
join stored_labels as l using (dataset_id, example);

-- One row per method, fold, example that the fold holds out, and class. A method
-- that gives no probabilities has none.
-- @class: One of the dataset's classes.
-- @probability: What the method gives that class.
-- @actual: The example's class.
create or replace view fold_probabilities as
with by_example as (
    select
        series_id, scheme, repetition, fold,
        len(probabilities) // len(examples) as width,
        unnest(examples) as example,
        unnest(list_transform(
            range(len(examples)), lambda i: probabilities[i * width + 1:(i + 1) * width]
        )) as shares
    from stored_folds
    where probabilities is not null and are_scores is not true
)
select
    y.name as study, d.name as dataset, s.method, h.scheme, h.repetition, h.fold, h.example,
    unnest(d.classes) as class,
    unnest(h.shares) as probability,
    d.classes[l.class_code + 1] as actual
from by_example as h
join stored_series as s using (series_id)
join stored_studies as y using (study_id)
join stored_datasets as d using (dataset_id)
join stored_labels as l using (dataset_id, example);

-- The area under the ROC curve, for each unit and group_id of a table that counts
-- the examples `inside` and `outside` the group at each `probability`. An example
-- beats those below it, and half of those tied with it.
create or replace macro _areas(level_table) as table
select unit, sum(inside * (2 * reached - outside)) / (2 * sum(inside) * sum(outside)) as area
from (
    select *, sum(outside) over (partition by unit, group_id order by probability) as reached
    from query_table(level_table)
)
group by unit, group_id
having sum(inside) > 0 and sum(outside) > 0;

-- Rows of cached_fold_scores. A statistic that a fold does not define, as when
-- it holds no positive row, is null. A method that gives no probabilities has no
-- rows for auc and log-loss, or with a decision function none for log-loss.
create or replace macro _fold_scores_of(series_ids, wanted) as table
with own_folds as not materialized (
    select
        {
            'series_id': series_id, 'scheme': f.scheme, 'repetition': f.repetition, 'fold': f.fold
        } as unit,
        s.dataset_id, f.examples, f.predicted, f.probabilities,
        coalesce(f.are_scores, false) as are_scores,
        len(f.probabilities) // len(f.examples) as width
    from stored_folds as f
    join stored_series as s using (series_id)
    where series_id in (select unnest(series_ids)) and f.run <= s.scored_runs
),
-- Each class is a group of its own. The rare classes together are the group -1.
groups as materialized (
    select
        dataset_id, group_id,
        group_id < 0 or not has_focus as is_focus,
        list(class_code order by class_code) as codes
    from (
        select *, unnest(
            case when has_focus and is_rare then [class_code, -1] else [class_code] end
        ) as group_id
        from _dataset_classes(series_ids)
    )
    group by all
),
confusions as materialized (
    select unit, dataset_id, l.class_code, h.predicted_code, count(*) as examples
    from (
        select unit, dataset_id, unnest(examples) as example, unnest(predicted) as predicted_code
        from own_folds
    ) as h
    join stored_labels as l using (dataset_id, example)
    group by all
),
class_counts as (
    select
        c.unit,
        g.group_id >= 0 as is_class,
        g.is_focus,
        sum(c.examples * (c.class_code in g.codes)::integer) as size,
        sum(c.examples * (c.predicted_code in g.codes)::integer) as called,
        sum(
            c.examples * (c.class_code in g.codes and c.predicted_code in g.codes)::integer
        ) as found
    from confusions as c
    join groups as g using (dataset_id)
    group by c.unit, g.group_id, g.is_focus
    having size > 0
),
estimates as materialized (
    select h.unit, dataset_id, l.class_code, h.shares
    from (
        select
            unit, dataset_id,
            unnest(examples) as example,
            unnest(list_transform(
                range(len(examples)), lambda i: probabilities[i * width + 1:(i + 1) * width]
            )) as shares
        from own_folds
        where width > 0 and list_has_any(wanted, ['auc', 'log-loss'])
    ) as h
    join stored_labels as l using (dataset_id, example)
),
levels as (
    select
        u.unit, g.group_id,
        list_sum(list_transform(g.codes, lambda code: u.shares[code + 1])) as probability,
        count(*) filter (u.class_code in g.codes) as inside,
        count(*) - inside as outside
    from estimates as u
    join groups as g using (dataset_id)
    where g.is_focus
    group by u.unit, g.group_id, probability
),
statistics as (
    select
        unit, 'error' as statistic,
        sum(examples * (predicted_code <> class_code)::integer)::integer / sum(examples)::integer
            as score
    from confusions
    group by unit
    union all
    from _class_statistics('class_counts')
    union all
    select unit, 'auc', _exact_mean(area) from _areas('levels') group by unit
    union all
    -- As in scikit-learn, no probability counts as less than 2^-52.
    select
        unit, 'log-loss', _exact_mean(-ln(least(greatest(shares[class_code + 1], pow(2, -52)), 1)))
    from estimates
    group by unit
)
select unnest(unit), statistic, score, case when statistic = 'error' then size end as tested
from (
    select unit, width, are_scores, len(examples) as size, unnest(wanted) as statistic
    from own_folds
)
left join statistics using (unit, statistic)
where (width > 0 or statistic not in ('auc', 'log-loss'))
    and not (are_scores and statistic = 'log-loss');

-- The AUC of each classifier that an active study has in a tree's place, as rows of tree scores.
create or replace macro _tree_areas(series_ids) as table
with estimates as (
    select
        {'series_id': series_id, 'run': run, 'iteration': iteration, 'labelled': labelled} as unit,
        series_id,
        len(chances) // example_count as width,
        unnest(chances) as probability,
        generate_subscripts(chances, 1) - 1 as slot
    from stored_chances
    join _scored_trees(series_ids) using (series_id, run, iteration)
    where series_id in (select unnest(series_ids))
),
own_classes as materialized (
    from _judged_classes(series_ids) where series_id in (select series_id from stored_chances)
),
levels as (
    select
        unit, group_id, probability,
        count(*) filter (l.class_code = group_id) as inside,
        count(*) - inside as outside
    from (
        select *, case when width = 1 then 1 else slot % width end as group_id from estimates
    ) as g
    join _labelled_places('own_classes') as l
        on l.series_id = g.series_id and l.place = slot // width
    group by unit, group_id, probability
)
select unnest(unit), 'auc' as statistic, _exact_mean(area) as score
from _areas('levels')
group by unit;
