"""Every built-in method, by name, in the order in which tables and figures show them.

Each is given as `module:object` and imported when it is first used, since help and queries need
the names alone.
"""

LEARNERS = {
    "entropy": "alstab.learners.c45:Entropy",
    "dkm": "alstab.learners.c45:DKM",
    "cart": "alstab.learners.cart:Cart",
    "stable": "alstab.learners.stable:Stable",
    "anchored": "alstab.learners.stable:Anchored",
    "risk": "alstab.learners.stable:Risk",
}
PAPER_LEARNERS = ("entropy", "dkm")
# These grew other trees before release 2.0, so their older results must not gain newer ones.
REVISED = ("stable", "anchored", "risk")

SAMPLERS = {
    "random": "alstab.sampling.samplers:Random",
    "qbag": "alstab.sampling.samplers:QBag",
    "qboost": "alstab.sampling.samplers:QBoost",
    "bootlv": "alstab.sampling.samplers:BootLV",
    "uncert": "alstab.sampling.samplers:Uncertainty",
    "margin": "alstab.sampling.margins:Margin",
    "cluster-margin": "alstab.sampling.margins:ClusterMargin",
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

# The databases that a model can be written for.
DIALECTS = ("duckdb", "sqlite", "postgres", "mysql")
