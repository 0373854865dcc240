"""The rows that `suggest` has chosen, and the labels that a user has typed in for them.

Rows are known by their cells, in whatever file they come back. They were picked for being hard, so
figures on them are not those of the whole table.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from duckdb import DuckDBPyConnection

from alstab.arrays import Array
from alstab.checks import as_list
from alstab.data.dataset import UNLABELLED, Attribute, Dataset
from alstab.data.diagnostics import hash_rows
from alstab.data.frames import named_frame
from alstab.data.load import LoadedData, load_table, match
from alstab.data.options import Loading, Reading
from alstab.data.schema import InputSchema
from alstab.data.sources import SourceInfo
from alstab.data.table import TEXT
from alstab.errors import AlstabError, listing, unknown_name
from alstab.storage.sql import Record, column, literal, select
from alstab.storage.store import Store
from alstab.storage.studies import all_studies
from alstab.storage.write import insert_table
from alstab.tables import group_by
from alstab.text import counted
from alstab.trees.coding import to_float32

ANYWAY = " To use these rows all the same, pass --independent."
STUDY_PREFIX = "suggest-"  # before a table's name, it names the study of its rounds

_LEAST_SHARE = 0.02
# A spreadsheet may round a number when it saves the batch again.
_ROUNDING = 1e-6


class TypedLabel(NamedTuple):
    """A label, and the row that it is for: its number, and its cells in case it has moved."""

    row_number: int
    cells: dict[str, float | str | None]
    label: str


def stored_labels(store: Store, table: str, must_exist: bool = False) -> list[TypedLabel]:
    """Load the labels that earlier rounds on a table took from batches."""
    if not store.path.exists() and not must_exist:
        return []
    with store.read() as connection:
        studies = all_studies(connection)
        if STUDY_PREFIX + table not in studies and must_exist:
            names = (one.name for one in studies.values() if one.kind == "suggest")
            tables = (name.removeprefix(STUDY_PREFIX) for name in names)
            raise unknown_name("table with rounds of `suggest` called", table, tables)
        rows = connection.execute(
            "select row_number, cells, label from stored_typed_labels join stored_studies"
            f" using (study_id) where name = {literal(STUDY_PREFIX + table)} order by all"
        ).fetchall()
    return [TypedLabel(number, json.loads(cells), label) for number, cells, label in rows]


def store_labels(
    connection: DuckDBPyConnection, study_id: int, typed: Sequence[TypedLabel]
) -> None:
    """Replace the labels that a study of rounds remembers."""
    connection.execute(f"delete from stored_typed_labels where study_id = {study_id}")
    rows = [one._asdict() | {"cells": json.dumps(one.cells)} for one in typed]
    insert_table(connection, "stored_typed_labels", pa.Table.from_pylist(rows), study_id=study_id)


def fill_in_labels(
    loaded: LoadedData, remembered: Sequence[TypedLabel], files: Any, options: Loading
) -> tuple[LoadedData, list[TypedLabel]]:
    """Read the table as if the remembered labels and those in `files` stood in it.

    Also returns all labels to remember. Of two labels for a row, the later one wins.
    """
    sources = [files] if named_frame(files) is not None else as_list(files)
    if not sources and not remembered:
        return loaded, []
    notes: list[str] = []
    labels: dict[int, str] = {}
    lost, _ = _assign(loaded, remembered, labels)
    if lost:
        notes.append(f"{counted(len(lost), 'label')} from earlier rounds now fit no row.")
    for source in sources:
        name, typed = _read_batch(loaded, source, notes)
        unmatched, corrected = _assign(loaded, typed, labels)
        if unmatched:
            raise AlstabError(
                f"{name} has a label for row {listing(one.row_number for one in unmatched)}, but "
                "the table has no such row. Check that the batch was made from this table."
            )
        if corrected:
            notes.append(
                f"In {name}, the cells of row {listing(corrected)} differ from the table's. Only "
                "the label was taken: make corrections in the table itself."
            )
    dataset, numbers = loaded.dataset, loaded.table.row_numbers
    own = {row: dataset.classes[dataset.labels[row]] for row in labels if dataset.labels[row] >= 0}
    if unlike := [numbers[row] for row, label in own.items() if label != labels[row]]:
        notes.append(f"The table has other labels for row {listing(unlike)}, and those were used.")
    target = loaded.table.column(dataset.target)
    texts = target.texts.to_pylist()
    for row in labels.keys() - own:
        texts[row] = labels[row]
    filled = loaded.table.with_column(replace(target, raw=pa.array(texts, TEXT)))
    origin = SourceInfo(dataset.name, dataset.source, dataset.positive)
    again = load_table(filled, origin, options)
    read_log = [*again.read_log, f"Labels from outside the table: {len(labels) - len(own):,}"]
    kept = [
        TypedLabel(int(numbers[row]), _named_cells(dataset.attributes, dataset.cells[row]), label)
        for row, label in labels.items()
    ]
    return replace(again, notes=again.notes + notes, read_log=read_log), kept + lost


def store_picks(connection: DuckDBPyConnection, study_id: int, table: Dataset, rows: Array) -> None:
    """Record that a sampler chose these rows of a table."""
    keys = pd.Series(hash_rows(table.cells))
    shares = keys.map(keys.value_counts(normalize=True))
    mine = f"from stored_picks where study_id = {study_id}"
    known = set(column(connection, f"select cells {mine}"))
    picks = {
        json.dumps(_named_cells(table.attributes, table.cells[row])): shares[row] for row in rows
    }
    if new := [{"cells": cells, "share": picks[cells]} for cells in picks if cells not in known]:
        [batch] = column(connection, f"select coalesce(max(batch), 0) + 1 {mine}")
        rows_to_add = pa.Table.from_pylist(new)
        insert_table(connection, "stored_picks", rows_to_add, study_id=study_id, batch=batch)


def mark_if_chosen(store: Store, loaded: LoadedData) -> LoadedData:
    """Set `is_chosen` if the labelled rows hold clearly more chosen rows than a sample would."""
    if loaded.dataset.is_independent or not store.path.exists():
        return loaded
    with store.read() as connection:
        picks = select(connection, "from stored_picks order by all").records
    is_chosen = any(_has_too_many(loaded.dataset, own) for own in group_by(picks, "study_id"))
    return replace(loaded, dataset=replace(loaded.dataset, is_chosen=is_chosen))


def require_sample(store: Store, loaded: LoadedData, cure: str = "") -> LoadedData:
    """Return the table, unless a sampler chose its rows."""
    if mark_if_chosen(store, loaded).dataset.is_chosen:
        raise AlstabError(
            f"Rows of {loaded.table.source} were chosen by `suggest` for being hard, so figures on "
            "them would not hold for other rows. Label a batch from `alstab suggest --sampler "
            f"random`, and use that.{cure}"
        )
    return loaded


def _read_batch(loaded: LoadedData, source: Any, notes: list[str]) -> tuple[str, list[TypedLabel]]:
    """Read a batch with labels typed in, and return its name and those labels."""
    dataset = loaded.dataset
    number = "row"
    while number in loaded.table.names:
        number = f"alstab_{number}"
    # The batch is alstab's file and has a header, however the table is laid out.
    column_format = loaded.schema.format | {"has_header": True}
    wanted = (*dataset.attributes, Attribute(number))
    schema = InputSchema(wanted, loaded.schema.target, column_format, [number])
    matched = match(source, schema, Reading()).dataset
    rows, name = np.flatnonzero(matched.labels != UNLABELLED), matched.source
    if not len(rows):
        notes.append(f"{name} has no labels yet: its column {dataset.target!r} is empty.")
    if dataset.classes and (new := matched.classes[len(dataset.classes) :]):
        notes.append(
            f"{name} has a new class: {listing(map(repr, new))}. Check that it is no slip."
        )
    return name, [
        TypedLabel(
            int(np.nan_to_num(matched.cells[row, -1], nan=-1)),
            _named_cells(matched.attributes[:-1], matched.cells[row, :-1]),
            matched.classes[matched.labels[row]],
        )
        for row in rows
    ]


def _assign(
    loaded: LoadedData, typed: Sequence[TypedLabel], labels: dict[int, str]
) -> tuple[list[TypedLabel], list[int]]:
    """Enter the labels in `labels` by their rows' positions.

    Returns those that fit no row, and the numbers of the rows whose cells differ from the table's.
    """
    dataset = loaded.dataset
    places = {number: place for place, number in enumerate(loaded.table.row_numbers.tolist())}
    unmatched, corrected, taken = [], [], set()
    coded = _coded_cells(dataset.attributes, [one.cells for one in typed])
    for one, cells in zip(typed, coded, strict=True):
        place = places.get(one.row_number)
        alike = 0.0 if place is None else _share_alike(dataset.cells[[place]], cells)[0]
        if alike < 1:  # the table has been sorted, or one of the two has been corrected
            matches = np.flatnonzero(_share_alike(dataset.cells, cells) == 1).tolist()
            free = [row for row in matches if row not in taken]
            free.sort(key=lambda row: dataset.labels[row] != UNLABELLED)
            place = free[0] if free else place if alike > 0.5 else None
            if place is not None and not free:
                corrected.append(one.row_number)
        if place is None:
            unmatched.append(one)
        else:
            labels[place] = one.label
            taken.add(place)
    return unmatched, corrected


def _share_alike(rows: Array, cells: Array) -> Array:
    """Return for each row the share of the known `cells` that it has too."""
    known = np.flatnonzero(~np.isnan(cells))
    is_same = np.isclose(rows[:, known], cells[known], rtol=_ROUNDING, atol=0)
    result: Array = is_same.mean(axis=1) if len(known) else np.ones(len(rows))
    return result


def _named_cells(attributes: Sequence[Attribute], cells: Array) -> dict[str, float | str | None]:
    return {
        name: None if np.isnan(cell) else cell if values is None else values[int(cell)]
        for (name, values), cell in zip(attributes, cells.tolist(), strict=True)
    }


def _coded_cells(attributes: Sequence[Attribute], named: Sequence[Mapping[str, Any]]) -> Array:
    """Undo `_named_cells` for some rows. A value that an attribute lacks becomes -1."""
    cells = np.empty((len(named), len(attributes)))
    for place, (name, values) in enumerate(attributes):
        codes = {value: code for code, value in enumerate(values or ())}
        given = (row.get(name) for row in named)
        cells[:, place] = [codes.get(cell, -1) if isinstance(cell, str) else cell for cell in given]
    return cells


def _has_too_many(dataset: Dataset, picks: Sequence[Record]) -> bool:
    """Tell whether a dataset has more of a study's picks than chance explains.

    It tries the batches up to each one in turn, since the last may not have their labels yet.
    """
    named = [json.loads(pick["cells"]) for pick in picks]
    known = set().union(*named)
    cells = dataset.cells[dataset.labels != UNLABELLED]
    places = [at for at, (name, _) in enumerate(dataset.attributes) if name in known]
    if 2 * len(places) <= len(dataset.attributes):
        return False
    # In single precision, since a spreadsheet may round a number when it saves a file again.
    keys = hash_rows(to_float32(_coded_cells(dataset.attributes, named)[:, places]))
    sizes = pd.Series(hash_rows(to_float32(cells[:, places]))).value_counts()
    table = pd.DataFrame(picks).assign(key=keys, found=sizes.reindex(keys, fill_value=0).to_numpy())
    so_far = table.drop_duplicates("key").groupby("batch")[["found", "share"]].sum().cumsum()
    expected = len(cells) * so_far["share"]
    least = np.maximum(_LEAST_SHARE * len(cells), 3 * np.sqrt(expected) + 2)
    return bool((so_far["found"] - expected > least).any())
