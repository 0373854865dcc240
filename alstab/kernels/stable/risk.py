"""`RiskGrower`: a small two-class tree that ranks rows by risk.

It uses the stable search, but is pruned by the likelihood-ratio statistic G and not by errors.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.kernels.stable.builder import next_level
from alstab.kernels.stable.grower import StableGrower
from alstab.kernels.stable.search import (
    Level,
    Penalties,
    SearchSpace,
    Splits,
    allocate_histogram,
    find_splits,
)
from alstab.trees.conditions import NO_SIDE, Side
from alstab.trees.tree import (
    LEAF,
    NODE,
    Tree,
    child_indexes,
    child_slices,
    deviance,
    link_breadth_first,
    pack_sides,
    shrunk_risks,
    unpack_sides,
)

DEFAULT_MAX_LEAVES = 16
_SEARCH_PENALTIES = Penalties(
    class_size_power=0.0, column_order=6.0, fineness=3.0, ancestor_bonus=8.0, min_score_ratio=0.7
)
# A test costs this much G, plus this share of the whole tree's G.
_TEST_COST, _RELATIVE_TEST_COST = 7.0, 0.012
# In an update, as shares of that: the cost of an old test, and of each rule that a new one ends.
_OLD_TEST_COST, _LOST_RULE_COST = 0.25, 0.25
_TIE = 1e-9


@dataclass(eq=False)
class _Node:
    """A node before pruning. In an update it may have two tests: the old, and then a new one."""

    counts: Array  # (classes,)
    tests: list["_Test"] = field(default_factory=list)

    @property
    def deviance(self) -> float:
        return deviance(self.counts.sum(), self.counts[0])


class _Test(NamedTuple):
    attribute: int
    cut: int
    sides: Array  # (bins,): the branch that each takes
    gain: float  # G over the design effect, less the correction for the choice of a set
    design_effect: float
    children: list[_Node]
    is_old: bool
    routes_unknown: bool  # if not, an unknown value takes both branches in prediction


class _Subtree(NamedTuple):
    """The best pruning of a node within some number of leaves."""

    net_gain: float
    test: _Test | None  # None for a leaf
    left_tests: int  # how many tests the first branch may have


@dataclass
class RiskGrower(StableGrower):
    """A `Grower` of risk trees. A leaf has 1% of the rows, unless there may be over 50 leaves."""

    penalties: Penalties = _SEARCH_PENALTIES
    positive: int = 1  # the class whose risk is wanted
    max_leaves: int = DEFAULT_MAX_LEAVES

    def fit(
        self, rows: Array, weights: Array | None = None, *, previous: Tree | None = None, **_: Any
    ) -> Tree:
        """See `Grower.fit`. It ignores the pool, since a forest's votes would pass for risks."""
        is_risk_tree = previous is not None and previous.ranks is not None
        return super().fit(rows, weights, previous=previous if is_risk_tree else None)

    def _build(self, space: SearchSpace, root: Level, old: Tree | None) -> Tree:
        min_cases = max(space.min_cases, space.total_weight / max(100, 2 * self.max_leaves))
        space = space._replace(risk_class=self.positive, min_cases=min_cases)
        top, has_two_classes = _Node(root.counts[0]), self.data.class_count == 2
        if has_two_classes and old:
            _regrow_old_tree(space, root, top, old)
        elif has_two_classes:
            _grow_subtrees(space, root, [top], np.zeros((1, len(space.bins))))

        kept = _prune(top, self.max_leaves)
        tests = [test for _, test in kept]
        nodes, counts = np.zeros(len(kept), NODE), np.array([node.counts for node, _ in kept])
        nodes["attribute"] = [test.attribute if test else LEAF for test in tests]
        nodes["cut"] = [test.cut if test else 0 for test in tests]
        nodes["branches"] = 2 * (nodes["attribute"] != LEAF)
        link_breadth_first(nodes)
        if has_two_classes:  # each node's share of positives becomes its shrunk risk
            effects = np.array([test.design_effect if test else 1 for test in tests])
            sizes, positive = counts.sum(axis=1), self.positive
            children = [range(len(nodes))[below] for below in child_slices(nodes)]
            risks = shrunk_risks(children, sizes, counts[:, positive], effects)
            counts[:, positive], counts[:, 1 - positive] = sizes * risks, sizes * (1 - risks)
        sides = pack_sides([_stored_side(space, test) if test else None for test in tests])
        return Tree(nodes, counts, sides=sides, ranks=self.positive)


def _stored_side(space: SearchSpace, test: _Test) -> Side:
    """Return a test's branch for unknown values and its set of values, as a `Tree` holds them."""
    value_count = space.cardinalities[test.attribute]
    if not (test.routes_unknown or value_count):
        return None
    members = np.flatnonzero(test.sides[1 : 1 + value_count] == 0).tolist()
    return int(test.sides[0]) if test.routes_unknown else NO_SIDE, *members


def _grow_subtrees(
    space: SearchSpace, level: Level, nodes: list[_Node], ancestor_scores: Array
) -> None:
    """Give each of the level's `nodes` a new subtree. `ancestor_scores` is as in `find_splits`."""
    histogram, has_unknown = allocate_histogram(space), np.asarray(~space.bins.all(axis=1))
    while nodes:
        is_open = level.counts.all(axis=1) & (level.counts.sum(axis=1) >= 2 * space.min_cases)
        splits = find_splits(space, histogram, level, is_open, ancestor_scores)
        # A branch for unknown values that no row has shown would be a guess, and could hide a risk.
        routes_unknown = has_unknown[splits.nodes["attribute"].clip(0)]
        level, nodes = _add_tests(space, level, nodes, splits, routes_unknown, is_old=False)
        ancestor_scores = ancestor_scores.repeat(splits.nodes["branches"], axis=0)


