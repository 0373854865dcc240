"""From rows of a coded table to a stable tree, fresh or anchored on an old one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Unpack

import numpy as np

from alstab.arrays import Array, stirred
from alstab.data.dataset import Attribute
from alstab.errors import AlstabError, unknown_name
from alstab.kernels.stable.anchoring import anchored
from alstab.kernels.stable.cases import Level, root_level
from alstab.kernels.stable.grid import Grid, as_coded, binned, lay_grid, with_thresholds
from alstab.kernels.stable.levels import grow
from alstab.kernels.stable.menu import Menu, Prices
from alstab.kernels.stable.ordered import cut_in_order, with_sets_for, with_thresholds_for
from alstab.kernels.stable.pruning import pruned
from alstab.kernels.stable.teaching import forest_labels
from alstab.kernels.stable.witnesses import crowding
from alstab.trees.coding import Coded, known_levels
from alstab.trees.grower import Given
from alstab.trees.tree import LEAF, NO_BRANCH, Tree, thresholds

# However large a pool is, it weighs at most this many times the labelled rows.
_HEAVIEST_POOL = 6
_FEW_ROWS = 30
# A preferred attribute counts as this many times earlier still.
_PREFERRED = 4


def preference(attributes: Sequence[Attribute], prefer: Sequence[str]) -> Array:
    """Each attribute's place in the order: the preferred ones as given, and then the others."""
    names = [attribute.name for attribute in attributes]
    for name in prefer:
        if name not in names:
            raise unknown_name("column to prefer called", name, names)
    first = [names.index(name) for name in dict.fromkeys(prefer)]
    places = np.argsort([*first, *np.delete(np.arange(len(names)), first)]) + 1.0
    places[first] /= _PREFERRED
    return places


@dataclass
class StableGrower:
    """`places` is from `preference`. Only if it `is_anchored` does it heed a previous tree.

    A row that a bootstrap drew twice is no more evidence than one row, so weights are scaled to an
    effective sample size, unless they `are_counts` of rows that were really seen. If they are
    balanced, a pool is ignored, since a forest's vote would undo the balance.
    """

    data: Coded
    places: Array
    min_cases: int = 2
    prune: bool = True
    are_counts: bool = False
    is_balanced: bool = False
    is_anchored: bool = False
    prices: Prices = field(default_factory=Prices)
    units: Array | None = None  # by row: its group or period
    is_ordered: Array | bool = False  # by attribute: a nominal one whose values are in order

    def fit(self, rows: Array, repeats: Array | None = None, **given: Unpack[Given]) -> Tree:
        previous = given.get("previous") if self.is_anchored else None
        if not (is_cut := cut_in_order(self.data, self.is_ordered, previous)).any():
            return self._fit(rows, repeats, **given)
        as_numbers = replace(
            self, data=self.data._replace(is_nominal=self.data.is_nominal & ~is_cut)
        )
        given["previous"] = previous and with_thresholds_for(previous, is_cut, self.data)
        return with_sets_for(as_numbers._fit(rows, repeats, **given), is_cut)

    def _fit(self, rows: Array, repeats: Array | None, **given: Unpack[Given]) -> Tree:
        data, previous = self.data, given.get("previous")
        weights = np.ones(len(rows)) if repeats is None else repeats.astype(np.float64)
        rows, weights = rows[weights > 0], weights[weights > 0]
        if not len(rows):
            raise AlstabError("A tree needs a row whose weight is above 0.")
        labels, unit, usual = data.labels[rows], 1.0, np.ones(data.class_count)
        if not self.are_counts:
            unit, usual = _real_rows(labels, weights, data.class_count, self.is_balanced)
            weights /= unit
        pool = rows[:0] if self.is_balanced else given.get("pool", rows[:0])
        pooled = np.full(len(pool), min(_HEAVIEST_POOL * weights.sum() / max(len(pool), 1), 1.0))

        grid = lay_grid(data, np.append(rows, pool), np.append(weights, pooled))
        old = previous if self.is_anchored and previous and len(previous.nodes) > 1 else None
        if old:
            grid, old = _on_grid(old, grid, data)
        bins, crowd, ties = binned(grid, data, rows), 0.0, np.zeros(len(data.is_nominal))
        if self.units is not None:
            crowd, ties = crowding(self.units[rows], labels, bins, data.is_nominal)
        bins, labels, weights = _merged(bins, labels, weights)
        if len(pool):
            unlabelled, _, pooled = _merged(binned(grid, data, pool), 0 * pool, pooled)
            bins = np.append(bins, unlabelled, axis=1)
            voted = forest_labels(as_coded(bins, labels, grid, data), weights, given.get("seed", 0))
            labels, weights = np.append(labels, voted), np.append(weights, pooled)

        root = root_level(labels, weights, data.class_count, crowd)
        menu = self._menu(grid, bins, root.counts[0], unit, usual, ties)
        return _finished(self._grown(menu, root, old), grid, data, unit)

    def _grown(self, menu: Menu, root: Level, old: Tree | None) -> Tree:
        """With its cuts in bins, as those of `old` are. The cut 0 is beyond them all."""
        if old:
            grown = anchored(menu, root, old.nodes)
        else:
            grown = pruned(menu, grow(menu, root)) if self.prune else grow(menu, root)
        return Tree(grown.nodes, grown.counts)

    def _menu(
        self, grid: Grid, bins: Array, by_class: Array, unit: float, usual: Array, ties: Array
    ) -> Menu:
        worth = np.maximum(by_class, 1) ** self.prices.rarity
        worth *= by_class.sum() / (worth @ by_class)
        return Menu(
            bins=bins,
            first=grid.first,
            fineness=grid.fineness,
            value_counts=(np.diff(self.data.first_level) - 1) * self.data.is_nominal,
            places=self.places,
            ties=ties,
            worth=worth,
            row_weights=np.maximum(usual, 1) if self.is_balanced else worth,
            total=float(by_class.sum()),
            min_cases=float(self.min_cases / unit),
            prunes=bool(self.prune),
            prices=self.prices,
        )


