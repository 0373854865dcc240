"""Runs a user's own SQL, which may read the warehouse and do nothing else."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb
from duckdb import Statement, StatementType

from alstab.errors import AlstabError
from alstab.warehouse.file.opening import is_shared
from alstab.warehouse.rows import Connection

_BATCH = 2_048
_EXPLAIN = re.compile(r"\s*explain\s+(analy[sz]e\s+|\([\w\s,]*\))?", re.IGNORECASE)
_QUERY = re.compile(
    r"(\s|\(|--.*\n|/\*(?s:.*?)\*/)*+(select|from|with|pivot\w*|describe|summarize)\b",
    re.IGNORECASE,
)
_TEMPORARY = re.compile(r"(\s|--.*\n)*create\s+(or\s+replace\s+)?temp(orary)?\s", re.IGNORECASE)


@contextmanager
def executed(connection: Connection, sql: str) -> Iterator[Connection]:
    """A read-only `connection` with the last statement's result waiting to be fetched."""
    try:
        if not is_shared(connection):  # the setting would lock the user's own connection for good
            connection.execute("set enable_external_access = false")
        statements = connection.extract_statements(sql.encode(errors="replace").decode())
        if not statements:
            raise AlstabError('The SQL is empty. Try: alstab sql "from ranks"')
        for statement in statements:
            _check(connection, statement)
        for statement in statements:
            connection.execute(statement)
        yield connection
    except duckdb.PermissionException as error:
        raise AlstabError(
            f"{error}\nThis SQL can see only the warehouse. To join it with other files, open it "
            "in DuckDB itself."
        ) from None
    except duckdb.OutOfMemoryException:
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
        "and CREATE TEMP. To save rows, add `--format csv > FILE`; to delete, use `alstab remove`."
    )
