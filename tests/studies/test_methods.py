"""A researcher's loop: name a method, change it, redo it, remove it, and compare."""

import json
import re
import shlex
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from alstab import AlstabError, AlstabWarning, Sampler, Warehouse
from alstab.plugins.fingerprints import Deep
from support import alstab
from warehouses import change

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")

MINE = """
import helpers
from alstab import Sampler

POWER = 1

class Dense(Sampler):
    name = "dense"

    def __init__(self, beta=1):
        self.beta = beta

    def score(self, state):
        sure = state.probabilities(state.tree, laplace=True).max(axis=1)  # of the best class
        return helpers.signed(sure) ** POWER + self.beta * state.cells[state.pool, 0]
"""
LOW, HIGH = "low=mine:Dense(beta=0.5)", "high=mine:Dense(beta=2)"


def table(seed, rows=150):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=list("abc"))
    return frame.assign(y=np.where(frame.a + frame.b + rng.normal(size=rows) > 0, "u", "v"))


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


def run(*words):
    return alstab("run", "--jobs", 1, *words)


def follow(text):
    """Run the command that a message gives."""
    [command] = set(re.findall("`(alstab run.*?)`", " ".join(text.split())))
    return alstab(*shlex.split(command)[1:], "--jobs", 1)


@pytest.fixture
def warehouse(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [one for one in sys.path if "pytest-" not in one])
    Path("mine.py").write_text(MINE)
    Path("helpers.py").write_text("def signed(x):\n    return -x\n")
    made = Warehouse(Path(db).rename("alstab.duckdb"))
    for seed in range(3):
        made.add(table(seed), name=f"d{seed}")
    yield made
    for name in ("mine", "helpers"):
        sys.modules.pop(name, None)


@pytest.fixture
def study(warehouse):
    samplers = ["random", "q3=qbag(committee=3)", LOW, HIGH]
    warehouse.run(samplers=samplers, learners="dkm", runs=2, jobs=1)
    return warehouse


def picks(warehouse, sampler):
    return warehouse.sql(
        f"from selections where sampler = '{sampler}' order by all"
    ).example.tolist()


def test_methods_are_recorded_with_their_arguments(study):
    methods = study.sql("from methods").set_index("method")
    assert methods.source.to_dict() == {
        "random": "random",
        "q3": "qbag",
        "low": "mine:Dense",
        "high": "mine:Dense",
        "dkm": "dkm",
    }
    assert json.loads(methods.parameters["low"]) == {"beta": 0.5}
    assert methods.code_digest.nunique() == 3
    assert "numpy" in json.loads(methods.packages["low"])
    assert picks(study, "low") != picks(study, "high")
    timings = study.sql("from timings")
    assert (timings.choosing_seconds + timings.training_seconds <= timings.seconds).all()
    due = timings.groupby(["dataset", "method"]).seconds.mean()
    assert study.scores("seconds").set_index(
        ["dataset", "method"]
    ).score.sort_index().tolist() == pytest.approx(due.tolist())


@pytest.mark.parametrize(
    "edited",
    [
        ("mine.py", "+ self", "- self"),
        ("mine.py", "POWER = 1", "POWER = 3"),
        ("helpers.py", "-x", "+x"),
    ],
)
def test_a_change_is_refused_and_redo_leaves_the_others(study, edited):
    before = {name: picks(study, name) for name in ("low", "high", "random")}
    edit("mine.py", "# of the best class", "# reworded")
    edit("mine.py", "state):\n", 'state):\n        "A docstring."\n')
    assert "nothing missing" in run("--sampler", LOW).err
    edit(*edited)
    refused = run("--sampler", LOW)
    assert refused.status == 1
    assert run("--redo", "low").status == 0
    assert [picks(study, name) == then for name, then in before.items()] == [False, True, True]
    assert follow(run("--sampler", HIGH).err).status == 0
    assert picks(study, "high") != before["high"]
    assert study.check().passed.all()


def test_a_warehouse_cannot_have_code_imported(study):
    Path("evil.py").write_text("open('ran', 'w')")
    change(study.path, "update stored_methods set call = 'evil:x' where method = 'low'")
    assert "name the sampler too" in " ".join(run("--redo", "low").err.split())
    assert run("--runs", 3).status == 0
    assert not Path("ran").exists()


