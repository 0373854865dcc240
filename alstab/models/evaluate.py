"""`evaluate`: tests a stored model on labelled rows that are new to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
from duckdb import DuckDBPyConnection

from alstab.arrays import Array
from alstab.data.dataset import Dataset
from alstab.data.dates import numbers_to_days, period_names, zone_offsets
from alstab.data.diagnostics import drop_duplicates
from alstab.data.load import LoadedData, match
from alstab.data.options import Reading, Source
from alstab.errors import AlstabError, listing
from alstab.models import batches, catalogue, findings, queries
from alstab.models.catalogue import StoredVersion
from alstab.models.causes import PredictedRows, find_new_cause
from alstab.models.options import EvaluateOptions
from alstab.models.version import ModelVersion
from alstab.storage.sql import Record, Rows, literal, statement
from alstab.storage.store import Store
from alstab.storage.write import now
from alstab.studies.labels import require_sample
from alstab.terminal import busy
from alstab.text import counted


@dataclass(frozen=True)
class EvaluateResult:
    """The answer of `evaluate`."""

    rules: Rows  # each rule's verdict, in each period
    model: Record  # the version's row of the view `models`, with the estimates from fitting
    evaluations: list[Record]  # a row of the view `model_evaluations` for each period
    summary: list[str]  # what was read
    findings: list[str]  # sentences that explain the metrics

    @property
    def is_weaker(self) -> bool:
        return any(map(findings.is_weaker, self.evaluations))


def evaluate(
    store: Store, name: str, source: Source, reading: Reading, options: EvaluateOptions
) -> EvaluateResult:
    """Predict the rows that a version has not learnt from, store the counts, and judge them."""
    with store.read() as connection:
        stored = catalogue.find_version(connection, name)
        history = catalogue.load_batches(connection, stored)
    loaded = read_labelled(stored.load(), source, reading)
    new = unseen_part(loaded, batches.find_overlap(loaded.dataset, history, stored.withdrawn))
    if not len(new.dataset):
        raise AlstabError(
            f"{stored.title} has learnt from every labelled row of {loaded.table.source}, so they "
            "cannot test it. Evaluate it on later rows. Its figures on unseen rows from fitting "
            f"are in `alstab report --model {stored.model}`."
        )
    predictions = predict_labelled(stored, history, require_sample(store, new), options.every)
    with store.write() as connection:
        catalogue.require_unchanged(connection, stored, stored.title)
        evaluations = judge(connection, stored, predictions, new.dataset.source, options)
        rules = queries.evaluated_rules(connection, stored)
        model = queries.figures(connection, stored)
        connection.execute(statement("store_evaluations", mine=stored.condition))
        connection.execute(statement("judge_evaluations"))
    rules.notes = [*loaded.notes, *findings.on_rows_without_rule(predictions["rule"].null_count)]
    summary, labelled = loaded.summary, int((loaded.dataset.labels >= 0).sum())
    if unlabelled := len(loaded.dataset) - labelled:
        rules.notes.append(f"Left out {counted(unlabelled, 'row')} without a label.")
    if learnt := labelled - len(new.dataset):
        summary.append(f"Left out {counted(learnt, 'row')} that {stored.title} has learnt from")
    latest = [rule for rule in rules.records if rule["period"] == evaluations[-1]["period"]]
    verdicts = findings.on_evaluation(model, evaluations[-1], latest)
    sentences = [*findings.on_periods(evaluations), *verdicts]
    return EvaluateResult(rules, model, evaluations, summary, sentences)


def judge(
    connection: DuckDBPyConnection,
    stored: StoredVersion,
    predictions: pa.Table,
    source: str,
    options: EvaluateOptions,
) -> list[Record]:
    """Count predictions and give verdicts, in temporary tables so that read access is enough.

    `new_evaluations` is then like `stored_model_evaluations`, and `new_checks` has the rows of
    `_checks`.
    """
    connection.register("new_predictions", predictions)
    counting = statement(
        "count_evaluations",
        model=literal(stored.model),
        version=stored.version,
        source=literal(source),
        now=literal(now(to_the_second=False)),
        level=literal(float(options.alpha)),
        margin=literal(float(options.margin)),
    )
    connection.execute(counting)
    return queries.evaluations(connection, stored, are_new=True)


def read_labelled(
    version: ModelVersion, source: Source, reading: Reading, *, for_training: bool = False
) -> LoadedData:
    """Read new rows for a model. `for_training` says that it will be fitted on them."""
    schema = replace(version.input_schema(labelled=True), for_training=for_training)
    with busy("Reading the table"):
        loaded = match(source, schema, reading)
    labels = loaded.dataset.labels[loaded.dataset.labels >= 0]
    if not len(labels):
        raise AlstabError(
            f"{version.target.name!r} is empty in every row of {loaded.table.source}, and this "
            "needs labels. To score rows without them, use `alstab predict`."
        )
    if not (labels < len(version.class_codes)).any():
        raise AlstabError(
            f"{loaded.table.source} has none of the model's classes of {version.target.name!r}: "
            f"{listing(version.target.values or ())}. Spell the labels as they were in fitting."
        )
    return drop_duplicates(loaded)


def unseen_part(loaded: LoadedData, overlap: batches.Overlap) -> LoadedData:
    """Keep the labelled rows that the model has not learnt from, under this label or another."""
    is_trained_on = overlap.is_repeat | np.isin(overlap.old_rows, overlap.corrected)
    return loaded.take(np.flatnonzero((loaded.dataset.labels >= 0) & ~is_trained_on))


def predict_labelled(
    stored: StoredVersion, history: Sequence[Dataset], loaded: LoadedData, every: str | None = None
) -> pa.Table:
    """Predict new labelled rows. Add each period's hash, and any test that marks new misses."""
    version, batch = stored.load(), loaded.dataset
    classes, codes = version.with_labels(batch.classes)
    learnt = batches.concatenate([one for one in history if one.name in stored.batches])
    learnt = learnt.take(np.flatnonzero(learnt.labels >= 0))
    actual = np.take(codes, learnt.labels)
    before = PredictedRows(learnt, actual, version.score(learnt.cells).predicted)
    watched = [version.values.positive or 0]
    if version.cutoff is None:  # misses of the commonest class already show in the error
        watched = np.delete(range(len(version.tree.classes)), version.counts[0].argmax()).tolist()
    scored, tables = version.score(batch.cells), []
    for period, rows in _periods(version, loaded, every):
        part = batch.take(rows)
        after = PredictedRows(part, np.take(codes, part.labels), scored.predicted[rows])
        cause = find_new_cause(before, after, watched)
        keys = batches.row_identities(part, loaded.schema) if period else None
        table = batches.prediction_table(
            classes,
            scored.rules[rows],
            after.predicted,
            after.actual,
            unit=part.splitter.clusters,
            row_key=np.zeros(len(rows), np.int64) if keys is None else keys,
            risk=None if scored.risks is None else scored.risks[rows],
            has_cause=cause.is_met if cause else np.zeros(len(rows), dtype=bool),
            last_time=None if part.times is None else np.full(len(rows), part.times.max()),
        )
        texts = {
            "digest": batches.rows_digest(part, loaded.schema),
            "period": period,
            "cause": cause.text if cause else None,
            "cause_class": classes[cause.class_code] if cause else None,
        }
        for column, text in texts.items():
            table = table.append_column(column, pa.repeat(pa.scalar(text, pa.string()), len(rows)))
        tables.append(table)
    return pa.concat_tables(tables)


