"""The full default study on two jobs, and then on one. Or the same against another install."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import duckdb
from common import alstab, cpu_seconds, parser, show

from alstab import Warehouse
from alstab.learners.precompile import load_kernels

# What two installs must agree on. Ids are left out, since they follow the order of storing.
_TREE = "dataset, sampler, criterion, run, iteration"
RESULTS = {
    "trees": f"select {_TREE}, labelled, leaves, error from trees",
    "rules": f"select {_TREE}, leaf, class, support, rule from regions join trees using (tree_id)"
    " where run = 1 and iteration % 10 = 0",
    "rows picked": f"select {_TREE}, example from selections",
    "scores": "select dataset, criterion, method, statistic, measure, epsilon, round(score, 9)"
    " from scores",
}


def measure(python: str, asked: argparse.Namespace) -> tuple[list[float], list[Any]]:
    """The CPU time of a study and of its units alone, and a digest of each of the results."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, path = Path(scratch), Path(scratch) / "study.duckdb"
        suite = ["--suite", "dwyer-holte", "--from", asked.folder.resolve()]
        cpu_seconds(python, folder, "-m", "alstab", "demo", "--runs", 1)  # so that it is compiled
        cpu_seconds(python, folder, "-m", "alstab", "add", *suite, "--db", path)
        options = ["--runs", asked.runs, "--jobs", asked.jobs, "--db", path]
        whole = cpu_seconds(python, folder, "-m", "alstab", "run", *options)
        with duckdb.connect(path, read_only=True) as connection:
            units = connection.sql("select sum(seconds) from stored_units").fetchall()[0][0]
            return [whole, units, whole - units], [
                connection.sql(
                    f"select count(*), sum(hash(r::text)) from ({rows}) as r"
                ).fetchall()[0]
                for rows in RESULTS.values()
            ]


def against(asked: argparse.Namespace) -> None:
    other = str(asked.against.absolute())
    (theirs, expected), (ours, found) = (measure(one, asked) for one in (other, sys.executable))
    times = zip(("the study", "its units", "the rest"), theirs, ours, strict=True)
    show(["CPU s", "the other", "this", "ratio"], ([name, a, b, a / b] for name, a, b in times))
    pairs = zip(RESULTS, expected, found, strict=True)
    show(["results", "rows", "identical"], ([name, a[0], a == b] for name, a, b in pairs))
    if expected != found:
        sys.exit("The results differ.")


def alone(asked: argparse.Namespace) -> None:
    load_kernels(["entropy"])
    alstab("add", "--suite", "dwyer-holte", "--from", asked.folder, "--db", asked.db)
    with tempfile.TemporaryDirectory() as scratch:
        one, two = (shutil.copy(asked.db, Path(scratch) / f"{jobs}.duckdb") for jobs in (1, 2))
        full = alstab("run", "--jobs", 2, "--db", asked.db)
        computing = Warehouse(asked.db).sql("select sum(seconds) from stored_units").iloc[0, 0]
        storing = full.cpu_seconds - float(computing)
        show(
            ["wall, s", "memory, MB", "file, MB", "units, CPU s", "the rest, CPU s", "their ratio"],
            [
                [
                    full.seconds,
                    full.megabytes,
                    asked.db.stat().st_size / 1e6,
                    computing,
                    storing,
                    computing / storing,
                ]
            ],
        )
        shorter = ["run", "--runs", asked.scaling_runs]
        paired = full if asked.scaling_runs == 25 else alstab(*shorter, "--jobs", 2, "--db", two)
        one_job = alstab(*shorter, "--jobs", 1, "--db", one)
    show(
        ["runs", "one job, s", "two jobs, s", "ratio"],
        [[asked.scaling_runs, one_job.seconds, paired.seconds, one_job.seconds / paired.seconds]],
    )


def main() -> None:
    options = parser(__doc__)
    kind = options.add_mutually_exclusive_group(required=True)
    kind.add_argument("--db", type=Path, help="a new file, for queries.py")
    kind.add_argument("--against", type=Path, metavar="PYTHON", help="of another install")
    options.add_argument("--scaling-runs", type=int, default=25, help="for the run on one job")
    options.add_argument("--runs", type=int, default=25, help="with --against")
    options.add_argument("--jobs", type=int, default=2, help="with --against")
    asked = options.parse_args()
    if asked.db and asked.db.exists():
        options.error(f"{asked.db} exists, so there would be nothing to compute")
    (against if asked.against else alone)(asked)


if __name__ == "__main__":
    main()
