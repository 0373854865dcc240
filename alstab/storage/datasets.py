"""Stores datasets whole, and reads them back."""

from typing import Literal

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from alstab.data.dataset import UNLABELLED, Attribute, Dataset
from alstab.errors import AlstabError, listing, unknown_name
from alstab.storage.sql import Record, column, literal, scalar, select
from alstab.storage.studies import remove_dataset
from alstab.storage.write import insert_row, insert_table, next_id, now, update_rows

Outcome = Literal["added", "unchanged", "updated", "replaced"]

_VALUES_PER_INSERT = 2_000_000
# The fields of a Dataset that are columns of stored_datasets. Older formats left some of them null.
_TEXTS = ("name", "target", "source", "group_column", "time_column")
_LISTS = ("classes", "positive", "suites", "ordered", "notes")
_FLAGS = ("is_independent", "is_chosen")


def find_dataset(connection: DuckDBPyConnection, name: str) -> Record | None:
    """Return the row of `stored_datasets` with this name, if there is one."""
    found = select(connection, f"from stored_datasets where name = {literal(name)}").records
    return found[0] if found else None


def dataset_id(connection: DuckDBPyConnection, name: str) -> int:
    """Return the id of a dataset, or raise AlstabError with the names that exist."""
    if stored := find_dataset(connection, name):
        return int(stored["dataset_id"])
    known = column(connection, "select name from stored_datasets order by name")
    raise unknown_name("dataset", name, known)


def store_dataset(
    connection: DuckDBPyConnection, dataset: Dataset, *, replace: bool = False
) -> Outcome:
    """Add a dataset. The same data again at most gains a suite or its positive classes."""
    if not (stored := find_dataset(connection, dataset.name)):
        _insert(connection, dataset)
        return "added"
    if not (conflict := _conflict(connection, stored, dataset)):
        return _update(connection, stored, dataset)
    if not replace:
        raise AlstabError(
            f"The warehouse already has a dataset {dataset.name!r} {conflict}. Choose another "
            "--name, or pass --replace, which also removes the old one's results."
        )
    remove_dataset(connection, stored["dataset_id"])
    _insert(connection, dataset)
    return "replaced"


def load_dataset(connection: DuckDBPyConnection, name: str) -> Dataset:
    """Read a stored dataset back, with all its rows."""
    mine = f"dataset_id = {dataset_id(connection, name)}"
    stored = select(connection, f"from stored_datasets where {mine}").records[0]
    columns = connection.execute(
        "select name, nominal_values, is_date from stored_attributes"
        f" where {mine} order by position"
    ).fetchall()
    attributes = [Attribute(name, None if own is None else tuple(own)) for name, own, _ in columns]
    values = connection.execute(
        f"select position, example, coalesce(value, 'nan') as value from stored_values where {mine}"
    ).fetchnumpy()
    cells = np.full((stored["row_count"], len(attributes)), np.nan)
    cells[np.asarray(values["example"]), np.asarray(values["position"])] = values["value"]
    rows = connection.sql(
        f"select coalesce(class_code, {UNLABELLED}) as code, in_group, at_time from stored_labels"
        f" where {mine} order by example"
    ).to_arrow_table()
    groups = rows["in_group"].combine_chunks()
    fields = {key: stored[key] for key in _TEXTS}
    fields |= {key: tuple(stored[key] or ()) for key in _LISTS}
    fields |= {key: bool(stored[key]) for key in _FLAGS}
    return Dataset(
        attributes=tuple(attributes),
        cells=cells,
        labels=np.array(rows["code"], dtype=np.int32),
        groups=groups.cast(pa.large_string()) if stored["group_column"] else None,
        times=np.array(rows["at_time"]) if stored["time_column"] else None,
        dates=tuple(column for column, _, is_date in columns if is_date),
        **fields,
    )


