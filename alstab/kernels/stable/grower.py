"""`StableGrower`: from rows of a coded table to a stable tree, fresh or anchored on an old one."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from alstab.arrays import Array, hash_combine
from alstab.data.splitter import intraclass_correlation
from alstab.errors import AlstabError, unknown_name
from alstab.kernels.c45.grower import C45
from alstab.kernels.committees import Member, count_votes
from alstab.kernels.stable import binning
from alstab.kernels.stable.builder import grow_tree, root_level, update_tree
from alstab.kernels.stable.search import Level, Penalties, SearchSpace
from alstab.trees.coding import Coded, CodedTable
from alstab.trees.options import TreeOptions
from alstab.trees.tree import LEAF, NO_BRANCH, Tree

# However large a pool is, it weighs at most this many times the labelled rows.
_MAX_POOL_RATIO = 6
_FOREST_TREES = 30
_MAX_FOREST_DRAWS = 20_000
_SMALL_CLASS = 30
# The rank of a preferred attribute is also divided by this.
_PREFERRED_DIVISOR = 4
_MAX_ICC_ROWS = 10_000


@dataclass
class StableGrower:
    """A `Grower` of stable trees.

    A row that a bootstrap drew twice is no more evidence than one row. So weights are scaled to sum
    to their effective sample size, unless they are counts of rows that were really seen.
    """

    table: CodedTable
    prefer: Sequence[str] = ()  # the attributes to use where others do about as well
    min_cases: int = 2
    prune: bool = True
    weights_are_counts: bool = False
    is_balanced: bool = False  # the weights balance the classes, which a pool's votes would undo
    is_anchored: bool = False  # it updates the previous tree, which it would otherwise ignore
    penalties: Penalties = field(default_factory=Penalties)

    def __post_init__(self) -> None:
        self.data = self.table.coded
        names = [attribute.name for attribute in self.table.attributes]
        self._preference_ranks = _preference_ranks(names, self.prefer)
        self._is_ordered = np.array([name in self.table.ordered for name in names], dtype=bool)

    def fit(
        self,
        rows: Array,
        weights: Array | None = None,
        *,
        pool: Array | None = None,
        previous: Tree | None = None,
        seed: int = 0,
    ) -> Tree:
        """See `Grower.fit`. The seed is only for the forest that labels the pool."""
        weights = np.ones(len(rows)) if weights is None else weights.astype(np.float64)
        rows, weights = rows[weights > 0], weights[weights > 0]
        if not len(rows):
            raise AlstabError("A tree needs a row whose weight is above 0.")
        pool = rows[:0] if pool is None or self.is_balanced else pool
        previous = previous if self.is_anchored else None
        is_ordinal = binning.ordinal_attributes(self.data, self._is_ordered, previous)
        if not is_ordinal.any():
            return self._fit(self.data, rows, weights, pool, previous, seed)
        data = self.data._replace(is_nominal=self.data.is_nominal & ~is_ordinal)
        previous = previous and binning.sets_to_thresholds(previous, is_ordinal, self.data)
        tree = self._fit(data, rows, weights, pool, previous, seed)
        return binning.thresholds_to_sets(tree, is_ordinal)

    def _fit(
        self, data: Coded, rows: Array, weights: Array, pool: Array, old: Tree | None, seed: int
    ) -> Tree:
        labels, scale, row_weights = data.labels[rows], 1.0, np.ones(data.class_count)
        if not self.weights_are_counts:
            scale, row_weights = _kish_scale(labels, weights, data.class_count, self.is_balanced)
            weights = weights / scale
        pool_weight = min(_MAX_POOL_RATIO * weights.sum() / max(len(pool), 1), 1.0)
        pool_weights = np.full(len(pool), pool_weight)

        grid = binning.make_grid(data, np.append(rows, pool), np.append(weights, pool_weights))
        old = old if old and len(old.nodes) > 1 else None
        if old:
            grid, old = binning.cuts_to_bins(old, grid, data)
        bins = binning.bin_rows(grid, data, rows)
        inflation, attribute_icc = 0.0, np.zeros(len(bins))
        if (clusters := self.table.splitter.clusters) is not None:
            inflation, attribute_icc = _cluster_terms(clusters[rows], labels, bins, data.is_nominal)
        bins, labels, weights = _merge_duplicates(bins, labels, weights)
        if len(pool):
            pool_bins = binning.bin_rows(grid, data, pool)
            pool_bins, _, pool_weights = _merge_duplicates(pool_bins, 0 * pool, pool_weights)
            bins = np.append(bins, pool_bins, axis=1)
            voted = _label_pool(binning.bins_as_table(bins, labels, grid, data), weights, seed)
            labels, weights = np.append(labels, voted), np.append(weights, pool_weights)

        root = root_level(labels, weights, data.class_count, inflation)
        class_sizes = root.counts[0]
        class_factors = np.maximum(class_sizes, 1) ** self.penalties.class_size_power
        class_factors *= class_sizes.sum() / (class_factors @ class_sizes)
        space = SearchSpace(
            bins=bins,
            first_threshold=grid.first_threshold,
            fineness=grid.fineness,
            cardinalities=(np.diff(data.first_level) - 1) * data.is_nominal,
            preference_ranks=self._preference_ranks,
            attribute_icc=attribute_icc,
            class_factors=class_factors,
            row_weights=np.maximum(row_weights, 1) if self.is_balanced else class_factors,
            total_weight=float(class_sizes.sum()),
            min_cases=float(self.min_cases / scale),
            prunes=bool(self.prune),
            penalties=self.penalties,
        )
        return _fill_nodes(binning.cuts_to_codes(self._build(space, root, old), grid, data), scale)

    def _build(self, space: SearchSpace, root: Level, old: Tree | None) -> Tree:
        """Return a tree whose cuts are in bins, as those of `old` are. `RiskGrower` has its own."""
        tree = update_tree(space, root, old.nodes) if old else grow_tree(space, root)
        return Tree(tree.nodes, tree.counts)


def _preference_ranks(names: list[str], prefer: Sequence[str]) -> Array:
    """Return each attribute's rank: first the preferred ones as given, and then the others."""
    for name in prefer:
        if name not in names:
            raise unknown_name("column to prefer called", name, names)
    preferred = [names.index(name) for name in dict.fromkeys(prefer)]
    ranks = np.argsort([*preferred, *np.delete(np.arange(len(names)), preferred)]) + 1.0
    ranks[preferred] /= _PREFERRED_DIVISOR
    return ranks


