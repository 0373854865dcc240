"""`run cv`, against scikit-learn fitted by hand on the stored folds."""

import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from studies.tables import rows_of, table
from threadpoolctl import threadpool_info

from alstab import AlstabError, AlstabWarning, C45Classifier, Warehouse
from alstab.studies.classifiers import find_classifiers
from alstab.studies.cross_validation import CrossValidation
from alstab.studies.options import ClassifierSettings
from support import alstab, load

# The classes are declared out of order, and one has a single row.
TABLE = table(class_sizes=(40, 25, 1))
TABLE["class"] = pd.Categorical(TABLE["class"], ["c2", "c0", "c1"])
BAYES = make_pipeline(
    make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough"), GaussianNB()
)
FOLDS = """
    select run, examples, predicted, probabilities from stored_folds join series using (series_id)
    where study = '{}' and method = '{}' order by run
"""


@pytest.fixture(scope="module")
def studied(tmp_path_factory, _empty_file):
    warehouse = Warehouse(shutil.copy(_empty_file, tmp_path_factory.mktemp("cv") / "cv.duckdb"))
    warehouse.add(TABLE, name="t", positive="c1")
    warehouse.run("cv", classifiers=[{"bayes": BAYES}, "entropy", "bagging"], trees=3, jobs=1)
    return warehouse


@pytest.fixture
def copy(studied, tmp_path):
    return Warehouse(shutil.copy(studied.path, tmp_path / "copy.duckdb"))


def predicted(classifier, frame=TABLE, seed=0, **settings):
    """Predict every third row, having learnt from the others."""
    study = CrossValidation(load(frame, name="t").dataset, ClassifierSettings(**settings), 0)
    rows, [found] = np.arange(len(frame)), find_classifiers([classifier])
    train, test, rng = rows[rows % 3 > 0], rows[::3], np.random.default_rng(seed)
    return found.predict_held_out(study._table, study.settings, train, test, rng)


@pytest.mark.parametrize(("name", "estimator"), [("bayes", BAYES), ("entropy", C45Classifier())])
def test_predictions_and_probabilities_are_those_of_a_fit_by_hand(studied, name, estimator):
    X, y, classes = TABLE.drop(columns="class"), TABLE["class"], TABLE["class"].cat.categories
    folds = studied.sql(FOLDS.format("cv", name))
    assert len(folds) == 20
    for fold in folds[8:12].itertuples():
        held = list(fold.examples)
        fitted = clone(estimator).fit(X.drop(held), y.drop(held))
        # C4.5 takes its thresholds from all the rows that it knows, so a few may go the other way.
        alike = classes[list(fold.predicted)] == fitted.predict(X.loc[held])
        assert alike.all() if name == "bayes" else alike.mean() > 0.8
        expected = pd.DataFrame(fitted.predict_proba(X.loc[held]), columns=fitted.classes_)
        expected = expected.reindex(columns=classes, fill_value=0).to_numpy()
        close = np.isclose(np.reshape(fold.probabilities, (-1, 3)), expected).all(axis=1)
        assert close.all() if name == "bayes" else close.mean() > 0.8


def test_an_ensemble_gives_what_the_ensemble_study_does_on_the_same_folds(copy):
    copy.run("ensembles", ensembles="bagging", trees=3)
    ours, theirs = (copy.sql(FOLDS.format(study, "bagging")) for study in ("cv", "ensembles"))
    for column in ("examples", "predicted"):
        assert ours[column].map(list).tolist() == theirs[column].map(list).tolist()
    assert set(np.round(np.concatenate(ours.probabilities) * 3, 9)) == {0, 1, 2, 3}
    assert copy.check()["passed"].all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["logistic", "gradient-boosting"])
def test_the_baselines_take_nominal_unknown_infinite_and_unseen_values(name):
    frame = table(rows=240).assign(z=0.0, rare=np.nan, code=[f"v{n % 80}" for n in range(240)])
    frame["colour"] = np.where(frame["class"] == "c0", "red", "green")
    frame.loc[::7, "x"], frame.loc[[1, 3], "z"], frame.loc[0, "rare"] = np.nan, np.inf, 1
    frame.loc[[3, 4], "colour"] = "blue", None
    classes, probabilities, *_ = predicted(name, frame)
    assert np.mean(classes == (frame["class"][::3] == "c1")) > 0.95
    assert probabilities.sum(axis=1) == pytest.approx(1)
    lonely = frame.assign(**{"class": ["c1"] + ["c0"] * 239})
    assert set(predicted(name, lonely).classes) == {0}


def test_balance_reaches_a_baseline():
    frame = table(class_sizes=(280, 20))
    plain, even = (predicted("logistic", frame, balance=on).classes.mean() for on in (False, True))
    assert even > plain


class Spy(ClassifierMixin, BaseEstimator):
    def __init__(self, n_jobs=-1, random_state=None):
        self.n_jobs, self.random_state = n_jobs, random_state

    def fit(self, X, y):
        threads = {pool["num_threads"] for pool in threadpool_info()}
        Spy.seen = X, y, threads, self.n_jobs, self.random_state, np.random.random()
        self.label_ = y[0]
        return self

    def predict(self, X):
        return [self.label_] * len(X)


