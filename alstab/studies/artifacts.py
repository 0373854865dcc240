"""Turns trees into the tables that the warehouse stores: regions, coverage and predictions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from alstab.arrays import Array
from alstab.kernels.predicting import predict, route
from alstab.kernels.regions import distinct_regions, lists, outline
from alstab.studies.problem import Problem
from alstab.trees.portable import Portable, class_codes, transplant
from alstab.trees.tree import LEAF, Tree, numbers

# Tables by the name of their stored table, less its prefix. Ids in them count from 0.
Artifacts = dict[str, pa.Table]

# A region with more than one example in this many is a bitmap, and any other a list.
_BITMAP_DENSITY = 32


class Measured(NamedTuple):
    """A tree to be stored. One grown elsewhere brings its own predictions."""

    tree: Tree
    labelled: int
    added: Array  # rows that the run's previous tree did not have
    predicted: Array | None = None


def carried_over(source: Portable, predicted: Array, is_exact: bool, problem: Problem) -> Measured:
    """A tree grown on other rows, with the classes that it gives all those of the problem."""
    tree = transplant(source, problem.table if is_exact else problem.table.in_single_precision())
    codes = class_codes(source, problem.classes)[predicted]
    return Measured(tree, source.labelled, np.empty(0, dtype=np.intp), codes)


def bitmap(is_set: Array) -> bytes:
    return np.packbits(is_set).tobytes()


def bit_planes(codes: Array, class_count: int) -> list[bytes]:
    """One bitmap per binary digit of the class codes, lowest first."""
    return [bitmap((codes >> digit) & 1) for digit in range(max(class_count - 1, 1).bit_length())]


def split_table(
    problem: Problem, evaluation: Array, has_labels: bool = True, *, with_outliers: bool = False
) -> pa.Table:
    """The one row of `stored_splits`. `has_labels` is False where error would be meaningless."""
    labels = problem.labels[evaluation]
    return pa.table(
        {
            "classes": [list(problem.classes)],
            "examples": [problem.examples[evaluation]],
            "actual": [bit_planes(np.maximum(labels, 0), len(problem.classes))],
            "is_labelled": [bitmap((labels >= 0) & has_labels)],
            "training_examples": [np.delete(problem.examples, evaluation)],
            "spans": [problem.spans(with_outliers=with_outliers)],
        }
    )


def tree_tables(problem: Problem, evaluation: Array, run: Sequence[Measured]) -> Artifacts:
    """The trees of one run, in order of iteration, and the regions that they share."""
    data = problem.coded
    outlines = [outline(measured.tree, data) for measured in run]
    region_of_leaf, regions = distinct_regions(outlines, problem.attributes)
    leaf_counts = [len(shape.leaves) for shape in outlines]
    coverage = _Coverage(len(regions["class_code"]))
    predictions, unrouted = [], []
    for measured, shape, ids in zip(
        run, outlines, np.split(region_of_leaf, np.cumsum(leaf_counts)[:-1]), strict=True
    ):
        tree, predicted = measured.tree, measured.predicted
        stops = route(tree, data, evaluation)
        coverage.add(len(tree.nodes), shape.leaves, ids, stops)
        is_unrouted = (tree.nodes["attribute"] != LEAF).take(stops)
        unrouted.append(bitmap(is_unrouted) if is_unrouted.any() else None)
        if predicted is None:
            predicted = predict(tree, data, evaluation, stops)
        predictions.append(bit_planes(predicted, data.class_count))

    node_counts = [len(shape.preorder) for shape in outlines]
    tested = np.concatenate(
        [m.tree.nodes["attribute"][s.preorder] for m, s in zip(run, outlines, strict=True)]
    )
    tested[tested >= 0] = problem.attributes[tested[tested >= 0]]
    node_cuts = np.concatenate(
        [numbers(m.tree, s.thresholds)[s.preorder] for m, s in zip(run, outlines, strict=True)]
    )
    trees = _steps(problem, run) | {
        "region_ids": lists(region_of_leaf, leaf_counts),
        "node_attributes": lists(tested, node_counts),
        "node_thresholds": lists(node_cuts, node_counts, np.isnan(node_cuts)),
        "predicted": pa.array(predictions, pa.list_(pa.large_binary())),
        "unrouted": pa.array(unrouted, pa.large_binary()),
    }
    sides = [
        None if m.tree.sides is None else m.tree.sides[s.preorder].tolist()
        for m, s in zip(run, outlines, strict=True)
    ]
    trees["node_sides"] = pa.array(sides, pa.list_(pa.list_(pa.int32())))
    trees["is_ranking"] = np.array(
        [m.tree.ranks is not None and len(m.tree.nodes) > 1 for m in run]
    )
    return {"trees": pa.table(trees), "regions": pa.table(regions | coverage.columns())}


def prediction_tables(problem: Problem, evaluation: Array, run: Sequence[Any]) -> Artifacts:
    """For a classifier that is no tree. In each `Measured` its predictions stand for the tree."""
    none = lists(np.empty(0, np.int32), [0] * len(run))
    planes = [bit_planes(one.tree.classes[evaluation], len(problem.classes)) for one in run]
    trees = _steps(problem, run) | {
        "region_ids": none,
        "node_attributes": none,
        "node_thresholds": none,
        "predicted": pa.array(planes, pa.list_(pa.large_binary())),
        "unrouted": pa.array([bitmap(evaluation >= 0)] * len(run), pa.large_binary()),
    }
    # Of two classes, the second's chances say it all.
    kept = slice(len(problem.classes) == 2, None)
    chances = [
        {"iteration": number, "chances": one.tree.probabilities[evaluation, kept].ravel()}
        for number, one in enumerate(run, 1)
        if one.tree.probabilities is not None
    ]
    return {"trees": pa.table(trees)} | (
        {"chances": pa.Table.from_pylist(chances)} if chances else {}
    )


def _steps(problem: Problem, run: Sequence[Measured]) -> dict[str, Any]:
    added = problem.examples[np.concatenate([measured.added for measured in run])]
    return {
        "tree_id": np.arange(len(run)),
        "iteration": np.arange(len(run)) + 1,
        "labelled": np.array([measured.labelled for measured in run]),
        "added_examples": lists(added.astype(np.int32), [len(m.added) for m in run]),
    }


class _Coverage:
    """Which evaluation examples each region holds, taken from the first tree that has it."""

    def __init__(self, region_count: int) -> None:
        self._support = np.zeros(region_count, dtype=np.int32)
        self._bitmaps: list[bytes | None] = [None] * region_count
        self._is_bitmap = np.zeros(region_count, dtype=bool)
        self._members: list[Array] = []
        self._seen = 0

    def add(self, node_count: int, leaves: Array, regions: Array, stops: Array) -> None:
        is_new = regions >= self._seen
        leaves, regions = leaves[is_new], regions[is_new]
        self._seen += len(regions)
        support = np.bincount(stops, minlength=node_count)[leaves]
        self._support[regions] = support
        self._is_bitmap[regions] = is_bitmap = support * _BITMAP_DENSITY > len(stops)
        for leaf, region in zip(leaves[is_bitmap].tolist(), regions[is_bitmap], strict=True):
            self._bitmaps[region] = bitmap(stops == leaf)
        listed_as = np.full(node_count, -1, dtype=np.int32)
        listed_as[leaves[~is_bitmap]] = regions[~is_bitmap]
        owners = listed_as.take(stops)
        members = np.flatnonzero(owners >= 0)
        self._members.append(members[np.argsort(owners[members], kind="stable")].astype(np.int32))

    def columns(self) -> dict[str, pa.Array]:
        return {
            "support": pa.array(self._support),
            "cover": pa.array(self._bitmaps, pa.large_binary()),
            "members": lists(
                np.concatenate(self._members), np.where(self._is_bitmap, 0, self._support)
            ),
        }
