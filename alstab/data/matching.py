"""Reads a new table against a fitted model: its columns by name, each as it was read in fitting."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from alstab.data.dataset import UNLABELLED, Attribute
from alstab.data.expected import Expected
from alstab.data.habits import Habits
from alstab.data.options import Reading, Source, as_texts, checked
from alstab.data.rereading import Rereader
from alstab.data.sources import open_source
from alstab.data.table import Column, Table
from alstab.errors import AlstabError, listing
from alstab.text import counted


@dataclass(frozen=True)
class Matched:
    """`cells` and `labels` are laid out as in `Dataset`, with one row for each of `table`'s.

    `attributes` and `classes` start with the fitted values, and go on with those that are new.
    """

    table: Table  # every column, as the source spells it
    cells: NDArray[np.float64]
    labels: NDArray[np.int32]
    attributes: tuple[Attribute, ...]
    classes: tuple[str, ...]
    notes: list[str]
    summary: list[str]


def match(
    source: Source,
    attributes: Sequence[Attribute],
    habits: Habits,
    *,
    needed: Collection[str],
    target: Attribute | None = None,
    **reading: Unpack[Reading],
) -> Matched:
    """The source's rows as cells of those attributes, and with `target` their labels.

    A `needed` attribute, and the target, must be there and be readable. Any other that is not is
    unknown throughout. Without `target` there are no classes, and every row is UNLABELLED.
    """
    reading = _with_spellings(checked(reading), habits)
    expected = Expected(tuple(attributes), target, habits)
    table, _ = open_source(source, reading, expected)
    if not isinstance(source, str | os.PathLike):
        table = _named_by_place(table, expected)
    found = {name: table.columns[at] for name, at in expected.places(table.names).items()}
    _check_columns(table, expected, found, needed)

    reader = Rereader(table, reading, expected, found)
    cells = np.full((len(table), len(attributes)), np.nan)
    widened = list(attributes)
    for position, attribute in enumerate(attributes):
        if attribute.name in found:
            widened[position], cells[:, position] = reader.read(attribute, attribute.name in needed)
    labels = np.full(len(table), UNLABELLED, np.int32)
    if target is not None:
        target, codes = reader.labels(target)
        labels = np.nan_to_num(codes, nan=UNLABELLED).astype(np.int32)

    notes = [*table.notes, *reader.notes, *_unknown_notes(cells, attributes, needed)]
    table = replace(table, decimal=reader.table_mark())
    summary = _summary(table, expected, found)
    classes = (target.values or ()) if target else ()
    return Matched(table, cells, labels, tuple(widened), classes, notes, summary)


def _with_spellings(reading: Reading, habits: Habits) -> Reading:
    """The spellings named in fitting still hold, unless this call says the opposite."""
    unknown, known = as_texts(reading.get("unknown")), as_texts(reading.get("known"))
    return reading | {
        "unknown": [*unknown, *(one for one in habits.get("unknown", ()) if one not in known)],
        "known": [*known, *(one for one in habits.get("known", ()) if one not in unknown)],
    }


def _named_by_place(table: Table, expected: Expected) -> Table:
    """An array's columns are only numbered, and so are those of a frame that was made from one."""
    numbers = [name.removeprefix("x") for name in table.names]
    if expected.places(table.names) or numbers != [str(at) for at in range(len(numbers))]:
        return table
    names = expected.names_by_place(table.source, len(numbers))
    columns = (replace(one, name=name) for one, name in zip(table.columns, names, strict=True))
    return replace(table, columns=tuple(columns))


def _check_columns(
    table: Table, expected: Expected, found: dict[str, Column], needed: Collection[str]
) -> None:
    spare = [name for name in table.names if name not in {one.name for one in found.values()}]
    own = [attribute.name for attribute in expected.attributes]
    missing = [name for name in own if name not in found]
    if wanted := [name for name in missing if name in needed] or missing * (missing == own):
        raise AlstabError(
            f"{table.source} lacks {counted(len(wanted), 'column')} that the model needs: "
            f"{listing(map(repr, wanted))}. Add or rename "
            f"{'it' if len(wanted) == 1 else 'them'}; a cell may be left empty if it is unknown."
            + (f" Its other columns are {listing(map(repr, spare))}." if spare else "")
        )
    if expected.target and expected.target.name not in found:
        raise AlstabError(
            f"{table.source} has no labels: the column {expected.target.name!r} is missing. Add or "
            "rename it." + (f" Its other columns are {listing(map(repr, spare))}." if spare else "")
        )


def _unknown_notes(
    cells: NDArray[np.float64], attributes: Sequence[Attribute], needed: Collection[str]
) -> list[str]:
    counts = [
        f"{attribute.name!r} ({counted(int(count), 'row')})"
        for attribute, count in zip(attributes, np.isnan(cells).sum(axis=0), strict=True)
        if count and attribute.name in needed
    ]
    return [f"Some values that the model needs are unknown: {listing(counts)}."] if counts else []


def _summary(table: Table, expected: Expected, found: dict[str, Column]) -> list[str]:
    commas = ", with decimal commas" if table.decimal == "," else ""
    lines = [f"Read {table.source} as {table.form}{commas}", counted(len(table), "row")]
    if renamed := [f"{one.name!r} for {name!r}" for name, one in found.items() if one.name != name]:
        lines.append(f"Took {listing(renamed)}")
    if missing := [name for name in expected.columns if name not in found]:
        lines.append(f"Not there, so unknown in every row: {listing(missing)}")
    used = {column.name for column in found.values()}
    if extra := [name for name in table.names if name not in used]:
        lines.append(f"Not used: {listing(extra)}")
    return lines
