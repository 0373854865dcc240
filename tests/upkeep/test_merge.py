"""`alstab merge` takes in a whole warehouse once, or names a conflict and changes nothing."""

import shutil
from functools import cache

import duckdb
import pytest

from alstab import AlstabError, AlstabWarning, Sampler, Warehouse
from alstab.storage.spool import Spool
from alstab.storage.store import Store
from support import alstab
from warehouses import change, contents, file_digest, gappy_iris, imported_scores, partly_labelled

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")

QUICK = {"batch_share": 0.2, "criteria": "entropy", "jobs": 1}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """A function that gives the path of a warehouse with some built-in datasets, built once."""

    @cache
    def build(*datasets):
        warehouse = Warehouse(tmp_path_factory.mktemp("template") / "template.duckdb")
        warehouse.add(*datasets)
        return warehouse.path

    return build


@pytest.fixture
def make(tmp_path, template):
    """A function that makes a named warehouse with some built-in datasets."""
    return lambda name, *datasets: Warehouse(
        shutil.copy(template(*datasets), tmp_path / f"{name}'s.duckdb")
    )


class Own(Sampler):
    name = "own"

    def __init__(self, column):
        self.column = column

    def score(self, state):
        return state.cells[state.pool, self.column]


def test_every_kind_of_study_arrives_whole_and_only_once(original, tmp_path):
    new, before = tmp_path / "new.duckdb", file_digest(original)
    command = ["merge", original, "--db", new, "--format", "json"]
    [first], [again] = alstab(*command).rows(), alstab(*command).rows()
    assert first["new_units"] == again["known_units"] > 0
    assert first["known_units"] == again["new_units"] == again["new_datasets"] == 0
    assert contents(new) == contents(original)
    assert Warehouse(new).check()["passed"].all()
    assert file_digest(original) == before


def test_parts_of_a_study_merge_into_what_one_run_gives(make):
    whole, a, b, c = (
        make("whole", "iris", "wine"),
        make("a", "wine"),
        make("b", "iris", "wine"),
        make("c", "iris"),
    )
    whole.run(samplers=["random", "qbag"], runs=3, **QUICK)
    a.run(samplers="qbag", runs=2, **QUICK)
    b.run(samplers="random", runs=3, **QUICK)
    b.run(samplers="qbag", datasets="wine", jobs=1)
    c.run(samplers="qbag", runs=3, **QUICK)
    assert a.merge(b.path, c.path)["known_units"].tolist() == [2, 0]
    assert contents(a.path) == contents(whole.path)
    assert a.check()["passed"].all()
    assert a.run().units == 0


def test_a_series_that_neither_finished_is_scored_and_its_failure_cleared(full, original, tmp_path):
    other = shutil.copy(original, tmp_path / "other.duckdb")
    for path, run in [(full, 1), (other, 2)]:
        lost = ";".join(
            f"delete from {table} where series_id = 1 and run = {run}"
            for table in ("stored_units", "stored_trees", "stored_regions")
        )
        change(
            path,
            f"""{lost};
            delete from cached_curves where series_id = 1;
            delete from cached_scores where series_id = 1;
            update stored_series set scored_runs = 0 where series_id = 1;
            insert into stored_failures values (1, {run}, 'bad luck', now(), null)""",
        )
    new = Warehouse(tmp_path / "new.duckdb")
    new.merge(full)
    assert new.sql("from failures")["cause"].tolist() == ["bad luck"]
    new.merge(other)
    assert contents(new.path) == contents(original)


def test_a_dataset_with_no_results_takes_the_other_s_positive_class(make, db):
    ours, theirs = make("ours", "iris"), Warehouse(db)
    theirs.add("iris", positive="virginica")
    theirs.run(samplers="random", runs=2, **QUICK)
    ours.merge(theirs.path)
    assert contents(ours.path) == contents(theirs.path)


def other_data(theirs):
    theirs.add(gappy_iris()[1:], name="gappy", target="species")


def other_positive(theirs):
    theirs.add("iris", positive="setosa")
    theirs.run(study="theirs", samplers="random", runs=1, **QUICK)


def other_seed(theirs):
    theirs.run("null", trials=1, rows=40, advantages=[0.3], seed=5, jobs=1)


def other_setting(theirs):
    theirs.run("null", trials=1, rows=50, advantages=[0.3], jobs=1)


def other_kind(theirs):
    theirs.run("null", study="active", trials=1, rows=40, advantages=[0.3], jobs=1)


def other_round(theirs):
    theirs.suggest(partly_labelled(7), "species", name="field", sampler="random")


def other_scores(theirs):
    theirs.import_scores(imported_scores()[1:], "imported", higher_is_better=True)


@pytest.mark.parametrize(
    ("fill", "words"),
    [
        (other_data, "'gappy' has other data"),
        (other_positive, "--positive setosa there and none here"),
        (other_seed, "seed = 5 there and 0 here"),
        (other_setting, "rows = 50 there and 40 here"),
        (other_kind, "kind = null there and active here"),
        (other_round, "other results on field@1 for random"),
        (other_scores, "other imported scores"),
    ],
)
def test_a_conflict_is_named_and_nothing_is_merged(full, make, fill, words):
    theirs, before = make("theirs", "wine"), file_digest(full)
    fill(theirs)
    result = alstab("merge", theirs.path, "--db", full)
    assert result.status == 1
    assert words in result.err
    assert file_digest(full) == before


def test_two_samplers_under_one_name_conflict(make):
    ours, theirs = make("ours", "iris"), make("theirs", "wine", "iris")
    ours.run(samplers=Own(0), runs=1, **QUICK)
    theirs.run(samplers=Own(1), runs=2, **QUICK)
    before = contents(ours.path)
    with pytest.raises(AlstabError, match="another sampler called 'own'"):
        ours.merge(theirs.path)
    assert contents(ours.path) == before


def test_what_is_no_other_warehouse_is_refused_and_no_file_is_made(full, tmp_path):
    (tmp_path / "link.duckdb").symlink_to(full)
    assert "is this warehouse" in alstab("merge", tmp_path / "link.duckdb", "--db", full).err
    duckdb.connect(tmp_path / "foreign.duckdb").close()
    for name, words in [("foreign.duckdb", "not an alstab"), ("absent.duckdb", "no warehouse")]:
        assert words in alstab("merge", tmp_path / name, "--db", tmp_path / "new.duckdb").err
    assert not (tmp_path / "new.duckdb").exists()


def test_results_left_in_the_other_s_spool_are_pointed_out(full, db):
    Spool(Store(db)).add(b"")
    with pytest.warns(AlstabWarning, match="Not merged yet.*1 result"):
        Warehouse(full).merge(db)
