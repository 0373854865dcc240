"""A tree apart from the coding of the data that grew it. It scores any rows, with NumPy alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from alstab.arrays import Array
from alstab.data.dataset import Attribute
from alstab.errors import AlstabError
from alstab.trees.coding import Coded, CodedTable, empty_coding, known_levels
from alstab.trees.conditions import (
    NO_CLASS,
    NO_SIDE,
    Among,
    Bounds,
    NodeTest,
    OneValue,
    Region,
    Side,
    Threshold,
    Values,
    decode_test,
)
from alstab.trees.tree import (
    LEAF,
    NO_BRANCH,
    NODE,
    Tree,
    child_slices,
    leaf_probabilities,
    pack_sides,
    stored_numbers,
    thresholds,
    unpack_sides,
)

# Shares this close are equal but for rounding, and the earlier class wins.
TIE = 1e-10


@dataclass(frozen=True, eq=False)
class Portable:
    """A tree with the table's own names and numbers. Its nodes are numbered from the root, 0.

    `cells` are always (rows, attributes), as in `Dataset`. A row's *stop* is its leaf, or else the
    node at which it has no branch.
    """

    attributes: Sequence[Attribute]
    classes: Sequence[str]
    labelled: int  # the number of its training rows
    children: Sequence[Sequence[int]]  # for each node; -1 for a value that has no branch
    tests: Sequence[NodeTest | None]  # for each node; None at a leaf
    predicted: Array  # (nodes,): indexes into `classes`
    class_weights: Array | None = None  # (nodes, classes)
    fallbacks: Array | None = None  # these two are as in `Tree`
    ranks: int | None = None

    @property
    def tested(self) -> set[int]:
        """The indexes of the attributes that some node tests."""
        return {test.attribute for test in self.tests if test}

    def visits(self, cells: Array) -> Iterator[tuple[int, Array]]:
        """Yield each node that some rows reach, with those rows. A parent comes first."""
        pending = [(0, np.arange(len(cells)))]
        while pending:
            node, rows = pending.pop()
            yield node, rows
            if self.tests[node]:
                parts = self._partition(node, cells, rows).items()
                pending += [(child, rows[own]) for child, own in parts if child >= 0]

    def stops(self, cells: Array) -> Array:
        """Return each row's stop."""
        stops = np.zeros(len(cells), dtype=np.intp)
        for node, rows in self.visits(cells):
            stops[rows] = node
        return stops

    def predict(self, cells: Array, stops: Array) -> Array:
        """Return the class of each row's leaf, or its likeliest class if it has no leaf."""
        predicted: Array = self.predicted[stops]
        if len(unrouted := self.unrouted_rows(stops)):
            shares = self.shares(cells[unrouted], stops[unrouted])
            predicted[unrouted] = (shares - TIE * np.arange(len(self.classes))).argmax(axis=1)
        return predicted

    def shares(self, cells: Array, stops: Array, by_leaf: Array | None = None) -> Array:
        """Return class probabilities as (rows, classes). A row with no branch takes all, by weight.

        `by_leaf` is (nodes, classes), and replaces the leaves' own probabilities.
        """
        assert self.class_weights is not None
        weights = self.class_weights.astype(np.float32)
        by_leaf = leaf_probabilities(weights, self.predicted) if by_leaf is None else by_leaf
        result: Array = by_leaf[stops]

        def below(node: int, rows: Array, parts: Array) -> Iterator[tuple[int, Array, Array]]:
            sent = self._partition(node, cells, rows)
            branchless = sent.get(-1, rows[:0])
            for child, fraction in reversed(self.fractions(node).items()):
                spread = parts[branchless] * fraction
                own = sent.get(child, rows[:0])
                if len(own) or spread.any():
                    yield child, rows[np.append(own, branchless)], np.append(parts[own], spread)

        unrouted = self.unrouted_rows(stops)
        result[unrouted] = 0
        paths = [iter([(0, unrouted, np.ones(len(unrouted)))])]
        while paths:
            if (step := next(paths[-1], None)) is None:
                paths.pop()
            elif self.tests[step[0]]:
                paths.append(below(*step))
            else:
                result[step[1]] += step[2][:, np.newaxis] * by_leaf[step[0]]
        result[unrouted] /= result[unrouted].sum(axis=1, keepdims=True)
        return result

    def fractions(self, node: int) -> dict[int, float]:
        """Return the part that each child gets of a row that has no branch at `node`."""
        children = [child for child in self.children[node] if child >= 0]
        if self.fallbacks is not None:
            return {child: float(self.fallbacks[child]) for child in children}
        weights = np.asarray(self.class_weights)[[node, *children]].astype(np.float32)
        total, *own = weights.sum(axis=1).tolist()
        even = 1 / len(self.children[node])
        parts = (part / total if total > 0 else even for part in own)
        return dict(zip(children, parts, strict=True))

    def regions(self, has_unknown: Array | None = None) -> dict[int, Region]:
        """Return each leaf's region, from left to right.

        `has_unknown` is (attributes,), for a table beyond which the tree is never used. Regions
        that hold the same rows of any such table are then spelled alike.
        """
        found, pending = {}, [(0, dict[int, Bounds]())]
        while pending:
            node, path = pending.pop()
            if not (test := self.tests[node]):
                code = int(self.predicted[node]) if self.ranks is None else NO_CLASS
                conditions = (one for at in sorted(path) for one in path[at].conditions(at))
                found[node] = Region(code, tuple(conditions))
                continue
            values = self.attributes[place := test.attribute].values or ()
            branches = zip(self.children[node], test.bounds(values), strict=True)
            for child, bounds in reversed(list(branches)):
                bounds = path[place] & bounds if place in path else bounds
                if has_unknown is not None:
                    bounds = bounds.canonical(len(values), bool(has_unknown[place]))
                elif self.ranks is None:  # a risk tree's `!=` also takes new values
                    bounds = bounds.by_name(values)
                if child >= 0:
                    pending.append((child, path | {place: bounds}))
        return found

    def with_leaf_weights(self, rows: Array, errors: Array | float = 0.0) -> "Portable":
        """Return the tree with class weights, from the training rows at each leaf.

        Both arguments are (nodes,), in which parents come first. A leaf's `errors` are spread
        evenly over the other classes.
        """
        is_own = np.arange(len(self.classes)) == self.predicted[:, np.newaxis]
        rows, errors = (np.reshape(part, (-1, 1)) for part in (rows, errors))
        weights = np.where(is_own, rows - errors, errors / max(len(self.classes) - 1, 1))
        for node, below in reversed(list(enumerate(self.children))):
            if self.tests[node]:
                weights[node] = weights[[child for child in below if child >= 0]].sum(axis=0)
        labelled = round(min(float(weights[0].sum()), 2**31 - 1))
        return replace(self, class_weights=weights, labelled=labelled)

    def unrouted_rows(self, stops: Array) -> Array:
        """Return the indexes of the `stops` that are not leaves."""
        return np.flatnonzero(np.array([test is not None for test in self.tests])[stops])

    def _partition(self, node: int, cells: Array, rows: Array) -> dict[int, Array]:
        """Return, by child, the indexes into `rows` of those that go to it. -1 is no child."""
        test, reached = self.tests[node], np.full(len(rows), -1)
        assert test
        column = cells[rows, test.attribute]
        is_known = ~np.isnan(column)
        if test.unknown is not None:
            reached[:] = self.children[node][test.unknown]
        branches = _branches(test, column[is_known]).astype(np.intp)
        reached[is_known] = np.take(self.children[node], branches)
        if len(self.children[node]) == 2:  # the usual case needs no sort
            parts = ((one, np.flatnonzero(reached == one)) for one in (-1, *self.children[node]))
            return {child: own for child, own in parts if len(own)}
        order = reached.argsort(kind="stable")
        children, starts = np.unique(reached[order], return_index=True)
        return dict(zip(children.tolist(), np.split(order, starts[1:]), strict=False))


