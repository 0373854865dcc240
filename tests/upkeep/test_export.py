import csv

import duckdb
import pandas as pd
import pytest

from alstab import Warehouse
from alstab.storage import catalog
from alstab.upkeep import export
from support import alstab


def digest(connection, query):
    return connection.execute(f"select count(*), sum(hash(t)) from ({query}) as t").fetchall()[0]


def test_parquet_holds_every_view_exactly_though_written_in_chunks(original, tmp_path, monkeypatch):
    leaves = int(Warehouse(original).sql("select count(*) from regions").iloc[0, 0])
    monkeypatch.setattr(export, "_ROWS_PER_CHUNK", leaves // 2)
    files = Warehouse(original).export(tmp_path / "it's here", views=catalog.view_names())
    assert sorted(path.stem for path in (tmp_path / "it's here").iterdir()) == catalog.view_names()
    with duckdb.connect(original, read_only=True) as connection:
        for view, row_count, path in files.itertuples(index=False):
            connection.register("exported", connection.read_parquet(path))
            expected = digest(connection, f"from {view}")
            assert (digest(connection, "from exported"), row_count) == (expected, expected[0]), view


def test_csv_keeps_numbers_unrounded(original, tmp_path):
    result = alstab("export", tmp_path, "--format", "csv", "--view", "curves", "--db", original)
    assert result.status == 0
    assert [path.name for path in tmp_path.iterdir()] == ["curves.csv"]
    exported = map(float, pd.read_csv(tmp_path / "curves.csv", dtype=str)["score"])
    assert sorted(exported) == sorted(Warehouse(original).sql("from curves")["score"])


def test_text_stays_text_in_csv(db, tmp_path):
    values = ["=1+1", 'a,"b"', "two\nlines", "é; drop table x"]
    frame = pd.DataFrame({"@x": values * 5, "y": ["p", "q"] * 10})
    Warehouse(db).add(frame, name="=name", target="y")
    Warehouse(db).export(tmp_path / "out", format="csv", datasets="=name", views="example_values")
    with (tmp_path / "out" / "example_values.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["value"] for row in rows} == {"'=1+1", *values[1:]}
    assert {(row["dataset"], row["attribute"]) for row in rows} == {("'=name", "'@x")}


def test_a_study_and_a_dataset_narrow_the_views_of_trees_too(original, tmp_path):
    warehouse = Warehouse(original)
    views = ["trees", "regions", "predictions", "region_tests", "scores", "examples"]
    warehouse.export(tmp_path, study="active", datasets="iris", views=views)

    def exported(view, column):
        return set(pd.read_parquet(tmp_path / f"{view}.parquet")[column])

    wanted = set(warehouse.sql("from trees where study = 'active' and dataset = 'iris'")["tree_id"])
    for view in ("trees", "regions", "predictions"):
        assert exported(view, "tree_id") == wanted
    assert exported("region_tests", "region_id") == exported("regions", "region_id")
    assert exported("scores", "study") == {"active"}
    assert exported("examples", "dataset") == {"iris"}


def test_very_many_predictions_must_be_asked_for(original, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "MOST_UNASKED_PREDICTIONS", 100)
    monkeypatch.setattr(catalog, "view_names", lambda: ["predictions", "series"])
    monkeypatch.setattr(export, "list_user_tables", lambda connection: [])
    result = alstab("export", tmp_path, "--db", original)
    assert "--view predictions" in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["series.parquet"]
    assert Warehouse(original).export(tmp_path, views="predictions")["row_count"][0] > 100


def test_an_earlier_file_is_replaced_only_on_request(original, tmp_path):
    (tmp_path / "ranks.csv").write_text("mine")
    command = ["export", tmp_path, "--format", "csv", "--view", "ranks", "--db", original]
    assert "--replace" in alstab(*command).err
    assert (tmp_path / "ranks.csv").read_text() == "mine"
    assert alstab(*command, "--replace").status == 0
    assert "average_rank" in (tmp_path / "ranks.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--view", "rank"], "Did you mean 'ranks'"),
        (["--view", "stored_trees"], "There is no view"),
        (["--study", "nope"], "There is no study"),
        (["--dataset", "nope"], "There is no dataset"),
    ],
)
def test_a_wrong_name_writes_nothing(original, tmp_path, arguments, words):
    result = alstab("export", tmp_path / "out", "--db", original, *arguments)
    assert result.status == 1
    assert words in result.err
    assert not (tmp_path / "out").exists()


def test_a_file_is_not_taken_for_the_folder(full):
    assert "is a file" in alstab("export", __file__, "--db", full).err


def test_a_study_takes_no_other_datasets_rows_with_it(original, tmp_path):
    warehouse = Warehouse(original)
    warehouse.export(tmp_path, study="trees", views=["examples", "example_values", "datasets"])
    own = set(warehouse.sql("from series where study = 'trees'").dataset)
    assert own < set(warehouse.sql("from datasets").dataset)
    for view in ("examples", "example_values", "datasets"):
        assert set(pd.read_parquet(tmp_path / f"{view}.parquet").dataset) == own
