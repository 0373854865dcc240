"""The names and labels of the statistics and measures, which the SQL computes."""

from typing import NamedTuple


class Statistic(NamedTuple):
    """How a statistic is shown. `family` says what it is computed from, and so who has it."""

    family: str
    label: str
    best: str  # what the report calls the method that leads on it
    meaning: str


STATISTICS = {
    "error": Statistic(
        "predictions", "Error", "Lowest error", "The share of held-out rows that are wrong."
    ),
    "balanced-error": Statistic(
        "predictions",
        "Balanced error",
        "Lowest balanced error",
        "The mean over the classes of each one's error.",
    ),
    "recall": Statistic(
        "predictions", "Recall", "Best recall", "The share of the positive rows that are found."
    ),
    "precision": Statistic(
        "predictions",
        "Precision",
        "Best precision",
        "The share of the rows called positive that are.",
    ),
    "f1": Statistic("predictions", "F1", "Best F1", "The harmonic mean of recall and precision."),
    "auc": Statistic(
        "probabilities",
        "AUC",
        "Best AUC",
        "The chance that a positive row gets a higher probability than another row.",
    ),
    "log-loss": Statistic(
        "probabilities",
        "Log loss",
        "Lowest log loss",
        "The mean of minus the logarithm of the probability given to the true class.",
    ),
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
    "seconds": Statistic("cost", "CPU seconds", "Quickest", "The CPU time of one run or fold."),
    "score": Statistic("imported", "Score", "Best score", "A figure from an imported table."),
}


def of_families(*families: str) -> tuple[str, ...]:
    """Return the names of the statistics in these families."""
    return tuple(name for name, entry in STATISTICS.items() if entry.family in families)


STABILITIES = of_families("stability")

# What a stability statistic compares. Those on regions take an epsilon.
REGION_MEASURES = ("region", "balanced-region")
MEASURES = ("agreement", "kappa", *REGION_MEASURES)
DEFAULT_EPSILONS = (0.0, 5.0, 10.0)

# A study of single trees stores these, and any that it was started with. Queries do the rest.
USUAL_STATISTICS = ("error", "size", *STABILITIES)
USUAL_MEASURES = ("agreement", "kappa", "region")
