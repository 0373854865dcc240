"""Creates the tables, or brings them up to this release, in one transaction."""

import io
import threading
from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config

from alstab import migrations
from alstab.warehouse.file import definitions, format
from alstab.warehouse.file.opening import discard
from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.sql import identifier, literal, statement

SCRIPTS = Path(migrations.__file__).parent

_ALEMBIC = threading.Lock()  # its context is global


def migrate(connection: Connection) -> None:
    """Run the missing revisions, then replace the views and macros."""
    is_new = not scalar(connection, "from duckdb_tables() where table_name = 'alembic_version'")
    script = _revisions_after("base" if is_new else format.revision(connection))
    connection.begin()
    connection.execute(script)
    definitions.install(connection)
    if not is_new:  # the SQL that judges them may have changed
        connection.execute(f"delete from cached_model_checks; {statement('judge_evaluations')}")
    format.stamp(connection)
    connection.commit()


@cache
def _revisions_after(revision: str) -> str:
    script = io.StringIO()
    config = Config(output_buffer=script)
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    with _ALEMBIC:
        command.upgrade(config, f"{revision}:head", sql=True)
    return script.getvalue()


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