def test_the_command_that_status_gives_finishes_the_study(study):
    study.add(table(9), name="new")
    assert "Left out high, low" in run().err
    status = alstab("status")
    assert "50%" in status.out
    assert follow(status.err).status == 0
    assert set(study.ranks("error").datasets) == {4}
    page = study.report().read_text()
    assert "q3=qbag(committee=3)" in page
    assert LOW in page


def test_a_pilot_narrows_only_its_own_comparisons_and_can_be_removed(study):
    study.run(samplers=["random", "q3=qbag(committee=3)"], learners="entropy", jobs=1)
    before = study.scores("error")
    study.run(samplers="uncert", learners="dkm", datasets="d0", jobs=1)
    assert study.ranks("error").groupby("criterion").datasets.max().to_dict() == {
        "dkm": 1,
        "entropy": 3,
    }
    assert set(study.ranks("error", methods=["low", "random"], learner="dkm").datasets) == {3}
    assert set(study.compare("low", "random", learner="dkm").datasets) == {3}
    assert set(study.compare("dkm", "entropy").datasets) == {3}
    assert alstab("remove", "--study", "active", "--method", "uncert", "--yes").status == 0
    pd.testing.assert_frame_equal(study.scores("error"), before)
    assert study.check().passed.all()


def test_results_without_a_fingerprint_stay_usable_with_a_note(study):
    change(study.path, "delete from stored_methods")
    with pytest.warns(AlstabWarning, match="no fingerprint"):
        assert study.run(samplers=LOW, runs=3, jobs=1).units == 3


def test_an_error_shows_its_line_and_keeps_its_traceback(warehouse):
    edit("helpers.py", "-x", "x.nothing")
    assert "(helpers.py, line 2)" in " ".join(run("--sampler", LOW, "--runs", 1).err.split())
    assert "mine.py" in warehouse.sql("from failures").traceback[0]


class Counting(Sampler):
    name = "counting"

    def __init__(self, step=0):
        self.step, self.told = step, []

    def score(self, state):
        self.told.append((state.iteration, state.batch_size))
        return state.cells[state.pool, self.step]


def test_two_objects_of_one_name_are_refused_but_one_may_keep_state(warehouse):
    how = {"datasets": "d0", "learners": "dkm", "jobs": 1}
    with pytest.raises(AlstabError, match="Two samplers"):
        warehouse.run(samplers=[Counting(0), Counting(1)], **how)
    warehouse.run(samplers=(sampler := Counting()), runs=1, **how)
    assert sampler.told == [(1, 10), (2, 10), (3, 10), (4, 10), (5, 10), (6, 7)]
    assert warehouse.run(samplers=sampler, runs=2, **how).units == 1
    sampler.step = 1
    with pytest.raises(AlstabError, match="has changed"):
        warehouse.run(samplers=sampler, **how)


def test_fingerprints_see_into_partials_and_not_into_addresses():
    def search():
        return RandomizedSearchCV(SVC(), {"C": stats.loguniform(1, 10)})

    assert Deep().digest(search()) == Deep().digest(search())
    one, other = (FunctionTransformer(partial(np.round, decimals=n)) for n in (1, 2))
    assert Deep().digest(make_pipeline(one)) != Deep().digest(make_pipeline(other))


def test_uncertainty_with_a_classifier_picks_what_scikit_activeml_picks(warehouse):
    model, frame = LogisticRegression(), table(0)
    X, y = frame[list("abc")].to_numpy(), (frame.y == "v").to_numpy(float)
    warehouse.run(classifiers={"lr": model}, samplers="uncert", datasets="d0", runs=1, jobs=1)
    batches = warehouse.sql("from selections").groupby("iteration").example.agg(list)
    parts = warehouse.sql("from splits").groupby("part").example.agg(list)
    held, known, areas = parts["evaluation"], [], []
    for batch, following in zip(batches, [*batches[1:], []], strict=True):
        known += batch
        chances = model.fit(X[known], y[known]).predict_proba(X)[:, 1]
        areas.append(roc_auc_score(y[held], chances[held]))
        pool = np.setdiff1d(parts["training"], known)
        assert set(pool[np.abs(chances[pool] - 0.5).argsort()[: len(following)]]) == set(following)
    assert warehouse.curve("auc").score.tolist() == pytest.approx(areas)
    theirs = pytest.importorskip("skactiveml.pool").UncertaintySampling("margin_sampling")
    from skactiveml.classifier import SklearnClassifier

    first = np.where(np.isin(range(len(y)), batches[1]), y, np.nan)
    pool = np.setdiff1d(parts["training"], batches[1])
    picked = theirs.query(
        X, first, SklearnClassifier(model, classes=[0, 1]), candidates=pool, batch_size=10
    )
    assert set(picked) == set(batches[2])


