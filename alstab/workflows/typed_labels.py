"""Takes labels from the batches that a user typed them into, without changing their table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from alstab.arrays import Array
from alstab.checks import as_list
from alstab.data.columns.plan import Plan
from alstab.data.dataset import UNLABELLED, Attribute
from alstab.data.frames import named_frame
from alstab.data.loading import Loaded, load_table
from alstab.data.matching import match
from alstab.data.options import Loading, Reading
from alstab.data.sources import Origin
from alstab.data.table import TEXT
from alstab.errors import AlstabError, listing
from alstab.text import counted

# A spreadsheet may round a number when it saves the batch again.
_ROUNDING = 1e-6


class Typed(NamedTuple):
    """A label, and the row that it is for: its number, and its cells in case it has moved."""

    row_number: int
    cells: dict[str, float | str | None]
    label: str


def filled_in(
    loaded: Loaded, remembered: Sequence[Typed], files: Any, options: Loading
) -> tuple[Loaded, list[Typed]]:
    """The table as if the labels stood in it, and all those to remember. Later ones win."""
    sources = [files] if named_frame(files) is not None else as_list(files)
    if not sources and not remembered:
        return loaded, []
    notes: list[str] = []
    labels: dict[int, str] = {}
    lost = _place(loaded, remembered, labels, [])
    if lost:
        notes.append(f"{counted(len(lost), 'label')} from earlier rounds now fit no row.")
    for source in sources:
        name, typed = _read(loaded, source, notes)
        corrected: list[int] = []
        if strays := _place(loaded, typed, labels, corrected):
            raise AlstabError(
                f"{name} has a label for row {listing(one.row_number for one in strays)}, but the "
                "table has no such row. Check that the batch was made from this table."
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
    goal = loaded.table.column(dataset.target)
    texts = goal.texts.to_pylist()
    for row in labels.keys() - own:
        texts[row] = labels[row]
    filled = loaded.table.replaced(replace(goal, texts=pa.array(texts, TEXT)))
    origin = Origin(dataset.name, dataset.source, dataset.positive)
    again = load_table(filled, origin, options)
    readings = [*again.readings, f"Labels from outside the table: {len(labels) - len(own):,}"]
    kept = [
        Typed(int(numbers[row]), named_cells(dataset.attributes, dataset.cells[row]), label)
        for row, label in labels.items()
    ]
    return replace(again, notes=again.notes + notes, readings=readings), kept + lost


def _read(loaded: Loaded, source: Any, notes: list[str]) -> tuple[str, list[Typed]]:
    dataset = loaded.dataset
    number = "row"
    while number in loaded.table.names:
        number = f"alstab_{number}"
    # The batch is alstab's file and has a header, however the table is laid out.
    habits = loaded.plan.habits | {"has_header": True}
    wanted = (*dataset.attributes, Attribute(number))
    matched = match(source, Plan(wanted, loaded.plan.target, habits, [number]), Reading()).dataset
    rows, name = np.flatnonzero(matched.labels != UNLABELLED), matched.source
    if not len(rows):
        notes.append(f"{name} has no labels yet: its column {dataset.target!r} is empty.")
    if dataset.classes and (new := matched.classes[len(dataset.classes) :]):
        notes.append(
            f"{name} has a new class: {listing(map(repr, new))}. Check that it is no slip."
        )
    return name, [
        Typed(
            int(np.nan_to_num(matched.cells[row, -1], nan=-1)),
            named_cells(matched.attributes[:-1], matched.cells[row, :-1]),
            matched.classes[matched.labels[row]],
        )
        for row in rows
    ]


def named_cells(attributes: Sequence[Attribute], cells: Array) -> dict[str, float | str | None]:
    return {
        name: None if np.isnan(cell) else cell if values is None else values[int(cell)]
        for (name, values), cell in zip(attributes, cells.tolist(), strict=True)
    }


def coded_cells(attributes: Sequence[Attribute], named: Sequence[Mapping[str, Any]]) -> Array:
    """From what `named_cells` gave. A value that an attribute lacks is -1."""
    cells = np.empty((len(named), len(attributes)))
    for place, (name, values) in enumerate(attributes):
        codes = {value: code for code, value in enumerate(values or ())}
        given = (row.get(name) for row in named)
        cells[:, place] = [codes.get(cell, -1) if isinstance(cell, str) else cell for cell in given]
    return cells


def _place(
    loaded: Loaded, typed: Sequence[Typed], labels: dict[int, str], corrected: list[int]
) -> list[Typed]:
    """Enter the labels under their rows' places, and return those that fit no row."""
    dataset = loaded.dataset
    places = {number: place for place, number in enumerate(loaded.table.row_numbers.tolist())}
    strays, taken = [], set()
    coded = coded_cells(dataset.attributes, [one.cells for one in typed])
    for one, cells in zip(typed, coded, strict=True):
        known = np.flatnonzero(~np.isnan(cells))
        place = places.get(one.row_number)
        alike = 0.0 if place is None else _likeness(dataset.cells[[place]], cells, known)[0]
        if alike < 1:  # the table has been sorted, or one of the two has been corrected
            twins = np.flatnonzero(_likeness(dataset.cells, cells, known) == 1).tolist()
            free = [twin for twin in twins if twin not in taken]
            free.sort(key=lambda twin: dataset.labels[twin] != UNLABELLED)
            place = free[0] if free else place if alike > 0.5 else None
            if place is not None and not free:
                corrected.append(one.row_number)
        if place is None:
            strays.append(one)
        else:
            labels[place] = one.label
            taken.add(place)
    return strays


def _likeness(rows: Array, cells: Array, known: Array) -> Array:
    """For each row, the share of the known cells that it has too."""
    is_same = np.isclose(rows[:, known], cells[known], rtol=_ROUNDING, atol=0)
    result: Array = is_same.mean(axis=1) if len(known) else np.ones(len(rows))
    return result
