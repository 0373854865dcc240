"""Stands in for the keys that the bulk tables go without, and finds rows that are missing."""

from collections.abc import Iterator

from alstab.warehouse.rows import Connection
from alstab.warehouse.sql import statement
from alstab.warehouse.storing.datasets import load_dataset
from alstab.warehouse.storing.ownership import owned_tables, unit_tables
from alstab.warehouse.upkeep.checking.problem import Problem, problems_of

_STATISTIC = "series_id, statistic, measure, epsilon"
_KEYS = [
    ("cached_curves", f"{_STATISTIC}, iteration"),
    ("cached_fold_errors", "series_id, scheme, repetition, fold"),
    ("cached_fold_scores", "series_id, scheme, repetition, fold, statistic"),
    ("cached_scores", _STATISTIC),
    ("stored_attributes", "dataset_id, position"),
    ("stored_datasets", "name"),
    ("stored_documents", "series_id, run"),
    ("stored_failures", "series_id, run"),
    ("stored_folds", "series_id, run"),
    ("stored_imported_scores", "study_id, dataset, method, repetition, fold"),
    ("stored_labels", "dataset_id, example"),
    ("stored_methods", "study_id, kind, method"),
    ("stored_regions", "region_id"),
    ("stored_series", "study_id, dataset_id, split, method, criterion"),
    ("stored_splits", "study_id, dataset_id, split"),
    ("stored_studies", "name"),
    ("stored_trees", "tree_id"),
    ("stored_trees", "series_id, run, iteration"),
    ("stored_trial_folds", "series_id, run, advantage, scheme, repetition, fold"),
    ("stored_units", "series_id, run"),
]


def duplicates(connection: Connection) -> Iterator[Problem]:
    for table, key in _KEYS:
        yield from problems_of(
            connection,
            f"select {_series_in(key)} as series_id, {_row_text(table, key)} || ' twice' as text"
            f" from {table} group by {key} having count(*) > 1",
        )


def _owners(connection: Connection) -> Iterator[tuple[str, str, str]]:
    """(table, key, the table that must have that key)"""
    for key in ("series_id", "study_id", "dataset_id"):
        *tables, register = owned_tables(key)
        yield from ((table, key, register) for table in tables)
    yield from ((table, "series_id, run", "stored_units") for table in unit_tables())
    yield "stored_series", "study_id", "stored_studies"
    yield "stored_series", "dataset_id", "stored_datasets"
    yield "stored_splits", "study_id, dataset_id, split", "stored_series"


def orphans(connection: Connection) -> Iterator[Problem]:
    for table, key, owner in _owners(connection):
        yield from problems_of(
            connection,
            f"select {_series_in(key)} as series_id,"
            f" {_row_text(table, key)} || ', which {owner} lacks' as text"
            f" from (select distinct {key} from {table}) anti join {owner} using ({key})"
            f" where {key.split(',')[0]} is not null",
        )


def gaps(connection: Connection) -> Iterator[Problem]:
    return problems_of(connection, statement("gaps"))


def splits(connection: Connection) -> Iterator[Problem]:
    return problems_of(connection, statement("split_faults"))


def datasets(connection: Connection) -> Iterator[Problem]:
    """Each dataset is read back, and must have the digest that it had when it was added."""
    for name, digest, is_whole in connection.execute(statement("whole_datasets")).fetchall():
        try:
            is_intact = is_whole and load_dataset(connection, name).digest == digest
        except IndexError:  # a value lies outside the table
            is_intact = False
        if not is_intact:
            yield Problem(f"{name} is not the data that was added")


def _series_in(key: str) -> str:
    return "series_id" if key.startswith("series_id") else "null::integer"


def _row_text(table: str, key: str) -> str:
    return f"'{table} has ({key}) = (' || concat_ws(', ', {key}) || ')'"
