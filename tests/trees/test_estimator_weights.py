"""`sample_weight` and `class_weight`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier
from sklearn.utils.class_weight import compute_sample_weight

import alstab
from alstab import AlstabError, C45Classifier

ESTIMATORS = [
    C45Classifier(),
    *(
        getattr(alstab, f"C45{kind}Classifier")(7, random_state=0)
        for kind in ("Bagging", "Boosting", "Subspace", "RandomTrees", "Forest")
    ),
]
every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)


def table(seed, rows=200):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    y = np.where(X.a + X.b + rng.normal(size=rows) > 1.5, "bad", "good")
    X = X.mask(rng.random(X.shape) < 0.05).assign(d=rng.choice(list("pqr"), rows))
    return X, y, rng


@every_estimator
@pytest.mark.parametrize("class_weight", [None, "balanced", {"bad": 3}])
def test_whole_weights_equal_repeated_rows(estimator, class_weight):
    X, y, rng = table(0)
    weights = rng.integers(4, size=len(y))
    estimator = clone(estimator).set_params(class_weight=class_weight)
    weighted = clone(estimator).fit(X, y, sample_weight=weights)
    repeated = estimator.fit(X.loc[X.index.repeat(weights)], y.repeat(weights))
    assert weighted.to_text() == repeated.to_text()
    np.testing.assert_array_equal(weighted.predict_proba(X), repeated.predict_proba(X))


@every_estimator
def test_even_weights_that_sum_to_one_change_nothing(estimator):
    X, y, _ = table(1)
    weighted = clone(estimator).fit(X, y, sample_weight=np.full(len(y), 1 / len(y)))
    assert weighted.to_text() == clone(estimator).fit(X, y).to_text()


@every_estimator
@pytest.mark.parametrize("scale", [1e-9, 0.37, 7001, 1e12])
def test_the_heavier_class_wins_at_any_scale(estimator, scale):
    y = np.repeat([0, 1], [90, 10])
    fitted = clone(estimator).fit(np.zeros((100, 1)), y, sample_weight=(1 + 80 * y) * scale)
    assert fitted.predict([[0]])[0] == 1


def test_balanced_is_scikit_learns_weights_and_finds_more_of_a_rare_class():
    (X, y, _), (X_test, y_test, _) = table(2, 1000), table(3, 1000)
    balanced = C45Classifier(min_cases=20, class_weight="balanced").fit(X, y)
    by_rows = C45Classifier(min_cases=20).fit(X, y, compute_sample_weight("balanced", y))
    assert balanced.to_text() == by_rows.to_text()
    rare, plain = X_test[y_test == "bad"], C45Classifier(min_cases=20).fit(X, y)
    assert (balanced.predict(rare) == "bad").mean() > (plain.predict(rare) == "bad").mean() + 0.15


def test_a_class_with_no_weight_keeps_its_column():
    X, y = np.arange(12.0)[:, None], np.repeat(list("abc"), 4)
    tree = C45Classifier().fit(X, y, sample_weight=y != "a")
    assert tree.predict_proba(X[[0, 11]]).tolist() == [[0, 1, 0], [0, 0, 1]]


def test_adaboost_improves_on_one_tree():
    X = np.random.default_rng(0).normal(size=(1500, 4))
    y, tree = X.sum(axis=1) > 0, C45Classifier(min_cases=20)
    boosted = AdaBoostClassifier(tree, n_estimators=20).fit(X[:500], y[:500])
    assert min(member.get_n_leaves() for member in boosted.estimators_) > 1
    alone = tree.fit(X[:500], y[:500]).score(X[500:], y[500:])
    assert boosted.score(X[500:], y[500:]) > alone + 0.05


@pytest.mark.parametrize(
    ("class_weight", "sample_weight", "message"),
    [
        (None, [1, -1], "negative"),
        (None, [1, np.nan], "finite"),
        (None, [1, 1, 1], "each of the 2 rows"),
        (None, ["a", "b"], "must hold numbers"),
        ({"1": 5}, None, "names '1', but the classes are 0, 1"),
        ({0: 0}, [1, 0], "zero"),
        ("even", None, "balanced"),
    ],
)
def test_bad_weights_are_named(class_weight, sample_weight, message):
    with pytest.raises(AlstabError, match=message):
        C45Classifier(class_weight=class_weight).fit([[0], [1]], [0, 1], sample_weight)
