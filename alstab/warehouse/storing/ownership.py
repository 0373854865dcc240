"""Which tables belong to a series, a study or a dataset, and deleting one with all that it owns.

The columns say so: a table belongs to the first of those that it has the key of.
"""

from alstab.errors import AlstabError
from alstab.warehouse.file.own_objects import our_tables
from alstab.warehouse.rows import Connection, column
from alstab.warehouse.sql import literal, statement
from alstab.warehouse.storing.studies import REDO

_REGISTERS = {
    "series_id": "stored_series",
    "study_id": "stored_studies",
    "dataset_id": "stored_datasets",
}


def tables_with(name: str) -> list[str]:
    return [table for table, columns in our_tables().items() if name in columns]


def owned_tables(key: str) -> list[str]:
    """Those with this key and none of the others, and last the table that lists the owners."""
    others = {table for other in _REGISTERS if other != key for table in tables_with(other)}
    taken = {*others, *_REGISTERS.values()}
    return [*(name for name in tables_with(key) if name not in taken), _REGISTERS[key]]


def unit_tables() -> list[str]:
    """Those that hold what a run computed."""
    return [name for name in tables_with("run") if name not in ("stored_failures", "stored_units")]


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


def tidy_redos(connection: Connection) -> None:
    """An unfinished redo keeps only the methods that it has series of, and goes with the last."""
    for study_id in column(connection, statement("narrow_redos", redo=literal(REDO))):
        remove_study(connection, study_id)


def _delete(connection: Connection, key: str, test: str) -> None:
    for table in owned_tables(key):
        connection.execute(f"delete from {table} where {key} {test}")
