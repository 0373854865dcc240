"""Copies what only `other` has. Datasets, studies and series are matched by name."""

from alstab.schema import MODEL_STUDY
from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.sql import statement
from alstab.warehouse.storing.inserts import (
    declared_tables,
    next_id,
    shifted_ids,
    tables_of,
    unique_keys,
)
from alstab.warehouse.storing.scoring import CACHES

# For each kind of id, the temporary table that has its value here and its `other_id`.
_PAIRS = {"dataset_id": "dataset_pairs", "study_id": "study_pairs", "series_id": "series_pairs"}


def copy_named(connection: Connection) -> None:
    """Copy the new datasets and studies, and pair the series of the two files."""
    for register, key in (("stored_datasets", "dataset_id"), ("stored_studies", "study_id")):
        _pair(connection, register, key, f"from other.{register}")
        _copy_missing(connection, register)
    connection.execute(
        f"insert into study_pairs (study_id, other_id) values ({MODEL_STUDY}, {MODEL_STUDY})"
    )
    for table in sorted({*tables_of("stored_datasets")} - {"stored_series", "stored_splits"}):
        _copy(connection, table, "dataset_id in (select other_id from dataset_pairs where is_new)")
    connection.execute(statement("widen_datasets"))
    _pair(connection, "stored_series", "series_id", _renumbered("stored_series", "series_id"))


def copy_results(connection: Connection) -> None:
    """Copy the series, and all that they and their studies own. This fills `new_units`."""
    for table in sorted({*tables_of("stored_studies")} - {"stored_series"}):
        _copy_missing(connection, table)
    connection.execute(statement("copy_series"))
    is_new = "(series_id, run) in (select other_id, run from new_units)"
    shifts = {}
    for counter, key in (("trees", "tree_id"), ("regions", "region_id")):
        first = scalar(connection, f"select min({key}) from other.stored_{counter} where {is_new}")
        shifts[counter] = next_id(connection, f"stored_{counter}", key) - (first or 0)
    for table in (*tables_of("stored_units"), "stored_units"):
        _copy(connection, table, is_new, **shifted_ids(table, shifts))
    _copy_missing(connection, "stored_failures")
    connection.execute(
        "delete from stored_failures"
        " where (series_id, run) in (select series_id, run from stored_units)"
    )
    # Where the other's scores cover more runs, they are those that this file would compute.
    connection.execute(statement("further_series"))
    for cache in CACHES:
        connection.execute(
            f"delete from {cache} where series_id in (select series_id from further_pairs)"
        )
        _copy(connection, cache, "series_id in (select other_id from further_pairs)")


def copy_models(connection: Connection) -> int:
    """Copy the new versions and evaluations, and return how many versions are new."""
    count = "select count(*) from stored_models"
    before = scalar(connection, count)
    for table in ("stored_models", *tables_of("stored_models")):
        columns = declared_tables()[table].columns
        _copy_missing(
            connection, table, [k for k in ("model", "version", "digest") if k in columns]
        )
    return int(scalar(connection, count) - before)


def _pair(connection: Connection, table: str, key: str, theirs: str) -> None:
    """Make a table of their rows, each with its id here, its `other_id` and whether it `is_new`."""
    last = next_id(connection, table, key) - 1
    connection.execute(
        f"""
        create or replace temporary table {_PAIRS[key]} as
        select
            b.* replace (coalesce(
                a.{key}, {last} + count(*) filter (a.{key} is null) over (order by b.{key})
            ) as {key}),
            b.{key} as other_id,
            a.{key} is null as is_new
        from ({theirs}) as b
        left join {table} as a on {_is_same_row(unique_keys(table)[0])}
        """
    )


def _renumbered(table: str, unpaired: str = "", where: str = "true", **replaced: str) -> str:
    """Return a query for the other file's rows of a table, under this file's ids."""
    for key, pairs in _PAIRS.items():
        if key != unpaired and key in declared_tables()[table].columns:
            replaced[key] = f"(select map(list(other_id), list({key})) from {pairs})[t.{key}]"
    changes = ", ".join(f"{sql} as {name}" for name, sql in replaced.items())
    columns = f"t.* replace ({changes})" if changes else "t.*"
    return f"select {columns} from (from other.{table} where {where}) as t"


def _copy(connection: Connection, table: str, where: str, **replaced: str) -> None:
    connection.execute(f"insert into {table} by name {_renumbered(table, '', where, **replaced)}")


def _copy_missing(connection: Connection, table: str, key: list[str] | None = None) -> None:
    """Copy the rows whose key is not here yet. Where both files have one, ours stands."""
    connection.execute(
        f"insert into {table} by name select b.* from ({_renumbered(table)}) as b"
        f" anti join {table} as a on {_is_same_row(key or unique_keys(table)[0])}"
    )


def _is_same_row(key: list[str]) -> str:
    return " and ".join(f"a.{name} is not distinct from b.{name}" for name in key)
