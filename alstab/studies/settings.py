"""The settings of each kind of study. They are stored with it, and fixed for its life."""

import json
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from alstab import checks, metrics, registry
from alstab.errors import AlstabError
from alstab.flags import SEVERAL, Flag
from alstab.learners.settings import Prune, Settings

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
    ] = metrics.DEFAULT_EPSILONS
    statistics: Annotated[
        tuple[str, ...], Flag("--statistic", "NAME", "Store this statistic too.", SEVERAL)
    ] = ()
    measures: Annotated[
        tuple[str, ...], Flag("--measure", "NAME", "Store this measure too.", SEVERAL)
    ] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("evaluation_share", self.evaluation_share, above=0, below=1)
        object.__setattr__(self, "epsilons", checks.as_list(self.epsilons))
        if not self.epsilons:
            raise AlstabError("epsilons must hold at least one value, such as 0.")
        for epsilon in self.epsilons:
            checks.number("epsilon", epsilon, at_least=0)
        object.__setattr__(self, "epsilons", tuple(sorted(set(map(float, self.epsilons)))))
        computable = metrics.of_families("predictions", "shape", "stability")
        self._keep_unusual("statistics", computable, metrics.USUAL_STATISTICS)
        self._keep_unusual("measures", metrics.MEASURES, metrics.USUAL_MEASURES)

    def _keep_unusual(self, name: str, known: tuple[str, ...], usual: tuple[str, ...]) -> None:
        """Check a list of names, and keep those that are not stored anyway."""
        asked = checks.as_list(getattr(self, name))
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
            "only the paper's suite loses any, at 0.1.",
        ),
    ] = None
    initial_share: Annotated[
        float, Flag("--initial-share", "SHARE", "The training rows that are labelled at first.")
    ] = 0.15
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
