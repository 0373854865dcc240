-- One row per fold and metric, of our own and of imported cross-validations.
-- A test has a `statistic` of its own, so here what is scored is the `metric`.
create or replace macro fold_scores() as table
select
    study, dataset, method, scheme, repetition, fold,
    score,
    higher_is_better,
    criterion,
    split,
    statistic as metric
from fold_statistics
union all
select
    study, dataset, method, scheme, coalesce(repetition, 1), fold,
    score,
    higher_is_better,
    null,
    1,
    'score'
from imported_cells()
where scheme is not null;

-- One row per fold and ordered pair of methods, from such a table. The difference
-- is positive if the method did better than the baseline, and null if either has
-- no score.
create or replace macro differences_of(fold_score_table) as table
select
    m.study,
    m.dataset,
    m.method,
    b.method as baseline,
    m.scheme,
    m.repetition,
    m.fold,
    lead_over(m.score, b.score, m.higher_is_better) as difference,
    float_noise(m.score, b.score) as noise,
    m.criterion,
    m.split,
    m.metric
from query_table(fold_score_table) as m
join query_table(fold_score_table) as b
    using (study, dataset, split, metric, scheme, repetition, fold)
where m.method <> b.method and m.criterion is not distinct from b.criterion;

create or replace macro fold_differences() as table
with every_fold as not materialized (from fold_scores())
from differences_of('every_fold');
