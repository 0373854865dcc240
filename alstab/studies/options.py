"""The options of `run`, `stability`, `suggest` and `import scores`, and each study's settings.

A field with a `Flag` is both a flag of the command and a keyword of the `Warehouse` method.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any

from alstab import checks, registry
from alstab.checks import as_list
from alstab.data.options import ScoreColumns, Source, Texts
from alstab.errors import AlstabError
from alstab.flags import Flag, repeatable
from alstab.learners.settings import Prune, Settings
from alstab.options import Jobs, LabelFiles, Learners, Place, Replace, RowFile, Seed, one_of
from alstab.queries.parameters import Epsilon, LearnerAlias, check_epsilon
from alstab.registry import RUNNABLE

_INITIAL_SHARE = 0.15
_Criteria = Annotated[Any, repeatable("--criterion", "Another name for --learner.")]
_Committee = Annotated[int, Flag("--committee", "N", "Trees in a sampler's committee.")]


@dataclass(frozen=True)
class StabilitySettings(Settings):
    """The settings of the studies that compare single trees on an evaluation set."""

    evaluation_share: Annotated[
        float, Flag("--evaluation-share", "SHARE", "The rows that are held out.")
    ] = 1 / 3
    epsilons: Annotated[
        tuple[float, ...],
        Flag("--epsilon", "PERCENT", "Store scores at this epsilon.", list[float]),
    ] = registry.DEFAULT_EPSILONS
    statistics: Annotated[
        tuple[str, ...], repeatable("--statistic", "Store this statistic too.")
    ] = ()
    measures: Annotated[tuple[str, ...], repeatable("--measure", "Store this measure too.")] = ()
    disjoint: Annotated[
        bool,
        Flag("--disjoint", "", "Make pairs of runs that share no row, and take RunStab in pairs."),
    ] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice("disjoint", self.disjoint, (True, False))
        checks.number("evaluation_share", self.evaluation_share, above=0, below=1)
        if not (epsilons := as_list(self.epsilons)):
            raise AlstabError("epsilons must hold at least one value, such as 0.")
        for epsilon in epsilons:
            checks.number("epsilon", epsilon, at_least=0)
        object.__setattr__(self, "epsilons", tuple(sorted(set(map(float, epsilons)))))
        self._keep_unusual("statistics", registry.TREE_STATISTICS, registry.USUAL_STATISTICS)
        self._keep_unusual("measures", registry.MEASURES, registry.USUAL_MEASURES)

    def _keep_unusual(self, name: str, known: tuple[str, ...], usual: tuple[str, ...]) -> None:
        """Check a list of names, and keep those that are not stored anyway."""
        asked = as_list(getattr(self, name))
        for one in asked:
            checks.choice(name.removesuffix("s"), one, known)
        object.__setattr__(self, name, tuple(n for n in known if n in asked and n not in usual))


@dataclass(frozen=True)
class ActiveSettings(StabilitySettings):
    """The settings of an active study. The defaults are those of Dwyer & Holte (2007)."""

    max_unknown: Annotated[
        float | None,
        Flag(
            "--max-unknown",
            "SHARE",
            "Drop the columns with more unknown values, and then the rows with any. By default "
            "only the suite dwyer-holte loses any, at 0.1.",
        ),
    ] = None
    initial_share: Annotated[
        float, Flag("--initial-share", "SHARE", "The training rows that are labelled at first.")
    ] = _INITIAL_SHARE
    initial: Annotated[
        int | None, Flag("--initial", "N", "The rows that are labelled at first, as a count.")
    ] = None
    batch_share: Annotated[
        float, Flag("--batch-share", "SHARE", "A batch, as a share of all rows.")
    ] = 0.02
    min_batch: Annotated[int, Flag("--min-batch", "N", "The fewest rows in a batch.")] = 10
    max_batch: Annotated[
        int, Flag("--max-batch", "N", "The most rows in a batch. Raise it for a large table.")
    ] = 50
    pool_share: Annotated[
        float, Flag("--pool-share", "SHARE", "How much of the pool is labelled in all.")
    ] = 2 / 3
    committee: _Committee = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("initial_share", self.initial_share, above=0, below=1)
        if self.initial is not None:
            checks.whole("initial", self.initial, 1)
            if self.initial_share != _INITIAL_SHARE:
                raise AlstabError("Pass one of --initial and --initial-share.")
        checks.number("batch_share", self.batch_share, above=0, at_most=1)
        checks.number("pool_share", self.pool_share, above=0, at_most=1)
        checks.whole("committee", self.committee, 2, registry.MAX_COMMITTEE)
        if self.max_unknown is not None:
            checks.number("max_unknown", self.max_unknown, at_least=0, at_most=1)
        checks.whole("min_batch", self.min_batch, 1)
        checks.whole("max_batch (no less than min_batch)", self.max_batch, self.min_batch)


@dataclass(frozen=True)
class ResampleSettings(StabilitySettings):
    """The settings of a resample study, and of `stability`."""

    subsample_share: Annotated[
        float, Flag("--subsample-share", "SHARE", "The rows in a subsample.")
    ] = 0.8
    by: Annotated[
        str | None, Flag("--by", "COL", "Grow one tree for each value of this column.")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("subsample_share", self.subsample_share, above=0, below=1)
        if self.disjoint and self.by is not None:
            raise AlstabError("The groups of --by share no row already. Leave out --disjoint.")


@dataclass(frozen=True)
class SuggestSettings(Settings):
    """The settings of the rounds of `suggest`."""

    committee: _Committee = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("committee", self.committee, 2, registry.MAX_COMMITTEE)


@dataclass(frozen=True)
class _PlainC45Settings(Settings):
    """The settings of a study whose trees are C4.5's, just as it grows them."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.balance or self.max_leaves or self.prefer:
            raise AlstabError("This kind of study takes no --balance, --max-leaves or --prefer.")


