"""Finds the tables, views, macros and other objects that a user has made in a warehouse."""

import re
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import duckdb
from duckdb import DuckDBPyConnection

from alstab.errors import AlstabWarning
from alstab.storage import catalog
from alstab.storage.sql import column, identifier, literal, scalar, statement
from alstab.storage.write import declared_tables

_NAME = r'(?:"(?:[^"]|"")*"|\w+)'
_CREATE = re.compile(rf"CREATE (?:UNIQUE )?(\w+) (?:({_NAME})\.)?({_NAME})")
# The part of a CREATE statement that comes before the body of a view or a macro.
_HEAD = re.compile(r"""(?:"[^"]*"|'[^']*'|[^"'])*? AS (TABLE )?""")


class UserObject(NamedTuple):
    """One object of the user's, with the statement that creates it."""

    kind: str
    schema: str
    name: str
    sql: str
    comments: tuple[str, ...] = ()  # COMMENT ON statements

    @property
    def path(self) -> str:
        """The qualified name, quoted for SQL."""
        return f"{identifier(self.schema)}.{identifier(self.name)}"

    @property
    def title(self) -> str:
        """The name for messages."""
        return self.name if self.schema == "main" else f"{self.schema}.{self.name}"

    def __str__(self) -> str:
        return f"your {self.kind} {self.title!r}"

    def mentions(self, other: "UserObject") -> bool:
        """Tell whether this object's SQL appears to use the other."""
        word = _name_pattern(other.name)
        as_table = rf"(FROM|JOIN|FROM .*,) (\w+\.)*{word}|'{word}'"
        use = rf"{word} ?\(" if other.kind == "macro" else as_table
        return bool(re.search(use, _CREATE.sub("", self.sql, 1), re.DOTALL))


def list_user_tables(connection: DuckDBPyConnection) -> list[str]:
    """List the names of the user's tables and views in the main schema."""
    listed = "select table_name from information_schema.tables where table_schema = 'main'"
    names = column(connection, f"{listed} and table_catalog = current_database()")
    return sorted(set(names) - _our_names(connection))


def list_user_objects(connection: DuckDBPyConnection) -> list[UserObject]:
    """List the user's objects, each after those that it needs. This fails in a transaction."""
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
    for parsed in connection.extract_statements(script):
        if not (match := _CREATE.match(sql := parsed.query.strip().rstrip(";"))):
            continue
        kind, schema, name = match[1].lower(), _unquote(match[2] or "main"), _unquote(match[3])
        if schema == "main" and name in ours and kind in ("table", "view", "macro"):
            continue
        its_comments = tuple(
            f"comment on {target} {'.'.join(map(identifier, path))} is {literal(text)}"
            for target, path, text in comments
            if path[:2] == [schema, name] and kind in ("table", "view")
        )
        found.append(UserObject(kind, schema, name, sql, its_comments))
    return _in_dependency_order(found)


def resolve_name_clashes(connection: DuckDBPyConnection) -> list[str]:
    """Return the SQL that renames each user object whose name this release needs for itself.

    Such a name gets `my_` before it, and the user's other objects are rewritten to follow it.
    """
    own = list_user_objects(connection)
    views = catalog.view_names()
    ours = {"table": views, "view": views, "macro": catalog.macro_names()}
    taken, renamed = {one.name.lower() for one in own}, {}
    for one in own:
        if one.schema == "main" and (name := one.name.lower()) in ours.get(one.kind, ()):
            while name in taken:
                name = f"my_{name}"
            renamed[one] = name
            message = f"This release has its own {one.name}, so {one} is now {name}."
            warnings.warn(message, AlstabWarning, stacklevel=2)
    changed = {
        one: sql for one in own if (sql := _rewrite_references(one, renamed, own)) != one.sql
    }
    steps = [f"drop index {one.path}" for one in changed if one.kind == "index"]
    for one, name in renamed.items():
        rename = f"alter {one.kind} {one.path} rename to {name}"
        steps.append(f"drop macro {one.path}" if one.kind == "macro" else rename)
    for one, sql in changed.items():
        if one.kind == "view" and _is_broken(connection, one):
            continue
        steps.append(sql if one.kind == "index" else sql.replace("CREATE", "CREATE OR REPLACE", 1))
        if one not in renamed:
            steps += one.comments
    return steps


def _our_names(connection: DuckDBPyConnection) -> set[str]:
    return {"alembic_version", *declared_tables(), *catalog.own_names(connection)}


def _in_dependency_order(objects: Sequence[UserObject]) -> list[UserObject]:
    """DuckDB's export orders everything but views and macros, whose dependencies it ignores."""
    waiting = [one for one in objects if one.kind in ("view", "macro")]
    ordered = [one for one in objects if one not in waiting]
    while waiting:
        ordered.append(min(waiting, key=lambda one: sum(map(one.mentions, set(waiting) - {one}))))
        waiting.remove(ordered[-1])
    return ordered


def _is_broken(connection: DuckDBPyConnection, view: UserObject) -> bool:
    try:
        column(connection, f"describe {view.path}")
    except (duckdb.BinderException, duckdb.CatalogException):
        return True
    return False


def _rewrite_references(
    one: UserObject, renamed: Mapping[UserObject, str], own: Sequence[UserObject]
) -> str:
    """Return an object's CREATE statement, with the new names of the objects that it uses."""
    sql = one.sql
    for old, new in renamed.items():
        word, head = _name_pattern(old.name), _HEAD.match(sql)
        if old.kind == "macro" or one.kind == "index":
            sql = re.sub(rf"{word}(?= ?\()", new, sql) if one.kind != "table" else sql
        elif one.kind not in ("view", "macro") or not head:
            continue
        elif one == old:
            sql = re.sub(word, new, sql, count=1) if any(map(one.mentions, renamed)) else sql
        elif one.mentions(old):
            body = sql[head.end() :]
            is_shadowed = one.schema != "main" and any(
                (other.schema, other.name) == (one.schema, old.name) for other in own
            )
            if is_shadowed:  # the bare name means an object of its own schema
                body = re.sub(rf"\bmain\.{word}", f"main.{new}", body)
            else:  # a common table expression stands in for the old name, wherever it is used
                body = re.sub(rf"\b(\w+\.)?main\.({word})", r"\2", body)
                keyword = "FROM" if one.kind == "view" or head[1] else "SELECT"
                body = f"(WITH {old.name} AS (FROM main.{new}) {keyword} ({body}))"
            sql = head[0] + body
    return sql


def _name_pattern(name: str) -> str:
    """Return a regular expression for a whole SQL name, quoted or not, in any case."""
    return rf'(?i:(?<![\w"])"?{re.escape(identifier(name)[1:-1])}"?(?![\w"]))'


def _unquote(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name
