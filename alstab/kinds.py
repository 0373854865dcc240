"""The kinds of study, in the order of the report's chapters."""

import pkgutil
from typing import Any, NamedTuple

from alstab import metrics, registry

_OF_TREES = metrics.of_families("predictions", "shape", "stability")


class Kind(NamedTuple):
    """Code is named as `module:object`, so that a query need not import it."""

    title: str
    statistics: tuple[str, ...] = ()
    experiment: str | None = None  # for the kinds that `alstab run` computes
    settings: str | None = None
    methods: tuple[str, ...] = ()  # those built in
    method_word: str = "method"  # with an s, the argument of `run` that chooses them
    run_word: str = "run"
    suites: tuple[str, ...] = ()  # whose datasets come to it by default
    is_offered: bool = True  # a query may choose it without being told to

    @property
    def stores_trees(self) -> bool:
        return "size" in self.statistics

    @property
    def experiment_type(self) -> Any:
        return pkgutil.resolve_name(str(self.experiment))

    @property
    def settings_type(self) -> Any:
        return pkgutil.resolve_name(str(self.settings))


_SETTINGS = "alstab.studies.settings"

KINDS = {
    "active": Kind(
        "Active learning",
        (*_OF_TREES, "auc", "seconds"),
        "alstab.studies.active:Active",
        f"{_SETTINGS}:ActiveSettings",
        tuple(registry.SAMPLERS),
        "sampler",
        suites=("dwyer-holte",),
    ),
    "ensembles": Kind(
        "Ensembles",
        metrics.of_families("predictions", "cost"),
        "alstab.studies.folds:Ensembles",
        f"{_SETTINGS}:EnsembleSettings",
        registry.ENSEMBLES,
        "ensemble",
        "fold",
        suites=("ensembles",),
    ),
    "cv": Kind(
        "Classifiers",
        metrics.of_families("predictions", "probabilities", "cost"),
        "alstab.studies.folds:CrossValidation",
        f"{_SETTINGS}:DesignSettings",
        registry.CLASSIFIERS,
        "classifier",
        "fold",
        suites=("dwyer-holte", "ensembles"),
    ),
    "resample": Kind(
        "Stability",
        (*_OF_TREES, "seconds"),
        "alstab.studies.resample:Resample",
        f"{_SETTINGS}:ResampleSettings",
        registry.PERTURBATIONS,
        "perturbation",
    ),
    "suggest": Kind(
        "Labelling",
        _OF_TREES,
        settings=f"{_SETTINGS}:SuggestSettings",
        is_offered=False,
    ),
    "trees": Kind("Imported trees", _OF_TREES, is_offered=False),
    "scores": Kind("Imported scores", ("score",)),
    "null": Kind(
        "The tests under a true null",
        experiment="alstab.studies.null:Null",
        settings=f"{_SETTINGS}:NullSettings",
        methods=("c45",),
        run_word="trial",
    ),
}

RUNNABLE = tuple(name for name, kind in KINDS.items() if kind.experiment)
TREE_KINDS = tuple(name for name, kind in KINDS.items() if kind.stores_trees)
SCORED_KINDS = tuple(name for name, kind in KINDS.items() if kind.statistics)
