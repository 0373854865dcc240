"""Deletes a dataset or a study, with everything that was computed from it."""

from alstab.warehouse.rows import Connection
from alstab.warehouse.scoring import CACHES

UNIT_TABLES = ("stored_folds", "stored_regions", "stored_trees", "stored_trial_folds")
# In each of these, the last table owns the rows of the others.
SERIES_TABLES = (*CACHES, *UNIT_TABLES, "stored_failures", "stored_units", "stored_series")
STUDY_TABLES = ("stored_imported_scores", "stored_studies")
DATASET_TABLES = ("stored_attributes", "stored_labels", "stored_values", "stored_datasets")


def remove_series(connection: Connection, condition: str) -> None:
    """Delete the series that meet a condition on `stored_series`, with their results."""
    for table in SERIES_TABLES:
        connection.execute(
            f"delete from {table}"
            f" where series_id in (select series_id from stored_series where {condition})"
        )


def remove_results(connection: Connection, condition: str) -> None:
    """Delete the series and splits that meet a condition on `study_id` and `dataset_id`."""
    remove_series(connection, condition)
    connection.execute(f"delete from stored_splits where {condition}")


def remove_dataset(connection: Connection, dataset_id: int) -> None:
    remove_results(connection, f"dataset_id = {dataset_id}")
    for table in DATASET_TABLES:
        connection.execute(f"delete from {table} where dataset_id = {dataset_id}")


def remove_study(connection: Connection, study_id: int) -> None:
    remove_results(connection, f"study_id = {study_id}")
    for table in STUDY_TABLES:
        connection.execute(f"delete from {table} where study_id = {study_id}")
