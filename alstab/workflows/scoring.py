"""`predict` and `evaluate`: a kept model on a new table. Neither needs Numba or scikit-learn."""

import json
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from alstab.arrays import Array
from alstab.data.calendar import period_names
from alstab.data.columns.values import typed_classes
from alstab.data.dataset import Dataset
from alstab.data.loading import Loaded
from alstab.data.matching import match
from alstab.data.options import Reading, Source
from alstab.errors import AlstabError, listing
from alstab.models.batches import joined, rows_digest
from alstab.models.drift import drift, profile
from alstab.models.kept import NO_RULE, Kept, count_table, kept_of
from alstab.models.overlap import overlap
from alstab.report import check_words, model_words
from alstab.report.files import Destination
from alstab.report.row_files import check_fit
from alstab.terminal import busy
from alstab.text import counted
from alstab.warehouse.file.store import Store
from alstab.warehouse.queries import models
from alstab.warehouse.rows import Record, Rows, annotated
from alstab.warehouse.storing.datasets import load_dataset
from alstab.warehouse.storing.versions import (
    history,
    require_unchanged,
    store_evaluations,
)
from alstab.workflows.outputs import add_columns, check_output, own_rows, write_output


def predict(
    store: Store, model: Record, source: Source, output: Destination | None, reading: Reading
) -> pd.DataFrame:
    kept, then = kept_of(model), json.loads(model["profile"] or "null")
    if not then:  # an older release kept none
        with store.read() as connection:
            learnt = joined([load_dataset(connection, name) for name in model["batches"]])
        then = profile(kept, learnt)
    path = None if output is None else check_output(store, output)
    with busy("Scoring the table"):
        loaded = match(source, kept.plan(labelled=False), **reading)
        notes = [*loaded.notes, *(check_fit(path, loaded.table) if path else ())]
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
        if path and (formulas := write_output(store, path, frame, loaded.table)):
            notes.append(
                f"{counted(formulas, 'cell')} that a spreadsheet would run as a formula got "
                "a leading '. In xlsx and parquet no cell is changed."
            )
    flagged = None
    if kept.cutoff is not None:
        flagged = int((scored.predicted == kept.tree.classes.index(kept.positive or "")).sum())
    facts = {"summary": loaded.summary, "model": kept.title, "drift": drifted, "flagged": flagged}
    return annotated(frame, notes, **facts)


def evaluate(
    store: Store,
    model: Record,
    source: Source,
    alpha: float,
    margin: float,
    every: str | None,
    reading: Reading,
) -> Rows:
    kept = kept_of(model)
    loaded = read_labelled(kept, source, reading)
    is_labelled = loaded.dataset.labels >= 0
    with store.read() as connection:
        learnt = [load_dataset(connection, name) for name in history(connection, model)]
    shared = overlap(loaded.dataset, learnt, model["withdrawn"] or ())
    is_seen = (shared.is_repeat | np.isin(shared.places, shared.corrected))[is_labelled]
    batch = loaded.dataset.take(np.flatnonzero(is_labelled))
    classes, codes = kept.widened(batch.classes)
    scored, parts = kept.score(batch.cells), []
    for period, rows in _periods(kept, batch, every):
        part = batch.take(rows)
        asked = scored.rules[rows], scored.predicted[rows], np.take(codes, part.labels)
        risks = None if scored.risks is None else scored.risks[rows]
        counts = count_table(classes, *asked, part.splitter.units, risk=risks)
        facts = {
            "digest": rows_digest(part),
            "learnt": int(is_seen[rows].sum()),
            "period": pa.scalar(period, pa.string()),
        }
        for name, fact in facts.items():
            counts = counts.append_column(name, pa.repeat(fact, len(counts)))
        parts.append(counts)
    counts = pa.concat_tables(parts)
    digests = counts["digest"].unique().to_pylist()
    with store.write() as connection:
        require_unchanged(connection, model, kept.title)
        store_evaluations(
            connection, model, counts, source=batch.source, at_level=alpha, at_margin=margin
        )
        found = models.evaluated_rules(connection, model, digests)
        checks, then = (
            models.evaluations(connection, model, digests),
            models.figures(connection, model),
        )
    found.notes = [*loaded.notes, *model_words.on_unruled(int((scored.rules == NO_RULE).sum()))]
    if unlabelled := int((~is_labelled).sum()):
        found.notes.append(f"Left out {counted(unlabelled, 'row')} without a label.")
    if is_seen.any():
        found.notes.append(
            f"{kept.title} has learnt from {is_seen.sum():,} of these rows, so they flatter it. "
            "Evaluate on rows that are new to it."
        )
    latest = [rule for rule in found.records if rule["period"] == checks[-1]["period"]]
    found.attrs = {
        "summary": loaded.summary,
        "metrics": checks[-1],
        "then": then,
        "evaluations": checks,
        "is_weaker": any(map(check_words.is_weaker, checks)),
        "findings": [
            *check_words.on_periods(checks),
            *check_words.on_evaluation(then, checks[-1], latest),
        ],
    }
    return found


def _periods(kept: Kept, batch: Dataset, every: str | None) -> Iterable[tuple[str | None, Array]]:
    if every is None:
        return [(None, np.arange(len(batch)))]
    if batch.times is None:
        raise AlstabError(f"--every needs the rows' dates. Fit {kept.name} again with --time COL.")
    if kept.habits["columns"][kept.habits["time"]].get("kind") == "date":
        names = period_names(batch.times, every)
    elif (batch.times == batch.times.round()).all() and every in kept.habits["time"].lower():
        names = np.char.zfill(batch.times.astype(int).astype(str), 4)  # such as a column of years
    else:
        raise AlstabError(
            f"--every {every} needs dates, and {batch.time_column!r} holds numbers. Write them "
            "like 2024-03-01 and fit again, or evaluate a file for each period."
        )
    return [
        (str(name), np.asarray(rows))
        for name, rows in sorted(pd.Series(names).groupby(names).indices.items())
    ]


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
