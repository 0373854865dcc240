"""`update`: a model's next version, from new rows or under another decision."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from alstab.data.dataset import Dataset
from alstab.data.loading import MIN_ROWS
from alstab.data.options import Reading, Source
from alstab.errors import AlstabError
from alstab.learners.finding import find_learner
from alstab.learners.settings import Settings
from alstab.learners.stable import AnchoredRisk
from alstab.models.batches import SUITE, batch_name
from alstab.models.decisions import KEYS, decided, require_two_classes
from alstab.models.fitting import Earlier, Growing, Twin
from alstab.models.kept import kept_of
from alstab.models.overlap import overlap
from alstab.report import model_words
from alstab.terminal import Tell
from alstab.text import counted
from alstab.trees.documents import from_document
from alstab.warehouse.file.store import Store
from alstab.warehouse.queries import models
from alstab.warehouse.rows import Connection, Record, Rows, scalar
from alstab.warehouse.sql import literal
from alstab.warehouse.storing import versions
from alstab.warehouse.storing.datasets import load_dataset
from alstab.workflows.growing import grow_version
from alstab.workflows.scoring import read_labelled

_Save = Callable[[Connection], None]


def update(
    store: Store,
    last: Record,
    source: "Source | None",
    window: int | None,
    decision: dict[str, float],
    reading: Reading,
    tell: Tell,
) -> Rows:
    name, stored = last["model"], json.loads(last["settings"])
    settings = {key: stored[key] for key in stored if not (decision and key in KEYS)} | decision
    loaded = None if source is None else read_labelled(kept_of(last), source, reading)
    with store.read() as connection:
        history = [load_dataset(connection, one) for one in versions.history(connection, last)]
    notes, withdrawn = list(loaded.notes if loaded else ()), last["withdrawn"] or []
    is_news = False
    if loaded:
        batch = replace(loaded.dataset, name=batch_name(name, last["version"] + 1), suites=(SUITE,))
        shared = overlap(batch, history, withdrawn)
        if is_news := bool((batch.labels[~shared.is_repeat] >= 0).any()):
            notes += model_words.on_overlap(int(shared.is_repeat.sum()), len(shared.corrected))
            notes += [] if window else model_words.on_forgotten(len(history) - len(last["batches"]))
            history.append(batch.take(np.flatnonzero(~shared.is_repeat)))
            withdrawn = sorted({*withdrawn, *shared.corrected.tolist()})
    count = min(window or (len(history) if is_news else len(last["batches"])), len(history))
    save = None
    if is_news or count != len(last["batches"]):
        save = _regrown(store, last, history, count, withdrawn, settings, tell)
    elif settings != stored:
        save = _decided_anew(store, last, settings)
    else:
        notes.append(
            f"{name} has {'learnt from these rows' if loaded else 'that setting'} already, so "
            "nothing changed."
        )
    if save:
        with store.write() as connection:
            versions.require_unchanged(connection, last, name)
            save(connection)
    with store.read() as connection:
        model = versions.find_model(connection, f"{name}@{last['version'] + bool(save)}")
        rows = models.changes(connection, model, is_repeat=not save)
        figures, cutoffs = models.figures(connection, model), models.cutoffs_of(connection, model)
        before = models.rules(connection, last).records
    findings = list(model_words.on_update(figures, rows.records, cutoffs.records)) if save else []
    findings[2:2] = model_words.on_flags(before, rows.records, model["positive"])
    summary = loaded.summary if loaded else []
    rows.attrs = {"summary": summary, "metrics": figures, "findings": findings}
    return replace(rows, notes=notes)


def _regrown(
    store: Store,
    last: Record,
    history: Sequence[Dataset],
    window: int,
    withdrawn: list[int],
    settings: dict[str, Any],
    tell: Tell,
) -> _Save:
    kept = kept_of(last)
    classes, codes = kept.widened(history[-1].classes)
    labels = np.concatenate(
        [np.take(codes, one.labels[one.labels >= 0]) for one in history[-window:]]
    )
    if len(labels) < MIN_ROWS or len(set(labels)) < 2:
        raise AlstabError(
            f"--window {window} leaves {counted(len(labels), 'row')} of "
            f"{counted(len(set(labels)), 'class', 'classes')}, and a tree needs {MIN_ROWS} rows "
            "of two classes. Pass a larger --window, or wait for more rows."
        )
    with store.read() as connection:
        highest = f"select max(rule) from stored_model_regions where model = {literal(kept.name)}"
        next_rule, regions = scalar(connection, highest) + 1, models.regions(connection, last)
        batch_count = len(versions.history(connection, last))
    documents = map(json.loads, last["fold_trees"])
    twins = [Twin(from_document(twin), twin.get("until", 0.0)) for twin in documents]
    growing = Growing(
        history,
        classes,
        codes,
        kept.positive,
        find_learner("anchored") if kept.tree.ranks is None else AnchoredRisk(),
        Settings(**{key: settings[key] for key in settings.keys() & Settings.__dataclass_fields__}),
        settings["seed"],
        Earlier(
            kept.tree,
            twins,
            {region: rule for rule, region in regions.items()},
            next_rule,
            batch_count,
        ),
        window,
        withdrawn,
    )
    return grow_version(growing, kept.name, kept.version + 1, settings, kept.habits, tell)


def _decided_anew(store: Store, last: Record, settings: dict[str, Any]) -> _Save:
    """The same tree and twins."""
    kept = replace(kept_of(last), version=last["version"] + 1)
    require_two_classes(kept.target.name, tuple(kept.tree.classes))
    with store.read() as connection:
        models.require_risks(connection, last)
        tables = versions.tables_of(connection, last)
    kept, tables = decided(kept, tables, settings)
    facts: Record = last | {"version": kept.version, "document": kept.to_json()}
    facts["settings"] = json.dumps(settings, sort_keys=True)
    return lambda connection: versions.store_version(connection, facts, tables)
