"""The command `suggest`: the rows that it picks, its rounds and its output files."""

import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest

from alstab import (
    AlstabError,
    AlstabWarning,
    C45Classifier,
    Sampler,
    Warehouse,
    agreement,
    region_stability,
)
from support import alstab

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")


def labelled_up_to(parts, count):
    return parts.assign(faulty=parts.faulty.where(parts.index < count))


def tree_of(table):
    known = table.dropna(subset="faulty")
    X = known.drop(columns="faulty").astype({"site": pd.CategoricalDtype(sorted({*table.site}))})
    return C45Classifier("dkm").fit(X, known.faulty)


@pytest.fixture
def file(parts, tmp_path):
    table = labelled_up_to(parts, 60).assign(note=[f"=part {n}" for n in parts.index])
    table.to_csv(tmp_path / "parts.csv", index=False)
    return tmp_path / "parts.csv"


def suggest(file, db, *flags):
    return alstab("suggest", file, "--target", "faulty", "--drop", "note", "--db", db, *flags)


def test_each_row_is_unlabelled_and_has_its_line_number_and_own_columns(file, db):
    rows = suggest(file, db, "--batch", 7, "--format", "json").rows()
    lines = file.read_text().splitlines()
    assert len({row["row"] for row in rows}) == 7
    for row in rows:
        assert lines[row["row"] - 1] == "{heat},{width},{site},,{note}".format(**row)
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)


@pytest.fixture(scope="module")
def after_one_round(original_parts, tmp_path_factory):
    """The path of a warehouse with a first round, on 150 labels."""
    warehouse = Warehouse(tmp_path_factory.mktemp("round") / "round.duckdb")
    picked = warehouse.suggest(labelled_up_to(original_parts, 150), "faulty")
    assert picked.attrs["rounds"][-1]["prevstab"] is None
    return warehouse.path


@pytest.fixture
def started(after_one_round, tmp_path):
    return Warehouse(shutil.copy(after_one_round, tmp_path / "started.duckdb"))


@pytest.mark.parametrize("change", ["labels", "rows", "values", "columns", "unknowns"])
def test_prevstab_compares_the_last_two_trees_on_the_current_rows(parts, started, change):
    first, second = labelled_up_to(parts, 150), labelled_up_to(parts, 300)
    if change == "rows":
        second = second.sample(350, random_state=0)
    if change == "values":
        second["site"] = second.site.replace("north", "central")
    if change == "columns":
        second = second[["site", "width", "heat", "faulty"]]
    if change == "unknowns":
        second["heat"] = second.heat.mask(second.index % 7 == 0)
    last = started.suggest(second, "faulty").attrs["rounds"][-1]

    trees = tree_of(first), tree_of(second)
    assert "site" in str(trees[0].to_dict())
    assert last["round"] == 2
    assert last["prevstab"] == pytest.approx(region_stability(*trees, second))
    assert last["prevstab_5"] == pytest.approx(region_stability(*trees, second, epsilon=5))
    assert last["agreement"] == pytest.approx(agreement(*trees, second))
    assert (last["left_out"] > 0) == (change in ("values", "unknowns"))


def test_following_the_suggestions_settles_on_the_true_rule(parts, db):
    parts["faulty"] = np.where(parts.heat > 70, "yes", "no")
    table, warehouse = labelled_up_to(parts, 12), Warehouse(db)
    for _ in range(8):
        picked = warehouse.suggest(table, "faulty")
        table.loc[picked.index, "faulty"] = parts.faulty
    assert "has settled" in picked.attrs["findings"][-1]
    assert warehouse.show("data@8").branch.dropna().tolist() == ["<= 70", "> 70"]


def test_the_same_table_is_the_same_round(file, db):
    first, again = (suggest(file, db, "--format", "csv") for _ in range(2))
    assert again.out == first.out
    assert "that round again" in again.err
    assert suggest(file, db, "--sampler", "uncert").status == 0
    assert Warehouse(db).sql("select dataset, sampler from trees").values.tolist() == [
        ["parts@1", "uncert"]
    ]


def test_the_spelling_of_the_classes_does_not_change_the_picks(parts, db):
    table = labelled_up_to(parts, 60)
    picks = [
        Warehouse(db)
        .suggest(table.assign(faulty=table.faulty.map({"no": no, "yes": yes})), name=f"as {no}")
        .row.tolist()
        for no, yes in [(0, 1), (2, 4), ("benign", "malignant")]
    ]
    assert picks[0] == picks[1] == picks[2]


