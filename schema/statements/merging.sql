-- name: conflicting_datasets
select name, a.digest = b.digest, list_sort(a.positive), list_sort(b.positive)
from stored_datasets as a
join other.stored_datasets as b using (name)
where a.digest <> b.digest or (
    list_sort(a.positive) <> list_sort(b.positive)
    and (len(a.positive) > 0 or a.dataset_id in (select dataset_id from stored_splits))
    and b.dataset_id in (select dataset_id from other.stored_splits)
)
order by name

-- name: conflicting_results
with differing as (
    select series_id
    from ($ours) as a
    join ($theirs) as b using (series_id, run)
    where a.digest <> b.digest
    union
    select pairs.series_id
    from series_pairs as pairs
    join (select *, hash($split) as digest from stored_splits) as a
        using (study_id, dataset_id, split)
    join other.stored_series as s on s.series_id = pairs.other_id
    join (select *, hash($split) as digest from other.stored_splits) as b
        on b.study_id = s.study_id and b.dataset_id = s.dataset_id and b.split = s.split
    where a.digest <> b.digest
    union
    -- A round of `suggest` has one sampler and one criterion.
    select pairs.series_id
    from series_pairs as pairs
    join stored_studies as y using (study_id)
    semi join stored_series using (study_id, dataset_id)
    where pairs.is_new and y.kind = 'suggest'
)
select concat(
    'the study ''', y.name, ''' has other results', ' on ' || d.name,
    ' for ', string_agg(distinct pairs.method, ', ' order by pairs.method)
)
from differing
join series_pairs as pairs using (series_id)
join stored_studies as y using (study_id)
left join stored_datasets as d using (dataset_id)
group by y.name, d.name
order by all

-- name: widen_datasets
update stored_datasets as a
set
    suites = list_sort(list_distinct(a.suites || b.suites)),
    positive = case
        when len(a.positive) > 0 or a.dataset_id in (select dataset_id from stored_splits)
            then a.positive
        else b.positive
    end
from other.stored_datasets as b
where a.name = b.name and (a.suites <> b.suites or a.positive <> b.positive)

-- name: copy_series
insert into stored_series by name
select * exclude (other_id, is_new) replace (0 as scored_runs)
from series_pairs where is_new;

update stored_series as s set planned_runs = pairs.planned_runs
from series_pairs as pairs
where s.series_id = pairs.series_id and s.planned_runs < pairs.planned_runs;

create or replace temporary table new_units as
select pairs.series_id, pairs.other_id, u.run
from other.stored_units as u
join series_pairs as pairs on pairs.other_id = u.series_id
where (pairs.series_id, u.run) not in (select series_id, run from stored_units)

-- name: further_series
create or replace temporary table further_pairs as
select pairs.* from series_pairs as pairs
join stored_series as s using (series_id)
where pairs.scored_runs > s.scored_runs;

update stored_series as s set scored_runs = pairs.scored_runs
from further_pairs as pairs
where s.series_id = pairs.series_id

-- name: merged
select
    $source as source,
    (select count(*) from dataset_pairs where is_new) as new_datasets,
    (select count(*) from study_pairs where is_new) as new_studies,
    count(*) as new_units,
    (
        select count(*) from other.stored_units
        join series_pairs on other_id = stored_units.series_id and study_id > 0
    ) - count(*) as known_units,
    $new_versions as new_versions
from new_units
where series_id not in (from _series_of_models())

-- name: conflicting_versions
-- Models of which neither file's versions are the first versions of the other's.
select model, min(version)
from stored_models as a
join other.stored_models as b using (model, version)
where a.document <> b.document or a.settings <> b.settings or a.batches <> b.batches
group by model
order by model

-- name: revised_methods
with sides as (
    select y.name as study, s.method, s.criterion, u.package_version
    from stored_series as s
    join stored_units as u using (series_id) join stored_studies as y using (study_id)
    where y.kind <> 'suggest'
    union
    select y.name, s.method, s.criterion, u.package_version
    from other.stored_series as s
    join other.stored_units as u using (series_id) join other.stored_studies as y using (study_id)
    where y.kind <> 'suggest'
)
select format(
    'the study ''{}'' has results of {} from before release 2.0, and others from since', study, name
)
from (select study, unnest([method, criterion]) as name, package_version from sides)
where name in $revised or name in (select method from stored_methods where source in $revised)
    or (study, name) in (select (study, name) from (($ours) union ($theirs)))
group by study, name
having count(distinct starts_with(package_version, '1.')) > 1
order by all

-- name: conflicting_methods
with sides as (
    select y.name as study, m.*, 1 as side
    from stored_methods as m join stored_studies as y using (study_id)
    union all
    select y.name, m.*, 2
    from other.stored_methods as m join other.stored_studies as y using (study_id)
)
select format('the study ''{}'' has another {} called ''{}''', study, kind, method)
from sides
group by study, kind, method
-- Digests are comparable only within one way of taking them, which formats 0003 and 0004 changed.
having count(distinct code_digest) filter (source is null) > 1
    or count(distinct code_digest) filter (source is not null and source_digest is null) > 1
    or count(distinct code_digest) filter (source_digest is not null) > 1
    or count(distinct regexp_replace(parameters, ' at 0x[0-9a-f]+', '', 'g')) > 1
        and bool_or(source_digest is null)
    or count(distinct source is not distinct from method) > 1
order by all
