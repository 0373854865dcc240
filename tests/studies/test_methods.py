"""A researcher's loop: name a method, change it, redo it, remove it, and compare."""

import json
import os
import re
import shlex
import shutil
import subprocess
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

from alstab import AlstabError, AlstabWarning, Learner, Sampler, Warehouse
from alstab.fingerprints import Fingerprint
from alstab.plugins import origin_of
from alstab.studies.samplers import find_sampler, find_samplers
from support import alstab, alstab_process
from warehouses import change, contents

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


def enter(folder, monkeypatch):
    """Work in a folder that has the user's two files."""
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", [one for one in sys.path if "pytest-" not in one])
    Path("mine.py").write_text(MINE)
    Path("helpers.py").write_text("def signed(x):\n    return -x\n")


def forget_own_modules():
    for name in ("mine", "helpers"):
        sys.modules.pop(name, None)


@pytest.fixture(scope="module")
def templates(tmp_path_factory, _empty_file):
    """A folder with a warehouse of three tables, and one that also has a study of four samplers."""
    folder = tmp_path_factory.mktemp("methods")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("XDG_STATE_HOME", str(folder))
        enter(folder, monkeypatch)
        tables = Warehouse(shutil.copy(_empty_file, "tables.duckdb"))
        for seed in range(3):
            tables.add(table(seed), name=f"d{seed}")
        samplers = ["random", "q3=qbag(committee=3)", LOW, HIGH]
        studied = Warehouse(shutil.copy("tables.duckdb", "study.duckdb"))
        studied.run(samplers=samplers, learners="dkm", runs=2, min_batch=23, jobs=1)
    forget_own_modules()
    return folder


@pytest.fixture
def warehouse(templates, tmp_path, monkeypatch):
    enter(tmp_path, monkeypatch)
    yield Warehouse(shutil.copy(templates / "tables.duckdb", "alstab.duckdb"))
    forget_own_modules()


@pytest.fixture
def study(warehouse, templates):
    find_samplers([LOW, HIGH])  # the user has named them in this folder
    return Warehouse(shutil.copy(templates / "study.duckdb", warehouse.path))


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
    ("edited", "is_change"),
    [
        (("mine.py", "# of the best class", "# reworded"), False),
        (("mine.py", "state):\n", 'state):\n        "A docstring."\n'), False),
        (("mine.py", "+ self", "- self"), True),
        (("mine.py", "POWER = 1", "POWER = 3"), True),
        (("helpers.py", "-x", "+x"), True),
    ],
)
def test_an_edit_changes_the_fingerprint_unless_it_is_to_comments(warehouse, edited, is_change):
    before = origin_of(find_sampler(LOW)).digest
    edit(*edited)
    assert (origin_of(find_sampler(LOW)).digest != before) == is_change


def test_a_change_is_refused_and_redo_leaves_the_others(study):
    before = {name: picks(study, name) for name in ("low", "high", "random")}
    assert "nothing missing" in run("--sampler", LOW).err
    edit("helpers.py", "-x", "+x")
    refused = run("--sampler", LOW)
    assert (refused.status, "'low' has changed" in refused.err) == (1, True)
    assert run("--redo", "low").status == 0
    assert [picks(study, name) == then for name, then in before.items()] == [False, True, True]
    for said in (alstab("status").err, alstab("query", "ranks").err):
        assert "'high' are of other code than those of 'low'" in " ".join(said.split())
    assert follow(run("--sampler", HIGH).err).status == 0
    assert "other code" not in alstab("status").err
    assert picks(study, "high") != before["high"]
    assert study.check().passed.all()


def stored_at(warehouse):
    sql = "from stored_units join series using (series_id) "
    sql += "select dataset, method, criterion, max(series_id), count(*) group by all"
    return {row[:3]: row[3:] for row in warehouse.sql(sql).itertuples(index=False, name=None)}


@pytest.mark.parametrize(
    ("flags", "is_redone"),
    [
        (["--redo", "q3", "--dataset", "d1", "--runs", 1], lambda d, m, _: (d, m) == ("d1", "q3")),
        (["--redo", "dkm", "--sampler", "random"], lambda d, m, _: m == "random"),
    ],
)
def test_redo_replaces_only_what_it_computes_and_says_so_first(study, flags, is_redone):
    before, whole = stored_at(study), contents(study.path)
    planned = " ".join(run(*flags, "--dry-run").err.split())
    assert f"replace {sum(2 for place in before if is_redone(*place))} stored results" in planned
    assert stored_at(study) == before
    assert run(*flags).status == 0
    after = stored_at(study)
    assert {place for place in before if after[place] != before[place]} == {
        place for place in before if is_redone(*place)
    }
    assert contents(study.path) == whole


