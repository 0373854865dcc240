"""Copies what a user has made in the other warehouse."""

from collections.abc import Iterator, Sequence

import duckdb

from alstab.warehouse.file.own_objects import Own
from alstab.warehouse.rows import Connection, column
from alstab.warehouse.sql import identifier


def copy_user_objects(
    connection: Connection, ours: Sequence[Own], theirs: Sequence[Own]
) -> Iterator[str]:
    """Copy the tables, views and macros that a user made, and yield what stands in the way."""
    by_name = {one[:3]: one for one in ours}
    for one in theirs:
        a, b = f"from {one.path}", f"from other.{one.path}"
        if one[:3] in by_name:
            differences = f"({a} except all {b}) union all ({b} except all {a}) limit 1"
            if by_name[one[:3]].sql != one.sql or (
                one.kind == "table" and column(connection, differences)
            ):
                yield f"{one} differs (rename one of the two in DuckDB)"
            continue
        try:
            connection.execute(";".join([one.sql, *one.comments]))
            if one.kind == "table":
                stored = ", ".join(
                    identifier(name)
                    for name, kind, *_ in connection.execute(f"describe {one.path}").fetchall()
                    if all(
                        f"{spelled} {kind} GENERATED" not in one.sql
                        for spelled in (name, identifier(name))
                    )
                )
                connection.execute(f"insert into {one.path} ({stored}) select {stored} {b}")
        except duckdb.Error as error:
            yield f"{one} cannot be made here: {str(error).splitlines()[0]}"
            return
