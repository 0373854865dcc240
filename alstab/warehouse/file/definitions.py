"""Reads the views and macros of schema/sql, and installs them in a warehouse.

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

from alstab import schema
from alstab.warehouse.rows import Connection
from alstab.warehouse.sql import identifier, literal

_FOLDER = Path(schema.__file__).parent / "sql"
_GLOSSARY = _FOLDER / "columns.csv"
_VIEW = re.compile(r"((?:^--.*\n)*)^create or replace view (\w+)", re.MULTILINE)
_MACRO = re.compile(
    r"((?:^--.*\n)*)^create or replace macro (\w+)\(((?s:.*?))\) as\b", re.MULTILINE
)


@cache
def _script() -> str:
    return "\n".join(path.read_text("utf-8") for path in sorted(_FOLDER.rglob("*.sql")))


@cache
def _view_comments() -> dict[str, str]:
    return {name: _as_one_line(comment) for comment, name in _VIEW.findall(_script())}


def _as_one_line(comment: str) -> str:
    return " ".join(re.sub("(?m)^--", "", comment).split())


@cache
def digest() -> str:
    """Return a hash that changes whenever a view, a macro or a comment does."""
    return hashlib.sha256((_script() + _GLOSSARY.read_text("utf-8")).encode()).hexdigest()[:16]


def views() -> list[str]:
    """List the names of the public views."""
    return sorted(_view_comments())


def macros() -> dict[str, tuple[str, str]]:
    """Map each public macro to its parameters and its comment. One with no comment is private."""
    return {
        name: (" ".join(parameters.split()), _as_one_line(comment).split("@")[0].strip())
        for comment, name, parameters in _MACRO.findall(_script())
        if comment and not name.startswith("_")
    }


def all_macros() -> list[str]:
    """List the names of the macros, public and private."""
    return [name for _, name, _ in _MACRO.findall(_script())]


def names(revision: str) -> set[str]:
    """Return the names of alstab's views and macros in a warehouse of the given format."""
    released = tomllib.loads((_FOLDER / "released.toml").read_text("utf-8"))
    found = {name for key in released if key <= revision for name in released[key].split()}
    return found if revision in released else {*found, *views(), *all_macros()}


def install(connection: Connection) -> None:
    """Create or replace every view and macro. Those that a user added are left alone."""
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
    for view, comment in _view_comments().items():
        grain, *entries = re.split(r"\s*@(\w+): ", comment)
        meanings = glossary | dict(zip(entries[::2], entries[1::2], strict=True))
        statements.append(f"comment on view {view} is {literal(grain.strip())}")
        statements += [
            f"comment on column {view}.{identifier(name)} is {literal(meanings[name].strip())}"
            for name in columns[view]
            if name in meanings
        ]
    connection.execute(";".join(statements))
