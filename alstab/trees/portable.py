"""A tree apart from the coding of the data that grew it. It scores any rows, with NumPy alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from alstab.arrays import Array
from alstab.data.dataset import Attribute
from alstab.errors import AlstabError
from alstab.trees.coding import Coded, CodedTable, known_levels, scheme_of
from alstab.trees.conditions import NO_CLASS, Bounds, Region
from alstab.trees.node_tests import NodeTest, Threshold, stored_test
from alstab.trees.tree import (
    LEAF,
    NO_BRANCH,
    NODE,
    Tree,
    leaf_shares,
    numbers,
    sides_of,
    thresholds,
)

# Shares this close are equal but for rounding, and the earlier class wins.
TIE = 1e-10


@dataclass(frozen=True, eq=False)
class Portable:
    """From `children` on, all are by node, with the root at 0. `cells` are as in `Dataset`."""

    attributes: Sequence[Attribute]
    classes: Sequence[str]
    labelled: int
    children: Sequence[Sequence[int]]  # -1 for a value that has no branch
    tests: Sequence[NodeTest | None]
    predicted: Array  # places in `classes`
    class_weights: Array | None = None
    fallbacks: Array | None = None  # these two are as in `Tree`
    ranks: int | None = None

    @property
    def tested(self) -> set[int]:
        return {test.attribute for test in self.tests if test}

    def stops(self, cells: Array) -> Array:
        """For each row its leaf, or else the node whose test it has no branch at."""
        stops = np.zeros(len(cells), dtype=np.intp)
        pending = [(0, np.arange(len(cells)))]
        while pending:
            node, rows = pending.pop()
            stops[rows] = node
            if self.tests[node]:
                parts = self._parted(node, cells, rows).items()
                pending += [(child, rows[own]) for child, own in parts if child >= 0]
        return stops

    def predict(self, cells: Array, stops: Array) -> Array:
        """The class of each row's leaf, or else the likeliest."""
        predicted: Array = self.predicted[stops]
        if len(stuck := self.stuck(stops)):
            predicted[stuck] = (
                self.shares(cells[stuck], stops[stuck]) - TIE * np.arange(len(self.classes))
            ).argmax(axis=1)
        return predicted

    def shares(self, cells: Array, stops: Array, by_leaf: Array | None = None) -> Array:
        """(rows, classes). A row with no branch takes all, each by its weight.

        `by_leaf` stands in for the leaves' own shares.
        """
        assert self.class_weights is not None
        weights = self.class_weights.astype(np.float32)
        by_leaf = leaf_shares(weights, self.predicted) if by_leaf is None else by_leaf
        result, stuck = by_leaf[stops], self.stuck(stops)

        def below(node: int, rows: Array, parts: Array) -> Iterator[tuple[int, Array, Array]]:
            sent = self._parted(node, cells, rows)
            lost = sent.get(-1, rows[:0])
            for child, fraction in reversed(self.fractions(node).items()):
                spread = parts[lost] * fraction
                own = sent.get(child, rows[:0])
                if len(own) or spread.any():
                    yield child, rows[np.append(own, lost)], np.append(parts[own], spread)

        result[stuck] = 0
        paths = [iter([(0, stuck, np.ones(len(stuck)))])]
        while paths:
            if (step := next(paths[-1], None)) is None:
                paths.pop()
            elif self.tests[step[0]]:
                paths.append(below(*step))
            else:
                result[step[1]] += step[2][:, np.newaxis] * by_leaf[step[0]]
        result[stuck] /= result[stuck].sum(axis=1, keepdims=True)
        shares: Array = result
        return shares

    def fractions(self, node: int) -> dict[int, float]:
        """By child, its part of a row that has no branch at the node."""
        children = [child for child in self.children[node] if child >= 0]
        if self.fallbacks is not None:
            return {child: float(self.fallbacks[child]) for child in children}
        total, *own = (
            np.asarray(self.class_weights)[[node, *children]]
            .astype(np.float32)
            .sum(axis=1)
            .tolist()
        )
        even = 1 / len(self.children[node])
        return {
            child: part / total if total > 0 else even
            for child, part in zip(children, own, strict=True)
        }

    def regions(self, value_counts: Sequence[int] = ()) -> dict[int, Region]:
        """By leaf, from left to right. With no sides, the kernels give the same sooner."""
        counts = value_counts or [len(values or ()) for _, values in self.attributes]
        found, pending = {}, [(0, dict[int, Bounds]())]
        while pending:
            node, asked = pending.pop()
            if not (test := self.tests[node]):
                code = int(self.predicted[node]) if self.ranks is None else NO_CLASS
                conditions = (one for at in sorted(asked) for one in asked[at].conditions(at))
                found[node] = Region(code, tuple(conditions))
                continue
            count = counts[place := test.attribute]
            branches = zip(self.children[node], test.bounds([""] * count), strict=True)
            for child, bounds in reversed(list(branches)):
                bounds = asked[place] & bounds if place in asked else bounds
                if (
                    self.ranks is None
                    and bounds.among is None
                    and 0 < len(bounds.excluded) == count - 1
                ):
                    bounds = bounds._replace(among=frozenset(range(count)) - bounds.excluded)
                pending += [(child, asked | {place: bounds})] * (child >= 0)
        return found

    def stuck(self, stops: Array) -> Array:
        return np.flatnonzero(np.array([test is not None for test in self.tests])[stops])

    def _parted(self, node: int, cells: Array, rows: Array) -> dict[int, Array]:
        """By child, the places in `rows` of those that go to it. -1 stands for no child."""
        test, reached = self.tests[node], np.full(len(rows), -1)
        assert test
        column = cells[rows, test.attribute]
        is_known = ~np.isnan(column)
        if test.unknown is not None:
            reached[:] = self.children[node][test.unknown]
        branches = test.branches(column[is_known]).astype(np.intp)
        reached[is_known] = np.take(self.children[node], branches)
        if len(self.children[node]) == 2:  # the usual case needs no sort
            parts = {
                child: np.flatnonzero(reached == child) for child in (-1, *self.children[node])
            }
            return {child: own for child, own in parts.items() if len(own)}
        order = reached.argsort(kind="stable")
        children, starts = np.unique(reached[order], return_index=True)
        return dict(zip(children.tolist(), np.split(order, starts[1:]), strict=False))


