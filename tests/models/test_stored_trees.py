"""A version and its resamples are stored as the studies store trees, and drift is tested in SQL."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from models.machines import machines

TREES = "from _model_series() join stored_trees using (series_id)"


def test_a_version_s_tree_covers_the_rows_that_meet_its_rules(warehouse):
    batches = [machines(), machines(300, seed=1)]
    warehouse.update("line", batches[1])
    regions = warehouse.sql(
        "select rule, coalesce(_set_bits(cover), members) as rows from _model_regions()"
        " join stored_regions using (region_id) where version = 2"
    )
    rules = warehouse.predict("line", pd.concat(batches, ignore_index=True)).rule
    assert {row.rule: list(row.rows) for row in regions.itertuples()} == {
        rule: list(rows) for rule, rows in rules.groupby(rules).indices.items()
    }


def test_the_macros_of_studies_take_its_resamples(warehouse):
    trees = warehouse.sql(f"select method, tree_id, added_examples {TREES} order by tree_id")
    assert trees.method.tolist() == ["model", *["resample"] * 20]
    assert all(len(rows) == len(set(rows)) == 750 for rows in trees.added_examples[1:])
    shared = pd.concat(
        warehouse.sql(f"from shared_regions({trees.tree_id[0]}, {other}, at_epsilon := 5)")
        for other in trees.tree_id[1:6]
    )
    assert shared.overlap.sum() > 0.12 * 5 * 750  # the two causes hold 15% of the rows
    assert shared.distance.max() <= 5


def test_the_views_of_studies_leave_its_trees_out(warehouse):
    views = "studies series splits trees selections regions region_tests predictions timings"
    counts = ", ".join(f"(select count(*) from {view}) as {view}" for view in views.split())
    assert not warehouse.sql(f"select {counts}").any(axis=None)
    warehouse.remove(models="line")
    assert warehouse.sql("from stored_regions").empty


def test_drift_is_a_likelihood_ratio_test_with_bonferroni_s_correction(warehouse):
    [(hits, rows)] = warehouse.sql(
        "select hits, row_count from stored_model_indicators where kind = 'rule' and subject = '1'"
    ).itertuples(index=False)
    found, expected = [], []
    for count in range(1, 30, 2):
        counts = f"values ('rule', '1', {count}, 80), ('unknown', 'heat', 0, 80)"
        query = f"with c (kind, subject, hits, row_count) as ({counts}) from _drift('line', 1, 'c')"
        found.append(len(warehouse.sql(query)))
        table = [[hits, rows - hits], [count, 80 - count]]
        p_value = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").pvalue
        expected.append(int(2 * p_value < 0.05 and abs(count / 80 - hits / rows) >= 0.05))
    assert found == expected
    assert np.mean(expected) == pytest.approx(0.5, abs=0.3)
