"""`update`: makes a model's next version, from new rows or under another decision."""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from alstab.data.dataset import Dataset
from alstab.data.load import MIN_ROWS, LoadedData
from alstab.data.options import Reading, Source
from alstab.errors import AlstabError
from alstab.learners.builtin import AnchoredRisk, Risk, Stable, find_learner
from alstab.models import catalogue, findings, queries, save
from alstab.models.batches import as_batch, find_overlap
from alstab.models.catalogue import StoredVersion
from alstab.models.evaluate import judge, predict_labelled, read_labelled, unseen_part
from alstab.models.fit import VersionResult
from alstab.models.options import EvaluateOptions, ModelSettings, UpdateOptions
from alstab.models.training import FoldModel, Predecessor, Trainer
from alstab.registry import LEARNERS
from alstab.storage.sql import literal, scalar
from alstab.storage.store import Store
from alstab.studies.labels import mark_if_chosen
from alstab.terminal import Notify
from alstab.text import counted
from alstab.trees.documents import from_document


def update(
    store: Store,
    name: str,
    source: "Source | None",
    reading: Reading,
    options: UpdateOptions,
    notify: Notify = None,
) -> VersionResult:
    """Grow the next version on any new rows or for a new budget, or give a tree another cost."""
    decision, window = options.decision(), options.batch_count()
    if source is None and options.window is None and not decision:
        raise AlstabError("Give a file of new rows, or else --budget, --miss-cost or --window.")
    with store.read() as connection:
        last = catalogue.find_version(connection, catalogue.bare_name(name))
        if catalogue.find_version(connection, name).version != last.version:
            raise AlstabError(f"Only the last version can be updated. Name it as {last.model}.")
        history = catalogue.load_batches(connection, last)
    loaded = None
    if source is not None:
        loaded = read_labelled(last.load(), source, reading, for_training=True)
    notes, withdrawn = list(loaded.notes if loaded else ()), last.withdrawn
    former = _settings_of(last)
    settings = replace(former, decision=decision or former.decision)
    if decision:
        _require_sure_positive(last, history)
    if options.window is not None:
        settings = replace(settings, window=window)

    has_new_rows = False
    if loaded:
        overlap = find_overlap(loaded.dataset, history, withdrawn)
        has_new_rows = bool((loaded.dataset.labels[~overlap.is_repeat] >= 0).any())
    if loaded and has_new_rows:
        if options.window is None and not settings.window and len(last.batches) < len(history):
            settings = replace(settings, window=len(last.batches))  # release 1.2 did not record it
        new = mark_if_chosen(store, unseen_part(loaded, overlap))
        if options.window is None and settings.window != 1:
            _require_no_change(store, last, history, new)
        if repeated := int(overlap.is_repeat.sum()):
            notes.append(f"Left out {counted(repeated, 'row')} from earlier batches.")
        if changed := len(overlap.corrected):
            notes.append(f"Took the new label for {counted(changed, 'row')} from earlier batches.")
        batch = loaded.dataset.take(np.flatnonzero(~overlap.is_repeat))
        batch = replace(batch, is_chosen=new.dataset.is_chosen)
        history.append(as_batch(batch, last.model, last.version + 1))
        withdrawn = sorted({*withdrawn, *overlap.corrected.tolist()})

    count = len(last.batches)
    if has_new_rows or options.window is not None:
        count = min(settings.window or len(history), len(history))
    is_changed = True
    has_new_budget = decision and decision.budget and decision != last.settings.decision
    is_reshaped = has_new_budget and last.load().tree.ranks is not None
    if has_new_rows or count != len(last.batches) or is_reshaped:
        trainer = _next_trainer(store, last, history, count, withdrawn, settings)
        training = trainer.train(notify)
        with store.write() as connection:
            catalogue.require_unchanged(connection, last, last.model)
            save.save_trained(connection, trainer, training)
    elif is_changed := settings != former:
        with store.write() as connection:
            catalogue.require_unchanged(connection, last, last.model)
            if settings.decision:
                save.require_two_classes(last.load().target.name, tuple(last.classes))
                queries.require_risks(connection, last)
            save.save_with_settings(connection, last, settings)
    else:
        known = "learnt from these rows" if loaded else "that setting"
        notes.append(f"{last.model} has {known} already, so nothing changed.")
    return _describe(store, last, is_changed, loaded.summary if loaded else [], notes)


