"""Changes a tree that stands: as far as new rows demand, or so that its rules fill a budget."""

import math
from dataclasses import replace

import numpy as np

from alstab.kernels.stable.builder import Builder, Node, roundest
from alstab.kernels.stable.search import Limits
from alstab.trees.conditions import Threshold

# A budget counts as filled from this share on. One that an old cut fills needs a little less.
_FILLED, _FILLED_AS_BEFORE = 0.95, 0.9
_MOST_BUDGET_CUTS = 12
# In G. If the rows hardly tell, a budget is better filled by narrowing a rule than by adding to it.
_SAME_COLUMN_BONUS = 3.0
# Risks are stored to six decimals.
_RISK_STEP = 2e-6


def update(builder: Builder) -> None:
    """Change an old tree, which `builder.root` holds, only where its rows now demand it.

    From the bottom up, each subtree is set against one that is grown afresh on its rows.
    """
    penalties, root = builder.penalties, builder.root
    nodes, rule_count = root.walk(), len(root.leaves())
    for node in nodes:
        if node.test:
            builder.note_gain(builder.gain(node))
    worth: dict[Node, float] = {}
    kept_rules: dict[Node, int] = {}
    for node in reversed(nodes):
        if not node.weight:  # with no rows there is no evidence against it
            worth[node] = kept_rules[node] = 0
            continue
        own = builder.gain(node) if node.test else 0.0
        worth[node] = (
            own - penalties.old_test * bool(node.test) + sum(map(worth.pop, node.children))
        )
        kept_rules[node] = sum(map(kept_rules.pop, node.children)) if node.test else 1
        if worth[node] < 0 and all(child.weight for child in node.children):
            node.take_over(None)
            worth[node] = kept_rules[node] = 0
        fresh, share = node.as_leaf(), node.weight / root.weight
        hurdle = penalties.lost_rule * kept_rules[node] + penalties.new_test * bool(
            kept_rules[node]
        )
        hurdle += penalties.lost_share * math.sqrt(
            builder.explained * (share + kept_rules[node] / rule_count) / 2
        )
        if node.deviance <= max(worth[node], 0) + hurdle:
            continue
        if node.test:  # if the old test is as good as any, what has changed is further down
            builder.choose_test(fresh, Limits(builder.min_cases), np.zeros(len(builder.values)))
            if not fresh.test or builder.gain(fresh) <= own:
                continue
            fresh.take_over(None)
        builder.grow(fresh)
        if (surplus := builder.polish(fresh)) > max(worth[node], 0) + hurdle:
            node.take_over(fresh)
            worth[node], kept_rules[node] = surplus, 0


def fill_budget(builder: Builder, positive: int, budget: float, max_leaves: float) -> None:
    """Cut leaves until the riskiest hold nearly the share `budget` of the rows, and no more.

    It stops short where no further rows are riskier than the average.
    """
    root = builder.root
    whole = budget * root.weight
    for _ in range(_MOST_BUDGET_CUTS):
        risks, room = builder.risks(positive), whole
        ranked = sorted(root.leaves(), key=risks.__getitem__, reverse=True)
        average = risks[root] + _RISK_STEP
        while risks[ranked[0]] > average and ranked[0].weight <= room and ranked[1:]:
            room -= ranked.pop(0).weight
        if room <= (1 - _FILLED) * whole or len(root.leaves()) >= max_leaves:
            return
        if not any(
            _cut(builder, leaf, positive, room, whole, is_risky=risks[leaf] > average)
            for leaf in ranked[:3]
        ):
            return


def _cut(
    builder: Builder, leaf: Node, positive: int, room: float, whole: float, *, is_risky: bool
) -> bool:
    """Split a leaf that is next in line for the `room` left in a budget. Return if it could."""
    if is_risky and leaf.weight <= room:
        return False
    if is_risky and leaf.former_test:
        builder.split(leaf, leaf.former_test)
        if room - (1 - _FILLED_AS_BEFORE) * whole <= _riskier(leaf, positive).weight <= room:
            return True
    bonus = _SAME_COLUMN_BONUS * _tested_above(builder, leaf)
    least = min(builder.min_cases, room)
    leaf.take_over(None)
    builder.choose_test(leaf, Limits(max(least, whole / 5)), bonus)
    if leaf.test and builder.gain(leaf) > builder.penalties.budget_test + 4 * (not is_risky):
        builder.place_threshold(leaf)
        return True
    leaf.take_over(None)
    if not is_risky:
        return False
    for window in (room - (1 - _FILLED) * whole, room), (room / 2, room), (room / 4, 2 * room):
        if builder.choose_test(leaf, Limits(least, positive, window), bonus) is not None:
            if leaf.deviance - sum(child.deviance for child in leaf.children) > 0.01:
                _round_within(builder, leaf, positive, window)
                return True
            leaf.take_over(None)
    return False


def _riskier(node: Node, positive: int) -> Node:
    return max(node.children, key=lambda child: child.counts[positive] / (child.weight or 1))


def _tested_above(builder: Builder, leaf: Node) -> np.ndarray:
    """Mark the attributes on the path to a leaf, and that of its former test."""
    is_tested, node = np.zeros(len(builder.values), bool), builder.root
    while node is not leaf and node.test:
        is_tested[node.test.attribute] = True
        node = next(child for child in node.children if leaf in child.walk())
    if leaf.former_test:
        is_tested[leaf.former_test.attribute] = True
    return is_tested


def _round_within(builder: Builder, node: Node, positive: int, window: tuple[float, float]) -> None:
    """Move a threshold to the roundest that keeps the weight of the riskier branch in `window`."""
    test, riskier = node.test, _riskier(node, positive)
    if not isinstance(test, Threshold) or test.threshold == math.inf:
        return
    values, ranks = builder.values[test.attribute], builder.data.ranks[test.attribute][node.rows]
    by_rank = np.bincount(ranks, builder.data.weights[node.rows], len(values))
    first = by_rank.cumsum() - by_rank[0] * (test.unknown == 1)
    sizes = first if riskier is node.children[0] else node.weight - first
    side, margin = node.children.index(riskier), 0.02 * window[1]
    is_near = abs(sizes - riskier.weight) <= max(margin, 0.05 * riskier.weight)
    cuts = 1 + np.flatnonzero((is_near & (window[0] <= sizes) & (sizes <= window[1]))[1:-1])
    if len(cuts):
        rounded = roundest(values[cuts[0]], values[cuts[-1] + 1], test.threshold)
        builder.split(
            trial := node.as_leaf(), replace(test, threshold=float(rounded)), node.correction
        )
        if _riskier(trial, positive) is trial.children[side]:
            node.take_over(trial)
