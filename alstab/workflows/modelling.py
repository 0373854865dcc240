"""`fit` and `update`. Trees are grown while the warehouse is free, and each version is stored in
one transaction.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import joblib
import numpy as np

from alstab import checks, registry
from alstab.data.advice import is_measurement
from alstab.data.columns.plan import Habits
from alstab.data.dataset import UNLABELLED, Attribute, Dataset
from alstab.data.loading import Loaded, load
from alstab.data.options import Loading, Reading, Source, as_texts, parted
from alstab.errors import AlstabError
from alstab.learners.finding import find_learner, fingerprint
from alstab.learners.learner import Learner
from alstab.learners.settings import Settings
from alstab.models.batches import SUITE, batch_name
from alstab.models.fitting import Earlier, Growing, Twin
from alstab.models.kept import Kept, kept_of
from alstab.models.overlap import overlap
from alstab.report import model_words
from alstab.studies.experiment import check_usable
from alstab.studies.problem import Problem
from alstab.studies.settings import as_stored
from alstab.terminal import Tell, busy
from alstab.trees.documents import from_document, to_document
from alstab.warehouse.file.store import Store
from alstab.warehouse.queries import models
from alstab.warehouse.rows import Connection, Record, Rows, scalar
from alstab.warehouse.sql import literal
from alstab.warehouse.storing import versions
from alstab.warehouse.storing.datasets import find_dataset, load_dataset, store_dataset
from alstab.worker import kernels
from alstab.workflows.doubts import doubts
from alstab.workflows.scoring import read_labelled, widened_classes
from alstab.workflows.suggesting import remembered, was_chosen
from alstab.workflows.typed_labels import filled_in

# Each thread has a workspace as large as the table.
_MOST_THREADS = 8


def fit(
    store: Store,
    source: Source,
    options: Mapping[str, Any],
    learner: Any,
    labels: Any,
    rounds: str | None,
    seed: int,
    replacing: bool,
    tell: Tell,
) -> Rows:
    loading, given = parted({**options, "keep_unlabelled": True}, Loading)
    for setting in given:
        checks.choice("setting", setting, list(Settings.__dataclass_fields__))
    checks.whole("seed", seed, 0, 2**63 - 1)
    chosen, settings = find_learner(learner), Settings(**given)
    with busy("Reading the table"):
        loaded = load(source, **loading)
    typed = [] if rounds is None else remembered(store, rounds, must_exist=True)
    loaded, _ = filled_in(loaded, typed, labels, loading)
    if is_measurement(loaded.dataset) and not _is_called_nominal(loaded, loading):
        raise AlstabError(
            f"The target {loaded.dataset.target!r} is a measurement, with "
            f"{len(loaded.dataset.classes):,} different numbers, and a tree needs classes. Cut it "
            "in two with --positive '>X'. If the numbers are codes of classes, pass --nominal "
            f"{loaded.dataset.target!r}."
        )
    is_new = _store_first(store, loaded, chosen, settings, int(seed), replacing, tell)
    with store.read() as connection:
        count = len(versions.versions(connection, loaded.dataset.name))
        model = versions.find_model(connection, f"{loaded.dataset.name}@1")
        rows, figures = models.rules(connection, model), models.figures(connection, model)
    rows.notes = [*loaded.notes, *doubts(loaded, loading, tell)]
    if labels is not None or was_chosen(store, loaded.dataset, rounds):
        rows.notes.append(model_words.ON_CHOSEN_ROWS)
    if not is_new:
        later = f" It has {count} versions, and this is the first." if count > 1 else ""
        rows.notes.append(f"The model was there already, and is unchanged.{later}")
    findings = list(model_words.on_fit(figures, rows.records))
    rows.attrs = {"summary": loaded.summary, "metrics": figures, "findings": findings}
    return rows


def update(
    store: Store, last: Record, source: Source, window: int | None, reading: Reading, tell: Tell
) -> Rows:
    name, number = last["model"], last["version"] + 1
    loaded = read_labelled(kept_of(last), source, reading)
    with store.read() as connection:
        earlier = [load_dataset(connection, batch_name(name, old)) for old in range(1, number)]
    batch = replace(loaded.dataset, name=batch_name(name, number), suites=(SUITE,))
    withdrawn = last["withdrawn"] or []
    shared, notes = overlap(batch, earlier, withdrawn), list(loaded.notes)
    is_news = bool((batch.labels[~shared.is_repeat] >= 0).any())
    if is_news:
        notes += model_words.on_overlap(int(shared.is_repeat.sum()), len(shared.corrected))
        batches = [*earlier, batch.take(np.flatnonzero(~shared.is_repeat))]
        withdrawn = sorted({*withdrawn, *shared.corrected.tolist()})
        _store_next(store, last, batches, window or number, withdrawn, tell)
    else:
        notes.append(f"{name} has learnt from these rows already, so nothing changed.")
    with store.read() as connection:
        model = versions.find_model(connection, f"{name}@{number if is_news else number - 1}")
        rows = models.changes(connection, model, is_repeat=not is_news)
        figures = models.figures(connection, model)
    findings = list(model_words.on_update(figures, rows.records)) if is_news else []
    rows.attrs = {"summary": loaded.summary, "metrics": figures, "findings": findings}
    return replace(rows, notes=notes)


def _is_called_nominal(loaded: Loaded, loading: Loading) -> bool:
    named = (loaded.table.column(name).name for name in as_texts(loading.get("nominal")))
    return loaded.dataset.target in named


def _store_first(
    store: Store,
    loaded: Loaded,
    learner: Learner,
    settings: Settings,
    seed: int,
    replacing: bool,
    tell: Tell,
) -> bool:
    """False if that very version is there already."""
    dataset, name = loaded.dataset, loaded.dataset.name
    if "@" in name:
        raise AlstabError(f"@ marks a model's version, so {name!r} cannot name one. Pass --name.")
    problem = Problem.whole(dataset)
    is_labelled = problem.labels != UNLABELLED
    check_usable(name, problem.labels[is_labelled], len(dataset.attributes), " with a label")
    batch = replace(_without_absent_classes(dataset), name=batch_name(name, 1), suites=(SUITE,))
    codes = np.zeros(len(batch.classes), dtype=int)
    codes[batch.labels[is_labelled]] = problem.labels[is_labelled]
    positive = None
    if dataset.positive or len(problem.classes) == 2:
        sizes = np.bincount(problem.labels[is_labelled])
        positive = problem.classes[int(bool(dataset.positive) or sizes[1] <= sizes[0])]
    growing = Growing([batch], problem.classes, codes.tolist(), positive, learner, settings, seed)
    asked = as_stored(settings) | {"seed": seed, "first_learner": learner.name}
    asked |= {"fingerprint": code} if (code := fingerprint(learner)) else {}

    def is_stored(connection: Connection) -> bool:
        held = versions.versions(connection, name)
        if not held or replacing:
            return False
        first = find_dataset(connection, batch.name) or {}
        then = first["digest"], tuple(first["positive"]), json.loads(held[0]["settings"])
        if then != (batch.digest, batch.positive, asked):
            raise AlstabError(
                f"There is already a model {name!r}, from other rows or settings. To teach it "
                f"these rows, use `alstab update`. To start again, pass --replace or a new --name."
            )
        return True

    if store.path.exists():
        with store.read() as connection:
            if is_stored(connection):
                return False
    save = _grow(growing, name, 1, asked, loaded.plan.habits, tell)
    with store.write(create=True) as connection:
        if is_stored(connection):
            return False
        versions.remove_model(connection, name)
        save(connection)
    return True


def _store_next(
    store: Store,
    last: Record,
    batches: Sequence[Dataset],
    window: int,
    withdrawn: list[int],
    tell: Tell,
) -> None:
    """The last of `batches` is new."""
    kept, stored = kept_of(last), json.loads(last["settings"])
    classes, codes = widened_classes(kept, batches[-1].classes)
    with store.read() as connection:
        highest = f"select max(rule) from stored_model_regions where model = {literal(kept.name)}"
        next_rule, regions = scalar(connection, highest) + 1, models.regions(connection, last)
    earlier = Earlier(
        kept.tree,
        [
            Twin(from_document(twin), twin.get("until", 0.0))
            for twin in map(json.loads, last["fold_trees"])
        ],
        {region: rule for rule, region in regions.items()},
        next_rule,
    )
    growing = Growing(
        batches,
        classes,
        codes,
        kept.positive,
        find_learner("anchored"),
        Settings(**{key: stored[key] for key in stored if key in Settings.__dataclass_fields__}),
        stored["seed"],
        earlier,
        window,
        withdrawn,
    )
    save = _grow(growing, kept.name, kept.version + 1, stored, kept.habits, tell)
    with store.write() as connection:
        if versions.find_model(connection, kept.name)["document"] != last["document"]:
            raise AlstabError(
                f"Another command changed the model {kept.name!r} meanwhile, and this update was "
                "not stored. Run it again."
            )
        save(connection)


def _without_absent_classes(dataset: Dataset) -> Dataset:
    """A class that is only declared is as new, when it comes, as one that never was."""
    present = np.unique(dataset.labels[dataset.labels != UNLABELLED])
    labels = np.where(
        dataset.labels == UNLABELLED, UNLABELLED, present.searchsorted(dataset.labels)
    )
    classes = tuple(dataset.classes[code] for code in present)
    positive = tuple(name for name in dataset.positive if name in classes)
    return replace(dataset, classes=classes, labels=labels.astype(np.int32), positive=positive)


def _grow(
    growing: Growing, name: str, version: int, settings: dict[str, Any], habits: Habits, tell: Tell
) -> Callable[[Connection], None]:
    """Grow a version, and return what stores it."""
    is_ours = growing.learner.name in registry.LEARNERS
    if is_ours:
        kernels.load([growing.learner.name], tell)
    with busy("Growing the tree, and others to test it"):
        try:
            grown = growing.grow(min(joblib.cpu_count(), _MOST_THREADS) if is_ours else 1)
        except Exception as error:
            if is_ours or isinstance(error, AlstabError | MemoryError):
                raise
            raise AlstabError(
                f"The learner {growing.learner.name!r} raised {type(error).__name__}: {error}"
            ) from error
    batch = growing.batches[-1]
    kept = Kept(
        name=name,
        version=version,
        learner=growing.learner.name,
        target=Attribute(batch.target, batch.classes),
        class_codes=tuple(growing.class_codes),
        positive=growing.positive,
        habits=habits,
        tree=grown.tree,
        counts=grown.counts,
        rules=grown.rules,
    )
    facts: dict[str, Any] = {
        "model": name,
        "version": version,
        "learner": kept.learner,
        "settings": json.dumps(settings, sort_keys=True),
        "batches": [each.name for each in growing.batches[-growing.window :]],
        "withdrawn": list(growing.withdrawn) or None,
        "classes": growing.classes,
        "positive": growing.positive,
        "spans": grown.spans,
        "document": kept.to_json(),
        "fold_trees": [
            json.dumps(to_document(twin) | {"until": until}) for twin, until in grown.twins
        ],
    }

    def save(connection: Connection) -> None:
        store_dataset(connection, batch)
        versions.store_version(connection, facts, grown.tables)

    return save
