"""Stands in for the keys that the bulk tables go without, and finds rows that are missing."""

from collections.abc import Iterator

from alstab.warehouse.datasets import load_dataset
from alstab.warehouse.ownership import owned_tables, unit_tables
from alstab.warehouse.rows import Connection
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
    ("stored_regions", "region_id"),
    ("stored_series", "study_id, dataset_id, split, method, criterion"),
    ("stored_splits", "study_id, dataset_id, split"),
    ("stored_studies", "name"),
    ("stored_trees", "tree_id"),
    ("stored_trees", "series_id, run, iteration"),
    ("stored_trial_folds", "series_id, run, advantage, scheme, repetition, fold"),
    ("stored_units", "series_id, run"),
]
_GAPS = """
    select series_id, 'run ' || run || ' is scored but not stored' as text
    from (select series_id, unnest(range(1, scored_runs + 1)) as run from stored_series)
    anti join stored_units using (series_id, run)
    union all
    select series_id, 'run ' || run || ' is stored without its results'
    from stored_units
    anti join stored_trees using (series_id, run)
    anti join stored_folds using (series_id, run)
    anti join stored_trial_folds using (series_id, run)
    union all
    select series_id, 'run ' || run || ' lacks an iteration'
    from stored_trees
    group by series_id, run
    having count(distinct iteration) <> max(iteration)
    union all
    select series_id, 'trial ' || run || ' lacks a fold'
    from stored_trial_folds
    group by series_id, run
    qualify count(*) < max(count(*)) over (partition by series_id)
    union all
    select series_id, 'fold ' || run || ' lacks a prediction or a probability'
    from stored_folds
    join stored_series using (series_id)
    join stored_datasets using (dataset_id)
    where len(predicted) <> len(examples) or len(probabilities) <> len(examples) * len(classes)
    union all
    select distinct series_id, 'its trees have no evaluation set'
    from stored_trees anti join _series_splits() using (series_id)
"""

# A study may join classes, but never parts one.
_SPLITS = """
    with placed as (
        select
            study_id, dataset_id, split, actual, is_labelled,
            unnest(examples) as example, generate_subscripts(examples, 1) - 1 as place
        from stored_splits
    ),
    faults as (
        select study_id, dataset_id, split, 'has other classes than the dataset' as fault
        from placed as p
        left join stored_labels as l using (dataset_id, example)
        where get_bit(p.is_labelled, p.place::integer) = 1
        group by study_id, dataset_id, split, l.class_code
        having count(distinct _class_code_at(p.actual, p.place)) > 1 or l.class_code is null
        union
        select study_id, dataset_id, split, 'holds an example twice'
        from stored_splits
        where list_unique(examples || training_examples) < len(examples || training_examples)
    )
    select
        null::integer as series_id,
        concat(
            'the split', ' ' || nullif(split, 1), ' of ', d.name, ' in the study ', y.name,
            ' ', fault
        ) as text
    from faults
    join stored_studies as y using (study_id)
    join stored_datasets as d using (dataset_id)
"""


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
        *tables, register = owned_tables(connection, key)
        yield from ((table, key, register) for table in tables)
    yield from ((table, "series_id, run", "stored_units") for table in unit_tables(connection))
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
    return problems_of(connection, _GAPS)


def splits(connection: Connection) -> Iterator[Problem]:
    return problems_of(connection, _SPLITS)


def datasets(connection: Connection) -> Iterator[Problem]:
    """Each dataset is read back, and must have the digest that it had when it was added."""
    for name, digest, is_whole in connection.execute(
        """
        select name, digest, (
            select count(*) from stored_values as v where v.dataset_id = d.dataset_id
        ) = row_count * (
            select count(*) from stored_attributes as a where a.dataset_id = d.dataset_id
        )
        from stored_datasets as d
        order by name
        """
    ).fetchall():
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
