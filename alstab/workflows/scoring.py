"""`predict`: a kept model on a new table. It needs neither Numba nor scikit-learn."""

import json

import numpy as np
import pandas as pd

from alstab.data.columns.values import typed_classes
from alstab.data.matching import match
from alstab.data.options import Reading, Source, as_texts
from alstab.models.batches import joined
from alstab.models.drift import drift, profile, require_same_units
from alstab.models.kept import NO_RULE, kept_of
from alstab.report import model_words
from alstab.report.files import Destination, Output
from alstab.report.row_files import ENDINGS, check_fit, write_rows
from alstab.terminal import busy
from alstab.text import counted
from alstab.warehouse.file.store import Store
from alstab.warehouse.rows import Record, annotated
from alstab.warehouse.storing.datasets import load_dataset
from alstab.workflows.outputs import add_columns, own_rows


def predict(
    store: Store,
    model: Record,
    source: Source,
    output: Destination | None,
    allows_drift: bool,
    reading: Reading,
) -> pd.DataFrame:
    kept, then = kept_of(model), json.loads(model["profile"] or "null")
    if not then:  # an older release kept none
        with store.read() as connection:
            learnt = joined([load_dataset(connection, name) for name in model["batches"]])
        then = profile(kept, learnt)
    file = None if output is None else Output(store, output, ENDINGS)
    with busy("Scoring the table"):
        loaded = match(source, kept.plan(labelled=False), reading)
        if not allows_drift:
            known = [*as_texts(reading.known), *kept.habits.get("known", ())]
            require_same_units(kept, then, loaded, Reading(known=known))
        notes = [*loaded.notes, *(check_fit(file.path, loaded.table) if file else ())]
        scored, frame = kept.score(loaded.dataset.cells), own_rows(source, loaded.table)
        chances = np.take_along_axis(scored.probabilities, scored.predicted[:, None], axis=1)
        ours = {
            "predicted": typed_classes(kept.tree.classes)[scored.predicted],
            "probability": chances[:, 0],
            "rule": pd.arrays.IntegerArray(scored.rules, scored.rules == NO_RULE),
        } | ({} if scored.risks is None else {"risk": scored.risks})
        add_columns(frame, ours, at=frame.shape[1])
        notes += model_words.on_unruled(int((scored.rules == NO_RULE).sum()))
        drifted = drift(kept, then, loaded.dataset.cells, scored.rules)
        notes += [f"Drift: {sentence}" for sentence in drifted]
        if file and (formulas := write_rows(file, frame, loaded.table)):
            notes.append(
                f"{counted(formulas, 'cell')} that a spreadsheet would run as a formula got "
                "a leading '. In xlsx and parquet no cell is changed."
            )
    flagged = None
    if kept.cutoff is not None:
        flagged = int((scored.predicted == kept.tree.classes.index(kept.positive or "")).sum())
    facts = {"summary": loaded.summary, "model": kept.title, "drift": drifted, "flagged": flagged}
    return annotated(frame, notes, **facts)
