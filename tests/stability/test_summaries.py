"""What `stability` says of a series, and `show` of a leaf, against the brute force."""

from statistics import mean

import pytest
from stability.brute_force import figures


def test_the_summary_of_each_series(studied, regrown):
    [ids] = studied.sql("select list(series_id) as ids from series where kind = 'resample'").ids
    rows = studied.sql(f"from series_stability({[int(n) for n in ids]}, at_epsilon := 3)")
    assert len(rows) == len(ids)
    for row in rows.to_dict("records"):
        runs = regrown[row["study"], row["method"], row["criterion"]]
        trees = [tree for run in runs for tree in run]
        statistic, first = "prevstab" if len(runs[0]) > 1 else "runstab", trees[0]
        expected = {
            "exact_stability": figures(runs, statistic, "region", 0)[None],
            "region_stability": figures(runs, statistic, "region", 3)[None],
            "balanced_stability": figures(runs, statistic, "balanced-region", 3)[None],
            "rare_stability": figures(runs, statistic, "rare-region", 3)[None],
            "balanced_error": mean(tree.sklearn_score("balanced-error") for tree in trees),
            "recall": mean(tree.sklearn_score("recall", (tree.rare,)) for tree in trees),
            "precision": mean(tree.sklearn_score("precision", (tree.rare,)) for tree in trees),
            "one_class_share": mean(tree.is_one_class for tree in trees),
            "rare_share": first.actual.count(first.rare) / len(first.actual),
            "majority_error": 1 - max(map(first.actual.count, first.seen)) / len(first.actual),
        }
        assert row["rare_class"] == first.rare
        assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_each_leaf_has_its_accuracy(studied, regrown):
    [tree], *_ = regrown["small regions", "bootstrap", "entropy"]
    rows = studied.sql(
        f"select accuracy from regions join region_recurrence({tree.tree_id}) using (region_id)"
        f" where tree_id = {tree.tree_id} order by leaf"
    )
    inside = [
        [
            actual == label
            for at, actual in zip(tree.leaf_of, tree.actual, strict=True)
            if at == leaf
        ]
        for leaf, label in enumerate(tree.classes)
    ]
    expected = [mean(right) if right else float("nan") for right in inside]
    assert list(rows.accuracy) == pytest.approx(expected, nan_ok=True)
