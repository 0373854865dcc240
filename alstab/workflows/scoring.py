"""`predict` and `evaluate`: a kept model on a new table. Neither needs Numba or scikit-learn."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from alstab.data.columns.values import typed_classes
from alstab.data.loading import Loaded
from alstab.data.matching import match
from alstab.data.options import Reading, Source
from alstab.errors import AlstabError, listing
from alstab.models.batches import batch_name, rows_digest
from alstab.models.kept import NO_RULE, Kept, count_table, kept_of
from alstab.models.overlap import overlap
from alstab.report import model_words
from alstab.report.files import Destination
from alstab.terminal import busy
from alstab.text import counted
from alstab.warehouse.file.store import Store
from alstab.warehouse.queries import models
from alstab.warehouse.rows import Record, Rows, annotated
from alstab.warehouse.storing.datasets import load_dataset
from alstab.warehouse.storing.versions import store_evaluation
from alstab.workflows.outputs import add_columns, check_output, own_rows, write_output


def predict(
    store: Store, model: Record, source: Source, output: Destination | None, reading: Reading
) -> pd.DataFrame:
    kept = kept_of(model)
    path = None if output is None else check_output(store, output)
    with busy("Scoring the table"):
        loaded = match(source, kept.plan(labelled=False), **reading)
        scored, frame = kept.score(loaded.dataset.cells), own_rows(source, loaded.table)
        chances = np.take_along_axis(scored.probabilities, scored.predicted[:, None], axis=1)
        ours = {
            "predicted": typed_classes(kept.tree.classes)[scored.predicted],
            "probability": chances[:, 0],
            "rule": pd.arrays.IntegerArray(scored.rules, scored.rules == NO_RULE),
        }
        add_columns(frame, ours, at=frame.shape[1])
        notes = [*loaded.notes, *model_words.on_unruled(int((scored.rules == NO_RULE).sum()))]
        if path and (formulas := write_output(store, path, frame, loaded.table)):
            notes.append(
                f"{counted(formulas, 'cell')} that a spreadsheet would run as a formula got "
                "a leading '. In xlsx and parquet no cell is changed."
            )
    return annotated(frame, notes, summary=loaded.summary, model=kept.title)


def evaluate(store: Store, model: Record, source: Source, alpha: float, reading: Reading) -> Rows:
    kept = kept_of(model)
    loaded = read_labelled(kept, source, reading)
    batch = loaded.dataset
    classes, codes = widened_classes(kept, batch.classes)
    is_labelled = batch.labels >= 0
    scored = kept.score(batch.cells[is_labelled])
    actual = np.take(codes, batch.labels[is_labelled])
    units = batch.splitter.of(np.flatnonzero(is_labelled)).units
    counts = count_table(classes, scored.rules, scored.predicted, actual, units)
    digest = rows_digest(batch)
    with store.write() as connection:
        learnt = [
            load_dataset(connection, batch_name(kept.name, old + 1)) for old in range(kept.version)
        ]
        store_evaluation(connection, model, digest, batch.source, counts)
        rows = models.evaluated_rules(connection, model, digest, alpha)
        [now] = (row for row in models.evaluations(connection, model) if row["digest"] == digest)
        then = models.figures(connection, model)
    rows.notes = [*loaded.notes, *model_words.on_unruled(int((scored.rules == NO_RULE).sum()))]
    if unlabelled := int((~is_labelled).sum()):
        rows.notes.append(f"Left out {counted(unlabelled, 'row')} without a label.")
    shared = overlap(batch, learnt, model["withdrawn"] or ())
    if seen := int((shared.is_repeat & is_labelled).sum()) + len(shared.corrected):
        rows.notes.append(
            f"{kept.title} has learnt from {seen:,} of these rows, so they flatter it. "
            "Evaluate on rows that are new to it."
        )
    findings = list(model_words.on_evaluation(then, now, rows.records))
    rows.attrs = {"summary": loaded.summary, "metrics": now, "then": then, "findings": findings}
    return rows


def read_labelled(kept: Kept, source: Source, reading: Reading) -> Loaded:
    with busy("Reading the table"):
        loaded = match(source, kept.plan(labelled=True), **reading)
    labels = loaded.dataset.labels[loaded.dataset.labels >= 0]
    if not len(labels):
        raise AlstabError(
            f"{kept.target.name!r} is empty in every row of {loaded.table.source}, and this "
            "needs labels. To score rows without them, use `alstab predict`."
        )
    if not (labels < len(kept.class_codes)).any():
        raise AlstabError(
            f"{loaded.table.source} has none of the model's classes of {kept.target.name!r}: "
            f"{listing(kept.target.values or ())}. Spell the labels as they were in fitting."
        )
    return loaded


def widened_classes(kept: Kept, labels: Sequence[str]) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """The classes, and each label's place in them. A new label joins the rest, if there is one."""
    classes, codes = list(kept.tree.classes), list(kept.class_codes)
    has_rest = codes.count(0) > 1
    for label in labels[len(codes) :]:
        if not has_rest and label not in classes:
            classes.append(label)
        codes.append(0 if has_rest else classes.index(label))
    return tuple(classes), tuple(codes)
