"""Reads a later table by the schema that a model stored."""

import os
from dataclasses import replace

import numpy as np

from alstab.data.columns.plan import Plan
from alstab.data.loading import Loaded, apply_schema
from alstab.data.options import Reading, Source, as_texts
from alstab.data.parser import ColumnParser
from alstab.data.sources import open_source
from alstab.data.table import Column, Table
from alstab.errors import AlstabError, listing
from alstab.text import counted


def match(source: Source, schema: Plan, reading: Reading) -> Loaded:
    """Read a source by a stored schema, finding its columns by name. See `apply_schema`."""
    # --unknown and --known still hold from fitting, unless this call says the opposite.
    unknown, known = as_texts(reading.unknown), as_texts(reading.known)
    reading = replace(
        reading,
        unknown=[*unknown, *(one for one in schema.format.get("unknown", ()) if one not in known)],
        known=[*known, *(one for one in schema.format.get("known", ()) if one not in unknown)],
    )
    table, _ = open_source(source, reading, schema)
    if not isinstance(source, str | os.PathLike):
        table = _name_by_position(table, schema)
    columns = schema.find_columns(table)
    used = {column.name for column in columns.values()}
    unused = [name for name in table.names if name not in used]
    _require_columns(table.source, schema, columns, unused)

    parser = ColumnParser(table, reading, schema)
    dataset = apply_schema(parser, schema)
    table = replace(table, decimal=parser.table_mark())
    notes = [*table.notes, *parser.notes]
    if counts := [
        f"{name!r} ({counted(int(count), 'row')})"
        for (name, _), count in zip(
            dataset.attributes, np.isnan(dataset.cells).sum(axis=0), strict=True
        )
        if count and name in schema.needed
    ]:
        notes.append(f"Some values that the model needs are unknown: {listing(counts)}.")

    commas = ", with decimal commas" if table.decimal == "," else ""
    lines = [f"Read {table.source} as {table.form}{commas}", counted(len(table), "row")]
    renamed = [f"{one.name!r} for {name!r}" for name, one in columns.items() if one.name != name]
    if renamed:
        lines.append(f"Took {listing(renamed)}")
    if missing := [name for name in schema.columns if name not in columns]:
        lines.append(f"Not there, so unknown in every row: {listing(missing)}")
    if unused:
        lines.append(f"Not used: {listing(unused)}")
    return Loaded(dataset, notes, lines, table, schema)


def _name_by_position(table: Table, schema: Plan) -> Table:
    """Give the schema's names to columns that are only numbered, as those of an array are."""
    numbers = [name.removeprefix("x") for name in table.names]
    if schema.positions(table.names) or numbers != [str(at) for at in range(len(numbers))]:
        return table
    names = schema.names_by_position(table.source, len(numbers))
    columns = (replace(one, name=name) for one, name in zip(table.columns, names, strict=True))
    return replace(table, columns=tuple(columns))


def _require_columns(
    source: str, schema: Plan, columns: dict[str, Column], unused: list[str]
) -> None:
    others = f" Its other columns are {listing(map(repr, unused))}." if unused else ""
    missing = [name for name, _ in schema.attributes if name not in columns]
    lacks_all = missing if len(missing) == len(schema.attributes) else []
    if wanted := [name for name in missing if name in schema.needed] or lacks_all:
        raise AlstabError(
            f"{source} lacks {counted(len(wanted), 'column')} that the model needs: "
            f"{listing(map(repr, wanted))}. Add or rename {'it' if len(wanted) == 1 else 'them'}; "
            f"a cell may be left empty if it is unknown.{others}"
        )
    for flag, column in (("--group", schema.group), ("--time", schema.time)):
        if column and column.name not in columns:
            raise AlstabError(
                f"The model was fitted with {flag} {column.name!r}, and {source} lacks that "
                "column. Add or rename it."
            )
    if schema.target and schema.target.name not in columns:
        raise AlstabError(
            f"{source} has no labels: the column {schema.target.name!r} is missing. Add or "
            f"rename it.{others}"
        )
