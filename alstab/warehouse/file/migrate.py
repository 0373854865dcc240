"""Creates the tables, or brings them up to this release, in one transaction."""

import io
import pkgutil
import re
import tempfile
import threading
from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config

from alstab import migrations
from alstab.warehouse.file import definitions, format
from alstab.warehouse.file.opening import connected, copy_whole
from alstab.warehouse.file.own_objects import making_room
from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.sql import statement

SCRIPTS = Path(migrations.__file__).parent

_ALEMBIC = threading.Lock()  # its context is global


def migrate(connection: Connection) -> None:
    """Run the missing revisions, then replace the views and macros."""
    is_new = not scalar(connection, "from duckdb_tables() where table_name = 'alembic_version'")
    script = _revisions_after("base" if is_new else format.revision(connection))
    steps = [] if is_new else making_room(connection)
    if not is_new:
        retired = definitions.names(format.revision(connection)) - set(definitions.all_macros())
        steps += [f"drop macro if exists {name}" for name in sorted(retired) if name[0] == "_"]
    # DuckDB 1.5 crashes if one transaction renames a table and indexes it.
    indexes = [step for step in steps if re.match("CREATE (UNIQUE )?INDEX", step)]
    connection.begin()
    connection.execute(";".join([*(step for step in steps if step not in indexes), script]))
    definitions.install(connection)
    if not is_new:  # the SQL that judges them may have changed
        connection.execute(f"delete from cached_model_checks; {statement('judge_evaluations')}")
    if script and scalar(connection, "select 1 from stored_models"):
        pkgutil.resolve_name("alstab.models.drift:profile_older_versions")(connection)
    format.stamp(connection)
    connection.commit()
    for index in indexes:
        connection.execute(index)


@cache
def empty_warehouse() -> bytes:
    """Return the bytes of a new warehouse, built only once since that takes most of a second."""
    with tempfile.TemporaryDirectory(prefix="alstab-") as folder:
        path = Path(folder, "empty.duckdb")
        with connected(path, read_only=False, patience=0) as connection:
            migrate(connection)
            connection.execute("checkpoint")  # closing does it too, but hides a full disk
        return path.read_bytes()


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
        copy_whole(connection, backup)
    migrate(connection)
    return backup
