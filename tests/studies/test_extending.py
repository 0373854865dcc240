"""A study grows by what is missing, and its results do not depend on how it grew."""

import shutil
from unittest import mock

import pytest
from studies.tables import results, rows_of, table

from alstab import AlstabError, AlstabWarning, Sampler, Warehouse, registry
from alstab.studies import tasks
from alstab.studies.samplers import find_sampler
from support import alstab

PAIR = ["random", "qbag"]
SETTINGS = {"seed": 7, "min_batch": 20, "committee": 4}


@pytest.fixture(scope="module")
def whole(tmp_path_factory, _empty_file):
    """Every sampler under both criteria, in one go."""
    warehouse = Warehouse(
        shutil.copy(_empty_file, tmp_path_factory.mktemp("whole") / "whole.duckdb")
    )
    warehouse.add(table(), name="first")
    warehouse.run(runs=3, jobs=1, **SETTINGS)
    return warehouse


@pytest.fixture(scope="module")
def _started(tmp_path_factory, _empty_file):
    warehouse = Warehouse(
        shutil.copy(_empty_file, tmp_path_factory.mktemp("started") / "started.duckdb")
    )
    warehouse.add(table(seed=1), name="another")
    warehouse.add(table(), name="first")
    warehouse.run(samplers=PAIR, criteria="dkm", runs=2, jobs=1, **SETTINGS)
    return warehouse.path


@pytest.fixture
def started(_started, tmp_path):
    """Two runs of two samplers under DKM, on two datasets."""
    return Warehouse(shutil.copy(_started, tmp_path / "started.duckdb"))


@pytest.fixture
def computed(monkeypatch):
    """The units that this process computes from now on."""
    seen, pack = [], tasks.pack
    monkeypatch.setattr(tasks, "pack", lambda result: seen.append(result) or pack(result))
    return seen


def test_results_do_not_depend_on_the_order_of_work_the_jobs_or_other_datasets(whole, started):
    started.run(datasets="first", samplers=["uncert", "bootlv", "qboost"], runs=1, jobs=1)
    started.run(datasets="first", criteria=["entropy", "dkm"], runs=3, jobs=2)
    assert results(started, "first") == results(whole, "first")


def test_another_seed_gives_another_split_and_other_picks(started):
    started.run(study="other", samplers="random", criteria="dkm", runs=1, **SETTINGS | {"seed": 8})
    for rows in ("splits where part = 'evaluation'", "selections where run = 1 and iteration = 1"):
        asked = f"select distinct example from {rows} and dataset = 'first' and study = "
        assert rows_of(started, asked + "'active'") != rows_of(started, asked + "'other'")


@pytest.mark.parametrize(
    ("more", "count"),
    [
        ({}, 0),
        ({"runs": 1}, 0),
        ({"runs": 3}, 2 * 2),
        ({"samplers": ["qbag", "uncert"]}, 2 * 2),
        ({"criteria": "entropy", "datasets": "first"}, 2 * 2),
    ],
    ids=str,
)
def test_only_the_missing_units_are_computed(started, computed, more, count):
    before = set(rows_of(started, "from trees"))
    assert started.run(jobs=1, **more).units == len(computed) == count
    assert set(rows_of(started, "from trees")) >= before
    assert started.run(jobs=1, **more).units == 0
    assert len(computed) == count


def test_a_bare_run_takes_a_new_dataset_into_the_ranks_with_the_stored_settings(started, computed):
    started.add(table(), name="copy")
    started.run(jobs=1)
    assert len(computed) == 2 * 2
    assert set(started.ranks("error").datasets) == {3}
    scores = "select * exclude (dataset) from scores where dataset = "
    assert rows_of(started, scores + "'copy'") == rows_of(started, scores + "'first'")


@pytest.mark.parametrize("more", [("--sampler", "uncert"), ("--sampler", "qbag", "--runs", 3)])
def test_a_half_finished_dataset_is_named_and_left_out_until_a_run_finishes_it(started, more):
    db = ("--db", started.path)
    ranks = ("query", "ranks", "--statistic", "error", "--format", "json", *db)
    assert alstab("run", "--dataset", "first", *more, *db).status == 0
    partial = alstab(*ranks)
    behind = "another" if "uncert" in more else "first"
    assert f"until all methods have the same runs: {behind}. So N = 1" in partial.err
    assert {row["datasets"] for row in partial.rows()} == {1}
    assert alstab("run", *db).status == 0
    finished = alstab(*ranks)
    assert ({row["datasets"] for row in finished.rows()}, finished.err) == ({2}, "")


