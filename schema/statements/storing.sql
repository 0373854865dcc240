-- name: series_facts
select
    s.series_id, y.name, y.kind, y.seed, y.settings, d.name, d.digest,
    case when p.study_id is not null then list_sort(d.positive) end, s.method,
    concat(s.criterion, s.fingerprint, ' split ' || nullif(s.split, 1), (
        select string_agg(code_digest, ' ' order by m.kind) from stored_methods as m
        where m.study_id = s.study_id and m.source is not null
            and m.method = if(m.kind = 'learner' or y.kind = 'active' and m.kind = 'classifier',
                s.criterion, s.method)
    ))
from stored_series as s
join stored_studies as y using (study_id)
left join stored_datasets as d using (dataset_id)
left join stored_splits as p using (study_id, dataset_id, split)

-- name: plan_series
update stored_series as s
set planned_runs = greatest(s.scored_runs, p.runs)
from incoming as p where s.series_id = p.series_id;
insert into stored_series by name
select * rename (runs as planned_runs), $study_id as study_id, 0 as scored_runs
from incoming anti join stored_series using (series_id) order by series_id

-- name: plan_more_runs
update stored_series set planned_runs = $runs where series_id = $series_id;
update stored_studies set runs = greatest(runs, $runs)
where study_id = (select study_id from stored_series where series_id = $series_id)

-- name: log_runs
delete from stored_failures where (series_id, run) in (select series_id, run from incoming);
insert into stored_failures by name
    select series_id, run, failure as cause, $now as failed_at, traceback
    from incoming where failure is not null;
insert into stored_units by name
    select series_id, run, label, package_version, seconds, $now as stored_at
    from incoming where failure is null

-- name: finished_series
select s.series_id
from stored_series as s
join stored_units as u using (series_id)
where s.scored_runs <> s.planned_runs and u.run <= s.planned_runs
group by s.series_id, s.planned_runs
having count(*) = s.planned_runs

-- name: series_lacking_statistics
select series_id
from cached_fold_scores
join stored_series using (series_id)
join stored_studies using (study_id)
where kind = 'cv'
group by series_id
having not list_has_all(list(distinct statistic), $wanted)

-- name: series_lacking_overlaps
select series_id
from stored_series
join stored_studies using (study_id)
anti join cached_overlaps using (series_id)
where kind = 'active' and scored_runs > 1

-- name: series_weights
select series_id, sum(weight)
from (
    select series_id, len(region_ids) as weight from stored_trees
    union all
    select series_id, support * scored_runs::bigint / $lookups_per_leaf
    from stored_regions join stored_series using (series_id) where cover is null
)
where series_id in (select unnest($series_ids::integer[]))
group by series_id order by series_id

-- name: series_progress
select
    d.name, s.split, s.method, s.criterion, len(p.classes) as class_count,
    s.scored_runs = s.planned_runs and s.scored_runs >= $runs as is_settled,
    (select list(run) from stored_units as u where u.series_id = s.series_id) as runs
from stored_series as s
left join stored_datasets as d using (dataset_id)
left join stored_splits as p using (study_id, dataset_id, split)
where s.study_id = $study_id

-- name: default_datasets
select name from stored_datasets
where len(suites) = 0 or list_has_any(suites, $suites)
    or dataset_id in (select dataset_id from stored_series where study_id = $study_id)
order by name

-- name: judge_evaluations
insert into cached_model_checks by name
with unjudged as materialized (
    from stored_model_evaluations anti join cached_model_checks using (model, version, digest)
),
checked as (from _checks('unjudged'))
from _as_cached('checked')

-- name: store_evaluations
-- From `new_evaluations`. Rows that were evaluated before are not stored again, so they keep their
-- verdict. A period is stored once, with all its rows: a row that comes again takes its new label.
create or replace temp table earlier as
from stored_model_evaluations
where $mine and (
    digest in (select digest from new_evaluations) or period in (select period from new_evaluations)
);

