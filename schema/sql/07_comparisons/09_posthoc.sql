-- Who is significantly better than whom.

-- Holm's procedure over the pairs of each comparison, or over only those with
-- `control_method` if that is not null.
create or replace macro holm_pairs(pair_table, control_method) as table
with family_pairs as (
    select *, comparison_of(p) as family
    from query_table(pair_table) as p
    where control_method is null or control_method in (method_a, method_b)
)

from corrected('family_pairs', 'holm');

-- The pairs of a table of ranks, each tested alone by its z.
create or replace macro rank_z_tests(rank_table) as table
select *, 2 * normal_tail(abs(z)) as p_value from rank_pairs(rank_table);

-- A table of ranks, with each comparison's test and the methods that each
-- method beats at `level`. The pairs need z, p_value and adjusted_p_value.
-- They count only where Friedman's test rejects, unless there is just one.
create or replace macro ranking_of(rank_table, pair_table, level) as table
with omnibus as (
    select comparison_of(o) as comparison, chi2, f, p_value
    from _friedman(rank_table) as o
),

victories as (
    select
        comparison_of(p) as comparison,
        case when z > 0 then method_a else method_b end as method,
        list(case when z > 0 then method_b else method_a end)
            filter (adjusted_p_value <= level and z <> 0) as beaten,
        min(p_value) as least_p_value
    from query_table(pair_table) as p
    group by all
),

-- The search for a quantile is slow, so it is made once for each size.
thresholds as (
    select
        *,
        critical_difference(method_count, datasets, level) as difference
    from (
        select distinct method_count, datasets from query_table(rank_table)
        where method_count > 1 and datasets > 1
    )
)

select
    r.* exclude (datasets, method_count),
    case
        when r.method_count = 2 or o.p_value <= level
            then list_sort(coalesce(v.beaten, []))
        else []
    end as better_than,
    r.datasets,
    o.chi2,
    o.f,
    case
        when r.method_count = 2
            then min(v.least_p_value) over (partition by o.comparison)
        else o.p_value
    end as p_value,
    level as alpha,
    t.difference as critical_difference
from query_table(rank_table) as r
join omnibus as o on o.comparison = comparison_of(r)
left join victories as v on v.comparison = o.comparison and v.method = r.method
left join thresholds as t
    on t.method_count = r.method_count and t.datasets = r.datasets;
