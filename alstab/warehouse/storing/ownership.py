"""Deletes a series, a study or a dataset with all that it owns."""

from alstab.errors import AlstabError
from alstab.warehouse.rows import Connection, column
from alstab.warehouse.sql import literal, statement
from alstab.warehouse.storing.inserts import delete_rows
from alstab.warehouse.storing.studies import REDO


def remove_series(connection: Connection, condition: str) -> None:
    """Delete the series that meet a condition on `stored_series`, with their results."""
    delete_rows(connection, "stored_series", condition)


def remove_results(connection: Connection, condition: str) -> None:
    """Delete the series and splits that meet a condition on their study, dataset or split."""
    remove_series(connection, condition)
    delete_rows(connection, "stored_splits", condition)


def require_no_model(connection: Connection, dataset_id: int) -> None:
    """Raise AlstabError if the dataset is a batch that some model has learnt from."""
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
    delete_rows(connection, "stored_datasets", f"dataset_id = {dataset_id}")


def remove_study(connection: Connection, study_id: int) -> None:
    delete_rows(connection, "stored_studies", f"study_id = {study_id}")


def tidy_redos(connection: Connection) -> None:
    """Narrow each unfinished redo to the methods that it still has series of, or delete it."""
    for study_id in column(connection, statement("narrow_redos", redo=literal(REDO))):
        remove_study(connection, study_id)
