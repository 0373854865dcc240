"""`export`: writes the public views to Parquet or CSV files, a chunk at a time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import duckdb
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from alstab import checks
from alstab.errors import AlstabError, listing
from alstab.queries.user_sql import fetch_rows, forbid_files
from alstab.storage import catalog
from alstab.storage.atomic import atomic_write
from alstab.storage.connect import copy_database, wal_path
from alstab.storage.datasets import dataset_id
from alstab.storage.output_files import save_csv
from alstab.storage.sql import Rows, column, database_path, identifier, literal, scalar, statement
from alstab.storage.store import Store
from alstab.storage.studies import get_study
from alstab.storage.user_objects import list_user_tables
from alstab.upkeep.options import ExportOptions
from alstab.upkeep.status import spool_notes

MOST_UNASKED_PREDICTIONS = 20_000_000

_RAW_DATA_VIEWS = ("attributes", "examples", "example_values")
_ROWS_PER_CHUNK = 1_000_000
_ROWS_PER_GROUP = 250_000
_VIEW_ERRORS = (duckdb.BinderException, duckdb.CatalogException, duckdb.PermissionException)


def export(store: Store, options: ExportOptions) -> Rows:
    """Write one file per view into a folder, and return a row for each file.

    If the folder's name ends in .duckdb, it is instead a file that gets a backup of the whole.
    """
    folder = Path(options.folder).expanduser()
    with store.read() as connection:
        if folder.suffix == ".duckdb":
            rows = _back_up(connection, folder, options)
        else:
            write = _export_training if options.training else _export_views
            rows = write(connection, folder, options)
    rows.notes += spool_notes(store)
    return rows


def _export_views(connection: DuckDBPyConnection, folder: Path, options: ExportOptions) -> Rows:
    views = checks.as_list(options.views)
    known = [*catalog.view_names(), *list_user_tables(connection)]
    for view in views:
        checks.choice("view", view, known)
    filters = _filters(connection, options)
    is_chosen = " and ".join(filters.values()) or "true"
    connection.execute(statement("choose_trees", rows=_ROWS_PER_CHUNK, condition=is_chosen))
    rows = Rows(["view", "row_count", "path"], [])
    paths = {view: folder / f"{quote(view, safe=' ')}.{options.format}" for view in views or known}
    if not views:
        paths = {view: path for view, path in paths.items() if view not in _RAW_DATA_VIEWS}
        rows.notes.append(
            f"Your own rows are written only if --view names them: {listing(_RAW_DATA_VIEWS)}."
        )
    predictions = scalar(connection, "select coalesce(sum(example_count), 0) from chosen_trees")
    if not views and predictions > MOST_UNASKED_PREDICTIONS:
        del paths["predictions"]
        rows.notes.append(
            f"Left out the view predictions, which has {predictions:,} rows. Ask for it with "
            "--view predictions, perhaps for one --dataset."
        )
    forbid_files(connection)  # a view may have come with someone else's warehouse
    _prepare_folder(folder, list(paths.values()), options.replace)
    write = _write_csv if options.format == "csv" else _write_parquet
    for view, path in paths.items():
        try:
            with _writing(path), atomic_write(path) as partial:
                queries = _chunk_queries(connection, view, filters)
                count = write(connection, identifier(view), queries, partial)
        except _VIEW_ERRORS as error:
            rows.notes.append(f"Left out your view {view!r}: {str(error).splitlines()[0]}")
            continue
        rows.records.append({"view": view, "row_count": count, "path": str(path)})
    return rows


def _export_training(connection: DuckDBPyConnection, folder: Path, options: ExportOptions) -> Rows:
    from alstab.upkeep.training_rows import training_files  # which imports the learners

    files = training_files(connection, options)
    _prepare_folder(folder, [folder / name for name in files], options.replace)
    rows = Rows(["row_count", "path"], [])
    for name, write in files.items():
        path = folder / name
        with _writing(path), atomic_write(path) as partial:
            rows.records.append({"row_count": write(partial), "path": str(path)})
    return rows


def _back_up(connection: DuckDBPyConnection, path: Path, options: ExportOptions) -> Rows:
    named = [*checks.as_list(options.views), *checks.as_list(options.datasets)]
    if named or options.study is not None or options.training:
        raise AlstabError("A backup is of the whole. Leave out the options that narrow it.")
    if path.is_dir() or (path.exists() and path.samefile(database_path(connection))):
        raise AlstabError(f"{path} is a folder, or is this warehouse. Name another file.")
    _prepare_folder(path.parent, [path], options.replace)
    copy_database(connection, path)
    wal_path(path).unlink(missing_ok=True)  # of a file that it has replaced
    return Rows(["path"], [{"path": str(path)}])


def _filters(connection: DuckDBPyConnection, options: ExportOptions) -> dict[str, str]:
    """Map each column that the export is filtered on to its SQL condition."""
    filters = {}
    if options.study is not None:
        filters["study"] = f"study = {literal(get_study(connection, options.study).name)}"
    if datasets := checks.as_list(options.datasets):
        imported = column(connection, "select distinct dataset from stored_imported_scores")
        for name in datasets:
            if name not in imported:
                dataset_id(connection, name)
        filters["dataset"] = f"dataset in ({', '.join(map(literal, datasets))})"
    return filters


def _chunk_queries(
    connection: DuckDBPyConnection, view: str, filters: dict[str, str]
) -> Iterator[str]:
    """Yield queries that together give a view's rows. Run each before asking for the next.

    Views of regions come in chunks, since one query would hold all the regions in memory. DuckDB
    cannot pass a condition through a tree's list of regions, so a temporary table of the chunk's
    regions hides the others.
    """
    is_users, view = view not in catalog.view_names(), identifier(view)
    columns = column(connection, f"describe {view}")
    if is_users or "region_id" not in columns:
        conditions = [condition for name, condition in filters.items() if name in columns]
        if "study" in filters and "dataset" in columns and "study" not in columns:
            conditions.append(f"dataset in (select dataset from series where {filters['study']})")
        yield f"from {view} where {' and '.join(conditions) or 'true'}"
    elif "tree_id" not in columns:
        leaves = "select unnest(region_ids) from stored_trees join chosen_trees using (tree_id)"
        yield f"from {view}" + (f" where region_id in ({leaves})" if filters else "")
    else:
        chunk = "piece_of_examples" if "example" in columns else "piece_of_leaves"
        chosen = " and tree_id in (select tree_id from chosen_trees)" if filters else ""
        database = identifier(scalar(connection, "select current_database()"))
        try:
            for first, last, low, high in connection.execute(
                "select min(tree_id), max(tree_id), min(first_region), max(last_region)"
                f" from chosen_trees group by {chunk} order by {chunk}"
            ).fetchall():
                connection.execute(
                    f"create or replace temporary table stored_regions as from {database}.main"
                    f".stored_regions where region_id between {low or 0} and {high or 0}"
                )
                yield f"from {view} where tree_id between {first} and {last}{chosen}"
        finally:
            connection.execute("drop table if exists temp.stored_regions")


def _prepare_folder(folder: Path, paths: Sequence[Path], replace: bool) -> None:
    if not replace and (taken := [path.name for path in paths if path.exists()]):
        raise AlstabError(
            f"{folder} already has {listing(taken)}. Choose another name, or pass --replace."
        )
    if folder.is_file():
        raise AlstabError(f"{folder} is a file. Name a folder, which gets one file for each view.")
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AlstabError(
            f"Could not write {path}: {error.strerror or error}. Put that right, or export "
            "elsewhere."
        ) from None


def _write_parquet(
    connection: DuckDBPyConnection, view: str, queries: Iterable[str], path: Path
) -> int:
    schema = connection.sql(f"from {view} limit 0").to_arrow_table().schema
    count = 0
    with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for query in queries:
            for batch in connection.sql(query).to_arrow_reader(_ROWS_PER_GROUP):
                writer.write_batch(batch)
                count += len(batch)
    return count


def _write_csv(
    connection: DuckDBPyConnection, view: str, queries: Iterable[str], path: Path
) -> int:
    rows = (row for query in queries for row in fetch_rows(connection.execute(query)))
    return save_csv(path, column(connection, f"describe {view}"), rows)
