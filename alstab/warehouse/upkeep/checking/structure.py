"""Stands in for the keys that the bulk tables go without, and finds rows that are missing."""

from collections.abc import Iterator

from alstab.schema import MODEL_STUDY
from alstab.warehouse.rows import Connection
from alstab.warehouse.sql import statement
from alstab.warehouse.storing.datasets import load_dataset
from alstab.warehouse.storing.inserts import declared_tables, foreign_keys, unique_keys
from alstab.warehouse.upkeep.checking.problem import Problem, problems_of


def duplicates(connection: Connection) -> Iterator[Problem]:
    """Find rows that break a declared unique key."""
    for table in sorted(declared_tables()):
        for key in map(", ".join, unique_keys(table)):
            yield from problems_of(
                connection,
                f"select {_series_in(key)} as series_id, {_row_text(table, key)} || ' twice'"
                f" as text from {table} group by {key} having count(*) > 1",
            )


def orphans(connection: Connection) -> Iterator[Problem]:
    """Find rows that break a declared foreign key."""
    for reference in foreign_keys():
        table, owner = reference.table.name, reference.referred_table.name
        key, first = ", ".join(reference.column_keys), reference.column_keys[0]
        is_due = f"study_id <> {MODEL_STUDY}" if key == "study_id" else f"{first} is not null"
        yield from problems_of(
            connection,
            f"select {_series_in(key)} as series_id,"
            f" {_row_text(table, key)} || ', which {owner} lacks' as text"
            f" from (select distinct {key} from {table}) anti join {owner} using ({key})"
            f" where {is_due}",
        )


def gaps(connection: Connection) -> Iterator[Problem]:
    """Find units that are stored only in part."""
    return problems_of(connection, statement("gaps"))


def splits(connection: Connection) -> Iterator[Problem]:
    """Find evaluation sets that disagree with their datasets."""
    return problems_of(connection, statement("split_faults"))


def datasets(connection: Connection) -> Iterator[Problem]:
    """Read each dataset back, and compare it with the digest that it had when it was added."""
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
