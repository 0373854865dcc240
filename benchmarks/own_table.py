"""Every command on a user's own table, and on one ten times its size.

The table has normal columns. Its class is x0 + x1 * x2 > 0, with 5% of the labels flipped.
"""

import argparse
import contextlib
import shlex
import tempfile

import numpy as np
import pandas as pd
from common import Usage, alstab, show

from alstab.learners import precompile

COMMANDS = {
    "stability": "stability table.csv --runs {runs}",
    "stability, again": "stability table.csv --runs {runs}",
    "query rules": "query rules --epsilon 5",
    "query splits": "query splits --epsilon 5",
    "show": "show table --epsilon 5",
    "plot tree": "plot tree table --epsilon 5 --depth 4",
    "report": "report",
    "suggest": "suggest pool.csv",
    "fit": "fit table.csv --name m",
    "predict": "predict m next.csv -o scored.csv",
    "evaluate": "evaluate m next.csv",
    "update": "update m next.csv",
}
USUAL = {"rows": 20_000, "columns": 10, "runs": 25, "values": 0}
TENFOLD = {
    "rows": ({}, {"rows": 200_000}),
    "runs": ({"rows": 2_000}, {"rows": 2_000, "runs": 250}),
    "columns": ({"rows": 2_000}, {"rows": 2_000, "columns": 100}),
    "values": ({"values": 500}, {"values": 5_000}),
}


def made_up(rows: int, columns: int, values: int, seed: int) -> pd.DataFrame:
    """With `values`, a nominal column is added, which has a say in the class."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    table = pd.DataFrame(x.round(6)).add_prefix("x")
    lead = x[:, 0] + x[:, 1] * x[:, 2]
    if values:
        codes = rng.integers(values, size=rows)
        table["site"], lead = [f"s{code}" for code in codes], lead + 2 * (codes % 2) - 1
    table["class"] = np.where((lead > 0) ^ (rng.random(rows) < 0.05), "yes", "no")
    return table


def measure(names: list[str], rows: int, columns: int, runs: int, values: int) -> list[Usage]:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        first, second = (made_up(rows, columns, values, seed) for seed in (0, 1))
        first.to_csv("table.csv", index=False)
        second.to_csv("next.csv", index=False)
        if "suggest" in names:
            first.loc[rows // 2 :, "class"] = None
            first.to_csv("pool.csv", index=False)
        lines = (COMMANDS[name].format(runs=runs) for name in names)
        return [alstab(*shlex.split(line)) for line in lines]


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("what", nargs="*", help=f"{', '.join(TENFOLD)} or million; else all")
    asked = options.parse_args().what or [*TENFOLD, "million"]
    precompile.load_kernels(["entropy", "stable", "anchored"])
    for what in asked:
        if what == "million":
            names = ["fit", "predict"]
            used = measure(names, **USUAL | {"rows": 1_000_000})
            header = ["on a million rows", "s", "CPU s", "MB"]
            show(header, ([name, *usage] for name, usage in zip(names, used, strict=True)))
            continue
        # A test with a branch for each of 5,000 values is refused as a figure.
        names = [name for name in COMMANDS if name != "plot tree" or what != "values"]
        small, large = (measure(names, **USUAL | size) for size in TENFOLD[what])
        show(
            [f"ten times the {what}", "before, CPU s", "CPU s", "ratio", "s", "MB"],
            (
                [
                    name,
                    a.cpu_seconds,
                    b.cpu_seconds,
                    b.cpu_seconds / a.cpu_seconds,
                    b.seconds,
                    b.megabytes,
                ]
                for name, a, b in zip(names, small, large, strict=True)
            ),
        )


if __name__ == "__main__":
    main()
