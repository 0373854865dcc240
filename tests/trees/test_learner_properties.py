"""What holds of every tree, on seeded random tables of mixed columns."""

import numpy as np
import pandas as pd
import pytest

from alstab import C45Classifier
from alstab.data.dataset import Attribute
from alstab.data.frames import encode_frame
from alstab.kernels.c45.grower import C45
from alstab.kernels.predict import route
from alstab.trees.coding import CodedTable, encode_table
from alstab.trees.formats import to_dict
from alstab.trees.options import TreeOptions
from alstab.trees.tree import thresholds

pytestmark = pytest.mark.parametrize("seed", range(12))


def random_problem(seed, unknown_share=0.0):
    """A table, its classes, and options for the learner."""
    rng = np.random.default_rng(seed)
    rows, class_count = rng.integers(60, 400), [2, 2, 3, 7][seed % 4]
    cells = rng.integers([2, 5, 10, 60, 5000], size=(rows, 5)).astype(float)
    y = (cells // [1, 2, 4, 25, 2500]).sum(axis=1) + (rng.random(rows) < 0.15)
    cells[rng.random(cells.shape) < unknown_share] = np.nan
    X = pd.DataFrame(cells, columns=list("abcde")).astype(dict.fromkeys("ab", "category"))
    options = {"criterion": "entropy" if seed % 4 else "dkm", "min_cases": 1 + seed % 3}
    return X, (y * class_count // 10).astype(int), options


def children(node):
    return node["children"] if "threshold" in node else list(node.get("children", {}).values())


def nodes(node):
    return [node, *(below for child in children(node) for below in nodes(child))]


def leaves(node):
    return [below for below in nodes(node) if "class" in below]


def mixed_by_weight(node, row):
    """C4.5's classification of one row: (leaf, share) for each leaf that it reaches."""
    if "class" in node:
        return [(node, 1)]
    value = row[node["attribute"]]
    if not pd.isna(value):
        branch = int(value > node["threshold"]) if "threshold" in node else f"{value:g}"
        return mixed_by_weight(node["children"][branch], row)
    weights = [sum(leaf["weight"] for leaf in leaves(child)) for child in children(node)]
    return [
        (leaf, share * weight / sum(weights))
        for child, weight in zip(children(node), weights, strict=True)
        for leaf, share in mixed_by_weight(child, row)
    ]


def test_pruning_only_removes_tests_and_loses_no_weight(seed):
    X, y, options = random_problem(seed, unknown_share=0.1)
    whole, pruned = (C45Classifier(prune=p, **options).fit(X, y).to_dict() for p in (False, True))
    assert len(leaves(pruned)) <= len(leaves(whole))
    tests = [{(n.get("attribute"), n.get("threshold")) for n in nodes(t)} for t in (pruned, whole)]
    assert tests[0] <= tests[1]
    for tree in (whole, pruned):
        assert sum(leaf["weight"] for leaf in leaves(tree)) == pytest.approx(len(y), rel=1e-5)


def test_an_unpruned_trees_errors_are_its_mistakes_on_the_training_set(seed):
    X, y, options = random_problem(seed)
    tree = C45Classifier(prune=False, **options).fit(X, y)
    assert sum(leaf["errors"] for leaf in leaves(tree.to_dict())) == (tree.predict(X) != y).sum()


def test_probabilities_mix_the_leaves_that_a_row_reaches(seed):
    X, y, options = random_problem(4 * seed + seed % 2, unknown_share=0.15)
    tree = C45Classifier(prune=False, **options).fit(X, y)
    root, rows = tree.to_dict(), X[:40]
    expected = [
        sum(
            share * abs(leaf["class"] - leaf["errors"] / (leaf["weight"] or 1))
            for leaf, share in mixed_by_weight(root, row)
        )
        for row in rows.to_dict("records")
    ]
    probabilities = tree.predict_proba(rows)
    assert probabilities[:, 1] == pytest.approx(expected, abs=1e-4)
    assert (tree.predict(rows) == probabilities.argmax(axis=1)).all()


def test_the_order_of_complete_rows_does_not_matter(seed):
    X, y, options = random_problem(seed)
    order = np.random.default_rng(seed).permutation(len(y))
    learner = C45Classifier(**options)
    assert learner.fit(X, y).to_dict() == learner.fit(X.iloc[order], y[order]).to_dict()


def test_a_change_of_unit_changes_only_the_thresholds(seed):
    X, y, options = random_problem(seed)
    expected = C45Classifier(**options).fit(X, y).to_dict()
    for node in nodes(expected):
        if "threshold" in node:
            node["threshold"] = node["threshold"] / 4 - 100
    X[list("cde")] = X[list("cde")] / 4 - 100
    assert C45Classifier(**options).fit(X, y).to_dict() == expected


def test_weighted_rows_of_a_coded_table_give_the_tree_of_the_repeated_rows(seed):
    """One learner grows them all, so this also shows that no tree leaves a trace in the next."""
    X, y, options = random_problem(seed)
    classes = list(range(y.max() + 1))
    attributes, cells = encode_frame(X)
    data = encode_table(cells, attributes, y, len(classes))
    learner, rng = C45(data, TreeOptions(**options)), np.random.default_rng(seed)
    for mean_repeats in (1, 0.2, 6):
        repeats = rng.poisson(mean_repeats, len(y))
        rows = np.repeat(np.arange(len(y)), repeats)
        repeated = C45Classifier(**options).fit(X.iloc[rows], pd.Categorical(y[rows], classes))
        weighted = learner.fit(np.arange(len(y)), repeats)
        assert to_dict(weighted, CodedTable(data, None, attributes, classes)) == repeated.to_dict()


def test_c45_parts_rows_alike_whether_or_not_doubles_share_a_code(seed):
    """Values that are one in single precision are one to C4.5, also those that it never saw."""
    rng = np.random.default_rng(seed)
    cells = 2.0**26 + rng.integers(200, size=(300, 3))
    class_count = 2 + seed % 2
    labels = (cells[:, 0] - 2**26 + rng.normal(0, 15, 300)).astype(int) // 50 % class_count
    cells[rng.random(cells.shape) < 0.05 * (seed % 3 == 0)] = np.nan
    found = []
    for exact in (True, False):
        data = encode_table(
            cells, [Attribute(name) for name in "abc"], labels, class_count, exact=exact
        )
        tree = C45(data, TreeOptions(prune=False)).fit(np.arange(150))
        found.append((thresholds(tree, data), route(tree, data, np.arange(300))))
    assert len(found[0][0]) > 1
    np.testing.assert_equal(*found)