def test_old_results_stand_until_all_the_new_are_there(study):
    before = picks(study, "low")
    edit(
        "helpers.py",
        "return -x",
        "assert len(x) < 0 or not __import__('os').path.exists('stop') or x[0] > 0.8\n    return x",
    )
    assert "would leave results of its old code" in " ".join(
        run("--redo", "low", "--dataset", "d0").err.split()
    )
    Path("stop").touch()
    failed = run("--redo", "low")
    assert "The old results of 'active' stand" in " ".join(failed.err.split())
    kept = len(study.sql("from stored_units join series using (series_id) where study <> 'active'"))
    assert kept < 6
    assert (
        study.sql(
            "from selections where sampler = 'low' and study = 'active' order by all"
        ).example.tolist()
        == before
    )
    assert set(study.ranks("error").study) == {"active"}
    Path("stop").unlink()
    assert study.run(redo="low", jobs=1).units == 6 - kept
    assert picks(study, "low") != before
    assert study.sql("from studies").study.tolist() == ["active"]
    assert study.run(samplers=LOW).units == 0
    assert study.check().passed.all()


def test_an_unfinished_redo_is_shown_until_its_method_goes(study):
    edit("helpers.py", "-x", "x.nothing")
    assert run("--redo", "low").status == 1
    assert run("--redo", "random").status == 0
    assert "finished, for low under dkm." in " ".join(alstab("status").err.split())
    assert set(study.remove(methods="low", datasets="d0").study) == {"active", "active (redo)"}
    assert study.scores("error").groupby("method").size().to_dict() == {
        "high": 3,
        "low": 2,
        "q3": 3,
        "random": 3,
    }
    study.remove(methods="low")
    assert study.sql("from studies").study.tolist() == ["active"]
    assert study.check().passed.all()


def test_the_user_can_say_that_an_edit_changes_nothing(study):
    before = stored_at(study)
    edit("mine.py", "POWER = 1", "POWER = 1\nUNUSED = 2")
    assert "--unchanged low" in " ".join(run("--sampler", LOW).err.split())
    assert run("--unchanged", "low", "--unchanged", "high").status == 0
    assert "nothing missing" in run("--sampler", LOW, "--sampler", HIGH).err
    assert stored_at(study) == before


SEARCH = """
import functools
import sklearn
from scipy.stats import norm
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

sklearn.set_config(transform_output="pandas")

@functools.cache
def one():
    return 1

def hits(actual, predicted):
    import helpers
    return helpers.signed(one() * (actual != predicted).mean())

named = make_column_transformer(("passthrough", ["a", "b"]))
squash = FunctionTransformer(lambda X: norm.cdf(X) if "x" in {"x", "y", "z"} else X)
steps = make_pipeline(StandardScaler(), named, squash, LogisticRegression())
grid = {"logisticregression__C": [1]}
model = GridSearchCV(steps, grid, scoring=make_scorer(hits), cv=2, error_score="raise")
"""


def test_a_file_resumes_in_another_process_until_a_helper_of_its_scorer_changes(warehouse):
    folder = Path("my-packages")
    folder.mkdir()
    Path("helpers.py").rename(folder / "helpers.py")
    (folder / "search.py").write_text(SEARCH)

    def in_a_process(seed):
        words = [
            "run",
            "cv",
            "--folds",
            "2",
            "--dataset",
            "d0",
            "--jobs",
            "2",
            "--classifier",
            "search:model",
            "--db",
        ]
        env = os.environ | {"PYTHONHASHSEED": seed}
        return alstab_process(*words, warehouse.path.resolve(), cwd=folder, env=env)

    assert "Stored 2" in in_a_process("1").err
    assert "nothing missing" in in_a_process("2").err
    edit(folder / "helpers.py", "-x", "+x")
    assert "has changed" in in_a_process("1").err


def test_what_a_script_defines_counts_and_the_rest_of_the_script_does_not(tmp_path):
    script = (
        "from math import erf\nfrom alstab.fingerprints import Fingerprint\n"
        "POWER = {}\ndef helper(x): return erf(x) ** POWER\n"
        "class Mine:\n    def score(self, x): return [helper(n) for n in x if n in {{'a', 'b'}}]\n"
        "runs = {}\nprint(Fingerprint(Mine()).digest)"
    )
    digests = []
    for power, runs in [(1, 3), (1, 5), (2, 3)]:
        (tmp_path / "script.py").write_text(script.format(power, runs))
        digests.append(subprocess.check_output([sys.executable, tmp_path / "script.py"]))
    assert digests[0] == digests[1] != digests[2]


