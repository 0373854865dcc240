"""Files that could be misread in silence: each gives the right value, or stops with the cure."""

import bz2
import zipfile
from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from alstab import AlstabError
from alstab.data.diagnostics import examine
from alstab.data.load import side_table
from alstab.data.options import Loading
from support import load, match


def table_of(cells, classes="ab", name="x"):
    rows = (f"{cell},{classes[row % len(classes)]}" for row, cell in enumerate(cells))
    return "\n".join([f"{name},y", *rows]) + "\n"


def days(*dates):
    return [(date.fromisoformat(one) - date(1970, 1, 1)).days for one in dates]


def test_a_bound_lies_just_beyond_its_figure(saved):
    loaded = load(saved(table_of([">200", 200, "< 5", 5, ">=7", "≤3", ">0", 0])))
    for cells in (
        loaded.dataset.cells[:, 0],
        match(
            saved(table_of([">200", 200, "< 5", 5, ">=7", "≤3", ">0", 0])), loaded.schema
        ).dataset.cells[:, 0],
    ):
        assert cells == pytest.approx([200, 200, 5, 5, 7, 3, 0, 0], abs=1e-3)
        assert np.sign(np.float32(cells[::2]) - np.float32(cells[1::2]))[[0, 1, 3]].tolist() == [
            1,
            -1,
            1,
        ]


def test_bands_with_no_plain_number_are_names(saved):
    [(_, values)] = load(saved(table_of(["<10", "10-20", ">20"] * 3))).dataset.attributes
    assert set(values) == {"<10", "10-20", ">20"}


@pytest.mark.parametrize("words", [1, 15, 90])
def test_a_word_among_numbers_stops_in_fitting_and_later(saved, words):
    clean = load(saved(table_of(np.arange(40) / 2)))
    path = saved(table_of([*np.arange(40) / 2, *["n.d."] * words]))
    for read in (load, lambda path, **how: match(path, replace(clean.schema, needed={"x"}), **how)):
        with pytest.raises(AlstabError, match=r"'n\.d\.' in row 42.*--unknown=n\.d\."):
            read(path)
        assert np.isnan(read(path, unknown="n.d.").dataset.cells).sum() == words


@pytest.mark.parametrize("code", [-200, -9, 9999])
@pytest.mark.parametrize("options", [{}, {"target": "x", "positive": ">3"}])
def test_a_far_value_that_repeats_stops(saved, code, options):
    path = saved(table_of([*np.arange(60) / 10, *[code] * 5], "abc"))

    def read(**more):
        return examine(load(path, **options, **more), Loading(**options | more)).dataset

    with pytest.raises(AlstabError, match=f"--unknown={code}.*--known={code}"):
        read()
    assert len(read(known=code)) == 65
    without = read(unknown=code)
    assert len(without) - np.isnan(without.cells).sum() == 60


@pytest.mark.parametrize(
    ("cells", "first_days"),
    [
        (["12.2021", "01.2022"], ["2021-12-01", "2022-01-01"]),
        (["10.202", "1.2021"], ["2020-10-01", "2021-01-01"]),
        (["2021-12", "2022-01"], ["2021-12-01", "2022-01-01"]),
        (["Dec-22", "Jan-23"], ["2022-12-01", "2023-01-01"]),
        (["December 2022", "May 2023"], ["2022-12-01", "2023-05-01"]),
        (["12/2022", "1/2023"], ["2022-12-01", "2023-01-01"]),
        (["2022-Q4", "2023-Q1"], ["2022-10-01", "2023-01-01"]),
        (["Q4 2022", "Q1 2023"], ["2022-10-01", "2023-01-01"]),
        (["2022-W52", "2023-W01"], ["2022-12-26", "2023-01-02"]),
    ],
)
def test_months_quarters_and_weeks_are_times(saved, cells, first_days):
    path = saved(
        "at,x,y\n" + "".join(f"{cell},{n},{'ab'[n % 2]}\n" for n, cell in enumerate(cells * 4))
    )
    assert load(path, time="at").dataset.times[:2].tolist() == days(*first_days)


