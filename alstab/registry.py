"""The names of all that is built in: methods, statistics and kinds of study.

Each is given as `module:object` and imported when it is first used, since help and queries need
the names alone.
"""

import pkgutil
from typing import TYPE_CHECKING, Any, NamedTuple, cast

if TYPE_CHECKING:
    from alstab.learners.settings import Settings
    from alstab.studies.experiments import Experiment

LEARNERS = {
    "entropy": "alstab.learners.builtin:Entropy",
    "dkm": "alstab.learners.builtin:DKM",
    "cart": "alstab.learners.cart:Cart",
    "stable": "alstab.learners.builtin:Stable",
    "anchored": "alstab.learners.builtin:Anchored",
    "risk": "alstab.learners.builtin:Risk",
}
PAPER_LEARNERS = ("entropy", "dkm")
# These grew other trees before release 2.0, so their older results must not gain newer ones.
REVISED = ("stable", "anchored", "risk")

SAMPLERS = {
    "random": "alstab.studies.samplers:Random",
    "qbag": "alstab.studies.samplers:QBag",
    "qboost": "alstab.studies.samplers:QBoost",
    "bootlv": "alstab.studies.samplers:BootLV",
    "uncert": "alstab.studies.samplers:Uncertainty",
    "margin": "alstab.studies.samplers:Margin",
    "cluster-margin": "alstab.studies.samplers:ClusterMargin",
}
PAPER_SAMPLERS = ("random", "qbag", "qboost", "bootlv", "uncert")
MAX_COMMITTEE = 10_000  # trees

PERTURBATIONS = ("bootstrap", "subsample", "halves", "one-row", "growing")

ENSEMBLES = (
    "bagging",
    "boosting-1000",
    "boosting-50",
    "random-subspaces",
    "random-trees-b",
    "random-forest-lg",
    "random-forest-1",
    "random-forest-2",
)

# For `run cv`, which also takes any learner and any ensemble.
BASELINES = {
    "logistic": "alstab.studies.scikit_classifiers:Logistic",
    "gradient-boosting": "alstab.studies.scikit_classifiers:GradientBoosting",
}
CLASSIFIERS = (*LEARNERS, *ENSEMBLES, *BASELINES)
# What `run cv` stores as the learner, since its methods are whole classifiers.
NO_LEARNER = "none"
# The learner of a study of imported trees, and the source of such trees in any other study.
IMPORTED = "imported"

# The databases that a model can be written for.
DIALECTS = ("duckdb", "sqlite", "postgres", "mysql")


class Statistic(NamedTuple):
    """How a statistic is shown. `family` says what it is computed from, and so who has it."""

    family: str
    label: str
    best: str  # what the report calls the method that leads on it
    meaning: str = ""  # for the report's glossary, which has the usual statistics


STATISTICS = {
    "error": Statistic(
        "predictions", "Error", "Lowest error", "The share of held-out rows that are wrong."
    ),
    "balanced-error": Statistic("predictions", "Balanced error", "Lowest balanced error"),
    "recall": Statistic("predictions", "Recall", "Best recall"),
    "precision": Statistic("predictions", "Precision", "Best precision"),
    "f1": Statistic("predictions", "F1", "Best F1"),
    "auc": Statistic("probabilities", "AUC", "Best AUC"),
    "log-loss": Statistic("probabilities", "Log loss", "Lowest log loss"),
    "size": Statistic("shape", "Leaves", "Smallest trees", "A tree's leaves."),
    "finalstab": Statistic(
        "stability",
        "FinalStab",
        "Soonest to settle",
        "How like the last tree of its run each tree is.",
    ),
    "prevstab": Statistic(
        "stability",
        "PrevStab",
        "Least changed by a batch",
        "How like the tree before it each tree is.",
    ),
    "runstab": Statistic(
        "stability",
        "RunStab",
        "Most alike across runs",
        "How alike the trees are of runs that began with different labelled rows.",
    ),
    "overlap": Statistic(
        "choices",
        "Overlap",
        "Fewest rows in common",
        "The share of the rows that a sampler chose which it also chose in another run.",
    ),
    "seconds": Statistic("cost", "CPU seconds", "Quickest"),
    "score": Statistic("imported", "Score", "Best score"),
}


def of_families(*families: str) -> tuple[str, ...]:
    """Return the names of the statistics in these families."""
    return tuple(name for name, entry in STATISTICS.items() if entry.family in families)


STABILITIES = of_families("stability")
TREE_STATISTICS = of_families("predictions", "shape", "stability")

# What a stability statistic compares. Those on regions take an epsilon.
REGION_MEASURES = ("region", "balanced-region")
MEASURES = ("agreement", "kappa", *REGION_MEASURES)
DEFAULT_EPSILONS = (0.0, 5.0, 10.0)

# A study of single trees stores these, and any that it was started with. Queries do the rest.
USUAL_STATISTICS = ("error", "size", *STABILITIES)
USUAL_MEASURES = ("agreement", "kappa", "region")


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
    is_offered: bool = True  # if not, a query chooses it unasked only where no other could answer
    # The default for comparing its trees' rules. At 0, few thresholds on a measurement recur.
    epsilon: float = 5.0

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
        statistics=(*TREE_STATISTICS, "auc", "overlap", "seconds"),
        experiment="alstab.studies.experiments:Active",
        settings="alstab.studies.options:ActiveSettings",
        methods=tuple(SAMPLERS),
        method_word="sampler",
        suites=("dwyer-holte",),
        epsilon=0.0,
    ),
    "ensembles": Kind(
        "Ensembles",
        statistics=of_families("predictions", "cost"),
        experiment="alstab.studies.cross_validation:Ensembles",
        settings="alstab.studies.options:EnsembleSettings",
        methods=ENSEMBLES,
        method_word="ensemble",
        run_word="fold",
        suites=("ensembles",),
    ),
    "cv": Kind(
        "Classifiers",
        statistics=of_families("predictions", "probabilities", "cost"),
        experiment="alstab.studies.cross_validation:CrossValidation",
        settings="alstab.studies.options:CrossValidationSettings",
        methods=CLASSIFIERS,
        method_word="classifier",
        run_word="fold",
        suites=("dwyer-holte", "ensembles"),
    ),
    "resample": Kind(
        "Stability",
        statistics=(*TREE_STATISTICS, "seconds"),
        experiment="alstab.studies.experiments:Resample",
        settings="alstab.studies.options:ResampleSettings",
        methods=PERTURBATIONS,
        method_word="perturbation",
    ),
    "suggest": Kind(
        "Labelling",
        statistics=TREE_STATISTICS,
        settings="alstab.studies.options:SuggestSettings",
        is_offered=False,
    ),
    "trees": Kind("Imported trees", statistics=TREE_STATISTICS, is_offered=False),
    "scores": Kind("Imported scores", statistics=("score",)),
    "null": Kind(
        "The tests under a true null",
        experiment="alstab.studies.cross_validation:Null",
        settings="alstab.studies.options:NullSettings",
        methods=("c45",),
        run_word="trial",
    ),
}

RUNNABLE = tuple(name for name, kind in KINDS.items() if kind.experiment)
TREE_KINDS = tuple(name for name, kind in KINDS.items() if kind.stores_trees)
SCORED_KINDS = tuple(name for name, kind in KINDS.items() if kind.statistics)