@dataclass(frozen=True)
class ClassifierSettings(Settings):
    """The settings that the cv study and its preset for ensembles share."""

    trees: Annotated[int, Flag("--trees", "N", "Trees in an ensemble.")] = 1000

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("trees", self.trees, 1, 1_000_000)


@dataclass(frozen=True)
class CrossValidationSettings(ClassifierSettings):
    """The settings of a cv study."""

    folds: Annotated[
        int | None, Flag("--folds", "K", "So many folds, in place of 10-fold and 5x2.")
    ] = None
    repeats: Annotated[int, Flag("--repeats", "R", "Repeat those folds so often.")] = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("repeats", self.repeats, 1, 1000)
        if self.folds is None and self.repeats > 1:
            object.__setattr__(self, "folds", 10)
        checks.whole("folds", 10 if self.folds is None else self.folds, 2, 1000)


@dataclass(frozen=True)
class EnsembleSettings(ClassifierSettings, _PlainC45Settings):
    """The settings of an ensembles study, whose trees are unpruned by default."""

    prune: Prune = False


@dataclass(frozen=True)
class NullSettings(_PlainC45Settings):
    """The settings of a null study.

    Learner B's class means are +-separation, and A's are +-(separation + advantage).
    """

    rows: Annotated[int, Flag("--rows", "N", "Rows in a trial.")] = 300
    separation: Annotated[float, Flag("--separation", "X", "The class means are X and -X.")] = 0.45
    advantages: Annotated[
        tuple[float, ...],
        Flag("--advantage", "X", "Added to one learner's class means.", list[float]),
    ] = (0.0, 0.05, 0.1, 0.15, 0.2, 0.3)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("rows", self.rows, 20, 1_000_000)
        checks.number("separation", self.separation, at_least=0, at_most=100)
        for advantage in self.advantages:
            checks.number("advantage", advantage, at_least=0, at_most=100)
        object.__setattr__(self, "advantages", tuple(sorted({0.0, *map(float, self.advantages)})))


def as_stored(settings: Settings) -> dict[str, Any]:
    """Return the settings as JSON holds them."""
    stored: dict[str, Any] = json.loads(json.dumps(asdict(settings), default=checks.plain))
    return stored


# Each kind of study takes only some of these options.
METHOD_OPTIONS = ("samplers", "ensembles", "classifiers", "perturbations")
RUN_OPTIONS = ("runs", "trials")


