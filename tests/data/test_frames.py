from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from alstab import AlstabError, AlstabWarning
from alstab.data.dataset import Attribute
from alstab.data.frames import as_frame, dataset_frame, encode_frame, recode_frame
from support import load

nan = np.nan


def test_each_column_is_taken_at_its_type():
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(["high", None], ["low", "high"]),
            "word": ["NA", "10"],
            "mixed": pd.Series([2, None], dtype=object),
            "flag": [True, False],
            "count": pd.array([None, 3], dtype="Int64"),
            "day": pd.to_datetime(["1970-01-03", None]),
            7: [np.inf, nan],
        }
    )
    attributes, cells = encode_frame(frame)
    assert attributes == (
        ("size", ("low", "high")),
        ("word", ("10", "NA")),
        ("mixed", None),
        ("flag", ("False", "True")),
        ("count", None),
        ("day", None),
        ("7", None),
    )
    np.testing.assert_array_equal(
        cells, [[1, 1, 2, 1, nan, 2, np.inf], [nan, 0, nan, 0, 3, nan, nan]]
    )


def test_recoding_goes_by_position_and_value():
    attributes, _ = encode_frame(pd.DataFrame({"a": pd.Categorical([4, 2], [4, 2]), "b": [1, 2]}))
    later = pd.DataFrame({"x": [2.0, 5.0, nan, 4.0], "y": pd.Series([1, None, 3, 4], dtype=object)})
    np.testing.assert_array_equal(
        recode_frame(later, attributes), [[1, 1], [nan, nan], [nan, 3], [0, 4]]
    )
    with pytest.raises(AlstabError, match="Expected 2 columns"):
        recode_frame(later[["x"]], attributes)
    with pytest.raises(AlstabError, match="'b' should hold numbers"):
        recode_frame(later.assign(y="word"), attributes)


def objects(values, make=lambda value: value, missing=None):
    return pd.Series([missing if value is None else make(value) for value in values], dtype=object)


def arrow(values, kind=None):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values, kind)))


def typings(rng):
    """For each column, its values in many dtypes; and the cells that all should give."""

    def drawn(choices):
        picks = [
            *choices,
            *(choices[at] for at in rng.integers(len(choices), size=26 - len(choices))),
        ]
        return [None if at > 8 and rng.random() < 0.2 else one for at, one in enumerate(picks)]

    counts = drawn(rng.integers(-50, 50, 6).tolist())
    sizes = drawn((rng.integers(-9999, 9999, 6) / 100).tolist())
    days, flags = drawn(rng.integers(0, 20000, 6).tolist()), drawn([True, False])
    words, grades = drawn(["oak", "elm", "ash"]), drawn(["low", "mid", "high"])
    dates = objects(days, lambda day: date(1970, 1, 1) + timedelta(day))
    waits = objects(counts, lambda count: timedelta(seconds=count))
    decimals = objects(sizes, lambda size: Decimal(f"{size:.3f}"))
    graded = pd.Series(pd.Categorical(grades, ["low", "mid", "high"]))
    columns = {
        "count": [
            *(pd.Series(counts, dtype=dtype) for dtype in ("float64", "Int8", "Int64", "Float32")),
            objects(counts, missing=pd.NA),
            objects(counts, np.int16, nan),
            arrow(counts),
            pd.Series(counts, dtype=float).astype(pd.SparseDtype(float, 0.0)),
        ],
        "size": [
            *(pd.Series(sizes, dtype=dtype) for dtype in ("float64", "float32", "Float32")),
            decimals,
            objects(sizes, np.float32),
            arrow(sizes, pa.float32()),
            arrow(decimals),
        ],
        "day": [
            dates,
            pd.to_datetime(dates),
            pd.to_datetime(dates, utc=True).dt.tz_convert("Asia/Tokyo"),
            arrow(dates),
            arrow(pd.to_datetime(dates)),
        ],
        "wait": [waits, pd.to_timedelta(waits), arrow(waits)],
        "flag": [objects(flags), pd.Series(flags, dtype="boolean"), arrow(flags)],
        "word": [objects(words, missing=nan), pd.Series(words, dtype="string"), arrow(words)],
        "grade": [graded, arrow(graded)],
    }
    codes = {"ash": 0, "elm": 1, "oak": 2, "low": 0, "mid": 1, "high": 2, None: None}
    cells = [counts, sizes, days, counts, flags, *([codes[v] for v in c] for c in (words, grades))]
    return columns, np.array(cells, dtype=float).T


ATTRIBUTES = (
    *((name, None) for name in ("count", "size", "day", "wait")),
    ("flag", ("False", "True")),
    ("word", ("ash", "elm", "oak")),
    ("grade", ("low", "mid", "high")),
)


