-- The versions of models: their rules, and their figures from cross-validation.

-- The two series of each version of a model. That of the method 'model' has its
-- own tree, and the other has a run for each tree on a resample.
create or replace macro _model_series() as table
select m.model, m.version, s.series_id, s.method, s.scored_runs as runs, p.spans
from stored_models as m
join stored_datasets as d on d.name = m.batches[-1]
join stored_series as s
    on s.study_id < 0 and s.dataset_id = d.dataset_id and s.split = coalesce(m.grown_in, m.version)
join stored_splits as p
    on (p.study_id, p.dataset_id, p.split) = (s.study_id, s.dataset_id, s.split);

-- One row per rule of each version: its row of stored_model_rules, and its region.
create or replace macro _model_regions() as table
with leaves as (
    select
        model, version, tree_id,
        unnest(region_ids) as region_id,
        generate_subscripts(region_ids, 1) as leaf
    from _model_series()
    join stored_trees using (series_id)
    where method = 'model'
)
select k.*, l.tree_id, region_id, r.class_code, r.attributes, r.outcomes, r.thresholds
from stored_model_rules as k
join leaves as l using (model, version, leaf)
join (from stored_regions where series_id in (from _series_of_models())) as r using (region_id);

-- For each row of a table that counts a tree's training rows by `fold` and `risk`:
-- the share of them with a higher risk (`above`), and with that risk or more (`reach`).
create or replace macro _risk_shares(risk_table) as table
select
    fold, risk,
    (sum(size) over so_far - size)::bigint / (sum(size) over whole)::bigint as above,
    (sum(size) over so_far)::bigint / (sum(size) over whole)::bigint as reach
from (select fold, risk, sum(row_count) as size from query_table(risk_table) group by all)
window whole as (partition by fold), so_far as (partition by fold order by risk desc);

-- One row per model, version and digest, from a table of counts by predicted and actual class.
-- Recall, precision and F1 are the positive class's, or without one the means over the classes.
create or replace macro _model_metrics(count_table) as table
with sides as (
    select
        {'model': model, 'version': version, 'digest': digest} as subject,
        m.positive,
        unnest([actual, predicted]) as class,
        unnest([row_count, 0]) as size,
        unnest([0, row_count]) as called,
        unnest([row_count * (predicted = actual)::integer, 0]) as found
    from query_table(count_table)
    join stored_models as m using (model, version)
    where predicted is not null
),
by_class as (
    select
        subject as unit, true as is_class,
        positive is not null as has_positive,
        coalesce(class = positive, true) as is_focus,
        sum(size) as size,
        sum(called) as called,
        sum(found) as found
    from sides
    group by subject, class, positive
),
risk_levels as (
    select
        {'model': model, 'version': version, 'digest': digest} as unit,
        0 as group_id, risk as probability,
        sum(row_count * (actual = m.positive)::integer) as inside,
        sum(row_count) - inside as outside
    from (select * exclude (unit) from query_table(count_table))
    join stored_models as m using (model, version)
    where risk is not null
    group by model, version, digest, risk
),
briers as (
    select
        unit,
        _exact_sum(inside * pow(1 - probability, 2) + outside * pow(probability, 2))
            / sum(inside + outside) as brier
    from risk_levels
    group by unit
),
totals as (
    select
        unit,
        sum(size)::bigint as row_count,
        1 - sum(found) / sum(size) as error,
        1 - max(size) / sum(size) as majority_error,
        sum(called) filter (is_focus) > 0 as is_called,
        case when any_value(has_positive)
            then coalesce(sum(size) filter (is_focus), 0) / sum(size)
        end as positive_share
    from by_class
    group by unit
)
select
    unnest(unit), row_count, error, majority_error, "balanced-error" as balanced_error,
    recall, case when is_called then m."precision" end as "precision", f1,
    area as auc, brier, positive_share
from totals
join _class_means('by_class') as m using (unit)
left join _areas('risk_levels') using (unit)
left join briers using (unit);

