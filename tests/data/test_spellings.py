"""One table, as people and programs save it, is one dataset."""

import bz2
import csv
import gzip
import io
import lzma
import unicodedata
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest

from alstab import AlstabError
from alstab.data.dataset import Attribute, Dataset
from support import load, match

HEADER = ["height", "colour", "count", "is_new", "seen", "label"]
ROWS = [
    [1.5, "red", 1200, True, date(2024, 1, 15), "yes"],
    [2.25, "dark blue", 15, False, date(2024, 2, 20), "no"],
    [-0.75, "café", 34000, True, date(2024, 3, 5), "yes"],
    [1234.5, "red", 7, False, date(2024, 4, 1), "no"],
    [None, "café", 0, False, date(1970, 1, 2), "no"],
    [0.1, None, 3, True, date(2024, 1, 15), "yes"],
    [8.0, "red", 15, True, date(2024, 1, 16), "no"],
]
EXPECTED = Dataset(
    name="table",
    attributes=(
        Attribute("height"),
        Attribute("colour", ("café", "dark blue", "red")),
        Attribute("count"),
        Attribute("is_new", ("False", "True")),
        Attribute("seen"),
    ),
    cells=np.array(
        [
            [1.5, 2, 1200, 1, 19737],
            [2.25, 1, 15, 0, 19773],
            [-0.75, 0, 34000, 1, 19787],
            [1234.5, 2, 7, 0, 19814],
            [np.nan, 0, 0, 0, 1],
            [0.1, np.nan, 3, 1, 19737],
            [8, 2, 15, 1, 19738],
        ]
    ),
    target="label",
    classes=("no", "yes"),
    labels=np.array([1, 0, 1, 0, 0, 1, 0]),
)


