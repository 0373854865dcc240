"""A user's own learner or sampler, from Python and as `module:object`."""

import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from studies.tables import table

from alstab import AlstabError, Learner, Warehouse
from support import alstab

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")
SMALL = {"runs": 2, "batch_share": 0.1, "jobs": 1}


@pytest.fixture(scope="module")
def template(tmp_path_factory, _empty_file):
    warehouse = Warehouse(shutil.copy(_empty_file, tmp_path_factory.mktemp("own") / "own.duckdb"))
    for seed in (0, 1):
        warehouse.add(table(seed=seed), name=f"t{seed}")
    return warehouse.path


@pytest.fixture
def here(template, tmp_path, monkeypatch):
    """A folder with mine.py, and a warehouse with two tables."""
    shutil.copy(Path(__file__).with_name("mine.py"), tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ALSTAB_DB", str(shutil.copy(template, tmp_path)))
    monkeypatch.setattr(sys, "path", list(sys.path))
    sys.modules.pop("mine", None)  # another test's file of that name
    yield Warehouse()
    sys.modules.pop("mine", None)


def test_learners_run_in_workers_and_are_ranked_against_each_other(here):
    names = ["dkm", "cart", "mine:shallow", "mine:Median"]
    flags = [word for name in names for word in ("--learner", name)]
    ran = alstab("run", "--sampler", "mine:Largest", *flags, "--runs", 2, "--jobs", 2)
    assert ran.status == 0, ran.err
    ranks = alstab(
        "query", "ranks", "--across", "learners", "--statistic", "size", "--format", "json"
    )
    by_learner = {row["method"]: row["average_rank"] for row in ranks.rows()}
    assert list(by_learner) == ["dkm", "cart", "median", "mine:shallow"]
    assert by_learner["cart"] == 4
    assert set(here.sql("from trees where criterion = 'median'").leaves) == {2}
    assert here.check().passed.all()


def test_a_warehouse_never_has_a_module_imported(here):
    here.run(learners=["mine:shallow", "dkm"], samplers="random", **SMALL)
    del sys.modules["mine"]
    again = alstab("run", "--runs", 3, "--jobs", 1)
    assert (again.status, "Left out mine:shallow" in again.err) == (0, True)
    assert "mine" not in sys.modules


def test_a_learner_that_has_changed_is_refused(here):
    def run(depth, runs):
        mine = {"mine": DecisionTreeClassifier(max_depth=depth)}
        return here.run("resample", learners=mine, runs=runs, jobs=1)

    assert (run(2, runs=2).units, run(2, runs=3).units) == (4, 2)
    with pytest.raises(AlstabError, match="has changed"):
        run(3, runs=4)


def test_a_randomised_learner_gets_other_seeds_in_each_run_and_the_same_again(here):
    def roots(study):
        extra = {"extra": ExtraTreeClassifier(max_depth=1)}
        here.run(study=study, learners=extra, samplers="qboost", datasets="t0", **SMALL)
        return here.sql(
            f"select rule from trees join regions using (tree_id) where study = '{study}'"
            " and leaf = 1 order by run, iteration"
        ).rule.tolist()

    first = roots("a")
    assert len(set(first)) > len(first) / 2
    assert roots("b") == first


def test_stable_gets_the_very_rows_that_dkm_gets(here):
    here.run(learners=["dkm", "stable"], samplers=["qbag", "uncert"], datasets="t0", **SMALL)
    picks = here.sql(
        "select * exclude (criterion), count(*) as learners from selections group by all"
    )
    assert set(picks.learners) == {2}


def test_growing_hands_each_tree_to_the_next_and_halves_do_not(here):
    seen = []

    class Watcher(Learner):
        name = "watcher"

        def grow(self, sample):
            seen.append((len(sample.X), sample.previous is not None))
            return {"class": "c0"}

    for name in ("growing", "halves"):
        here.run("resample", learners=Watcher(), perturbations=name, datasets="t0", runs=1, jobs=1)
    assert seen == [
        (20, False),
        *((rows, True) for rows in range(30, 81, 10)),
        (40, False),
        (40, False),
    ]


def test_stability_and_suggest_take_a_learner_too(here):
    table().to_csv("t.csv", index=False)
    printed = alstab("stability", "t.csv", "--learner", "mine:Median", "--runs", 3)
    assert "--learner mine:Median" in printed.err
    pool = table().assign(**{"class": lambda t: t["class"].where(t.index < 60)})
    assert here.suggest(pool, learner="mine:shallow").attrs["rounds"][0]["leaves"] <= 4


@pytest.mark.parametrize(
    ("tree", "cause"),
    [
        (3, "must return a fitted tree"),
        ({"class": "c9"}, "no class 'c9'"),
        ({"attribute": "xx", "threshold": 1, "children": []}, "Did you mean 'x'"),
        ({"attribute": "x", "children": [{"class": "c0"}] * 2}, "does not fit a numeric column"),
        (DecisionTreeClassifier().fit([[0], [1]], ["c0", "c1"]), "have no names"),
    ],
)
def test_a_tree_that_is_none_is_a_failure_with_its_cause(here, tree, cause):
    class Odd(Learner):
        name = "odd"

        def grow(self, sample):
            return tree

    with pytest.raises(AlstabError, match=cause):
        here.run("resample", learners=Odd(), datasets="t0", runs=1, jobs=1)


@pytest.mark.parametrize(
    ("given", "cure"),
    [
        ("crat", "Did you mean 'cart'"),
        ("yours:tree", "No module named 'yours'"),
        ("mine:deep", "no attribute 'deep'"),
        (RandomForestClassifier(), "alstab run cv"),
        ({"dkm": DecisionTreeClassifier()}, "no built-in learner has"),
        (pd.Series(["dkm", "nope"]), "no learner 'nope'"),
    ],
    ids=range(6),
)
def test_what_is_no_learner_is_refused(here, given, cure):
    with pytest.raises(AlstabError, match=cure):
        here.run(learners=given)
    assert here.sql("from studies").empty