def _settings_of(last: StoredVersion) -> ModelSettings:
    """Return a version's settings, with the cap on a risk tree that release 1.2 did not store."""
    settings, is_older = last.settings, json.loads(last.document)["format"] < 3
    if is_older and last.load().tree.ranks is not None and not settings.tree.max_leaves:
        return replace(settings, tree=replace(settings.tree, max_leaves=16))
    return settings


def _describe(
    store: Store, last: StoredVersion, is_changed: bool, summary: list[str], notes: list[str]
) -> VersionResult:
    with store.read() as connection:
        stored = catalogue.find_version(connection, f"{last.model}@{last.version + is_changed}")
        changes = queries.changes(connection, stored, last.version)
        metrics = queries.figures(connection, stored)
        cutoffs = queries.cutoffs_of(connection, stored).records
        before = queries.rules(connection, last).records
    sentences = findings.on_update(metrics, before, changes.records, cutoffs) if is_changed else ()
    return VersionResult(replace(changes, notes=notes), metrics, summary, list(sentences))


def _require_sure_positive(last: StoredVersion, history: Sequence[Dataset]) -> None:
    version = last.load()
    is_named = history[0].positive and "is_positive_assumed" not in version.table_format
    if len(version.tree.classes) == 2 and version.cutoff is None and not is_named:
        sizes = dict(zip(version.tree.classes, version.counts[0].tolist(), strict=True))
        cure = "Fit it again with"
        save.require_sure_positive(version.target.name, sizes, version.positive, cure)


def _require_no_change(
    store: Store, last: StoredVersion, history: Sequence[Dataset], new: LoadedData
) -> None:
    """Refuse rows on which the model is weaker: the old rows would outvote them, and hide that."""
    if not len(new.dataset) or new.dataset.is_chosen:
        return
    predictions = predict_labelled(last, history, new)
    with store.read() as connection:
        [evaluation] = judge(connection, last, predictions, new.dataset.source, EvaluateOptions())
        model = queries.figures(connection, last)
    if evaluation["verdict"] == "weaker":
        raise AlstabError(
            f"The rows of {new.dataset.source} differ from those that {last.title} "
            f"has learnt. {' '.join(findings.on_whole(model, evaluation))} Older rows would "
            "outvote them. Pass --window 1 to learn from these alone, --window N for the last "
            "N batches, or --window all to learn from all of them."
        )


def _next_trainer(
    store: Store,
    last: StoredVersion,
    history: Sequence[Dataset],
    window: int,
    withdrawn: list[int],
    settings: ModelSettings,
) -> Trainer:
    """Prepare to grow a tree that is anchored to the last version's."""
    version = last.load()
    classes, codes = version.with_labels(history[-1].classes)
    given = np.concatenate([one.labels for one in history[-window:]])
    labels = np.take(codes, given[given >= 0])
    if len(labels) < MIN_ROWS or len(set(labels)) < 2:
        raise AlstabError(
            f"--window {window} leaves {counted(len(labels), 'row')} of "
            f"{counted(len(set(labels)), 'class', 'classes')}, and a tree needs {MIN_ROWS} rows "
            "of two classes. Pass a larger --window, or wait for more rows."
        )
    with store.read() as connection:
        highest = f"select max(rule) from stored_model_rules where model = {literal(last.model)}"
        next_rule, regions = scalar(connection, highest) + 1, queries.regions(connection, last)
    is_risk_tree = version.tree.ranks is not None
    # Code of the user's own is never imported on a warehouse's word.
    fresh = find_learner(settings.first_learner) if settings.first_learner in LEARNERS else Stable()
    if is_risk_tree or not fresh.takes(len(classes)):
        fresh = Risk() if is_risk_tree else Stable()
    documents = map(json.loads, last.fold_trees)
    predecessor = Predecessor(
        tree=version.tree,
        fold_models=[FoldModel(from_document(one), one.get("until", 0.0)) for one in documents],
        rules={region: rule for rule, region in regions.items()},
        next_rule=next_rule,
        batch_count=[batch.name for batch in history].index(last.batches[-1]) + 1,
        fresh_learner=fresh,
    )
    return Trainer(
        name=last.model,
        version=last.version + 1,
        batches=history,
        classes=classes,
        class_codes=codes,
        positive=last.positive,
        table_format=version.table_format,
        learner=AnchoredRisk() if is_risk_tree else find_learner("anchored"),
        settings=settings,
        predecessor=predecessor,
        window=window,
        withdrawn=withdrawn,
    )