create or replace temp table earlier_rows as
select * replace (unnest(row_keys) as row_keys) from earlier;

create or replace temp table fresh as
from new_evaluations where digest in (
    select digest from new_evaluations where period is null except select digest from earlier
    union
    select digest
    from (select digest, period, actual, unnest(row_keys) as row_keys from new_evaluations)
    anti join earlier_rows using (period, actual, row_keys)
);

-- An earlier release kept no keys. Its rows for a period give way to at least as many.
create or replace temp table replaced as
select digest from earlier as e
group by digest, period
having digest in (select digest from fresh) or (
    select sum(row_count) from fresh as f where f.period = e.period
) >= sum(row_count) filter (row_keys is null) is not false
    and period in (select period from fresh);

delete from stored_model_evaluations where $mine and digest in (from replaced);
delete from cached_model_checks where $mine and digest in (from replaced);

insert into stored_model_evaluations by name
with left_over as (
    select
        period, rule, predicted, actual, risk, last_time,
        unit + (select max(unit) + 1 from fresh) as unit,
        count(*) as row_count,
        list(row_keys) as row_keys
    from earlier_rows
    semi join replaced using (digest)
    anti join (select period, unnest(row_keys) as row_keys from fresh) using (period, row_keys)
    group by all
),
joined as (
    select
        * exclude (digest),
        case
            when count(digest) over whole = count(*) over whole then digest
            else left(md5((sum(hash(list_sort(row_keys), actual)) over whole)::varchar), 16)
        end as digest
    from (from fresh union all by name from left_over)
    window whole as (partition by period)
),
first_tried as (select distinct digest, evaluated_at, at_level, at_margin from earlier)
select j.* replace (
    any_value(j.model) over whole as model,
    any_value(j.version) over whole as version,
    any_value(j.source) over whole as source,
    0 as learnt,
    max(j.last_time) over whole as last_time,
    coalesce(f.evaluated_at, any_value(j.evaluated_at) over whole) as evaluated_at,
    coalesce(f.at_level, any_value(j.at_level) over whole) as at_level,
    coalesce(f.at_margin, any_value(j.at_margin) over whole) as at_margin
)
from joined as j
left join first_tried as f using (digest)
window whole as (partition by j.period)

-- name: stale_methods
select m as record, arg_max(method, m.rowid) over alike as latest
from stored_methods as m
where study_id = $study_id and source_digest <> ''
window alike as (partition by source)
qualify source_digest <> arg_max(source_digest, m.rowid) over alike
order by method

-- name: copy_splits
insert into stored_splits by name
from (select * replace ($target as study_id) from stored_splits where study_id = $source)
anti join stored_splits using (study_id, dataset_id, split)

-- name: series_at
series_id in (
    select series_id from stored_series left join stored_datasets using (dataset_id)
    where study_id = $study_id
        and [coalesce(name, ''), split::varchar, method, criterion] in ($places)
)

-- name: narrow_redos
update stored_studies as y set methods = s.methods, criteria = s.criteria
from (
    select study_id, list(distinct method) as methods, list(distinct criterion) as criteria
    from stored_series group by study_id
) as s
where s.study_id = y.study_id and ends_with(y.name, $redo);
select study_id from stored_studies anti join stored_series using (study_id)
where ends_with(name, $redo)

-- name: store_rules
-- `training_risks` counts rows by risk: for the version's own tree under the fold -1.
insert into stored_model_rules by name
with risks as (
    from training_risks where fold < 0
    union all by name
    select -1 as fold, risk, 0 as row_count from new_rules where risk is not null
)
select $model as model, $version as version, rule, leaf, risk, reach
from new_rules
left join _risk_shares('risks') using (risk)
order by leaf

