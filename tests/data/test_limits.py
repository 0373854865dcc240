"""Beyond a limit, a refusal that takes little memory. Below it, nothing overflows."""

import gzip
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from alstab import AlstabError, Warehouse, limits
from alstab.data.readers import workbook
from alstab.data.readers.grid import read_text
from alstab.storage.datasets import load_dataset
from alstab.storage.store import Store
from support import load

MEBIBYTE = 1024**2


def assert_refused(source, message):
    tracemalloc.start()
    try:
        with pytest.raises(AlstabError, match=f"more than {message}.*limit"):
            load(source)
        assert tracemalloc.get_traced_memory()[1] < 40 * MEBIBYTE
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"1,a\n", "10,000,000 rows"),
        (b"1," * 19 + b"a\n", "100,000,000 cells"),
        (b"1 " * 99 + b"a\n", "100,000,000 cells"),
        (b"x", "16,777,216 bytes in one line"),
    ],
)
def test_a_gzip_bomb(saved, line, message):
    member = gzip.compress(line * (MEBIBYTE // len(line)))
    assert_refused(saved(member * 4096, "bomb.csv.gz"), message)


def test_unpacked_size(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 50 * MEBIBYTE)
    block = (b"x" * 1023 + b"\n") * 1024
    assert_refused(saved(gzip.compress(block) * 51, "bomb.gz"), "52,428,800 bytes when unpacked")
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", block * 51)
    assert_refused(tmp_path / "bomb.xlsx", "52,428,800 bytes when unpacked")


def test_one_long_text_in_every_row(saved, tmp_path):
    texts = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * MEBIBYTE])
    for keeps_type in (True, False):
        pq.write_table(pa.table({"x": texts}), tmp_path / "t.parquet", store_schema=keeps_type)
        assert_refused(tmp_path / "t.parquet", "1,073,741,824 bytes")
    header = f"@attribute x {{{'x' * MEBIBYTE}}}\n@attribute y {{a}}\n@data\n"
    assert_refused(saved(header + "{}\n" * 2000, "t.arff"), "1,073,741,824 bytes")


def test_sparse_rows_that_stand_for_too_many_cells(saved):
    header = "".join(f"@attribute x{n} real\n" for n in range(2000))
    assert_refused(saved(header + "@data\n" + "{}\n" * 50_001, "t.arff"), "100,000,000 cells")


def test_cells_up_to_the_limit_and_no_more(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 24)
    monkeypatch.setattr(limits, "MAX_COLUMNS", 3)
    for separator in (",", "     "):
        text = ("x,z,y\n" + "1,2,a\n3,4,b\n" * 4).replace(",", separator)
        for encoding in ("utf-8", "utf-16"):
            assert len(load(saved(text.encode(encoding))).dataset) == 8
        with pytest.raises(AlstabError, match="more than 24 cells"):
            read_text(saved(text + text[-30:]), None, [])


def test_a_sheet_is_judged_by_its_values_before_any_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 100_000)
    book = openpyxl.Workbook()
    for row in ["xy", *["1a", "2b"] * 5]:
        book.active.append(list(row))
    book.active["XFD11"].number_format = "0.00"
    book.save(tmp_path / "t.xlsx")
    assert len(load(tmp_path / "t.xlsx").dataset) == 10
    book.active["XFD11"] = "stray"
    book.save(tmp_path / "t.xlsx")
    monkeypatch.delattr(workbook, "pack_rows")
    assert_refused(tmp_path / "t.xlsx", "100,000 cells")


def test_too_many_columns(saved, tmp_path, monkeypatch):
    assert_refused(saved("x," * 20_000 + "y\n"), "20,000 columns")
    monkeypatch.setattr(limits, "MAX_COLUMNS", 3)
    frame = pd.DataFrame(np.eye(4), columns=list("abcd"))
    frame.to_parquet(tmp_path / "t.parquet")
    book = openpyxl.Workbook()
    book.active.append(list("abcd"))
    book.save(tmp_path / "t.xlsx")
    arff = saved("".join(f"@attribute {name} real\n" for name in "abcd"), "t.arff")
    for source in (frame, tmp_path / "t.parquet", tmp_path / "t.xlsx", arff):
        assert_refused(source, "3 columns")


def test_rows_up_to_the_limit_and_no_more(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 6)
    assert len(load(saved("x,y\n" + "1,a\n2,b\n" * 3)).dataset) == 6
    assert_refused(saved("x,y\n" + "1,a\n2,b\n" * 3 + "3,a\n"), "6 rows")


def test_too_many_classes_or_values(monkeypatch):
    assert_refused(pd.DataFrame({"x": 1, "y": range(1001)}), "1,000 classes")
    monkeypatch.setattr(limits, "MAX_NOMINAL_VALUES", 5)
    assert_refused(pd.DataFrame({"x": list("abcdef"), "y": [0, 1] * 3}), "5 distinct values")


@pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")
def test_300_classes_70000_values_and_infinities_are_stored_exactly(db):
    rows = np.arange(70_000)
    numbers = np.resize([np.inf, -np.inf, 1e308, 5e-324], len(rows))
    frame = pd.DataFrame({"v": [f"v{n:05}" for n in rows], "x": numbers, "y": rows % 300})
    Warehouse(db).add(frame, name="big", keep="v")
    with Store(db).read() as connection:
        dataset = load_dataset(connection, "big")
    np.testing.assert_array_equal(dataset.cells, np.column_stack([rows, numbers]))
    np.testing.assert_array_equal(dataset.labels, rows % 300)
