create or replace macro _friedman(rank_table) as table
with rank_spreads as (
    select
        study,
        criterion,
        statistic,
        measure,
        epsilon,
        datasets,
        method_count,
        -- Doubled rank sums are whole, so unanimity is found without error.
        3 * sum(pow(round(datasets * (2 * average_rank - method_count - 1)), 2))
            as spread
    from query_table(rank_table)
    group by all
),

friedman_statistics as (
    select
        *,
        method_count - 1 as df1,
        df1 * (datasets - 1) as df2,
        pow(datasets, 2) * method_count * (method_count + 1) * df1 - spread
            as slack,
        case
            when df2 > 0
                then spread / datasets / method_count / (method_count + 1)
        end as chi2,
        case when df2 > 0 and slack > 0 then (datasets - 1) * spread / slack end
            as f
    from rank_spreads
)

select
    * exclude (spread, df1, df2, slack),
    case
        when f is not null then f_tail(f, df1, df2)
        when df2 > 0 then exp((1 - datasets) * lgamma(method_count + 1))
    end as p_value,
    chi2_tail(chi2, df1) as chi2_p_value
from friedman_statistics;

-- One row per comparison: Friedman's test that all its methods rank alike. The
-- figures are null with one dataset or one method.
-- @chi2: Friedman's statistic, with no correction for ties.
-- @chi2_p_value: The p-value of chi2, which is the more cautious.
-- @f: Iman and Davenport's F. Null, being infinite, if every dataset puts the
--     methods in the same order.
-- @p_value: The p-value of F. Where F is infinite, the exact chance that all
--     the datasets agree.
create or replace view friedman as from _friedman('ranks');

-- The view friedman for any table that ranks_of takes, or gives.
create or replace macro friedman_of(rank_table, higher := null) as table
with given_ranks as (from _as_ranks(rank_table, higher))
from _friedman('given_ranks');
