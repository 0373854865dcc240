"""Stores an imported table of scores as a study of its own."""

from typing import Literal

import pyarrow as pa

from alstab.data.scores.loading import Score, Scores
from alstab.errors import AlstabError
from alstab.warehouse.rows import Connection
from alstab.warehouse.storing.inserts import insert_table
from alstab.warehouse.storing.ownership import remove_study
from alstab.warehouse.storing.studies import Study, all_studies, save_study


def store_scores(
    connection: Connection,
    name: str,
    scores: Scores,
    *,
    higher_is_better: bool,
    metric: str | None = None,
    replace: bool,
) -> Literal["added", "unchanged", "replaced"]:
    """Store a table of scores as the study `name`, and say what became of any older one."""
    settings = {"higher_is_better": higher_is_better, **({"metric": metric} if metric else {})}
    study = Study(name, "scores", scores.methods, settings=settings)
    if stored := all_studies(connection).get(name):
        if stored.kind != study.kind:
            raise AlstabError(
                f"The study {name!r} holds {stored.kind} results, not imported scores. Choose "
                "another --study."
            )
        is_same = _stored_scores(connection, stored) == set(scores.scores)
        if is_same and settings.items() <= stored.settings.items():
            return "unchanged"
        if not replace:
            is_turned = stored.settings["higher_is_better"] != higher_is_better
            how = "in the other direction" if is_turned else f"but not as the metric {metric!r}"
            raise AlstabError(
                f"The study {name!r} already has "
                f"{f'these scores, {how}' if is_same else 'other scores'}. Choose another --study, "
                "or pass --replace."
            )
        remove_study(connection, stored.study_id)
    rows = pa.table(list(zip(*scores.scores, strict=True)), names=Score._fields)
    study_id = save_study(connection, study)
    insert_table(
        connection,
        "stored_imported_scores",
        rows,
        study_id=study_id,
        higher_is_better=higher_is_better,
    )
    return "replaced" if stored else "added"


def _stored_scores(connection: Connection, study: Study) -> set[Score]:
    rows = connection.execute(
        f"select {', '.join(Score._fields)} from stored_imported_scores"
        f" where study_id = {study.study_id}"
    )
    return {Score(*row) for row in rows.fetchall()}
