"""Inserts, updates and deletes rows, and reads the keys that `schema/tables.py` declares."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from alstab.storage.sql import Value, identifier, literal, scalar

if TYPE_CHECKING:
    import pyarrow as pa
    from sqlalchemy import ForeignKeyConstraint, Table


def declared_tables() -> Mapping[str, "Table"]:
    """Return the stored tables by name. SQLAlchemy loads only now, since a query can do without."""
    from alstab.schema.tables import metadata

    return metadata.tables


def unique_keys(table: str) -> list[list[str]]:
    """List the sets of columns on which no two rows of a table may agree."""
    from sqlalchemy import UniqueConstraint

    constraints = declared_tables()[table].constraints
    return sorted(key.columns.keys() for key in constraints if isinstance(key, UniqueConstraint))


def foreign_keys(owner: str | None = None) -> list["ForeignKeyConstraint"]:
    """List the foreign keys that refer to the table `owner`, or all of them."""
    keys = (
        key
        for table in declared_tables().values()
        for key in table.foreign_key_constraints
        if owner in (None, key.referred_table.name)
    )
    return sorted(keys, key=lambda key: (key.table.name, key.column_keys))


def tables_of(owner: str) -> list[str]:
    """List the tables that have a foreign key to `owner`."""
    return [key.table.name for key in foreign_keys(owner)]


def now(*, to_the_second: bool = True) -> str:
    """Return the time as the warehouse stores it: UTC, without a zone."""
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S" + ("" if to_the_second else ".%f"))


def next_id(connection: DuckDBPyConnection, table: str, key: str) -> int:
    """Return the first key that is free. Only the holder of the write lock may rely on it."""
    return int(scalar(connection, f"select coalesce(max({key}), 0) + 1 from {table}"))


def shifted_ids(columns: Iterable[str], trees: object, regions: object) -> dict[str, str]:
    """Map each of the `columns` that holds tree or region ids to SQL that adds their shift."""
    shifted = {
        "tree_id": f"tree_id + {trees}",
        "region_id": f"region_id + {regions}",
        "region_ids": f"list_transform(region_ids, lambda id: id + {regions})",
    }
    return {name: shifted[name] for name in columns if name in shifted}


def insert_row(connection: DuckDBPyConnection, table: str, /, **values: Value) -> None:
    connection.execute(f"insert into {table} by name select {_constants(values)}")


def insert_table(
    connection: DuckDBPyConnection, table: str, rows: "pa.Table", /, **same: Value
) -> None:
    """Append Arrow rows to a table. The columns in `same` have one value in all of them."""
    insert = f"insert into {table} by name select *, {_constants(same)} from incoming"
    execute_with(connection, insert, rows)


def execute_with(connection: DuckDBPyConnection, sql: str, rows: "pa.Table") -> None:
    """Run SQL that reads Arrow rows as the table `incoming`."""
    connection.register("incoming", rows)
    connection.execute(sql)
    connection.unregister("incoming")


def update_rows(
    connection: DuckDBPyConnection, table: str, condition: str, /, **values: Value
) -> None:
    changes = ", ".join(f"{identifier(name)} = {literal(value)}" for name, value in values.items())
    connection.execute(f"update {table} set {changes} where {condition}")


def delete_rows(connection: DuckDBPyConnection, table: str, condition: str) -> None:
    """Delete the rows that meet a condition, and all rows of other tables that they own."""
    for key in foreign_keys(table):
        if key.ondelete:
            columns = ", ".join(key.column_keys)
            owners = f"select {columns} from {table} where {condition}"
            delete_rows(connection, key.table.name, f"({columns}) in ({owners})")
    connection.execute(f"delete from {table} where {condition}")


def _constants(values: Mapping[str, Value]) -> str:
    return ", ".join(f"{literal(value)} as {identifier(name)}" for name, value in values.items())
