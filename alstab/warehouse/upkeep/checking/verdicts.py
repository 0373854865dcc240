"""Runs every check, and words what they find."""

from collections import Counter
from collections.abc import Callable, Iterable

import duckdb

from alstab.warehouse.file import format
from alstab.warehouse.file.store import Store
from alstab.warehouse.rows import Connection, Record, Rows, scalar, select
from alstab.warehouse.storing.studies import series_name
from alstab.warehouse.upkeep.checking import documents, scores, structure, trees
from alstab.warehouse.upkeep.checking.problem import Problem

_COLUMNS = ["check", "passed", "problems", "study", "dataset", "detail"]
_NAMING = ("method", "criterion", "split")
_CHECKS: dict[str, tuple[Callable[[Connection], Iterable[Problem]], str]] = {
    "duplicates": (structure.duplicates, "nothing is stored twice"),
    "orphans": (structure.orphans, "every row has its study, dataset and unit"),
    "gaps": (structure.gaps, "every stored unit is whole"),
    "datasets": (structure.datasets, "each dataset is the data that was added"),
    "splits": (structure.splits, "each evaluation set agrees with its dataset"),
    "trees": (
        trees.regions_and_predictions,
        "regions partition each evaluation set, and predictions agree with them",
    ),
    "scores": (scores.cached_scores, "cached scores equal the SQL recomputed"),
    "models": (documents.models, "each model's rules and figures agree with its tree and its rows"),
}


def check(store: Store, starting: Callable[[str], None] | None = None) -> Rows:
    """Run every check. One that passes has a row, and another has one per study and dataset."""
    with store.read() as connection:
        format.require_whole(connection, store.path, thorough=True)
        return _run_checks(connection, starting)


def _run_checks(connection: Connection, starting: Callable[[str], None] | None) -> Rows:
    places = {
        series["series_id"]: series
        for series in select(
            connection, "select series_id, study, dataset, method, criterion, split from series"
        ).records
    }
    rows = Rows(_COLUMNS, [])
    for name, (run_check, promise) in _CHECKS.items():
        if name == "models" and not scalar(connection, "select 1 from stored_models"):
            continue
        if starting:
            starting(name)
        found: dict[tuple[object, ...], Record] = {}
        cases: Counter[tuple[object, ...]] = Counter()
        for problem in _run_guarded(run_check, connection):
            series = places.get(problem.series_id, {})
            where: tuple[object, ...] = (
                (series["study"], series["dataset"]) if series else (problem.text,)
            )
            prefix = f"{series_name(*map(series.get, _NAMING))}: " if series else ""
            found.setdefault(where, series | {"detail": prefix + problem.text})
            cases[where] += problem.cases
        for where, record in (found or {(): {"detail": promise}}).items():
            record |= {"check": name, "passed": not found, "problems": cases[where]}
            rows.records.append({column: record.get(column) for column in _COLUMNS})
    return rows


def _run_guarded(
    run_check: Callable[[Connection], Iterable[Problem]], connection: Connection
) -> Iterable[Problem]:
    """Run a check. Damage can stop its query, and the other checks should still have their say."""
    try:
        yield from run_check(connection)
    except (duckdb.DataError, duckdb.InvalidInputException, duckdb.IntegrityError) as error:
        yield Problem(f"the check could not finish: {str(error).splitlines()[0]}")