def _kish_scale(
    labels: Array, weights: Array, class_count: int, is_balanced: bool
) -> tuple[float, Array]:
    """Return the divisor that makes the weights sum to Kish's effective sample size.

    The second result is (classes,): the typical weight of one row of each class, once divided.
    """
    rows, sums, squares = (np.bincount(labels, weights**power, class_count) for power in range(3))
    if is_balanced:  # or else a class of very few rows would make all the others look few
        squares *= np.minimum(rows / min(_SMALL_CLASS, rows.max()), 1)
    scale = float(squares.sum() / sums.sum())
    return scale, squares / np.where(rows, sums, 1) / scale


def _cluster_terms(
    clusters: Array, labels: Array, bins: Array, is_nominal: Array
) -> tuple[float, Array]:
    """Return the root's `Level.cluster_inflation`, and each attribute's intraclass correlation.

    `clusters` holds each row's group or period, and `bins` is (attributes, rows). The rows of a
    cluster repeat each other only as far as they share both their class and their branch. So ten
    visits of a patient count as one on sex, but as several on a value that changes between visits.
    """
    sizes = np.bincount(clusters)
    if (other_rows := sizes @ (sizes - 1) / len(clusters)) == 0:
        return 0.0, np.zeros(len(bins))
    inflation = other_rows * intraclass_correlation(clusters, labels)
    if len(clusters) > _MAX_ICC_ROWS:
        rows = np.random.default_rng(0).choice(len(clusters), _MAX_ICC_ROWS, replace=False)
        clusters, bins = clusters[rows], bins[:, rows]
    attribute_icc = [
        intraclass_correlation(clusters, column if nominal else _median_split(column))
        for column, nominal in zip(bins, is_nominal, strict=True)
    ]
    return float(inflation), np.array(attribute_icc)


def _median_split(bins: Array) -> Array:
    cut = np.abs(np.bincount(bins).cumsum() - len(bins) / 2).argmin()
    branches: Array = (bins > cut).astype(np.intp)
    return branches


def _merge_duplicates(bins: Array, labels: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Merge the rows that have the same bins and label, in an order that those alone decide."""
    hashes = labels.astype(np.uint64)
    for column in bins:
        hashes = hash_combine(hashes, column)
    _, kept, merged_into = np.unique(hashes, return_index=True, return_inverse=True)
    return bins.take(kept, axis=1), labels[kept], np.bincount(merged_into, weights)


def _label_pool(data: Coded, weights: Array, seed: int) -> Array:
    """Return a random forest's label for each row after the labelled ones, which have `weights`."""
    rng = np.random.default_rng(seed)
    max_features = -(-len(data.is_nominal) // 3)
    grower = C45(data, TreeOptions(prune=False, min_cases=1), max_features=max_features)
    rows, draws = np.arange(len(weights)), int(np.clip(weights.sum(), 1, _MAX_FOREST_DRAWS))
    members = (
        Member(grower.fit(rows, rng.multinomial(draws, weights / weights.sum()), seed=tree_seed))
        for tree_seed in rng.integers(2**32, size=_FOREST_TREES).tolist()
    )
    labels: Array = count_votes(members, data, np.arange(len(rows), len(data.codes))).argmax(axis=1)
    return labels


def _fill_nodes(tree: Tree, scale: float) -> Tree:
    """Undo the scaling of the weights, and give each node its weight, errors and class.

    An old leaf that no row reaches keeps its class.
    """
    nodes, counts = tree.nodes, (tree.class_weights * scale).astype(np.float32)
    nodes["weight"] = counts.sum(axis=1)
    has_rows = nodes["weight"] > 0
    nodes["attribute"][(nodes["attribute"] == NO_BRANCH) & has_rows] = LEAF
    nodes["errors"] = nodes["weight"] - counts.max(axis=1)
    labels = np.where(has_rows, counts.argmax(axis=1), nodes["predicted"])
    nodes["label"] = nodes["predicted"] = labels
    return tree._replace(class_weights=counts)
