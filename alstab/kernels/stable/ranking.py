"""A small tree that ranks rows by risk: the stable search, pruned by evidence and not by errors."""

from dataclasses import dataclass, field
from typing import NamedTuple, Unpack

import numpy as np

from alstab.arrays import Array
from alstab.kernels.stable.cases import Level, descend
from alstab.kernels.stable.grower import StableGrower
from alstab.kernels.stable.levels import link
from alstab.kernels.stable.menu import Menu, Prices
from alstab.kernels.stable.search import choose_tests
from alstab.kernels.stable.tally import empty_tally, nothing_found
from alstab.trees.grower import Given
from alstab.trees.node_tests import NO_SIDE
from alstab.trees.shrinking import deviance, shrunk_risks
from alstab.trees.tree import LEAF, NODE, Tree, sides_of

USUAL_LEAVES = 16
SEARCH_PRICES = Prices(rarity=0, order=6.0, fineness=3.0, promise=8.0, contention=0.7)


class RankPrices(NamedTuple):
    """In units of G, the likelihood-ratio statistic."""

    flat: float = 7.0
    slight: float = 0.012  # times the whole tree's G
    kept: float = 0.25  # an old test costs this share of a new one
    loss: float = 0.25  # on ending an old rule, as a share of a test


@dataclass
class _Node:
    counts: Array
    tests: list["_Test"] = field(default_factory=list)  # an old one comes first


class _Test(NamedTuple):
    attribute: int
    cut: int
    sides: Array  # by bin
    gain: float  # G for each witness, less luck
    effect: float  # how many rows are one witness
    children: list[_Node]
    is_old: bool
    has_side: bool  # for unknown values; without one they take both branches


@dataclass
class RiskGrower(StableGrower):
    """Each leaf has 1% of the rows or more, unless there may be over 50 leaves."""

    positive: int = 1
    max_leaves: int = USUAL_LEAVES
    prices: Prices = SEARCH_PRICES
    rank_prices: RankPrices = field(default_factory=RankPrices)

    def fit(self, rows: Array, repeats: Array | None = None, **given: Unpack[Given]) -> Tree:
        # A forest's votes for a pool would be taken for risks.
        previous = given.get("previous")
        return super().fit(
            rows, repeats, previous=previous if previous and previous.ranks is not None else None
        )

    def _grown(self, menu: Menu, root: Level, old: Tree | None) -> Tree:
        least = max(menu.min_cases, menu.total / max(100, 2 * self.max_leaves))
        menu = menu._replace(ranks=self.positive, min_cases=least)
        top = _Node(root.counts[0])
        if self.data.class_count == 2:
            if old:
                _follow(menu, root, top, old)
            else:
                _grow(menu, root, [top], np.zeros((1, len(menu.bins))))
        return self._as_tree(menu, _Pruning(top, self.rank_prices, self.max_leaves).chosen())

    def _as_tree(self, menu: Menu, chosen: list[tuple[_Node, _Test | None]]) -> Tree:
        nodes, counts = np.zeros(len(chosen), NODE), np.array([node.counts for node, _ in chosen])
        nodes["attribute"] = [test.attribute if test else LEAF for _, test in chosen]
        nodes["cut"] = [test.cut if test else 0 for _, test in chosen]
        nodes["branches"] = 2 * (nodes["attribute"] != LEAF)
        link(nodes)
        sides = []
        for _, test in chosen:
            members = (
                np.flatnonzero(test.sides[1 : 1 + menu.value_counts[test.attribute]] == 0)
                if test
                else ()
            )
            side = test and (int(test.sides[0]) if test.has_side else NO_SIDE, *map(int, members))
            is_plain = test and not (test.has_side or menu.value_counts[test.attribute])
            sides.append(None if is_plain else side)
        if self.data.class_count == 2:
            children = [
                range(first, first + count)
                for first, count in nodes[["first_child", "branches"]].tolist()
            ]
            rows, effects = (
                counts.sum(axis=1),
                np.array([test.effect if test else 1 for _, test in chosen]),
            )
            risks = shrunk_risks(children, rows, counts[:, self.positive], effects)
            counts[:, self.positive], counts[:, 1 - self.positive] = (
                rows * risks,
                rows * (1 - risks),
            )
        return Tree(nodes, counts, sides=sides_of(sides), ranks=self.positive)


def _grow(menu: Menu, level: Level, nodes: list[_Node], promises: Array) -> None:
    """Give each of `nodes` a new subtree. Their `promises` become those for their children."""
    # A side that no row has shown would be a guess, and could hide a risk.
    tally, has_unknown = empty_tally(menu), np.asarray(~menu.bins.all(axis=1))
    while nodes:
        records = np.zeros(len(nodes), NODE)
        sides = np.zeros((len(nodes), tally.sides.shape[1]), np.uint8)
        is_open = level.counts.all(axis=1) & (level.counts.sum(axis=1) >= 2 * menu.min_cases)
        wanted = np.flatnonzero(is_open)
        found = nothing_found(menu, len(wanted))
        choose_tests(menu, tally, level, wanted, found, records, promises, sides)
        has_side = has_unknown[records["attribute"].clip(0)]
        level, nodes = _branch(menu, level, nodes, records, sides, has_side, is_old=False)
        promises = promises.repeat(records["branches"], axis=0)


