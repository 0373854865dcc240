"""Installs the views and macros of schema/sql in a warehouse.

Files run in the order of their paths. A file that makes a view starts with comments, which become
its COMMENTs: first what one row is, then a line `-- @column: meaning` for each column that
`schema/sql/columns.csv` does not already describe.
"""

import csv
import hashlib
import re
import tomllib
from functools import cache
from pathlib import Path

from alstab import schema
from alstab.warehouse.rows import Connection, column
from alstab.warehouse.sql import identifier, literal

_FOLDER = Path(schema.__file__).parent / "sql"
_GLOSSARY = _FOLDER / "columns.csv"
_VIEW = re.compile(r"^create or replace view (\w+)", re.MULTILINE)
_MACRO = re.compile(
    r"((?:^--.*\n)*)^create or replace macro (\w+)\(((?s:.*?))\) as\b", re.MULTILINE
)
_HEADER = re.compile(r"\A(?:--.*\n)*")


@cache
def _scripts() -> list[str]:
    return [path.read_text("utf-8") for path in sorted(_FOLDER.rglob("*.sql"))]


def digest() -> str:
    """Changes whenever a view, a macro or a comment does."""
    text = "".join([*_scripts(), _GLOSSARY.read_text("utf-8")])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def views() -> list[str]:
    """The names of the public views."""
    return sorted(name for script in _scripts() for name in _VIEW.findall(script))


def macros() -> dict[str, tuple[str, str]]:
    """The public ones, which are those with a comment: by name, its parameters and that comment."""
    return {
        name: (
            " ".join(parameters.split()),
            " ".join(comment.replace("--", "").split("@")[0].split()),
        )
        for script in _scripts()
        for comment, name, parameters in _MACRO.findall(script)
        if comment and not name.startswith("_")
    }


def all_macros() -> list[str]:
    return [name for script in _scripts() for _, name, _ in _MACRO.findall(script)]


def names(revision: str) -> set[str]:
    """Our views and macros in a file of that format."""
    released = tomllib.loads((_FOLDER / "released.toml").read_text("utf-8"))
    found = {name for key in released if key <= revision for name in released[key].split()}
    return found if revision in released else {*found, *views(), *all_macros()}


def install(connection: Connection) -> None:
    """Create or replace every view and macro. Those that a user added are left alone."""
    with _GLOSSARY.open(encoding="utf-8", newline="") as file:
        glossary = {row["column"]: row["meaning"] for row in csv.DictReader(file)}
    for script in _scripts():
        connection.execute(script)
        if view := _VIEW.search(script):
            _describe(connection, view[1], script, glossary)


def _describe(connection: Connection, view: str, script: str, glossary: dict[str, str]) -> None:
    header = " ".join(line[2:].strip() for line in _HEADER.findall(script)[0].splitlines())
    grain, *entries = re.split(r"\s*@(\w+): ", header)
    meanings = glossary | dict(zip(entries[::2], entries[1::2], strict=True))
    statements = [f"comment on view {view} is {literal(grain.strip())}"]
    statements += [
        f"comment on column {view}.{identifier(name)} is {literal(meanings[name].strip())}"
        for name in column(connection, f"describe {view}")
        if name in meanings
    ]
    connection.execute(";".join(statements))
