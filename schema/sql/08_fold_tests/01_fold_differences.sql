-- One row per fold, of the ensembles and of imported cross-validations.
create or replace macro fold_scores() as table
select
    study, dataset, method, scheme, repetition, fold,
    error as score,
    false as higher_is_better
from fold_errors
union all
select
    study, dataset, method, scheme, coalesce(repetition, 1), fold,
    score,
    higher_is_better
from imported_cells()
where scheme is not null;

-- One row per fold and ordered pair of methods. The difference is positive if
-- the method did better than the baseline, and null if either has no score.
create or replace macro fold_differences() as table
select
    m.study,
    m.dataset,
    m.method,
    b.method as baseline,
    m.scheme,
    m.repetition,
    m.fold,
    lead_over(m.score, b.score, m.higher_is_better) as difference,
    float_noise(m.score, b.score) as noise
from fold_scores() as m
join fold_scores() as b using (study, dataset, scheme, repetition, fold)
where m.method <> b.method;
