import numpy as np
import pytest
from stable.growing_trees import KINDS, grow, mixed, nested, rules, table_of

from alstab.data.dataset import Attribute
from alstab.kernels.c45.grower import C45
from alstab.kernels.predict import predict, probabilities
from alstab.learners.builtin import AnchoredRisk, Stable
from alstab.learners.cart import Cart
from alstab.learners.learner import make_grower
from alstab.learners.settings import Settings
from alstab.trees.formats import from_dict
from alstab.trees.options import TreeOptions
from alstab.trees.portable import reencode
from alstab.trees.tree import NO_BRANCH, thresholds


def planted(root, then, table):
    """A tree from elsewhere, with no weights."""
    source = from_dict(root, then, table.classes)
    return reencode(source, table)


@pytest.mark.parametrize("seed", range(4))
def test_the_same_rows_change_nothing(seed):
    table = mixed(seed, unknown=0.05 * (seed % 2), noise=0.5)
    tree = grow(table)
    assert nested(grow(table, previous=tree), table) == nested(tree, table)


def test_the_same_rows_do_not_trade_c45s_tree_for_a_smaller_one():
    table = mixed(0, rows=1500, noise=0.6)
    old = C45(table.coded, TreeOptions()).fit(np.arange(1500))
    old = old._replace(thresholds=thresholds(old, table.coded))
    before, after = rules(nested(old, table)), rules(nested(grow(table, previous=old), table))
    assert len(before) > 3 * len(rules(nested(grow(table), table)))
    assert len(before & after) > 0.7 * len(before)


def test_kept_tests_keep_their_exact_thresholds_and_get_fresh_weights():
    table = mixed(0, rows=2000)
    old = C45(table.coded, TreeOptions(min_cases=15)).fit(np.arange(1000))
    new = grow(table, previous=old)
    exact = old._replace(thresholds=thresholds(old, table.coded))
    assert rules(nested(new, table)) == rules(nested(exact, table))
    assert new.class_weights[0].tolist() == np.bincount(table.coded.labels).tolist()
    fresh = Stable().on(table, Settings()).fit(np.arange(2000), previous=old)
    assert nested(fresh, table)["threshold"] == 5 != nested(new, table)["threshold"]


def test_a_real_change_replaces_its_rule_and_no_other():
    table = mixed(0, rows=3000)
    old, cells = grow(table, np.arange(1000)), table.cells
    is_changed = (
        (np.arange(3000) >= 1000) & (cells[:, 0] > 5) & (cells[:, 1] > 4) & (cells[:, 2] > 5)
    )
    changed = table_of(cells, np.where(is_changed, 3, table.coded.labels), table.attributes)
    before, after = rules(nested(old, table)), rules(nested(grow(changed, previous=old), changed))
    path = ("x0", 5, 1), ("x1", 4, 1)
    assert before - after == {(*path, "2")}
    assert after - before == {(*path, ("x2", 5, 0), "2"), (*path, ("x2", 5, 1), "3")}


def test_a_useless_tree_is_replaced_whole():
    table = mixed(0, rows=1500)
    root = {"attribute": "x2", "threshold": 3.3, "children": [{"class": "0"}, {"class": "1"}]}
    for old in (root, {"class": "2"}):
        new = grow(table, previous=planted(old, table.attributes, table))
        assert nested(new, table) == nested(grow(table), table)


def test_a_value_that_the_old_tree_never_met_gets_a_leaf_once_it_has_rows():
    codes = np.repeat([0, 1, 2], 30)
    table = table_of(codes[:, None], codes > 0, [KINDS])
    root = {"attribute": "kind", "children": {"a": {"class": "0"}, "b": {"class": "1"}}}
    new = grow(table, previous=planted(root, [Attribute("kind", ("a", "b"))], table))
    assert new.nodes["predicted"][1:4].tolist() == [0, 1, 1]
    assert (new.nodes["attribute"] == NO_BRANCH).tolist() == [False] * 4 + [True]


def test_a_test_that_no_row_can_answer_is_dropped():
    table = mixed(0)
    old, cells = grow(table), table.cells.copy()
    cells[:, 1] = np.nan
    blank = table_of(cells, table.coded.labels, table.attributes)
    new = grow(blank, previous=planted(nested(old, table), table.attributes, blank))
    assert 1 in old.nodes["attribute"]
    assert 1 not in new.nodes["attribute"]
    assert np.isfinite(probabilities(new, blank.coded, np.arange(600))).all()


def test_an_overgrown_cart_tree_gets_better():
    table, held = mixed(0, rows=3000, unknown=0.05, noise=0.3), np.arange(2000, 3000)
    old = Cart().on(table, Settings()).fit(np.arange(500))
    new = grow(table, np.arange(2000), previous=old)
    right = [(predict(t, table.coded, held) == table.coded.labels[held]).mean() for t in (old, new)]
    assert right[1] > right[0] + 0.05


@pytest.mark.parametrize("blank_class", [0, 1])
def test_an_old_test_gets_a_side_for_the_blanks_that_it_now_meets(blank_class):
    numbers = np.arange(400.0) % 10
    old = grow(table := table_of(numbers[:, None], numbers > 6))
    is_blank = np.arange(400) % 7 == 0
    labels = np.where(is_blank, blank_class, numbers > 6)
    later = table_of(np.where(is_blank, np.nan, numbers)[:, None], labels)
    new = grow(later, previous=planted(nested(old, table), table.attributes, later))
    assert rules(nested(new, later)) == rules(nested(old, table))
    assert (predict(new, later.coded, np.arange(400)) == labels).all()


def waves(seed, rows):
    """Two classes, whose risk takes far more than six leaves to describe."""
    rng = np.random.default_rng(seed)
    cells = rng.uniform(0, 10, (rows, 3))
    risk = 0.5 + np.sin(cells[:, 0] * 1.5) / 4 + np.sin(cells[:, 1]) / 5
    return cells, (rng.random(rows) < risk).astype(int)


def capped(table, rows, previous=None):
    grower = make_grower(AnchoredRisk(), table, Settings(max_leaves=6))
    return grower.fit(np.arange(rows), previous=previous)


def paths(tree, table):
    return {rule[:-1] for rule in rules(nested(tree, table))}


def test_a_full_tree_is_seldom_changed_by_more_rows_of_the_same_kind():
    unchanged = 0
    for seed in range(30):
        old = capped(table := table_of(*waves(seed, 6000)), 3000)
        unchanged += paths(capped(table, 6000, old), table) == paths(old, table)
    assert unchanged > 20  # about half are, if fresh subtrees may outgrow the cap


def test_a_full_tree_makes_room_for_a_new_cause():
    cells, labels = waves(0, 6000)
    changed = table_of(cells, labels | (cells[:, 2] > 8))
    new = paths(capped(changed, 6000, capped(table_of(cells, labels), 3000)), changed)
    assert len(new) <= 6
    assert any(("x2", 8, 1) in path for path in new)
