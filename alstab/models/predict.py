"""`predict`: scores a new table with a stored model. It needs neither Numba nor scikit-learn."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from alstab.data.load import match
from alstab.data.options import Reading, Source, as_texts
from alstab.data.values import typed_classes
from alstab.models import findings
from alstab.models.catalogue import find_version
from alstab.models.drift import find_drift, require_same_units
from alstab.models.options import PredictOptions
from alstab.models.version import NO_RULE
from alstab.storage import spreadsheets
from alstab.storage.output_files import OutputFile
from alstab.storage.store import Store
from alstab.terminal import busy
from alstab.text import counted


@dataclass(frozen=True)
class PredictResult:
    """The answer of `predict`."""

    rows: pd.DataFrame  # the user's columns, and then the model's
    model: str  # as NAME@VERSION
    summary: list[str]  # what was read
    notes: list[str]
    drift: list[str]  # how the rows differ from those in fitting
    flagged: int | None  # how many rows are flagged, if the model has a budget or a cost
    budget: float | None


def predict(
    store: Store, name: str, source: Source, reading: Reading, options: PredictOptions
) -> PredictResult:
    """Score the rows of a table, look for drift in them, and write them to any output file."""
    with store.read() as connection:
        stored = find_version(connection, name)
    version, output = stored.load(), options.output
    file = None if output is None else OutputFile(store, output, spreadsheets.ROW_ENDINGS)
    with busy("Scoring the table"):
        loaded = match(source, version.input_schema(labelled=False), reading)
        if not options.allow_drift:
            known = [*as_texts(reading.known), *version.table_format.get("known", ())]
            require_same_units(version, stored.profile, loaded, Reading(known=known))
        notes = list(loaded.notes)
        notes += spreadsheets.check_output_fits(file.path, loaded.table) if file else ()
        cells, frame = loaded.dataset.cells, spreadsheets.input_rows(source, loaded.table)
        scored = version.score(cells)
        columns = {
            "predicted": typed_classes(version.tree.classes)[scored.predicted],
            "probability": scored.probabilities[np.arange(len(cells)), scored.predicted],
            "rule": pd.arrays.IntegerArray(scored.rules, scored.rules == NO_RULE),
        } | ({} if scored.risks is None else {"risk": scored.risks})
        spreadsheets.add_columns(frame, columns, at=frame.shape[1])
        notes += findings.on_rows_without_rule(int((scored.rules == NO_RULE).sum()))
        with store.read() as connection:
            drift = find_drift(connection, version, stored.profile, cells, scored.rules)
        notes += [f"Drift: {sentence}" for sentence in drift]
        if file and (formulas := spreadsheets.write_rows(file, frame, loaded.table)):
            notes.append(
                f"{counted(formulas, 'cell')} that a spreadsheet would run as a formula got "
                "a leading '. In xlsx and parquet no cell is changed."
            )
    flagged = None
    if version.cutoff is not None:
        flagged = int((scored.predicted == version.values.positive).sum())
    budget = stored.settings.decision.budget if stored.settings.decision else None
    return PredictResult(frame, version.title, loaded.summary, notes, drift, flagged, budget)
