"""The options that queries share, each with its flag and its help."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated

from alstab import checks
from alstab.flags import REPEATABLE, Flag
from alstab.registry import MEASURES, STATISTICS

DEFAULT_ALPHA = 0.05
DEFAULT_ENSEMBLE = "bagging"  # the baseline of `query verdicts`
ACROSS = ("methods", "learners")
SCHEMES = ("10-fold", "5x2")
SUMMARIES = ("weighted", "final", "area")
CORRECTIONS = ("none", "bonferroni", "holm")
POSTHOCS = ("nemenyi", "wilcoxon-holm")

_EPSILON_HELP = "How far thresholds may differ, in percent of their column's range."
_OPTIONAL_HELP = f"{_EPSILON_HELP} Default: 5, or in an active study 0."
_PAIR_HELP = f"{_EPSILON_HELP} Default: 5, or 0 for models and in an active study."
_ACROSS_HELP = "What to compare: the methods by default, or the learners if there is one method."
_ROPE_HELP = (
    "Count differences within R as none, and add the probability of better, equal and worse."
)
_POSTHOC_HELP = "The test of each pair. The default is Wilcoxon's, or in an active study Nemenyi's."
_BASELINE_HELP = (
    f"The method to compare with, if not {DEFAULT_ENSEMBLE} or the first in a cv study's tables."
)
_MEASURE_HELP = "What a stability compares, if not regions."
_CONTROL_HELP = "Test only against this method, by Holm's procedure."
_CORRECTION_HELP = "For the number of results under each test."
_TESTS_HELP = (
    "Only this test: 5x2cv-f, 5x2cv-t, nadeau-bengio, or 10-fold-t, which rejects too often."
)
_SUMMARY_HELP = "What stands for a curve, if not its mean with later points weighted more."

Names = str | Sequence[str] | None
StudyName = Annotated[
    str | None, Flag("--study", "NAME", "Needed only if several studies could answer.")
]
Datasets = Annotated[Names, Flag("--dataset", "NAME", "Only this dataset.", REPEATABLE)]
LearnerAlias = Annotated[str | None, Flag("--criterion", "NAME", "Another name for --learner.")]
StatisticName = Annotated[
    str | None, Flag("--statistic", "", "What to compare.", choices=STATISTICS)
]
Epsilon = Annotated[float, Flag("--epsilon", "PERCENT", _EPSILON_HELP)]
OptionalEpsilon = Annotated[float | None, Flag("--epsilon", "PERCENT", _OPTIONAL_HELP)]
PairEpsilon = Annotated[float | None, Flag("--epsilon", "PERCENT", _PAIR_HELP)]
Alpha = Annotated[float, Flag("--alpha", "LEVEL", "The significance level.")]
Rope = Annotated[float | None, Flag("--rope", "R", _ROPE_HELP)]
_Correction = Annotated[str, Flag("--correction", "", _CORRECTION_HELP, choices=CORRECTIONS)]


@dataclass(frozen=True, kw_only=True)
class SeriesFilter:
    """Which study a query is about, and which of its series. None leaves a choice open."""

    learner: Annotated[Names, Flag("--learner", "NAME", "Only this learner.", REPEATABLE)] = None
    criterion: LearnerAlias = None
    study: StudyName = None
    datasets: Datasets = None
    methods: Annotated[
        Names, Flag("--method --sampler", "NAME", "Only this method.", REPEATABLE)
    ] = None


@dataclass(frozen=True, kw_only=True)
class DatasetFilter(SeriesFilter):
    """The filter of a query that chooses its own methods, and so has no flag for them."""

    methods: None = None


@dataclass(frozen=True, kw_only=True)
class RivalFilter(SeriesFilter):
    """The filter of a query that can compare learners in place of methods."""

    across: Annotated[str | None, Flag("--across", "", _ACROSS_HELP, choices=ACROSS)] = None


@dataclass(frozen=True)
class Metric:
    """The statistic to show. `measure` and `epsilon` say how a stability compares two trees."""

    statistic: StatisticName = None
    _: KW_ONLY
    measure: Annotated[str | None, Flag("--measure", "", _MEASURE_HELP, choices=MEASURES)] = None
    epsilon: OptionalEpsilon = None


@dataclass(frozen=True, kw_only=True)
class Aggregation:
    """How a method's curve or folds on a dataset become one score."""

    decimals: Annotated[
        int | None, Flag("--round", "N", "Round scores to N decimals first, which makes ties.")
    ] = None
    scheme: Annotated[
        str | None, Flag("--scheme", "", "Which folds to use, if not 10-fold.", choices=SCHEMES)
    ] = None
    summary: Annotated[str | None, Flag("--summary", "", _SUMMARY_HELP, choices=SUMMARIES)] = None
    at_labels: Annotated[
        int | None, Flag("--at-labels", "N", "Take the curve where it has N labels.")
    ] = None


@dataclass(frozen=True)
class ScoreFilter(Aggregation, RivalFilter, Metric):
    """All the options that select scores."""

    @staticmethod
    def of(*groups: Metric | SeriesFilter | Aggregation) -> "ScoreFilter":
        """Join the groups of options that a query takes. The others get their defaults."""
        given = {name: value for one in groups for name, value in vars(one).items()}
        return ScoreFilter(**{"across": "methods", **given})  # unless the query has that option

    def or_statistic(self, default: str) -> "ScoreFilter":
        """This filter, with `default` as its statistic if it names none."""
        return replace(self, statistic=self.statistic or default)


@dataclass(frozen=True, kw_only=True)
class RankTest:
    """How the differences between average ranks are tested."""

    alpha: Alpha = DEFAULT_ALPHA
    posthoc: Annotated[str | None, Flag("--posthoc", "", _POSTHOC_HELP, choices=POSTHOCS)] = None
    control: Annotated[str | None, Flag("--control", "METHOD", _CONTROL_HELP)] = None


@dataclass(frozen=True, kw_only=True)
class StudyTest:
    """Which study's folds are tested, and at what level."""

    alpha: Alpha = DEFAULT_ALPHA
    study: StudyName = None


@dataclass(frozen=True, kw_only=True)
class FoldTest(StudyTest):
    """Which methods are tested on the folds of which datasets, and how."""

    statistic: StatisticName = None
    baseline: Annotated[str | None, Flag("--baseline", "METHOD", _BASELINE_HELP)] = None
    correction: _Correction = "none"
    tests: Annotated[Names, Flag("--test", "NAME", _TESTS_HELP, REPEATABLE)] = None
    datasets: Datasets = None


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    """What the HTML report covers, and the level and the epsilon of its queries."""

    study: Annotated[str | None, Flag("--study", "NAME", "Only this study.")] = None
    models: Annotated[Names, Flag("--model", "NAME", "Only this model.", REPEATABLE)] = None
    datasets: Datasets = None
    alpha: Alpha = DEFAULT_ALPHA
    epsilon: OptionalEpsilon = None


def check_epsilon(epsilon: float) -> float:
    checks.number("--epsilon, a percentage,", epsilon, at_least=0)
    return abs(float(epsilon))  # -0.0 passes the check


def check_rope(rope: float) -> float:
    checks.number("--rope, a difference of scores,", rope, at_least=0)
    return abs(float(rope))
