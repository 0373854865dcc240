"""`fit`: grows and stores the first version of a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from duckdb import DuckDBPyConnection

from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.diagnostics import examine
from alstab.data.load import LoadedData, load
from alstab.data.options import Loading, Source
from alstab.errors import AlstabError
from alstab.learners.builtin import Risk, find_learner
from alstab.learners.learner import Learner
from alstab.learners.settings import Settings
from alstab.models import catalogue, findings, queries
from alstab.models.batches import as_batch
from alstab.models.options import FitOptions, ModelSettings
from alstab.models.save import require_sure_positive, require_two_classes, save_trained
from alstab.models.training import Trainer
from alstab.plugins import instantiate, origin_of, settings_for
from alstab.registry import BASELINES
from alstab.storage.datasets import find_dataset
from alstab.storage.sql import Record, Rows, literal, statement
from alstab.storage.store import Store
from alstab.storage.studies import all_studies
from alstab.studies.experiments import check_usable
from alstab.studies.labels import fill_in_labels, mark_if_chosen, stored_labels
from alstab.studies.problem import Problem
from alstab.terminal import Notify, busy


@dataclass(frozen=True)
class VersionResult:
    """The answer of `fit` or `update`."""

    rules: Rows
    metrics: Record  # the version's row of the view `models`
    summary: list[str]  # what was read
    findings: list[str]  # what the figures mean
    drivers: Sequence[Record] = ()


def fit(
    store: Store,
    source: Source,
    loading: Loading,
    options: FitOptions,
    settings: Settings,
    notify: Notify = None,
) -> VersionResult:
    """Read a table, grow version 1 of a model on it, store that, and describe it."""
    decision, named = options.decision(), options.learner
    learner = None if named is None else find_learner(named)  # a wrong name is refused at once
    loaded = _read_training_rows(store, source, replace(loading, keep_unlabelled=True), options)
    learner = learner or find_learner("risk" if decision else _usual_learner(loaded, settings))
    model_settings = ModelSettings(
        **options.to_keep(),
        tree=settings_for(learner, settings),
        decision=decision,
        first_learner=learner.name,
        fingerprint=origin_of(learner).digest or None,
        is_risk=(isinstance(learner, Risk) and learner.name != Risk.name) or None,
    )
    if model_settings.tree.balance and (decision or isinstance(learner, Risk)):
        raise AlstabError(
            "A risk is a class's true share, which --balance would distort. Leave it out: --budget "
            "or --miss-cost decides how many rows are flagged."
        )
    trainer = _first_trainer(loaded, learner, model_settings)
    is_new = _train_and_save(store, trainer, options.replace, notify)
    if options.baselines and not loaded.dataset.is_chosen:
        _add_baselines(store, trainer)
    with store.read() as connection:
        count = catalogue.version_count(connection, trainer.name)
        stored = catalogue.find_version(connection, f"{trainer.name}@1")
        rules, metrics = queries.rules(connection, stored), queries.figures(connection, stored)
        cutoffs = queries.cutoffs_of(connection, stored).records
        drivers = queries.drivers_of(connection, stored).records
        baselines = queries.baselines(connection, stored)
    rules.notes = list(loaded.notes)
    if not is_new:
        later = f" It has {count} versions, and this is the first." if count > 1 else ""
        rules.notes.append(f"The model was there already, and is unchanged.{later}")
    sentences = [
        findings.on_drivers(metrics, drivers),
        *findings.on_recurrence(metrics, rules.records),
        *findings.on_fit(metrics, rules.records, cutoffs),
        *findings.on_baselines(metrics, baselines),
    ]
    return VersionResult(rules, metrics, loaded.summary, sentences, drivers)


def _usual_learner(loaded: LoadedData, settings: Settings) -> str:
    """Return `risk` for two classes, unless weights or chosen rows would distort its risks."""
    dataset = loaded.dataset
    has_two_classes = dataset.positive or sum(map(bool, dataset.class_sizes().values())) == 2
    return "risk" if has_two_classes and not (settings.balance or dataset.is_chosen) else "stable"


def _add_baselines(store: Store, trainer: Trainer) -> None:
    """Store what the baselines predict for the folds of version 1, unless that is there."""
    with store.read() as connection:
        stored = catalogue.find_version(connection, f"{trainer.name}@1")
        if queries.baselines(connection, stored):
            return
    with busy("Trying logistic regression and boosting"):
        tried = {name: trainer.predict_folds(instantiate(BASELINES, name)) for name in BASELINES}
    with store.write() as connection:
        if _is_stored(connection, trainer) and not queries.baselines(connection, stored):
            for name, held_out in tried.items():
                connection.register("held_out", held_out)
                owner = {"model": literal(trainer.name), "baseline": literal(name)}
                connection.execute(statement("store_baseline", **owner))


def _read_training_rows(
    store: Store, source: Source, loading: Loading, options: FitOptions
) -> LoadedData:
    with busy("Reading the table"):
        loaded = load(source, loading)
    typed = [] if options.rounds is None else stored_labels(store, options.rounds, must_exist=True)
    loaded, _ = fill_in_labels(loaded, typed, options.labels, loading)
    with busy("Examining the table"):
        loaded = mark_if_chosen(store, examine(loaded, loading))
    if options.labels is not None and not (loaded.dataset.is_independent or _has_rounds(store)):
        # The batch is from another warehouse, so there is no telling how it was drawn.
        loaded = replace(loaded, dataset=replace(loaded.dataset, is_chosen=True))
    return loaded


def _has_rounds(store: Store) -> bool:
    if not store.path.exists():
        return False
    with store.read() as connection:
        return any(study.kind == "suggest" for study in all_studies(connection).values())


def _first_trainer(loaded: LoadedData, learner: Learner, settings: ModelSettings) -> Trainer:
    """Settle the model's classes, and refuse a table that its learner or decision cannot use."""
    dataset, name = loaded.dataset, loaded.dataset.name
    if "@" in name:
        raise AlstabError(f"@ marks a model's version, so {name!r} cannot name one. Pass --name.")
    problem = Problem.whole(dataset)
    is_labelled = problem.labels != UNLABELLED
    check_usable(name, problem.labels[is_labelled], len(dataset.attributes), " with a label")
    batch = as_batch(_without_absent_classes(dataset), name, 1)
    codes = np.zeros(len(batch.classes), dtype=int)
    codes[batch.labels[is_labelled]] = problem.labels[is_labelled]
    positive = None
    if dataset.positive or len(problem.classes) == 2:
        positive = problem.classes[problem.positive]
    if settings.decision or isinstance(learner, Risk):
        require_two_classes(dataset.target, problem.classes)
    is_named = dataset.positive and "is_positive_assumed" not in loaded.schema.format
    if settings.decision and not is_named:
        require_sure_positive(dataset.target, dataset.class_sizes(), positive, "Pass")
    return Trainer(
        name=name,
        version=1,
        batches=[batch],
        classes=problem.classes,
        class_codes=codes.tolist(),
        positive=positive,
        table_format=loaded.schema.format,
        learner=learner,
        settings=settings,
    )


