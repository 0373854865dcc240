"""The settings of each kind of study. They are stored with it, and fixed for its life."""

from dataclasses import dataclass

from alstab import checks
from alstab.errors import AlstabError
from alstab.trees.options import TreeOptions

_LARGEST_COMMITTEE = 10_000


@dataclass(frozen=True)
class Settings:
    """Those of the learner, which every study has."""

    min_cases: int = 2
    confidence: float = 0.25
    prune: bool = True
    gain_ratio: bool | None = None
    dkm_penalty: float = 1.0

    def __post_init__(self) -> None:
        self.tree_options("entropy")

    def tree_options(self, criterion: str) -> TreeOptions:
        return TreeOptions(
            criterion=criterion,
            gain_ratio=self.gain_ratio,
            min_cases=self.min_cases,
            confidence=self.confidence,
            prune=self.prune,
            dkm_penalty=self.dkm_penalty,
        )


@dataclass(frozen=True)
class StabilitySettings(Settings):
    """Those of the studies that compare single trees on a held-out set."""

    evaluation_share: float = 1 / 3
    epsilons: tuple[float, ...] = (0.0, 5.0, 10.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("evaluation_share", self.evaluation_share, above=0, below=1)
        if not self.epsilons:
            raise AlstabError("epsilons must hold at least one value, such as 0.")
        for epsilon in self.epsilons:
            checks.number("epsilon", epsilon, at_least=0)
        object.__setattr__(self, "epsilons", tuple(sorted(set(map(float, self.epsilons)))))


@dataclass(frozen=True)
class ActiveSettings(StabilitySettings):
    """The protocol of Dwyer & Holte (2007)."""

    max_unknown: float = 0.1
    initial_share: float = 0.15
    batch_share: float = 0.02
    min_batch: int = 10
    max_batch: int = 50
    pool_share: float = 2 / 3
    committee: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("max_unknown", self.max_unknown, at_least=0, at_most=1)
        checks.number("initial_share", self.initial_share, above=0, below=1)
        checks.number("batch_share", self.batch_share, above=0, at_most=1)
        checks.whole("min_batch", self.min_batch, 1)
        checks.whole("max_batch (no less than min_batch)", self.max_batch, self.min_batch)
        checks.number("pool_share", self.pool_share, above=0, at_most=1)
        checks.whole("committee", self.committee, 2, _LARGEST_COMMITTEE)


@dataclass(frozen=True)
class ResampleSettings(StabilitySettings):
    subsample_share: float = 0.8
    by: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("subsample_share", self.subsample_share, above=0, below=1)


@dataclass(frozen=True)
class SuggestSettings(Settings):
    committee: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("committee", self.committee, 2, _LARGEST_COMMITTEE)


@dataclass(frozen=True)
class EnsembleSettings(Settings):
    prune: bool = False
    trees: int = 1000

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("trees", self.trees, 1, 1_000_000)


@dataclass(frozen=True)
class NullSettings(Settings):
    """Learner B's class means are +-separation, and A's +-(separation + advantage)."""

    rows: int = 300
    separation: float = 0.45
    advantages: tuple[float, ...] = (0.0, 0.05, 0.1, 0.15, 0.2, 0.3)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("rows", self.rows, 20, 1_000_000)
        checks.number("separation", self.separation, at_least=0, at_most=100)
        for advantage in self.advantages:
            checks.number("advantage", advantage, at_least=0, at_most=100)
        object.__setattr__(self, "advantages", tuple(sorted({0.0, *map(float, self.advantages)})))
