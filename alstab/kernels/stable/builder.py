"""Grows one tree on ranked rows: chooses its tests, places their thresholds, and prunes it.

Gains and costs are in units of G, the likelihood-ratio statistic.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.kernels.stable.search import (
    Limits,
    Ranked,
    allocate,
    partition,
    plausible_cuts,
    search_node,
)
from alstab.trees.conditions import Among, EachValue, NodeTest, OneValue, Threshold
from alstab.trees.tree import shrunk_risks

_LARGEST, _LARGEST_POWER = float(np.finfo(np.float64).max), 300
_MAX_DIGITS = 16  # double precision tells no more figures apart
_TIE = 1e-7


# A branch stops growing once its tests have fallen this far short of their costs, in all and each.
_PATIENCE, _MOST_SHORTFALL = 12.0, 7.2
# What `prefer` adds to the root of a column's evidence, if that is at least this share of the best.
_PREFERENCE, _LEAST_EVIDENCE_RATIO = 2.0, 0.8
# Rounding a threshold may always lose this much G.
_FREE_ROUNDING = 1.0
# However many rows there are, a test must explain this share of what the whole tree does.
_LEAST_SHARE_EXPLAINED = 0.0003
_MOST_LIFTED_NODES = 24
_TIE_BREAK = 1e-4


class Penalties(NamedTuple):
    """The constants in which the learners differ. docs/stable-trees.md puts them together."""

    test: float  # what a test costs at the root of a table of ten columns
    small: float  # and how much more for each unit of -ln(the node's share of the rows)
    upheaval: float  # the share of the whole tree's G that it costs, for the rules that it changes
    share_power: float  # that falls with the node's share of the rows
    depth_decay: float  # and with its depth
    saved_error: float  # and by so much for each error that its subtree saves
    class_size_power: float  # an error counts as its class's size to this power
    rounding_z: float  # rounding may lose so many standard errors of G
    rounding_loss: float  # but no more G than this; 7.35 bounds a change point's 95% interval
    ancestor_bonus: float = 3.0  # the most that a column gains for being strong at a node above


STABLE = Penalties(
    test=4.8,
    small=1.0,
    upheaval=0.75,
    share_power=0.4,
    depth_decay=0.42,
    saved_error=4.5,
    class_size_power=-0.25,
    rounding_z=2.0,
    rounding_loss=7.35,
)
RISK = Penalties(
    test=7.5,
    small=0.8,
    upheaval=0.015,
    share_power=0.75,
    depth_decay=1.0,
    saved_error=8.0,
    class_size_power=0.0,
    rounding_z=1.6,
    rounding_loss=5.0,
)


@dataclass(eq=False)
class Node:
    """A node with its training rows. It is a leaf if it has no `test`."""

    rows: Array
    counts: Array  # (classes,): their weight
    depth: int = 0
    # (m - 1) times the class's intraclass correlation, where a cluster has m of the node's rows.
    inflation: float = 0.0
    test: NodeTest | None = None
    children: list["Node"] = field(default_factory=list)
    correction: float = 0.0  # to G, for the number of tests that were tried
    former_test: NodeTest | None = None  # in the tree that is being updated
    former_class: int = -1  # there too, which it keeps if it has no rows
    is_left_out: bool = False  # of a budget, so that it ranks below a sibling of the same risk

    def __post_init__(self) -> None:
        own = [count for count in self.counts.tolist() if count > 0]
        self.weight = sum(own)
        self.deviance = -2 * sum(count * math.log(count / self.weight) for count in own)

    def walk(self) -> list["Node"]:
        """List the subtree's nodes, breadth first."""
        order = [self]
        for node in order:  # grows as it is read
            order += node.children
        return order

    def leaves(self) -> list["Node"]:
        return [node for node in self.walk() if not node.test]

    def take_over(self, other: "Node | None") -> None:
        """Take the test and the children of a node with the same rows, or else become a leaf."""
        self.test, self.children = (other.test, other.children) if other else (None, [])
        self.correction = other.correction if other else 0.0

    def as_leaf(self) -> "Node":
        return Node(self.rows, self.counts, self.depth, self.inflation)


