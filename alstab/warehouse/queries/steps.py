"""Runs a query on selected scores or curves, as named steps that a reader can run again."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from alstab.errors import AlstabError
from alstab.warehouse.queries.coverage import coverage_notes, no_results_note, series_notes
from alstab.warehouse.queries.selection import Selection
from alstab.warehouse.rows import Connection, Rows, select
from alstab.warehouse.sql import literal


@dataclass(kw_only=True)
class SelectedRows(Rows):
    """The rows of a query on scores or curves, with the selection that they are of."""

    selection: Selection


def with_steps(steps: Mapping[str, str], final: str) -> str:
    """One query, in which `steps` are the common table expressions of `final`."""
    named = [f"{name} as (\n    {_indent(sql)}\n)" for name, sql in steps.items()]
    return ("with " + ",\n\n".join(named) + "\n\n" if named else "") + final


def query_scores(
    connection: Connection, selection: Selection, steps: Mapping[str, str], final: str
) -> SelectedRows:
    """Run steps that read the selected scores as the table `chosen`, and note what is missing."""
    if metric := selection.study.settings.get("metric"):
        final = _with_constant(final, "metric", metric)
    if selection.summary_name:
        final = _with_constant(final, "summary", selection.summary_name)
    return _query_chosen(connection, selection, Selection.scores_sql, coverage_notes, steps, final)


def query_curves(
    connection: Connection, selection: Selection, steps: Mapping[str, str], final: str
) -> SelectedRows:
    """Run steps that read the selected curves as the table `chosen`, and note what is missing."""
    if selection.is_timing:
        raise AlstabError("seconds is of a whole run, and has no curve. Use `alstab query scores`.")
    return _query_chosen(connection, selection, Selection.curves_sql, series_notes, steps, final)


def _query_chosen(
    connection: Connection,
    selection: Selection,
    source: Callable[[Selection, Connection], str],
    find_notes: Callable[[Connection, Selection], list[str]],
    steps: Mapping[str, str],
    final: str,
) -> SelectedRows:
    """`chosen` is filled batch by batch, but the SQL that is returned makes it in one step."""
    first, *others = [selection] if selection.is_cached else selection.batches(connection)
    connection.execute(f"create or replace temp table chosen as {source(first, connection)}")
    for batch in others:
        connection.execute(f"insert into chosen {source(batch, connection)}")
    rows = select(connection, with_steps(steps, final))
    notes = [*selection.notes, *find_notes(connection, selection)]
    if not rows.records:
        notes.append(no_results_note(selection))
    sql = with_steps({"chosen": source(selection, connection), **steps}, final)
    return SelectedRows(rows.columns, rows.records, notes, sql, selection=selection)


def _with_constant(sql: str, name: str, value: str) -> str:
    return f"select *, {literal(value)} as {name}\nfrom (\n    {_indent(sql)}\n)"


def _indent(sql: str) -> str:
    # A line break inside a quoted name is part of that name, and is left alone.
    return re.sub(r"'[^']*'|\n", lambda found: "\n    " if found[0] == "\n" else found[0], sql)
