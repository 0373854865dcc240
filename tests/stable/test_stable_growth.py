import itertools

import numpy as np
import pytest
from scipy.stats import chi2_contingency
from stable.growing_trees import grow, mixed, nested, rules, table_of

from alstab import AlstabError
from alstab.data.dataset import Attribute
from alstab.kernels.predict import predict, probabilities, route
from alstab.kernels.stable.builder import STABLE, roundest
from alstab.kernels.stable.grower import StableGrower


def test_finds_the_true_rules_with_their_round_thresholds():
    table = mixed(0, rows=1500)
    assert rules(nested(grow(table), table)) == {
        (("x0", 5, 0), ("kind", "c", 0), "1"),
        (("x0", 5, 0), ("kind", "c", 1), "0"),
        (("x0", 5, 1), ("x1", 4, 0), "0"),
        (("x0", 5, 1), ("x1", 4, 1), "2"),
    }


@pytest.mark.parametrize(
    ("low", "high", "threshold"),
    [(0.27, 0.34, 0.3), (0.3, 0.31, 0.3), (0.29, 0.3, 0.29), (-3, 7, 0), (1396, 1412, 1400),
     (-0.0074, -0.0041, -0.005), (3e30, 7e30, 5e30), (-np.inf, np.inf, 0)],
)  # fmt: skip
def test_a_threshold_is_the_roundest_number_that_parts_two_values(low, high, threshold):
    assert roundest(low, high) == pytest.approx(threshold, rel=1e-15)


def g_statistic(is_first, labels):
    counts = np.array([np.bincount(labels[side], minlength=3) for side in (is_first, ~is_first)])
    return chi2_contingency(counts[:, counts.any(axis=0)], False, "log-likelihood").statistic


@pytest.mark.parametrize("seed", range(8))
def test_the_root_has_the_best_evidence_by_scipy(seed):
    rng = np.random.default_rng(seed)
    cells = rng.integers([6, 6, 3, 3], size=(120, 4)).astype(float)
    labels = (cells @ rng.normal(size=4) + rng.normal(size=120)).argsort().argsort() // 40
    attributes = [Attribute("a"), Attribute("b"), *(Attribute(n, tuple("xyz")) for n in "cd")]

    def evidence(test):
        column, value = cells[:, test[0]], test[1]
        if test[0] < 2:
            return g_statistic(column <= value, labels) - 1.4 * np.log(5)
        return g_statistic(column == value, labels) - np.log(3)

    best = max(((a, v) for a in range(4) for v in range(5 if a < 2 else 3)), key=evidence)
    root = (
        StableGrower(table_of(cells, labels, attributes), prune=False).fit(np.arange(120)).nodes[0]
    )
    assert root["attribute"] == best[0]
    assert evidence(best) - evidence((best[0], abs(root["cut"]) - 1)) <= 5 * (best[0] < 2)


@pytest.mark.parametrize("seed", range(5))
def test_pruning_keeps_the_best_of_all_subtrees(seed):
    table, rows = mixed(seed, rows=200, noise=0.6), np.arange(200)
    grower = StableGrower(table, min_cases=12, penalties=STABLE._replace(test=1.0, upheaval=0.0))
    builder, _ = grower._builder(rows, np.ones(200), rows[:0], 0)
    builder.grow(builder.root, is_pruned=False)
    builder.explained = 0

    def surpluses(node):
        if not node.test:
            return [0.0]
        own = builder.gain(node) - builder.cost(node)
        return [
            0.0,
            *(own + sum(pair) for pair in itertools.product(*map(surpluses, node.children))),
        ]

    every = surpluses(builder.root)
    assert len(every) > 20
    assert (
        builder.surplus(builder.root, prunes=True)
        == pytest.approx(max(every))
        == builder.surplus(builder.root)
    )


def test_of_like_columns_it_takes_the_preferred_and_no_other_is_favoured():
    roots = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        truth = rng.normal(size=400)
        table = table_of(truth[:, None] + rng.normal(0, 0.1, (400, 4)), truth > 0)
        roots.append(nested(grow(table), table)["attribute"])
        assert nested(grow(table, prefer=["x2"]), table)["attribute"] == "x2"
    assert max(map(roots.count, roots)) <= 10
    with pytest.raises(AlstabError, match="x9"):
        grow(table, prefer=["x9"])


def test_the_one_useful_column_wins_though_it_is_the_last_of_many():
    cells = np.random.default_rng(0).normal(size=(60, 500))
    table = table_of(cells, cells[:, -1] > 0)
    assert rules(nested(grow(table), table)) == {(("x499", 0, 0), "0"), (("x499", 0, 1), "1")}


