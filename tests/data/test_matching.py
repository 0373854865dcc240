"""A new table, read against the columns that a model was fitted on."""

import json
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

from alstab import AlstabError
from support import load, match

nan = np.nan
FIRST = "id,heat,grade,site,ok\n" + "".join(
    f"m{n},{n}.5,{['007', '12', 'average'][n % 3]},{'NS'[n % 2]},{['no', 'yes'][n % 2]}\n"
    for n in range(9)
)


@pytest.fixture
def fit(saved):
    """Reads a first table, and returns a function that matches a second against it."""

    def fitted(content=FIRST, **options):
        options = {"drop": "id"} if content is FIRST and not options else options
        loaded = load(
            saved(content, "first.csv") if isinstance(content, str) else content, **options
        )
        schema = replace(loaded.schema, format=json.loads(json.dumps(loaded.schema.format)))

        def matched(new, labelled=False, needed=None, **reading):
            needed = {one.name for one in schema.attributes} if needed is None else needed
            asked = replace(schema, needed=needed, target=schema.target if labelled else None)
            return match(saved(new, "new.csv") if isinstance(new, str) else new, asked, **reading)

        return matched

    return fitted


def column(cells, separator=";"):
    rows = (f"{cell}{separator}{'ab'[n % 2]}\n" for n, cell in enumerate(cells * 6))
    return f"x{separator}y\n" + "".join(rows)


def assert_cells(matched, expected):
    np.testing.assert_array_equal(matched.dataset.cells, expected)


@pytest.mark.parametrize(
    "new",
    [
        "heat,grade,site\n2.5,007,S\n",
        "site;remark;grade;heat\nS;a, b;7;2,5\n",
        "Site\tGRADE\t heat \nS\t7.0\t2.5",
        "Batch 2\n\nheat,grade,site,ok\n2.5,7,S,\n",
        "heat,grade,site\n(K),,\n2.5,007,S\n",
        "heat,grade,site\n-,,\n2.5,007,S\n",
        "| heat | grade | site |\n|---|---|---|\n| 2.5 | 007 | S |\n",
        "heat,grade,site\n2.5,007,S\n\nExported on Monday\n",
        pd.DataFrame({"site": ["S"], "grade": [7], "heat": np.float32([2.5])}),
        np.array([[2.5, 7, "S"]], dtype=object),
    ],
)
def test_one_row_in_any_order_and_dialect(fit, new):
    assert_cells(fit()(new), [[2.5, 0, 1]])


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (",1,12,N\n,2,12,N\n,3,average,", [[1, 1, 0], [2, 1, 0], [3, 2, nan]]),
        ("a,1,12,N\nb,,,", [[1, 1, 0], [nan] * 3]),
        ("a,n/a,,\nb,1,12,N\nc,2,12,N", [[nan] * 3, [1, 1, 0], [2, 1, 0]]),
        ("a,1,12,N\n,,,\n\nb,2,12,N\n,,,", [[1, 1, 0], [nan] * 3, [2, 1, 0]]),
        ("Total,1,12,N", [[1, 1, 0]]),
        ("a,1,12,N\nb,2,12,N\nTotal,3,,", [[1, 1, 0], [2, 1, 0]]),
    ],
)
def test_a_row_that_could_be_data_is_kept(fit, rows, expected):
    matched = fit()(f"id,heat,grade,site\n{rows}\n")
    assert_cells(matched, expected)
    assert any("Total" in note for note in matched.notes) == rows.endswith("Total,3,,")


def test_a_frame_keeps_its_empty_rows(fit):
    frame = pd.DataFrame({"heat": [nan, 1], "grade": [None, "12"], "site": [None, "N"]})
    assert_cells(fit()(frame), [[nan] * 3, [1, 1, 0]])


def test_cells_stay_as_typed_and_the_dialect_is_known(fit):
    table = fit()("id;heat;grade;site\n0012; 1,50;7.0;NA\n").table
    assert [one.texts[0].as_py() for one in table.columns] == ["0012", "1,50", "7.0", "NA"]
    assert (table.separator, table.decimal) == (";", ",")


def test_new_values_and_classes_are_appended_and_counted(fit):
    matched = fit()("heat,grade,site,ok\n1,8,N.,maybe\n,8.0,N,\n3,12,?,yes\n", labelled=True)
    assert matched.dataset.attributes[1:] == (
        ("grade", ("007", "12", "average", "8")),
        ("site", ("N", "S", "N.")),
    )
    assert_cells(matched, [[1, 3, 2], [nan, 3, 0], [3, 1, nan]])
    assert (matched.dataset.classes, matched.dataset.labels.tolist()) == (
        ("no", "yes", "maybe"),
        [2, -1, 1],
    )
    said = " ".join(matched.notes)
    for part in ("in 2 rows: '8'", "'N' and 'N.'", "1 class", "'heat' (1 row), 'site' (1 row)"):
        assert part in said


