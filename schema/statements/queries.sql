-- name: unranked_learners
with left_out as (
    select distinct criterion, dataset from chosen
    except select criterion, dataset from complete_scores('chosen')
)
select 'Not ranked with ' || criterion
    || ', until all learners have the same splits and runs: '
    || string_agg(dataset, ', ' order by dataset)
    || '. To rank only the learners that have them, name those with --learner.'
from left_out group by criterion order by criterion

-- name: undefined_statistics
with wanted as (select distinct criterion, dataset from chosen_series where is_ranked),
offered as (
    select criterion, statistic, measure, epsilon, count(distinct method) as methods
    from chosen where is_ranked group by all
),
found as (
    select w.dataset, o.*, count(c.score) = o.methods as is_whole
    from wanted as w
    join offered as o using (criterion)
    left join chosen as c
        on c.dataset = w.dataset and c.criterion = o.criterion
        and c.statistic = o.statistic and c.measure is not distinct from o.measure
        and c.epsilon is not distinct from o.epsilon and isfinite(c.score) and c.is_ranked
    group by w.dataset, o.criterion, o.statistic, o.measure, o.epsilon, o.methods
)
select distinct
    concat_ws(' ', statistic, '(' || measure || ')', 'under ' || nullif(criterion, 'none')) as name,
    list(dataset order by dataset) filter (not is_whole) as lacking,
    count(*) filter (is_whole) as datasets
from found
group by criterion, statistic, measure, epsilon
having not bool_and(is_whole)
order by name

-- name: pools
select
    study, dataset,
    min(labelled) as initial,
    (select count(*) from splits as s
        where s.study = c.study and s.dataset = c.dataset and s.split = 1 and part = 'training'
    ) // $parts - initial as pool
from curves as c
where study = $study and statistic = 'error'
group by study, dataset

-- name: tradeoff_points
select s.*, e.score as error, e.standard_error as error_standard_error
from chosen as s
join errors as e using (study, dataset, criterion, method)
where s.is_ranked
qualify count(*) filter (isfinite(s.score) and isfinite(e.score))
    over (partition by criterion, dataset) = count(distinct method) over (partition by criterion)

-- name: beside_runstab
select
    criterion, method,
    favg(c.score) as mean_score,
    favg(o.score) as overlap,
    avg(e.rank) as error_rank
from ranked_scores('chosen') as c
left join shared_rows as o using (criterion, method, dataset)
left join ranked_scores('errors') as e using (criterion, method, dataset)
group by criterion, method

-- name: across_learners
-- As in the view series, a learner that is behind on every dataset is left out.
select * exclude (is_rival) replace (
    method as criterion,
    criterion as method,
    is_rival and min(runs) over rivals = max(runs) over rivals
        and min(splits) over rivals = max(splits) over rivals as is_ranked
)
from (
    select * exclude (most), bool_or(runs = most) over (partition by method, criterion) as is_rival
    from (
        select *, max(runs) over (partition by dataset, method, statistic, measure, epsilon) as most
        from (
$scores
        )
    )
)
window rivals as (partition by dataset, method, statistic, measure, epsilon, is_rival)

-- name: region_differences
with a as (from regions where tree_id = $a),
b as (from regions where tree_id = $b)
select
    case
        when s.region_a is not null then 'both'
        when a.region_id is not null then 'a'
        else 'b'
    end as held_by,
    coalesce(a.class, b.class) as class,
    a.rule as rule_a, b.rule as rule_b, a.support as support_a,
    b.support as support_b, s.overlap, a.region_id as region_a,
    b.region_id as region_b, $a as tree_a, $b as tree_b, $epsilon as epsilon,
    r.score as region_stability, g.score as agreement, g.kappa, r.compared, r.left_out
from a
left join shared_regions($a, $b, at_epsilon := $epsilon) as s on s.region_a = a.region_id
full join b on b.region_id = s.region_b
cross join region_stability($a, $b, at_epsilon := $epsilon) as r
cross join agreement($a, $b) as g
order by held_by <> 'both', held_by, coalesce(a.support, b.support) desc, a.leaf, b.leaf

-- name: evaluations
with own as materialized (from $evaluations where $mine),
judged as (from $checks where $mine)
select *
from _evaluations(evaluation_table := 'own', check_table := 'judged')
join _model_metrics('own') using (model, version, digest)
join (
    select
        model, version, digest,
        coalesce(list(rule order by rule) filter (verdict = 'weaker' and rule > 0), []) as weaker
    from judged
    group by all
) using (model, version, digest)
order by $order

-- name: evaluated_rules
with evaluation as (
    select * replace (coalesce($level, at_level) as at_level) from $evaluations where $mine
)
select
    rule, class, text, rows_then, right_then, rows_now, right_now, p_value, verdict,
    adjusted_p_value, risk_then, risk_now, period
from $checks
join (select distinct digest, period from evaluation) using (digest)
where rule > 0

-- name: catalogue
select kind, name, regexp_extract(meaning, '^.*?[.](\s|$$)|.*').trim() as meaning
from (
    select 1 as place, 'view' as kind, view_name as name, comment as meaning
    from duckdb_views()
    where view_name in $views and database_name = current_database()
    union all
    select 2, 'yours', unnest($own::varchar[]), ''
    union all
    select 3, 'macro', entry[1], entry[2] from (select unnest($macros) as entry)
)
order by place, name