def to_portable(tree: Tree, table: CodedTable, labelled: int = 0) -> Portable:
    """Return the portable form of a tree that was grown on `labelled` rows of `table`."""
    nodes, attributes, sides = tree.nodes, table.attributes, unpack_sides(tree)
    places = np.where(nodes["attribute"] == NO_BRANCH, -1, np.arange(len(nodes))).tolist()
    children = [places[below] for below in child_slices(nodes)]
    numbers = stored_numbers(tree, thresholds(tree, table.coded)).tolist()
    stored = zip(nodes["attribute"].tolist(), numbers, sides, children, strict=True)
    tests = [
        decode_test(place, attributes[place].values, number, side) if below else None
        for place, number, side, below in stored
    ]
    by_node = nodes["predicted"], tree.class_weights, tree.fallbacks, tree.ranks
    return Portable(attributes, table.classes, labelled, children, tests, *by_node)


def unnamed_portable(tree: Tree, data: Coded) -> Portable:
    """Return a tree's portable form, with no names for its columns, values and classes."""
    counts = zip(data.is_nominal, (np.diff(data.first_level) - 1).tolist(), strict=True)
    attributes = [Attribute("", ("",) * count if nominal else None) for nominal, count in counts]
    return to_portable(tree, CodedTable(data, np.empty(0), attributes, ()))


