"""Creates a warehouse's tables and views, or upgrades them to those of this release."""

import io
import pkgutil
import re
import tempfile
import threading
from functools import cache
from pathlib import Path

from alstab import migrations
from alstab.warehouse.file import definitions, format
from alstab.warehouse.file.opening import connected, copy_database
from alstab.warehouse.file.own_objects import resolve_name_clashes
from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.sql import statement

SCRIPTS = Path(migrations.__file__).parent

_ALEMBIC_LOCK = threading.Lock()  # Alembic's context is global


def migrate(connection: Connection) -> None:
    """Run the missing revisions and replace the views and macros, in one transaction."""
    is_new = not scalar(connection, "from duckdb_tables() where table_name = 'alembic_version'")
    script = _revisions_after("base" if is_new else format.revision(connection))
    steps = [] if is_new else [*resolve_name_clashes(connection), *_drop_retired(connection)]
    # DuckDB 1.5 crashes if one transaction renames a table and indexes it.
    indexes = [step for step in steps if re.match("CREATE (UNIQUE )?INDEX", step)]
    connection.begin()
    connection.execute(";".join([*(step for step in steps if step not in indexes), script]))
    definitions.install(connection)
    if not is_new:  # the SQL that checks a model's evaluations may have changed
        connection.execute(f"delete from cached_model_checks; {statement('judge_evaluations')}")
    if script and scalar(connection, "select 1 from stored_models"):
        # A revision is only SQL, and this must predict rows. Models are a layer above this one.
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


def _drop_retired(connection: Connection) -> list[str]:
    """Write statements that drop the private macros which this release no longer has."""
    retired = definitions.names(format.revision(connection)) - set(definitions.all_macros())
    return [f"drop macro if exists {name}" for name in sorted(retired) if name.startswith("_")]


@cache
def _revisions_after(revision: str) -> str:
    """Return the SQL of the Alembic revisions that come after the given one."""
    from alembic import command  # slow to import, and seldom needed
    from alembic.config import Config

    script = io.StringIO()
    config = Config(output_buffer=script)
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    with _ALEMBIC_LOCK:
        command.upgrade(config, f"{revision}:head", sql=True)
    return script.getvalue()


def upgrade(connection: Connection, path: Path) -> Path | None:
    """Migrate an existing file. If its tables are to change, first back it up and return where."""
    revision = format.revision(connection)
    backup = None
    if revision != format.REVISIONS[-1]:
        backup = path.with_name(f"{path.name}.format-{revision}.backup")
        copy_database(connection, backup)
    migrate(connection)
    return backup
