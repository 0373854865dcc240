"""Checks a warehouse's format, and whether this release may open it."""

import re
from pathlib import Path

import duckdb

from alstab.errors import AlstabError
from alstab.version import __version__
from alstab.warehouse.file import definitions
from alstab.warehouse.file.opening import cut_short, not_a_warehouse
from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.sql import identifier, literal

# Every Alembic revision, oldest first. Listed here so that a query need not import Alembic.
REVISIONS = ["0001", "0002", "0003", "0004"]

_HEADER_BYTES = 3 * 4096


def require_whole(connection: Connection, path: Path, *, thorough: bool) -> None:
    """Refuse a file that has lost its end, which DuckDB would open and even write to.

    An intact file may lack free blocks at its end too, and it takes a tenth of a second to tell the
    two apart. A query need not be so `thorough`, since it fails if it meets a lost block.
    """
    [(block_size, blocks, used)] = connection.execute(
        "select block_size, total_blocks, used_blocks from pragma_database_size()"
        " where database_name = current_database()"
    ).fetchall()
    present, spare_bytes = divmod(path.stat().st_size - _HEADER_BYTES, block_size)
    if present >= blocks or (present >= used and not spare_bytes and not thorough):
        return
    tables = connection.execute("select schema_name, table_name from duckdb_tables()").fetchall()
    for table in tables:
        last = scalar(
            connection,
            "select max(greatest(block_id, list_max(additional_block_ids)))"
            f" from pragma_storage_info({literal('.'.join(map(identifier, table)))})",
        )
        if (last or 0) >= present:
            raise cut_short(path)


def revision(connection: Connection) -> str:
    """Return the warehouse's format, which is its Alembic revision."""
    return str(scalar(connection, "select version_num from alembic_version"))


def is_current(connection: Connection, path: Path) -> bool:
    """Tell whether the tables and views are this release's. Raises if they cannot be upgraded."""
    try:
        facts = dict(connection.execute("select name, value from stored_facts").fetchall())
        found = revision(connection)
    except (duckdb.CatalogException, duckdb.BinderException):
        raise not_a_warehouse(path) from None
    release = facts.get("release", "0")
    if found not in REVISIONS or _parse_version(release) > _parse_version(__version__):
        raise AlstabError(
            f"{path} was written by a newer alstab (release {release}, format {found}) than this "
            f"one ({__version__}), and was left untouched. Upgrade alstab to open it."
        )
    return found == REVISIONS[-1] and facts.get("definitions") == definitions.digest()


def stamp(connection: Connection) -> None:
    """Record that this release wrote the file's views."""
    connection.execute(
        "delete from stored_facts where name in ('release', 'definitions');"
        f"insert into stored_facts values ('release', {literal(__version__)}),"
        f" ('definitions', {literal(definitions.digest())})"
    )


def _parse_version(release: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", release)[:3]]
