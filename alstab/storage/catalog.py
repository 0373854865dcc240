"""This release's views, macros and format, and the checks of a file against them.

Files run in the order of their paths, and each may hold any number of definitions. The comment
directly above a view becomes its COMMENTs: first what one row is, then `-- @column: meaning` for
each column that `schema/sql/columns.csv` does not already describe.
"""

import csv
import hashlib
import re
import tomllib
from functools import cache
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from alstab import schema
from alstab.errors import AlstabError
from alstab.storage.connect import cut_short, not_a_warehouse
from alstab.storage.sql import identifier, literal, scalar
from alstab.version import __version__

# Every Alembic revision, oldest first. Listed here so that a query need not import Alembic.
REVISIONS = ["0001", "0002", "0003", "0004"]

_HEADER_BYTES = 3 * 4096
_FOLDER = Path(schema.__file__).parent / "sql"
_GLOSSARY = _FOLDER / "columns.csv"
_DEFINITION = re.compile(
    r"((?:^--.*\n)*)^create or replace (view|macro) (\w+)\(?((?s:.*?))\)? as\b", re.MULTILINE
)


def view_names() -> list[str]:
    """List the names of the public views."""
    return sorted(_definitions("view"))


def public_macros() -> dict[str, tuple[str, str]]:
    """Map each public macro to its parameters and its comment. One with no comment is private."""
    return {
        name: (parameters, comment.split("@")[0].strip())
        for name, (parameters, comment) in _definitions("macro").items()
        if comment and not name.startswith("_")
    }


def macro_names() -> list[str]:
    """List the names of the macros, public and private."""
    return list(_definitions("macro"))


def own_names(connection: DuckDBPyConnection) -> set[str]:
    """Return the names of the views and macros that any release has put in this warehouse."""
    if listed := scalar(connection, "select value from stored_facts where name = 'names'"):
        return set(listed.split())
    released = tomllib.loads((_FOLDER / "released.toml").read_text("utf-8"))
    found = revision(connection)
    return {name for key in released if key <= found for name in released[key].split()}


def install_definitions(connection: DuckDBPyConnection, kept: set[str]) -> None:
    """Create or replace our views and macros. Record their names, and those `kept` from before."""
    connection.execute(_script())
    with _GLOSSARY.open(encoding="utf-8", newline="") as file:
        glossary = {row["column"]: row["meaning"] for row in csv.DictReader(file)}
    # The catalogue has the columns already, whereas DESCRIBE would bind each view again.
    columns = dict(
        connection.execute(
            "select table_name, list(column_name) from duckdb_columns()"
            " where database_name = current_database() and schema_name = 'main' group by all"
        ).fetchall()
    )
    statements = []
    for view, (_, comment) in _definitions("view").items():
        grain, *entries = re.split(r"\s*@(\w+): ", comment)
        meanings = glossary | dict(zip(entries[::2], entries[1::2], strict=True))
        statements.append(f"comment on view {view} is {literal(grain.strip())}")
        statements += [
            f"comment on column {view}.{identifier(name)} is {literal(meanings[name].strip())}"
            for name in columns[view]
            if name in meanings
        ]
    names = " ".join(sorted({*kept, *view_names(), *macro_names()}))
    statements += [
        "delete from stored_facts where name in ('release', 'definitions', 'names')",
        f"insert into stored_facts values ('release', {literal(__version__)}),"
        f" ('definitions', {literal(definitions_digest())}), ('names', {literal(names)})",
    ]
    connection.execute(";".join(statements))


def require_intact(connection: DuckDBPyConnection, path: Path, *, thorough: bool) -> None:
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


def revision(connection: DuckDBPyConnection) -> str:
    """Return the warehouse's format, which is its Alembic revision."""
    return str(scalar(connection, "select version_num from alembic_version"))


def is_current(connection: DuckDBPyConnection, path: Path) -> bool:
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
    return found == REVISIONS[-1] and facts.get("definitions") == definitions_digest()


@cache
def _script() -> str:
    return "\n".join(path.read_text("utf-8") for path in sorted(_FOLDER.glob("*.sql")))


@cache
def _definitions(kind: str) -> dict[str, tuple[str, str]]:
    """Map the name of each view, or each macro, to its parameters and its comment."""
    return {
        name: (" ".join(parameters.split()), " ".join(re.sub("(?m)^--", "", comment).split()))
        for comment, its_kind, name, parameters in _DEFINITION.findall(_script())
        if its_kind == kind
    }


@cache
def definitions_digest() -> str:
    """Return a hash that changes whenever a view, a macro or a comment does."""
    return hashlib.sha256((_script() + _GLOSSARY.read_text("utf-8")).encode()).hexdigest()[:16]


def _parse_version(release: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", release)[:3]]
