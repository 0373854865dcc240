"""`--redo`. The new results gather in a study of their own, and replace the old ones all at once.

So a kill or an error in the user's code loses nothing, and old and new code are never ranked
together.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from alstab.errors import AlstabError
from alstab.text import counted
from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.sql import literal, statement
from alstab.warehouse.storing.ownership import remove_series, remove_study, tidy_redos
from alstab.warehouse.storing.studies import (
    REDO,
    Study,
    all_studies,
    get_study,
    save_study,
    series_name,
)
from alstab.worker.provenance import changed_methods, record
from alstab.worker.request import Scope

Place = tuple[str | None, int, str, str]  # a series' dataset, split, method and learner


def replacements(
    scope: Scope, old: Mapping[Place, list[int]], redone: Sequence[Place]
) -> list[str]:
    """Says what will be replaced. Raises if results of changed code would be left beside it."""
    left = [place for place in old if old[place] and place not in redone]
    for one in scope.changed:
        if stale := [place for place in left if place[2 + one.is_learner] == one.name]:
            raise AlstabError(
                f"The {one.kind} {one.name!r} has changed, and this would leave results of its old "
                f"code: {_described(stale)}. Redo those too, remove them, or give it a new name."
            )
    replaced = [place for place in redone if old.get(place)]
    count = counted(sum(len(old[place]) for place in replaced), "stored result")
    note = f"Once all the new ones are there, they replace {count}: {_described(replaced)}."
    return [note] * bool(replaced)


def _described(places: Sequence[Place]) -> str:
    series = dict.fromkeys(series_name(method, learner, 1) for *_, method, learner in places)
    datasets = dict.fromkeys(filter(None, (place[0] for place in places)))
    return "; ".join(series) + f" on {', '.join(datasets)}" * bool(datasets)


def resumable(connection: Connection, scope: Scope) -> Study | None:
    """An unfinished redo, unless the code has changed again."""
    redo = all_studies(connection, with_redos=True).get(scope.study.name + REDO)
    if redo is None or changed_methods(connection, redo, scope.methods, scope.learners)[0]:
        return None
    return redo if (redo.seed, redo.settings) == (scope.study.seed, scope.study.settings) else None


def begin(connection: Connection, scope: Scope, study: Study, redone: Sequence[Place]) -> Study:
    """The study in which the new results gather. It has the evaluation sets of the other."""
    if not (redo := resumable(connection, scope)):
        if abandoned := all_studies(connection, with_redos=True).get(study.name + REDO):
            remove_study(connection, abandoned.study_id)
        redo = replace(study, name=study.name + REDO, study_id=0, methods=(), criteria=())
    methods = dict.fromkeys([*redo.methods, *(place[2] for place in redone)])
    criteria = dict.fromkeys([*redo.criteria, *(place[3] for place in redone)])
    redo = replace(redo, methods=tuple(methods), criteria=tuple(criteria))
    redo = replace(redo, study_id=save_study(connection, redo))
    record(connection, redo, scope.methods, scope.learners)
    connection.execute(statement("copy_splits", source=study.study_id, target=redo.study_id))
    return redo


def finish(connection: Connection, scope: Scope, redone: Sequence[Place]) -> None:
    """Put the new series in the place of the old ones."""
    study, redo = (get_study(connection, scope.study.name + end) for end in ("", REDO))
    places = ", ".join(literal([str(part or "") for part in place]) for place in redone)
    ours, theirs = (
        statement("series_at", study_id=one.study_id, places=places) for one in (study, redo)
    )
    finished = f"select count(*) from stored_series where {theirs} and scored_runs = planned_runs"
    if scalar(connection, finished) < len(redone):
        raise AlstabError(f"The results of {redo.name!r} changed meanwhile. Run again.")
    remove_series(connection, ours)
    connection.execute(statement("copy_splits", source=redo.study_id, target=study.study_id))
    connection.execute(f"update stored_series set study_id = {study.study_id} where {theirs}")
    record(connection, study, scope.methods, scope.learners)
    tidy_redos(connection)
