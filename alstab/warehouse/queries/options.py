"""The arguments that queries share, each with its flag and its help."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

from alstab.flags import SEVERAL, Flag
from alstab.metrics import MEASURES, STATISTICS

DEFAULT_ALPHA = 0.05
ACROSS = ("methods", "learners")
SCHEMES = ("10-fold", "5x2")
SUMMARIES = ("weighted", "final", "area")
POSTHOCS = ("nemenyi", "wilcoxon-holm")
CORRECTIONS = ("none", "bonferroni", "holm")
BASELINE = "bagging"

Names = str | Sequence[str] | None
Study = Annotated[
    str | None, Flag("--study", "NAME", "Needed only if several studies could answer.")
]
Datasets = Annotated[Names, Flag("--dataset", "NAME", "Only this dataset.", SEVERAL)]
Criterion = Annotated[str | None, Flag("--criterion", "NAME", "Another name for --learner.")]
Statistic = Annotated[str | None, Flag("--statistic", "", "What to compare.", choices=STATISTICS)]
_EPSILON = Flag(
    "--epsilon", "PERCENT", "How far thresholds may differ, in percent of their column's range."
)
Epsilon = Annotated[float, _EPSILON]
AnyEpsilon = Annotated[float | None, _EPSILON]
Alpha = Annotated[float, Flag("--alpha", "LEVEL", "The significance level.", default=DEFAULT_ALPHA)]
_ROPE = "Count differences within R as none, and add the chances of better, equal and worse."
Rope = Annotated[float | None, Flag("--rope", "R", _ROPE)]
_POSTHOC = "The test of each pair. The default is Wilcoxon's, or in an active study Nemenyi's."
_BASELINE = f"The method to compare with, if not {BASELINE} or the first in a cv study's tables."
_CORRECTION = "For the number of results under each test."
_TESTS = "Only this test: 5x2cv-f, 5x2cv-t, nadeau-bengio, or 10-fold-t, which rejects too often."
_SUMMARY = "What stands for a curve, if not its mean with later points weighted more."
_ACROSS = "Compare the study's methods, or its learners."


class Place(TypedDict, total=False):
    learner: Annotated[Names, Flag("--learner", "NAME", "Only this learner.", SEVERAL)]
    criterion: Criterion
    study: Study
    datasets: Datasets


class Series(Place, total=False):
    methods: Annotated[Names, Flag("--method --sampler", "NAME", "Only this method.", SEVERAL)]


class Trees(Series, total=False):
    iteration: Annotated[
        int | None, Flag("--iteration", "N", "Take this tree of each run, and not the last.")
    ]


class _Measured(TypedDict, total=False):
    measure: Annotated[
        str | None,
        Flag("--measure", "", "What a stability compares, if not regions.", choices=MEASURES),
    ]
    epsilon: AnyEpsilon


class _Rounded(TypedDict, total=False):
    decimals: Annotated[
        int | None, Flag("--round", "N", "Round scores to N decimals first, which makes ties.")
    ]
    scheme: Annotated[
        str | None, Flag("--scheme", "", "Which folds to use, if not 10-fold.", choices=SCHEMES)
    ]
    summary: Annotated[str | None, Flag("--summary", "", _SUMMARY, choices=SUMMARIES)]
    at_labels: Annotated[
        int | None, Flag("--at-labels", "N", "Take the curve where it has N labels.")
    ]


class Curves(_Measured, Series, total=False):
    pass


class Duel(_Measured, Place, _Rounded, total=False):
    alpha: Alpha


class Rivals(Curves, total=False):
    across: Annotated[str, Flag("--across", "", _ACROSS, choices=ACROSS, default=ACROSS[0])]


class Scores(Rivals, _Rounded, total=False):
    pass


class Pairs(Scores, total=False):
    alpha: Alpha


class Ranking(Pairs, total=False):
    posthoc: Annotated[str | None, Flag("--posthoc", "", _POSTHOC, choices=POSTHOCS)]
    control: Annotated[
        str | None,
        Flag("--control", "METHOD", "Test only against this method, by Holm's procedure."),
    ]


class Trials(TypedDict, total=False):
    alpha: Alpha
    study: Study


class Folds(Trials, total=False):
    statistic: Statistic
    baseline: Annotated[str | None, Flag("--baseline", "METHOD", _BASELINE)]
    correction: Annotated[
        str, Flag("--correction", "", _CORRECTION, choices=CORRECTIONS, default="none")
    ]
    tests: Annotated[Names, Flag("--test", "NAME", _TESTS, SEVERAL)]
    datasets: Datasets
