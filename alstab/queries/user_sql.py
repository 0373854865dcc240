"""Runs a user's own SQL, which may read the warehouse and do nothing else."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection, Statement, StatementType

from alstab.data.options import Source
from alstab.errors import AlstabError
from alstab.queries.selection import choose_names
from alstab.storage import catalog
from alstab.storage.connect import is_shared
from alstab.storage.sql import column, identifier, literal, scalar, statement
from alstab.storage.store import Store
from alstab.storage.user_objects import list_user_tables
from alstab.terminal import stop_spinner

_FETCHED_ROWS = 2_048
# The macros that docs/sql.md describes, and then those that --show-sql prints. Others stay
# defined, since a user's view may call them.
_PUBLIC_MACROS = """
    agreement changed_rules class_curves_in class_scores_in curves_at evaluated_rules friedman_of
    nemenyi_of ranks_of region_recurrence region_stability rules_at scores_at shared_regions
    overlap_curves overlap_scores stability_of suggest_rounds wilcoxon_of

    class_curves class_scores comparison_of counted_verdicts differences_of efficiency_of
    ensemble_scores fold_means_of fold_rope_of fold_statistics_of fold_tests_of holm_pairs
    intelligibility_of judged_claims nemenyi_pairs null_checks pair_checks poster_checks rank_checks
    rank_z_tests ranked_scores ranking_of region_curves region_scores rejections_of score_checks
    series_among series_curves series_drivers series_rules series_scores series_split_usage sides_of
    signed_rank_rope_of summaries_of timing_scores verdict_of verdicts_of
""".split()  # noqa: SIM905
_EXPLAIN = re.compile(r"\s*explain\s+(analy[sz]e\s+|\([\w\s,]*\))?", re.IGNORECASE)
_QUERY = re.compile(
    r"(\s|\(|--.*\n|/\*(?s:.*?)\*/)*+(select|from|with|pivot\w*|describe|summarize)\b",
    re.IGNORECASE,
)
_TEMPORARY = re.compile(r"(\s|--.*\n)*create\s+(or\s+replace\s+)?temp(orary)?\s", re.IGNORECASE)


@contextmanager
def run_user_sql(
    store: Store,
    query: str | None,
    params: Mapping[str, Any],
    tables: Mapping[str, Source],
    save: str | None,
    describe: str | None,
    replace: bool,
) -> Iterator[DuckDBPyConnection]:
    """Save or run a query, or list the views, and yield the result before it is fetched."""
    if save is not None and (query is None or params or tables):
        raise AlstabError("--save needs a query that stands alone, with no --param or --with.")
    if query is not None and describe is not None:
        raise AlstabError("Give a query or --describe, and not both.")
    if tables:
        from alstab.data.load import side_table

        tables = {name: side_table(source) for name, source in tables.items()}
    if query is not None and save is not None:
        with store.write() as connection, _user_errors():
            _save_view(connection, save, query, replace)
    with store.read() as connection, _user_errors():
        query = _catalogue_sql(connection, describe) if query is None else query
        _execute(connection, query, params, tables)
        stop_spinner()  # the caller may print rows as it fetches them
        yield connection


def forbid_files(connection: DuckDBPyConnection) -> None:
    """Keep SQL on this connection from reading or writing any file but the warehouse."""
    if not is_shared(connection):  # the setting would lock the user's own connection for good
        connection.execute("set enable_external_access = false")


def fetch_rows(result: DuckDBPyConnection) -> Iterator[tuple[Any, ...]]:
    """Yield the rows of a result, without holding them all."""
    while batch := result.fetchmany(_FETCHED_ROWS):
        yield from batch


def _execute(
    connection: DuckDBPyConnection, sql: str, params: Mapping[str, Any], tables: Mapping[str, Any]
) -> None:
    """Run a user's SQL, and leave the last result waiting to be fetched.

    `params` fill in each `$name`, and `tables` are data frames that it can read by name.
    """
    for name, table in tables.items():
        _require_free_name(connection, name, "--with", may_replace=False)
        connection.register(name, table)
    queries = _parse(connection, sql)
    for query in queries:
        _require_read_only(connection, query)
    wanted = {name for query in queries for name in query.named_parameters}
    if name := min(wanted - params.keys(), default=""):
        raise AlstabError(f"The SQL has ${name}. Give its value: --param {name}=VALUE.")
    if unused := sorted(params.keys() - wanted):
        raise AlstabError(
            f"The SQL has no ${unused[0]}. In a shell, put it in single quotes, or write "
            f"\\${unused[0]}."
        )
    for query in queries:
        if query.named_parameters:
            connection.execute(query, {name: params[name] for name in query.named_parameters})
        else:
            connection.execute(query)  # even empty parameters make DuckDB import pandas


def _save_view(connection: DuckDBPyConnection, name: str, sql: str, replace: bool) -> None:
    """Store a query as a view of the user's own."""
    _require_free_name(connection, name, "--save", may_replace=True)
    query, *more = _parse(connection, sql)
    if more or query.type != StatementType.SELECT or query.named_parameters:
        raise AlstabError(
            "--save keeps one SELECT, which has no $parameter and no PIVOT without IN."
        )
    defined = statement("view_text", name=literal(name))
    before = scalar(connection, defined)
    connection.execute(f"create or replace view {identifier(name)} as {query.query}")
    if not replace and before not in (None, scalar(connection, defined)):
        raise AlstabError(f"You have another view {name!r}. Choose a new name, or pass --replace.")
    connection.execute(f"from {identifier(name)} limit 0")  # fails if it refers to itself


