"""Weighted rows, grouped by the node that they have reached, and sent down a level at a time."""

from typing import Any, NamedTuple

import numpy as np

from alstab.arrays import Array, stirred
from alstab.kernels.compiling import inline, kernel
from alstab.kernels.nodes import branch_taken
from alstab.kernels.stable.menu import Menu

# `share` is how much of its row a case is, after tests that the row has no value for.
CASE = np.dtype(
    [("row", np.uint32), ("label", np.uint32), ("weight", np.float64), ("share", np.float64)]
)
# A smaller piece joins the heaviest branch, so that unknown values cannot multiply cases for ever.
_SMALLEST_SHARE = 1 / 16
NO_SIDES = np.zeros((0, 0), dtype=np.uint8)


class Level(NamedTuple):
    """The cases at the nodes of one depth."""

    cases: Array  # of CASE, node after node
    starts: Array  # by node, and one past the last
    counts: Array  # (nodes, classes)
    # By node: how many others of its rows repeat a row's class, for being of its group.
    crowds: Array
    paths: Array  # by node: a hash of the tests above it

    def effects(self, menu: Menu, nodes: Array) -> Array:
        """By node: how many rows are one witness for its test."""
        result: Array = 1 + self.crowds * menu.ties[nodes["attribute"].clip(0)]
        return result


def root_level(labels: Array, weights: Array, class_count: int, crowd: float) -> Level:
    cases = np.empty(len(labels), dtype=CASE)
    cases["row"], cases["label"] = np.arange(len(labels)), labels
    cases["weight"], cases["share"] = weights, 1
    counts = np.bincount(labels, weights, class_count)
    starts, paths = np.array([0, len(cases)]), np.ones(1, dtype=np.uint64)
    return Level(cases, starts, counts[np.newaxis], np.array([crowd]), paths)


def descend(level: Level, nodes: Array, menu: Menu, sides: Array = NO_SIDES) -> Level:
    """The cases at the children of `nodes`, in order. `sides` are as in `choose_tests`."""
    children, bins = int(nodes["branches"].sum()), menu.bins
    known, ends = np.zeros(children), np.zeros(children + 1, dtype=np.int64)
    counts = np.zeros((children, level.counts.shape[1]))
    _send(nodes, bins, sides, level.cases, level.starts, known, ends[1:], level.cases[:0], counts)
    starts = ends.cumsum()
    cases = np.empty(starts[-1], dtype=CASE)
    if len(cases):
        _send(nodes, bins, sides, level.cases, level.starts, known, starts.copy(), cases, counts)
    crowds, parents = np.zeros(children), np.arange(len(nodes)).repeat(nodes["branches"])
    if level.crowds.any():  # a test that parts the rows of a group leaves fewer of them together
        ties = menu.ties[nodes["attribute"][parents]]
        shares = counts.sum(axis=1) / level.counts.sum(axis=1)[parents].clip(1e-12)
        crowds = level.crowds[parents] * (ties + (1 - ties) * shares)
    paths = level.paths
    for part in ("attribute", "cut", "branches"):
        paths = stirred(paths, nodes[part].astype(np.uint64))
    branches = np.arange(children) - (nodes["branches"].cumsum() - nodes["branches"])[parents]
    return Level(cases, starts, counts, crowds, stirred(paths[parents], branches.astype(np.uint64)))


@kernel
def _send(
    nodes: Array,
    bins: Array,
    sides: Array,
    cases: Array,
    starts: Array,
    known: Array,
    ends: Array,
    sent: Array,
    counts: Array,
) -> None:
    """With no room in `sent`, only count each child's cases and weigh those with known values."""
    first = 0
    for index in range(len(nodes)):
        node = nodes[index]
        if node.branches == 0:
            continue
        column, own = bins[node.attribute], cases[starts[index] : starts[index + 1]]
        has_unknown = False
        for case in own:
            code = column[case.row]
            if sides.shape[1]:
                child = first + sides[index, code]
            elif code == 0:
                has_unknown = True
                continue
            else:
                child = first + branch_taken(node, code)
            if len(sent) == 0:
                known[child] += case.weight
            _place(case, 1.0, child, ends, sent, counts)
        if has_unknown:
            total, heaviest = 0.0, first
            for child in range(first, first + node.branches):
                total += known[child]
                heaviest = child if known[child] > known[heaviest] else heaviest
            for case in own:
                if column[case.row] == 0:
                    rest = 1.0
                    for child in range(first, first + node.branches):
                        part = known[child] / total
                        if child != heaviest and part * case.share >= _SMALLEST_SHARE:
                            _place(case, part, child, ends, sent, counts)
                            rest -= part
                    _place(case, rest, heaviest, ends, sent, counts)
        first += node.branches


@inline
def _place(case: Any, part: float, child: int, ends: Array, sent: Array, counts: Array) -> None:
    if len(sent):
        piece = sent[ends[child]]
        piece.row, piece.label = case.row, case.label
        piece.weight, piece.share = case.weight * part, case.share * part
        counts[child, case.label] += piece.weight
    ends[child] += 1