def test_every_sampler_works_with_classifiers_beside_a_tree(warehouse):
    samplers = ["random", "qbag", "qboost", "bootlv", "uncert", "cluster-margin"]
    given = ["logistic", "forest=random-forest-lg(trees=5)", {"svm": SVC()}, "stable"]
    warehouse.run(
        classifiers=given,
        samplers=samplers,
        datasets="d0",
        runs=2,
        committee=2,
        min_batch=30,
        jobs=1,
    )
    having = warehouse.sql(
        "select statistic, list(distinct criterion) as learners from scores where score is not "
        "null and measure is distinct from 'kappa' group by statistic, measure"
    )
    assert {(row.statistic, len(row.learners)) for row in having.itertuples()} >= {
        ("error", 4),
        ("auc", 3),
        ("size", 1),
        ("runstab", 4),
        ("runstab", 1),
    }
    assert len(warehouse.ranks("recall", across="learners")) == 24
    assert warehouse.sql("from predictions").predicted.notna().all()
    assert warehouse.check().passed.all()
    assert warehouse.report().exists()


def test_another_design_has_the_corrected_t_test_and_probabilities(warehouse):
    given = {"svm": SVC(), "bag": BaggingClassifier()}
    warehouse.run("cv", classifiers=given, datasets="d0", folds=4, repeats=3, jobs=1)
    assert warehouse.run("cv", classifiers=given, datasets="d0").units == 0
    errors = warehouse.sql("from fold_errors order by all").groupby("method").error.agg(list)
    gaps = np.subtract(errors["bag"], errors["svm"])
    t = gaps.mean() / np.sqrt(gaps.var(ddof=1) * (1 / 12 + 1 / 3))
    [test] = warehouse.verdicts(baseline="bag").itertuples()
    assert (test.test, test.p_value) == ("nadeau-bengio", pytest.approx(2 * stats.t.sf(abs(t), 11)))
    chances = warehouse.sql("from fold_probabilities where class = 'u'")
    assert set(chances.method) == {"bag"}
    areas = [
        roc_auc_score(own.actual == "u", own.probability)
        for _, own in chances.groupby(["repetition", "fold"])
    ]
    scores = warehouse.scores("auc").set_index("method").score
    assert scores["bag"] == pytest.approx(np.mean(areas))
    assert scores["svm"] > 0.7
    assert set(warehouse.scores("log-loss").method) == {"bag"}


def test_summaries_are_those_of_the_curves(study):
    curves = study.curve("error").groupby(["dataset", "method"])
    for how, due in [
        ({"summary": "final"}, lambda own: own.score.iloc[-1]),
        (
            {"summary": "area"},
            lambda own: np.trapezoid(own.score, own.labelled) / np.ptp(own.labelled),
        ),
        ({"at_labels": 40}, lambda own: own.score[own.labelled <= 40].iloc[-1]),
    ]:
        for row in study.scores("error", **how).itertuples():
            assert row.score == pytest.approx(due(curves.get_group((row.dataset, row.method))))
    assert study.ranks("error", at_labels=5000).empty
    for row in study.efficiency(target=0.33).itertuples():
        own = curves.get_group((row.dataset, row.method))
        assert row.labelled == pytest.approx(
            own.labelled[own.score <= 0.33 + 1e-12].min(), nan_ok=True
        )
    latex = alstab("query", "scores", "--summary", "final", "--format", "latex").out
    assert "end of the curve" in latex
    assert "N = 3" in latex
    assert study.plot_curve(x="labels").axes[0].lines[0].get_xdata()[0] == 15