def portable_on_codes(tree: Tree, data: Coded, rows: Array) -> tuple[Portable, Array]:
    """Return a portable tree and the cells of `rows`, both with codes from 0 in place of values."""
    cuts = np.where(np.isnan(thresholds(tree, data)), np.nan, tree.nodes["cut"] - 1.0)
    source = unnamed_portable(tree._replace(thresholds=cuts), data)
    cells = np.zeros((len(rows), len(data.is_nominal)), order="F")
    for place in source.tested:
        codes = data.codes[rows, place]
        cells[:, place] = np.where(codes, codes - 1.0, np.nan)
    return source, cells


def threshold_coding(source: Portable) -> Coded:
    """Return a coding that needs no data: its levels are the tree's thresholds."""
    cuts: list[list[float]] = [[] for _ in source.attributes]
    for test in source.tests:
        if isinstance(test, Threshold):
            cuts[test.attribute].append(test.threshold)
    scheme = empty_coding(source.attributes, map(np.unique, cuts), len(source.classes))
    return scheme._replace(is_exact=True)


def attribute_key(attribute: Attribute) -> tuple[str, bool]:
    """Return what identifies a column across tables: its name, and whether it is numeric."""
    return attribute.name, attribute.values is None


def cells_for(
    source: Portable, attributes: Sequence[Attribute], cells: Array, *, keep_unseen: bool = False
) -> Array:
    """Return another table's cells under the tree's own attributes. What either lacks is unknown.

    With `keep_unseen`, a value that the tree has never met gets the code after its last value's.
    """
    places = {attribute_key(attribute): place for place, attribute in enumerate(attributes)}
    own_cells = np.full((len(cells), len(source.attributes)), np.nan)
    for position, attribute in enumerate(source.attributes):
        if (place := places.get(attribute_key(attribute))) is None:
            continue
        column = cells[:, place]
        if attribute.values is not None:
            codes = {value: code for code, value in enumerate(attribute.values)}
            unseen = len(attribute.values) if keep_unseen else np.nan
            theirs = [codes.get(value, unseen) for value in attributes[place].values or ()]
            column = np.array([*theirs, np.nan])[np.nan_to_num(column, nan=-1).astype(np.intp)]
        own_cells[:, position] = column
    return own_cells