def test_seasons_and_plain_numbers_are_no_months(saved):
    assert not load(saved(table_of(["2011-12", "2012-13"] * 4))).dataset.dates
    assert load(saved(table_of([1.2021, 3.2019] * 4))).dataset.cells[0, 0] == 1.2021


@pytest.mark.parametrize("number", [45_292, 20_240_101, 1_704_067_200])
def test_a_date_may_come_back_as_a_number(saved, number):
    loaded = load(saved(table_of(["2023-12-30", "2023-12-31"] * 4)))
    later = match(saved(table_of([number])), loaded.schema)
    assert later.dataset.cells[0].tolist() == days("2024-01-01")


def test_a_year_of_two_digits_is_not_in_the_future(saved):
    now = date.today().year
    years = [now - back for back in (0, 30, 55, 70, 85, 99)]
    loaded = load(saved(table_of(f"01-Jan-{year % 100:02}" for year in years)))
    assert loaded.dataset.cells[:, 0].tolist() == days(*(f"{year}-01-01" for year in years))
    with pytest.raises(AlstabError, match="four digits"):
        load(saved(table_of(f"01-Jan-{(now + step) % 100:02}" for step in range(-3, 3))))


def test_na_stops_where_it_could_be_a_value(saved):
    regions = ["NA", "EU", "ASIA"]
    for path in (saved(table_of(range(9), regions)), saved(table_of(regions * 3), "x.csv")):
        with pytest.raises(AlstabError, match="--known NA or --unknown NA"):
            load(path)
        kept = load(path, known="NA").dataset
        assert "NA" in (*kept.classes, *(kept.attributes[0].values or ()))
    assert len(load(saved(table_of(range(12), ["yes", "no", "NA"]))).dataset) == 8
    assert len(load(saved(table_of([*range(11), "NA"], regions))).dataset) == 8


def test_versions_stop_but_numbers_do_not(saved):
    path = saved(table_of(["1.1", "1.10", "1.2"] * 3))
    with pytest.raises(AlstabError, match=r"--nominal 'x'.*--decimal point"):
        load(path)
    assert len(load(path, nominal="x").dataset.attributes[0].values) == 3
    assert set(load(path, decimal="point").dataset.cells[:, 0]) == {1.1, 1.2}
    assert load(saved(table_of(["1.1", "1.10", "1.05"] * 3))).dataset.attributes[0].values is None


@pytest.mark.parametrize("slip", ["OK", "ok.", "Ok"])
def test_a_class_in_two_spellings_stops(saved, slip):
    clean = load(saved(table_of(range(8), ["ok", "bad"])))
    path = saved(table_of(range(8), ["ok", "bad"] * 3 + [slip, "bad"]))
    with pytest.raises(AlstabError, match=f"'{slip}' in row 8"):
        load(path)
    assert len(load(path, nominal="y").dataset.classes) == 3
    if slip == "ok.":
        with pytest.raises(AlstabError, match="two spellings"):
            match(path, clean.schema)
    else:
        assert match(path, clean.schema).dataset.classes == clean.dataset.classes


@pytest.mark.parametrize("apart", [1, 5])
def test_two_stray_quotes_stop_but_a_cell_of_two_lines_does_not(saved, apart):
    notes = ["fine"] * 12
    notes[2], notes[2 + apart] = '"5 inch', 'pipe 5"'
    with pytest.raises(AlstabError, match=r"quote.*row 4"):
        load(saved(table_of(notes)))
    assert len(load(saved(table_of(["fine"] * 8 + ['"one, two\nthree, four, five"']))).dataset) == 9


def test_a_row_that_lacks_a_cell_stops(saved):
    with pytest.raises(AlstabError, match=r"row 10 .* has 2 cells, but there are 3"):
        load(saved("w,x,y\n" + "1,2,a\n3,4,b\n" * 4 + "5,a\n"))