-- One row per model, version, digest and rule, from a table of counts by group or
-- period (`unit`) with their `hits`: the design effect, by which the number of
-- rows is divided to give the effective sample size.
--
-- It is the larger of what the rule's own units show and what all rules' do, since a small or pure
-- rule shows little. Few units then cost what Student's t does (Korn and Graubard, 1998). An
-- evaluation with under five borrows from fitting, whose digest is ''.
create or replace macro _design_effects(hit_table) as table
with by_unit as (
    select model, version, digest, rule, sum(row_count) as n, sum(hits) as h
    from query_table(hit_table)
    where unit is not null and rule is not null
    group by model, version, digest, rule, unit
),
by_rule as (
    select
        model, version, digest, rule,
        sum(n) as total,
        sum(h) / total as share,
        sum(n * n) / total as size,
        total * share * (1 - share) as by_chance,
        (sum(h * h) - 2 * share * sum(h * n) + share * share * sum(n * n))
            * count(*) / nullif(count(*) - 1, 0) as scatter,
        greatest(total / size - 1, 1) as df
    from by_unit
    group by model, version, digest, rule
),
pooled as (
    select
        model, version, digest,
        _exact_sum(scatter - by_chance) / nullif(
            _exact_sum(case when scatter is not null then by_chance * (size - 1) end), 0
        ) as correlation,
        digest <> '' and max(df) < 4 as is_short,
        any_value(correlation) filter (digest = '') over (partition by model, version) as fitted
    from by_rule
    group by model, version, digest
)
select
    model, version, digest, rule,
    case
        when is_short and fitted is not null then 1 + (size - 1) * least(greatest(fitted, 0.01), 1)
        else least(size, greatest(
            1, 1 + (size - 1) * coalesce(correlation, 1), scatter / nullif(by_chance, 0)
        )) * pow(_t_over_z(df), 2)
    end as effect
from by_rule
join pooled using (model, version, digest);

-- The effective sample size of some rows, as a whole number.
create or replace macro _effective_size(row_count, effect) as
case
    when effect is null then row_count
    else least(row_count, greatest(floor(row_count / effect + 1e-6), 1))
end::bigint;

-- One row per version of a model. Its figures come from cross-validation: each
-- row is predicted by a tree that was grown and updated without it. They are null
-- if `suggest` chose its rows, which are then no sample.
-- @learner: The learner that grew this version.
-- @target: The name of the class column.
-- @positive: The class that recall, precision and F1 are of. If it is null they
--     are means over the classes.
-- @rules: How many rules it has.
-- @row_count: How many labelled rows it learnt from.
-- @error: The share of the rows that get the wrong class.
-- @majority_error: The error of always answering with the commonest class.
-- @balanced_error: The mean over the classes of each one's error.
-- @recall: The share of the positive rows that are found.
-- @precision: The share of the rows called positive that are. Null if none is.
-- @f1: The harmonic mean of recall and precision.
-- @batches: The datasets that it learnt from.
-- @source: Where the last of them was read from.
-- @settings: Its settings and seed, as a JSON object.
-- @created_at: When it was made, in UTC.
-- @tested: How many rows its figures are from. Under --time that leaves out
--     the earliest. It is 0 if they were not measured.
-- @units: How many groups, or else periods, its rows lie in.
-- @auc: The chance that a positive row has a higher risk than another row. Null
--     with no positive class, and in a version from before format 0003.
-- @brier: The mean squared error of the risks.
-- @positive_share: The share of the tested rows that have the positive class.
create or replace view models as
with held_out as (select *, '' as digest from stored_model_trials),
totals as (
    select
        model, version,
        sum(row_count)::bigint as row_count,
        nullif(count(distinct unit), 0) as units
    from stored_model_trials
    group by model, version
)
select
    m.model, m.version, m.learner, d.target, m.positive,
    (
        select count(rule) from stored_model_rules as r
        where r.model = m.model and r.version = m.version
    ) as rules,
    t.row_count,
    f.* exclude (model, version, digest, row_count, auc, brier, positive_share),
    m.batches, d.source, m.settings, m.created_at, d.group_column, d.time_column,
    coalesce(f.row_count, 0) as tested,
    t.units, f.auc, f.brier, f.positive_share
from stored_models as m
join totals as t using (model, version)
left join _model_metrics('held_out') as f using (model, version)
join stored_datasets as d on d.name = m.batches[-1];

-- One row per version that was fitted with --baselines, and classifier that was tried on its folds.
-- @baseline: logistic or gradient-boosting.
-- @error: The share of the rows that it gets wrong.
-- @balanced_error: The mean over the classes of each one's error.
-- @auc: The chance that it gives a positive row a higher risk than another row.
create or replace view model_baselines as
with tried as (select *, baseline as digest, null as unit from stored_model_baselines)
select model, version, digest as baseline, error, balanced_error, auc
from _model_metrics('tried');

-- How often a fresh sample gives a rule that this share of the trees on halves of the rows have.
-- Those share their rows with the model, and so are optimistic about a rule that some lack.
-- Before format 0004 the trees were of bootstraps, and their share is given as it is.
create or replace macro _recurrence(share, method) as
case when method = 'resample' then 0.65 * share + 0.3 * share ** 8 else share end;

