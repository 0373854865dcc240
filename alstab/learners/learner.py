"""The interface of what learns: a `Classifier` predicts rows, and a `Learner` grows a tree."""

import heapq
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from alstab.arrays import Array
from alstab.data.frames import cells_frame
from alstab.data.values import value_text
from alstab.errors import AlstabError, listing
from alstab.kernels.committees import kernel_seed
from alstab.kernels.predict import predict, probabilities, route
from alstab.learners.settings import Settings
from alstab.plugins import origin_of, settings_for
from alstab.trees.coding import Coded, CodedTable
from alstab.trees.formats import from_dict, from_one_hot, one_hot_origins, to_dict
from alstab.trees.portable import reencode
from alstab.trees.tree import LEAF, Grower, Tree, child_slices, parents_of

# Sending rows down a tree costs about as much as trying so many attributes.
ROUTING_COST = 3
# What an empty leaf is given, so that it can take its share of a row with an unknown value.
_EMPTY_LEAF_WEIGHT = 1e-6


class Sample(NamedTuple):
    """The rows that a learner grows a tree on. Nominal columns are categoricals; NaN is unknown."""

    X: pd.DataFrame
    y: Array  # the name of each row's class
    weights: Array  # a row that a bootstrap drew twice has the weight 2
    pool: pd.DataFrame  # rows that have no label yet; often there are none
    previous: dict[str, Any] | None  # the run's last tree, in the form of `to_dict`
    seed: int  # for every random choice
    settings: Settings
    groups: Array | None = None  # each row's group or period, if rows are not independent


class Predictions(NamedTuple):
    """What a classifier says of some rows."""

    classes: Array  # (rows,) of class codes
    probabilities: Array | None  # (rows, classes)
    are_scores: bool = False  # they only rank the rows, as a decision function does


class Size(NamedTuple):
    """An estimate of work. `cost` is in cells read, and only weighs runs against each other."""

    trees: int
    cost: float


class Classifier(ABC):
    """A named way to learn from some rows of a table and predict others."""

    name: str
    max_classes: int | None = None
    # Which of balance, max_leaves and prefer it obeys. A study notes any other that it is given.
    optional_settings: tuple[str, ...] = ()

    @property
    def learner_name(self) -> str:
        """The learner whose kernels it needs, if any."""
        return ""

    @property
    def random_purpose(self) -> tuple[str, ...]:
        """What a study's seed is hashed with, to give the classifier its random numbers."""
        return "classifier", self.name

    def takes(self, class_count: int) -> bool:
        """Return whether it can learn so many classes."""
        return class_count <= (self.max_classes or class_count)

    @abstractmethod
    def fit_size(self, shape: tuple[int, ...], settings: Settings) -> Size:
        """Estimate the trees of one fit on a table of this shape, and its cost per training row."""

    @abstractmethod
    def predict_held_out(
        self, table: CodedTable, settings: Settings, train: Array, test: Array, rng: Generator
    ) -> Predictions:
        """Learn from the rows `train` of `table`, and predict the rows `test`."""


class Learner(Classifier):
    """A named way to grow one tree. Give it a `name`, and write `grow`.

    A built-in learner writes `on` instead, and works on coded rows with no copying.
    """

    optional_settings = ("balance", "max_leaves", "prefer")

    def grow(self, sample: Sample) -> Any:
        """Return a tree that is grown on the sample.

        It is nested dictionaries as `C45Classifier.to_dict` gives them, an estimator that has that
        method, or a scikit-learn tree fitted on `sample.X` or on its `pandas.get_dummies`.
        """
        raise NotImplementedError(f"The learner {self.name!r} needs a method `grow(sample)`.")

    def on(self, table: CodedTable, settings: Settings) -> Grower:
        """Return a grower of trees on rows of one table."""
        return _SampleGrower(self, table, settings)

    def committee(self, table: CodedTable, settings: Settings) -> Grower | None:
        """Return the grower of a sampler's trees, or None if the learner's own will do."""
        return None

    @property
    def learner_name(self) -> str:
        return origin_of(self).source

    def fit_size(self, shape: tuple[int, ...], settings: Settings) -> Size:
        return Size(1, shape[1] + ROUTING_COST)

    def predict_held_out(
        self, table: CodedTable, settings: Settings, train: Array, test: Array, rng: Generator
    ) -> Predictions:
        tree = make_grower(self, table, settings).fit(train, seed=kernel_seed(rng))
        return Predictions(predict(tree, table.coded, test), probabilities(tree, table.coded, test))


