"""Reads a new table against a fitted model: its columns by name, each as it was read in fitting."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alstab.data.columns.applying import PlanReader
from alstab.data.columns.plan import Habits, Plan
from alstab.data.columns.ties import read_groups
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.loading import Loaded
from alstab.data.options import Reading, Source, as_texts
from alstab.data.sources import open_source
from alstab.data.table import Column, Table
from alstab.errors import AlstabError, listing
from alstab.text import counted


def match(source: Source, plan: Plan, reading: Reading) -> Loaded:
    """The source's rows as a dataset without a name, by a stored plan.

    Its attributes and classes start with the plan's values, and go on with those that are new. An
    attribute that is absent is unknown throughout. Without a target, every row is UNLABELLED.
    """
    reading = _with_spellings(reading, plan.habits)
    attributes, target = plan.attributes, plan.target
    table, _ = open_source(source, reading, plan)
    if not isinstance(source, str | os.PathLike):
        table = _named_by_place(table, plan)
    found = {name: table.columns[at] for name, at in plan.places(table.names).items()}
    _check_columns(table, plan, found)

    reader = PlanReader(table, reading, plan, found)
    cells = np.full((len(table), len(attributes)), np.nan)
    widened = list(attributes)
    for position, attribute in enumerate(attributes):
        if attribute.name in found:
            widened[position], cells[:, position] = reader.read(attribute)
    labels = np.full(len(table), UNLABELLED, np.int32)
    if target is not None:
        target, codes = reader.labels(target)
        labels = np.nan_to_num(codes, nan=UNLABELLED).astype(np.int32)

    ties: dict[str, Any] = {}
    if plan.group:
        ties |= {
            "group_column": plan.group.name,
            "groups": read_groups(reader, found[plan.group.name]),
        }
    if plan.time:
        ties |= {"time_column": plan.time.name, "times": reader.times(plan.time)}

    notes = [*table.notes, *reader.notes, *_unknown_notes(cells, plan)]
    table = replace(table, decimal=reader.table_mark())
    name, classes = target or ("", ())
    dataset = Dataset("", tuple(widened), cells, name, classes or (), labels, source=table.source)
    kinds = plan.habits.get("columns", {})
    dates = tuple(name for name, _ in attributes if kinds.get(name, {}).get("kind") == "date")
    ordered = tuple(  # a new value has no place in the order
        name
        for name, values in widened
        if values and kinds.get(name, {}).get("ordered_values") == len(values)
    )
    is_independent = plan.habits.get("independent", False)
    dataset = replace(dataset, dates=dates, ordered=ordered, is_independent=is_independent, **ties)
    return Loaded(dataset, notes, _summary(table, plan, found), table, plan)


def _with_spellings(reading: Reading, habits: Habits) -> Reading:
    """The spellings named in fitting still hold, unless this call says the opposite."""
    unknown, known = as_texts(reading.unknown), as_texts(reading.known)
    return replace(
        reading,
        unknown=[*unknown, *(one for one in habits.get("unknown", ()) if one not in known)],
        known=[*known, *(one for one in habits.get("known", ()) if one not in unknown)],
    )


def _named_by_place(table: Table, plan: Plan) -> Table:
    """An array's columns are only numbered, and so are those of a frame that was made from one."""
    numbers = [name.removeprefix("x") for name in table.names]
    if plan.places(table.names) or numbers != [str(at) for at in range(len(numbers))]:
        return table
    names = plan.names_by_place(table.source, len(numbers))
    columns = (replace(one, name=name) for one, name in zip(table.columns, names, strict=True))
    return replace(table, columns=tuple(columns))


def _check_columns(table: Table, plan: Plan, found: dict[str, Column]) -> None:
    spare = [name for name in table.names if name not in {one.name for one in found.values()}]
    own = [attribute.name for attribute in plan.attributes]
    missing = [name for name in own if name not in found]
    if wanted := [name for name in missing if name in plan.needed] or (missing == own and own):
        raise AlstabError(
            f"{table.source} lacks {counted(len(wanted), 'column')} that the model needs: "
            f"{listing(map(repr, wanted))}. Add or rename "
            f"{'it' if len(wanted) == 1 else 'them'}; a cell may be left empty if it is unknown."
            + (f" Its other columns are {listing(map(repr, spare))}." if spare else "")
        )
    for role, tie in (("group", plan.group), ("time", plan.time)):
        if tie and tie.name not in found:
            raise AlstabError(
                f"The model was fitted with --{role} {tie.name!r}, and {table.source} lacks that "
                "column. Add or rename it."
            )
    if plan.target and plan.target.name not in found:
        raise AlstabError(
            f"{table.source} has no labels: the column {plan.target.name!r} is missing. Add or "
            "rename it." + (f" Its other columns are {listing(map(repr, spare))}." if spare else "")
        )


def _unknown_notes(cells: NDArray[np.float64], plan: Plan) -> list[str]:
    counts = [
        f"{attribute.name!r} ({counted(int(count), 'row')})"
        for attribute, count in zip(plan.attributes, np.isnan(cells).sum(axis=0), strict=True)
        if count and attribute.name in plan.needed
    ]
    return [f"Some values that the model needs are unknown: {listing(counts)}."] if counts else []


def _summary(table: Table, plan: Plan, found: dict[str, Column]) -> list[str]:
    commas = ", with decimal commas" if table.decimal == "," else ""
    lines = [f"Read {table.source} as {table.form}{commas}", counted(len(table), "row")]
    if renamed := [f"{one.name!r} for {name!r}" for name, one in found.items() if one.name != name]:
        lines.append(f"Took {listing(renamed)}")
    if missing := [name for name in plan.columns if name not in found]:
        lines.append(f"Not there, so unknown in every row: {listing(missing)}")
    used = {column.name for column in found.values()}
    if extra := [name for name in table.names if name not in used]:
        lines.append(f"Not used: {listing(extra)}")
    return lines