@dataclass(eq=False)
class Builder:
    """Grows a tree on `data`, in which every attribute with an order counts as a number.

    In clustered rows, a test's design effect is 1 + (m - 1) * class ICC * attribute ICC, where m is
    the size of a cluster at the node and ICC is the intraclass correlation (Moulton, 1986).
    """

    data: Ranked
    values: Sequence[Array]  # for each attribute, the value of each rank; NaN for the rank 0
    class_count: int
    penalties: Penalties
    min_cases: float
    preferences: Array  # (attributes,): 1 for the most preferred, and 0 for those that are not
    inflation: float  # the root's
    attribute_icc: Array  # (attributes,)
    with_unknown: Sequence[int] = ()  # as in `CodedTable`

    def __post_init__(self) -> None:
        counts = np.bincount(self.data.labels, self.data.weights, self.class_count)
        self.root = Node(np.arange(len(self.data.labels)), counts, 0, self.inflation)
        self._space = allocate(self.data, self.class_count)
        self._has_unknown = np.asarray(~self.data.ranks.all(axis=1))
        self._has_unknown[list(self.with_unknown)] = True
        sizes = self.root.counts
        self._class_factors = np.maximum(sizes, 1) ** self.penalties.class_size_power
        self._class_factors *= sizes.sum() / (self._class_factors @ sizes)
        # G grows with the classes' entropy, but a row is still only one error to save.
        self._bits = max(self.root.deviance / (2 * math.log(2) * self.root.weight), 1.0)
        self.explained = 0.0  # the G by which the tree's tests stand out from chance

    # Tests

    def branches(self, test: NodeTest, rows: Array) -> Array:
        """Return each row's branch. With no side of their own, unknown values take the largest."""
        ranks, values = self.data.ranks[test.attribute].take(rows), self.values[test.attribute]
        if isinstance(test, Threshold):
            branches = ranks > values[1:].searchsorted(test.threshold, "right")
        elif isinstance(test, Among):
            is_second = np.ones(len(values), bool)
            is_second[[member + 1 for member in test.members]] = False
            branches = is_second.take(ranks)
        else:
            branches = ranks != test.value + 1 if isinstance(test, OneValue) else ranks - 1
        if self._has_unknown[test.attribute]:
            side, is_known = test.unknown, ranks > 0
            if side is None:
                sizes = np.bincount(branches[is_known], self.data.weights[rows[is_known]], 1)
                side = int(sizes.argmax())
            branches[~is_known] = side
        return np.asarray(branches, np.int32)

    def split(self, node: Node, test: NodeTest, correction: float = 0.0) -> None:
        """Give a node a test, with a leaf for each branch."""
        branches, icc = self.branches(test, node.rows), self.attribute_icc[test.attribute]
        count = len(self.values[test.attribute]) - 1 if isinstance(test, EachValue) else 2
        node.test, node.correction = test, correction
        counts, ends = np.zeros((count, self.class_count)), np.zeros(count, np.intp)
        partition(self.data, node.rows, branches, counts, ends, rows := np.empty_like(node.rows))
        parts = zip(pairwise([0, *ends.tolist()]), counts, strict=True)
        node.children = [Node(rows[start:end], own, node.depth + 1) for (start, end), own in parts]
        if node.inflation and node.weight:  # a test that splits a cluster leaves smaller clusters
            for child in node.children:
                child.inflation = node.inflation * (icc + (1 - icc) * child.weight / node.weight)

    def copy_tests(self, source: Node, target: Node) -> Node:
        """Give the leaf `target` the subtree of `source`, on its own rows, and return it."""
        pending = [(source, target)]
        for old, new in pending:  # grows as it is read
            if old.test:
                self.split(new, old.test, old.correction)
                pending += zip(old.children, new.children, strict=True)
        return target

    def design_effect(self, node: Node) -> float:
        if not (node.test and node.inflation):
            return 1.0
        return float(1 + node.inflation * self.attribute_icc[node.test.attribute])

    def gain(self, node: Node) -> float:
        """Return the evidence for a node's test."""
        statistic = node.deviance - sum(child.deviance for child in node.children)
        return statistic / self.design_effect(node) - node.correction

    def cost(self, node: Node) -> float:
        """Return what a test must gain to stand out from chance."""
        columns, share = max(len(self.values), 1), max(node.weight / self.root.weight, 1 / 64)
        return self.penalties.test + math.log(columns / 10) - self.penalties.small * math.log(share)

    def _upheaval(self, node: Node) -> float:
        """Return what a test costs beyond that, for the rows whose rules would change with it."""
        penalties, share = self.penalties, node.weight / self.root.weight
        reach = penalties.depth_decay**node.depth * share**penalties.share_power
        return (
            (node.depth > 0)
            * (self.explained / self._bits)
            * float(penalties.upheaval * reach + _LEAST_SHARE_EXPLAINED)
        )

    def _credit(self, node: Node) -> float:
        """Return the upheaval that a test pays for, by the errors that it saves."""
        labels = [(one.counts, one.counts.argmax()) for one in (node, *node.children)]
        own, *below = (
            float(counts[label] * self._class_factors[label]) for counts, label in labels
        )
        return self.penalties.saved_error * max(sum(below) - own, 0)

    def surplus(self, top: Node, *, prunes: bool = False) -> float:
        """Return what a subtree's tests gain beyond their costs. It `prunes` any that gain less.

        What is left of a test's credit goes towards the tests above it.
        """
        surplus, credit = dict[Node, float](), dict[Node, float]()
        for node in reversed(top.walk()):
            surplus[node] = credit[node] = 0.0
            if node.test:
                left = (
                    self._credit(node) + sum(map(credit.pop, node.children)) - self._upheaval(node)
                )
                own = self.gain(node) - self.cost(node) + min(left, 0)
                total = own + sum(map(surplus.pop, node.children))
                if prunes and total <= 0:
                    node.take_over(None)
                else:
                    surplus[node], credit[node] = total, max(left, 0)
        return surplus[top]

    # Growing

    def choose_test(self, node: Node, limits: Limits, bonus: Array | float = 0.0) -> Array | None:
        """Split a leaf by its best test within `limits`, once each attribute has its `bonus` in G.

        Returns each attribute's strength there, from 0 to 1, or None if the leaf has no test.
        """
        effects, splits = 1 + node.inflation * self.attribute_icc, self._space.splits
        search_node(self.data, self._space, node.rows, node.counts, effects, limits)
        scores = evidence = splits["evidence"] + bonus
        if (top := evidence.max(initial=-math.inf)) == -math.inf:
            return None
        roots = np.sqrt(evidence.clip(0))  # whose noise is about 1 at a node of any size
        if top > 0:
            is_close = evidence >= _LEAST_EVIDENCE_RATIO * top
            scores = roots + _PREFERENCE * self.preferences * is_close
        attribute = int((scores > scores.max() - _TIE).argmax())
        _, correction, cut, side = splits[attribute].tolist()
        unknown = side if self._has_unknown[attribute] else None
        values = self.values[attribute]
        test: NodeTest = Threshold(attribute, math.inf, unknown=1)
        if self.data.is_nominal[attribute]:
            members = np.flatnonzero(self._space.is_first[attribute, 1:]).tolist()
            test = Among(attribute, frozenset(members), unknown=unknown)
        elif cut:
            test = Threshold(attribute, roundest(*values[cut : cut + 2].tolist()), unknown=unknown)
        self.split(node, test, correction - np.broadcast_to(bonus, len(splits))[attribute])
        return np.asarray(roots / (roots.max() + 2))

    def grow(self, top: Node, *, is_pruned: bool = True) -> None:
        """Grow a subtree from a leaf. A column that was strong at a node above gets a bonus."""
        penalties, limits = self.penalties, Limits(self.min_cases)
        pending = [(top, 0.0, np.zeros(len(self.values)))]
        for node, shortfall, above in pending:  # grows as it is read
            if node.deviance <= self.cost(node) * is_pruned + _TIE:
                continue
            if (
                strengths := self.choose_test(node, limits, penalties.ancestor_bonus * above)
            ) is None:
                continue
            least = self.cost(node) + max(
                _LEAST_SHARE_EXPLAINED * self.explained / self._bits - self._credit(node), 0
            )
            if self.gain(node) > least * is_pruned:
                self.place_threshold(node)
            gain = self.gain(node)
            if not top.depth:
                self.explained += max(gain - penalties.test, 0)
            shortfall = max(shortfall + min(least - gain, _MOST_SHORTFALL), 0)
            if shortfall < _PATIENCE or not is_pruned:
                pending += [(one, shortfall, np.maximum(above, strengths)) for one in node.children]

    def polish(self, top: Node) -> float:
        """Prune a grown subtree, and mend what the greedy search could not foresee."""
        self.surplus(top, prunes=True)
        pending = [top]
        for node in pending:  # grows as it is read
            if node.test:
                self.place_threshold(node, is_placed=self.gain(node) > self.cost(node))
                self._lift(node)
                pending += node.children
        return self.surplus(top, prunes=True)

    def place_threshold(self, node: Node, *, is_placed: bool = False) -> None:
        """Move a threshold to the roundest number that the rows cannot tell from the best.

        The best is where the two subtrees fit best. One that `is_placed` moves only if it is no
        longer plausible.
        """
        test = node.test
        if not isinstance(test, Threshold) or test.threshold == math.inf:
            return
        ranks, values = self.data.ranks[test.attribute].take(node.rows), self.values[test.attribute]
        order = ranks.argsort()
        if self._has_unknown[test.attribute]:
            order = order[len(ranks) - np.count_nonzero(ranks) :]
        rows = node.rows.take(order)
        first, second = (self._log_shares(child, rows, node, 2) for child in node.children)
        limits = self.penalties.rounding_z, _FREE_ROUNDING, self.penalties.rounding_loss
        gains, weights = 2 * (first - second), self.data.weights.take(rows)
        low, best, high = plausible_cuts(ranks.take(order), gains, weights, self.min_cases, limits)
        if not best or (is_placed and values[low] <= test.threshold < values[high]):
            return
        threshold = roundest(*values[[low, high, best]].tolist())
        if threshold != test.threshold:
            old = node.children
            self.split(node, replace(test, threshold=threshold), node.correction)
            for source, target in zip(old, node.children, strict=True):
                self.copy_tests(source, target)

    def _log_shares(self, node: Node, rows: Array, parent: Node, depth: int) -> Array:
        """Return the log of the probability that a subtree's top levels give each row's class."""
        if not (node.test and depth):
            shares = (node.counts + (parent.counts + 1e-3) / (parent.weight + 1e-3)) / (
                node.weight + 1
            )
            return np.asarray(np.log(shares).take(self.data.labels.take(rows)))
        branches, result = self.branches(node.test, rows), np.empty(len(rows))
        for branch, child in enumerate(node.children):
            own = np.flatnonzero(branches == branch)
            result[own] = self._log_shares(child, rows.take(own), node, depth - 1)
        return result

    def _lift(self, node: Node) -> None:
        """Put a test from lower down above a node's own, if that makes another test needless."""
        below = [child.walk() for child in node.children]
        if sum(map(len, below)) > _MOST_LIFTED_NODES:
            return
        assert node.test
        tested = [{one.test.attribute for one in own if one.test} for own in below]
        repeated = set.intersection(*tested) | {node.test.attribute}
        best, needed = None, None
        for lower in (one for own in below for one in own[:3]):
            if lower.test and lower.test.attribute in repeated:
                needed = self.surplus(node) + 1 if needed is None else needed
                trial = node.as_leaf()
                self.split(trial, lower.test, lower.correction)
                for child in trial.children:
                    self._drop_idle_tests(self.copy_tests(node, child), lower.test)
                    self.surplus(child, prunes=True)
                is_smaller = len(trial.walk()) <= sum(map(len, below))
                if not is_smaller or min(child.weight for child in trial.children) < self.min_cases:
                    continue
                self.place_threshold(trial, is_placed=True)
                if (surplus := self.surplus(trial)) > needed:
                    best, needed = trial, surplus
        if best:
            node.take_over(best)

    def _drop_idle_tests(self, top: Node, lifted: NodeTest) -> None:
        """Replace each test that a lifted one has all but answered by its larger branch."""
        pending = [top]
        for node in pending:  # grows as it is read
            while node.test:
                smaller, larger = sorted(node.children, key=lambda child: child.weight)
                is_idle = smaller.weight < self.min_cases
                if not is_idle and node.test.attribute != lifted.attribute:
                    break
                trial = self.copy_tests(larger, node.as_leaf())
                if not is_idle and self.surplus(trial) < self.surplus(node):
                    break
                node.take_over(trial)
            pending += node.children

    def risks(self, positive: int) -> dict[Node, float]:
        """Return each node's shrunk risk of a class, breadth first."""
        places = {node: place for place, node in enumerate(self.root.walk())}
        children = [[places[child] for child in node.children] for node in places]
        figures = [(one.weight, one.counts[positive], self.design_effect(one)) for one in places]
        risks = shrunk_risks(children, *np.transpose(figures))
        for node in places:
            for left_out in (child for child in node.children if child.is_left_out):
                pair = [places[child] for child in node.children]
                if risks[places[left_out]] > risks[pair].max() * (1 - _TIE_BREAK):
                    risks[pair] = risks[places[node]]  # the rows do not tell the two apart
                    risks[[places[below] for below in left_out.walk()]] *= 1 - _TIE_BREAK
        return dict(zip(places, risks.tolist(), strict=True))

    def limit_leaves(self, top: Node, most: float) -> None:
        """Undo the weakest of a subtree's lowest tests, until at most so many leaves are left."""
        tests = {node: self.gain(node) for node in top.walk() if node.test}
        count = len(top.leaves())
        while count > max(most, 1):
            lowest = (node for node in tests if not any(child.test for child in node.children))
            weakest = min(lowest, key=tests.__getitem__)
            count -= len(weakest.children) - 1
            weakest.take_over(None)
            del tests[weakest]


def roundest(low: float, high: float, near: float | None = None) -> float:
    """Return the roundest number from `low` to below `high`, and of several the one nearest `near`.

    It is a multiple of the largest possible step, of 1, 2, 5, 10, 20 and so on.
    """
    if math.isinf(low):
        low = min(high, 0.0) - 2 * abs(high) - 1 if math.isfinite(high) else -1.0
    if math.isinf(high):
        high = max(low, 0.0) + 2 * abs(low) + 1
    if low <= 0 < high:
        return 0.0
    low = max(low, -_LARGEST)
    near = max(low, low if near is None else near)
    top = int(min(math.log10(max(abs(low), abs(high))), _LARGEST_POWER)) + 1
    for power in range(top, max(top - _MAX_DIGITS, -_LARGEST_POWER) - 1, -1):
        # Dividing by a power of ten gives the decimal's own double. Multiplying by 0.1 would not.
        above, below = 10.0 ** max(power, 0), 10.0 ** max(-power, 0)
        for digit in (5.0, 2.0, 1.0):
            count = round(near / (digit * above / below))
            for offset in (0, 1, -1):
                if low <= (multiple := (count + offset) * digit * above / below) < high:
                    return multiple
    return low
