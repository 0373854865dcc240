"""The learner on rows with weights."""

import numpy as np
import pytest

from alstab import AlstabError
from alstab.data.dataset import Attribute
from alstab.kernels.c45.grower import C45
from alstab.kernels.predict import route
from alstab.trees.coding import encode_table
from alstab.trees.options import TreeOptions


def table(seed, rows=300):
    rng = np.random.default_rng(seed)
    cells = rng.integers([3, 8, 1000], size=(rows, 3)).astype(float)
    labels = ((cells // [1, 3, 400]).sum(axis=1) + (rng.random(rows) < 0.2)) % (2 + seed % 2)
    attributes = [Attribute("a", ("x", "y", "z")), Attribute("b"), Attribute("c")]
    return encode_table(cells, attributes, labels.astype(int), 2 + seed % 2), np.arange(rows), rng


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("dtype", [int, float])
def test_whole_weights_give_the_tree_of_repeated_rows(seed, dtype):
    data, rows, rng = table(seed)
    repeats, learner = rng.integers(5, size=len(rows)), C45(data, TreeOptions())
    weighted, repeated = learner.fit(rows, repeats.astype(dtype)), learner.fit(rows.repeat(repeats))
    assert len(weighted.nodes) > 5
    assert weighted.nodes.tolist() == repeated.nodes.tolist()


@pytest.mark.parametrize("seed", range(6))
def test_each_leaf_holds_the_fractions_of_its_rows(seed):
    data, rows, rng = table(seed)
    weights = rng.exponential(size=len(rows))
    tree = C45(data, TreeOptions()).fit(rows, weights)
    expected = np.zeros(tree.class_weights.shape)
    np.add.at(expected, (route(tree, data, rows), data.labels), weights)
    is_leaf = tree.nodes["branches"] == 0
    assert is_leaf.sum() > 3
    np.testing.assert_allclose(tree.class_weights[is_leaf], expected[is_leaf], atol=1e-3)


def test_fractions_move_the_cut_to_where_brute_force_finds_most_gain():
    rng = np.random.default_rng(0)
    x = np.arange(200_000.0)
    labels = (rng.random(len(x)) < 0.3 * (x / len(x)) ** 3).astype(int)
    weights = np.where(labels, 6.7, 0.54)
    data = encode_table(x[:, None], [Attribute("x")], labels, 2)
    tree = C45(data, TreeOptions(min_cases=20_000, prune=False)).fit(np.arange(len(x)), weights)

    def impurity(sums):
        shares = sums / sums.sum(axis=1, keepdims=True)
        return -(sums * np.log2(np.maximum(shares, 1e-300))).sum(axis=1)

    below = np.cumsum(np.eye(2)[labels] * weights[:, None], axis=0)
    after = impurity(below[:-1]) + impurity(below[-1] - below[:-1])
    assert after[tree.nodes["cut"][0] - 1] == pytest.approx(after.min(), rel=1e-4)


@pytest.mark.parametrize("weight", [-0.5, np.nan])
def test_a_weight_that_is_no_amount_is_refused(weight):
    data, rows, _ = table(0)
    with pytest.raises(AlstabError, match="weight"):
        C45(data, TreeOptions()).fit(rows[:3], np.array([1.5, weight, 4]))