def _catalogue_sql(connection: DuckDBPyConnection, view: str | None) -> str:
    """A query that lists the views and public macros, or the columns of one view."""
    own = list_user_tables(connection)
    if view is not None:
        choose_names("view", view, [*catalog.view_names(), *own])
        return (
            'select column_name as "column", data_type as type, comment as meaning'
            f" from duckdb_columns() where table_name = {literal(view)}"
            " and database_name = current_database() order by column_index"
        )
    macros = [
        [f"{name}({parameters})", meaning]
        for name, (parameters, meaning) in catalog.public_macros().items()
        if name in _PUBLIC_MACROS
    ]
    return statement(
        "catalogue", views=literal(catalog.view_names()), own=literal(own), macros=literal(macros)
    )


def _parse(connection: DuckDBPyConnection, sql: str) -> list[Statement]:
    forbid_files(connection)
    if not (statements := connection.extract_statements(sql.encode(errors="replace").decode())):
        raise AlstabError('The SQL is empty. Try: alstab sql "from ranks"')
    return statements


def _require_free_name(
    connection: DuckDBPyConnection, name: str, flag: str, *, may_replace: bool
) -> None:
    """Refuse a name that is ours or is a table's, and without `may_replace` that of any view."""
    sql = "select lower(table_name) from information_schema.tables where table_schema = 'main'"
    taken = column(connection, f"{sql} and table_type <> 'VIEW'" if may_replace else sql)
    is_reserved = not name.strip() or name.lower().startswith(("stored_", "cached_"))
    if is_reserved or name.lower() in (*taken, *catalog.view_names()):
        raise AlstabError(f"The name {name!r} is taken, or blank. Give {flag} another.")


@contextmanager
def _user_errors() -> Iterator[None]:
    """Report DuckDB's errors as faults in the user's SQL."""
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


def _require_read_only(connection: DuckDBPyConnection, parsed: Statement) -> None:
    # A read-only connection is not enough: COPY may still write over the warehouse's own file.
    if parsed.type == StatementType.SELECT:
        return
    # PIVOT first makes a temporary type: DuckDB 1.5 in a statement of no text, and DuckDB 2
    # within a MULTI, which hides the type of the statement round it.
    is_multi = parsed.type == StatementType.MULTI
    if is_multi and _QUERY.match(parsed.query):
        return
    if (is_multi or parsed.type == StatementType.CREATE) and (
        not parsed.query or _TEMPORARY.match(parsed.query)
    ):
        return
    if found := _EXPLAIN.match(parsed.query):
        for explained in connection.extract_statements(parsed.query[found.end() :]):
            _require_read_only(connection, explained)
        return
    raise AlstabError(
        "Only SQL that reads is allowed: SELECT, FROM, PIVOT, DESCRIBE, SHOW, SUMMARIZE, EXPLAIN "
        "and CREATE TEMP. To keep a view, pass --save NAME; to save rows, add `--format csv > "
        "FILE`; to delete, use `alstab remove`."
    )