def _periods(
    version: ModelVersion, loaded: LoadedData, every: str | None
) -> list[tuple[str | None, Array]]:
    """List each period's name and rows, in order. Without `every` there is one, with no name."""
    times, column = loaded.dataset.times, loaded.dataset.time_column
    if every is None:
        return [(None, np.arange(len(loaded.dataset)))]
    if times is None or column is None:
        raise AlstabError(
            f"--every needs the rows' dates. Fit {version.name} again with --time COL."
        )
    if version.table_format["columns"][column].get("kind") == "date":
        texts = loaded.table.columns[loaded.schema.positions(loaded.table.names)[column]].texts
        names = period_names(times + zone_offsets(texts), every)
    elif (days := numbers_to_days(times)) is not None and (times.min() > 9999 or every == "year"):
        names = period_names(days, every)
    elif (times == times.round()).all() and every in column.lower():
        names = np.char.zfill(times.astype(int).astype(str), 4)  # such as the weeks of a trial
    else:
        raise AlstabError(
            f"--every {every} needs dates, and {column!r} holds numbers. Write them like "
            "2024-03-01 and fit again, or evaluate a file for each period."
        )
    by_name = pd.Series(names).groupby(names).indices
    return [(str(name), np.asarray(rows)) for name, rows in sorted(by_name.items())]
