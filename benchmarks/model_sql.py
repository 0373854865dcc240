"""A model as SQL: the size of its text, and the time to score 100,000 rows on each database.

The servers have their default settings, and come from the path or else by micromamba. The ratio is
against `predict` on the same rows in memory.
"""

import argparse
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import show

from alstab import AlstabWarning, Warehouse
from alstab.registry import DIALECTS

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from databases import servers

MODELS = {
    "risk": (2, {"learner": "risk", "max_leaves": 9, "positive": "c1"}),
    "ten classes": (10, {"learner": "stable", "max_leaves": 60}),
}


def table(rows: int, classes: int, blanks: float = 0) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    frame = pd.DataFrame(rng.normal(50, 10, size=(rows, 8)).round(1)).add_prefix("x")
    frame["site"] = rng.choice(["north", "south", "east", "west"], rows)
    score = frame.iloc[:, :8] @ np.linspace(1, 0.4, 8) + 15 * (frame.site == "east")
    labels = pd.qcut(score + rng.normal(0, 5, rows), classes, labels=False)
    return frame.mask(rng.random(frame.shape) < blanks).assign(y="c" + labels.astype(str))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dialect", nargs="+", default=DIALECTS)
    warnings.simplefilter("ignore", AlstabWarning)
    with tempfile.TemporaryDirectory() as folder:
        warehouse, models = Warehouse(Path(folder) / "sql.duckdb"), {}
        for name, (classes, options) in MODELS.items():
            warehouse.fit(table(30_000, classes, 0.01 * (classes > 2)), "y", name=name, **options)
            models[name] = warehouse.model(name)
    lines = []
    for dialect in parser.parse_args().dialect:
        with servers.cursor_on(dialect) as cursor:
            for blanks in (0, 0.02):
                rows = table(100_000, 2, blanks).drop(columns="y")
                servers.fill(
                    cursor,
                    dialect,
                    rows,
                    dict.fromkeys(rows, "double precision") | {"site": "text"},
                )
                for name, model in models.items():
                    started, _ = time.perf_counter(), model.predict(rows)
                    in_python, sql = time.perf_counter() - started, model.to_sql(dialect, "later")
                    started = time.perf_counter()
                    cursor.execute(
                        f"select max(predicted), sum(probability) from ({sql}) as scored"
                    )
                    cursor.fetchall()
                    seconds = time.perf_counter() - started
                    size = model.get_n_leaves(), round(len(sql) / 1000, 1), sql.count("\n") + 1
                    lines.append([dialect, name, *size, blanks, seconds, seconds / in_python])
    show(["database", "model", "rules", "kB", "lines", "blank", "seconds", "ratio"], lines)


if __name__ == "__main__":
    main()
