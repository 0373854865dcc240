"""Creates the tables, or brings them up to this release, in one transaction."""

from pathlib import Path
from typing import Any

import sqlalchemy
from alembic import command
from alembic.config import Config
from duckdb_sqlalchemy import ConnectionWrapper

from alstab import migrations
from alstab.warehouse import definitions, format
from alstab.warehouse.literals import identifier, literal
from alstab.warehouse.opening import discard
from alstab.warehouse.rows import Connection, scalar

SCRIPTS = Path(migrations.__file__).parent


def engine_on(connection: Connection) -> sqlalchemy.Engine:
    """An engine over a connection that is already open, so that its lock is never let go."""

    def wrap() -> Any:
        return ConnectionWrapper(connection)

    return sqlalchemy.create_engine("duckdb://", creator=wrap, poolclass=sqlalchemy.StaticPool)


def migrate(connection: Connection) -> None:
    """Run the missing revisions, then replace the views and macros."""
    config = Config()
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    try:
        with engine_on(connection).begin() as transaction:
            config.attributes["connection"] = transaction
            command.upgrade(config, "head")
            definitions.install(connection)
            format.stamp(connection)
    except sqlalchemy.exc.DBAPIError as wrapped:
        raise wrapped.orig or wrapped from None  # such as a full disk, which the caller explains


def upgrade(connection: Connection, path: Path) -> Path | None:
    """Migrate an existing file. If its tables are to change, back it up first and say where."""
    revision = format.revision(connection)
    backup = None
    if revision != format.REVISIONS[-1]:
        backup = path.with_name(f"{path.name}.format-{revision}.backup")
        _back_up(connection, backup)
    migrate(connection)
    return backup


def _back_up(connection: Connection, backup: Path) -> None:
    # DuckDB makes the copy: opening the file from Python would drop this process's lock on it.
    partial = backup.with_name(backup.name + ".partial")
    discard(partial)
    source = identifier(scalar(connection, "select current_database()"))
    target = literal(str(partial.absolute()))
    try:
        connection.execute(
            f"attach {target} as alstab_backup (storage_version 'v1.5.0');"
            f"copy from database {source} to alstab_backup;"
            "checkpoint alstab_backup; detach alstab_backup"
        )
        partial.replace(backup)
    finally:
        discard(partial)
