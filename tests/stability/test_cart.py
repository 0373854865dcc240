"""CART's `=` and `!=` beside C4.5's branch for each value, against the brute force."""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import pytest
from stability.brute_force import Tree, as_decimal, figures, region_hits, without_implied

from alstab import Warehouse

VALUES = {"colour": ["red", "green", "blue", "grey"], "size": ["small", "large"]}


def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({n: pd.Categorical(rng.choice(v, 240), v) for n, v in VALUES.items()})
    X["x"] = rng.integers(21, size=240) / 2
    is_yes = np.where(X["size"] == "large", X["colour"].isin(["red", "blue"]), X["x"] > 6)
    return X, pd.Series(pd.Categorical(np.where(is_yes ^ (rng.random(240) < 0.03), "yes", "no")))


def paths_of(nodes, names, path=()):
    """List each leaf's tests from the stored nodes, independently of the stored regions."""
    place, cut = next(nodes)
    if place < 0:
        return [path]
    name = names[place]
    if name in VALUES:
        steps = [(op, VALUES[name][int(cut)]) for op in ("=", "!=")]
    else:
        steps = [(op, as_decimal(cut)) for op in ("<=", ">")]
    return [found for step in steps for found in paths_of(nodes, names, (*path, (name, *step)))]


def simplified(path):
    """Reduce a path's nominal tests to `=` if one value is left, else to a `!=` for each other."""
    tests = without_implied([test for test in path if test[0] not in VALUES])
    for name, values in VALUES.items():
        own = [(op, value) for attribute, op, value in path if attribute == name]
        left = [v for v in values if all((v == value) == (op == "=") for op, value in own)]
        if len(left) == 1:
            tests[name, "="] = left[0]
        else:
            tests |= {(name, f"!= {value}"): value for value in values if value not in left}
    return tests


class StoredTree(Tree):
    def __init__(self, X, y, stored, classes, evaluation):
        nodes = zip(stored.node_attributes, stored.node_thresholds, strict=True)
        self.paths = paths_of(nodes, X.columns)
        self.tests, self.classes = [simplified(path) for path in self.paths], classes
        self.leaf_of = [self._leaf_of(r, self.paths) for r in X.loc[evaluation].to_dict("records")]
        self.predicted = [classes[leaf] for leaf in self.leaf_of]
        self.actual, self.seen, self.spans = y.loc[evaluation].tolist(), ["no", "yes"], {"x": 10}


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    warehouse, (X, y) = Warehouse(tmp_path_factory.mktemp("cart") / "cart.duckdb"), table()
    warehouse.add(X.assign(y=y), name="shapes", target="y")
    warehouse.run("resample", learners=["entropy", "cart"], runs=5, jobs=1)
    evaluation = sorted(warehouse.sql("from splits where part = 'evaluation'").example)
    picks, leaves = warehouse.sql("from selections"), warehouse.sql("from regions order by leaf")
    trees = {"entropy": [], "cart": []}
    for row in warehouse.sql("from stored_trees join series using (series_id)").itertuples():
        if row.criterion == "cart":
            tree = StoredTree(
                X, y, row, list(leaves["class"][leaves.tree_id == row.tree_id]), evaluation
            )
        else:
            training = picks.example[(picks.criterion == "entropy") & (picks.run == row.run)]
            tree = Tree(X, y, training, evaluation, criterion="entropy")
        tree.tree_id = row.tree_id
        trees[row.criterion].append(tree)
    return warehouse, trees


def test_cart_and_c45_share_the_regions_that_mean_the_same(grown):
    warehouse, trees = grown
    pairs = list(product(trees["cart"][:2], trees["entropy"][:2]))
    expected = [region_hits(a, b, 5) for a, b in pairs]
    calls = [f"from region_stability({a.tree_id}, {b.tree_id}, 5)" for a, b in pairs]
    assert [warehouse.sql(call).hits.item() for call in calls] == expected
    assert any(expected)


@pytest.mark.parametrize("measure", ["region", "balanced-region"])
def test_each_learner_s_stability(grown, measure):
    warehouse, trees = grown
    assert any("!=" in op for tree in trees["cart"] for tests in tree.tests for _, op in tests)
    rows = warehouse.scores("runstab", across="methods", measure=measure, epsilon=5)
    assert dict(zip(rows.criterion, rows.score, strict=True)) == pytest.approx(
        {
            name: figures([[tree] for tree in own], "runstab", measure, 5)[None]
            for name, own in trees.items()
        }
    )


def test_tests_of_different_values_are_never_merged(grown):
    warehouse, trees = grown
    counts = Counter(
        test
        for tree in trees["cart"]
        for test in {(n, v) for path in tree.paths for n, _, v in path if n in VALUES}
    )
    rows = warehouse.splits(learner="cart", epsilon=100).query("attribute != 'x'")
    assert rows.threshold.isna().all()
    assert {(row.attribute, row.value): round(5 * row.share) for row in rows.itertuples()} == counts
