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


@pytest.mark.parametrize("change", ["labels", "rows", "values", "columns", "unknowns"])
@pytest.mark.slow
def test_prevstab_compares_the_last_two_trees_on_the_current_rows(parts, db, change):
    first, second = labelled_up_to(parts, 150), labelled_up_to(parts, 300)
    if change == "rows":
        second = second.sample(350, random_state=0)
    if change == "values":
        second["site"] = second.site.replace("north", "central")
    if change == "columns":
        second = second[["site", "width", "heat", "faulty"]]
    if change == "unknowns":
        second["heat"] = second.heat.mask(second.index % 7 == 0)
    warehouse = Warehouse(db)
    assert warehouse.suggest(first, "faulty").attrs["rounds"][-1]["prevstab"] is None
    last = warehouse.suggest(second, "faulty").attrs["rounds"][-1]

    trees = tree_of(first), tree_of(second)
    assert "site" in str(trees[0].to_dict())
    assert last["round"] == 2
    assert last["prevstab"] == pytest.approx(region_stability(*trees, second))
    assert last["prevstab_5"] == pytest.approx(region_stability(*trees, second, epsilon=5))
    assert last["agreement"] == pytest.approx(agreement(*trees, second))
    assert (last["left_out"] > 0) == (change in ("values", "unknowns"))


@pytest.mark.slow
def test_following_the_suggestions_settles_on_the_true_rule(parts, db):
    parts["faulty"] = np.where(parts.heat > 70, "yes", "no")
    table, warehouse = labelled_up_to(parts, 12), Warehouse(db)
    for _ in range(8):
        picked = warehouse.suggest(table, "faulty")
        table.loc[picked.index, "faulty"] = parts.faulty
    assert "has settled" in picked.attrs["findings"][-1]
    assert warehouse.show("data@8").branch.dropna().tolist() == ["<= 70", "> 70"]


@pytest.mark.slow
def test_the_same_table_is_the_same_round(file, db):
    first, again = (suggest(file, db, "--format", "csv") for _ in range(2))
    assert again.out == first.out
    assert "that round again" in again.err
    assert suggest(file, db, "--sampler", "uncert").status == 0
    assert Warehouse(db).sql("select dataset, sampler from trees").values.tolist() == [
        ["parts@1", "uncert"]
    ]


@pytest.mark.slow
def test_the_spelling_of_the_classes_does_not_change_the_picks(parts, db):
    table = labelled_up_to(parts, 60)
    picks = [
        Warehouse(db)
        .suggest(table.assign(faulty=table.faulty.map({"no": no, "yes": yes})), name=f"as {no}")
        .row.tolist()
        for no, yes in [(0, 1), (2, 4), ("benign", "malignant")]
    ]
    assert picks[0] == picks[1] == picks[2]


@pytest.mark.slow
def test_a_small_pool_is_given_whole_and_an_empty_one_ends_the_rounds(parts, db):
    warehouse = Warehouse(db)
    with pytest.raises(AlstabError, match="none to suggest"):
        warehouse.suggest(parts)
    assert sorted(warehouse.suggest(labelled_up_to(parts, 396)).row) == [396, 397, 398, 399]
    with pytest.warns(AlstabWarning, match="none left"):
        last = warehouse.suggest(parts)
    assert last.empty
    assert last.attrs["rounds"][-1]["prevstab"] is not None


@pytest.mark.slow
def test_a_renamed_column_starts_the_comparison_afresh(parts, db):
    Warehouse(db).suggest(labelled_up_to(parts, 60))
    with pytest.warns(AlstabWarning, match="'heat' is gone"):
        picked = Warehouse(db).suggest(labelled_up_to(parts, 70).rename(columns={"heat": "t"}))
    assert len(picked) == 10
    assert picked.attrs["rounds"][-1]["prevstab"] is None


def test_snapshots_stay_out_of_a_bare_run(file, db):
    suggest(file, db)
    assert "There is no dataset" in alstab("run", "--db", db).err


def test_a_sampler_of_ones_own_and_a_column_called_row(parts, db):
    class Hottest(Sampler):
        name = "hottest"

        def score(self, state):
            return state.cells[state.pool, 0]

    table = labelled_up_to(parts, 60).rename(columns={"width": "row"})
    picked = Warehouse(db).suggest(table, sampler=Hottest(), batch=3)
    assert picked.heat.tolist() == parts.heat[60:].nlargest(3).tolist()
    assert picked.alstab_row.tolist() == picked.index.tolist()


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
@pytest.mark.slow
def test_the_output_file_keeps_text_as_text(file, db, tmp_path, ending):
    rows, output = suggest(file, db, "--format", "json").rows(), tmp_path / f"next.{ending}"
    for _ in range(2):
        assert suggest(file, db, "-o", output).status == 0
    written = {"csv": pd.read_csv, "xlsx": pd.read_excel, "parquet": pd.read_parquet}[ending](
        output
    )
    assert written.row.tolist() == [row["row"] for row in rows]
    assert written.note.tolist() == ["'" * (ending == "csv") + row["note"] for row in rows]
    if ending == "xlsx":
        assert openpyxl.load_workbook(output).active["G2"].data_type == "s"


@pytest.mark.parametrize(
    "edit",
    [
        lambda batch: batch.assign(faulty="yes"),
        lambda batch: batch.assign(my_label="yes"),
        lambda batch: batch.drop(columns=["row", "score"]),
        lambda batch: batch[["heat", "width"]],
    ],
)
def test_only_a_blank_batch_is_written_over(file, db, tmp_path, edit):
    output = tmp_path / "next.csv"
    suggest(file, db, "-o", output)
    edit(pd.read_csv(output)).to_csv(output, index=False)
    for path in (output, file):
        before = path.read_bytes()
        assert "left as it is" in suggest(file, db, "-o", path).err
        assert path.read_bytes() == before


@pytest.mark.slow
def test_a_few_labels_that_change_nothing_do_not_settle_the_tree(parts, db):
    parts["faulty"] = np.where(parts.width > 4, "yes", "no")
    for count in (60, 61, 62):
        picked = Warehouse(db).suggest(labelled_up_to(parts, count))
    assert picked.attrs["rounds"][-1]["prevstab"] == 1
    assert "has settled:" not in picked.attrs["findings"][-1]


@pytest.mark.slow
def test_another_table_of_the_same_name_is_no_round_and_a_new_criterion_is_noted(parts, db):
    table = labelled_up_to(parts, 60)
    Warehouse(db).suggest(table)
    with pytest.raises(AlstabError, match="--name"):
        Warehouse(db).suggest(table.add_prefix("other "))
    table.loc[:2, "faulty"] = "unclear"
    with pytest.warns(AlstabWarning, match="under dkm and this one under entropy"):
        Warehouse(db).suggest(table)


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
