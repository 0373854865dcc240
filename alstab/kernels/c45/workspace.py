"""The rules that the kernels follow, and the memory that they work in."""

from typing import NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.trees.coding import Coded
from alstab.trees.tree import NODE

OUT_OF_ROOM = -1
TOO_DEEP = -2

# An attribute is counted into a table while it has at most this many cells per case at the node.
CELLS_PER_CASE = 4
_LARGEST_TABLE = 1 << 15
RADIX_BITS = 11

CASE = np.dtype([("row", np.uint32), ("weight", np.float32)], align=True)

# Some weight of one class at one value.
ENTRY = np.dtype([("code", np.uint32), ("weight", np.float32), ("label", np.uint16)], align=True)

# Where a node's cases lie in `Workspace.cases`.
SPAN = np.dtype(
    [
        ("start", np.int64),
        ("end", np.int64),
        ("unknown_start", np.int64),  # the parent's cases with no value for its test
        ("unknown_end", np.int64),
        ("top", np.int64),  # everything from here on is free for this subtree
        ("known_weight", np.float32),
        ("share", np.float32),  # of each of those unknown cases
        ("depth", np.int32),
        ("is_weighed", np.bool_),  # the node's figures, and its children's spans, fit these cases
        ("has_tables", np.bool_),  # the quick search has saved them for this node
    ],
    align=True,
)

CANDIDATE = np.dtype(
    [
        ("attribute", np.int32),
        ("below", np.int32),  # the codes on either side of a numeric cut
        ("above", np.int32),
        ("gain", np.float32),
        ("split", np.float32),
    ],
    align=True,
)

TABLED = np.dtype([("attribute", np.uint32), ("start", np.uint32)], align=True)

# Where the quick search keeps an attribute.
HOME = np.dtype(
    [
        ("table", np.int32),  # where its table starts, or -1 if it has a list
        ("place", np.int32),  # among the columns of `Workspace.cells`, or else among the lists
    ]
)

CUT = np.dtype([("entry", np.int64), ("impurity", np.float64)], align=True)


class Rules(NamedTuple):
    """A learner's options, in the types that the kernels are compiled for."""

    is_dkm: bool
    uses_ratio: bool
    prunes: bool
    has_fractions: bool  # some row's own weight is no whole number
    min_cases: int
    threshold_cost: float
    confidence: float
    z_squared: float
    tried_per_node: int  # attributes drawn at each node; 0 tries them all
    best_tests: int  # the test is drawn from this many of the best; 0 takes C4.5's choice
    max_depth: int


class Workspace(NamedTuple):
    """Allocated once per learner and reused for every tree."""

    nodes: Array
    class_weights: Array
    spans: Array
    stack: Array
    cases: Array
    spare_cases: Array
    branch_of_case: Array
    branch_ends: Array
    attributes: Array  # those that this tree may test
    candidates: Array
    classes: Array  # those present at the current node
    arrived: Array  # by class
    is_marked: Array  # by attribute: `is_in_training` has been filled
    is_in_training: Array  # by level
    x_log_x: Array  # for whole numbers up to the training set's weight
    random_state: Array
    homes: Array  # these two are the quick search's, and are empty without it
    cells: Array  # (rows, tabled attributes): each value's place in its tables


class Counts(NamedTuple):
    """The general search's memory. It is apart because a kernel compiles slowly on many arrays."""

    tabled: Array  # the attributes that `table` holds for the current node
    table: Array  # weight by class, and by attribute and code
    table_start: Array  # by attribute; -1 if it has too many values for a table
    entries: Array
    spare_entries: Array
    buckets: Array
    cuts: Array
    known: Array  # these four are by class
    left: Array
    right: Array
    terms: Array


def allocate(data: Coded, case_count: int, room: int, x_log_x: Array) -> Workspace:
    """Memory for up to `case_count` training cases. `room` scales the parts of unknown size."""
    attribute_count = len(data.is_nominal)
    widest = int(np.diff(data.first_level)[data.is_nominal].max(initial=3))
    node_count = room * (min(case_count, (1 << 22) // data.class_count) + widest)
    return Workspace(
        nodes=np.zeros(node_count, NODE),
        class_weights=np.zeros((node_count, data.class_count), np.float32),
        spans=np.zeros(node_count, SPAN),
        stack=np.zeros(2 * node_count, np.int32),
        cases=np.zeros(room * case_count, CASE),
        spare_cases=np.zeros(case_count, CASE),
        branch_of_case=np.zeros(case_count, np.uint32),
        branch_ends=np.zeros(widest + 1, np.int64),
        attributes=np.zeros(attribute_count, np.uint32),
        candidates=np.zeros(attribute_count, CANDIDATE),
        classes=np.zeros(data.class_count, np.uint16),
        arrived=np.zeros(data.class_count, np.float32),
        is_marked=np.zeros(attribute_count, np.bool_),
        is_in_training=np.zeros(len(data.levels), np.bool_),
        x_log_x=x_log_x,
        random_state=np.zeros(1, np.uint64),
        homes=np.zeros(0, HOME),
        cells=np.zeros((0, 0), np.uint16),
    )


def allocate_counts(data: Coded, case_count: int) -> Counts:
    code_counts = np.diff(data.first_level)
    widths = np.where(code_counts * data.class_count > _LARGEST_TABLE, 0, code_counts)
    entry_count = max(case_count, int(widths.max(initial=0)) * data.class_count) + 1
    return Counts(
        tabled=np.zeros(len(widths), TABLED),
        table=np.zeros((data.class_count, widths.sum()), np.float32),
        table_start=np.where(widths > 0, np.cumsum(widths) - widths, -1),
        entries=np.zeros(entry_count, ENTRY),
        spare_entries=np.zeros(entry_count, ENTRY),
        buckets=np.zeros(1 << RADIX_BITS, np.uint32),
        cuts=np.zeros(entry_count, CUT),
        known=np.zeros(data.class_count, np.float32),
        left=np.zeros(data.class_count, np.float32),
        right=np.zeros(data.class_count, np.float32),
        terms=np.zeros(data.class_count, np.float64),
    )