def class_refusal(learner: Classifier, dataset: str, class_count: int) -> str | None:
    """Return the reason why a learner cannot take a dataset's classes, or None if it can."""
    if learner.takes(class_count):
        return None
    return (
        f"{dataset} has {class_count} classes and {learner.name} takes {learner.max_classes}. "
        "To set a class against the rest, pass --positive CLASS with a new --name."
    )


def make_grower(learner: Learner, table: CodedTable, settings: Settings) -> Grower:
    """Return a learner's grower, with its own arguments, `balance` and `max_leaves` applied."""
    if refusal := class_refusal(learner, "The table", len(table.classes)):
        raise AlstabError(refusal)
    settings = settings_for(learner, settings)
    return _AdjustedGrower(learner.on(table, settings), settings)


def make_committee_grower(learner: Learner, table: CodedTable, settings: Settings) -> Grower | None:
    """Return the grower of `Learner.committee`, if any, with the same settings applied."""
    settings = settings_for(learner, settings)
    grower = learner.committee(table, settings)
    return grower and _AdjustedGrower(grower, settings)


def balance_weights(labels: Array, weights: Array) -> Array:
    """Scale the rows' weights so that each class has the same share of their sum."""
    by_class = np.bincount(labels, weights)
    scales = np.divide(weights.sum(), by_class, out=np.zeros_like(by_class), where=by_class > 0)
    result: Array = weights * scales[labels] / np.count_nonzero(by_class)
    return result


def limit_leaves(tree: Tree, max_leaves: int) -> Tree:
    """Prune by the weakest link, as CART does, until at most `max_leaves` are left."""
    nodes, by_class = tree.nodes.copy(), tree.class_weights.astype(np.float64)
    if (nodes["branches"] == 0).sum() <= max_leaves:
        return tree
    as_leaf = by_class.sum(axis=1) - by_class.max(axis=1)
    errors, leaves = as_leaf.copy(), np.ones(len(nodes), int)
    children, parents = child_slices(nodes), parents_of(nodes)
    tests = np.flatnonzero(nodes["branches"])[::-1].tolist()
    for node in tests:
        below = children[node]
        errors[node], leaves[node] = errors[below].sum(), leaves[below].sum()

    def entry(node: int) -> tuple[float, int, int]:
        saved_per_leaf = (as_leaf[node] - errors[node]) / max(leaves[node] - 1, 1)
        return round(saved_per_leaf, 6), -node, leaves[node]

    queue = sorted(map(entry, tests))
    while leaves[0] > max_leaves:
        _, negated, count = heapq.heappop(queue)
        path = [-negated]
        while path[-1] > 0:
            path.append(parents[path[-1]])
        node = path[0]
        if count != leaves[node] or not nodes["branches"][path].all():
            continue  # its subtree has changed since, or is gone
        errors[path] += as_leaf[node] - errors[node]
        leaves[path] -= count - 1
        nodes["attribute"][node], nodes["branches"][node] = LEAF, 0
        nodes["label"][node] = nodes["predicted"][node] = by_class[node].argmax()
        nodes["errors"][node] = as_leaf[node]
        for above in path[1:]:
            heapq.heappush(queue, entry(above))

    order = [0]
    for node in order:  # grows as it is read: breadth first
        first, nodes["first_child"][node] = nodes["first_child"][node], len(order)
        order += range(first, first + nodes["branches"][node])
    nodes = nodes[order]
    cuts, fallbacks, sides = (None if part is None else part[order] for part in tree[2:5])
    if cuts is not None:
        cuts[nodes["branches"] == 0] = np.nan
    return Tree(nodes, tree.class_weights[order], cuts, fallbacks, sides, tree.ranks)