def test_weights_stop_unless_they_are_dropped_or_all_one(saved):
    head = "@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n" + "1,a,{1}\n2,b\n" * 4
    assert len(load(saved(head, "w.arff")).dataset.attributes) == 1
    orange = "x\tw\ty\nc\tc\td\n\tweight\tclass\n" + "1\t2\ta\n2\t1\tb\n" * 4
    for path, name in (
        (saved(head + "3,a,{50}\n", "w.arff"), "weight"),
        (saved(orange, "w.tab"), "w"),
    ):
        with pytest.raises(AlstabError, match=f"weights.*--drop '{name}'"):
            load(path)
        assert [one.name for one in load(path, drop=name).dataset.attributes] == ["x"]


def workbook(tmp_path, cells, merged=(), edit=None):
    book = openpyxl.Workbook()
    book.active.append(["w", "x", "y"])
    for row, cell in enumerate(cells):
        book.active.append([row, cell, "ab"[row % 2]])
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path := tmp_path / "t.xlsx")
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, edit(part) if edit else part)
    return path


def with_results(result):
    return lambda part: (
        part.replace(b"<v />", result).replace(b"<v></v>", result).replace(b"<v/>", result)
    )


@pytest.mark.parametrize("result", [b"<v/>", b"<v>0</v>"])
def test_formulas_without_results_stop_if_their_column_is_used(tmp_path, result):
    path = workbook(tmp_path, [1, *["=A2*2"] * 7], edit=with_results(result))
    with pytest.raises(AlstabError, match=r"as in B3.*--drop 'x'"):
        load(path)
    assert len(load(path, drop="x").dataset) == 8
    path = workbook(tmp_path, ["=A2*2"] * 8, edit=with_results(b"<v>4</v>"))
    assert set(load(path).dataset.cells[:, 1]) == {4}


def test_durations_are_seconds_also_when_saved_as_text(tmp_path, saved):
    loaded = load(workbook(tmp_path, [timedelta(hours=10 * n, minutes=30) for n in range(8)]))
    assert loaded.dataset.cells[:4, 1].tolist() == [1800, 37_800, 73_800, 109_800]
    later = match(saved("w,x,y\n1,30:30,a\n1,0:30:15,a\n"), loaded.schema)
    assert later.dataset.cells[:, 1].tolist() == [109_800, 1815]


def test_each_cell_of_a_merged_range_has_its_value(tmp_path):
    dataset = load(workbook(tmp_path, ["north"] * 4 + ["south"] * 4, ["B2:B5", "B6:B8"])).dataset
    assert dataset.cells[:, 1].tolist() == [0] * 4 + [1] * 4


def test_strict_open_xml_is_named(tmp_path):
    usual = b"schemas.openxmlformats.org/spreadsheetml/2006/main"
    path = workbook(
        tmp_path,
        range(8),
        edit=lambda part: part.replace(usual, b"purl.oclc.org/ooxml/spreadsheetml/main"),
    )
    with pytest.raises(AlstabError, match="Strict Open XML"):
        load(path)


def test_the_last_date_of_old_parquet_files(tmp_path):
    moments = pa.array([datetime(9999, 12, 31), datetime(2020, 1, 1)] * 4, pa.timestamp("us"))
    table = pa.table({"until": moments, "y": list("ab") * 4})
    pq.write_table(
        table,
        path := tmp_path / "t.parquet",
        use_deprecated_int96_timestamps=True,
        store_schema=False,
    )
    assert load(path).dataset.cells[:2, 0].tolist() == days("9999-12-31", "2020-01-01")


@pytest.mark.parametrize("level", [1, 6, 9])
def test_bzip2_at_any_level(saved, level):
    packed = bz2.compress(table_of(range(8)).encode(), level)
    assert load(saved(packed, "t.csv.bz2")).dataset.cells[:, 0].tolist() == list(range(8))


def test_a_side_table_keeps_its_codes_and_its_rows(saved, tmp_path):
    rows = {"zip": ["02134", "2134", "total"], "kind": ["1.10", "1.1", "2.0"], "n": [1, 2, 3]}
    pd.DataFrame(rows).to_parquet(tmp_path / "t.parquet")
    for path in (saved(pd.DataFrame(rows).to_csv(index=False)), tmp_path / "t.parquet"):
        assert side_table(path).to_pydict() == rows
