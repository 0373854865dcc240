"""Makes the versions of a model. Trees are grown while the warehouse is free, and each version is
stored in one transaction.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import joblib
import numpy as np

from alstab import registry
from alstab.data.dataset import UNLABELLED, Attribute, Dataset
from alstab.data.habits import Habits
from alstab.data.loading import Loaded
from alstab.data.matching import Matched
from alstab.errors import AlstabError
from alstab.learners.documents import from_document, to_document
from alstab.learners.finding import find_learner, fingerprint
from alstab.learners.learner import Learner
from alstab.learners.settings import Settings
from alstab.models.batches import SUITE, batch_name
from alstab.models.growing import Earlier, Growing
from alstab.models.kept import Kept, from_json
from alstab.studies.experiment import check_usable
from alstab.studies.labelling import whole_problem
from alstab.studies.settings import as_stored
from alstab.warehouse import models
from alstab.warehouse.datasets import find_dataset, load_dataset, store_dataset
from alstab.warehouse.literals import literal
from alstab.warehouse.rows import Connection, Record, scalar
from alstab.warehouse.store import Store
from alstab.worker import kernels
from alstab.worker.busy import busy

# Each thread has a workspace as large as the table.
_MOST_THREADS = 8

Tell = Callable[[str], None] | None


def kept_of(model: Record) -> Kept:
    return from_json(model["document"], f"The model {model['model']!r}")


def all_batches(connection: Connection, model: Record) -> list[Dataset]:
    """One for each version up to this one, whether or not a window has left it behind."""
    numbers = range(1, model["version"] + 1)
    return [load_dataset(connection, batch_name(model["model"], number)) for number in numbers]


def as_batch(kept: Kept, matched: Matched) -> Dataset:
    return Dataset(
        name=batch_name(kept.name, kept.version + 1),
        attributes=matched.attributes,
        cells=matched.cells,
        target=kept.target.name,
        classes=matched.classes,
        labels=matched.labels,
        suites=(SUITE,),
        source=matched.table.source,
    )


def widened_classes(kept: Kept, labels: Sequence[str]) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """The classes, and each label's place in them. A new label joins the rest, if there is one."""
    classes, codes = list(kept.tree.classes), list(kept.class_codes)
    has_rest = codes.count(0) > 1
    for label in labels[len(codes) :]:
        if not has_rest and label not in classes:
            classes.append(label)
        codes.append(0 if has_rest else classes.index(label))
    return tuple(classes), tuple(codes)


def fit(
    store: Store,
    loaded: Loaded,
    learner: Learner,
    settings: Settings,
    seed: int,
    *,
    replacing: bool,
    tell: Tell,
) -> bool:
    """Store version 1. False if that very version is there already."""
    dataset, name = loaded.dataset, loaded.dataset.name
    if "@" in name:
        raise AlstabError(f"@ marks a model's version, so {name!r} cannot name one. Pass --name.")
    problem = whole_problem(dataset)
    is_labelled = problem.labels != UNLABELLED
    check_usable(name, problem.labels[is_labelled], len(dataset.attributes), " with a label")
    batch = replace(_without_absent_classes(dataset), name=batch_name(name, 1), suites=(SUITE,))
    codes = np.zeros(len(batch.classes), dtype=int)
    codes[batch.labels[is_labelled]] = problem.labels[is_labelled]
    positive = None
    if dataset.positive or len(problem.classes) == 2:
        sizes = np.bincount(problem.labels[is_labelled])
        positive = problem.classes[int(bool(dataset.positive) or sizes[1] <= sizes[0])]
    growing = Growing(
        [batch], problem.classes, codes.tolist(), positive, learner, learner, settings, seed
    )
    asked = as_stored(settings) | {"seed": seed, "first_learner": learner.name}
    asked |= {"fingerprint": code} if (code := fingerprint(learner)) else {}

    def is_stored(connection: Connection) -> bool:
        held = models.versions(connection, name)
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
    save = _grow(growing, name, 1, asked, loaded.habits, tell)
    with store.write(create=True) as connection:
        if is_stored(connection):
            return False
        models.remove_model(connection, name)
        save(connection)
    return True


def update(store: Store, last: Record, batches: Sequence[Dataset], tell: Tell) -> None:
    """Store the next version. The last of `batches` is new."""
    kept, stored = kept_of(last), json.loads(last["settings"])
    classes, codes = widened_classes(kept, batches[-1].classes)
    first = stored["first_learner"]
    # A warehouse never has code imported, so a user's learner is stood in for.
    fresh = find_learner(first if first in registry.LEARNERS else "stable")
    with store.read() as connection:
        highest = f"select max(rule) from stored_model_regions where model = {literal(kept.name)}"
        next_rule = scalar(connection, highest) + 1
    earlier = Earlier(
        kept.tree,
        [from_document(json.loads(twin)) for twin in last["fold_trees"]],
        {region: rule for rule, region in kept.regions.items()},
        next_rule,
    )
    growing = Growing(
        batches,
        classes,
        codes,
        kept.positive,
        find_learner("anchored"),
        fresh if fresh.takes(len(classes)) else find_learner("entropy"),
        Settings(**{key: stored[key] for key in stored if key in Settings.__dataclass_fields__}),
        stored["seed"],
        earlier,
    )
    save = _grow(growing, kept.name, kept.version + 1, stored, kept.habits, tell)
    with store.write() as connection:
        if models.find_model(connection, kept.name)["document"] != last["document"]:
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
        kernels.load([growing.learner.name, growing.fresh.name], tell)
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
        "batches": [each.name for each in growing.batches],
        "classes": growing.classes,
        "positive": growing.positive,
        "spans": grown.spans,
        "document": kept.to_json(),
        "fold_trees": [json.dumps(to_document(twin)) for twin in grown.twins],
    }

    def save(connection: Connection) -> None:
        store_dataset(connection, batch)
        models.store_version(connection, facts, grown.tables)

    return save