def _train_and_save(store: Store, trainer: Trainer, may_replace: bool, notify: Notify) -> bool:
    """Grow the trees while the warehouse is free. Return False if the model is there already."""
    if store.path.exists() and not may_replace:
        with store.read() as connection:
            if _is_stored(connection, trainer):
                return False
    training = trainer.train(notify)
    with store.write(create=True) as connection:
        if not may_replace and _is_stored(connection, trainer):
            return False
        if trainer.name in catalogue.model_names(connection):
            catalogue.remove_model(connection, trainer.name)
        save_trained(connection, trainer, training)
    return True


def _is_stored(connection: DuckDBPyConnection, trainer: Trainer) -> bool:
    """Tell whether this very version is stored. Another model of that name is an error."""
    if not catalogue.version_count(connection, trainer.name):
        return False
    [batch], first = trainer.batches, catalogue.find_version(connection, f"{trainer.name}@1")
    rows = find_dataset(connection, batch.name) or {}
    stored = rows["digest"], tuple(rows["positive"]), first.settings
    if stored != (batch.digest, batch.positive, trainer.settings):
        raise AlstabError(
            f"There is already a model {trainer.name!r}, from other rows or settings. To teach it "
            "these rows, or to change its budget, use `alstab update`. To start again, pass "
            "--replace or a new --name."
        )
    return True


def _without_absent_classes(dataset: Dataset) -> Dataset:
    """Drop the classes that are declared but have no row, so that they count as new later on."""
    is_labelled = dataset.labels != UNLABELLED
    present = np.unique(dataset.labels[is_labelled])
    labels = np.where(is_labelled, present.searchsorted(dataset.labels), UNLABELLED)
    classes = tuple(dataset.classes[code] for code in present)
    positive = tuple(name for name in dataset.positive if name in classes)
    return replace(dataset, classes=classes, labels=labels.astype(np.int32), positive=positive)
