"""`StableGrower`: from rows of a coded table to a stable tree or a risk tree, fresh or updated."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from alstab.arrays import Array, hash_combine
from alstab.data.splitter import intraclass_correlation
from alstab.errors import AlstabError, unknown_name
from alstab.kernels.c45.grower import C45
from alstab.kernels.committees import Member, count_votes
from alstab.kernels.stable.anchoring import update
from alstab.kernels.stable.budget import fill_budget
from alstab.kernels.stable.builder import RISK, STABLE, Builder, Penalties
from alstab.kernels.stable.search import Ranked
from alstab.trees.coding import CodedTable
from alstab.trees.conditions import Among, EachValue, NodeTest, Threshold, set_test
from alstab.trees.options import TreeOptions
from alstab.trees.portable import Portable, reencode, to_portable
from alstab.trees.tree import Tree, training_errors

# However large a pool is, it weighs at most this many times the labelled rows.
_MAX_POOL_RATIO = 6
# A vote is less evidence than a label. Together they are at most this many times the labels.
_MAX_POOL_EVIDENCE = 3
_FOREST_TREES = 30
_MAX_FOREST_DRAWS = 20_000
_SMALL_CLASS = 30
_MAX_ICC_ROWS = 10_000


@dataclass
class StableGrower:
    """A `Grower` of stable trees, or with a `positive` class of risk trees.

    A row that a bootstrap drew twice is no more evidence than one row. So weights are scaled to sum
    to their effective sample size, unless they are counts of rows that were really seen.
    """

    table: CodedTable
    prefer: Sequence[str] = ()  # the attributes to use where others do about as well
    min_cases: int = 2
    prune: bool = True
    max_leaves: int | None = None
    weights_are_counts: bool = False
    is_balanced: bool = False  # the weights balance the classes, which a pool's votes would undo
    is_anchored: bool = False  # it updates the previous tree, which it would otherwise ignore
    positive: int | None = None  # the class whose risk is wanted
    budget: float | None = None  # the share of the rows that its riskiest rules should hold
    penalties: Penalties | None = None

    def __post_init__(self) -> None:
        self.data = self.table.coded
        self._names = [attribute.name for attribute in self.table.attributes]
        self._preferences = np.zeros(len(self._names))
        for place, name in enumerate(dict.fromkeys(self.prefer)):
            if name not in self._names:
                raise unknown_name("column to prefer called", name, self._names)
            self._preferences[self._names.index(name)] = 1 / math.sqrt(1 + place)
        is_ordered = np.array([name in self.table.ordered for name in self._names], dtype=bool)
        self._is_unordered = self.data.is_nominal & ~is_ordered

    def fit(
        self,
        rows: Array,
        weights: Array | None = None,
        *,
        pool: Array | None = None,
        previous: Tree | None = None,
        seed: int = 0,
    ) -> Tree:
        """See `Grower.fit`. The seed is only for the forest that labels the pool.

        A risk tree ignores the pool, since a forest's votes would pass for risks.
        """
        weights = np.ones(len(rows)) if weights is None else weights.astype(np.float64)
        rows, weights = rows[weights > 0], weights[weights > 0]
        if not len(rows):
            raise AlstabError("A tree needs a row whose weight is above 0.")
        is_risk = self.positive is not None
        pool = rows[:0] if pool is None or self.is_balanced or is_risk else pool
        builder, scale = self._builder(rows, weights, pool, seed)
        root = builder.root
        if is_risk and self.data.class_count < 2:
            return self._tree(builder, scale)
        most, budget = self.max_leaves or math.inf, self.budget if is_risk else None
        fill = partial(fill_budget, builder, self.positive or 0, budget or 0, most)
        spare = most - bool(budget)  # one leaf is kept for the budget's cut
        if (
            self.is_anchored
            and previous
            and len(previous.nodes) > 1
            and not (is_risk and previous.ranks is None)
        ):
            update(builder, to_portable(previous, self.table), spare)
            if len(root.leaves()) <= most and (not budget or fill()):
                return self._tree(builder, scale)
        else:
            builder.grow(root, is_pruned=self.prune)
            if self.prune:
                builder.polish(root)
        if is_risk:  # any other tree is cut by its errors, as every learner's is
            builder.limit_leaves(root, spare)
        if budget:
            fill()
        return self._tree(builder, scale)

    def _builder(
        self, rows: Array, weights: Array, pool: Array, seed: int
    ) -> tuple[Builder, float]:
        """Return a builder for the rows and the pool, and what it has divided the weights by."""
        data, penalties = self.data, self.penalties or (STABLE if self.positive is None else RISK)
        ranks, values = self._rank(np.append(rows, pool))
        labels = data.labels[rows].astype(np.intp)
        scale = 1.0 if self.weights_are_counts else _row_weight(labels, weights, self.is_balanced)
        inflation, attribute_icc = 0.0, np.zeros(len(values))
        if (clusters := self.table.splitter.clusters) is not None:
            own = ranks[:, : len(rows)]
            inflation, attribute_icc = _cluster_terms(
                clusters[rows], labels, own, self._is_unordered
            )
        counts = np.array([len(one) - 1 for one in values], dtype=np.int64)
        ranked = Ranked(ranks, labels, weights / scale, counts, self._is_unordered)
        if len(pool):
            labelled = ranked.weights.sum()
            each = min(_MAX_POOL_RATIO * labelled / len(pool), 1.0)
            excess = max((1 + each * len(pool) / labelled) / _MAX_POOL_EVIDENCE, 1.0)
            ranked, scale = (
                ranked._replace(
                    labels=np.append(labels, self._label_pool(ranked, seed)),
                    weights=np.append(ranked.weights, np.full(len(pool), each)) / excess,
                ),
                scale * excess,
            )
        figures = (
            self.min_cases / scale,
            self._preferences,
            inflation,
            attribute_icc,
            self.table.with_unknown,
        )
        return Builder(ranked, values, data.class_count, penalties, *figures), scale

    def _rank(self, rows: Array) -> tuple[Array, list[Array]]:
        """Return `Ranked.ranks` and `Builder.values`. A category's value is its index."""
        data, values = self.data, []
        ranks = np.empty((len(self._names), len(rows)), np.int32)
        for attribute, is_nominal in enumerate(data.is_nominal):
            codes = data.codes[:, attribute][rows]
            levels = data.originals[data.first_level[attribute] : data.first_level[attribute + 1]]
            if is_nominal:
                ranks[attribute], levels = codes, np.arange(len(levels)) - 1.0
            else:
                is_present = np.bincount(codes, minlength=len(levels)) > 0
                is_present[0] = True
                ranks[attribute], levels = (is_present.cumsum() - 1).take(codes), levels[is_present]
            values.append(levels)
        return ranks, values

    def _label_pool(self, rows: Ranked, seed: int) -> Array:
        """Return a random forest's label for each of the `rows` beyond those that have one."""
        # The table's own order, of columns or of rows, must have no say in the draws.
        order, hashes = np.argsort(self._names), rows.labels.astype(np.uint64)
        for attribute in order:
            hashes = hash_combine(hashes, rows.ranks[attribute, : len(hashes)].astype(np.uint64))
        drawn_from = hashes.argsort()
        labelled, weights, widths = (
            len(rows.labels),
            rows.weights[drawn_from],
            rows.rank_counts[order] + 1,
        )
        first_level = np.append(0, widths.cumsum())
        levels = np.arange(first_level[-1]) - np.repeat(first_level[:-1], widths)
        data = self.data._replace(
            codes=np.ascontiguousarray(rows.ranks[order].T, self.data.codes.dtype),
            labels=np.pad(rows.labels, (0, rows.ranks.shape[1] - labelled)).astype(
                self.data.labels.dtype
            ),
            is_nominal=rows.is_nominal[order],
            first_level=first_level,
            levels=levels.astype(np.float32),
            originals=levels.astype(np.float64),
            has_unknown=not rows.ranks.all(),
        )
        rng, options = np.random.default_rng(seed), TreeOptions(prune=False, min_cases=1)
        grower = C45(data, options, max_features=-(-len(order) // 3))
        draws, shares = int(np.clip(weights.sum(), 1, _MAX_FOREST_DRAWS)), weights / weights.sum()
        members = (
            Member(grower.fit(drawn_from, rng.multinomial(draws, shares), seed=own_seed))
            for own_seed in rng.integers(2**32, size=_FOREST_TREES).tolist()
        )
        votes = count_votes(members, data, np.arange(labelled, len(data.codes)))
        return np.asarray(votes.argmax(axis=1))

    def _tree(self, builder: Builder, scale: float) -> Tree:
        """Return the builder's tree. In a risk tree, a node's share of positives is its risk."""
        nodes, table = builder.root.walk(), self.table
        places = {node: place for place, node in enumerate(nodes)}
        children = [[places[child] for child in node.children] for node in nodes]
        for node in nodes:  # a value that neither the old tree nor any row has still has no branch
            if isinstance(node.test, EachValue):
                children[places[node]] = [
                    places[one] if one.weight or one.former_class >= 0 else -1
                    for one in node.children
                ]
        counts = scale * np.array([node.counts for node in nodes])
        if self.positive is not None and self.data.class_count == 2:
            risks, sizes = np.array([*builder.risks(self.positive).values()]), counts.sum(axis=1)
            counts[:, self.positive], counts[:, 1 - self.positive] = (
                sizes * risks,
                sizes * (1 - risks),
            )
        former = [max(node.former_class, 0) for node in nodes]
        predicted = np.where(counts.any(axis=1), counts.astype(np.float32).argmax(axis=1), former)
        tests = [node.test and self._stored_test(node.test) for node in nodes]
        by_node = children, tests, predicted, counts
        tree = reencode(
            Portable(table.attributes, table.classes, 0, *by_node, ranks=self.positive), table
        )
        tree.nodes["errors"] = training_errors(tree)
        return tree

    def _stored_test(self, test: NodeTest) -> NodeTest:
        """Turn a cut of an ordered category into a set, so that it names its values."""
        values = self.table.attributes[test.attribute].values
        if isinstance(test, Threshold) and values is not None:
            if test.threshold == math.inf:
                return Among(test.attribute, frozenset(), unknown=0)
            test = Among(
                test.attribute, frozenset(range(int(test.threshold) + 1)), unknown=test.unknown
            )
        if isinstance(test, Among) and self.positive is None:
            return set_test(test.attribute, test.members, test.unknown)
        return test


def _row_weight(labels: Array, weights: Array, is_balanced: bool) -> float:
    """Return the weight that is as much evidence as one row, by Kish's effective sample size.

    If the weights balance the classes, it is that of the heaviest class. A class of very few rows
    is discounted, or else it would make all the others look few.
    """
    if not is_balanced:
        return float(weights @ weights / weights.sum())
    rows, sums, squares = (np.bincount(labels, weights**power) for power in range(3))
    discounts = np.minimum(rows / min(_SMALL_CLASS, rows.max()), 1)
    return float((discounts * squares / np.where(rows, sums, 1)).max())


def _cluster_terms(
    clusters: Array, labels: Array, ranks: Array, is_nominal: Array
) -> tuple[float, Array]:
    """Return the root's `Node.inflation`, and each attribute's intraclass correlation.

    `clusters` holds each row's group or period, and `ranks` is (attributes, rows). The rows of a
    cluster repeat each other only as far as they share both their class and their branch. So ten
    visits of a patient count as one on sex, but as several on a value that changes between visits.
    """
    sizes = np.bincount(clusters)
    if (other_rows := sizes @ (sizes - 1) / len(clusters)) == 0:
        return 0.0, np.zeros(len(ranks))
    inflation = other_rows * intraclass_correlation(clusters, labels)
    if len(clusters) > _MAX_ICC_ROWS:
        rows = np.random.default_rng(0).choice(len(clusters), _MAX_ICC_ROWS, replace=False)
        clusters, ranks = clusters[rows], ranks[:, rows]
    attribute_icc = [
        intraclass_correlation(clusters, column if nominal else _median_split(column))
        for column, nominal in zip(ranks, is_nominal, strict=True)
    ]
    return float(inflation), np.array(attribute_icc)


def _median_split(ranks: Array) -> Array:
    cut = np.abs(np.bincount(ranks).cumsum() - len(ranks) / 2).argmin()
    branches: Array = (ranks > cut).astype(np.intp)
    return branches