@dataclass(frozen=True)
class Request:
    """What a user asks `run` for. What is left out comes from the stored study, or a default.

    An option that takes several things may be given one. Each holds a list afterwards.
    """

    kind: Annotated[
        str | None, Flag("", "KIND", f"{', '.join(RUNNABLE)}. A new study is active unless told.")
    ] = None
    _: KW_ONLY
    study: Annotated[str | None, Flag("--study", "NAME", "Its name, if not its kind.")] = None
    datasets: Annotated[Sequence[str], repeatable("--dataset", "Only this dataset.")] = ()
    samplers: Annotated[Any, repeatable("--sampler", f"Active: {one_of(registry.SAMPLERS)}")] = ()
    ensembles: Annotated[
        Sequence[str], repeatable("--ensemble", f"Ensembles: {', '.join(registry.ENSEMBLES)}.")
    ] = ()
    classifiers: Annotated[
        Any,
        repeatable(
            "--classifier", f"Cv, active: a learner, an ensemble, {one_of(registry.BASELINES)}"
        ),
    ] = ()
    perturbations: Annotated[
        Sequence[str],
        repeatable("--perturbation", f"Resample: {', '.join(registry.PERTURBATIONS)}."),
    ] = ()
    learners: Learners = ()
    criteria: _Criteria = ()
    runs: Annotated[int | None, Flag("--runs", "N", "Active, resample: 25 at first.")] = None
    splits: Annotated[
        int | None,
        Flag("--splits", "N", "Active, resample: repeat all the runs on N evaluation sets."),
    ] = None
    trials: Annotated[int | None, Flag("--trials", "N", "Null: 2,000 at first.")] = None
    redo: Annotated[
        Sequence[str],
        repeatable("--redo", "Compute its results again, and replace them.", "METHOD"),
    ] = ()
    unchanged: Annotated[
        Sequence[str],
        repeatable("--unchanged", "Its results still stand, after an edit.", "METHOD"),
    ] = ()
    seed: Seed = None
    # Only those that were given, since a stored study supplies the others.
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in (*METHOD_OPTIONS, "datasets", "learners", "criteria", "redo", "unchanged"):
            object.__setattr__(self, name, as_list(getattr(self, name)))


@dataclass(frozen=True, kw_only=True)
class StabilityOptions:
    by: Annotated[
        str | None, Flag("--by", "COL", "Grow one tree per batch, site or month instead.")
    ] = None
    perturbation: Annotated[
        str | None,
        Flag(
            "--perturbation",
            "",
            "How the samples differ, if not as bootstraps.",
            choices=registry.PERTURBATIONS,
        ),
    ] = None
    runs: Annotated[int | None, Flag("--runs", "N", "Trees or pairs, if not 25.")] = None
    epsilon: Epsilon = 5.0
    learners: Learners = None
    criteria: _Criteria = None
    replace: Replace = False
    study: Annotated[
        str | None, Flag("--study", "NAME", "Where to keep the trees, if not by their settings.")
    ] = None
    report: Annotated[
        Place | None, Flag("--report", "FILE", "Also write the results as one HTML page.", Path)
    ] = None
    seed: Seed = None
    jobs: Jobs = None

    def __post_init__(self) -> None:
        check_epsilon(self.epsilon)

    @property
    def named_learners(self) -> list[Any]:
        return [*as_list(self.criteria), *as_list(self.learners)]


@dataclass(frozen=True, kw_only=True)
class SuggestOptions:
    batch: Annotated[int, Flag("--batch", "N", "How many rows.")] = 10
    output: RowFile = None
    labels: LabelFiles = None
    sampler: Annotated[Any, Flag("--sampler", "NAME", one_of(registry.SAMPLERS), str)] = "qbag"
    learner: Annotated[Any, Flag("--learner", "NAME", one_of(registry.LEARNERS), str)] = None
    criterion: LearnerAlias = None
    seed: Seed = None

    def __post_init__(self) -> None:
        checks.whole("batch", self.batch, 1)


ScoreFile = Annotated[Source, Flag("", "FILE", "A wide or a long table.", Path)]
SuiteFolder = Annotated[
    Place | None, Flag("--from", "DIR", "The suite's files, if not OpenML's.", Path)
]
SuiteMembers = Annotated[Texts, repeatable("--only", "Only this one of the suite.")]


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(ScoreColumns):
    study: Annotated[str, Flag("--study", "NAME", "What to call it.")] = field(kw_only=False)
    replace: Annotated[bool, Flag("--replace", "", "Replace other scores under that name.")] = False
    metric: Annotated[
        str | None, Flag("--metric", "NAME", "What the scores measure, such as accuracy.")
    ] = None