def _conflict(connection: DuckDBPyConnection, stored: Record, dataset: Dataset) -> str | None:
    """Say how a new dataset differs from the stored one of its name, if they cannot be joined."""
    if any(stored[key] != getattr(dataset, key) for key in ("group_column", "time_column")):
        return "with another --group or --time"
    if stored["digest"] != dataset.digest:
        return "with other data"
    if not dataset.positive or set(dataset.positive) == set(stored["positive"]):
        return None
    # These are the results that depend on --positive.
    if scalar(
        connection,
        "select 1 from (select dataset_id from stored_splits union all select dataset_id"
        " from cached_fold_scores join stored_series using (series_id) where statistic <> 'error')"
        f" where dataset_id = {stored['dataset_id']}",
    ):
        chosen = listing(stored["positive"])
        return "with results for " + (f"{chosen} against the rest" if chosen else "all its classes")
    return None


def _update(connection: DuckDBPyConnection, stored: Record, dataset: Dataset) -> Outcome:
    """Give a stored dataset the suites, positive classes and notes of the same data added again."""
    mine, positive = f"dataset_id = {stored['dataset_id']}", stored["positive"]
    if dataset.positive and set(dataset.positive) != set(positive):
        positive = list(dataset.positive)
    suites = sorted({*stored["suites"], *dataset.suites})
    if stored["notes"] is None:  # an earlier release did not examine it
        examined: Record = {"notes": dataset.notes, "is_independent": dataset.is_independent}
        update_rows(connection, "stored_datasets", mine, **examined)
    if (positive, suites) == (stored["positive"], stored["suites"]):
        return "unchanged"
    update_rows(connection, "stored_datasets", mine, positive=positive, suites=suites)
    return "updated"


def _insert(connection: DuckDBPyConnection, dataset: Dataset) -> None:
    new_id = next_id(connection, "stored_datasets", "dataset_id")
    row = {key: getattr(dataset, key) for key in (*_TEXTS, *_LISTS, *_FLAGS, "digest")}
    row |= {"suites": sorted(dataset.suites), "row_count": len(dataset), "added_at": now()}
    insert_row(connection, "stored_datasets", dataset_id=new_id, **row)
    examples = np.arange(len(dataset), dtype=np.int32)
    codes = pa.array(dataset.labels, mask=dataset.labels == UNLABELLED)
    rows = {"example": examples, "class_code": codes}
    rows |= {"in_group": dataset.groups, "at_time": dataset.times}
    labels = pa.table({name: values for name, values in rows.items() if values is not None})
    insert_table(connection, "stored_labels", labels, dataset_id=new_id)
    insert_table(connection, "stored_attributes", _attribute_table(dataset), dataset_id=new_id)
    step = max(1, _VALUES_PER_INSERT // len(dataset))
    for first in range(0, len(dataset.attributes), step):
        block = dataset.cells[:, first : first + step].T
        positions = np.arange(first, first + len(block), dtype=np.int32)
        values = {
            "position": np.repeat(positions, len(dataset)),
            "example": np.tile(examples, len(block)),
            "value": pa.array(block.ravel(), from_pandas=True),
        }
        insert_table(connection, "stored_values", pa.table(values), dataset_id=new_id)


def _attribute_table(dataset: Dataset) -> pa.Table:
    declared = [attribute.values for attribute in dataset.attributes]
    counted = np.isfinite(dataset.cells) & np.array([values is None for values in declared])
    has_no_range = ~counted.any(axis=0)
    lowest = dataset.cells.min(axis=0, where=counted, initial=np.inf)
    highest = dataset.cells.max(axis=0, where=counted, initial=-np.inf)
    return pa.table(
        {
            "position": np.arange(len(dataset.attributes)),
            "name": [attribute.name for attribute in dataset.attributes],
            "nominal_values": pa.array(declared, pa.list_(pa.string())),
            "minimum": pa.array(lowest, mask=has_no_range),
            "maximum": pa.array(highest, mask=has_no_range),
            "unknown_count": np.isnan(dataset.cells).sum(axis=0),
            "is_date": [attribute.name in dataset.dates for attribute in dataset.attributes],
        }
    )
