"""Merges another warehouse into this one, wholly or not at all."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import duckdb

from alstab.api.options import Place
from alstab.errors import AlstabError
from alstab.registry import REVISED
from alstab.warehouse.file import format
from alstab.warehouse.file.opening import is_held_elsewhere
from alstab.warehouse.file.own_objects import Own, own_objects
from alstab.warehouse.file.store import Store
from alstab.warehouse.rows import Connection, Record, Rows, column, select
from alstab.warehouse.sql import literal, statement
from alstab.warehouse.storing.scoring import score_finished_series
from alstab.warehouse.storing.studies import Study, all_studies, save_study
from alstab.warehouse.upkeep.merging import conflicts, copying
from alstab.warehouse.upkeep.merging.own_objects import copy_user_objects
from alstab.warehouse.upkeep.status import spool_note
from alstab.worker.request import arranged

_MOST_SHOWN = 10


class _TakenError(Exception):
    """A writer took the other file just as it was being attached."""


def merge(store: Store, paths: Sequence[Place]) -> Rows:
    """Take in other warehouses one by one, and return a row on what each has brought."""
    if not paths:
        raise AlstabError("Name a warehouse to merge.")
    others = [Store(Path(path)) for path in paths]
    if absent := [other.path for other in others if not other.path.exists()]:
        raise AlstabError(f"There is no warehouse at {absent[0]}, and nothing was merged.")
    records = [_merge_when_free(store, other) for other in others]
    notes = [f"Not merged yet: {note}" for note in map(spool_note, others) if note]
    return Rows(list(records[0]), records, notes)


def _merge_when_free(store: Store, other: Store) -> Record:
    if store.path.exists() and store.path.samefile(other.path):
        raise AlstabError(f"{other.path} is this warehouse. Name another, or change --db.")
    while True:  # each try first waits for the other file, and gives up if it stays held
        with suppress(_TakenError):
            return _merge(store, other)


def _merge(store: Store, other: Store) -> Record:
    our_objects = []
    if store.path.exists():
        with store.read() as connection:
            our_objects = own_objects(connection)
    with (
        _in_this_format(other) as (file, theirs, their_objects),
        store.write(create=True) as connection,
    ):
        _attach(connection, file)
        ours = all_studies(connection, with_redos=True)
        shared = [(ours[name], theirs[name]) for name in ours if name in theirs]
        unlike = [*conflicts.model_conflicts(connection), *conflicts.dataset_conflicts(connection)]
        unlike += [
            *column(connection, statement("unlike_methods")),
            *column(connection, statement("revised_methods", revised=literal(REVISED))),
        ]
        for pair in shared:
            unlike += conflicts.study_conflicts(connection, *pair)
        _refuse(unlike, other.path)
        copying.copy_named(connection)
        _refuse(conflicts.result_conflicts(connection), other.path)
        copying.copy_results(connection)
        new_versions = copying.copy_models(connection)
        for pair in shared:
            save_study(connection, arranged(_widened(*pair)))
        score_finished_series(connection)
        _refuse(copy_user_objects(connection, our_objects, their_objects), other.path)
        return select(
            connection,
            statement("merged", source=literal(str(other.path)), new_versions=new_versions),
        ).records[0]


def _attach(connection: Connection, file: Path) -> None:
    # A process loses its lock on a file whenever it closes it, so holding it leaves a small gap.
    try:
        connection.execute(f"attach {literal(str(file.absolute()))} as other (read_only)")
    except duckdb.IOException as error:
        if is_held_elsewhere(error):
            raise _TakenError from None
        raise


@contextmanager
def _in_this_format(other: Store) -> Iterator[tuple[Path, dict[str, Study], list[Own]]]:
    """The file, its studies and the user's objects. An older format is upgraded in a copy."""
    with other.inspect() as connection:
        if format.revision(connection) == format.REVISIONS[-1]:
            # Held meanwhile, or a run on that file could take it before it is attached.
            yield other.path, all_studies(connection, with_redos=True), own_objects(connection)
            return
    with tempfile.TemporaryDirectory(prefix="alstab-") as folder:
        copy = other.upgraded_copy(Path(folder) / "upgraded.duckdb")
        with _in_this_format(copy) as found:
            yield found


def _widened(ours: Study, theirs: Study) -> Study:
    return replace(
        ours,
        methods=tuple(dict.fromkeys(ours.methods + theirs.methods)),
        criteria=tuple(dict.fromkeys(ours.criteria + theirs.criteria)),
        runs=max(ours.runs, theirs.runs),
        splits=max(ours.splits, theirs.splits),
    )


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