class _AdjustedGrower:
    """Applies `balance` before another grower's work, and `max_leaves` after it."""

    def __init__(self, grower: Grower, settings: Settings) -> None:
        self.data, self._grower, self._settings = grower.data, grower, settings

    def fit(self, rows: Array, weights: Array | None = None, **given: Any) -> Tree:
        if self._settings.balance:
            weights = np.ones(len(rows)) if weights is None else weights
            weights = balance_weights(self.data.labels[rows], weights)
        tree = self._grower.fit(rows, weights, **given)
        max_leaves = self._settings.max_leaves
        return tree if max_leaves is None else limit_leaves(tree, max_leaves)


class _SampleGrower:
    """Gives a user's `Learner.grow` its rows as DataFrames, and reads the tree that it returns."""

    def __init__(self, learner: Learner, table: CodedTable, settings: Settings) -> None:
        self.data = table.coded
        self._learner, self._table, self._settings = learner, table, settings

    def fit(
        self,
        rows: Array,
        weights: Array | None = None,
        *,
        pool: Array | None = None,
        previous: Tree | None = None,
        seed: int = 0,
    ) -> Tree:
        table = self._table
        weights = np.ones(len(rows)) if weights is None else weights.astype(np.float64)
        rows, weights = rows[weights > 0], weights[weights > 0]
        sample = Sample(
            X=cells_frame(table.cells[rows], table.attributes),
            y=np.array(table.classes, dtype=object)[self.data.labels[rows]],
            weights=weights.copy(),
            pool=cells_frame(table.cells[rows[:0] if pool is None else pool], table.attributes),
            previous=None if previous is None else to_dict(previous, table),
            seed=seed % 2**32,
            settings=self._settings,
            groups=table.splitter.take(rows).clusters,
        )
        grown = self._learner.grow(sample)
        if hasattr(grown, "tree_") and hasattr(grown, "classes_"):
            return self._read_scikit_learn(grown)
        nested = grown.to_dict() if hasattr(grown, "to_dict") else grown
        if not isinstance(nested, Mapping):
            raise AlstabError(
                f"The learner {self._learner.name!r} gave a {type(grown).__name__}. Its `grow` "
                "must return a fitted tree, or nested dictionaries as `to_dict()` gives them."
            )
        # A C45Classifier's thresholds are in single precision, and those of our own trees are not.
        if not getattr(getattr(grown, "_scheme", None), "is_exact", False):
            table = table.in_single_precision()
        tree = reencode(from_dict(nested, table.attributes, table.classes), table)
        return _with_class_weights(tree, self.data, rows, weights)

    def _read_scikit_learn(self, fitted: Any) -> Tree:
        origins = one_hot_origins(self._table.attributes)
        names = list(getattr(fitted, "feature_names_in_", ["its columns, which have no names"]))
        if unknown := [name for name in names if name not in origins]:
            raise AlstabError(
                f"The tree of the learner {self._learner.name!r} uses {listing(unknown)}. Fit it "
                "on `sample.X`, or on `pandas.get_dummies(sample.X)` if a column is nominal."
            )
        classes = [value_text(name) for name in fitted.classes_]
        return from_one_hot(fitted, [origins[name] for name in names], classes, self._table)


def _with_class_weights(tree: Tree, data: Coded, rows: Array, weights: Array) -> Tree:
    """Give a tree that came without weights those of the `rows` that reach its leaves."""
    nodes, children = tree.nodes.copy(), child_slices(tree.nodes)
    by_class = np.zeros((len(nodes), data.class_count))
    np.add.at(by_class, (route(tree, data, rows), data.labels[rows]), weights)
    own_class = np.arange(len(nodes)), nodes["predicted"]
    by_class[own_class] += _EMPTY_LEAF_WEIGHT * ~by_class.any(axis=1)
    for node in np.flatnonzero(nodes["branches"])[::-1]:
        by_class[node] = by_class[children[node]].sum(axis=0)
    nodes["weight"] = by_class.sum(axis=1)
    nodes["errors"] = nodes["weight"] - by_class[own_class]
    return tree._replace(nodes=nodes, class_weights=by_class.astype(np.float32))
