-- The studies: their series, their methods, and how far they have got.

-- One row per unit of work that failed when it was last tried. The next run tries it again.
-- @cause: What went wrong.
-- @failed_at: When it last failed, in UTC.
-- @traceback: Python's, in full.
create or replace view failures as
select
    y.name as study, d.name as dataset, s.criterion, s.method,
    f.run, f.cause, f.failed_at, s.split, f.traceback
from stored_failures as f
join stored_series as s using (series_id)
join stored_studies as y using (study_id)
left join stored_datasets as d using (dataset_id)
where f.run <= s.planned_runs;

-- The view series for some methods alone, with is_ranked as if there were no others.
create or replace macro series_among(of_methods) as table
with totals as (
    select
        s.series_id, y.name as study, y.kind, d.name as dataset,
        s.criterion, s.method, s.scored_runs as runs, s.split,
        sum(s.scored_runs) over (partition by y.name, d.name, s.criterion, s.method) as total
    from stored_series as s
    join stored_studies as y using (study_id)
    left join stored_datasets as d using (dataset_id)
    where of_methods is null or list_contains(of_methods, s.method)
),
progress as (
    select
        * exclude (total, most),
        bool_or(total = most and most > 0) over (partition by study, criterion, method)
            as is_caught_up
    from (select *, max(total) over (partition by study, dataset, criterion) as most from totals)
),
comparable as (
    select
        * exclude (is_caught_up),
        is_caught_up or count(distinct method) filter (is_caught_up)
            over (partition by study, criterion) < 2 as is_compared
    from progress
),
compared as (
    select
        *,
        -- A split that no method has finished is ignored.
        is_compared and (
            max(runs) over one_split = 0
            or count(*) over one_split
                = count(distinct method) over (partition by study, criterion, is_compared)
            and min(runs) over one_split = max(runs) over one_split
        ) as is_even
    from comparable
    window one_split as (partition by study, dataset, criterion, split, is_compared)
)
select
    * exclude (split, is_even, is_compared),
    bool_and(is_even) over all_splits and max(runs) over all_splits > 0 as is_ranked,
    split
from compared
window all_splits as (partition by study, dataset, criterion, is_compared);

-- One row per method and criterion on one dataset and split in one study.
-- @kind: The kind of the study.
-- @runs: How many runs its statistics cover; 0 while it is unfinished.
-- @is_ranked: Whether all methods that the study has under this criterion
--     have the same splits and runs on this dataset, so that it may be ranked. A
--     method that is behind two others on every dataset is left out.
create or replace view series as from series_among(null::varchar[]);

-- One row per study, with all that is needed to repeat it.
-- @kind: active, cv, ensembles, resample, null, suggest, trees or scores.
-- @seed: The seed from which every random choice follows.
-- @settings: Its fixed settings, as a JSON object.
-- @methods: The methods that it compares.
-- @criteria: The split criteria that it covers.
-- @runs: How many runs each method should have: folds or trials in some kinds.
-- @package_version: The release of alstab that started it.
-- @created_at: When it was started, in UTC.
-- @splits: How many evaluation splits it is repeated on.
create or replace view studies as
select
    name as study, kind, seed, settings, methods,
    criteria, runs, package_version, created_at, splits
from stored_studies;

-- The series whose trees were imported into a study of `alstab run`.
create or replace macro _imported_series() as table
select series_id
from stored_series as s
join stored_methods as m on m.study_id = s.study_id and m.method in (s.method, s.criterion)
where m.source = 'imported';

-- One row per study and dataset. A unit of work is one run of one method under
-- one criterion, on one split.
-- @planned_units: How many units give every method of the study the same runs.
-- @stored_units: How many of those are stored.
-- @failed_units: How many of those failed when they were last tried.
-- @is_finished: Whether all of them are stored and scored.
create or replace view study_progress as
with counted as (
    select
        s.*,
        (
            select count(*) from stored_units as u
            where u.series_id = s.series_id and u.run <= s.planned_runs
        ) as stored,
        (
            select count(*) from stored_failures as f
            where f.series_id = s.series_id and f.run <= s.planned_runs
        ) as failed
    from stored_series as s
    where series_id not in (from _imported_series())
),
by_criterion as (
    select
        study_id, dataset_id,
        max(planned_runs) as runs,
        sum(planned_runs) as planned,
        sum(stored) as stored,
        sum(failed) as failed,
        sum(scored_runs) as scored
    from counted
    group by study_id, dataset_id, criterion, split
    union all
    -- A learner that a bare `alstab run` leaves out, where it has not begun.
    select study_id, dataset_id, max(planned_runs), 0, 0, 0, 0
    from stored_series
    join stored_splits as p using (study_id, dataset_id, split)
    join stored_methods as m using (study_id)
    where m.kind in ('learner', 'classifier') and coalesce(contains(m.source, ':'), true)
        and len(p.classes) <= coalesce(m.max_classes, len(p.classes))
    group by study_id, dataset_id, split, m.method
    having not bool_or(criterion = m.method)
)
select
    y.name as study, d.name as dataset,
    sum(case
        -- These are stored whole, and `alstab run` has nothing to add.
        when y.kind in ('suggest', 'trees') then c.planned
        else c.runs * (len(y.methods) - (
            select count(*) from stored_methods as m
            where m.study_id = y.study_id and m.source = 'imported' and m.kind <> 'learner'
        ))
    end)::bigint as planned_units,
    sum(c.stored)::bigint as stored_units,
    sum(c.failed)::bigint as failed_units,
    sum(c.scored) = planned_units as is_finished
from by_criterion as c
join stored_studies as y using (study_id)
left join stored_datasets as d using (dataset_id)
group by y.name, d.name;

-- One row per study and method or learner: what made its results.
-- @kind: Sampler, learner, classifier, ensemble or perturbation.
-- @source: A built-in name, module:object, or imported. This and the rest are null
--     if the results are from before format 0003.
-- @parameters: Its arguments, as a JSON object.
-- @code_digest: Of its arguments, and of the user's own files that it uses.
--     Null for a built-in method as it comes.
-- @git_commit: Of the repository that its code lay in, with -dirty after changes.
-- @packages: Their versions when it first ran, as a JSON object.
create or replace view methods as
with named as (
    select
        study_id, name as study,
        case kind
            when 'active' then 'sampler'
            when 'cv' then 'classifier'
            when 'ensembles' then 'ensemble'
            when 'resample' then 'perturbation'
            else 'method'
        end as word,
        unnest(methods || criteria) as method,
        generate_subscripts(methods || criteria, 1) > len(methods) as is_learner
    from stored_studies
)
select
    n.study,
    coalesce(m.kind, case when is_learner then 'learner' else word end) as kind,
    n.method, m.source, m.parameters, m.code_digest, m.git_commit, m.packages
from named as n
left join stored_methods as m
    on m.study_id = n.study_id and m.method = n.method and (m.kind <> word) = is_learner
where not (is_learner and n.method = 'none');
