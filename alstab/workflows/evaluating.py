"""`evaluate`: a kept model on labelled rows that are new to it. `update` makes the same check."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from alstab.arrays import Array
from alstab.data.calendar import period_names
from alstab.data.columns.dates import as_days, zone_offsets
from alstab.data.dataset import Dataset
from alstab.data.examining import without_copies
from alstab.data.loading import Loaded
from alstab.data.matching import match
from alstab.data.options import Reading, Source
from alstab.errors import AlstabError, listing
from alstab.models.batches import joined, row_identities, rows_digest
from alstab.models.causes import Judged, new_cause
from alstab.models.kept import Kept, count_table, kept_of
from alstab.models.overlap import Overlap, overlap
from alstab.report import check_words, model_words
from alstab.terminal import busy
from alstab.text import counted
from alstab.warehouse.file.store import Store
from alstab.warehouse.queries import models
from alstab.warehouse.rows import Record, Rows
from alstab.warehouse.storing import versions
from alstab.warehouse.storing.datasets import load_dataset
from alstab.workflows.picks import require_sample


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
    with store.read() as connection:
        history = [load_dataset(connection, name) for name in versions.history(connection, model)]
    new = unseen_part(loaded, overlap(loaded.dataset, history, model["withdrawn"] or ()))
    if not len(new.dataset):
        raise AlstabError(
            f"{kept.title} has learnt from every labelled row of {loaded.table.source}, so they "
            "cannot test it. Evaluate it on later rows. Its figures on unseen rows from fitting "
            f"are in `alstab report --model {kept.name}`."
        )
    counts = evaluation_counts(model, history, require_sample(store, new), every)
    with store.write() as connection:
        versions.require_unchanged(connection, model, kept.title)
        versions.try_evaluations(
            connection, model, counts, source=new.dataset.source, at_level=alpha, at_margin=margin
        )
        found = models.evaluated_rules(connection, model)
        checks = models.evaluations(connection, model, tried=True)
        then = models.figures(connection, model)
        versions.store_evaluations(connection, model)
    unruled = counts.filter(counts["rule"].is_null())["row_count"].to_numpy().sum()
    found.notes = [*loaded.notes, *model_words.on_unruled(int(unruled))]
    summary, labelled = loaded.summary, int((loaded.dataset.labels >= 0).sum())
    if unlabelled := len(loaded.dataset) - labelled:
        found.notes.append(f"Left out {counted(unlabelled, 'row')} without a label.")
    if learnt := labelled - len(new.dataset):
        summary.append(f"Left out {counted(learnt, 'row')} that {kept.title} has learnt from")
    latest = [rule for rule in found.records if rule["period"] == checks[-1]["period"]]
    found.attrs = {
        "summary": summary,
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


def read_labelled(
    kept: Kept, source: Source, reading: Reading, *, is_learnt: bool = False
) -> Loaded:
    with busy("Reading the table"):
        loaded = match(source, replace(kept.plan(labelled=True), is_learnt=is_learnt), reading)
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
    return without_copies(loaded)


def unseen_part(loaded: Loaded, shared: Overlap) -> Loaded:
    """The labelled rows that the model has not learnt from, under this label or another."""
    is_learnt = shared.is_repeat | np.isin(shared.places, shared.corrected)
    return loaded.take(np.flatnonzero((loaded.dataset.labels >= 0) & ~is_learnt))


def evaluation_counts(
    model: Record, history: Sequence[Dataset], loaded: Loaded, every: str | None = None
) -> pa.Table:
    """Rows for `stored_model_evaluations`, with a digest for each period."""
    kept, batch = kept_of(model), loaded.dataset
    classes, codes = kept.widened(batch.classes)
    learnt = joined([one for one in history if one.name in model["batches"]])
    learnt = learnt.take(np.flatnonzero(learnt.labels >= 0))
    then = Judged(learnt, np.take(codes, learnt.labels), kept.score(learnt.cells).predicted)
    watched = [kept.values.positive or 0]
    if kept.cutoff is None:
        watched = np.delete(range(len(kept.tree.classes)), kept.counts[0].argmax()).tolist()
    scored, parts = kept.score(batch.cells), []
    for period, rows in _periods(kept, loaded, every):
        part = batch.take(rows)
        now = Judged(part, np.take(codes, part.labels), scored.predicted[rows])
        cause = new_cause(then, now, watched)
        counts = count_table(
            classes,
            scored.rules[rows],
            now.predicted,
            now.actual,
            part.splitter.units,
            row_identities(part, loaded.plan) if period else None,
            risk=None if scored.risks is None else scored.risks[rows],
            has_cause=cause.is_met if cause else np.zeros(len(rows), dtype=bool),
        )
        texts = {"digest": rows_digest(part, loaded.plan), "period": period}
        texts |= {"cause": cause and cause.text, "cause_class": cause and classes[cause.class_code]}
        facts = {name: pa.scalar(text, pa.string()) for name, text in texts.items()}
        facts["last_time"] = pa.scalar(
            None if part.times is None else part.times.max(), pa.float64()
        )
        for name, fact in facts.items():
            counts = counts.append_column(name, pa.repeat(fact, len(counts)))
        parts.append(counts)
    return pa.concat_tables(parts)


def _periods(kept: Kept, loaded: Loaded, every: str | None) -> list[tuple[str | None, Array]]:
    times, column = loaded.dataset.times, loaded.dataset.time_column
    if every is None:
        return [(None, np.arange(len(loaded.dataset)))]
    if times is None or column is None:
        raise AlstabError(f"--every needs the rows' dates. Fit {kept.name} again with --time COL.")
    if kept.habits["columns"][column].get("kind") == "date":
        texts = loaded.table.columns[loaded.plan.places(loaded.table.names)[column]].texts
        names = period_names(times + zone_offsets(texts), every)
    elif (days := as_days(times)) is not None and (times.min() > 9999 or every == "year"):
        names = period_names(days, every)
    elif (times == times.round()).all() and every in column.lower():
        names = np.char.zfill(times.astype(int).astype(str), 4)  # such as the weeks of a trial
    else:
        raise AlstabError(
            f"--every {every} needs dates, and {column!r} holds numbers. Write them like "
            "2024-03-01 and fit again, or evaluate a file for each period."
        )
    return [
        (str(name), np.asarray(rows))
        for name, rows in sorted(pd.Series(names).groupby(names).indices.items())
    ]
