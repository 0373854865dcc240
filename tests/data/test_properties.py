"""Whatever a writer puts in a file, the readers take out."""

import csv
import io
import tempfile
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from alstab.data.dates import parse_dates
from alstab.data.table import TEXT
from alstab.data.values import parse_numbers
from support import load

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)

# Words start and end with letters that no number, date or unknown does.
words = st.text("ab ,;\t|'\"\\%{}?:.=<é漢", max_size=6).map("w{}z".format)
numbers = st.none() | st.floats(allow_nan=False)
tables = st.lists(st.tuples(numbers, words), min_size=4, max_size=12).map(
    lambda rows: [(*row, "pq"[n % 2]) for n, row in enumerate([(0.5, "wz"), (2.0, "wz"), *rows])]
)


def read(content, name="t.csv", **options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content)
        return load(Path(folder, name), **options).dataset


def assert_holds(dataset, rows):
    due, texts, labels = zip(*rows, strict=True)
    np.testing.assert_array_equal(dataset.cells[:, 0], np.array(due, dtype=float))
    assert tuple(dataset.attributes[1].values[int(code)] for code in dataset.cells[:, 1]) == texts
    assert tuple(dataset.classes[label] for label in dataset.labels) == labels


@seeded
@given(
    tables, st.sampled_from(",;\t|"), st.sampled_from(".,"), st.sampled_from(["utf-8", "utf-16"])
)
def test_delimited_text(rows, separator, mark, encoding):
    out = io.StringIO()
    spelled = [("" if x is None else repr(x).replace(".", mark), *rest) for x, *rest in rows]
    csv.writer(out, delimiter=separator).writerows(["xcy", *spelled])
    assert_holds(read(out.getvalue().encode(encoding)), rows)


@seeded
@given(tables, st.sampled_from("'\""), st.sampled_from([",", " , ", " ", "\t"]))
def test_arff(rows, quote, separator):
    def quoted(word):
        return quote + word.replace("\\", "\\\\").replace(quote, "\\" + quote) + quote

    values = ",".join(quoted(word) for _, word, _ in rows)
    text = f"@attribute x real\n@attribute c {{{values}}}\n@attribute y {{q,p}}\n@data\n"
    for x, word, label in rows:
        text += separator.join(["?" if x is None else repr(x), quoted(word), label]) + "\n"
    assert_holds(read(text.encode(), "t.arff"), rows)


@settings(seeded, max_examples=25)
@given(tables, st.randoms(use_true_random=False))
def test_parquet_and_frames_whatever_the_order_of_rows(rows, rng):
    frame = pd.DataFrame(rows, columns=list("xcy"))
    dataset = load(frame).dataset
    assert_holds(dataset, rows)
    assert read(frame.to_parquet(), "t.parquet").digest == dataset.digest
    rng.shuffle(rows)
    shuffled = load(pd.DataFrame(rows, columns=list("xcy"))).dataset
    assert (shuffled.attributes, shuffled.classes) == (dataset.attributes, dataset.classes)


@seeded
@given(st.integers(-(10**14), 10**14), st.sampled_from([",.", ".,", " ,", "'.", "\xa0,"]))
def test_grouped_numbers(hundredths, marks):
    plain = f"{hundredths / 100:,.2f}"
    texts = pa.array([plain.translate(str.maketrans(",.", marks))], TEXT)
    assert parse_numbers(texts, marks[1])[0] == float(plain.replace(",", ""))


@seeded
@given(
    st.datetimes(datetime(1000, 1, 1), datetime(9999, 1, 1)),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S-03:30", "%d/%m/%Y %I:%M %p", "%d-%b-%Y", "%d.%m.%Y %H:%M"]),
)
def test_dates(moment, form):
    text = moment.strftime(form)
    due = datetime.strptime(text, form.replace("-03:30", "%z"))
    due = due.astimezone(UTC) if due.tzinfo else due
    days = (due.date() - date(1970, 1, 1)).days + (due.hour + due.minute / 60) / 24
    found = parse_dates(pa.array([text], TEXT), "day-first")[0]
    assert abs(found - days - due.second / 86_400) < 1e-8


def test_iso_dates_are_the_same_read_together_or_one_by_one():
    rng = np.random.default_rng(0)
    moments = rng.integers(-(10**15), 4 * 10**15, 200).astype("M8[us]")
    texts = [str(moment)[: rng.choice([10, 16, 19, 22, 26])] for moment in moments]
    together = parse_dates(pa.array(texts, TEXT), "day-first")
    one_by_one = parse_dates(pa.array([*texts, "word"], TEXT), "day-first")
    assert together.tolist() == one_by_one[:-1].tolist()
