"""Stores trees that are already grown, as a finished series."""

from collections.abc import Sequence

from alstab.studies.artifacts import Artifacts, split_table
from alstab.studies.problem import Problem
from alstab.warehouse.rows import Connection
from alstab.warehouse.storing.datasets import dataset_id
from alstab.warehouse.storing.results import (
    Result,
    Series,
    plan_all,
    series_keys,
    store_results,
    store_split,
)


def store_series(
    connection: Connection,
    study_id: int,
    problem: Problem,
    method: str,
    criterion: str,
    runs: Sequence[tuple[str | None, Artifacts]],
    *,
    has_labels: bool = True,
) -> int:
    """Each run comes with its label, and was measured on all the problem's rows. Returns the id."""
    owner = dataset_id(connection, problem.dataset.name)
    store_split(connection, study_id, owner, split_table(problem, problem.examples, has_labels))
    [series_id] = plan_all(connection, study_id, [Series(owner, method, criterion, len(runs))])
    key = series_keys(connection)[series_id]
    store_results(
        connection,
        [Result(key, run, tables, label=label) for run, (label, tables) in enumerate(runs, 1)],
    )
    return series_id