@pytest.mark.parametrize("balance", [False, True])
def test_only_its_own_rows_and_the_cells_of_the_pool_matter(balance):
    table, other = mixed(0, unknown=0.05, noise=0.3), mixed(1, unknown=0.05)
    rows, pool = np.arange(200), np.arange(200, 400)
    cells = np.concatenate([table.cells[:400], other.cells[400:]])
    labels = np.concatenate([table.coded.labels[:200], other.coded.labels[200:]])
    scrambled = table_of(cells, labels, table.attributes)
    tree = grow(table, rows, pool=pool, balance=balance)
    again = grow(scrambled, rows[::-1], pool=pool[::-1], balance=balance)
    assert len(tree.nodes) > 3
    assert nested(tree, table) == nested(again, scrambled)


def test_a_row_with_no_weight_is_absent_and_repeats_are_no_evidence():
    table, rows = mixed(0, noise=0.4), np.arange(600)
    plain = rules(nested(grow(table, rows[:300], min_cases=1), table))
    assert rules(nested(grow(table, rows, 7 * (rows < 300), min_cases=7), table)) == plain
    with pytest.raises(AlstabError, match="above 0"):
        grow(table, rows, 0 * rows)


def test_a_pool_makes_a_tree_on_few_labels_more_accurate():
    cells = np.random.default_rng(0).uniform(0, 10, (900, 2))
    table, rows = table_of(cells, cells.sum(axis=1) > 10), np.arange(900)

    def accuracy(has_pool):
        parts = np.split(rows, 9)
        trees = [grow(table, p, pool=np.delete(rows, p) if has_pool else None) for p in parts]
        return np.mean([predict(tree, table.coded, rows) == table.coded.labels for tree in trees])

    assert accuracy(True) > accuracy(False) + 0.005


@pytest.mark.parametrize("unknown", [0, 0.3])
def test_weights_add_up_and_leaves_predict_their_commonest_class(unknown):
    table, rows = mixed(2, unknown=unknown, noise=0.3), np.arange(600)
    weights = np.random.default_rng(0).uniform(0.5, 2, 600)
    tree = grow(table, rows, weights, prune=False, min_cases=5)
    by_class, tests = tree.class_weights, np.flatnonzero(tree.nodes["branches"])
    first = tree.nodes["first_child"][tests]
    assert by_class[0] == pytest.approx(np.bincount(table.coded.labels, weights))
    assert by_class[tests] == pytest.approx(by_class[first] + by_class[first + 1], abs=1e-3)
    assert tree.nodes["weight"].min() >= 5 - 1e-4
    assert len(tree.nodes) > 2 * len(grow(table, rows, weights).nodes)
    shares = probabilities(tree, table.coded, rows)
    assert (shares.argmax(axis=1) == predict(tree, table.coded, rows)).all()
    if not unknown:
        reached = np.bincount(route(tree, table.coded, rows), weights, len(tree.nodes))
        assert reached == pytest.approx(tree.nodes["weight"] * (tree.nodes["branches"] == 0))


@pytest.mark.parametrize(
    "values", [(-np.inf, -3e38), (-np.inf, 2), (2, np.inf), (3e38, np.inf), (1e-44, 1e-43)]
)
def test_extreme_values_are_parted_by_a_finite_threshold(values):
    table = table_of(np.repeat(values, 20)[:, None], np.repeat([0, 1], 20))
    tree = grow(table)
    assert np.isfinite(tree.thresholds[0])
    assert (predict(tree, table.coded, np.arange(40)) == table.coded.labels).all()


@pytest.mark.parametrize(
    ("cells", "labels"),
    [([[1]], [1]), ([[1], [2]], [1, 1]), ([[np.nan, 3]] * 5, [0, 0, 1, 1, 1])],
)
def test_a_table_with_nothing_to_learn_gives_one_leaf(cells, labels):
    table = table_of(cells, labels)
    assert rules(nested(grow(table, pool=np.arange(1)), table)) == {("1",)}


def test_a_column_of_many_values_is_learnt_and_an_identifier_is_not():
    rng = np.random.default_rng(0)
    cells = np.column_stack([np.arange(4000), rng.integers(100, size=4000)])
    attributes = [Attribute(name, tuple(map(str, range(4000)))) for name in ("id", "part")]
    table, rows = table_of(cells, cells[:, 1] % 2, attributes), np.arange(4000)
    tree = grow(table, rows[:3000])
    assert set(tree.nodes["attribute"]) == {-1, 1}
    assert (predict(tree, table.coded, rows) == table.coded.labels).all()
    assert nested(grow(table, rows[:3000], previous=tree), table) == nested(tree, table)


def test_balance_finds_a_rare_class_without_a_rule_for_each_of_its_rows():
    rng = np.random.default_rng(0)
    cells = rng.uniform(0, 10, (4000, 4))
    labels = (rng.random(4000) < np.where(cells[:, 2] > 8, 0.2, 0.003)).astype(int)
    labels[0] = 2  # a class of one row must not silence the others
    for table in (table_of(cells[1:], labels[1:]), table_of(cells, labels)):
        found = rules(nested(grow(table, balance=True), table))
        assert [rule[-2] for rule in found if rule[-1] == "1"] == [("x2", 8, 1)]
        assert len(found) <= 8
