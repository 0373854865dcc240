"""Cuts a risk tree's leaves further, so that the riskiest fill a budget."""

import math
from dataclasses import replace

import numpy as np

from alstab.kernels.stable.builder import Builder, Node, roundest
from alstab.kernels.stable.search import Limits
from alstab.trees.conditions import NodeTest, Threshold

# A budget counts as filled from this share on. One that an old cut fills needs a little less.
_FILLED, _FILLED_AS_BEFORE = 0.95, 0.9
_MOST_CUTS = 12
# In G. A budget needs a cut in any case, so one that is worth making for itself costs little.
_TEST_COST = 4.0
# If the rows hardly tell, it is better to narrow a rule than to add a new column to it.
_NARROWING_BONUS = 6.0
# Risks are stored to six decimals.
_RISK_STEP = 2e-6

Window = tuple[float, float]  # the least and the most weight


def fill_budget(builder: Builder, positive: int, budget: float, max_leaves: float) -> bool:
    """Cut leaves until the riskiest hold nearly the share `budget` of the rows, and no more.

    It stops short where no further rows are riskier than the average. Returns False if it ran out
    of leaves.
    """
    root = builder.root
    cutter = _Cutter(builder, positive, budget * root.weight)
    for _ in range(_MOST_CUTS):
        risks, room = builder.risks(positive), cutter.whole
        ranked = sorted(root.leaves(), key=risks.__getitem__, reverse=True)
        risky = [leaf for leaf in ranked if risks[leaf] > risks[root] + _RISK_STEP]
        others = ranked[len(risky) :]
        while risky and risky[0].weight <= room:
            room -= risky.pop(0).weight
        if room <= (1 - _FILLED) * cutter.whole:
            break
        if len(ranked) >= max_leaves:
            return room <= (1 - _FILLED_AS_BEFORE) * cutter.whole
        if not (cutter.cut(risky[0], room) if risky else any(map(cutter.cut_if_clear, others[:3]))):
            break
    return True


class _Cutter:
    """Cuts leaves for a budget whose `whole` is a weight of rows."""

    def __init__(self, builder: Builder, positive: int, whole: float) -> None:
        self.builder, self.positive, self.whole = builder, positive, whole

    def cut(self, leaf: Node, room: float) -> bool:
        """Cut a part that fits `room` off a leaf, even if the rows hardly tell where."""
        found, as_before = None, (room - (1 - _FILLED_AS_BEFORE) * self.whole, room)
        if test := leaf.former_test:
            found = self._best([self._try(leaf, test, side, as_before) for side in (0, 1)])
        if not found and self.cut_if_clear(leaf):
            return True
        windows = [(room - (1 - _FILLED) * self.whole, room), (room / 2, room)]
        if room == self.whole:  # the whole leaf would be flagged, so any part of it is nearer
            windows.append((room, leaf.weight - 1))
        for window in windows:
            found = found or self._best_within(leaf, window)
        leaf.take_over(found)
        return bool(found)

    def cut_if_clear(self, leaf: Node) -> bool:
        """Give a leaf its best test if that gains enough, and return whether it does."""
        builder = self.builder
        builder.choose_test(leaf, Limits(max(builder.min_cases, self.whole / 5)))
        if leaf.test and builder.gain(leaf) > _TEST_COST:
            builder.place_threshold(leaf)
        else:
            leaf.take_over(None)
        return bool(leaf.test)

    def _best_within(self, leaf: Node, window: Window) -> Node | None:
        """Return a copy of a leaf, with the best test whose flagged branch is within `window`."""
        builder, best = self.builder, leaf.as_leaf()
        path = [node for node in builder.root.walk() if node.test and leaf in node.walk()]
        narrowed = self._best([self._moved(leaf, node, window) for node in path])
        builder.choose_test(best, Limits(min(builder.min_cases, window[1]), self.positive, window))
        if not best.test:
            return narrowed
        sides = [self._try(leaf, best.test, side, window) for side in (0, 1)]
        other = self._moved(leaf, best, window) or self._best(sides)
        if narrowed and other and self._support(other) > self._support(narrowed) + _NARROWING_BONUS:
            return other
        return narrowed or other

    def _best(self, trials: list[Node | None]) -> Node | None:
        plausible = (one for one in trials if one and self._support(one) > -_NARROWING_BONUS)
        return max(plausible, key=self._support, default=None)

    def _support(self, node: Node) -> float:
        """Return a cut's G, which is negative if the branch that it leaves out is the riskier."""
        sign = -1 if node.children[self._riskier(node)].is_left_out else 1
        return sign * self.builder.gain(node)

    def _riskier(self, node: Node) -> int:
        """Return the branch with the larger share of positives, or in a tie the smaller."""
        first, second = (
            (one.counts[self.positive] / (one.weight or math.inf), -one.weight)
            for one in node.children
        )
        return int(second > first)

    def _try(self, leaf: Node, test: NodeTest, side: int, window: Window) -> Node | None:
        """Return a copy of a leaf with a test that flags the branch `side`, if that fits."""
        self.builder.split(trial := leaf.as_leaf(), test)
        trial.children[1 - side].is_left_out = True
        return trial if window[0] <= trial.children[side].weight <= window[1] else None

    def _moved(self, leaf: Node, source: Node, window: Window) -> Node | None:
        """Try another node's test at a leaf, at the roundest threshold that suits `window`."""
        test = source.test
        if not isinstance(test, Threshold) or test.threshold == math.inf:
            return None
        is_cut = any(child.is_left_out for child in source.children)
        side = int(source.children[0].is_left_out) if is_cut else self._riskier(source)
        data, values = self.builder.data, self.builder.values[test.attribute]
        ranks = data.ranks[test.attribute].take(leaf.rows)
        by_rank = np.bincount(ranks, data.weights.take(leaf.rows), len(values))
        first = by_rank.cumsum() - by_rank[0] * (test.unknown == 1)
        sizes = (leaf.weight - first if side else first)[1:-1]
        if not len(cuts := 1 + np.flatnonzero((window[0] <= sizes) & (sizes <= window[1]))):
            return None
        threshold = roundest(*values[[cuts[0], cuts[-1] + 1, cuts[side - 1]]].tolist())
        return self._try(leaf, replace(test, threshold=threshold), side, window)
