"""Our own learners, whose trees change little when their rows do."""

from alstab.kernels.stable.grower import StableGrower, preference
from alstab.kernels.stable.menu import Prices
from alstab.kernels.stable.ordered import ordered_columns
from alstab.kernels.stable.ranking import SEARCH_PRICES, USUAL_LEAVES, RankPrices, RiskGrower
from alstab.learners.c45 import steadier_c45
from alstab.learners.learner import Learner
from alstab.learners.settings import Settings
from alstab.trees.coding import CodedTable
from alstab.trees.grower import Grower


class Stable(Learner):
    """A tree that fresh rows would give again. A forest labels the pool for it, if there is one."""

    name = "stable"
    is_anchored = False
    prices = Prices()

    def on(self, table: CodedTable, settings: Settings) -> Grower:
        return StableGrower(
            table.coded,
            preference(table.attributes, settings.prefer),
            min_cases=settings.min_cases,
            prune=settings.prune,
            is_balanced=settings.balance,
            is_anchored=self.is_anchored,
            prices=self.prices,
            units=table.splitter.units,
            is_ordered=ordered_columns(table),
        )

    def committee(self, table: CodedTable, settings: Settings) -> Grower:
        return steadier_c45(len(table.classes)).on(table, settings)


class Anchored(Stable):
    """The previous tree, changed only where the rows demand it. The first is a stable tree."""

    name = "anchored"
    is_anchored = True


class Risk(Stable):
    """A small tree that ranks rows by their risk of one class."""

    name = "risk"
    max_classes = 2
    prices = SEARCH_PRICES
    rank_prices = RankPrices()

    def on(self, table: CodedTable, settings: Settings) -> Grower:
        return RiskGrower(
            **vars(super().on(table, settings)),
            positive=table.positive,
            max_leaves=settings.max_leaves or USUAL_LEAVES,
            rank_prices=self.rank_prices,
        )


class AnchoredRisk(Risk):
    """What updates a risk tree."""

    is_anchored = True
