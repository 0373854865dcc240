"""What any fitted tree offers, checked against scikit-learn's own trees."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from alstab import AlstabError, C45Classifier, C45ForestClassifier
from alstab.data.dataset import Attribute
from alstab.estimators.tree_classifier import TreeClassifier
from alstab.importing.reading import read_fitted
from alstab.trees.conditions import EachValue, OneValue, Threshold
from alstab.trees.formats import read_cart
from alstab.trees.portable import Portable

COLOUR = Attribute("colour", ("red", "green", "blue"))


def stump(attribute, test, children, **parts):
    """A test whose leaves predict a, b, a and so on."""
    count = 1 + sum(child > 0 for child in children)
    source = Portable(
        [attribute],
        ["a", "b"],
        0,
        [children, *[()] * (count - 1)],
        [test, *[None] * (count - 1)],
        (np.arange(count) + 1) % 2,
    )
    return TreeClassifier()._adopt(replace(source, **parts), ["a", "b"])


@pytest.mark.parametrize("seed", range(3))
def test_an_adopted_tree_answers_as_the_tree_that_it_came_from(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(50, size=(300, 3)), columns=list("abc"))
    y = np.array(list("xyz"))[(X.a // 20 + X.b // 30 + (rng.random(300) < 0.1)) % 3]
    cart = DecisionTreeClassifier(criterion="entropy", max_depth=5, random_state=0).fit(X, y)
    source = replace(read_cart(cart), attributes=[Attribute(name) for name in X])
    ours = TreeClassifier()._adopt(source, cart.classes_)
    known, X = X, X.mask(rng.random(X.shape) < 0.1)
    assert list(ours.predict(X)) == list(cart.predict(X))
    np.testing.assert_allclose(ours.predict_proba(X), cart.predict_proba(X), atol=1e-6)
    np.testing.assert_allclose(ours.feature_importances_, cart.feature_importances_, atol=1e-6)
    assert (ours.get_n_leaves(), ours.get_depth()) == (cart.get_n_leaves(), cart.get_depth())
    # The two number their nodes differently, so compare which rows share how many.
    # Older scikit-learn sends a NaN astray in decision_path, so find each leaf's path without one.
    path_of = dict(zip(cart.apply(known), cart.decision_path(known).toarray(), strict=True))
    paths = ours.decision_path(X).toarray(), np.array([path_of[leaf] for leaf in cart.apply(X)])
    np.testing.assert_array_equal(paths[0] @ paths[0].T, paths[1] @ paths[1].T)
    assert list(ours.apply(X)) == [row.nonzero()[0][-1] for row in paths[0]]


def test_an_adopted_tree_compares_in_double_precision():
    tree = stump(Attribute("x"), Threshold(0, 1e9 + 1), [1, 2])
    assert list(tree.predict(pd.DataFrame({"x": 1e9 + np.arange(4)}))) == list("aabb")
    assert tree.to_text().startswith("x <= 1000000001: a")
    assert tree.predict_proba(pd.DataFrame({"x": [np.nan]})).tolist() == [[0.5, 0.5]]


def test_a_test_of_one_value_against_the_others():
    tree, X = stump(COLOUR, OneValue(0, 1), [1, 2]), {"colour": COLOUR.values}
    assert list(tree.predict(X)) == list("bab")
    assert list(tree.apply(X)) == [2, 1, 2]
    assert tree.to_text() == "colour = green: a (0)\ncolour != green: b (0)"


def test_a_value_with_no_branch_is_unknown():
    tree = stump(COLOUR, EachValue(0), [1, -1, 2], class_weights=np.array([[1, 3], [1, 0], [0, 3]]))
    X = pd.DataFrame({"colour": ["red", "green", None]})
    for one in (tree, TreeClassifier()._adopt(tree._portable(), tree.classes_)):
        assert one.predict_proba(X).tolist() == [[1, 0], [0.25, 0.75], [0.25, 0.75]]
        assert list(one.predict(X)) == list("abb")
        assert list(one.apply(X)) == [1, 3, 3]
        assert list(one.to_dict()["children"]) == ["red", "blue"]
        assert one.to_text() == "colour = red: a (1)\ncolour = blue: b (3)"
        assert one.get_n_leaves() == 2


def test_the_text_of_a_small_tree():
    X = pd.DataFrame({"size": np.tile([0.1, 0.7], 12), "kind": np.repeat(["new\n", "old"], 12)})
    y = np.where((X.kind == "old") & (X["size"] > 0.5), "fails", "works")
    y[-1] = "works"
    assert C45Classifier().fit(X[["kind", "size"]][2:], y[2:]).to_text().splitlines() == [
        "size <= 0.1: works (11)",
        "size > 0.1",
        "|   kind = new\\n: works (5)",
        "|   kind = old: fails (6/1)",
    ]
    assert C45Classifier().fit(X[:3], y[:3]).to_text() == "works (3)"


def test_a_tree_is_read_with_its_declared_classes():
    X, y = pd.DataFrame({"x": range(8)}), pd.Categorical(list("bbbbaaaa"), ["none", "b", "a"])
    tree = read_fitted(C45Classifier().fit(X, y), ["x"])
    assert [tree.classes[place] for place in tree.predicted[tree.stops(X.to_numpy())]] == list(y)


def test_an_ensemble_is_the_sum_of_its_trees():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3)), columns=list("abc"))
    forest = C45ForestClassifier(5, random_state=0).fit(X, X.a + X.b > 0)
    trees, (paths, starts) = forest.estimators_, forest.decision_path(X)
    votes = np.mean([tree.predict(X) for tree in trees], axis=0)
    assert forest.predict_proba(X)[:, 1] == pytest.approx(votes)
    assert (forest.apply(X)[:, 3] == trees[3].apply(X)).all()
    assert (paths[:, starts[3] : starts[4]] != trees[3].decision_path(X)).nnz == 0
    importances = np.mean([tree.feature_importances_ for tree in trees], axis=0)
    assert forest.feature_importances_ == pytest.approx(importances)


@pytest.mark.skipif(
    "categorical_features" not in DecisionTreeClassifier().get_params(),
    reason="scikit-learn splits categories from 1.10",
)
def test_a_split_into_sets_of_values_is_refused():
    X = pd.DataFrame({"kind": pd.Categorical(list("abcd") * 5), "x": range(20)})
    cart = DecisionTreeClassifier(categorical_features="from_dtype")
    with pytest.raises(AlstabError, match="get_dummies"):
        read_fitted(cart.fit(X, X.kind.isin(["a", "c"])), X)
    assert read_fitted(cart.fit(X, X.x > 9), X).tests[0].threshold == 9.5