def test_a_classifier_gets_categoricals_one_thread_and_seeds():
    runs = []
    for seed in (1, 1, 2):
        assert predicted(make_pipeline(Spy()), seed=seed).probabilities is None
        runs.append(Spy.seen)
    X, y, threads, jobs, *seeds = runs[0]
    assert (X["colour"].dtype, set(y) <= {"c0", "c1", "c2"}) == ("category", True)
    assert (threads, jobs) == ({1}, 1)
    assert seeds == list(runs[1][4:])
    assert all(a != b for a, b in zip(seeds, runs[2][4:], strict=True))
    predicted(Spy(random_state=7), TABLE.assign(**{"class": np.arange(66) % 2}))
    assert (Spy.seen[4], set(Spy.seen[1])) == (7, {0, 1})


def test_a_warning_is_passed_on_once_with_the_classifier_s_name():
    hasty = {"hasty": clone(BAYES).set_params(gaussiannb=LogisticRegression(max_iter=1))}
    with pytest.warns(AlstabWarning, match="hasty warns: .*converge") as warned:
        predicted(hasty), predicted(hasty)
    assert sum(issubclass(one.category, UserWarning) for one in warned) == 1


def test_a_bare_scikit_learn_tree_takes_nominal_columns():
    frame = TABLE.assign(**{"class": TABLE["colour"].map({"green": "a", "red": "b"})})
    classes = predicted(DecisionTreeClassifier(), frame).classes
    assert classes.tolist() == (frame["class"][::3] == "b").tolist()


def test_a_classifier_that_raises_is_recorded_and_can_be_mended_under_its_name(copy):
    with pytest.raises(AlstabError, match=r"20 of 20 folds failed(?s:.*)OneHotEncoder"):
        copy.run("cv", classifiers={"mine": RidgeClassifier()}, jobs=1)
    assert len(copy.sql("from failures where method = 'mine'")) == 20
    assert copy.run("cv", classifiers={"mine": DummyClassifier()}, jobs=1).units == 20
    assert copy.sql("from failures").empty


def test_a_changed_classifier_is_refused_by_run_and_by_merge(copy, db):
    assert copy.run("cv", classifiers={"bayes": clone(BAYES)}).units == 0
    changed = {"bayes": clone(BAYES).set_params(gaussiannb__var_smoothing=2e-9)}
    with pytest.raises(AlstabError, match="classifier 'bayes' has changed"):
        copy.run("cv", classifiers=changed)
    other = Warehouse(db)
    other.add(TABLE[:30], name="u")
    other.run("cv", classifiers=changed, trees=3, jobs=1)
    with pytest.raises(AlstabError, match="another classifier called 'bayes'"):
        copy.merge(db)


def test_a_module_s_classifier_gives_the_same_in_other_processes(copy, tmp_path, monkeypatch):
    (tmp_path / "guessing.py").write_text(
        "from sklearn.dummy import DummyClassifier\nmodel = DummyClassifier(strategy='uniform')"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    for jobs in (1, 2):
        flags = ["--classifier", "Ours=guessing:model", "--study", jobs, "--jobs", jobs]
        result = alstab("run", "cv", *flags, "--db", copy.path)
        assert "needs 20 folds on 1 dataset.\nStored 20 folds" in result.err
    guesses = "select * exclude (study) from fold_predictions where study = '{}'"
    assert rows_of(copy, guesses.format(1)) == rows_of(copy, guesses.format(2)) != []
    assert "--classifier Ours=guessing:model" in alstab("run", "--study", 1, "--db", copy.path).err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"classifiers": "logistc"}, "Did you mean 'logistic'"),
        ({"classifiers": {"logistic": GaussianNB()}}, "cannot be called 'logistic'"),
        ({"classifiers": LinearRegression()}, "no classifier"),
        ({"classifiers": GaussianNB}, "with its brackets"),
        ({"classifiers": "dkm"}, "t has 3 classes and dkm takes 2"),
        ({"learners": "cart"}, "Name it with --classifier"),
    ],
)
def test_what_cannot_be_run_is_refused_with_the_cause(studied, options, words):
    with pytest.raises(AlstabError, match=words):
        studied.run("cv", **options)


@pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")
def test_scores_of_pairs_of_classes_are_not_taken_for_those_of_classes(db):
    def piped(shape):
        return make_pipeline(StandardScaler(), SVC(decision_function_shape=shape))

    classifiers = {
        "ovr": piped("ovr"),
        "ovo": piped("ovo"),
        "searched": GridSearchCV(piped("ovo"), {"svc__C": [1]}),
        "bagged": BaggingClassifier(SVC(decision_function_shape="ovo"), n_estimators=2),
    }
    warehouse = Warehouse(db)
    warehouse.add("iris")
    warehouse.run("cv", classifiers=classifiers, folds=2, jobs=1)
    areas = warehouse.scores("auc").set_index("method").score
    assert areas["ovo"] == areas["searched"] == areas["ovr"] > 0.98
    assert not areas["bagged"] < 0.9


@pytest.mark.parametrize("order", [["bad", "ok"], ["ok", "bad"]])
@pytest.mark.parametrize(("named", "wanted"), [((), "bad"), ("bad", "bad"), ("ok", "ok")])
def test_a_learner_gets_the_positive_class_wherever_it_is_declared(order, named, wanted):
    frame = table(class_sizes=(80, 20))
    frame["class"] = pd.Categorical(frame["class"].map({"c0": "ok", "c1": "bad"}), order)
    dataset = load(frame, name="t", positive=named).dataset
    coded = CrossValidation(dataset, ClassifierSettings(), 0)._table
    assert coded.classes[coded.positive] == wanted