@pytest.mark.parametrize("container", ["pandas", "arrow", "polars"])
@pytest.mark.parametrize("seed", range(8))
def test_the_same_values_give_the_same_dataset_however_they_are_typed(seed, container):
    rng = np.random.default_rng(seed)
    columns, expected = typings(rng)
    table = pd.DataFrame({name: ways[seed % len(ways)] for name, ways in columns.items()})
    table["class"] = rng.permutation(len(table)) % 2
    if container != "pandas":
        table["count"] = columns["count"][seed % 5]  # Arrow has no sparse columns
        table = pa.Table.from_pandas(table).replace_schema_metadata()
    if container == "polars":
        polars = pytest.importorskip("polars")
        grade = polars.col("grade").cast(str).cast(polars.Enum(["low", "mid", "high"]))
        table = polars.from_arrow(table).with_columns(
            grade, polars.col("word").cast(polars.Categorical)
        )
    frame, stored = as_frame(table).drop(columns="class"), load(table).dataset
    for attributes, cells in (encode_frame(frame), (stored.attributes, stored.cells)):
        assert attributes == ATTRIBUTES
        np.testing.assert_array_equal(cells, expected)
    np.testing.assert_array_equal(recode_frame(frame, stored.attributes), expected)


def test_rows_without_names_are_read_like_the_frame():
    frame = pd.DataFrame({"x0": [1.5, nan], "x1": [True, False], "x2": ["b", "a"]})
    frame["x3"] = [date(1970, 1, 2), None]
    attributes, cells = encode_frame(frame)
    for table in (frame.to_numpy(), frame.to_numpy().tolist(), frame.to_dict("records")):
        found, found_cells = encode_frame(as_frame(table))
        assert found == attributes
        np.testing.assert_array_equal(found_cells, cells)


def test_true_is_one_in_both_directions():
    flags = pd.get_dummies(pd.Series(list("abca")))
    numbers = flags.to_numpy(dtype=float)
    tables = [flags, flags.astype(int), flags.to_numpy(), numbers, sparse.csr_array(numbers)]
    tables += [flags.astype(int).astype("category"), flags.astype("category")]
    for fitted in tables:
        attributes, _ = encode_frame(as_frame(fitted))
        for given in tables:
            np.testing.assert_array_equal(recode_frame(as_frame(given), attributes), numbers)


def test_a_number_finds_the_value_that_spells_it_but_text_is_not_respelled():
    fitted = [Attribute("code", ("007", "1.1", "x"))]
    numbers = pd.DataFrame({"code": [7, Decimal("1.10")]})
    assert recode_frame(numbers, fitted).ravel().tolist() == [0, 1]
    texts = pd.DataFrame({"code": ["1.10", "x"]})
    np.testing.assert_array_equal(recode_frame(texts, fitted).ravel(), [nan, 2])


def test_a_column_with_none_of_the_fitted_values_gets_a_warning(recwarn):
    fitted = [Attribute("colour", ("blue", "red"))]
    recode_frame(pd.DataFrame({"colour": ["red", "green"]}), fitted)
    recode_frame(pd.DataFrame({"colour": [None, None]}), fitted)
    assert AlstabWarning not in [one.category for one in recwarn]
    with pytest.warns(AlstabWarning, match="'colour' has none of the values"):
        recode_frame(pd.DataFrame({"colour": [0, 1]}), fitted)


def test_a_dataset_becomes_a_frame_that_gives_the_dataset_again():
    frame = pd.DataFrame({"y": ["b", None, "a"], "size": [1, 2, nan], "kind": ["u", None, "t"]})
    dataset = load(frame, target="y", keep_unlabelled=True).dataset
    again = dataset_frame(dataset)
    assert list(again) == ["size", "kind", "y"]
    assert again["y"].cat.codes.tolist() == [1, -1, 0]
    assert load(again, keep_unlabelled=True).dataset.digest == dataset.digest


def test_a_float32_is_its_shortest_text():
    rng = np.random.default_rng(0)
    bits = rng.integers(2**32, size=20_000, dtype=np.uint32).view(np.float32)
    usual = rng.normal(size=20_000) * 10.0 ** rng.integers(-12, 8, 20_000)
    edges = [
        *2.0 ** np.arange(-40, 30),
        *10.0 ** np.arange(-13, 9),
        *np.arange(4e5, 4e5 + 9, 1 / 32),
    ]
    values = np.concatenate([bits[np.isfinite(bits)], usual, usual.round(2), edges], dtype="f4")
    frame = pd.DataFrame({"x": values})
    assert encode_frame(frame)[1].ravel().tolist() == [float(str(value)) for value in values]


def test_numbers_in_memory_are_not_written_as_text():
    frame = pd.DataFrame({"x": [0.1, nan, 1e308, 5e-324, 2, 3], "n": 2**62 + np.arange(6)})
    loaded = load(frame.assign(y=list("ababab")))
    np.testing.assert_array_equal(loaded.dataset.cells, frame.to_numpy(float))
    assert not any("texts" in vars(loaded.table.column(name)) for name in frame)
    assert len(load(frame.assign(y=list("ababab")), nominal="n").dataset.attributes[1].values) == 6