def text(rows=(HEADER, *ROWS), **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def respelled(kind, spell):
    return [HEADER, *([spell(cell) if type(cell) in kind else cell for cell in r] for r in ROWS)]


def continental(number):
    return f"{number:,}".translate(str.maketrans(".,", ",."))


def workbook(path, rows, before=(), after=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, content in (*before, ("data", rows), *after):
        sheet = book.create_sheet(title)
        for row in content:
            sheet.append(row)
    book.save(path)
    return path


CLEAN = text()
NUMBERS = (int, float)
SHEETS = {
    "plain": [HEADER, *ROWS],
    "title": [["Survey, spring"], [], HEADER, *ROWS],
    "export details": [["Exported", "2024-05-01"], ["By", "me"], [], HEADER, *ROWS],
    "group names": [["size", None, "other", None, None, "goal"], HEADER, *ROWS],
    "repeated group names": [["a", "a", "b", "b", "b", "c"], HEADER, *ROWS],
    "units": [HEADER, ["cm", None, "pieces", None, None, None], *ROWS],
    "totals": [HEADER, *ROWS, ["Total", None, 35240, None, None, None]],
    "remark": [HEADER, *ROWS, [], ["Source: our survey"]],
    "empty rows": [HEADER, *ROWS[:2], [], [None] * 6, *ROWS[2:], [None] * 6],
    "empty columns": [[None, *row[:2], None, *row[2:], None] for row in (HEADER, *ROWS)],
    "named empty column": [["spare", *HEADER], *([None, *row] for row in ROWS)],
    "index": [[None, *HEADER], *([number, *row] for number, row in enumerate(ROWS))],
    "joined files": [HEADER, *ROWS[:3], HEADER, *ROWS[3:]],
    "padding": respelled((str,), "\xa0 {} ".format),
    "no-break spaces": respelled((str,), lambda cell: cell.replace(" ", "\xa0")),
    "decomposed accents": respelled((str,), lambda cell: unicodedata.normalize("NFD", cell)),
    "capital booleans": respelled((bool,), lambda cell: str(cell).upper()),
    "exponents": respelled(NUMBERS, "{:E}".format),
    "thousands": respelled(NUMBERS, "{:,}".format),
    "decimal commas": respelled(NUMBERS, continental),
    "some decimal commas": respelled((float,), continental),
    "spaced thousands": respelled(NUMBERS, lambda n: continental(n).replace(".", "\u202f")),
    "swiss thousands": respelled(NUMBERS, lambda n: f"{n:,}".replace(",", "'")),
    "currency": respelled(NUMBERS, "${:,}".format),
    "typographic minus": respelled(NUMBERS, lambda n: str(n).replace("-", "−")),
    "accountants": respelled(NUMBERS, lambda n: f"({-n})" if n < 0 else n),
    "trailing minus": respelled(NUMBERS, lambda n: f"{-n}-" if n < 0 else n),
    "full-width digits": respelled(NUMBERS, lambda n: str(n).replace("1", "\uff11")),
    **{
        f"dates {form}": respelled((date,), lambda day, form=form: day.strftime(form))
        for form in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y")
    },
    **{
        f"unknown as {word}": respelled((type(None),), lambda _, word=word: word)
        for word in ("?", "NA", "N/A", "NaN", "NULL", "#N/A")
    },
}
FILES = {
    "semicolons": text(delimiter=";"),
    "semicolons and decimal commas": text(SHEETS["decimal commas"], delimiter=";"),
    "tabs": text(delimiter="\t"),
    "bars": text(delimiter="|"),
    "spaces": text(SHEETS["unknown as NA"], delimiter=" "),
    "space after commas": text(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "crlf": text(lineterminator="\r\n"),
    "cr": text(lineterminator="\r"),
    "no last line end": CLEAN.rstrip(),
    "excel's hint": "sep=;\n" + text(delimiter=";"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "r's row names": text([HEADER, *([n, *row] for n, row in enumerate(ROWS))]),
    "trailing commas below the header": text([HEADER, *([*row, None] for row in ROWS)]),
    "nul padding": CLEAN.replace("red", "red\0\0"),
    **{
        encoding: CLEAN.encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
    },
    **{packer.__name__: packer.compress(CLEAN.encode()) for packer in (gzip, bz2, lzma)},
}


def assert_expected(loaded):
    assert loaded.dataset.attributes == EXPECTED.attributes
    np.testing.assert_array_equal(loaded.dataset.cells, EXPECTED.cells)
    assert loaded.dataset.digest == EXPECTED.digest


@pytest.mark.parametrize("spelling", SHEETS)
def test_layouts_and_spellings(spelling, saved, tmp_path):
    rows = SHEETS[spelling]
    for path in (saved(text(rows)), workbook(tmp_path / "table.xlsx", rows)):
        assert_expected(loaded := load(path))
        if spelling != "empty rows":  # which a model takes for rows of unknown values
            assert_expected(match(path, loaded.schema))


@pytest.mark.parametrize("dialect", FILES)
def test_dialects_and_encodings(dialect, saved):
    assert_expected(load(saved(FILES[dialect])))


def test_frames_and_parquet(tmp_path):
    frame = pd.DataFrame(ROWS, columns=HEADER)
    typed = frame.astype({"height": "float32", "count": "Int64", "seen": "datetime64[s]"})
    for variant in (frame, typed, frame.astype(object), frame.set_axis(list("abcdefg"))):
        assert_expected(load(variant))
        variant.to_parquet(tmp_path / "table.parquet")
        assert_expected(load(tmp_path / "table.parquet"))


def test_arff_and_c45_that_declare_the_same_order(saved):
    rows = text(SHEETS["unknown as ?"][1:])
    header = (
        "@relation r\n@attribute height real\n@attribute colour string\n@attribute count integer\n"
        "@attribute is_new {False,True}\n@attribute seen date 'yyyy-MM-dd'\n"
        "@attribute label {no,yes}\n@data\n"
    )
    assert_expected(load(saved(header + rows, "table.arff")))
    names = (
        "label.\nheight: continuous.\ncolour: discrete 5.\ncount: continuous.\n"
        "is_new: False, True.\nseen: date.\nlabel: no, yes.\n"
    )
    saved(rows, "table.data")
    assert_expected(load(saved(names, "table.names")))


def test_true_numbers_beside_decimal_commas_typed_as_text(tmp_path):
    rows = [[cell, "ab"[n % 2]] for n, cell in enumerate([1.234, "2,5", "1.234,5", 4.5, "7,25", 1])]
    loaded = load(workbook(tmp_path / "mixed.xlsx", [["x", "y"], *rows]))
    assert loaded.dataset.cells[:, 0].tolist() == [1.234, 2.5, 1234.5, 4.5, 7.25, 1]


def test_the_sheet_with_the_table_is_taken_and_two_need_a_choice(tmp_path):
    notes = [("notes", [["Read me"], ["Collected in spring"]])]
    path = tmp_path / "book.XLSX"
    assert_expected(load(workbook(path, SHEETS["plain"], before=notes)))
    workbook(path, SHEETS["plain"], before=[("old", SHEETS["plain"][:4])])
    with pytest.raises(AlstabError, match=r"'old', 'data'.*--sheet"):
        load(path)
    assert_expected(load(path, sheet="data"))
    with pytest.raises(AlstabError, match="Did you mean 'data'"):
        load(path, sheet="date")


def test_rows_keep_their_numbers_and_texts(saved, tmp_path):
    rows = [["Survey"], [], HEADER, ROWS[0], [], [2, "two\nlines", *ROWS[1][2:5], None], *ROWS[1:]]
    for path in (saved(text(rows)), workbook(tmp_path / "table.xlsx", rows)):
        loaded = load(path, drop="colour", keep_unlabelled=True)
        assert loaded.table.row_numbers.tolist() == [4, *range(6, 13)]
        assert loaded.dataset.labels[:3].tolist() == [1, -1, 0]
        assert loaded.table.names == HEADER
        assert [column.texts[1].as_py() or "" for column in loaded.table.columns] == [
            "2",
            "two\nlines",
            "15",
            "False",
            "2024-02-20",
            "",
        ]
        assert loaded.table.column("colour").texts.to_pylist()[:2] == ["red", "two\nlines"]
        labelled = load(path)
        assert labelled.table.row_numbers.tolist() == [4, *range(7, 13)]
        assert "Left out 1 row whose 'label' is empty or unknown: row 6." in labelled.notes
        assert_expected(labelled)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("cells", [["€5", "€7"], ["±", "½"], ["–", "°C"], ["+", "-"], ["Öl", "É"]])
def test_a_table_full_of_symbols_keeps_them(saved, cells, encoding):
    content = "x;kind\n" + "".join(f"{n};{cells[n % 2]}\n" for n in range(8))
    assert set(load(saved(content.encode(encoding))).dataset.classes) == set(cells)


@pytest.mark.parametrize(
    "word", ["é", "°", "µ", "²", "€", "±", "×", "’", "½", "Ø", "§", "東京", "да"]
)
def test_a_short_utf8_file_is_read_as_such(saved, word):
    for rows in ([word, "a"] * 3, ["a"] * 5 + [word]):
        loaded = load(saved(("x,y\n" + "".join(f"{n},{y}\n" for n, y in enumerate(rows))).encode()))
        assert set(loaded.dataset.classes) == {"a", word}


def test_a_file_with_many_control_characters_is_still_text(saved):
    padded = CLEAN.replace("\n", "\x0b\0\n", 3)
    assert load(saved(padded)).dataset.digest == load(saved(CLEAN)).dataset.digest
