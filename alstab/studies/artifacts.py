"""Turns trees into the tables that the warehouse stores: regions, coverage and predictions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from alstab.arrays import Array
from alstab.kernels.predict import predict, route
from alstab.kernels.regions import distinct_regions, list_array, outline_tree
from alstab.storage.datasets import dataset_id
from alstab.storage.results import Series, store_series, store_split
from alstab.storage.studies import Study, save_study
from alstab.studies.problem import Problem
from alstab.trees.tree import LEAF, stored_numbers, with_unknown_sides

# Tables by the name of their stored table, less its prefix. Ids in them count from 0.
Artifacts = dict[str, pa.Table]

# A region with more than one example in this many is a bitmap, and any other a list.
_BITMAP_DENSITY = 32


class Step(NamedTuple):
    """One iteration of a run: a `Tree`, or the `Predictions` of a classifier that is no tree."""

    model: Any
    labelled: int  # the number of its training rows
    added: Array  # the rows that the run's previous step did not have
    predicted: Array | None = None  # (evaluation rows,), for a tree that was grown elsewhere
    is_seen: Array | None = None  # (evaluation rows,): those it was grown on, which get no region


def split_table(
    problem: Problem, evaluation: Array, has_labels: bool = True, *, with_outliers: bool = False
) -> pa.Table:
    """Return the one row of `stored_splits`. Without `has_labels`, no error will be measured."""
    labels = problem.labels[evaluation]
    return pa.table(
        {
            "classes": [list(problem.classes)],
            "examples": [problem.examples[evaluation]],
            "actual": [_bit_planes(np.maximum(labels, 0), len(problem.classes))],
            "is_labelled": [_bitmap((labels >= 0) & has_labels)],
            "training_examples": [np.delete(problem.examples, evaluation)],
            "spans": [problem.spans(with_outliers=with_outliers)],
        }
    )


def tree_tables(
    problem: Problem, evaluation: Array, run: Sequence[Step], *, as_models: bool = False
) -> Artifacts:
    """Return the tables of one run's trees and of their regions, on the `evaluation` rows.

    Equal partitions of the problem's values are spelled alike, but not `as_models`: a model's
    rules must also say where the values go that it has yet to meet.
    """
    data, trees = problem.coded, [step.model for step in run]
    has_unknown = None if as_models else problem.has_unknown
    if has_unknown is not None and data.has_unknown:
        trees = [with_unknown_sides(tree, has_unknown) for tree in trees]
    outlines = [outline_tree(tree, data, has_unknown) for tree in trees]
    region_of_leaf, regions = distinct_regions(outlines, problem.attributes)
    leaf_counts = [len(shape.leaves) for shape in outlines]
    region_ids = np.split(region_of_leaf, np.cumsum(leaf_counts)[:-1])
    coverage = _Coverage(len(regions["class_code"]))
    predictions, unrouted, tested, numbers, sides = [], [], [], [], []
    for tree, step, shape, ids in zip(trees, run, outlines, region_ids, strict=True):
        stops, predicted = route(tree, data, evaluation), step.predicted
        if predicted is None:
            predicted = predict(tree, data, evaluation, stops)
        predictions.append(_bit_planes(predicted, data.class_count))
        if step.is_seen is not None:
            stops[step.is_seen] = 0
        coverage.add(len(tree.nodes), shape.leaves, ids, stops)
        is_unrouted = (tree.nodes["attribute"] != LEAF).take(stops)
        unrouted.append(_bitmap(is_unrouted) if is_unrouted.any() else None)
        tested.append(tree.nodes["attribute"][shape.preorder])
        numbers.append(stored_numbers(tree, shape.thresholds)[shape.preorder])
        sides.append(None if tree.sides is None else tree.sides[shape.preorder].tolist())

    node_counts = [len(shape.preorder) for shape in outlines]
    attributes, node_numbers = np.concatenate(tested), np.concatenate(numbers)
    attributes[attributes >= 0] = problem.attributes[attributes[attributes >= 0]]
    columns = _step_columns(problem, run, predictions, unrouted) | {
        "region_ids": list_array(region_of_leaf, leaf_counts),
        "node_attributes": list_array(attributes, node_counts),
        "node_thresholds": list_array(node_numbers, node_counts, np.isnan(node_numbers)),
        "node_sides": pa.array(sides, pa.list_(pa.list_(pa.int32()))),
        "is_ranking": np.array([tree.ranks is not None and len(tree.nodes) > 1 for tree in trees]),
    }
    return {"trees": pa.table(columns), "regions": pa.table(regions | coverage.columns())}


def prediction_tables(problem: Problem, evaluation: Array, run: Sequence[Step]) -> Artifacts:
    """Return the tables of one run of a classifier that is no tree, and so has no regions."""
    none = list_array(np.empty(0, np.int32), [0] * len(run))
    planes = [_bit_planes(step.model.classes[evaluation], len(problem.classes)) for step in run]
    trees = _step_columns(problem, run, planes, [_bitmap(evaluation >= 0)] * len(run))
    trees |= dict.fromkeys(["region_ids", "node_attributes", "node_thresholds"], none)
    # Of two classes, only the second's probability is stored.
    kept = slice(len(problem.classes) == 2, None)
    probabilities = [
        {"iteration": number, "chances": step.model.probabilities[evaluation, kept].ravel()}
        for number, step in enumerate(run, 1)
        if step.model.probabilities is not None
    ]
    tables = {"trees": pa.table(trees)}
    if probabilities:
        tables["chances"] = pa.Table.from_pylist(probabilities)
    return tables


def store_measured(
    connection: DuckDBPyConnection,
    study: Study,
    problem: Problem,
    method: str,
    criterion: str,
    runs: Sequence[Artifacts],
    labels: Sequence[str] = (),
    *,
    has_labels: bool = True,
) -> int:
    """Store runs that were measured on all the problem's rows, and return their series' id."""
    methods = tuple(dict.fromkeys([*study.methods, method]))
    criteria = tuple(dict.fromkeys([*study.criteria, criterion]))
    study = replace(study, methods=methods, criteria=criteria, runs=max(study.runs, len(runs)))
    study_id = save_study(connection, study)
    owner = dataset_id(connection, problem.dataset.name)
    store_split(connection, study_id, owner, split_table(problem, problem.examples, has_labels))
    series = Series(owner, method, criterion, len(runs))
    return store_series(connection, study_id, series, runs, labels)


def _step_columns(
    problem: Problem,
    run: Sequence[Step],
    predicted: list[list[bytes]],
    unrouted: list[bytes | None],
) -> dict[str, Any]:
    added = problem.examples[np.concatenate([step.added for step in run])]
    return {
        "tree_id": np.arange(len(run)),
        "iteration": np.arange(len(run)) + 1,
        "labelled": np.array([step.labelled for step in run]),
        "added_examples": list_array(added.astype(np.int32), [len(step.added) for step in run]),
        "predicted": pa.array(predicted, pa.list_(pa.large_binary())),
        "unrouted": pa.array(unrouted, pa.large_binary()),
    }


def _bitmap(is_set: Array) -> bytes:
    return np.packbits(is_set).tobytes()


def _bit_planes(codes: Array, class_count: int) -> list[bytes]:
    """Return one bitmap for each binary digit of the class codes, lowest first."""
    return [_bitmap((codes >> digit) & 1) for digit in range(max(class_count - 1, 1).bit_length())]


class _Coverage:
    """Which evaluation examples each region holds, taken from the first tree that has it."""

    def __init__(self, region_count: int) -> None:
        self._support = np.zeros(region_count, dtype=np.int32)
        self._bitmaps: list[bytes | None] = [None] * region_count
        self._is_bitmap = np.zeros(region_count, dtype=bool)
        self._members: list[Array] = []
        self._seen = 0

    def add(self, node_count: int, leaves: Array, regions: Array, stops: Array) -> None:
        """Record the regions of one tree's `leaves` that are new, from each example's stop."""
        is_new = regions >= self._seen
        leaves, regions = leaves[is_new], regions[is_new]
        self._seen += len(regions)
        support = np.bincount(stops, minlength=node_count)[leaves]
        self._support[regions] = support
        self._is_bitmap[regions] = is_bitmap = support * _BITMAP_DENSITY > len(stops)
        for leaf, region in zip(leaves[is_bitmap].tolist(), regions[is_bitmap], strict=True):
            self._bitmaps[region] = _bitmap(stops == leaf)
        listed_as = np.full(node_count, -1, dtype=np.int32)
        listed_as[leaves[~is_bitmap]] = regions[~is_bitmap]
        owners = listed_as.take(stops)
        members = np.flatnonzero(owners >= 0)
        self._members.append(members[np.argsort(owners[members], kind="stable")].astype(np.int32))

    def columns(self) -> dict[str, pa.Array]:
        return {
            "support": pa.array(self._support),
            "cover": pa.array(self._bitmaps, pa.large_binary()),
            "members": list_array(
                np.concatenate(self._members), np.where(self._is_bitmap, 0, self._support)
            ),
        }
