"""Creates a warehouse, as a file or in memory, and upgrades one to this release."""

import io
import os
import pkgutil
import re
import tempfile
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import duckdb
import platformdirs
from duckdb import DuckDBPyConnection

from alstab import migrations
from alstab.storage import catalog
from alstab.storage.atomic import atomic_write
from alstab.storage.connect import connected
from alstab.storage.scores import score_new_statistics
from alstab.storage.sql import scalar, statement
from alstab.storage.user_objects import resolve_name_clashes
from alstab.version import __version__

SCRIPTS = Path(migrations.__file__).parent

_ALEMBIC_LOCK = threading.Lock()  # Alembic's context is global
_SCRATCH_LOCK = threading.Lock()


def migrate(connection: DuckDBPyConnection) -> None:
    """Run the missing revisions and replace the views and macros, in one transaction."""
    is_new = not scalar(connection, "from duckdb_tables() where table_name = 'alembic_version'")
    script = _revisions_after("base" if is_new else catalog.revision(connection))
    earlier = set() if is_new else catalog.own_names(connection)
    # A public macro that this release lacks stays, since a user's view may call it.
    retired = {name for name in earlier - set(catalog.macro_names()) if name.startswith("_")}
    steps = [] if is_new else resolve_name_clashes(connection)
    steps += [f"drop macro if exists {name}" for name in sorted(retired)]
    # DuckDB 1.5 crashes if one transaction renames a table and indexes it.
    indexes = [step for step in steps if re.match("CREATE (UNIQUE )?INDEX", step)]
    connection.begin()
    connection.execute(";".join([*(step for step in steps if step not in indexes), script]))
    catalog.install_definitions(connection, earlier - retired)
    if not is_new:  # the SQL that fills the caches may have changed
        connection.execute(f"delete from cached_model_checks; {statement('judge_evaluations')}")
        score_new_statistics(connection)
    if script and scalar(connection, "select 1 from stored_models"):
        # A revision is only SQL, and this must predict rows. Models are a layer above this one.
        pkgutil.resolve_name("alstab.models.drift:profile_older_versions")(connection)
    connection.commit()
    for index in indexes:
        connection.execute(index)


@cache
def empty_warehouse() -> bytes:
    """Return the bytes of a new warehouse. Building one takes a second, so they are cached."""
    builders = [Path(catalog.__file__), *sorted(SCRIPTS.rglob("*.py"))]
    sources = b"".join(path.read_bytes() for path in builders)
    key = f"{__version__}-{duckdb.__version__}-{catalog.definitions_digest()}-{zlib.crc32(sources)}"
    cached = platformdirs.user_cache_path("alstab") / f"empty-{key}.zlib"
    with suppress(OSError, zlib.error):
        return zlib.decompress(cached.read_bytes())
    with tempfile.TemporaryDirectory(prefix="alstab-") as folder:
        path = Path(folder, "empty.duckdb")
        with connected(path, read_only=False, patience=0) as connection:
            migrate(connection)
            connection.execute("checkpoint")  # closing does it too, but hides a full disk
        built = path.read_bytes()
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(cached) as partial:
            partial.write_bytes(zlib.compress(built, 1))
    return built


@contextmanager
def scratch_warehouse() -> Iterator[DuckDBPyConnection]:
    """Yield an empty warehouse in memory. Whatever the block stores in it is gone afterwards."""
    with _SCRATCH_LOCK:
        connection = _scratch_connection(os.getpid())
        connection.begin()
        try:
            yield connection
        finally:
            connection.rollback()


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


@cache
def _scratch_connection(_process_id: int) -> DuckDBPyConnection:
    """Each process keeps one, since creating the views takes longer than a query does."""
    connection = duckdb.connect(":memory:", config={"threads": 1})
    connection.execute("set enable_progress_bar = false")
    migrate(connection)
    return connection
