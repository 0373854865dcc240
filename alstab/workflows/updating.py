"""`update`: a model's next version, from new rows or under another decision."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from alstab.data.dataset import Dataset
from alstab.data.loading import MIN_ROWS, Loaded
from alstab.data.options import Reading, Source
from alstab.errors import AlstabError
from alstab.learners.finding import find_learner
from alstab.learners.settings import Settings
from alstab.learners.stable import AnchoredRisk, Risk, Stable
from alstab.models.batches import SUITE, batch_name
from alstab.models.decisions import KEYS, decided, require_sure_positive, require_two_classes
from alstab.models.fitting import Earlier, Growing, Twin
from alstab.models.kept import kept_of
from alstab.models.overlap import overlap
from alstab.registry import LEARNERS
from alstab.report import check_words, model_words
from alstab.terminal import Tell
from alstab.text import counted
from alstab.trees.documents import from_document
from alstab.warehouse.file.store import Store
from alstab.warehouse.queries import models
from alstab.warehouse.rows import Connection, Record, Rows, scalar
from alstab.warehouse.sql import literal
from alstab.warehouse.storing import versions
from alstab.warehouse.storing.datasets import load_dataset
from alstab.workflows.evaluating import evaluation_counts, read_labelled, unseen_part
from alstab.workflows.growing import grow_version
from alstab.workflows.picks import marked_if_chosen

_Save = Callable[[Connection], None]


def update(
    store: Store,
    last: Record,
    source: "Source | None",
    window: int | str | None,
    decision: dict[str, float],
    reading: Reading,
    tell: Tell,
) -> Rows:
    name, stored = last["model"], json.loads(last["settings"])
    settings = {key: stored[key] for key in stored if not (decision and key in KEYS)} | decision
    loaded = (
        None if source is None else read_labelled(kept_of(last), source, reading, is_learnt=True)
    )
    with store.read() as connection:
        history = [load_dataset(connection, one) for one in versions.history(connection, last)]
    notes, withdrawn = list(loaded.notes if loaded else ()), last["withdrawn"] or []
    if decision:
        _require_sure_positive(last, history)
    if window is not None:
        settings = {key: settings[key] for key in settings if key != "window"}
        settings |= {} if window == "all" else {"window": window}
    elif loaded and "window" not in settings and len(last["batches"]) < len(history):
        settings["window"] = len(last["batches"])  # an earlier release did not record it
    is_news = False
    if loaded:
        shared = overlap(loaded.dataset, history, withdrawn)
        if is_news := bool((loaded.dataset.labels[~shared.is_repeat] >= 0).any()):
            new = marked_if_chosen(store, unseen_part(loaded, shared))
            if window is None and settings.get("window") != 1:
                _require_no_change(store, last, history, new)
            notes += model_words.on_overlap(int(shared.is_repeat.sum()), len(shared.corrected))
            batch = replace(
                loaded.dataset.take(np.flatnonzero(~shared.is_repeat)),
                name=batch_name(name, last["version"] + 1),
                suites=(SUITE,),
                is_chosen=new.dataset.is_chosen,
            )
            history.append(batch)
            withdrawn = sorted({*withdrawn, *shared.corrected.tolist()})
    count = min(int(settings.get("window", len(history))), len(history))
    if not is_news and window is None:
        count, settings = len(last["batches"]), settings if decision else stored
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


def _require_sure_positive(last: Record, history: Sequence[Dataset]) -> None:
    kept = kept_of(last)
    is_named = history[0].positive and "is_positive_assumed" not in kept.habits
    if len(kept.tree.classes) == 2 and kept.cutoff is None and not is_named:
        sizes = dict(zip(kept.tree.classes, kept.counts[0].tolist(), strict=True))
        require_sure_positive(kept.target.name, sizes, kept.positive, "Fit it again with")


def _require_no_change(store: Store, last: Record, history: Sequence[Dataset], new: Loaded) -> None:
    """After a real change, old rows would outvote the new ones, and hide it in the figures."""
    if not len(new.dataset) or new.dataset.is_chosen:
        return
    counts = evaluation_counts(last, history, new)
    with store.read() as connection:
        versions.try_evaluations(connection, last, counts, source=new.dataset.source)
        [now], then = (
            models.evaluations(connection, last, tried=True),
            models.figures(connection, last),
        )
    if now["verdict"] == "weaker":
        raise AlstabError(
            f"The rows of {new.dataset.source} differ from those that {model_words.title(last)} "
            f"has learnt. {' '.join(check_words.on_whole(then, now))} Older rows would outvote "
            "them. Pass --window 1 to learn from these alone, --window N for the last N batches, "
            "or --window all to learn from all of them."
        )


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
    # Code of the user's own is never imported on a warehouse's word.
    first = settings.get("first_learner")
    fresh = find_learner(first) if first in LEARNERS else Stable()
    if kept.tree.ranks is not None or not fresh.takes(len(classes)):
        fresh = Stable() if kept.tree.ranks is None else Risk()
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
            fresh,
        ),
        window,
        withdrawn,
    )
    return grow_version(growing, kept.name, kept.version + 1, settings, kept.habits, tell)


def _decided_anew(store: Store, last: Record, settings: dict[str, Any]) -> _Save:
    """The same tree and twins."""
    kept = replace(kept_of(last), version=last["version"] + 1)
    with store.read() as connection:
        if settings.keys() & KEYS:
            require_two_classes(kept.target.name, tuple(kept.tree.classes))
            models.require_risks(connection, last)
        tables = versions.tables_of(connection, last)
    kept, tables = decided(kept, tables, settings)
    facts: Record = last | {"version": kept.version, "document": kept.to_json()}
    facts["settings"] = json.dumps(settings, sort_keys=True)
    return lambda connection: versions.store_version(connection, facts, tables)