-- One row per rule of each version of a model.
-- @class: The class that the rule gives.
-- @text: Its tests.
-- @row_count: How many of the labelled training rows meet it.
-- @tested: How many rows its accuracy rests on: its own, or the held-out rows of leaves like it if
--     those are fewer. Rows of one group or period count for less.
-- @accuracy: How often it is right on unseen rows: its share of right training
--     rows, less what leaves like it lose in cross-validation. Null if untested.
-- @accuracy_low: The lower end of Wilson's 95% interval.
-- @accuracy_high: The upper end.
-- @recurrence: How often a tree on a fresh sample of this size should have the rule,
--     with thresholds within 5% of their columns' ranges.
-- @since: The first version that had it.
-- @risk: Its share of the positive class, drawn towards that of the larger part
--     of the tree round it as far as its rows are few. Null with no such class.
-- @risk_low: The lower end of Wilson's 95% interval.
-- @risk_high: The upper end.
-- @lift: Its risk, as a multiple of that of all rows.
-- @flagged: Whether it gives the positive class.
create or replace view model_rules as
with own as materialized (
    select
        r.*,
        m.classes[coalesce(r.decided, r.class_code) + 1] as class,
        m.batches[-1] as batch,
        m.positive
    from _model_regions() as r
    join stored_models as m using (model, version)
),
marked as (
    select
        t.*, o.class, o.positive, '' as digest, t.row_count * (t.actual = o.class)::integer as hits
    from stored_model_trials as t
    join own as o using (model, version, rule)
),
trained as (
    select
        model, version, rule, class,
        sum(t.row_count)::bigint as row_count,
        sum(hits) / sum(t.row_count) as share,
        sum(t.row_count * (actual = positive)::integer) / sum(t.row_count) as raw_risk
    from marked as t
    group by model, version, rule, class
),
-- A rule is in the tree because its rows agree with it, so even trees that lack some of those rows
-- overrate it. What they do show fairly is how much worse leaves of one class and size fare on
-- unseen rows than on their own, since the leaves that the unseen rows refute count too.
shortfalls as (
    select
        model, version, predicted as class, leaf_rows,
        sum(row_count) as held_out,
        _exact_sum(row_count * (leaf_hits / leaf_rows - (predicted = actual)::integer)) as shortfall
    from stored_model_trials
    where leaf_rows > 0
    group by model, version, predicted, leaf_rows
),
by_size as (
    select
        model, version, class, t.row_count,
        sum(s.held_out) as held_out,
        least(t.row_count, sum(s.held_out))::bigint as tested,
        greatest(_exact_sum(s.shortfall) / sum(s.held_out), 0) as optimism
    from (select distinct model, version, class, row_count from trained) as t
    join shortfalls as s using (model, version, class)
    where s.leaf_rows between t.row_count / 2 and t.row_count * 2
    group by model, version, class, t.row_count
),
judged as (
    select
        model, version, rule, row_count,
        -- Among groups, what is taken off for optimism is itself unsure.
        case
            when b.tested > 0
                then _effective_size(b.tested, effect * (1 + sqrt(b.tested / b.held_out)))
        end as tested,
        case when b.tested > 0 then greatest(share - optimism, 0) end as accuracy,
        raw_risk,
        _effective_size(row_count, effect) as effective_size
    from trained
    left join by_size as b using (model, version, class, row_count)
    left join _design_effects('marked') using (model, version, rule)
),
resampled as materialized (from _model_series() where method <> 'model'),
recurring as (
    select model, version, o.rule, count(distinct r.run) as held
    from own as o
    join resampled as s using (model, version)
    join (from stored_regions where series_id in (from _series_of_models())) as r
        using (series_id, class_code, attributes, outcomes)
    where _distance(attributes, o.thresholds, r.thresholds, s.spans) <= 5
    group by all
),
base_rates as (
    select
        model, version,
        sum(row_count * (actual = positive)::integer) / sum(row_count) as base_rate,
        count(predicted) > 0 as is_measured
    from stored_model_trials
    join stored_models using (model, version)
    group by model, version
),
described as (
    select o.* rename (risk as shrunk), f.first_attribute, _vocabulary() as words
    from own as o
    join stored_datasets as d on d.name = o.batch
    join _first_attributes() as f using (dataset_id)
)
select
    model, version, rule, class,
    _rule_text(attributes, outcomes, thresholds, first_attribute, words) as text,
    coalesce(j.row_count, 0) as row_count,
    coalesce(j.tested, 0) as tested,
    j.accuracy,
    _wilson(j.accuracy * j.tested, j.tested, -1) as accuracy_low,
    _wilson(j.accuracy * j.tested, j.tested, 1) as accuracy_high,
    _recurrence(coalesce(r.held, 0) / s.runs, s.method) as recurrence,
    min(version) over (partition by model, rule) as since,
    coalesce(shrunk, j.raw_risk) as risk,
    case when is_measured then _wilson(risk * j.effective_size, j.effective_size, -1) end as risk_low,
    case when is_measured then _wilson(risk * j.effective_size, j.effective_size, 1) end as risk_high,
    case when is_measured then risk / nullif(base_rate, 0) end as lift,
    class = positive as flagged
