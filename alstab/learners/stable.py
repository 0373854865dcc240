"""Our own learners, whose trees change little when their rows do."""

from alstab.kernels.stable.grower import StableGrower
from alstab.kernels.stable.risk import DEFAULT_MAX_LEAVES, RiskGrower
from alstab.kernels.stable.search import Penalties
from alstab.learners.c45 import default_c45
from alstab.learners.learner import Learner
from alstab.learners.settings import Settings
from alstab.trees.coding import CodedTable
from alstab.trees.grower import Grower


class Stable(Learner):
    """A tree that fresh rows would give again. A forest labels the pool for it, if there is one."""

    name = "stable"
    is_anchored = False
    penalties = Penalties()

    def on(self, table: CodedTable, settings: Settings) -> Grower:
        return StableGrower(
            table,
            settings.prefer,
            settings.min_cases,
            prune=settings.prune,
            is_balanced=settings.balance,
            is_anchored=self.is_anchored,
            penalties=self.penalties,
        )

    def committee(self, table: CodedTable, settings: Settings) -> Grower:
        return default_c45(len(table.classes)).on(table, settings)


class Anchored(Stable):
    """The previous tree, changed only where the rows demand it. The first is a stable tree."""

    name = "anchored"
    is_anchored = True


class Risk(Stable):
    """A small tree that ranks rows by their risk of one class."""

    name = "risk"
    max_classes = 2

    def on(self, table: CodedTable, settings: Settings) -> Grower:
        return RiskGrower(
            table,
            settings.prefer,
            settings.min_cases,
            is_balanced=settings.balance,
            is_anchored=self.is_anchored,
            positive=table.positive,
            max_leaves=settings.max_leaves or DEFAULT_MAX_LEAVES,
        )


class AnchoredRisk(Risk):
    """The previous risk tree, changed only where the rows demand it."""

    is_anchored = True