-- name: store_trials
-- A held-out row's place is the least reach of a rule at which its fold model would flag it.
-- Rows of one risk are spread evenly over their leaf's share, by multiples of the golden ratio,
-- so that a cut through the leaf flags a fair part of them.
insert into stored_model_trials by name
with risks as (
    from training_risks where fold >= 0
    union all by name
    select distinct fold, risk, 0 as row_count from held_out where risk is not null
),
cuts as (
    select reach as place from stored_model_rules where $mine and reach > 0
    union
    select 1
),
spread as (
    select
        h.*,
        row_number() over (partition by fold order by example) * 0.6180339887498949e0 % 1 as part,
        case when risk is not null then least(above + part * (reach - above), 1) end as position
    from held_out as h
    left join _risk_shares('risks') using (fold, risk)
)
select
    $model as model, $version as version,
    * exclude (example, fold, part, position), count(*) as row_count
from spread
asof left join cuts on position <= place
group by all
order by all

-- name: store_baseline
insert into stored_model_baselines by name
select $model as model, 1 as version, $baseline as baseline, * exclude (rule), count(*) as row_count
from held_out
where predicted is not null
group by all
order by all

-- name: decide
update stored_model_rules as r set decided = d.class_code
from (select unnest($rules) as number, unnest($class_codes) as class_code) as d
where $mine and rule = d.number

-- name: flag_trials
update stored_model_trials
set
    predicted = if(place <= $reach, $positive, $negative),
    leaf_hits = if(
        predicted = if(place <= $reach, $positive, $negative), leaf_hits, leaf_rows - leaf_hits
    )
where $mine and place is not null

-- name: count_evaluations
create or replace temp table new_evaluations as from stored_model_evaluations limit 0;

insert into new_evaluations by name
select
    $model as model, $version as version, $source as source, $now as evaluated_at,
    $level as at_level, $margin as at_margin, 0 as learnt,
    * exclude (row_key),
    count(*) as row_count,
    list(row_key order by row_key) filter (period is not null) as row_keys
from new_predictions
group by all
order by all;

create or replace temp table new_checks as from _checks('new_evaluations')

-- name: respelled_methods
-- Before release 2.0, a set had several spellings, and a row with an unknown value had no region
-- in a scikit-learn tree. These learners and imported methods may have such results.
with earlier as (
    select distinct
        series_id, y.name as study, d.name as dataset,
        if(y.kind = 'trees', s.method, s.criterion) as name
    from ${prefix}stored_series as s
    join ${prefix}stored_studies as y using (study_id)
    join ${prefix}stored_datasets as d using (dataset_id)
    join ${prefix}stored_units as u using (series_id)
    left join ${prefix}stored_methods as m on m.study_id = y.study_id and m.method = s.criterion
    where y.kind in ('active', 'resample', 'trees') and starts_with(u.package_version, '1.')
        and coalesce(m.source, s.criterion) not similar to 'entropy|dkm|alstab.*:C45Classifier'
)
select study, dataset, name
from earlier join ${prefix}stored_trees using (series_id)
where unrouted is not null and len(region_ids) > 0
union
select study, dataset, name
from earlier join ${prefix}stored_regions using (series_id)
where list_max(outcomes) >= 1e9 or list_bool_or(list_transform(
    outcomes, lambda outcome, i: outcomes[i + 2] < -2 and attributes[i + 2] = attributes[i]
))

-- name: unlike_rivals
-- A note on an imported series whose rivals have other numbers of runs or of iterations.
with shapes as (
    select s.*, max(run) as runs, max(iteration) as iterations
    from stored_series as s
    join stored_trees using (series_id)
    semi join (from stored_series where series_id = $series_id) using (study_id, dataset_id, split)
    group by all
)
select distinct case
    when other.runs <> own.runs then format(
        'These have {} runs and others have {}. Only those with as many are ranked together.',
        own.runs, other.runs
    )
    else format(
        'A run has {} trees here and {} in others, so their scores are of unlike curves.',
        own.iterations, other.iterations
    )
end
from (from shapes where series_id = $series_id) as own
join shapes as other on other.method = own.method or other.criterion = own.criterion
where other.runs <> own.runs or other.iterations <> own.iterations
order by all