def _regrow_old_tree(space: SearchSpace, level: Level, top: _Node, old: Tree) -> None:
    """Copy the old tree's tests under `top`, and also give each of its nodes a new subtree."""
    old_sides = [side or (NO_SIDE,) for side in unpack_sides(old)]
    bin_count = allocate_histogram(space).sides.shape[1]
    nodes, indexes = [top], np.zeros(1, dtype=np.int64)
    ancestor_scores = np.zeros((1, len(space.bins)))
    while nodes:
        records, sides = old.nodes.take(indexes), np.zeros((len(nodes), bin_count), np.uint8)
        for branches, record, index in zip(sides, records, indexes, strict=True):
            if record["branches"]:
                unknown_side, *members = old_sides[index]
                is_nominal = space.cardinalities[record["attribute"]] > 0
                branches[:] = is_nominal or np.arange(bin_count) > (record["cut"] or bin_count)
                heavier = old.nodes["weight"][record["first_child"] :][:2].argmax()
                branches[0] = heavier if unknown_side == NO_SIDE else unknown_side
                branches[[member + 1 for member in members]] = 0
        splits = Splits(records, sides, set_corrections=np.zeros(len(nodes)))
        routes_unknown = np.array([old_sides[index][0] != NO_SIDE for index in indexes])
        below, children = _add_tests(space, level, nodes, splits, routes_unknown, is_old=True)
        _grow_subtrees(space, level, nodes, ancestor_scores)
        level, nodes, indexes = below, children, child_indexes(records)
        ancestor_scores = ancestor_scores.repeat(records["branches"], axis=0)


def _add_tests(
    space: SearchSpace,
    level: Level,
    nodes: list[_Node],
    splits: Splits,
    routes_unknown: Array,
    *,
    is_old: bool,
) -> tuple[Level, list[_Node]]:
    """Add the tests of `splits` to the level's `nodes`. Return the next level, and its nodes."""
    below = next_level(space, level, splits.nodes, splits.sides)
    effects = level.design_effects(space, splits.nodes)
    children = [_Node(counts) for counts in below.counts]
    for number, index in enumerate(np.flatnonzero(splits.nodes["branches"])):
        pair = children[2 * number : 2 * number + 2]
        statistic = nodes[index].deviance - sum(child.deviance for child in pair)
        test = _Test(
            attribute=splits.nodes["attribute"][index],
            cut=splits.nodes["cut"][index],
            sides=splits.sides[index],
            gain=statistic / effects[index] - splits.set_corrections[index],
            design_effect=effects[index],
            children=pair,
            is_old=is_old,
            routes_unknown=routes_unknown[index],
        )
        nodes[index].tests.append(test)
    return below, children


def _prune(top: _Node, max_leaves: int) -> list[tuple[_Node, _Test | None]]:
    """Return the tree of at most `max_leaves` whose tests gain most beyond their cost.

    The result lists each node with its test, breadth first.
    """
    order = [top]
    for node in order:  # grows as it is read
        order += [child for test in node.tests for child in test.children]
    test_cost = _TEST_COST + _RELATIVE_TEST_COST * _total_gain(order)

    best: dict[_Node, list[_Subtree]] = {}  # item k of a list has at most k tests
    old_rules: dict[_Node, int] = {}
    for node in reversed(order):
        best[node] = [_Subtree(0.0, None, 0)]
        old_children = [child for test in node.tests if test.is_old for child in test.children]
        old_rules[node] = sum(old_rules[child] for child in old_children) or 1
        new_test_cost = 1 + _LOST_RULE_COST * old_rules[node] * bool(old_children)
        for test in node.tests:
            net_gain = test.gain - test_cost * (_OLD_TEST_COST if test.is_old else new_test_cost)
            left, right = (best[child] for child in test.children)
            _improve(best[node], test, net_gain, left, right, max_leaves)

    kept, pending = [], [(top, max_leaves - 1)]
    for node, max_tests in pending:  # grows as it is read
        _, chosen, left_tests = best[node][min(max_tests, len(best[node]) - 1)]
        kept.append((node, chosen))
        if chosen:
            pending += zip(chosen.children, (left_tests, max_tests - 1 - left_tests), strict=True)
    return kept


def _total_gain(order: list[_Node]) -> float:
    """Return the net gain of the best tree of any size. `order` lists parents first."""
    gains: dict[_Node, float] = {}
    for node in reversed(order):
        by_test = (
            test.gain - _TEST_COST + sum(gains[child] for child in test.children)
            for test in node.tests
        )
        gains[node] = max([0.0, *by_test])
    return gains[order[0]]


def _improve(
    best: list[_Subtree],
    test: _Test,
    net_gain: float,
    left: list[_Subtree],
    right: list[_Subtree],
    max_leaves: int,
) -> None:
    """Update a node's `best` subtrees with those that join one of `left` and `right` by `test`."""
    best += best[-1:] * (min(len(left) + len(right), max_leaves) - len(best))
    for left_tests, first in enumerate(left):
        for tests, second in enumerate(right[: len(best) - left_tests - 1], left_tests + 1):
            total = net_gain + first.net_gain + second.net_gain
            if total > best[tests].net_gain + _TIE:
                best[tests] = _Subtree(total, test, left_tests)
    for tests in range(1, len(best)):
        best[tests] = max(best[tests - 1], best[tests], key=lambda subtree: subtree.net_gain)
