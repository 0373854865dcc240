"""From rows of a coded table to a stable tree, fresh or anchored on an old one."""

from collections.abc import Sequence

import numpy as np

from alstab.data.dataset import Attribute
from alstab.errors import AlstabError, unknown_name
from alstab.trees.coding import Coded, known_levels
from alstab.trees.compiling import Array
from alstab.trees.stable.anchoring import anchored
from alstab.trees.stable.cases import root_level
from alstab.trees.stable.grid import Grid, binned, lay_grid, with_thresholds
from alstab.trees.stable.growing import Grown, grow
from alstab.trees.stable.pruning import pruned
from alstab.trees.stable.search import Menu, Prices
from alstab.trees.stable.teaching import forest_labels
from alstab.trees.tree import Tree, thresholds

PRICES = Prices()
# A row counts for its class's weight to this power, so that a rare class keeps its rules.
RARITY = -0.25
# However large a pool is, it weighs at most this many times the labelled rows.
HEAVIEST_POOL = 6
# Pruning would undo a test that has fewer errors to save.
FEWEST_ERRORS = 1.2


def preference(attributes: Sequence[Attribute], prefer: Sequence[str]) -> Array:
    """Each attribute's place, from 1: the preferred ones as given, and then the others."""
    names = [attribute.name for attribute in attributes]
    for name in prefer:
        if name not in names:
            raise unknown_name("column to prefer called", name, names)
    first = [names.index(name) for name in dict.fromkeys(prefer)]
    return np.argsort([*first, *np.delete(np.arange(len(names)), first)]) + 1.0


class StableGrower:
    """Only if it `is_anchored` does it heed `previous`.

    With `is_balanced`, the weights say how much rows matter, and not how often they were seen.
    """

    def __init__(
        self,
        data: Coded,
        places: Array,
        *,
        min_cases: int = 2,
        prune: bool = True,
        is_balanced: bool = False,
        is_anchored: bool = False,
    ) -> None:
        self.data = data
        self._places = places
        self._min_cases = min_cases
        self._prune = prune
        self._is_balanced = is_balanced
        self._is_anchored = is_anchored

    def fit(
        self,
        rows: Array,
        repeats: Array | None = None,
        *,
        pool: Array | None = None,
        previous: Tree | None = None,
        seed: int = 0,
    ) -> Tree:
        data = self.data
        weights = np.ones(len(rows)) if repeats is None else repeats[: len(rows)].astype(np.float64)
        rows, weights = rows[weights > 0], weights[weights > 0]
        if not len(rows):
            raise AlstabError("A tree needs a row whose weight is above 0.")
        unit = weights @ weights / weights.sum() if self._is_balanced else 1.0
        weights /= unit
        pool = rows[:0] if pool is None else pool
        pooled = np.full(
            len(pool), min(HEAVIEST_POOL * weights.sum() / max(len(pool), 1), 1 / unit)
        )
        grid = lay_grid(data, np.append(rows, pool), np.append(weights, pooled))
        old = None
        if self._is_anchored and previous is not None:
            grid, old = _on_grid(previous, grid, data)
        bins, labels, weights = _merged(binned(grid, data, rows), data.labels[rows], weights)
        if len(pool):
            unlabelled, _, pooled = _merged(binned(grid, data, pool), 0 * pool, pooled)
            bins = np.append(bins, unlabelled, axis=1)
            voted = forest_labels(_as_coded(bins, labels, grid, data), weights, seed)
            labels, weights = np.append(labels, voted), np.append(weights, pooled)
        root = root_level(labels, weights, data.class_count)
        menu = self._menu(grid, bins, root.counts[0], unit)
        if old is not None:
            grown = anchored(menu, root, old)
        else:
            grown = pruned(menu, grow(menu, root)) if self._prune else grow(menu, root)
        return _finished(grown, grid, data, unit)

    def _menu(self, grid: Grid, bins: Array, by_class: Array, unit: float) -> Menu:
        worth = np.maximum(by_class, 1) ** RARITY
        return Menu(
            bins=bins,
            first=grid.first,
            fineness=grid.fineness,
            value_counts=(np.diff(self.data.first_level) - 1) * self.data.is_nominal,
            places=self._places,
            worth=worth * by_class.sum() / (worth @ by_class),
            total=float(by_class.sum()),
            min_cases=float(self._min_cases / unit),
            fewest_errors=FEWEST_ERRORS if self._prune else 0.0,
            prices=PRICES,
        )


def _merged(bins: Array, labels: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Like rows as one, in an order that their bins alone decide."""
    keys = labels.astype(np.uint64)
    for column in bins:
        keys = (keys ^ keys >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15) + column
    _, kept, places = np.unique(keys, return_index=True, return_inverse=True)
    return bins.take(kept, axis=1), labels[kept], np.bincount(places, weights)


def _as_coded(bins: Array, labels: Array, grid: Grid, data: Coded) -> Coded:
    """The bins as a table of their own, which has nothing of any other row."""
    widths = np.where(data.is_nominal, np.diff(data.first_level), np.diff(grid.first) + 2)
    first_level = np.append(0, widths.cumsum())
    levels = np.arange(first_level[-1]) - np.repeat(first_level[:-1], widths)
    return data._replace(
        codes=np.ascontiguousarray(bins.T),
        labels=np.pad(labels, (0, bins.shape[1] - len(labels))),
        first_level=first_level,
        levels=levels.astype(np.float32),
        originals=levels.astype(np.float64),
        has_unknown=not bins.all(),
    )


def _numeric_tests(nodes: Array, data: Coded) -> Array:
    tests = np.flatnonzero(nodes["branches"])
    numeric: Array = tests[~data.is_nominal[nodes["attribute"][tests]]]
    return numeric


def _on_grid(tree: Tree, grid: Grid, data: Coded) -> tuple[Grid, Array]:
    """The grid with a tree's thresholds added, and the tree's nodes with their cuts in its bins."""
    nodes, tests = tree.nodes.copy(), _numeric_tests(tree.nodes, data)
    attributes, limits = nodes["attribute"][tests], thresholds(tree, data)[tests]
    grid = with_thresholds(grid, attributes, limits)
    for attribute in np.unique(attributes):
        is_own = attributes == attribute
        nodes["cut"][tests[is_own]] = grid.own(attribute).searchsorted(limits[is_own]) + 1
    return grid, nodes


def _finished(grown: Grown, grid: Grid, data: Coded, unit: float) -> Tree:
    """With its cuts in the table's codes. A leaf that no row reaches keeps its class."""
    nodes, counts = grown.nodes, (grown.counts * unit).astype(np.float32)
    tests, limits = _numeric_tests(nodes, data), np.full(len(nodes), np.nan)
    attributes = nodes["attribute"][tests]
    limits[tests] = grid.thresholds[grid.first[attributes] + nodes["cut"][tests] - 1]
    for attribute in np.unique(attributes):
        own = tests[attributes == attribute]
        with np.errstate(over="ignore"):
            rounded = limits[own].astype(data.levels.dtype)
        nodes["cut"][own] = known_levels(data, attribute).searchsorted(rounded, "right")
    nodes["weight"] = counts.sum(axis=1)
    nodes["errors"] = nodes["weight"] - counts.max(axis=1)
    nodes["label"] = nodes["predicted"] = np.where(
        nodes["weight"] > 0, counts.argmax(axis=1), nodes["predicted"]
    )
    return Tree(nodes, counts, limits)
