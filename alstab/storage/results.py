"""Registers a study's series, and stores the results of their runs, each at most once."""

import hashlib
import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from alstab.storage.sql import column, literal, statement
from alstab.storage.write import execute_with, insert_table, next_id, now, shifted_ids
from alstab.version import __version__


class Series(NamedTuple):
    """A series of some study, and the runs that it is to have."""

    dataset_id: int | None
    method: str
    criterion: str
    runs: int
    split: int = 1


class Result(NamedTuple):
    """The outcome of one run of one series: its tables, or else why it failed."""

    series: str  # from `series_keys`
    run: int
    tables: Mapping[str, pa.Table]
    seconds: float = 0.0
    label: str | None = None
    failure: str | None = None
    package_version: str = __version__
    traceback: str | None = None


def series_keys(connection: DuckDBPyConnection) -> dict[int, str]:
    """Map each series' id to a digest of all that decides its results.

    Results travel under this key and not under the id, which may pass to another series while they
    wait to be stored.
    """
    rows = connection.execute(statement("series_facts")).fetchall()
    return {row[0]: hashlib.sha256(json.dumps(row[1:]).encode()).hexdigest()[:32] for row in rows}


def plan_all(connection: DuckDBPyConnection, study_id: int, series: Sequence[Series]) -> list[int]:
    """Register series, or change how many runs they are to have, and return their ids."""
    listed = "select series_id, dataset_id, method, criterion, split from stored_series"
    rows = connection.execute(f"{listed} where study_id = {study_id}").fetchall()
    stored = {row[1:]: row[0] for row in rows}
    new_ids = itertools.count(next_id(connection, "stored_series", "series_id"))
    ids = [stored.get((*one[:3], one.split)) or next(new_ids) for one in series]
    if series:
        planned = pa.table([ids, *zip(*series, strict=True)], ["series_id", *Series._fields])
        execute_with(connection, statement("plan_series", study_id=study_id), planned)
    return ids


def store_split(
    connection: DuckDBPyConnection, study_id: int, dataset_id: int, split: pa.Table, number: int = 1
) -> None:
    """Record one of a study's evaluation sets for a dataset, unless it has it."""
    owner = {"study_id": study_id, "dataset_id": dataset_id, "split": number}
    same_owner = " and ".join(f"{name} = {value}" for name, value in owner.items())
    if not column(connection, f"select 1 from stored_splits where {same_owner}"):
        insert_table(connection, "stored_splits", split, **owner)


def store_series(
    connection: DuckDBPyConnection,
    study_id: int,
    series: Series,
    runs: Sequence[Mapping[str, pa.Table]],
    labels: Sequence[str] = (),
) -> int:
    """Store a whole series whose runs were computed here, and return its id."""
    [series_id] = plan_all(connection, study_id, [series])
    results = [
        (series_id, Result("", run, tables, label=labels[run - 1] if labels else None))
        for run, tables in enumerate(runs, 1)
    ]
    _insert_results(connection, results)
    return series_id


def store_results(
    connection: DuckDBPyConnection, results: Iterable[Result], planned_runs: Mapping[str, int]
) -> dict[str, dict[int, float]]:
    """Store the results that are new. One whose series has since been removed is dropped.

    Each series whose key is in `planned_runs` keeps at least that many, since another `run` may
    want fewer. Returns, for each of them that still exists, the seconds that each stored run took.
    """
    ids = {key: series_id for series_id, key in series_keys(connection).items()}
    ours = {ids[key]: key for key in planned_runs if key in ids}
    listed = "select series_id, planned_runs from stored_series"
    for series_id, runs in connection.execute(listed).fetchall():
        if series_id in ours and (wanted := planned_runs[ours[series_id]]) > runs:
            connection.execute(statement("plan_more_runs", series_id=series_id, runs=wanted))
    rows = connection.execute("select series_id, run, seconds from stored_units").fetchall()
    seconds = {(series_id, run): taken for series_id, run, taken in rows}
    fresh: dict[tuple[int, int], Result] = {}
    for result in results:
        task = (ids.get(result.series, 0), result.run)
        if task[0] and task not in seconds:
            fresh[task] = result
            if result.failure is None:
                seconds[task] = result.seconds
    if fresh:
        _insert_results(connection, [(task[0], fresh[task]) for task in sorted(fresh)])
    stored: dict[str, dict[int, float]] = {key: {} for key in ours.values()}
    for (series_id, run), taken in seconds.items():
        if series_id in ours:
            stored[ours[series_id]][run] = taken
    return stored


def _insert_results(connection: DuckDBPyConnection, results: Sequence[tuple[int, Result]]) -> None:
    """Store results, each under its series' id. The ids in each one's tables count from 0."""
    firsts = {
        "trees": next_id(connection, "stored_trees", "tree_id"),
        "regions": next_id(connection, "stored_regions", "region_id"),
    }
    parts = defaultdict(list)
    for series_id, result in results:
        for name, table in result.tables.items():
            for key, value in {"series_id": series_id, "run": result.run, **firsts}.items():
                table = table.append_column(key, pa.array(np.full(len(table), value)))
            parts[f"stored_{name}"].append(table)
        firsts = {name: first + len(result.tables.get(name, ())) for name, first in firsts.items()}
    for name, pieces in parts.items():
        rows = pa.concat_tables(pieces, promote_options="permissive").combine_chunks()
        shifted = shifted_ids(rows.column_names, trees="trees", regions="regions")
        kept = (key for key in rows.column_names if key not in firsts)
        columns = ", ".join(f"{shifted.get(key, key)} as {key}" for key in kept)
        execute_with(connection, f"insert into {name} by name select {columns} from incoming", rows)
    log = [one._asdict() | {"series_id": series_id, "tables": None} for series_id, one in results]
    execute_with(connection, statement("log_runs", now=literal(now())), pa.Table.from_pylist(log))
