"""The settings of each kind of study. They are stored with it, and fixed for its life."""

import json
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from alstab import checks, metrics
from alstab.errors import AlstabError
from alstab.flags import setting
from alstab.learners.settings import Settings

_PART = partial(checks.number, above=0, below=1)
_SHARE = partial(checks.number, above=0, at_most=1)
_COMMITTEE = partial(checks.whole, least=2, most=10_000)
_TREES = partial(checks.whole, least=1, most=1_000_000)


@dataclass(frozen=True)
class StabilitySettings(Settings):
    """Those of the studies that compare single trees on a held-out set."""

    evaluation_share: float = setting(1 / 3, "The rows that are held out.", "SHARE", check=_PART)
    epsilons: tuple[float, ...] = setting(
        metrics.DEFAULT_EPSILONS, "Store scores at this epsilon.", "PERCENT", "--epsilon"
    )
    statistics: tuple[str, ...] = setting((), "Store this statistic too.", "NAME", "--statistic")
    measures: tuple[str, ...] = setting((), "Store this measure too.", "NAME", "--measure")

    def __post_init__(self) -> None:
        super().__post_init__()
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
        asked = checks.as_list(getattr(self, name))
        for one in asked:
            checks.choice(name.removesuffix("s"), one, known)
        object.__setattr__(self, name, tuple(n for n in known if n in asked and n not in usual))


@dataclass(frozen=True)
class ActiveSettings(StabilitySettings):
    """The protocol of Dwyer & Holte (2007)."""

    max_unknown: float | None = setting(
        None,
        "Drop the columns with more unknown values, and then the rows with any. By default only "
        "the paper's suite loses any, at 0.1.",
        "SHARE",
    )
    initial_share: float = setting(
        0.15, "The training rows that are labelled at first.", "SHARE", check=_PART
    )
    batch_share: float = setting(0.02, "A batch, as a share of all rows.", "SHARE", check=_SHARE)
    min_batch: int = setting(10, "The fewest rows in a batch.", "N")
    max_batch: int = setting(50, "The most rows in a batch. Raise it for a large table.", "N")
    pool_share: float = setting(
        2 / 3, "How much of the pool is labelled in all.", "SHARE", check=_SHARE
    )
    committee: int = setting(10, "Trees in a sampler's committee.", "N", check=_COMMITTEE)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_unknown is not None:
            checks.number("max_unknown", self.max_unknown, at_least=0, at_most=1)
        checks.whole("min_batch", self.min_batch, 1)
        checks.whole("max_batch (no less than min_batch)", self.max_batch, self.min_batch)


@dataclass(frozen=True)
class ResampleSettings(StabilitySettings):
    subsample_share: float = setting(0.8, "The rows in a subsample.", "SHARE", check=_PART)
    by: str | None = setting(None, "Grow one tree for each value of this column.", "COL")


@dataclass(frozen=True)
class SuggestSettings(Settings):
    committee: int = setting(10, "Trees in a sampler's committee.", "N", check=_COMMITTEE)


@dataclass(frozen=True)
class _PlainC45Settings(Settings):
    """For the studies whose trees are C4.5's, just as it grows them."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.balance or self.max_leaves or self.prefer:
            raise AlstabError("This kind of study takes no --balance, --max-leaves or --prefer.")


@dataclass(frozen=True)
class CrossValidationSettings(Settings):
    trees: int = setting(1000, "Trees in an ensemble.", "N", check=_TREES)


@dataclass(frozen=True)
class DesignSettings(CrossValidationSettings):
    folds: int | None = setting(None, "So many folds, in place of 10-fold and 5x2.", "K")
    repeats: int = setting(1, "Repeat those folds so often.", "R")

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("repeats", self.repeats, 1, 1000)
        if self.folds is None and self.repeats > 1:
            object.__setattr__(self, "folds", 10)
        checks.whole("folds", 10 if self.folds is None else self.folds, 2, 1000)


@dataclass(frozen=True)
class EnsembleSettings(CrossValidationSettings, _PlainC45Settings):
    prune: bool = False


@dataclass(frozen=True)
class NullSettings(_PlainC45Settings):
    """Learner B's class means are +-separation, and A's +-(separation + advantage)."""

    rows: int = setting(300, "Rows in a trial.", "N")
    separation: float = setting(0.45, "The class means are X and -X.", "X")
    advantages: tuple[float, ...] = setting(
        (0.0, 0.05, 0.1, 0.15, 0.2, 0.3), "Added to one learner's class means.", "X", "--advantage"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("rows", self.rows, 20, 1_000_000)
        checks.number("separation", self.separation, at_least=0, at_most=100)
        for advantage in self.advantages:
            checks.number("advantage", advantage, at_least=0, at_most=100)
        object.__setattr__(self, "advantages", tuple(sorted({0.0, *map(float, self.advantages)})))


def as_stored(settings: Settings) -> dict[str, Any]:
    """The settings as JSON holds them. One that an older study did not store has its default."""
    stored: dict[str, Any] = json.loads(json.dumps(asdict(settings), default=checks.plain))
    return stored