def test_a_small_pool_is_given_whole_and_an_empty_one_ends_the_rounds(parts, db):
    warehouse = Warehouse(db)
    with pytest.raises(AlstabError, match="none to suggest"):
        warehouse.suggest(parts)
    assert sorted(warehouse.suggest(labelled_up_to(parts, 396)).row) == [396, 397, 398, 399]
    with pytest.warns(AlstabWarning, match="none left"):
        last = warehouse.suggest(parts)
    assert last.empty
    assert last.attrs["rounds"][-1]["prevstab"] is not None


def test_a_renamed_column_starts_the_comparison_afresh(parts, started):
    with pytest.warns(AlstabWarning, match="'heat' is gone"):
        picked = started.suggest(labelled_up_to(parts, 160).rename(columns={"heat": "t"}))
    assert len(picked) == 10
    assert picked.attrs["rounds"][-1]["prevstab"] is None


def test_snapshots_stay_out_of_a_bare_run(started):
    assert "There is no dataset" in alstab("run", "--db", started.path).err


def test_a_sampler_of_ones_own_and_a_column_called_row(parts, db):
    class Hottest(Sampler):
        name = "hottest"

        def score(self, state):
            return state.cells[state.pool, 0]

    table = labelled_up_to(parts, 60).rename(columns={"width": "row"})
    picked = Warehouse(db).suggest(table, sampler=Hottest(), batch=3)
    assert picked.heat.tolist() == parts.heat[60:].nlargest(3).tolist()
    assert picked.alstab_row.tolist() == picked.index.tolist()


def test_the_output_file_keeps_text_as_text(file, db, tmp_path):
    rows = suggest(file, db, "--format", "json").rows()
    readers = {"csv": pd.read_csv, "xlsx": pd.read_excel, "parquet": pd.read_parquet}
    for ending, read in readers.items():
        output = tmp_path / f"next.{ending}"
        for _ in range(2):  # the second time, it replaces its own file
            assert suggest(file, db, "-o", output).status == 0
        written = read(output)
        assert written.row.tolist() == [row["row"] for row in rows]
        assert written.note.tolist() == ["'" * (ending == "csv") + row["note"] for row in rows]
    assert openpyxl.load_workbook(tmp_path / "next.xlsx").active["G2"].data_type == "s"


def test_neither_an_edited_batch_nor_the_input_is_written_over(file, db, tmp_path):
    output = tmp_path / "next.csv"
    suggest(file, db, "-o", output)
    text, batch = output.read_text(), pd.read_csv(output)
    edited = [
        batch.assign(faulty="yes"),
        batch.assign(my_label="yes"),
        batch.drop(columns=["row", "score"]),
        batch[["heat", "width"]],
    ]
    cases = [(output, frame.to_csv(index=False)) for frame in edited]
    cases += [(output, text.replace("1", "2", 1)), (output, text.rstrip() + ",a remark\n")]
    for path, typed in [*cases, (file, file.read_text())]:
        path.write_text(typed)
        assert "left as it is" in suggest(file, db, "-o", path).err
        assert path.read_text() == typed


def test_a_few_labels_that_change_nothing_do_not_settle_the_tree(parts, db):
    parts["faulty"] = np.where(parts.width > 4, "yes", "no")
    for count in (60, 61, 62):
        picked = Warehouse(db).suggest(labelled_up_to(parts, count))
    assert picked.attrs["rounds"][-1]["prevstab"] == 1
    assert "has settled:" not in picked.attrs["findings"][-1]


def test_another_table_of_the_same_name_is_no_round_and_a_new_criterion_is_noted(parts, started):
    table = labelled_up_to(parts, 150)
    with pytest.raises(AlstabError, match="--name"):
        started.suggest(table.add_prefix("other "))
    table.loc[:2, "faulty"] = "unclear"
    with pytest.warns(AlstabWarning, match="under dkm and this one under entropy"):
        started.suggest(table)


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        (["--batch", 0], "batch must be"),
        (["--sampler", "qbga"], "Did you mean 'qbag'"),
        (["--committee", 1], "committee must be"),
        (["--criterion", "gini"], "entropy, dkm"),
        (["-o", "next.doc"], ".csv, .tsv, .xlsx or .parquet"),
    ],
)
def test_bad_flags_are_refused(file, db, flags, cure):
    result = suggest(file, db, *flags)
    assert (result.status, cure in result.err) == (1, True), result.err
    assert Warehouse(db).sql("from datasets").empty
