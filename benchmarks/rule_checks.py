"""How often `evaluate` raises a false alarm, and how often it finds a rule that has weakened.

A trial fits on a random two thirds of a table, and evaluates on the rest: as it is, and after the
first rule has been made wrong for some of the rows that it had right.
"""

import argparse
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import show

from alstab import Warehouse

TABLES = ("bank", "breast-w", "credit-scoring", "hmda", "titanic", "wilt")
MODELS = {
    "stable": {},
    "stable --balance": {"balance": True},
    "entropy": {"learner": "entropy"},
}
SPOILT = (0.25, 0.5)


def trial(warehouse: Warehouse, table: pd.DataFrame, options: dict, seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    is_later = rng.permutation(len(table)) < len(table) // 3
    warehouse.fit(table[~is_later], "class", name="m", seed=seed, **options)
    later = table[is_later]
    rules = warehouse.evaluate("m", later)
    first = rules.iloc[0]
    scored = warehouse.predict("m", later)
    is_hit = scored.rule.eq(first.rule).fillna(False) & (scored.predicted == later["class"])
    other = next(name for name in table["class"] if str(name) != first["class"])
    found = []
    for share in SPOILT:
        labels = later["class"].mask(is_hit & (rng.random(len(later)) < share), other)
        verdicts = warehouse.evaluate("m", later.assign(**{"class": labels})).verdict
        found.append(verdicts[0] == "weaker")
    then, now = (rules.attrs[key]["error"] for key in ("then", "metrics"))
    own = rules[(rules["class"] == first["class"])].dropna(subset=["right_then", "right_now"])
    flattery = ((own.right_then - own.right_now) * own.rows_now).sum() / max(own.rows_now.sum(), 1)
    return [(rules.verdict == "weaker").any(), *found, first.rows_now, flattery, now - then]


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("folder", type=Path, help="with a CSV file for each table")
    options.add_argument("--trials", type=int, default=10, help="on each table")
    asked = options.parse_args()
    warnings.simplefilter("ignore")
    tables = [pd.read_csv(asked.folder / f"{name}.csv") for name in TABLES]
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        empty = Warehouse(Path(scratch) / "empty.duckdb")
        empty.add("iris")
        for name, settings in MODELS.items():
            outcomes = [
                trial(
                    Warehouse(shutil.copy(empty.path, f"{scratch}/w.duckdb")), table, settings, seed
                )
                for table in tables
                for seed in range(asked.trials)
            ]
            rows.append([name, len(outcomes), *np.mean(outcomes, axis=0).tolist()])
    show(
        [
            *("model", "trials", "false alarms"),
            *(f"found, {share:.0%} spoilt" for share in SPOILT),
            *("that rule's rows", "rare rules: then less now", "error: now less then"),
        ],
        rows,
    )


if __name__ == "__main__":
    main()
