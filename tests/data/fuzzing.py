"""Feeds the readers damaged files. Each must give a sound result or an AlstabError.

    python tests/data/fuzzing.py SECONDS [FIRST_SEED]

A case depends on its seed alone. Failures are printed with theirs, one for each place in the code.
"""

import io
import random
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import openpyxl

from alstab import AlstabError
from support import load, load_scores

ROWS = [
    ["1.5", "red", "2024-01-15", "yes"],
    ["-2", "dark blue", "2024-02-20", "no"],
    ["?", "café", "2024-03-05", "yes"],
    ["1234.5", "red", "2024-04-01", "no"],
] * 2
PLAIN = "".join(",".join(row) + "\n" for row in ROWS)
ARFF = (
    "% note\n@relation r\n@attribute x real\n@attribute 'c d' {red,'dark blue',café}\n"
    '@attribute d date "yyyy-MM-dd"\n@attribute y {yes,no}\n@data\n'
    + PLAIN.replace("dark blue", "'dark blue'")
    + "{0 3, 3 no}, {1}\n"
)
NAMES = "yes, no. | note\nx: continuous.\nc: red, dark blue,\n café.\nd: date.\n"
SAMPLES = {
    "t.csv": "x,c,d,y\n" + PLAIN,
    "semicolons.csv": "Title\n\nx;c;d;y\ncm;;;\n"
    + PLAIN.translate(str.maketrans(",.", ";,")).replace("2024-02-20", "20/02/2024 10:30")
    + "Total;3;;\n",
    "t.arff": ARFF,
    "t.names": NAMES,
    "t.data": PLAIN,
    "t.xlsx": "",
    "wide.scores": "dataset,A,B\niris,0.9,0.8\nwine,0.7,\nglass,0.5,0.6\n",
    "long.scores": "dataset,method,rep,fold,score\n"
    + "".join(f"d,{m},{r},{f},0.{r}{f}\n" for m in "AB" for r in (1, 2) for f in (1, 2)),
}
PIECES = [
    *",;\t|\n\r\"'\\{}%?:.-+()@ \0\x1a\x1c\x85\xa0\u2028\ufeff\u0301²٣\uff11İ€$−",
    *("\n\n", '""', "NA", "nan", "inf", "-inf", "1e999", "1e-320", "1e308", "-1e308", "9" * 30),
    *("1,234", "1.234", "0x10", "1_0", "TRUE", "01/02/2024", "0000-00-00", "T25:61", "+99:99"),
    *("@data", "@attribute", "string", "date", "ignore", "sep=", "Total", "```", "Unnamed: "),
    *("column1", "method", "score", "fold", "dataset", "class", "y", "yyyy", "nan(1)"),
]
OPTIONS = [
    *[{}] * 8,
    *({"header_row": row} for row in (0, 1, 3)),
    *({"separator": mark} for mark in " ;e\\"),
    *({"encoding": name} for name in ("utf-16", "utf-7", "latin-1", "shift-jis")),
    {"decimal": ","},
    {"dates": "month-first"},
    {"unknown": ["-2", "red"], "known": "?"},
]


def mutated(text, rng):
    for _ in range(rng.choice([1, 1, 2, 3, 8, 30])):
        start = rng.randint(0, len(text))
        end = start + rng.choice([0, 0, 1, 3, 12, 400])
        piece = rng.choice(PIECES)
        lines = text.split("\n")
        match rng.randrange(7):
            case 0:
                text = text[:start] + text[end:]
            case 1:
                text = text[:end] + text[start:end] + text[end:]
            case 2:
                text = text.replace(text[start:end] or ",", piece)[:20_000]
            case 3:
                lines.insert(rng.randrange(len(lines)), rng.choice(lines))
                text = "\n".join(lines)
            case 4:
                text = text[:start] + piece * rng.choice([2, 50, 2000]) + text[start:]
            case _:
                text = text[:start] + piece + text[end if end < start + 4 else start :]
    return text


def workbook(rng):
    """A workbook with one damaged part."""
    book, whole, damaged = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in ["xcdy", *ROWS, [2.5, True, None, 1]]:
        book.active.append(list(row))
    book.save(whole)
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(damaged, "w") as new:
        chosen = rng.choice([name for name in old.namelist() if "sheet" in name or "book" in name])
        for name in old.namelist():
            text = old.read(name).decode()
            new.writestr(name, mutated(text, rng) if name == chosen else text)
    return damaged.getvalue()


def try_case(seed, folder, name=None):
    """Returns "read" or "refused"; anything else that happens is raised."""
    rng = random.Random(seed)
    name = name or rng.choices(list(SAMPLES), [6, 6, 6, 3, 3, 1, 3, 3])[0]
    (folder / "t.names").write_bytes(NAMES.encode())
    (folder / "t.data").write_bytes(PLAIN.encode())
    encoding = rng.choice(["utf-8"] * 8 + ["utf-16", "utf-16-be", "cp1252"])
    text = mutated(SAMPLES[name], rng).encode(encoding, errors="replace")
    (folder / name).write_bytes(workbook(rng) if name.endswith("xlsx") else text)
    options = rng.choice(OPTIONS)
    try:
        with warnings.catch_warnings(action="error"):
            if name.endswith("scores"):
                check_scores(load_scores(folder / name, **options))
            else:
                check_dataset(load(folder / name, keep_unlabelled=seed % 2, **options))
    except AlstabError:
        return "refused"
    return "read"


def check_dataset(loaded):
    dataset = loaded.dataset
    names = [dataset.target, *(name for name, _ in dataset.attributes)]
    assert len(set(names)) == len(names) > 1
    assert all(names)
    assert dataset.cells.shape == (len(loaded.table.row_numbers), len(dataset.attributes))
    assert (np.diff(loaded.table.row_numbers) > 0).all()
    assert -1 <= dataset.labels.min() <= dataset.labels.max() < len(dataset.classes)
    for cells, (_, values) in zip(dataset.cells.T, dataset.attributes, strict=True):
        if values is not None:
            assert len(set(values)) == len(values)
            assert set(cells[~np.isnan(cells)]) <= set(range(len(values)))


def check_scores(loaded):
    assert len({score[:4] for score in loaded.scores}) == len(loaded.scores)
    assert len(set(Counter(score.method for score in loaded.scores).values())) == 1
    assert all(score.score is None or np.isfinite(score.score) for score in loaded.scores)


def main(seconds, seed=0):
    outcomes, deadline = Counter(), time.monotonic() + seconds
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < deadline:
            started = time.process_time()
            try:
                outcome = try_case(seed, Path(folder))
            except Exception as error:
                frames = traceback.extract_tb(error.__traceback__)
                place = [frame for frame in frames if "site-packages" not in frame.filename][-1]
                outcome = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
                if outcome not in outcomes:
                    print(f"seed {seed}: {outcome}: {str(error)[:150]!r}", flush=True)
            if (spent := time.process_time() - started) > 1:
                print(f"seed {seed}: took {spent:.1f} s", flush=True)
            outcomes[outcome] += 1
            seed += 1
    print(dict(outcomes))
    return not outcomes.keys() <= {"read", "refused"}


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
