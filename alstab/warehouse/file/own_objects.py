"""What the user has made in a warehouse: schemas, tables, views, macros, types and so on."""

import re
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import duckdb

from alstab.errors import AlstabWarning
from alstab.warehouse.file import definitions, format
from alstab.warehouse.rows import Connection, column, scalar
from alstab.warehouse.sql import identifier, literal, statement
from alstab.warehouse.storing.inserts import declared_tables

_NAME = r'(?:"(?:[^"]|"")*"|\w+)'
_CREATE = re.compile(rf"CREATE (?:UNIQUE )?(\w+) (?:({_NAME})\.)?({_NAME})")
# Up to the query of a view or of a table macro, or up to another macro's value.
_HEAD = re.compile(r"""(?:"[^"]*"|'[^']*'|[^"'])*? AS (TABLE )?""")


class Own(NamedTuple):
    kind: str
    schema: str
    name: str
    sql: str
    comments: tuple[str, ...] = ()  # as statements

    @property
    def path(self) -> str:
        return f"{identifier(self.schema)}.{identifier(self.name)}"

    @property
    def title(self) -> str:
        return self.name if self.schema == "main" else f"{self.schema}.{self.name}"

    def __str__(self) -> str:
        return f"your {self.kind} {self.title!r}"

    def mentions(self, other: "Own") -> bool:
        word = _word(other.name)
        use = (
            rf"{word} ?\("
            if other.kind == "macro"
            else rf"(FROM|JOIN|FROM .*,) (\w+\.)*{word}|'{word}'"
        )
        return bool(re.search(use, _CREATE.sub("", self.sql, 1), re.DOTALL))


def _our_names(connection: Connection) -> set[str]:
    return {"alembic_version", *declared_tables(), *definitions.names(format.revision(connection))}


def own_tables(connection: Connection) -> list[str]:
    """The user's tables and views in the main schema."""
    listed = "select table_name from information_schema.tables where table_schema = 'main'"
    names = column(connection, f"{listed} and table_catalog = current_database()")
    return sorted(set(names) - _our_names(connection))


def own_objects(connection: Connection) -> list[Own]:
    """Each comes after those that it needs. This cannot be done in a transaction."""
    database = identifier(scalar(connection, "select current_database()"))
    # Only an export spells out all of a definition, such as a macro's defaults.
    with tempfile.TemporaryDirectory(prefix="alstab-") as folder:
        connection.execute(
            "attach ':memory:' as alstab_schema (read_write);"
            f"copy from database {database} to alstab_schema (schema);"
            f"export database alstab_schema to {literal(folder)}; detach alstab_schema"
        )
        script = Path(folder, "schema.sql").read_text("utf-8")
    ours, comments = _our_names(connection), connection.execute(statement("comments")).fetchall()
    found = []
    for one in connection.extract_statements(script):
        if made := _CREATE.match(sql := one.query.strip().rstrip(";")):
            kind, schema, name = made[1].lower(), _unquoted(made[2] or "main"), _unquoted(made[3])
            if schema != "main" or name not in ours or kind not in ("table", "view", "macro"):
                said = (
                    f"comment on {on} {'.'.join(map(identifier, path))} is {literal(text)}"
                    for on, path, text in comments
                    if path[:2] == [schema, name] and kind in ("table", "view")
                )
                found.append(Own(kind, schema, name, sql, tuple(said)))
    waiting = [one for one in found if one.kind in ("view", "macro")]
    found = [one for one in found if one not in waiting]
    while waiting:
        found.append(min(waiting, key=lambda one: sum(map(one.mentions, set(waiting) - {one}))))
        waiting.remove(found[-1])
    return found


def making_room(connection: Connection) -> list[str]:
    """Statements that put `my_` before each name that a new view or macro of ours has."""
    own = own_objects(connection)
    ours = {
        "table": definitions.views(),
        "view": definitions.views(),
        "macro": definitions.all_macros(),
    }
    taken, renamed = {one.name.lower() for one in own}, {}
    for one in own:
        if one.schema == "main" and (name := one.name.lower()) in ours.get(one.kind, ()):
            while name in taken:
                name = f"my_{name}"
            renamed[one] = name
            message = f"This release has its own {one.name}, so {one} is now {name}."
            warnings.warn(message, AlstabWarning, stacklevel=2)
    changed = {one: sql for one in own if (sql := _repointed(one, renamed, own)) != one.sql}
    steps = [f"drop index {one.path}" for one in changed if one.kind == "index"]
    for one, name in renamed.items():
        rename = f"alter {one.kind} {one.path} rename to {name}"
        steps.append(f"drop macro {one.path}" if one.kind == "macro" else rename)
    for one, sql in changed.items():
        with suppress(duckdb.BinderException, duckdb.CatalogException):  # it is broken already
            column(connection, f"describe {one.path}" if one.kind == "view" else "select 1")
            steps.append(
                sql if one.kind == "index" else sql.replace("CREATE", "CREATE OR REPLACE", 1)
            )
            steps += () if one in renamed else one.comments
    return steps


def _repointed(one: Own, renamed: Mapping[Own, str], own: Sequence[Own]) -> str:
    sql = one.sql
    for old, new in renamed.items():
        word, head = _word(old.name), _HEAD.match(sql)
        if old.kind == "macro" or one.kind == "index":
            sql = re.sub(rf"{word}(?= ?\()", new, sql) if one.kind != "table" else sql
        elif one.kind not in ("view", "macro") or not head:
            continue
        elif one == old:
            sql = re.sub(word, new, sql, count=1) if any(map(one.mentions, renamed)) else sql
        elif one.mentions(old):
            # A common table expression stands in for the old name, wherever the query uses it.
            body, stand_in = sql[head.end() :], f"WITH {old.name} AS (FROM main.{new})"
            if one.schema != "main" and any(other[1:3] == (one.schema, old.name) for other in own):
                body = re.sub(rf"\bmain\.{word}", f"main.{new}", body)
            else:
                body = re.sub(rf"\b(\w+\.)?main\.({word})", r"\2", body)
                body = (
                    f"({stand_in} {'FROM' if one.kind == 'view' or head[1] else 'SELECT'} ({body}))"
                )
            sql = head[0] + body
    return sql


def _word(name: str) -> str:
    return rf'(?i:(?<![\w"])"?{re.escape(identifier(name)[1:-1])}"?(?![\w"]))'


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name