def test_fit_sees_that_a_helper_of_its_learner_has_changed(warehouse):
    Path("mine.py").write_text(
        "import helpers\nfrom alstab import Learner\nclass One(Learner):\n    name = 'one'\n"
        "    def grow(self, sample): return {'class': 'uv'[helpers.signed(1) > 0]}\n"
    )
    warehouse.fit(table(0), name="m", learner="mine:One")
    edit("helpers.py", "-x", "+x")
    with pytest.raises(AlstabError, match="already a model"):
        warehouse.fit(table(0), name="m", learner="mine:One")


class Broken(Learner):
    name = "broken"

    def grow(self, sample):
        raise ValueError("no")


def test_a_failed_learner_is_named_and_the_advice_is_for_its_study(warehouse):
    with pytest.raises(AlstabError, match="alstab run --study resample"):
        warehouse.run("resample", learners=["dkm", "cart", Broken()], runs=2, jobs=1)
    with pytest.warns(AlstabWarning, match="Not ranked.*broken"):
        assert set(warehouse.ranks("error", across="learners").method) == {"dkm", "cart"}


def test_a_pilot_on_fewer_runs_leaves_the_finished_methods_ranked(study, templates):
    pilot = Warehouse(shutil.copy(templates / "tables.duckdb", "pilot.duckdb"))
    before = study.sql("from ranks order by all")
    pilot.run(samplers="uncert", learners="dkm", runs=1, min_batch=23, jobs=1)
    study.merge(pilot.path)
    pd.testing.assert_frame_equal(study.sql("from ranks order by all"), before)
    with pytest.warns(AlstabWarning, match="fewer runs than the others: uncert"):
        assert len(study.ranks("error")) == 4
    assert study.report().exists()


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


TOLD = []


class Counting(Sampler):
    name = "counting"

    def __init__(self, step=0):
        self.step, self.told = step, []

    def score(self, state):
        self.told.append((state.iteration, state.batch_size))
        TOLD[:] = self.told
        return state.cells[state.pool, self.step]


def test_two_objects_of_one_name_are_refused_and_each_run_gets_a_fresh_copy(warehouse):
    how = {"datasets": "d0", "learners": "dkm", "jobs": 1}
    with pytest.raises(AlstabError, match="Two samplers"):
        warehouse.run(samplers=[Counting(0), Counting(1)], **how)
    warehouse.run(samplers=(sampler := Counting()), runs=2, **how)
    assert not sampler.told
    assert TOLD == [(1, 10), (2, 10), (3, 10), (4, 10), (5, 10), (6, 7)]
    assert warehouse.run(samplers=sampler, runs=3, **how).units == 1
    sampler.step = 1
    with pytest.raises(AlstabError, match="has changed"):
        warehouse.run(samplers=sampler, **how)


def test_fingerprints_see_into_partials_and_not_into_addresses():
    def search():
        return RandomizedSearchCV(SVC(), {"C": stats.loguniform(1, 10)})

    assert Fingerprint(search()).digest == Fingerprint(search()).digest
    one, other = (FunctionTransformer(partial(np.round, decimals=n)) for n in (1, 2))
    assert Fingerprint(make_pipeline(one)).digest != Fingerprint(make_pipeline(other)).digest


def test_uncertainty_with_a_classifier_picks_what_scikit_activeml_picks(warehouse):
    model, frame = LogisticRegression(), table(0)
    X, y = frame[list("abc")].to_numpy(), (frame.y == "v").to_numpy(float)
    warehouse.run(classifiers={"lr": model}, samplers="uncert", datasets="d0", runs=1, jobs=1)
    batches = warehouse.sql("from selections").groupby("iteration").example.agg(list)
    parts = warehouse.sql("from splits").groupby("part").example.agg(list)
    held, known, areas = parts["evaluation"], [], []
    for batch, following in zip(batches, [*batches[1:], []], strict=True):
        known += batch
        probabilities = model.fit(X[known], y[known]).predict_proba(X)[:, 1]
        areas.append(roc_auc_score(y[held], probabilities[held]))
        pool = np.setdiff1d(parts["training"], known)
        assert set(pool[np.abs(probabilities[pool] - 0.5).argsort()[: len(following)]]) == set(
            following
        )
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
        min_batch=50,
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
    probabilities = warehouse.sql("from fold_probabilities where class = 'u'")
    assert set(probabilities.method) == {"bag"}
    areas = [
        roc_auc_score(own.actual == "u", own.probability)
        for _, own in probabilities.groupby(["repetition", "fold"])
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