def test_only_needed_columns_must_be_there_and_readable(fit):
    matched = fit()
    assert_cells(matched("site,heat\nN,warm\n", needed={"site"}), [[nan, nan, 0]])
    for new, message in [
        ("site,grade,temp\nN,12,1\n", "lacks 1 column .* 'heat'.*'temp'"),
        ("site,grade,heat\nN,12,warm\nN,12,cold\nN,12,1\n", "holds numbers .* 'warm' in row 2"),
        ("a,b\n1,2\n", "none of the model's columns"),
        ("site,grade,heat\n", "no rows"),
    ]:
        with pytest.raises(AlstabError, match=message):
            matched(new)
    with pytest.raises(AlstabError, match="'ok' is missing"):
        matched("heat,grade,site\n1,12,N\n", labelled=True)


@pytest.mark.parametrize(
    ("first", "new", "flags", "expected"),
    [
        (["1,5"], "x;y\n1,234;a", {}, 1.234),
        (["1,5"], "x;y\n1.234;a", {}, 1234),
        (["1,5"], "x\n1,234", {}, 1.234),
        (["1,5"], "x,y\n1.234,a", {}, 1.234),
        (["1,5"], "x;y\n1.234;a\n2.5;b", {}, 1.234),
        (["1,5"], "x;y\n1,234;a", {"decimal": "point"}, 1234),
        (["1.5"], "x;y\n1,234;a", {}, 1234),
        (["1.5"], "x;y\n1,25;a", {}, 1.25),
        (["13/01/1970"], "x;y\n01/02/1970;a", {}, 31),
        (["01/13/1970"], "x;y\n01/02/1970;a", {}, 1),
        (["13/01/1970"], "x;y\n01/02/1970;a\n01/13/1970;b", {}, 1),
        (["13/01/1970"], "x;y\n01/02/1970;a", {"dates": "month-first"}, 1),
        (["13/01/1970"], "x;y\n1970-01-03;a", {}, 2),
        (["5%"], "x;y\n7%;a", {}, 7),
        (["$5"], "x;y\n7;a", {}, 7),
        (["0", "1"], "x;y\nTRUE;a", {}, 1),
        (["true", "false"], "x;y\n1;a", {}, 1),
    ],
)
def test_a_flag_beats_the_table_which_beats_the_fitted_format(fit, first, new, flags, expected):
    assert fit(column(first))(new, **flags).dataset.cells[0, 0] == expected


@pytest.mark.parametrize(
    ("first", "cell", "message"),
    [
        ("5%", "0.07", "fitted on it in %"),
        ("5", "7%", "fitted on it in plain numbers"),
        ("$5", "€7", r"is in €, .* in \$"),
        ("5", "1,234", "--decimal"),
        ("1970-01-02", "01/02/1970", "--dates"),
        ("1970-01-02", "45000", "held dates"),
    ],
)
def test_another_unit_and_what_no_format_settles_are_refused(fit, first, cell, message):
    with pytest.raises(AlstabError, match=message):
        fit(column([first]))(f"x;y\n{cell};a\n")


def test_numeric_cells_of_a_workbook_need_no_fitted_format(fit, tmp_path):
    book = openpyxl.Workbook()
    for row in (["x"], [1.234]):
        book.active.append(row)
    book.save(tmp_path / "new.xlsx")
    assert_cells(fit(column(["1,5"]))(tmp_path / "new.xlsx"), [[1.234]])


def test_spellings_of_unknown_are_remembered(fit):
    assert_cells(fit(column(["-999", "1"]), unknown=-999)("x\n-999.0\n2\n"), [[nan], [2]])
    assert_cells(fit(column(["EU", "US"]), known="NA")("x\nNA\n"), [[2]])
    declared = pd.DataFrame({"x": pd.Categorical(["NA", "EU"] * 3), "y": list("ababab")})
    assert_cells(fit(declared)("x\nNA\nN/A\n"), [[1], [nan]])


def test_without_names_columns_go_by_place(fit):
    matched = fit("a,1,5\nb,2,6\n" * 3, header_row=0, target="column1")
    for new in ("a,3,\n", "3,\n"):
        assert_cells(matched(new), [[3, nan]])
    with pytest.raises(AlstabError, match="4 columns without names"):
        matched("a,1,2,3\n")
    assert_cells(fit()("2.5,12,S\n", header_row=0), [[2.5, 1, 1]])


def test_the_first_table_matches_itself(saved):
    path = saved(FIRST)
    loaded = load(path)
    dataset = loaded.dataset
    matched = match(path, replace(loaded.schema, needed={"heat"}))
    assert (matched.dataset.attributes, matched.notes) == (dataset.attributes, [])
    assert_cells(matched, dataset.cells)
    np.testing.assert_array_equal(matched.dataset.labels, dataset.labels)
