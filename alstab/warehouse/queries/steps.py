"""Joins named steps into one query that a reader can run again."""

import re
from collections.abc import Mapping
from dataclasses import replace

from alstab.errors import AlstabError
from alstab.warehouse.queries.coverage import coverage_notes, nothing_yet, series_notes
from alstab.warehouse.queries.selection import Selection
from alstab.warehouse.rows import Connection, Rows, select
from alstab.warehouse.sql import literal


def chain(steps: Mapping[str, str], final: str) -> str:
    """One query from named steps and a last one."""
    named = [f"{name} as (\n    {_indented(sql)}\n)" for name, sql in steps.items()]
    return ("with " + ",\n\n".join(named) + "\n\n" if named else "") + final


def _indented(sql: str) -> str:
    """A line break inside a quoted name is part of that name, and is left alone."""
    return re.sub(r"'[^']*'|\n", lambda found: "\n    " if found[0] == "\n" else found[0], sql)


def answer(
    connection: Connection,
    selection: Selection,
    steps: Mapping[str, str],
    final: str,
    *,
    of_curves: bool = False,
) -> Rows:
    """Run steps that read the table `chosen`, and note what it leaves out."""
    source = Selection.curves_sql if of_curves else Selection.scores_sql
    if of_curves and selection.statistics == ["seconds"]:
        raise AlstabError("seconds is of a whole run, and has no curve. Use `alstab query scores`.")
    first, *others = selection.parts(connection)
    connection.execute(f"create or replace temp table chosen as {source(first, connection)}")
    for part in others:
        connection.execute(f"insert into chosen {source(part, connection)}")
    if metric := selection.study.settings.get("metric"):
        final = f"select *, {literal(metric)} as metric\nfrom (\n    {_indented(final)}\n)"
    if selection.meaning and not of_curves:
        final = (
            f"select *, {literal(selection.meaning)} as summary\nfrom (\n    {_indented(final)}\n)"
        )
    rows = select(connection, chain(steps, final))
    notes = series_notes if of_curves else coverage_notes
    rows.notes = [*selection.notes, *notes(connection, selection)]
    if not rows.records:
        rows.notes.append(nothing_yet(selection))
    return replace(rows, sql=chain({"chosen": source(selection, connection), **steps}, final))
