import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import alstab
from alstab import AlstabError, C45Classifier

ENSEMBLES = [
    alstab.C45BaggingClassifier,
    alstab.C45BoostingClassifier,
    alstab.C45SubspaceClassifier,
    alstab.C45RandomTreesClassifier,
    alstab.C45ForestClassifier,
]
RESAMPLING = {alstab.C45BaggingClassifier, alstab.C45BoostingClassifier, alstab.C45ForestClassifier}


@pytest.mark.parametrize(
    "estimator",
    [C45Classifier(), C45Classifier(criterion="dkm"), *(kind(15) for kind in ENSEMBLES)],
    ids=repr,
)
def test_passes_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 40
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    # In 1.6, the checks of weights give a two-class learner other labels in each of their fits.
    unlike_labels = sklearn.__version__.startswith("1.6.") and "dkm" in repr(estimator)
    if unlike_labels or type(estimator) in RESAMPLING:
        # These checks also shuffle the rows, which moves a seeded draw, as in scikit-learn's own
        # forests. test_estimator_weights.py holds the same without the shuffle.
        failed = {name: why for name, why in failed.items() if "weight_equivalence" not in name}
    assert failed == {}


def test_works_in_a_pipeline_and_a_grid_search():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    grid = {"c45classifier__criterion": ["entropy", "dkm"], "c45classifier__min_cases": [2, 400]}
    search = GridSearchCV(make_pipeline(SimpleImputer(), C45Classifier()), grid, cv=3).fit(X, y)
    assert search.best_params_["c45classifier__min_cases"] == 2
    assert search.best_score_ > 0.9


def test_text_in_arrays_and_lists_is_nominal_and_numbers_stay_numeric():
    rows = [["red", 1.0], ["red", 9.0], ["blue", 2.0], ["blue", 8.0]] * 4
    by_colour, by_size = ["a", "a", "b", "b"] * 4, ["a", "b", "a", "b"] * 4
    for X in (rows, np.array(rows, dtype=object)):
        assert list(C45Classifier().fit(X, by_colour).to_dict()["children"]) == ["blue", "red"]
        assert C45Classifier().fit(X, by_size).to_dict()["threshold"] == 2


def test_a_categorical_target_keeps_its_order_which_decides_a_tie():
    X = np.zeros((4, 1))
    for order in (["b", "a", "unused"], ["a", "b"]):
        tree = C45Classifier().fit(X, pd.Series(pd.Categorical(list("abab"), order)))
        assert list(tree.classes_) == ["a", "b"]
        assert tree.predict(X[:1])[0] == order[0]


@pytest.mark.parametrize(
    "estimator",
    [C45Classifier(), C45Classifier("dkm"), alstab.C45ForestClassifier(5, random_state=0)],
    ids=repr,
)
@pytest.mark.parametrize("scoring", ["roc_auc", "neg_log_loss"])
def test_a_categorical_target_scores_as_the_same_text(estimator, scoring):
    X = np.random.default_rng(0).normal(size=(150, 2))
    y = pd.Series(pd.cut(X[:, 0], [-9, 0, 9, 99], labels=["low", "high", "absent"]))
    declared, text = (cross_val_score(estimator, X, v, scoring=scoring) for v in (y, y.astype(str)))
    assert declared == pytest.approx(text)
    assert cross_val_score(estimator, X, y, scoring="roc_auc").mean() > 0.95


@pytest.mark.parametrize("estimator", [C45Classifier(), alstab.C45BaggingClassifier(5)], ids=repr)
def test_works_in_calibration_selection_and_after_one_hot_encoding(estimator):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(8, size=(300, 4)), columns=list("abcd"))
    y = pd.Series(pd.Categorical(np.where(X.c < 3, "low", "high"), ["low", "high"]))
    assert CalibratedClassifierCV(estimator, cv=2).fit(X, y).score(X, y) == 1
    assert list(SelectFromModel(estimator).fit(X, y).get_feature_names_out()) == ["c"]
    encoded = make_pipeline(OneHotEncoder(), estimator).fit(X, y)
    assert sparse.issparse(encoded[0].transform(X))
    assert encoded.score(X, y) == 1


def test_true_is_one_whichever_was_fitted():
    X = pd.get_dummies(pd.Series(list("abc") * 10))
    for fitted_on, given in [(X, X.astype(int)), (X.astype(int), X), (X.values, X.values * 1.0)]:
        assert C45Classifier().fit(fitted_on, X.b).score(given, X.b) == 1


def test_an_estimator_pickled_with_its_classes_in_declared_order_still_predicts():
    X, y = np.arange(8.0)[:, None], pd.Categorical(list("bbbbaaaa"), ["b", "a"])
    state = vars(C45Classifier().fit(X, y))
    state["classes_"] = state.pop("_classes")
    del state["class_weight"]
    old = C45Classifier.__new__(C45Classifier)
    old.__setstate__(state | {"_sklearn_version": sklearn.__version__})
    assert list(old.predict(X)) == list(y) == list(old.classes_[old.predict_proba(X).argmax(1)])
    assert old.get_params() == C45Classifier().get_params()


def test_columns_in_another_order_are_refused():
    X = pd.DataFrame({"a": range(8), "b": range(8, 0, -1)})
    tree = C45Classifier().fit(X, X.a > 3)
    with pytest.raises(ValueError, match="feature names"):
        tree.predict(X[["b", "a"]])


@pytest.mark.parametrize(
    "options",
    [{"criterion": "gini"}, {"min_cases": 0}, {"confidence": 25}, {"dkm_penalty": float("nan")}],
)
def test_bad_options_are_named(options):
    with pytest.raises(AlstabError, match=next(iter(options))):
        C45Classifier(**options).fit([[0], [1]], [0, 1])


@pytest.fixture(scope="module")
def digits():
    return train_test_split(*load_digits(return_X_y=True), test_size=0.4, random_state=0)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (
            alstab.C45BaggingClassifier(40),
            BaggingClassifier(DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2), 40),
        ),
        (
            alstab.C45ForestClassifier(40),
            RandomForestClassifier(40, criterion="entropy", max_features=7, min_samples_leaf=2),
        ),
    ],
    ids=["bagging", "forest"],
)
def test_accuracy_is_like_scikit_learns(digits, ours, theirs):
    X, X_test, y, y_test = digits
    scores = [m.set_params(random_state=0).fit(X, y).score(X_test, y_test) for m in (ours, theirs)]
    assert scores[0] == pytest.approx(scores[1], abs=0.02)


@pytest.mark.parametrize("kind", ENSEMBLES)
def test_each_ensemble_beats_one_tree_despite_unknown_values(digits, kind):
    X, X_test, y, y_test = (part.copy() for part in digits)
    for table in (X, X_test):
        table[np.random.default_rng(0).random(table.shape) < 0.03] = np.nan
    fitted = pickle.loads(pickle.dumps(kind(20, random_state=0).fit(X[:400], y[:400])))
    single = C45Classifier().fit(X[:400], y[:400])
    assert fitted.score(X_test, y_test) > single.score(X_test, y_test) + 0.03
