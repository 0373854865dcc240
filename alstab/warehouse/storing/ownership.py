"""Which tables belong to a series, a study or a dataset, and deleting one with all that it owns.

The columns say so: a table belongs to the first of those that it has the key of.
"""

from alstab.errors import AlstabError
from alstab.warehouse.rows import Connection, column

_REGISTERS = {
    "series_id": "stored_series",
    "study_id": "stored_studies",
    "dataset_id": "stored_datasets",
}


def _tables_with(connection: Connection, name: str) -> list[str]:
    return column(
        connection,
        f"select table_name from duckdb_columns() where column_name = '{name}'"
        " and database_name = current_database() and schema_name = 'main'"
        " and table_name similar to '(stored|cached)_[a-z_]+' order by all",
    )


def owned_tables(connection: Connection, key: str) -> list[str]:
    """Those with this key and none of the others, and last the table that lists the owners."""
    others = {
        table for other in _REGISTERS if other != key for table in _tables_with(connection, other)
    }
    taken = {*others, *_REGISTERS.values()}
    return [*(name for name in _tables_with(connection, key) if name not in taken), _REGISTERS[key]]


def unit_tables(connection: Connection) -> list[str]:
    """Those that hold what a run computed."""
    logs = ("stored_failures", "stored_units")
    return [name for name in _tables_with(connection, "run") if name not in logs]


def remove_series(connection: Connection, condition: str) -> None:
    """Delete the series that meet a condition on `stored_series`, with their results."""
    _delete(connection, "series_id", f"in (select series_id from stored_series where {condition})")


def remove_results(connection: Connection, condition: str) -> None:
    """Delete the series and splits that meet a condition on `study_id` and `dataset_id`."""
    remove_series(connection, condition)
    connection.execute(f"delete from stored_splits where {condition}")


def require_no_model(connection: Connection, dataset_id: int) -> None:
    for name, model in connection.execute(
        "select name, model from stored_datasets join stored_models on list_contains(batches, name)"
        f" where dataset_id = {dataset_id} limit 1"
    ).fetchall():
        raise AlstabError(
            f"The model {model!r} has learnt from {name!r}, and needs it for its next update. They "
            f"go together, by `alstab remove --model`."
        )


def remove_dataset(connection: Connection, dataset_id: int) -> None:
    require_no_model(connection, dataset_id)
    remove_results(connection, f"dataset_id = {dataset_id}")
    _delete(connection, "dataset_id", f"= {dataset_id}")


def remove_study(connection: Connection, study_id: int) -> None:
    remove_results(connection, f"study_id = {study_id}")
    _delete(connection, "study_id", f"= {study_id}")


def _delete(connection: Connection, key: str, test: str) -> None:
    for table in owned_tables(connection, key):
        connection.execute(f"delete from {table} where {key} {test}")