from described
left join judged as j using (model, version, rule)
left join recurring as r using (model, version, rule)
left join resampled as s using (model, version)
left join base_rates using (model, version);

-- One row for each place at which a model's rules, riskiest first, can be cut. The figures are from
-- unseen rows: each fold model cuts where it flags the same share of its own training rows.
-- @risk: The least risk that is flagged.
-- @flagged: The share of the rows that are flagged.
-- @recall: The share of the positive rows that are.
-- @precision: The share of the flagged rows that are positive.
-- @lift: That precision, as a multiple of the share of all rows.
-- @training_share: The share of the model's own training rows that are flagged.
-- @chosen: Whether the model cuts here, by --budget or --miss-cost.
create or replace view model_cutoffs as
with places as (
    select
        model, version, place,
        sum(row_count) as size,
        sum(row_count * (actual = positive)::integer) as cases
    from stored_model_trials
    join stored_models using (model, version)
    where place is not null
    group by model, version, place
),
running as (
    select
        model, version, place,
        sum(size) over so_far / sum(size) over whole as flagged,
        sum(cases) over so_far / nullif(sum(cases) over whole, 0) as recall,
        sum(cases) over so_far / sum(size) over so_far as "precision"
    from places
    window
        whole as (partition by model, version),
        so_far as (partition by model, version order by place)
),
cuts as (
    select
        model, version, risk, reach,
        bool_or(regexp_matches(settings, '"(budget|miss_cost)":')
            and classes[decided + 1] = positive) as is_flagged
    from stored_model_rules
    join stored_models using (model, version)
    semi join places using (model, version)
    where reach > 0
    group by model, version, risk, reach
)
select
    c.model, c.version, c.risk,
    coalesce(r.flagged, 0) as flagged,
    coalesce(r.recall, 0) as recall,
    r."precision",
    r.recall / r.flagged as lift,
    c.reach as training_share,
    is_flagged and c.risk = min(c.risk) over (partition by c.model, c.version, is_flagged) as chosen
from cuts as c
asof left join running as r on r.model = c.model and r.version = c.version and c.reach >= r.place;

-- One row per class of each version of a model, from unseen rows.
-- @class: The class.
-- @row_count: How many of the tested rows have it.
-- @recall: The share of those that are given it.
-- @precision: The share of the rows given it that have it.
-- @taken_for: The class that its rows are most often mistaken for.
-- @taken_share: The share of its rows that are.
create or replace view model_classes as
with confusion as (
    select model, version, actual, predicted, sum(row_count)::bigint as size
    from stored_model_trials
    where predicted is not null
    group by all
),
called as (
    select model, version, predicted as actual, sum(size) as called from confusion group by all
)
select
    model, version, actual as class,
    sum(size)::bigint as row_count,
    coalesce(sum(size) filter (predicted = actual), 0) / sum(size) as recall,
    coalesce(sum(size) filter (predicted = actual), 0) / any_value(called) as "precision",
    first(predicted order by size desc, predicted) filter (predicted <> actual) as taken_for,
    max(size) filter (predicted <> actual) / sum(size) as taken_share
from confusion
left join called using (model, version, actual)
group by model, version, actual;

-- One row per rule of either of two versions.
create or replace macro changed_rules(of_model, earlier, later) as table
with either as (
    select *, version = earlier as is_old, version = later as is_new
    from model_rules
    where model = of_model and version in (earlier, later)
)
select
    rule,
    arg_max(class, version) as class,
    arg_max(text, version) as text,
    case
        when bool_or(is_old) and bool_or(is_new) then 'kept'
        when bool_or(is_new) then 'added'
        else 'dropped'
    end as change,
    arg_max(row_count, version) as row_count,
    arg_max_null(accuracy, version) as accuracy,
    arg_max_null(risk, version) as risk
from either
group by rule;
