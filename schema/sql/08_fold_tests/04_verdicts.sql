-- Adds a verdict at `level` to a table with the columns of fold_tests. The
-- correction `how` covers all the table's rows under one test.
create or replace macro verdicts_of(fold_test_table, level, how) as table
with test_families as (
    select *, test as family from query_table(fold_test_table)
)

select
    *,
    level as alpha,
    how as correction,
    verdict_of(case
        when adjusted_p_value > level or statistic is null then null
        when test = '5x2cv-f' then difference  -- F has no sign
        else statistic
    end) as verdict
from corrected('test_families', how);
