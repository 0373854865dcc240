"""`fit`: the first version of a model."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from alstab import checks
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.examining import examine
from alstab.data.loading import Loaded, load
from alstab.data.options import Loading, Source
from alstab.errors import AlstabError
from alstab.learners.finding import find_learner
from alstab.learners.learner import Learner
from alstab.learners.settings import Settings
from alstab.learners.stable import Risk
from alstab.models.batches import SUITE, batch_name
from alstab.models.decisions import require_sure_positive, require_two_classes
from alstab.models.fitting import Growing
from alstab.plugins.finding import origin_of, settings_for
from alstab.report import model_words
from alstab.studies.experiment import check_usable
from alstab.studies.problem import Problem
from alstab.studies.settings import as_stored
from alstab.terminal import Tell, busy
from alstab.warehouse.file.store import Store
from alstab.warehouse.queries import models
from alstab.warehouse.rows import Connection, Rows
from alstab.warehouse.storing import versions
from alstab.warehouse.storing.datasets import find_dataset
from alstab.warehouse.storing.studies import all_studies
from alstab.workflows.growing import grow_version
from alstab.workflows.picks import marked_if_chosen
from alstab.workflows.suggesting import remembered
from alstab.workflows.typed_labels import filled_in


def fit(
    store: Store,
    source: Source,
    loading: Loading,
    given: Mapping[str, Any],
    learner: Any,
    labels: Any,
    rounds: str | None,
    seed: int,
    replacing: bool,
    decision: dict[str, float],
    tell: Tell,
) -> Rows:
    loading = replace(loading, keep_unlabelled=True)
    for setting in given:
        checks.choice("setting", setting, list(Settings.__dataclass_fields__))
    checks.whole("seed", seed, 0, 2**63 - 1)
    chosen, settings = find_learner(learner), Settings(**given)
    settings = settings_for(chosen, settings)
    if settings.balance and (decision or isinstance(chosen, Risk)):
        raise AlstabError(
            "A risk is a class's true share, which --balance would distort. Leave it out: --budget "
            "or --miss-cost decides how many rows are flagged."
        )
    with busy("Reading the table"):
        loaded = load(source, loading)
    typed = [] if rounds is None else remembered(store, rounds, must_exist=True)
    loaded, _ = filled_in(loaded, typed, labels, loading)
    with busy("Examining the table"):
        loaded = marked_if_chosen(store, examine(loaded, loading))
    if labels is not None and not (loaded.dataset.is_independent or _has_rounds(store)):
        # The batch is from another warehouse, so there is no telling how it was drawn.
        loaded = replace(loaded, dataset=replace(loaded.dataset, is_chosen=True))
    is_new = _store_first(store, loaded, chosen, settings, int(seed), replacing, decision, tell)
    with store.read() as connection:
        count = len(versions.versions(connection, loaded.dataset.name))
        model = versions.find_model(connection, f"{loaded.dataset.name}@1")
        rows, figures = models.rules(connection, model), models.figures(connection, model)
        cutoffs = models.cutoffs_of(connection, model).records
    rows.notes = list(loaded.notes)
    if not is_new:
        later = f" It has {count} versions, and this is the first." if count > 1 else ""
        rows.notes.append(f"The model was there already, and is unchanged.{later}")
    findings = list(model_words.on_fit(figures, rows.records, cutoffs))
    rows.attrs = {"summary": loaded.summary, "metrics": figures, "findings": findings}
    return rows


def _has_rounds(store: Store) -> bool:
    if not store.path.exists():
        return False
    with store.read() as connection:
        return any(study.kind == "suggest" for study in all_studies(connection).values())


def _store_first(
    store: Store,
    loaded: Loaded,
    learner: Learner,
    settings: Settings,
    seed: int,
    replacing: bool,
    decision: dict[str, float],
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
        positive = problem.classes[problem.positive]
    if decision or isinstance(learner, Risk):
        require_two_classes(dataset.target, problem.classes)
    if decision and (not dataset.positive or "is_positive_assumed" in loaded.plan.habits):
        require_sure_positive(dataset.target, dataset.class_sizes(), positive, "Pass")
    growing = Growing([batch], problem.classes, codes.tolist(), positive, learner, settings, seed)
    asked = as_stored(settings) | {"seed": seed, "first_learner": learner.name} | decision
    asked |= {"fingerprint": code} if (code := origin_of(learner).digest) else {}
    asked |= {"is_risk": True} if isinstance(learner, Risk) and learner.name != Risk.name else {}

    def is_stored(connection: Connection) -> bool:
        held = versions.versions(connection, name)
        if not held or replacing:
            return False
        first = find_dataset(connection, batch.name) or {}
        stored = as_stored(Settings()) | json.loads(held[0]["settings"])
        then = first["digest"], tuple(first["positive"]), stored
        if then != (batch.digest, batch.positive, asked):
            raise AlstabError(
                f"There is already a model {name!r}, from other rows or settings. To teach it "
                "these rows, or to change its budget, use `alstab update`. To start again, pass "
                "--replace or a new --name."
            )
        return True

    if store.path.exists():
        with store.read() as connection:
            if is_stored(connection):
                return False
    save = grow_version(growing, name, 1, asked, loaded.plan.habits, tell)
    with store.write(create=True) as connection:
        if is_stored(connection):
            return False
        versions.remove_model(connection, name)
        save(connection)
    return True


def _without_absent_classes(dataset: Dataset) -> Dataset:
    """A class that is only declared is as new, when it comes, as one that never was."""
    present = np.unique(dataset.labels[dataset.labels != UNLABELLED])
    labels = np.where(
        dataset.labels == UNLABELLED, UNLABELLED, present.searchsorted(dataset.labels)
    )
    classes = tuple(dataset.classes[code] for code in present)
    positive = tuple(name for name in dataset.positive if name in classes)
    return replace(dataset, classes=classes, labels=labels.astype(np.int32), positive=positive)
