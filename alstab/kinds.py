"""The kinds of study, in the order of the report's chapters."""

import pkgutil
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from alstab import metrics, registry

if TYPE_CHECKING:
    from alstab.learners.settings import Settings
    from alstab.studies.experiment import Experiment

_TREE_STATISTICS = metrics.of_families("predictions", "shape", "stability")


class Kind(NamedTuple):
    """One kind of study. Code is named as `module:object`, so that a query need not import it."""

    title: str
    statistics: tuple[str, ...] = ()
    experiment: str | None = None  # its `Experiment`, if `alstab run` computes it
    settings: str | None = None
    methods: tuple[str, ...] = ()  # the built-in ones
    method_word: str = "method"  # with an s, the argument of `run` that chooses them
    run_word: str = "run"  # what messages call one of its runs
    suites: tuple[str, ...] = ()  # the suites whose datasets it takes by default
    is_offered: bool = True  # a query may choose it without being told to

    @property
    def stores_trees(self) -> bool:
        return "size" in self.statistics

    @property
    def experiment_type(self) -> "type[Experiment[Any]]":
        return cast("type[Experiment[Any]]", pkgutil.resolve_name(str(self.experiment)))

    @property
    def settings_type(self) -> "type[Settings]":
        return cast("type[Settings]", pkgutil.resolve_name(str(self.settings)))


KINDS = {
    "active": Kind(
        "Active learning",
        statistics=(*_TREE_STATISTICS, "auc", "seconds"),
        experiment="alstab.studies.active:Active",
        settings="alstab.studies.settings:ActiveSettings",
        methods=tuple(registry.SAMPLERS),
        method_word="sampler",
        suites=("dwyer-holte",),
    ),
    "ensembles": Kind(
        "Ensembles",
        statistics=metrics.of_families("predictions", "cost"),
        experiment="alstab.studies.folds:Ensembles",
        settings="alstab.studies.settings:EnsembleSettings",
        methods=registry.ENSEMBLES,
        method_word="ensemble",
        run_word="fold",
        suites=("ensembles",),
    ),
    "cv": Kind(
        "Classifiers",
        statistics=metrics.of_families("predictions", "probabilities", "cost"),
        experiment="alstab.studies.folds:CrossValidation",
        settings="alstab.studies.settings:CrossValidationSettings",
        methods=registry.CLASSIFIERS,
        method_word="classifier",
        run_word="fold",
        suites=("dwyer-holte", "ensembles"),
    ),
    "resample": Kind(
        "Stability",
        statistics=(*_TREE_STATISTICS, "seconds"),
        experiment="alstab.studies.resample:Resample",
        settings="alstab.studies.settings:ResampleSettings",
        methods=registry.PERTURBATIONS,
        method_word="perturbation",
    ),
    "suggest": Kind(
        "Labelling",
        statistics=_TREE_STATISTICS,
        settings="alstab.studies.settings:SuggestSettings",
        is_offered=False,
    ),
    "trees": Kind(
        "Imported trees",
        statistics=_TREE_STATISTICS,
        is_offered=False,
    ),
    "scores": Kind(
        "Imported scores",
        statistics=("score",),
    ),
    "null": Kind(
        "The tests under a true null",
        experiment="alstab.studies.null:Null",
        settings="alstab.studies.settings:NullSettings",
        methods=("c45",),
        run_word="trial",
    ),
}

RUNNABLE = tuple(name for name, kind in KINDS.items() if kind.experiment)
TREE_KINDS = tuple(name for name, kind in KINDS.items() if kind.stores_trees)
SCORED_KINDS = tuple(name for name, kind in KINDS.items() if kind.statistics)
