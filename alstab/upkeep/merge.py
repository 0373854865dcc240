"""`merge`: copies what another warehouse holds and this one lacks, or stops at a conflict."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from alstab.errors import AlstabError, listing
from alstab.options import Place
from alstab.registry import KINDS, REVISED
from alstab.schema import MODEL_STUDY
from alstab.storage import catalog, write
from alstab.storage.connect import is_lock_error
from alstab.storage.scores import CACHES, score_finished_series
from alstab.storage.sql import Record, Rows, column, identifier, literal, scalar, select, statement
from alstab.storage.store import Store
from alstab.storage.studies import Study, all_studies, save_study
from alstab.storage.user_objects import UserObject, list_user_objects
from alstab.storage.write import declared_tables, tables_of, unique_keys
from alstab.studies.options import as_stored
from alstab.studies.scope import order_methods
from alstab.upkeep.status import spool_notes

# What a run is compared by: all that it found, less the ids, which differ between files.
_CONTENTS = {
    "stored_units": "label",
    "stored_trees": "iteration, labelled, added_examples, node_attributes, node_thresholds,"
    " node_sides, predicted, unrouted",
    "stored_folds": "scheme, repetition, fold, examples, predicted",
    "stored_trial_folds": "advantage, scheme, repetition, fold, tested, errors_a, errors_b",
}
_SPLIT = "classes, examples, actual, is_labelled, training_examples, spans"
# For each kind of id, the temporary table that has its value here and its `other_id`.
_PAIRS = {"dataset_id": "dataset_pairs", "study_id": "study_pairs", "series_id": "series_pairs"}
_MOST_SHOWN = 10


def merge(store: Store, paths: Sequence[Place]) -> Rows:
    """Take in other warehouses one by one, and return a row on what each has brought."""
    if not paths:
        raise AlstabError("Name a warehouse to merge.")
    others = [Store(Path(path)) for path in paths]
    if absent := [other.path for other in others if not other.path.exists()]:
        raise AlstabError(f"There is no warehouse at {absent[0]}, and nothing was merged.")
    records = []
    for other in others:
        if store.path.exists() and store.path.samefile(other.path):
            raise AlstabError(f"{other.path} is this warehouse. Name another, or change --db.")
        while not (record := _try_merge(store, other)):
            pass  # each try first waits for the other file, and gives up if it stays held
        records.append(record)
    notes = [f"Not merged yet: {note}" for other in others for note in spool_notes(other)]
    return Rows(list(records[0]), records, notes)


def _try_merge(store: Store, other: Store) -> Record | None:
    """Take in one warehouse. Returns None if a writer took it just as it was being attached."""
    our_objects = []
    if store.path.exists():
        with store.read() as connection:
            our_objects = list_user_objects(connection)
    with (
        _in_this_format(other) as (file, theirs, their_objects),
        store.write(create=True) as connection,
    ):
        try:  # a process loses its lock whenever it closes the file, so holding it leaves a gap
            connection.execute(f"attach {literal(str(file.absolute()))} as other (read_only)")
        except duckdb.IOException as error:
            if is_lock_error(error):
                return None
            raise
        ours = all_studies(connection, with_redos=True)
        shared = [(ours[name], theirs[name]) for name in ours if name in theirs]
        _refuse(_name_conflicts(connection, shared), other.path)
        _copy_named(connection)
        _refuse(_result_conflicts(connection), other.path)
        _copy_results(connection)
        new_versions = _copy_models(connection)
        for here, there in shared:
            sizes = {"runs": max(here.runs, there.runs), "splits": max(here.splits, there.splits)}
            widened = here.widened(there.methods, there.criteria, **sizes)
            save_study(connection, order_methods(widened))
        score_finished_series(connection)
        _refuse(_copy_user_objects(connection, our_objects, their_objects), other.path)
        summary = statement("merged", source=literal(str(other.path)), new_versions=new_versions)
        return select(connection, summary).records[0]


@contextmanager
def _in_this_format(other: Store) -> Iterator[tuple[Path, dict[str, Study], list[UserObject]]]:
    """The file, its studies and the user's objects. An older format is upgraded in a copy."""
    with other.inspect() as connection:
        if catalog.revision(connection) == catalog.REVISIONS[-1]:
            # Held meanwhile, or a run on that file could take it before it is attached.
            studies = all_studies(connection, with_redos=True)
            yield other.path, studies, list_user_objects(connection)
            return
    with tempfile.TemporaryDirectory(prefix="alstab-") as folder:
        copy = other.upgraded_copy(Path(folder) / "upgraded.duckdb")
        with _in_this_format(copy) as found:
            yield found


