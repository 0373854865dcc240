import pandas as pd
import pyarrow as pa
import pytest

from alstab import AlstabError, AlstabWarning, Warehouse
from alstab.storage.datasets import load_dataset
from alstab.storage.store import Store
from support import UCI, alstab, load, needs_shared

TABLE = "id;x;y\n" + "".join(f"p{n};{n % 3},5;{'ab'[n % 2]}\n" for n in range(12))


def stored(db, name):
    with Store(db).read() as connection:
        return load_dataset(connection, name)


def test_add_says_what_happened(db, saved):
    path = saved(TABLE)
    first = alstab("add", path, "--db", db)
    assert (first.status, first.out) == (0, "")
    assert first.err.startswith("Added table\n  Read table.csv")
    assert first.err.splitlines()[-1] == "  Left out as an identifier: id (--keep uses one)"
    assert alstab("add", path, "--db", db).err.startswith("Unchanged")
    assert alstab("add", path, "--positive", "a", "--db", db).err.startswith("Updated")

    refused = alstab("add", path, "--keep", "id", "--db", db)
    assert (refused.status, "--replace" in refused.err) == (1, True)
    assert stored(db, "table").digest == load(path, drop="id").dataset.digest
    assert alstab("add", path, "--keep", "id", "--replace", "--db", db).err.startswith("Replaced")
    assert stored(db, "table").digest == load(path).dataset.digest


def test_reading_flags_reach_the_reader(db, saved):
    path = saved("1.234;NA;a\n2.000;x;b\n" * 3)
    flags = ["--header-row", 0, "--decimal", "comma", "--known", "NA", "--unknown", "x"]
    assert alstab("add", path, *flags, "--name", "[bold]'", "--db", db).status == 0
    dataset = stored(db, "[bold]'")
    assert (dataset.cells[0, 0], dataset.attributes[1].values) == (1234, ("NA",))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name a file"),
        (["iris", "nothing.csv"], "no file nothing.csv"),
        (["iris", "wine", "--name", "x"], "--name fits one"),
        (["iris", "iris"], "Two sources"),
        (["iris", "--only", "car"], "go with --suite"),
        (["--suite", "ensembles", "--target", "x"], "its own recipes"),
        (["--suite", "ensembles", "--from", "nowhere"], "no folder nowhere"),
    ],
)
def test_a_refusal_creates_no_warehouse(tmp_path, arguments, message):
    result = alstab("add", *arguments, "--db", tmp_path / "new.duckdb")
    assert (result.status, message in result.err) == (1, True)
    assert not (tmp_path / "new.duckdb").exists()


def test_a_misspelt_option_names_the_right_one(db):
    with pytest.raises(AlstabError, match="Did you mean 'separator'"):
        Warehouse(db).add("iris", seperator=";")


def test_one_conflict_stores_none(db, saved):
    alstab("add", saved(TABLE, "wine.csv"), "--db", db)
    assert alstab("add", "iris", "wine", "--db", db).status == 1
    assert Warehouse(db).sql("select dataset from datasets")["dataset"].tolist() == ["wine"]


def test_a_frame_from_python(db):
    frame = pd.DataFrame({"x": [1, 2, 4] * 3, "y": [*"abababab", None]})
    with pytest.warns(AlstabWarning, match="Left out 1 row"):
        added = Warehouse(db).add(frame, name="mine", positive="b")
    assert added.to_numpy().tolist() == [["mine", "added", 8, 1, 2]]
    assert stored(db, "mine").positive == ("b",)


@needs_shared
def test_the_suites_share_a_warehouse(db):
    for suite, name, outcome in [
        ("ensembles", "krkp", "Added"),
        ("dwyer-holte", "kr-vs-kp", "Updated"),
        ("ensembles", "kr-vs-kp", "Unchanged"),
    ]:
        result = alstab("add", "--suite", suite, "--from", UCI, "--only", name, "--db", db)
        assert result.err.startswith(outcome)
    dataset = stored(db, "kr-vs-kp")
    assert (dataset.suites, dataset.positive) == (("dwyer-holte", "ensembles"), ("nowin",))


def test_a_stored_dataset_comes_back_as_a_frame(db):
    given = {"ok": list("ynynyn"), "size": [1.5, None, 3, 4, 5, 6], "kind": list("aabbcc")}
    warehouse = Warehouse(db)
    warehouse.add(pa.table(given), name="parts", target="ok")
    due = pd.DataFrame(given)[["size", "kind", "ok"]].astype({"kind": "category", "ok": "category"})
    pd.testing.assert_frame_equal(warehouse.dataset("parts"), due)
    with pytest.raises(AlstabError, match="Did you mean 'parts'"):
        warehouse.dataset("part")