def class_codes(source: Portable, classes: Sequence[str]) -> Array:
    """Return the index in `classes` of each of the tree's classes."""
    if missing := [name for name in source.classes if name not in classes]:
        raise AlstabError(f"The class {missing[0]!r} is gone.")
    return np.array([classes.index(name) for name in source.classes])


@np.errstate(over="ignore")  # a threshold may be beyond single precision
def reencode(source: Portable, table: CodedTable) -> Tree:
    """Return the tree in the codes of `table`, matching columns, values and classes by name.

    The result can route rows, and also predict them if `source` has its class weights.
    """
    data, attributes, classes = table.coded, table.attributes, table.classes
    places = {attribute_key(attribute): place for place, attribute in enumerate(attributes)}
    codes = class_codes(source, classes)
    order = [0]  # the old node that each new one stands for, or -1
    records, cuts, olds, sides = [], [], [], []
    for old in order:  # grows as it is read: breadth first
        cut, children = 0, list[int]()
        while test := old >= 0 and source.tests[old]:  # skips tests that have nothing left to ask
            old_attribute = source.attributes[test.attribute]
            if (place := places.get(attribute_key(old_attribute))) is None:
                name = old_attribute.name
                raise AlstabError(f"The column {name!r} is gone, or is now of another kind.")
            values, levels = attributes[place].values, known_levels(data, place)
            cut, branches, side = _reencode_test(test, old_attribute.values, values, levels)
            children = [source.children[old][one] if one >= 0 else -1 for one in branches]
            if cut or len(children) > 1:
                break
            old, children = children[0], []
        label = codes[source.predicted[old]] if old >= 0 else 0
        kind = place if children else LEAF if old >= 0 else NO_BRANCH
        records.append((kind, cut, len(order), len(children), label, label, 0, 0))
        cuts.append(test.threshold if isinstance(test, Threshold) else np.nan)
        olds.append(old)
        sides.append(side if test else None)
        order += children
    nodes, sources, reached = np.array(records, dtype=NODE), np.array(olds), np.array(order)
    weights = np.zeros((len(nodes), len(classes)), dtype=np.float32)
    if source.class_weights is not None:
        weights[:, codes] = source.class_weights[sources] * (sources >= 0)[:, None]
    nodes["weight"] = weights.sum(axis=1)
    fallbacks = None if source.fallbacks is None else source.fallbacks[reached] & (reached >= 0)
    ranks = None if source.ranks is None else int(codes[source.ranks])
    return Tree(nodes, weights, np.array(cuts, np.float64), fallbacks, pack_sides(sides), ranks)


def _reencode_test(
    test: NodeTest, old: Values, new: Values, levels: Array
) -> tuple[int, list[int], Side]:
    """Return a test's cut, branches and side, as a `Tree` on another table holds them.

    There its attribute's `old` values have become `new`, and its numbers are `levels`. The list
    gives the old branch that each new one stands for, or -1 if there is none. The cut 0 with one
    branch means that the test has nothing left to ask.
    """
    old, new, side = old or (), new or (), None if test.unknown is None else (test.unknown,)
    if isinstance(test, Threshold):
        return int(levels.searchsorted(levels.dtype.type(test.threshold), "right")), [0, 1], side
    if isinstance(test, OneValue):
        value = old[test.value]
        return (-new.index(value) - 1, [0, 1], side) if value in new else (0, [1], side)
    if isinstance(test, Among):
        named = {old[code] for code in test.members}
        members = (code for code, value in enumerate(new) if value in named)
        return 1, [0, 1], (*(side or (NO_SIDE,)), *members)
    branches = {value: branch for branch, value in enumerate(old)}
    return 1, [branches.get(value, -1) for value in new] or [-1], side


def _branches(test: NodeTest, cells: Array) -> Array:
    """Return the branch that each of some known cells takes."""
    if isinstance(test, Threshold):
        return cells > test.threshold
    if isinstance(test, Among):
        return ~np.isin(cells.astype(np.intp), list(test.members))
    return cells != test.value if isinstance(test, OneValue) else cells
