"""What every learner must do. A new one is tested here as soon as it is registered."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from alstab import C45Classifier
from alstab.data.dataset import Attribute
from alstab.kernels.predict import predict, route
from alstab.kernels.regions import regions_of
from alstab.learners.builtin import find_learner
from alstab.learners.learner import balance_weights, limit_leaves, make_grower
from alstab.learners.settings import Settings
from alstab.registry import LEARNERS
from alstab.trees.coding import CodedTable, encode_table
from alstab.trees.conditions import OTHER_THAN
from alstab.trees.documents import from_document, to_document
from alstab.trees.portable import reencode, to_portable
from learners.mine import Dummies, Median

ATTRIBUTES = [
    Attribute("x"),
    Attribute("z"),
    Attribute("site", tuple("abcd")),
    Attribute("k", ("n", "y")),
]
ROWS, POOL, OTHERS = np.split(np.arange(600), [300, 450])
OWN = [ExtraTreeClassifier(max_depth=4), C45Classifier(min_cases=9), Median(), Dummies()]


def made_up(seed=0, unknown=0.03):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, 600)).round(2)
    site, k = rng.integers(4, size=600), rng.integers(2, size=600)
    labels = (x > 0.8) | (site == 1) & (k == 1) | (site == 3) & (z > 0)
    cells = np.c_[x, z, site, k]
    cells[rng.random(cells.shape) < unknown] = np.nan
    return cells, (labels ^ (rng.random(600) < 0.05)).astype(int)


def table_of(cells, labels):
    return CodedTable(encode_table(cells, ATTRIBUTES, labels, 2), cells, ATTRIBUTES, ("no", "yes"))


def grown(learner, table, settings=None, **options):
    return make_grower(learner, table, settings or Settings()).fit(ROWS, **options)


def rules(tree, table):
    return sorted(regions_of(tree, table.coded).values())


@pytest.fixture(params=[*LEARNERS, *OWN], ids=lambda given: find_learner(given).name)
def learner(request):
    return find_learner(request.param)


def test_it_reads_neither_the_pools_labels_nor_any_other_row(learner):
    cells, labels = made_up()
    first = table_of(cells, labels)
    other_cells, other_labels = made_up(seed=1)
    other_cells[:, :2] *= 3.001
    second = table_of(
        np.r_[cells[:450], other_cells[450:]], np.r_[labels[:300], other_labels[300:]]
    )
    one, other = (rules(grown(learner, t, pool=POOL, seed=5), t) for t in (first, second))
    assert one == other
    assert len(one) > 1


def test_a_row_of_no_weight_is_absent(learner):
    table = table_of(*made_up())
    grower = make_grower(learner, table, Settings())
    weighed = grower.fit(np.arange(450), (np.arange(450) < 300).astype(int), seed=1)
    assert rules(weighed, table) == rules(grower.fit(ROWS, np.ones(300, int), seed=1), table)


def meets(cells, region):
    is_in = np.ones(len(cells), bool)
    for position, (above, at_most, among, excluded, takes_unknown) in region.bounds().items():
        column = cells[:, position].astype(np.float32)
        passes = ~np.isin(column, list(excluded)) & (among is None or np.isin(column, list(among)))
        passes &= above is None or column > np.float32(above)
        passes &= at_most is None or column <= np.float32(at_most)
        is_in &= np.where(np.isnan(column), takes_unknown, passes)
    return is_in


@pytest.mark.parametrize("seed", range(3))
def test_each_region_holds_just_the_rows_that_reach_its_leaf(learner, seed):
    table = table_of(*made_up(seed))
    tree, everyone = grown(learner, table), np.arange(600)
    stops, predicted = route(tree, table.coded, everyone), predict(tree, table.coded, everyone)
    for leaf, region in regions_of(tree, table.coded).items():
        assert (meets(table.cells, region) == (stops == leaf)).all()
        if tree.ranks is not None:
            continue
        assert (predicted[stops == leaf] == region.class_code).all()
        equal = {position for position, outcome, _ in region.conditions if 0 <= outcome < 100}
        excluded = [position for position, outcome, _ in region.conditions if outcome <= OTHER_THAN]
        assert not equal & set(excluded)
        assert all(excluded.count(at) != len(ATTRIBUTES[at].values) - 1 for at in excluded)


def test_its_document_gives_the_same_tree_back(learner):
    table = table_of(*made_up())
    tree = grown(learner, table)
    document = to_document(to_portable(tree, table, 300))
    back = reencode(from_document(document), table)
    assert rules(back, table) == rules(tree, table)
    assert (predict(back, table.coded, OTHERS) == predict(tree, table.coded, OTHERS)).all()


@pytest.mark.parametrize("most", [2, 5])
def test_it_keeps_to_the_most_leaves_when_balanced(learner, most):
    table = table_of(*made_up())
    tree = grown(learner, table, Settings(max_leaves=most, balance=True))
    assert 1 <= len(rules(tree, table)) <= most


def test_a_users_tree_predicts_as_scikit_learn_does_on_one_hot_columns():
    cells, labels = made_up(unknown=0.08)
    given = DecisionTreeClassifier(max_depth=5, random_state=3)
    one_hot = np.c_[cells[:, :2], cells[:, 2:3] == np.arange(4), cells[:, 3:] == np.arange(2)]
    table = table_of(cells, labels)
    ours = predict(grown(find_learner(given), table), table.coded, np.arange(600))
    assert (ours == given.fit(one_hot[ROWS], labels[ROWS]).predict(one_hot)).all()


@pytest.mark.parametrize("seed", range(4))
def test_cutting_back_gives_the_best_subtree_of_its_size(seed):
    table = table_of(*made_up(seed, unknown=0))
    tree = grown(find_learner(DecisionTreeClassifier(max_depth=5, random_state=0)), table)

    def fewest_errors(node):
        own = {1: tree.class_weights[node].min()}
        if tree.nodes["branches"][node]:
            first = tree.nodes["first_child"][node]
            for a, left in fewest_errors(first).items():
                for b, right in fewest_errors(first + 1).items():
                    own[a + b] = min(own.get(a + b, np.inf), left + right)
        return own

    best = fewest_errors(0)
    for most in (3, 6, 9):
        cut = limit_leaves(tree, most)
        errors = (predict(cut, table.coded, ROWS) != table.coded.labels[ROWS]).sum()
        assert errors == pytest.approx(best[len(rules(cut, table))], abs=1e-3)


def test_balancing_keeps_the_total_and_evens_the_classes():
    labels, weights = np.array([0, 0, 0, 2, 0]), np.array([1, 2, 1, 1, 0.0])
    assert balance_weights(labels, weights).tolist() == [0.625, 1.25, 0.625, 2.5, 0]
