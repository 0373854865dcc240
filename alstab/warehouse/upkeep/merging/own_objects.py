"""The tables, views and macros that a user has made in the other warehouse."""

import re
from collections.abc import Iterator

import duckdb

from alstab.warehouse.file.definitions import Own, own_objects
from alstab.warehouse.rows import Connection, column
from alstab.warehouse.sql import identifier


def conflicts(connection: Connection) -> Iterator[str]:
    ours = {one.name: one for one in own_objects(connection)}
    for theirs in own_objects(connection, "other"):
        differs, name = ours.get(theirs.name, theirs) != theirs, identifier(theirs.name)
        if theirs.name in ours and theirs.kind == "table" and not differs:
            a, b = f"from {name}", f"from other.{name}"
            differs = bool(
                column(connection, f"({a} except all {b}) union all ({b} except all {a}) limit 1")
            )
        if differs:
            yield f"your {theirs.kind} {theirs.name!r} differs (rename one of the two in DuckDB)"


def copy(connection: Connection) -> list[str]:
    """Returns why one cannot be made here, if one cannot."""
    ours = {one.name for one in own_objects(connection)}
    waiting = [one for one in own_objects(connection, "other") if one.name not in ours]
    while waiting:
        one = min(waiting, key=lambda own: sum(_mentions(own, other) for other in waiting))
        waiting.remove(one)
        try:
            [only] = connection.extract_statements(one.sql)
            connection.execute(only)
        except (duckdb.ProgrammingError, duckdb.IOException, ValueError) as error:
            return [
                f"your {one.kind} {one.name!r} cannot be made here: {str(error).splitlines()[0]}"
            ]
        if one.kind == "table":
            connection.execute(
                f"insert into {identifier(one.name)} from other.{identifier(one.name)}"
            )
    return []


def _mentions(one: Own, other: Own) -> bool:
    name = re.escape(other.name.replace('"', '""'))
    use = rf'{name}"?\(' if other.kind == "macro" else rf'(?:from|join|,) \(?"?{name}(?!\w)'
    return one != other and bool(re.search(use, one.sql, re.IGNORECASE))
