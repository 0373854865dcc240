-- Agreement and Cohen's kappa for each row (tree_id, other_id) of a table.
-- Kappa is 0 if both trees give all examples one class: chance explains that.
create or replace macro _pair_agreement(tree_table, pair_table) as table
with counted as (
    select
        tree_id,
        example_count,
        predicted,
        _later_class_counts(predicted, class_count) as later_counts
    from query_table(tree_table)
),
profiles as materialized (
    select
        * exclude (later_counts),
        list_prepend(
            example_count - coalesce(list_sum(later_counts), 0), later_counts
        ) as class_counts
    from counted
),
compared as (
    select
        p.*,
        1 - bit_count(_differences(a.predicted, b.predicted)) / a.example_count
            as agreement,
        list_dot_product(a.class_counts, b.class_counts)
            / (a.example_count * a.example_count) as by_chance
    from query_table(pair_table) as p
    join profiles as a on a.tree_id = p.tree_id
    join profiles as b on b.tree_id = p.other_id
)
select
    * exclude (by_chance),
    case
        when by_chance < 1 then (agreement - by_chance) / (1 - by_chance)
        else 0
    end as kappa
from compared;

-- Each tree's agreement and kappa under each statistic. Its runstab is its mean
-- with the other runs' trees at the same iteration.
create or replace macro _tree_agreement(tree_table) as table
with agreement_pairs as (
    from _pairs_in_runs(tree_table)
    union all
    select 'runstab', a.tree_id, b.tree_id
    from query_table(tree_table) as a
    join query_table(tree_table) as b using (series_id, iteration)
    where a.run < b.run
),
both_ways as (
    select
        statistic,
        unnest(case
            when statistic = 'runstab' then [tree_id, other_id] else [tree_id]
        end) as tree_id,
        agreement,
        kappa
    from _pair_agreement(tree_table, 'agreement_pairs')
),
by_tree as (
    select
        statistic,
        tree_id,
        _exact_mean(w.agreement) as agreement,
        _exact_mean(w.kappa) as kappa
    from both_ways as w
    group by statistic, tree_id
)
select tree_id, statistic, measure, null::double as epsilon, score
from by_tree
unpivot (score for measure in (agreement, kappa));
