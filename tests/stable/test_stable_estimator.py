import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import AdaBoostClassifier
from sklearn.utils.estimator_checks import check_estimator
from stable.growing_trees import mixed, rules

from alstab import AlstabError, C45Classifier, StableTreeClassifier
from alstab.data.frames import cells_frame


def frame(seed, **options):
    table = mixed(seed, **options)
    return cells_frame(table.cells, table.attributes), table.coded.labels


def test_passes_scikit_learns_checks():
    results = check_estimator(StableTreeClassifier(), on_fail=None, on_skip=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_whole_weights_are_repeated_rows_in_any_order(class_weight):
    (X, y), (pool, _) = frame(0, unknown=0.1, noise=0.4), frame(1)
    rng = np.random.default_rng(0)
    weights = rng.integers(4, size=len(y))
    rows = rng.permutation(np.arange(len(y)).repeat(weights))
    tree = StableTreeClassifier(class_weight=class_weight)
    weighed = tree.fit(X, y, weights, unlabelled=pool).to_text()
    assert tree.get_n_leaves() > 3
    assert weighed == tree.fit(X.iloc[rows], y[rows], unlabelled=pool).to_text()


def test_can_be_boosted():
    X, y = load_breast_cancer(return_X_y=True)
    boosted = AdaBoostClassifier(StableTreeClassifier(), n_estimators=5).fit(X, y)
    assert len({tree.to_text() for tree in boosted.estimators_}) > 2
    assert boosted.score(X, y) > boosted.estimators_[0].score(X, y)


def test_disjoint_samples_agree_on_the_root_more_often_than_under_c45():
    X, y = load_breast_cancer(return_X_y=True)
    rng = np.random.default_rng(0)
    halves = [np.array_split(rng.permutation(len(y)), 2) for _ in range(20)]

    def same_root(kind):
        roots = [[kind().fit(X[rows], y[rows]).to_dict() for rows in pair] for pair in halves]
        return sum(a["attribute"] == b["attribute"] for a, b in roots)

    assert same_root(StableTreeClassifier) > 2 * same_root(C45Classifier)


def test_update_changes_the_tree_in_place_and_takes_new_values_and_classes():
    X, y = frame(0, rows=1500)
    tree = StableTreeClassifier().fit(X, y)
    before = rules(tree.to_dict())
    more = X[X["x0"] <= 4.9].assign(kind="e")
    both = pd.concat([X.astype({"kind": str}), more]), np.append(y, [7] * len(more))
    assert tree.update(*both) is tree
    assert len(before - rules(tree.to_dict())) == 1
    assert set(tree.predict(more)) == {7}


def test_a_refused_update_leaves_the_tree_as_it_was():
    X, y = frame(0)
    tree = StableTreeClassifier().fit(X, y)
    before = tree.predict(X)
    with pytest.raises(AlstabError, match="'x0' is gone"):
        tree.update(X.drop(columns="x0"), y)
    assert (tree.predict(X) == before).all()


@pytest.mark.parametrize(
    ("options", "named"), [({"min_cases": 0}, "min.cases"), ({"prefer": "x7"}, "x7")]
)
def test_bad_options_are_named(options, named):
    with pytest.raises(AlstabError, match=named):
        StableTreeClassifier(**options).fit(*frame(0))
