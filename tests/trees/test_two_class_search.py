"""The two-class search grows the general search's trees, to the bit."""

import numpy as np
import pytest

from alstab.data.dataset import Attribute
from alstab.kernels.c45.grower import C45
from alstab.kernels.c45.two_class import TwoClassLayout
from alstab.kernels.predict import pack_rows, route
from alstab.trees.coding import encode_table
from alstab.trees.options import TreeOptions


def table(rng):
    """Columns of every kind that the two searches keep differently."""
    size = int(rng.choice([8, 60, 400, 3000]))
    numbers = [
        rng.normal(size=size),
        rng.integers(5, size=size),
        rng.integers(100, size=size),
        rng.integers(300, size=size) / 7,
        rng.integers(40, size=size) * 4e-6,  # too close for a cut between neighbours
        np.where(rng.random(size) < 0.2, rng.choice([-np.inf, np.inf], size), rng.random(size)),
        np.zeros(size),
    ]
    kinds = [Attribute("", tuple(map(str, range(count)))) for count in (1, 2, 3, 30)]
    cells = np.column_stack([*numbers, *(rng.integers(len(a.values), size=size) for a in kinds)])
    ranks = cells.argsort(axis=0).argsort(axis=0) / size - 0.5
    signal = np.sin(5 * ranks * rng.normal(size=11)) @ rng.normal(size=11) ** 3
    labels = (signal > np.quantile(signal, rng.uniform(0.5, 0.9))) ^ (rng.random(size) < 0.05)
    kept = np.flatnonzero(rng.random(11) < 0.8)
    attributes = [([Attribute("")] * 7 + kinds)[place] for place in kept]
    return encode_table(cells[:, kept], attributes, labels.astype(int), 2)


def general(learner):
    learner._layout = None
    return learner


@pytest.mark.parametrize("seed", range(40))
def test_both_searches_grow_the_same_trees(seed):
    rng = np.random.default_rng(seed)
    data = table(rng)
    size, width = data.codes.shape
    assert TwoClassLayout(data).takes(size)
    for chance in ({}, {}, {"max_features": 2}, {"best_tests": 3}):
        options = TreeOptions(
            criterion=rng.choice(["entropy", "dkm"]),
            gain_ratio=[None, True, False][rng.integers(3)],
            min_cases=int(rng.choice([1, 2, 2, 7, 40])),
            prune=bool(rng.integers(2)),
            dkm_penalty=rng.choice([0, 1.0]),
        )
        fast, plain = C45(data, options, **chance), general(C45(data, options, **chance))
        for rows in (np.arange(size), rng.integers(size, size=size // 2)):
            for most in (1, 3, 100, 300):
                weights = np.append(1, rng.integers(most + 1, size=len(rows) - 1))
                some = np.flatnonzero(rng.random(width) < 0.7) if most == 3 else None
                a, b = (one.fit(rows, weights, attributes=some, seed=seed) for one in (fast, plain))
                shown = ["attribute", "branches", "label", "predicted", "weight", "errors"]
                assert a.nodes[shown].tolist() == b.nodes[shown].tolist()
                assert (a.nodes["cut"] == b.nodes["cut"])[a.nodes["branches"] > 0].all()
                assert (a.class_weights == b.class_weights).all()


def test_a_tree_deeper_than_the_saved_tables():
    places = np.arange(126).repeat(60)
    data = encode_table(places[:, None] * 1.0, [Attribute("x")], places % 2, 2)
    rows, options = np.arange(len(places)), TreeOptions(prune=False)
    fast, plain = C45(data, options).fit(rows), general(C45(data, options)).fit(rows)
    assert len(fast.nodes) == 251
    assert (fast.class_weights == plain.class_weights).all()


@pytest.mark.parametrize("seed", range(8))
def test_rows_reach_the_same_leaves_however_they_are_routed(seed):
    data = table(np.random.default_rng(seed))
    rows = np.arange(len(data.labels))
    tree = C45(data, TreeOptions(prune=False)).fit(rows)
    leaves = route(tree, data, rows)
    is_leaf = tree.nodes["branches"] == 0
    assert (np.bincount(leaves, minlength=len(is_leaf)) == tree.nodes["weight"] * is_leaf).all()
    assert (route(tree, data._replace(has_unknown=True), rows) == leaves).all()
    assert (route(tree, *pack_rows(data, rows[::-1])) == leaves[::-1]).all()
