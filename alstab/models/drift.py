"""Finds how new rows differ from those in fitting, which needs no labels.

An *indicator* is a yes or a no for each row: it falls under some rule, or a tested column is
unknown, unseen or out of range. Python counts the rows of which each holds, and the macro `_drift`
tests whether those shares have moved.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.load import LoadedData
from alstab.data.options import Reading
from alstab.data.values import check_sentinel, find_sentinel
from alstab.errors import AlstabError
from alstab.models.batches import concatenate, rows_in_window
from alstab.models.catalogue import Profile, all_versions, load_batches
from alstab.models.version import ModelVersion
from alstab.storage.sql import Record, literal
from alstab.storage.write import insert_table, update_rows
from alstab.text import told_apart

_TAIL = 0.01
_MOST_RULES, _FEW_ROWS = 50, 10
_WORDING = {
    "unknown": "{!r} is unknown",
    "unseen": "{!r} has a value that the model has not seen",
    "unusual": "{!r} is outside its usual range",
    "extreme": "{!r} is far outside its fitted range",
    "rule": "Rule {} applies",
}


def profile_of(version: ModelVersion, rows: Dataset) -> Profile:
    """Describe the training rows: each tested column's range, and which columns had blanks."""
    ranges = {}
    for place in version.tree.tested:
        name, values = version.tree.attributes[place]
        known = rows.cells[:, place][np.isfinite(rows.cells[:, place])]
        if values is None and len(known):
            quantiles = np.quantile(known, [0, _TAIL, 1 - _TAIL, 1], method="nearest")
            low, *usual, high = quantiles.tolist()
            ranges[name] = [2 * low - high, *usual, 2 * high - low]
    blanks = np.flatnonzero(np.isnan(rows.cells).any(axis=0))
    return Profile(ranges, [rows.attributes[place][0] for place in blanks])


def store_indicators(
    connection: DuckDBPyConnection, version: ModelVersion, profile: Profile, rows: Dataset
) -> None:
    """Count each indicator on a version's training rows, for `stored_model_indicators`."""
    clusters = rows.splitter.clusters
    sizes = np.ones(len(rows)) if clusters is None else np.bincount(clusters).astype(np.float64)
    counts = []
    rules = version.rules[version.tree.stops(version.without_unseen(rows.cells))]
    for kind, subject, holds in _indicators(version, profile, rows.cells, rules):
        hits = holds.astype(np.float64) if clusters is None else np.bincount(clusters, holds)
        sums = {"hits": hits.sum(), "sum_nh": sizes @ hits, "sum_hh": hits @ hits}
        counts.append({"kind": kind, "subject": subject} | sums)
    same: Record = {"model": version.name, "version": version.version, "row_count": len(rows)}
    same |= {"cluster_count": len(sizes), "sum_nn": float(sizes @ sizes)}
    insert_table(connection, "stored_model_indicators", pa.Table.from_pylist(counts), **same)


def profile_older_versions(connection: DuckDBPyConnection) -> None:
    """Count the indicators of the versions that an earlier release stored, during an upgrade."""
    lacking = "(model, version) not in (select model, version from stored_model_indicators)"
    for stored in all_versions(connection, lacking):
        with suppress(AlstabError):  # a damaged model is for `check` to report
            batches, version = load_batches(connection, stored), stored.load()
            history = concatenate(batches)
            used = rows_in_window(batches, len(stored.batches), stored.withdrawn)
            rows = history.take(used[history.labels[used] != UNLABELLED])
            profile = profile_of(version, rows)
            store_indicators(connection, version, profile, rows)
            text = json.dumps(asdict(profile))
            update_rows(connection, "stored_models", stored.condition, profile=text)


def find_drift(
    connection: DuckDBPyConnection,
    version: ModelVersion,
    profile: Profile,
    cells: Array,
    rules: Array,
) -> list[str]:
    """Return a sentence on each indicator that has drifted in these rows."""
    if not len(cells):
        return []
    indicators = _indicators(version, profile, cells, rules)
    counts = {(kind, subject): int(holds.sum()) for kind, subject, holds in indicators}
    values = ", ".join(
        f"({literal(kind)}, {literal(subject)}, {hits}, {len(cells)})"
        for (kind, subject), hits in counts.items()
    )
    drifted = connection.execute(
        f"with counts (kind, subject, hits, row_count) as (values {values})"
        f" from _drift({literal(version.name)}, {version.version}, 'counts')"
    ).fetchall()
    shares = {(kind, subject): told_apart(then, now) for kind, subject, then, now in drifted}
    return [
        f"{_WORDING[kind].format(subject)} in {now} of the rows, against {then} in fitting."
        for kind, subject in counts
        if (kind, subject) in shares
        for then, now in [shares[kind, subject]]
    ]


def require_same_units(
    version: ModelVersion, profile: Profile, loaded: LoadedData, reading: Reading
) -> None:
    """Raise AlstabError if a tested column is mostly on another scale, or has a new sentinel."""
    dataset, source = loaded.dataset, loaded.table.source
    for place in sorted(version.tree.tested):
        name, column = dataset.attributes[place].name, dataset.cells[:, place]
        known = column[~np.isnan(column)]
        if name not in profile.ranges or name in dataset.dates or not len(known):
            continue
        least, low, high, most = profile.ranges[name]
        if (value := find_sentinel(known)) is not None and not least <= value <= most:
            check_sentinel(name, known, reading)
        if len(known) >= _FEW_ROWS and low < high:  # so that an outlier in fitting hides nothing
            least, most = max(2 * low - high, low / 10 if low > 0 else least), 2 * high - low
        if (is_far := (known < least) | (known > most)).mean() > 0.5:
            raise AlstabError(
                f"Column {name!r} of {source} seems to be in another unit: {is_far.mean():.0%} "
                f"of its values lie far outside the {low:g} to {high:g} that the model was fitted "
                f"on, and its median is {np.median(known):g}. Convert it, or pass --allow-drift to "
                "score the rows as they are."
            )


def _indicators(
    version: ModelVersion, profile: Profile, cells: Array, rules: Array
) -> Iterator[tuple[str, str, Array]]:
    """Yield each one's kind, its column or rule, and whether it holds for each row."""
    for place in sorted(version.tree.tested):
        (name, values), column = version.tree.attributes[place], cells[:, place]
        yield "unknown", name, np.isnan(column)
        if values is not None:
            yield "unseen", name, column >= len(values)
        elif name in profile.ranges:
            least, low, high, most = profile.ranges[name]
            yield "unusual", name, (column < low) | (column > high)
            yield "extreme", name, (column < least) | (column > most)
    leaves = np.flatnonzero(version.rules)
    largest = leaves[np.argsort(-version.counts[leaves].sum(axis=1), kind="stable")[:_MOST_RULES]]
    for rule in version.rules[largest]:
        yield "rule", str(rule), rules == rule
