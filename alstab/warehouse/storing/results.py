"""Stores the results of units of work. Storing one twice changes nothing."""

import hashlib
import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alstab.version import __version__
from alstab.warehouse.rows import Connection, column
from alstab.warehouse.sql import literal, statement
from alstab.warehouse.storing.inserts import insert_table, next_id, now

# How the columns of an incoming table become those of its stored table.
_CONVERSIONS = {
    "trees": {
        "tree_id": "tree_id + first_tree",
        "region_ids": "list_transform(region_ids, lambda id: id + first_region)",
        "predicted": "predicted::bit[]",
        "unrouted": "unrouted::bit",
    },
    "regions": {"region_id": "region_id + first_region", "cover": "cover::bit"},
}
_OFFSETS = ("first_tree", "first_region")


class Series(NamedTuple):
    """A series of some study, and the runs that it is to have."""

    dataset_id: int | None
    method: str
    criterion: str
    runs: int
    split: int = 1


class Result(NamedTuple):
    """One run of one series: its tables, or else why it failed."""

    series: str  # from `series_keys`
    run: int
    tables: Mapping[str, pa.Table]
    seconds: float = 0.0
    label: str | None = None
    failure: str | None = None
    package_version: str = __version__
    traceback: str | None = None


def series_keys(connection: Connection) -> dict[int, str]:
    """For each series, a digest of all that decides its results.

    Results travel under this key and not under the id, which may pass to another series while they
    wait to be stored.
    """
    rows = connection.execute(statement("series_facts")).fetchall()
    return {row[0]: hashlib.sha256(json.dumps(row[1:]).encode()).hexdigest()[:32] for row in rows}


def plan_all(connection: Connection, study_id: int, series: Sequence[Series]) -> list[int]:
    """Register series, or change how many runs they are to have. Returns their ids."""
    held = {
        tuple(row[1:]): row[0]
        for row in connection.execute(
            "select series_id, dataset_id, method, criterion, split from stored_series"
            f" where study_id = {study_id}"
        ).fetchall()
    }
    new_ids = itertools.count(next_id(connection, "stored_series", "series_id"))
    ids = [held.get((*one[:3], one.split)) or next(new_ids) for one in series]
    if series:
        names = ["series_id", *Series._fields]
        connection.register("planned", pa.table([ids, *zip(*series, strict=True)], names))
        connection.execute(statement("plan_series", study_id=study_id))
        connection.unregister("planned")
    return ids


def keep_planned(connection: Connection, keys: Mapping[int, str], runs: Mapping[str, int]) -> None:
    """Give series, by key, at least so many runs: a rival `run` may have asked for fewer."""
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
    connection: Connection, study_id: int, dataset_id: int, split: pa.Table, number: int = 1
) -> None:
    """Record one of a study's evaluation sets for a dataset, unless it has it."""
    owner = {"study_id": str(study_id), "dataset_id": str(dataset_id), "split": str(number)}
    same_owner = " and ".join(f"{name} = {value}" for name, value in owner.items())
    if not column(connection, f"select 1 from stored_splits where {same_owner}"):
        bits = {"actual": "actual::bit[]", "is_labelled": "is_labelled::bit"}
        insert_table(connection, "stored_splits", split, owner | bits)


def store_results(
    connection: Connection, results: Iterable[Result], keys: Mapping[int, str] | None = None
) -> None:
    """Store those that are new. Any whose series has since been removed is dropped."""
    ids = {key: series_id for series_id, key in (keys or series_keys(connection)).items()}
    stored = set(connection.execute("select series_id, run from stored_units").fetchall())
    fresh: dict[tuple[int, int], Result] = {}
    for result in results:
        unit = (ids.get(result.series, 0), result.run)
        if unit[0] and unit not in stored and (unit not in fresh or fresh[unit].failure):
            fresh[unit] = result
    if not fresh:
        return
    units = sorted(fresh)
    _store_tables(connection, [(*unit, fresh[unit].tables) for unit in units])
    _log(connection, [(*unit, fresh[unit]) for unit in units])


def unit_seconds(connection: Connection, keys: Mapping[int, str]) -> dict[tuple[str, int], float]:
    """By series key and run: how long a stored unit took, which tells it from a rival's."""
    rows = connection.execute("select series_id, run, seconds from stored_units").fetchall()
    return {(keys[series], run): seconds for series, run, seconds in rows if series in keys}


def _store_tables(
    connection: Connection, units: Sequence[tuple[int, int, Mapping[str, pa.Table]]]
) -> None:
    first_tree = next_id(connection, "stored_trees", "tree_id")
    first_region = next_id(connection, "stored_regions", "region_id")
    parts = defaultdict(list)
    for series_id, run, tables in units:
        constants = {"series_id": series_id, "run": run}
        constants.update(zip(_OFFSETS, (first_tree, first_region), strict=True))
        for name, table in tables.items():
            for key, value in constants.items():
                table = table.append_column(key, pa.array(np.full(len(table), value)))
            parts[name].append(table)
        first_tree += len(tables.get("trees", ()))
        first_region += len(tables.get("regions", ()))
    for name, pieces in parts.items():
        rows = pa.concat_tables(pieces, promote_options="permissive").combine_chunks()
        insert_table(connection, f"stored_{name}", rows, _CONVERSIONS.get(name), skip=_OFFSETS)


def _log(connection: Connection, units: Sequence[tuple[int, int, Result]]) -> None:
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
