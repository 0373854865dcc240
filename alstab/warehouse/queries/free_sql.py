"""Runs a user's own SQL, which may read the warehouse and do nothing else."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import duckdb
from duckdb import Statement, StatementType

from alstab.errors import AlstabError
from alstab.warehouse.file import definitions
from alstab.warehouse.file.opening import is_shared
from alstab.warehouse.file.own_objects import own_tables
from alstab.warehouse.queries.arguments import choose_names
from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.sql import identifier, literal
from alstab.warehouse.sql import statement as statement_called

_BATCH = 2_048
_EXPLAIN = re.compile(r"\s*explain\s+(analy[sz]e\s+|\([\w\s,]*\))?", re.IGNORECASE)
_QUERY = re.compile(
    r"(\s|\(|--.*\n|/\*(?s:.*?)\*/)*+(select|from|with|pivot\w*|describe|summarize)\b",
    re.IGNORECASE,
)
_TEMPORARY = re.compile(r"(\s|--.*\n)*create\s+(or\s+replace\s+)?temp(orary)?\s", re.IGNORECASE)


def forbid_files(connection: Connection) -> None:
    if not is_shared(connection):  # the setting would lock the user's own connection for good
        connection.execute("set enable_external_access = false")


@contextmanager
def executed(
    connection: Connection, sql: str, params: Mapping[str, Any] = {}, tables: Mapping[str, Any] = {}
) -> Iterator[Connection]:
    """A read-only `connection` with the last statement's result waiting to be fetched."""
    with _explained():
        for name, table in tables.items():
            _require_free(connection, name, "--with", may_replace=False)
            connection.register(name, table)
        statements = _statements(connection, sql)
        for statement in statements:
            _check(connection, statement)
        wanted = {name for statement in statements for name in statement.named_parameters}
        if lacking := sorted(wanted - params.keys()):
            raise AlstabError(
                f"The SQL has ${lacking[0]}. Give its value: --param {lacking[0]}=VALUE."
            )
        if unused := sorted(params.keys() - wanted):
            raise AlstabError(
                f"The SQL has no ${unused[0]}. In a shell, put it in single quotes, or write "
                f"\\${unused[0]}."
            )
        for statement in statements:
            own = {name: params[name] for name in statement.named_parameters}
            connection.execute(statement, *[own] * bool(own))
        yield connection


def save(connection: Connection, name: str, sql: str, replace: bool) -> None:
    """As the user's own view."""
    with _explained():
        _require_free(connection, name, "--save", may_replace=True)
        query, *more = _statements(connection, sql)
        if more or query.type != StatementType.SELECT or query.named_parameters:
            raise AlstabError(
                "--save keeps one SELECT, which has no $parameter and no PIVOT without IN."
            )
        defined = statement_called("view_text", name=literal(name))
        before = scalar(connection, defined)
        connection.execute(f"create or replace view {identifier(name)} as {query.query}")
        if not replace and before not in (None, scalar(connection, defined)):
            raise AlstabError(
                f"You have another view {name!r}. Choose a new name, or pass --replace."
            )
        connection.execute(f"from {identifier(name)} limit 0")  # it may not need itself


def catalogue(connection: Connection, view: str | None) -> str:
    """The query that lists the public names, or one view's columns."""
    own = own_tables(connection)
    if view is not None:
        choose_names("view", view, [*definitions.views(), *own])
        return (
            'select column_name as "column", data_type as type, comment as meaning'
            " from duckdb_columns()"
            f" where table_name = {literal(view)} and database_name = current_database() order by "
            "column_index"
        )
    macros = [
        [f"{name}({takes})", line] for name, (takes, line) in sorted(definitions.macros().items())
    ]
    return statement_called(
        "catalogue", views=literal(definitions.views()), own=literal(own), macros=literal(macros)
    )


def _statements(connection: Connection, sql: str) -> list[Statement]:
    forbid_files(connection)
    if not (statements := connection.extract_statements(sql.encode(errors="replace").decode())):
        raise AlstabError('The SQL is empty. Try: alstab sql "from ranks"')
    return statements


def _require_free(connection: Connection, name: str, flag: str, *, may_replace: bool) -> None:
    kinds = dict(
        connection.execute(
            "select lower(table_name), table_type from information_schema.tables"
            " where table_schema = 'main'"
        ).fetchall()
    )
    is_ours = name.lower() in definitions.views() or name.lower().startswith(("stored_", "cached_"))
    if (
        not name.strip()
        or is_ours
        or kinds.get(name.lower()) not in (None, "VIEW" if may_replace else None)
    ):
        raise AlstabError(f"The name {name!r} is taken, or blank. Give {flag} another.")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except duckdb.PermissionException as error:
        raise AlstabError(
            f"{error}\nThis SQL can see only the warehouse. To join it with a file, pass --with "
            "NAME=FILE."
        ) from None
    except (duckdb.OutOfMemoryException, duckdb.InterruptException):
        raise
    except duckdb.Error as error:
        raise AlstabError(str(error)) from None


def stream(result: Connection) -> Iterator[tuple[Any, ...]]:
    """The rows of a result, without holding them all."""
    while batch := result.fetchmany(_BATCH):
        yield from batch


def _check(connection: Connection, statement: Statement) -> None:
    # A read-only connection is not enough: COPY may still write over the warehouse's own file.
    if statement.type == StatementType.SELECT:
        return
    # PIVOT first makes a temporary type: DuckDB 1.5 in a statement of no text, and DuckDB 2
    # within a MULTI, which hides the type of the statement round it.
    is_multi = statement.type == StatementType.MULTI
    if is_multi and _QUERY.match(statement.query):
        return
    if (is_multi or statement.type == StatementType.CREATE) and (
        not statement.query or _TEMPORARY.match(statement.query)
    ):
        return
    if found := _EXPLAIN.match(statement.query):
        for explained in connection.extract_statements(statement.query[found.end() :]):
            _check(connection, explained)
        return
    raise AlstabError(
        "Only SQL that reads is allowed: SELECT, FROM, PIVOT, DESCRIBE, SHOW, SUMMARIZE, EXPLAIN "
        "and CREATE TEMP. To keep a view, pass --save NAME; to save rows, add `--format csv > "
        "FILE`; to delete, use `alstab remove`."
    )