def _refuse(found: Iterable[str], path: Path) -> None:
    lines = [f"  {conflict}" for conflict in found]
    if len(lines) > _MOST_SHOWN:
        lines[_MOST_SHOWN:] = [f"  and {len(lines) - _MOST_SHOWN:,} more"]
    if lines:
        raise AlstabError(
            f"Nothing was merged from {path}, which conflicts with this warehouse:\n"
            + "\n".join(lines)
            + "\nDelete one side with `alstab remove`, in a copy if need be, and merge again."
        )


def _name_conflicts(
    connection: DuckDBPyConnection, shared: Sequence[tuple[Study, Study]]
) -> Iterator[str]:
    """Find the models, datasets, methods and studies that differ under one name."""
    for model, version in connection.execute(statement("conflicting_versions")).fetchall():
        yield f"the model {model!r} has another version {version}"
    conflicts = connection.execute(statement("conflicting_datasets")).fetchall()
    for name, is_same, *positives in conflicts:
        here, there = (listing(classes) or "none" for classes in positives)
        fault = f"--positive {there} there and {here} here" if is_same else "other data"
        yield f"the dataset {name!r} has {fault}"
    yield from column(connection, statement("conflicting_methods"))
    here, there = (statement("respelled_methods", prefix=prefix) for prefix in ("", "other."))
    revised = statement("revised_methods", revised=literal(REVISED), ours=here, theirs=there)
    yield from column(connection, revised)
    for ours, theirs in shared:
        for fault in _study_differences(connection, ours, theirs):
            yield f"the study {ours.name!r} has {fault}"


def _study_differences(connection: DuckDBPyConnection, ours: Study, theirs: Study) -> Iterator[str]:
    if ours.kind != theirs.kind:
        yield f"kind = {theirs.kind} there and {ours.kind} here"
        return
    kind = KINDS[ours.kind]
    # A study from an older file lacks the later settings.
    defaults = as_stored(kind.settings_type()) if kind.settings else {}
    here, there = ({"seed": study.seed} | defaults | study.settings for study in (ours, theirs))
    for name in here | there:
        if here.get(name) != there.get(name):
            yield f"{name} = {there.get(name)} there and {here.get(name)} here"
    scores = "select * exclude (study_id) from {}stored_imported_scores where study_id = {}"
    a, b = scores.format("", ours.study_id), scores.format("other.", theirs.study_id)
    if _differ(connection, a, b):
        yield "other imported scores"


def _differ(connection: DuckDBPyConnection, a: str, b: str) -> bool:
    """Tell whether two queries give different rows."""
    return bool(column(connection, f"({a} except all {b}) union all ({b} except all {a}) limit 1"))


def _result_conflicts(connection: DuckDBPyConnection) -> list[str]:
    """Find splits and runs that both files have, and that differ."""

    def digests(prefix: str, key: str) -> str:
        rows = " union all ".join(
            f"select pairs.series_id, run, hash({content}) as digest from {prefix}{table} as t"
            f" join series_pairs as pairs on t.series_id = pairs.{key} and not pairs.is_new"
            for table, content in _CONTENTS.items()
        )
        return f"select series_id, run, sum(digest) as digest from ({rows}) group by all"

    ours, theirs = digests("", "series_id"), digests("other.", "other_id")
    query = statement("conflicting_results", ours=ours, theirs=theirs, split=_SPLIT)
    return column(connection, query)


def _copy_named(connection: DuckDBPyConnection) -> None:
    """Copy the new datasets and studies, and pair the series of the two files."""
    for register, key in (("stored_datasets", "dataset_id"), ("stored_studies", "study_id")):
        _pair(connection, register, key, f"from other.{register}")
        _copy_missing(connection, register)
    write.insert_row(connection, "study_pairs", study_id=MODEL_STUDY, other_id=MODEL_STUDY)
    for table in sorted({*tables_of("stored_datasets")} - {"stored_series", "stored_splits"}):
        _copy(connection, table, "dataset_id in (select other_id from dataset_pairs where is_new)")
    connection.execute(statement("widen_datasets"))
    _pair(connection, "stored_series", "series_id", _renumbered("stored_series", "series_id"))


