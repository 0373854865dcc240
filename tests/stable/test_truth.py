"""The three learners name what made the rows, in whatever way the table is laid out."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

from alstab import C45Classifier, RiskTreeClassifier, StableTreeClassifier

EITHER = pytest.mark.parametrize("kind", [RiskTreeClassifier, StableTreeClassifier])


def splits_of(tree):
    found, pending = [], [tree.to_dict()]
    for node in pending:
        if "children" in node:
            found.append((node["attribute"], node.get("threshold", node.get("values"))))
            pending += node["children"]
    return found


def noisy(is_cause, rng, risk=0.8):
    return rng.random(len(is_cause)) < np.where(is_cause, risk, 0.03)


@EITHER
@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_the_columns_decides_nothing(kind, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(3000, 1)) + rng.normal(size=(3000, 6))).add_prefix("x")
    y = rng.logistic(size=3000) < X.sum(axis=1) / 2
    tree, shuffled = kind().fit(X, y), kind().fit(X[rng.permutation(X.columns)], y)
    assert tree.get_n_leaves() > 3
    assert tree.to_text() == shuffled.to_text()


def test_nor_does_it_with_a_pool():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1500, 4))).add_prefix("x")
    y = rng.logistic(size=300) < X[:300].sum(axis=1)
    texts = {
        StableTreeClassifier().fit(own[:300], y, unlabelled=own[300:]).to_text()
        for own in (X, X.iloc[:, ::-1])
    }
    assert len(texts) == 1


@EITHER
def test_a_cause_beats_an_earlier_column_that_follows_it(kind):
    rng = np.random.default_rng(0)
    temp = rng.normal(200, 10, 1000)
    X = pd.DataFrame({"humidity": temp / 4 + rng.normal(0, 0.7, 1000), "temp": temp})
    assert [name for name, _ in splits_of(kind().fit(X, noisy(temp > 205, rng)))] == ["temp"]


@EITHER
@pytest.mark.parametrize("edge", [78, 372, 3.7])
def test_a_sharp_edge_is_not_rounded_away(kind, edge):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(-0.2 * edge, 1.5 * edge, 4000), "other": rng.random(4000)})
    [(name, threshold)] = splits_of(kind().fit(X, noisy(X.x > edge, rng), groups=X.index // 50))
    assert (name, threshold) == ("x", pytest.approx(edge, rel=0.004))


@EITHER
@pytest.mark.parametrize("values", [[1.5, 2.5, 3.5], ["a", "b", "c"]])
def test_a_blank_can_be_the_cause(kind, values):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"income": rng.choice(values, 800), "age": rng.integers(70, size=800)})
    X["income"] = X["income"].mask(rng.random(800) < 0.2)
    tree = kind().fit(X, noisy(X.income.isna(), rng))
    assert "income is unknown" in tree.to_text()
    assert tree.predict(X).tolist() == X.income.isna().tolist()


@EITHER
def test_an_ordered_category_is_cut_in_its_order(kind):
    rng, grades = np.random.default_rng(0), ["poor", "fair", "middling", "good", "fine", "best"]
    codes = rng.choice([0, 2, 3, 5], 900)
    X = pd.DataFrame({"grade": pd.Categorical.from_codes(codes, grades, ordered=True)})
    tree = kind().fit(X, noisy(codes <= 2, rng))
    every = pd.DataFrame({"grade": pd.Categorical(grades, grades, ordered=True)})
    assert tree.predict(every).tolist() == [True] * 3 + [False] * 3


@EITHER
def test_only_the_ratios_of_weights_matter(kind):
    X, y = load_breast_cancer(return_X_y=True)
    weights = np.random.default_rng(0).uniform(1, 3, len(y))
    assert kind().fit(X, y, np.full(len(y), 1000)).to_text() == kind().fit(X, y).to_text()
    assert splits_of(kind().fit(X, y, 1024 * weights)) == splits_of(kind().fit(X, y, weights))


def test_the_evidence_sets_the_size_of_a_risk_tree():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(1000, size=(20_000, 2)), columns=["a", "b"])
    y = (X.a // 50 % 2 == 0) ^ (X.b < 4)
    tree = RiskTreeClassifier().fit(X, y)
    assert tree.get_n_leaves() > 20
    assert tree.score(X, y) > 0.997
    assert RiskTreeClassifier(max_leaves=5).fit(X, y).get_n_leaves() <= 5


@EITHER
def test_noise_seldom_gives_a_test(kind):
    rng = np.random.default_rng(0)
    trees = [kind().fit(rng.normal(size=(500, 8)), rng.random(500) < 0.3) for _ in range(30)]
    assert np.mean([tree.get_n_leaves() > 1 for tree in trees]) <= 0.25


def test_many_classes_that_shade_into_each_other_are_told_apart_nearly_as_by_c45():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(16_000, 4))
    y = pd.qcut(X.sum(axis=1) + rng.normal(0, 0.3, len(X)), 20, labels=False)
    ours, c45 = (one.fit(X[::2], y[::2]) for one in (StableTreeClassifier(), C45Classifier()))
    assert ours.score(X[1::2], y[1::2]) > 0.85 * c45.score(X[1::2], y[1::2])
