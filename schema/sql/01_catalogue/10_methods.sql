-- One row per study and method or learner: what made its results.
-- @kind: Sampler, learner, classifier, ensemble or perturbation.
-- @source: A built-in name, or module:object. This and the rest are null if the
--     results are from before format 0003.
-- @parameters: Its arguments, as a JSON object.
-- @code_digest: Of its arguments, and of the user's own files that it uses.
--     Null for a built-in method as it comes.
-- @git_commit: Of the repository that its code lay in, with -dirty after changes.
-- @packages: Their versions when it first ran, as a JSON object.
create or replace view methods as
with named as (
    select
        study_id,
        name as study,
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
    n.method,
    m.source,
    m.parameters,
    m.code_digest,
    m.git_commit,
    m.packages
from named as n
left join stored_methods as m
    on m.study_id = n.study_id and m.method = n.method and (m.kind <> word) = is_learner
where not (is_learner and n.method = 'none');