def _copy_results(connection: DuckDBPyConnection) -> None:
    """Copy the series, and all that they and their studies own. This fills `new_units`."""
    for table in sorted({*tables_of("stored_studies")} - {"stored_series"}):
        _copy_missing(connection, table)
    connection.execute(statement("copy_series"))
    is_new = "(series_id, run) in (select other_id, run from new_units)"
    shifts = {}
    for counter, key in (("trees", "tree_id"), ("regions", "region_id")):
        first = scalar(connection, f"select min({key}) from other.stored_{counter} where {is_new}")
        shifts[counter] = write.next_id(connection, f"stored_{counter}", key) - (first or 0)
    for table in (*tables_of("stored_units"), "stored_units"):
        columns = write.declared_tables()[table].columns.keys()
        _copy(connection, table, is_new, **write.shifted_ids(columns, **shifts))
    _copy_missing(connection, "stored_failures")
    is_stored = "(series_id, run) in (select series_id, run from stored_units)"
    write.delete_rows(connection, "stored_failures", is_stored)
    # Where the other's scores cover more runs, they are those that this file would compute.
    connection.execute(statement("further_series"))
    for cache in CACHES:
        write.delete_rows(connection, cache, "series_id in (select series_id from further_pairs)")
        _copy(connection, cache, "series_id in (select other_id from further_pairs)")


def _copy_models(connection: DuckDBPyConnection) -> int:
    """Copy the new versions and evaluations, and return how many versions are new."""
    count = "select count(*) from stored_models"
    before = scalar(connection, count)
    for table in ("stored_models", *tables_of("stored_models")):
        key = [k for k in ("model", "version", "digest") if k in declared_tables()[table].columns]
        _copy_missing(connection, table, key)
    return int(scalar(connection, count) - before)


def _pair(connection: DuckDBPyConnection, table: str, key: str, theirs: str) -> None:
    """Make a table of their rows, each with its id here, its `other_id` and whether it `is_new`."""
    last = write.next_id(connection, table, key) - 1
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


def _copy(connection: DuckDBPyConnection, table: str, where: str, **replaced: str) -> None:
    connection.execute(f"insert into {table} by name {_renumbered(table, '', where, **replaced)}")


def _copy_missing(connection: DuckDBPyConnection, table: str, key: list[str] | None = None) -> None:
    """Copy the rows whose key is not here yet. Where both files have one, ours stands."""
    connection.execute(
        f"insert into {table} by name select b.* from ({_renumbered(table)}) as b"
        f" anti join {table} as a on {_is_same_row(key or unique_keys(table)[0])}"
    )


def _is_same_row(key: list[str]) -> str:
    return " and ".join(f"a.{name} is not distinct from b.{name}" for name in key)


def _copy_user_objects(
    connection: DuckDBPyConnection, ours: Sequence[UserObject], theirs: Sequence[UserObject]
) -> Iterator[str]:
    """Copy the tables, views and macros that a user made, and yield what stands in the way."""
    by_name = {one[:3]: one for one in ours}
    for one in theirs:
        a, b = f"from {one.path}", f"from other.{one.path}"
        if mine := by_name.get(one[:3]):
            if mine.sql != one.sql or (one.kind == "table" and _differ(connection, a, b)):
                yield f"{one} differs (rename one of the two in DuckDB)"
            continue
        try:
            connection.execute(";".join([one.sql, *one.comments]))
            if one.kind == "table":
                stored = ", ".join(
                    identifier(name)
                    for name, kind, *_ in connection.execute(f"describe {one.path}").fetchall()
                    if all(
                        f"{spelled} {kind} GENERATED" not in one.sql
                        for spelled in (name, identifier(name))
                    )
                )
                connection.execute(f"insert into {one.path} ({stored}) select {stored} {b}")
        except duckdb.Error as error:
            yield f"{one} cannot be made here: {str(error).splitlines()[0]}"
            return
