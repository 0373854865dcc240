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
from alstab.storage.write import insert_computed, insert_table, next_id, now, shifted_ids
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
    stored = {
        tuple(row[1:]): row[0]
        for row in connection.execute(
            "select series_id, dataset_id, method, criterion, split from stored_series"
            f" where study_id = {study_id}"
        ).fetchall()
    }
    new_ids = itertools.count(next_id(connection, "stored_series", "series_id"))
    ids = [stored.get((*one[:3], one.split)) or next(new_ids) for one in series]
    if series:
        names = ["series_id", *Series._fields]
        connection.register("planned", pa.table([ids, *zip(*series, strict=True)], names))
        connection.execute(statement("plan_series", study_id=study_id))
        connection.unregister("planned")
    return ids


def keep_planned(
    connection: DuckDBPyConnection, keys: Mapping[int, str], runs: Mapping[str, int]
) -> None:
    """Plan at least `runs` for the series with those keys: a rival `run` may want fewer."""
    planned = dict(
        connection.execute("select series_id, planned_runs from stored_series").fetchall()
    )
    for series_id, key in keys.items():
        if (wanted := runs.get(key, 0)) > planned[series_id]:
            mine = f"series_id = {series_id}"
            connection.execute(
                f"update stored_series set planned_runs = {wanted} where {mine};"
                f"update stored_studies set runs = greatest(runs, {wanted})"
                f" where study_id = (select study_id from stored_series where {mine})"
            )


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
    results = {
        (series_id, run): Result("", run, tables, label=labels[run - 1] if labels else None)
        for run, tables in enumerate(runs, 1)
    }
    _store_units(connection, results)
    return series_id


def store_results(
    connection: DuckDBPyConnection, results: Iterable[Result], keys: Mapping[int, str] | None = None
) -> None:
    """Store the results that are new. One whose series has since been removed is dropped."""
    ids = {key: series_id for series_id, key in (keys or series_keys(connection)).items()}
    stored = set(connection.execute("select series_id, run from stored_units").fetchall())
    fresh: dict[tuple[int, int], Result] = {}
    for result in results:
        unit = (ids.get(result.series, 0), result.run)
        if unit[0] and unit not in stored and (unit not in fresh or fresh[unit].failure):
            fresh[unit] = result
    if fresh:
        _store_units(connection, fresh)


def unit_seconds(
    connection: DuckDBPyConnection, keys: Mapping[int, str]
) -> dict[tuple[str, int], float]:
    """Map each stored series key and run to its duration, which tells it from a rival's."""
    rows = connection.execute("select series_id, run, seconds from stored_units").fetchall()
    return {(keys[series], run): seconds for series, run, seconds in rows if series in keys}


def _store_units(connection: DuckDBPyConnection, results: Mapping[tuple[int, int], Result]) -> None:
    """Store results, keyed by series id and run. The ids in each one's tables count from 0."""
    units = [(*unit, results[unit]) for unit in sorted(results)]
    firsts = {
        "trees": next_id(connection, "stored_trees", "tree_id"),
        "regions": next_id(connection, "stored_regions", "region_id"),
    }
    parts = defaultdict(list)
    for series_id, run, result in units:
        for name, table in result.tables.items():
            for key, value in {"series_id": series_id, "run": run, **firsts}.items():
                table = table.append_column(key, pa.array(np.full(len(table), value)))
            parts[f"stored_{name}"].append(table)
        firsts = {name: first + len(result.tables.get(name, ())) for name, first in firsts.items()}
    for name, pieces in parts.items():
        rows = pa.concat_tables(pieces, promote_options="permissive").combine_chunks()
        plain = {key: key for key in rows.column_names if key not in firsts}
        shifted = shifted_ids(name, {counter: counter for counter in firsts})
        insert_computed(connection, name, rows, plain | shifted)
    _log(connection, units)


def _log(connection: DuckDBPyConnection, units: Sequence[tuple[int, int, Result]]) -> None:
    log = pa.Table.from_pylist(
        [
            {
                "series_id": series_id,
                "run": run,
                "label": result.label,
                "package_version": result.package_version,
                "seconds": result.seconds,
                "failure": result.failure,
                "traceback": result.traceback,
            }
            for series_id, run, result in units
        ]
    )
    connection.register("unit_log", log)
    connection.execute(statement("log_units", now=literal(now())))
    connection.unregister("unit_log")
