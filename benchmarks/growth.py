"""What ten times the rows costs, and what ten times the datasets does."""

import argparse
import shutil
import statistics
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from common import alstab, median_seconds, show, side_by_side
from sklearn.datasets import make_classification

from alstab import Warehouse
from alstab.learners.precompile import load_kernels
from alstab.storage.sql import scalar
from alstab.storage.store import Store

ITERATIONS = 20
POOL_SHARE = 2 / 3 * 0.85 * 2 / 3  # of all rows, by the default settings


def table(rows: int, seed: int = 0) -> pd.DataFrame:
    """Ten continuous attributes. Every size is drawn from the same distribution."""
    X, y = make_classification(max(rows, 200_000), 10, n_informative=6, random_state=seed)
    return pd.DataFrame(X[:rows]).add_prefix("x").assign(label=y[:rows])


def by_rows(folder: Path, rows: int) -> list[float]:
    """One QBag run as a whole process, then the CPU time of its unit alone."""
    warehouse = Warehouse(folder / f"{rows}.duckdb")
    warehouse.add(table(rows))
    batch = int(rows * POOL_SHARE / (ITERATIONS - 1)) + 1
    usage = alstab(
        *("run", "--sampler", "qbag", "--criterion", "entropy", "--runs", 1, "--jobs", 1),
        *("--min-batch", batch, "--max-batch", batch, "--db", warehouse.path),
    )
    assert len(warehouse.sql("from trees")) == ITERATIONS
    unit = warehouse.sql("select seconds from stored_units").seconds[0]
    return [usage.seconds, float(unit), usage.megabytes]


def by_datasets(folder: Path, count: int) -> list[float]:
    """`query ranks`, then adding and running one more dataset."""
    warehouse = Warehouse(folder / f"{count} datasets.duckdb")
    for seed in range(count):
        warehouse.add(table(500, seed), name=f"table {seed}")
    warehouse.run(runs=3)
    ranks = median_seconds("query", "ranks", "--statistic", "runstab", "--db", warehouse.path)
    table(500, count).to_csv(file := folder / "more.csv", index=False)
    adding = []
    for _ in range(3):
        copy = shutil.copy(warehouse.path, folder / "copy.duckdb")
        adding.append(
            alstab("add", file, "--db", copy).seconds + alstab("run", "--db", copy).seconds
        )
    return [ranks, statistics.median(adding)]


def by_runs(folder: Path, runs: int) -> list[float]:
    """The CPU time of scoring RunStab, in each of its three ways."""
    warehouse = Warehouse(folder / f"{runs} runs.duckdb")
    warehouse.add(table(2_000))
    warehouse.run(samplers="random", learners="entropy", runs=runs, jobs=1)
    regions = "from _tree_region_scores([1], [{}], ['runstab'], ['region'])"
    queries = regions.format(0.0), regions.format(5.0), "from _tree_prediction_scores([1])"
    with Store(warehouse.path).read() as connection:
        counts = [f"select sum(score) {query}" for query in queries]
        return side_by_side([partial(scalar, connection, query) for query in counts], 3)


def compare(names: list[str], sizes: list[str], small: list[float], large: list[float]) -> None:
    rows = zip(names, small, large, strict=True)
    show(["", *sizes, "ratio"], ([name, a, b, b / a] for name, a, b in rows))


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--rows-only", action="store_true", help="leave the datasets out")
    asked = options.parse_args()
    load_kernels(["entropy"])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        compare(
            ["a QBag run, s", "its unit alone, CPU s", "peak memory, MB"],
            ["20,000 rows", "200,000 rows"],
            *(by_rows(folder, rows) for rows in (20_000, 200_000)),
        )
        if asked.rows_only:
            return
        compare(
            ["regions at epsilon 0, CPU s", "at epsilon 5", "agreement and kappa"],
            ["25 runs", "250 runs"],
            *(by_runs(folder, runs) for runs in (25, 250)),
        )
        compare(
            ["query ranks, s", "add and run one more, s"],
            ["16 datasets", "160 datasets"],
            *(by_datasets(folder, count) for count in (16, 160)),
        )


if __name__ == "__main__":
    main()
