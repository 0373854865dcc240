"""Inserts, by the row and in bulk."""

from collections.abc import Container, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.sql import Value, literal

if TYPE_CHECKING:
    import pyarrow as pa


def now(*, to_the_second: bool = True) -> str:
    """The time as the warehouse stores it: UTC, without a zone."""
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S" + ("" if to_the_second else ".%f"))


def next_id(connection: Connection, table: str, key: str) -> int:
    """The first key that is free. Only the holder of the write lock may rely on it."""
    return int(scalar(connection, f"select coalesce(max({key}), 0) + 1 from {table}"))


def insert_row(connection: Connection, table: str, **values: Value) -> None:
    row = ", ".join(literal(value) for value in values.values())
    connection.execute(f"insert into {table} ({', '.join(values)}) values ({row})")


def insert_table(
    connection: Connection,
    table: str,
    rows: "pa.Table",
    derived: Mapping[str, str] | None = None,
    skip: Container[str] = (),
) -> None:
    """Append `rows`. `derived` adds or replaces columns, as SQL expressions over them."""
    expressions = {name: name for name in rows.column_names if name not in skip}
    expressions.update(derived or {})
    connection.register("incoming", rows)
    connection.execute(
        f"insert into {table} ({', '.join(expressions)})"
        f" select {', '.join(expressions.values())} from incoming"
    )
    connection.unregister("incoming")
