"""What the benchmarks of stable trees share: the 40 tables, and the warehouse that measures."""

import argparse
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from common import parser, show, whole_problem

from alstab import Warehouse
from alstab.data.frames import cells_frame
from alstab.data.load import load
from alstab.data.options import Loading
from alstab.data.suites import load_suite

TARGET = "class"
PARTS = ("all", "tuning", "confirming")


class Table(NamedTuple):
    name: str
    frame: pd.DataFrame
    part: str


def options(description: str | None, runs: int) -> argparse.ArgumentParser:
    made = parser(description)
    made.add_argument("--more", type=Path, help="CSV files with the target in `class`")
    made.add_argument("--only", nargs="+", metavar="TABLE")
    made.add_argument("--runs", type=int, default=runs)
    made.add_argument("--jobs", type=int, default=1)
    made.add_argument("--db", type=Path, help="keep the warehouse here, and go on from it")
    return made


def tables(arguments: argparse.Namespace, *, has_more: bool = True) -> list[Table]:
    """Those of the paper, and more, without unknown values as the active study takes them.

    In each collection, every other table by name was used for tuning, starting with the first.
    """
    collections = [[one.dataset for one in load_suite("dwyer-holte", arguments.folder)]]
    if has_more:
        files = (arguments.more or arguments.folder.parent / "more").glob("*.csv")
        collections.append([load(file, Loading(TARGET)).dataset for file in files])
    found = []
    for datasets in collections:
        for place, dataset in enumerate(sorted(datasets, key=lambda dataset: dataset.name)):
            problem = whole_problem(dataset)
            frame = cells_frame(problem.cells, [dataset.attributes[a] for a in problem.attributes])
            frame[TARGET] = pd.Categorical.from_codes(problem.labels, pd.Index(problem.classes))
            found.append(Table(dataset.name, frame, PARTS[1 + place % 2]))
    return [table for table in found if table.name in (arguments.only or [table.name])]


@contextmanager
def warehouse(arguments: argparse.Namespace, added: Iterable[Table]) -> Iterator[Warehouse]:
    with tempfile.TemporaryDirectory() as folder:
        made = Warehouse(arguments.db or Path(folder) / "stable.duckdb")
        for table in added:
            made.add(table.frame, name=table.name, target=TARGET, independent=True)
        yield made


def resample_scores(store: Warehouse, study: str) -> pd.DataFrame:
    """By learner and dataset. Stability is balanced-region at epsilon 5."""
    return store.sql(f"""
        select
            criterion as learner, dataset,
            avg(balanced_stability) as stability, avg(error) as error,
            avg(balanced_error) as "balanced error", avg(leaves) as leaves
        from series_stability(
            (select list(series_id) from series where study = '{study}'), at_epsilon := 5
        )
        group by all order by all
    """)


def show_means(
    scores: pd.DataFrame, given: Sequence[Table], learners: Iterable[str], parts: Sequence[str]
) -> None:
    part_of = scores["dataset"].map({table.name: table.part for table in given})
    figures, rows = list(scores.columns[2:]), []
    for part in parts:
        own = scores if part == "all" else scores[part_of == part]
        means = own.groupby("learner")[figures].mean()
        rows += [[part, name, *means.loc[name]] for name in learners if name in means.index]
    show(["tables", "learner", *figures], rows)


def show_pair(scores: pd.DataFrame, ours: str, rival: str) -> None:
    """Table by table."""
    wide = scores.pivot(index="dataset", columns="learner")
    columns = [(figure, name) for figure in scores.columns[2:] for name in (ours, rival)]
    show(["table", *map(", ".join, columns)], wide[columns].itertuples())


def show_tests(
    store: Warehouse, study: str, pair: tuple[str, str], figures: Sequence[Mapping[str, object]]
) -> None:
    """Wins over the tables, and Wilcoxon's test."""
    columns = ["a", "b", "statistic", "wins", "ties", "losses", "p_value"]
    tests = pd.concat(store.compare(*pair, study=study, **figure) for figure in figures)  # type: ignore[arg-type]
    show(columns, tests[columns].itertuples(index=False))


RESAMPLE_FIGURES: list[dict[str, object]] = [
    {"statistic": "prevstab", "measure": "balanced-region", "epsilon": 5},
    {"statistic": "error"},
    {"statistic": "balanced-error"},
]


def show_spread(scores: pd.DataFrame, pair: tuple[str, str]) -> None:
    """Split by split, from the `stability` of each learner, dataset and split."""
    rows = []
    for split, own in scores.groupby("split"):
        ours, theirs = (own[own.learner == name].set_index("dataset").stability for name in pair)
        gain = (ours - theirs).sort_index()
        losses = ", ".join(gain.index[gain < 0])
        rows.append([split, ours.mean(), theirs.mean(), int((gain > 0).sum()), losses])
    show(["split", *pair, "wins", "losses"], rows)


def by_split(store: Warehouse, study: str) -> pd.DataFrame:
    return store.sql(f"""
        select criterion as learner, dataset, split, balanced_stability as stability
        from series_stability(
            (select list(series_id) from series where study = '{study}'), at_epsilon := 5
        )
    """)