def _real_rows(
    labels: Array, weights: Array, class_count: int, is_balanced: bool
) -> tuple[float, Array]:
    """The weight that is one row's evidence, and in that unit the weight of a row of each class.

    The weights then sum to Kish's effective sample size.
    """
    rows, sums, squares = (np.bincount(labels, weights**power, class_count) for power in range(3))
    if is_balanced:  # or else a class of very few rows would make all the others look few
        squares *= np.minimum(rows / min(_FEW_ROWS, rows.max()), 1)
    unit = float(squares.sum() / sums.sum())
    return unit, squares / np.where(rows, sums, 1) / unit


def _merged(bins: Array, labels: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Like rows as one, in an order that their bins alone decide."""
    keys = labels.astype(np.uint64)
    for column in bins:
        keys = stirred(keys, column)
    _, kept, places = np.unique(keys, return_index=True, return_inverse=True)
    return bins.take(kept, axis=1), labels[kept], np.bincount(places, weights)


def _numeric_tests(nodes: Array, data: Coded) -> Array:
    tests = np.flatnonzero(nodes["branches"])
    numeric: Array = tests[~data.is_nominal[nodes["attribute"][tests]]]
    return numeric


def _on_grid(tree: Tree, grid: Grid, data: Coded) -> tuple[Grid, Tree]:
    """The grid with a tree's thresholds added, and the tree with its cuts in its bins."""
    nodes, tests = tree.nodes.copy(), _numeric_tests(tree.nodes, data)
    if tree.ranks is not None:
        nodes["cut"][tests], tests = 0, tests[thresholds(tree, data)[tests] < np.inf]
    attributes, limits = nodes["attribute"][tests], thresholds(tree, data)[tests]
    grid = with_thresholds(grid, attributes, limits)
    for attribute in np.unique(attributes):
        is_own = attributes == attribute
        nodes["cut"][tests[is_own]] = grid.own(attribute).searchsorted(limits[is_own]) + 1
    return grid, tree._replace(nodes=nodes)


def _finished(grown: Tree, grid: Grid, data: Coded, unit: float) -> Tree:
    """With its cuts in the table's codes. A leaf that no row reaches keeps its class."""
    nodes, counts = grown.nodes, (grown.class_weights * unit).astype(np.float32)
    tests, limits = _numeric_tests(nodes, data), np.full(len(nodes), np.nan)
    attributes = nodes["attribute"][tests]
    places = np.where(nodes["cut"][tests], grid.first[attributes] + nodes["cut"][tests] - 1, -1)
    limits[tests] = np.append(grid.thresholds, np.inf)[places]
    for attribute in np.unique(attributes):
        own = tests[attributes == attribute]
        nodes["cut"][own] = known_levels(data, attribute).searchsorted(limits[own], "right")
    nodes["weight"] = counts.sum(axis=1)
    nodes["attribute"][(nodes["attribute"] == NO_BRANCH) & (nodes["weight"] > 0)] = LEAF
    nodes["errors"] = nodes["weight"] - counts.max(axis=1)
    nodes["label"] = nodes["predicted"] = np.where(
        nodes["weight"] > 0, counts.argmax(axis=1), nodes["predicted"]
    )
    return grown._replace(class_weights=counts, thresholds=limits)