def portable(tree: Tree, table: CodedTable, labelled: int = 0) -> Portable:
    data, _, attributes, classes = table[:4]
    nodes = tree.nodes
    places = np.where(nodes["attribute"] == NO_BRANCH, -1, np.arange(len(nodes))).tolist()
    children = [
        places[first : first + count]
        for first, count in zip(nodes["first_child"], nodes["branches"], strict=True)
    ]
    asked = numbers(tree, thresholds(tree, data)).tolist()
    sides = [None] * len(nodes) if tree.sides is None else tree.sides
    tests = [
        stored_test(place, attributes[place].values, number, side) if below else None
        for place, number, side, below in zip(
            nodes["attribute"].tolist(), asked, sides, children, strict=True
        )
    ]
    by_node = nodes["predicted"], tree.class_weights, tree.fallbacks, tree.ranks
    return Portable(attributes, classes, labelled, children, tests, *by_node)


def nameless(tree: Tree, data: Coded) -> Portable:
    """With no names for its columns, values and classes."""
    attributes = [Attribute("", () if is_nominal else None) for is_nominal in data.is_nominal]
    return portable(tree, CodedTable(data, np.empty(0), attributes, ()))


def by_code(tree: Tree, data: Coded, rows: Array) -> tuple[Portable, Array]:
    """The tree and the cells that it tests, with codes from 0 in place of values."""
    cuts = np.where(np.isnan(thresholds(tree, data)), np.nan, tree.nodes["cut"] - 1.0)
    source = nameless(tree._replace(thresholds=cuts), data)
    cells = np.zeros((len(rows), len(data.is_nominal)), order="F")
    for place in source.tested:
        codes = data.codes[rows, place]
        cells[:, place] = np.where(codes, codes - 1.0, np.nan)
    return source, cells


def own_scheme(source: Portable) -> Coded:
    """A coding that needs no data. Its levels are the tree's thresholds, in double precision."""
    cuts: list[list[float]] = [[] for _ in source.attributes]
    for test in source.tests:
        if isinstance(test, Threshold):
            cuts[test.attribute].append(test.threshold)
    scheme = scheme_of(source.attributes, map(np.unique, cuts), len(source.classes))
    return scheme._replace(is_exact=True)


def identity(attribute: Attribute) -> tuple[str, bool]:
    """A column read as numbers is another attribute than the same column read as names."""
    return attribute.name, attribute.values is None


def class_codes(source: Portable, classes: Sequence[str]) -> Array:
    """Where each of the tree's classes lies in `classes`."""
    if lost := [name for name in source.classes if name not in classes]:
        raise AlstabError(f"The class {lost[0]!r} is gone.")
    return np.array([classes.index(name) for name in source.classes])


@np.errstate(over="ignore")  # a threshold may be beyond single precision
def transplant(source: Portable, table: CodedTable) -> Tree:
    """The tree for that table. It can route rows, and predict them if it has its weights."""
    data, _, attributes, classes = table[:4]
    places = {identity(attribute): place for place, attribute in enumerate(attributes)}
    codes = class_codes(source, classes)
    order = [0]  # each node's source, or -1
    records, cuts, olds, sides = [], [], [], []
    for old in order:  # grows as it is read: breadth first
        cut, children = 0, list[int]()
        while test := old >= 0 and source.tests[old]:
            then = source.attributes[test.attribute]
            if (place := places.get(identity(then))) is None:
                raise AlstabError(f"The column {then.name!r} is gone, or is now of another kind.")
            now = attributes[place].values
            cut, branches = test.coded(then.values, now, known_levels(data, place))
            children = [source.children[old][one] if one >= 0 else -1 for one in branches]
            if cut or len(children) > 1:
                break
            old, children = children[0], []
        label = codes[source.predicted[old]] if old >= 0 else 0
        kind = place if children else LEAF if old >= 0 else NO_BRANCH
        records.append((kind, cut, len(order), len(children), label, label, 0, 0))
        cuts.append(test.threshold if isinstance(test, Threshold) else np.nan)
        olds.append(old)
        sides.append(test.side(then.values, now) if test else None)
        order += children
    nodes, sources, reached = np.array(records, dtype=NODE), np.array(olds), np.array(order)
    weights = np.zeros((len(nodes), len(classes)), dtype=np.float32)
    if source.class_weights is not None:
        weights[:, codes] = source.class_weights[sources] * (sources >= 0)[:, None]
    nodes["weight"] = weights.sum(axis=1)
    fallbacks = None if source.fallbacks is None else source.fallbacks[reached] & (reached >= 0)
    ranks = None if source.ranks is None else int(codes[source.ranks])
    return Tree(nodes, weights, np.array(cuts, dtype=np.float64), fallbacks, sides_of(sides), ranks)