def _follow(menu: Menu, level: Level, top: _Node, old: Tree) -> None:
    """Send the rows down the old tree, and give each of its nodes a new subtree as a rival."""
    every = [None] * len(old.nodes) if old.sides is None else old.sides
    old_sides = [side or (NO_SIDE,) for side in every]
    nodes, places, promises = [top], [0], np.zeros((1, len(menu.bins)))
    width = empty_tally(menu).sides.shape[1]
    while nodes:
        records, sides = old.nodes.take(places), np.zeros((len(nodes), width), np.uint8)
        asked = [old_sides[place] for place in places]
        for own, record, side in zip(sides, records, asked, strict=True):
            if record["branches"]:
                is_nominal = menu.value_counts[record["attribute"]] > 0
                own[:] = is_nominal or np.arange(width) > (record["cut"] or width)
                heavier = old.nodes["weight"][record["first_child"] :][:2].argmax()
                own[0] = heavier if side[0] == NO_SIDE else side[0]
                own[[code + 1 for code in side[1:]]] = 0
        has_side = np.array([side[0] != NO_SIDE for side in asked])
        below, children = _branch(menu, level, nodes, records, sides, has_side, is_old=True)
        _grow(menu, level, nodes, promises)
        places = [
            first + step
            for first, count in records[["first_child", "branches"]]
            for step in range(count)
        ]
        level, nodes, promises = below, children, promises.repeat(records["branches"], axis=0)


def _branch(
    menu: Menu,
    level: Level,
    nodes: list[_Node],
    records: Array,
    sides: Array,
    has_side: Array,
    *,
    is_old: bool,
) -> tuple[Level, list[_Node]]:
    below = descend(level, records, menu, sides)
    effects = level.effects(menu, records)
    children = [_Node(counts) for counts in below.counts]
    for number, index in enumerate(np.flatnonzero(records["branches"])):
        pair, attribute = children[2 * number : 2 * number + 2], records["attribute"][index]
        gain = _deviance(nodes[index]) - sum(map(_deviance, pair))
        asked = attribute, records["cut"][index], sides[index]
        gain = gain / effects[index] - (0 if is_old else records["errors"][index])
        nodes[index].tests.append(
            _Test(*asked, gain, effects[index], pair, is_old, has_side[index])
        )
    return below, children


def _deviance(node: _Node) -> float:
    return deviance(node.counts.sum(), node.counts[0])


class _Pruning:
    """Finds the subtree of at most so many leaves whose tests are worth most beyond their price."""

    def __init__(self, top: _Node, prices: RankPrices, most_leaves: int) -> None:
        self._top, self._most = top, most_leaves
        order = [top]
        for node in order:  # grows as it is read
            order += [child for test in node.tests for child in test.children]
        whole: dict[int, float] = {}
        for node in reversed(order):
            gains = (
                test.gain - prices.flat + sum(whole[id(one)] for one in test.children)
                for test in node.tests
            )
            whole[id(node)] = max([0.0, *gains])
        # By node, and by the most leaves allowed less 1: the worth, the test, and the left's part.
        self._best: dict[int, list[tuple[float, _Test | None, int]]] = {}
        rules, price = dict[int, int](), prices.flat + prices.slight * whole[id(top)]
        for node in reversed(order):
            best = self._best[id(node)] = [(0.0, None, 0)]
            rules[id(node)] = (
                sum(rules[id(one)] for test in node.tests if test.is_old for one in test.children)
                or 1
            )
            for test in node.tests:
                loss = prices.loss * rules[id(node)] * node.tests[0].is_old
                self._offer(
                    best, test, test.gain - price * (prices.kept if test.is_old else 1 + loss)
                )

    def _offer(
        self, best: list[tuple[float, _Test | None, int]], test: _Test, worth: float
    ) -> None:
        left, right = (self._best[id(child)] for child in test.children)
        best += best[-1:] * (min(len(left) + len(right), self._most) - len(best))
        for one, (first, *_) in enumerate(left):
            for size, (second, *_) in enumerate(right[: len(best) - one - 1], one + 1):
                if worth + first + second > best[size][0] + 1e-9:
                    best[size] = worth + first + second, test, one
        for size in range(1, len(best)):
            best[size] = max(best[size - 1], best[size], key=lambda entry: entry[0])

    def chosen(self) -> list[tuple[_Node, _Test | None]]:
        """Breadth first."""
        found, pending = [], [(self._top, self._most - 1)]
        for node, allowed in pending:  # grows as it is read
            best = self._best[id(node)]
            _, test, left = best[min(allowed, len(best) - 1)]
            found.append((node, test))
            if test:
                pending += zip(test.children, (left, allowed - 1 - left), strict=True)
        return found