@pytest.mark.parametrize(
    ("flags", "conflict"),
    [
        (("--seed", 0), "seed = 7 (not 0)"),
        (("--committee", 10), "committee = 4 (not 10)"),
        (("--no-prune",), "prune = True (not False)"),
        (("--epsilon", 1), "epsilons = [0.0, 5.0, 10.0] (not [1.0])"),
        (("resample", "--study", "active"), "of the kind active, not resample"),
    ],
)
def test_other_settings_are_refused_with_the_way_out(started, flags, conflict):
    before = started.path.read_bytes()
    refused = alstab("run", *flags, "--runs", 3, "--db", started.path)
    assert refused.status == 1
    assert conflict in refused.err
    assert "--study" in refused.err
    assert started.path.read_bytes() == before


def test_the_same_settings_in_other_words_are_accepted(started):
    assert started.run(epsilons=[10, 0, 5], dkm_penalty=1, **SETTINGS).units == 0


def test_a_dry_run_states_the_work_and_changes_nothing(started, computed):
    before = started.path.read_bytes()
    said = alstab("run", "--dry-run", "--runs", 3, "--db", started.path).err
    # A run has four trees, and QBag grows a committee of four before each of three batches.
    assert "4 runs on 2 datasets, with 40 trees" in said
    assert "first: 2 runs, with 20 trees" in said
    assert (computed, started.path.read_bytes()) == ([], before)


def test_many_classes_run_under_entropy_with_a_note_unless_some_are_positive(db):
    warehouse, frame = Warehouse(db), table(class_sizes=(30, 20, 20))
    warehouse.add(frame, name="three")
    warehouse.add(frame, name="two", positive=["c1", "c2"])
    with pytest.raises(AlstabError, match="three has 3 classes and dkm takes 2"):
        warehouse.run(datasets="three", criteria="dkm")
    with pytest.warns(AlstabWarning, match="three has 3 classes and dkm takes 2.*--positive"):
        warehouse.run(samplers=PAIR, runs=1, jobs=1)
    assert rows_of(
        warehouse,
        "select dataset, criterion, string_agg(distinct actual order by actual) "
        "from predictions join trees using (tree_id) group by all",
    ) == [
        ("three", "entropy", "c0,c1,c2"),
        ("two", "dkm", "c0,c1|c2"),
        ("two", "entropy", "c0,c1|c2"),
    ]
    assert warehouse.run().units == 0


def test_a_dataset_too_small_to_study_is_skipped_unless_it_is_asked_for(started):
    started.add(table(8), name="tiny")
    with pytest.warns(AlstabWarning, match="Skipped: tiny has only 8 rows"):
        assert started.run(runs=3, jobs=1).units == 4
    with pytest.raises(AlstabError, match="tiny has only 8 rows"):
        started.run(datasets="tiny")


def test_a_users_sampler_picks_by_its_scores_and_is_ranked_with_the_others(started):
    class LargestX(Sampler):
        name = "largest-x"

        def score(self, state):
            return state.cells[state.pool, 0]

    started.run(samplers=LargestX(), jobs=1)
    picked = started.sql(
        "from selections where sampler = 'largest-x' and dataset = 'first' and run = 1"
    )
    x = table().x[picked.example].groupby(picked.iteration.to_numpy())
    assert x.min()[2] >= x.max()[3] >= x.min()[3] >= x.max()[4]
    assert set(started.ranks("error").method) == {*PAIR, "largest-x"}
    with pytest.warns(AlstabWarning, match="Left out largest-x"):
        started.run()


class OwnMargin(Sampler):
    name = "margin"

    def score(self, state):
        return state.cells[state.pool, 0]


@pytest.mark.parametrize("name", registry.SAMPLERS)
def test_a_users_sampler_cannot_take_a_built_in_name(name):
    with pytest.raises(AlstabError, match=f"cannot be called '{name}'"):
        find_sampler({name: OwnMargin()})


def test_stored_results_of_a_users_sampler_never_gain_those_of_a_built_in_of_its_name(started):
    with mock.patch.dict(registry.SAMPLERS):  # as in a release that did not reserve the name
        del registry.SAMPLERS["margin"]
        assert started.run(samplers=OwnMargin(), datasets="first", jobs=1).units == 2
    before = rows_of(started, "from selections where sampler = 'margin'")
    for more in ({}, {"unchanged": "margin"}):
        with pytest.raises(AlstabError, match="sampler 'margin' has changed"):
            started.run(samplers="margin", **more)
    with pytest.warns(AlstabWarning, match="Left out margin"):
        assert started.run().units == 0
    assert rows_of(started, "from selections where sampler = 'margin'") == before
    with pytest.warns(AlstabWarning, match="replace 2 stored results"):
        started.run(samplers="margin", redo="margin", jobs=1)
    assert rows_of(started, "from selections where sampler = 'margin'") != before
