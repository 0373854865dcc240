"""`C45`: grows and prunes a C4.5 tree in one call of one kernel, in memory that it reuses."""

import math

import numpy as np

from alstab import limits
from alstab.arrays import Array
from alstab.errors import AlstabError
from alstab.kernels.c45 import search, two_class
from alstab.kernels.c45.pruning import prune, z_squared
from alstab.kernels.c45.search import NO_NODE, NO_TEST, TOLERANCE, NodeCriterion
from alstab.kernels.c45.two_class import NO_TWO_CLASS_MEMORY, TwoClassLayout, TwoClassMemory
from alstab.kernels.c45.workspace import (
    OUT_OF_ROOM,
    TOO_DEEP,
    KernelOptions,
    SearchMemory,
    Workspace,
    allocate_search_memory,
    allocate_workspace,
    gather_cases,
    largest_branch,
    load_cases,
    majority_class,
    partition_cases,
    weigh_branches,
    weigh_node,
)
from alstab.kernels.compiling import for_arguments, inline, kernel, spliced
from alstab.kernels.nodes import make_leaf
from alstab.trees.coding import Coded, merge_equal_levels
from alstab.trees.options import TreeOptions
from alstab.trees.tree import Tree

_SINGLE_BITS = 24
_MAX_ATTRIBUTES_PER_DRAWN = 8

_KernelInput = tuple[Coded, Workspace, TwoClassMemory, Array]  # the last is the rows


class C45:
    """A `Grower` of C4.5 trees on rows of one coded dataset. Use one per thread.

    `max_features` draws that many attributes at each node, as a random forest does. `best_tests`
    draws each test from that many of the best, as a random tree does.
    """

    def __init__(
        self, data: Coded, options: TreeOptions, *, max_features: int = 0, best_tests: int = 0
    ) -> None:
        is_dkm = options.criterion == "dkm"
        if is_dkm and data.class_count > 2:
            raise AlstabError(
                "Only binary classification is supported by DKM, and the data has "
                f"{data.class_count} classes. Use entropy, or set some classes against the rest."
            )
        self.data = data
        data, self._last_codes = merge_equal_levels(data)
        self._rounded_data = data  # C4.5 sees values in single precision
        self._options = KernelOptions(
            is_dkm=is_dkm,
            uses_ratio=not is_dkm if options.gain_ratio is None else bool(options.gain_ratio),
            prunes=bool(options.prune),
            has_fractions=False,
            min_cases=int(options.min_cases),
            threshold_cost=float(options.dkm_penalty) if is_dkm else 1.0,
            confidence=float(options.confidence),
            z_squared=z_squared(options.confidence),
            max_features=max_features,
            best_tests=best_tests,
            max_depth=limits.MAX_TREE_DEPTH,
        )
        self._all_attributes = np.arange(len(data.is_nominal), dtype=np.uint32)
        if len(data.labels) > limits.MAX_ROWS:
            raise limits.limit_error("The table", limits.MAX_ROWS, "rows")
        # The two-class search keeps every attribute ready, which a wide forest cannot repay.
        is_wide_forest = 0 < max_features * _MAX_ATTRIBUTES_PER_DRAWN < len(data.is_nominal)
        self._layout = None if is_wide_forest else TwoClassLayout(data)
        self._last_layout: tuple[bytes, _KernelInput] | None = None
        self._x_log_x = _x_log_x_table(len(data.labels))
        self._reserve(len(data.labels), room=4)
        memory = self._work, self._memory, NO_TWO_CLASS_MEMORY
        samples = self._positions, self._unit_weights, self._all_attributes, np.uint64(0)
        self._build = for_arguments(_build_tree, data, self._options, *memory, *samples)

    def fit(
        self,
        rows: Array,
        weights: Array | None = None,
        *,
        pool: Array | None = None,
        previous: Tree | None = None,
        seed: int = 0,
        attributes: Array | None = None,
    ) -> Tree:
        """See `Grower.fit`. C4.5 uses no pool or previous tree. `attributes` limits its tests."""
        if len(rows) > self._capacity:
            self._reserve(len(rows), self._room)
        rows, options = np.ascontiguousarray(rows, np.int64), self._options
        if weights is None:
            weights = self._unit_weights
        else:
            weights = np.asarray(weights)
            if len(weights) != len(rows):
                raise AlstabError(f"There are {len(weights):,} weights for {len(rows):,} rows.")
            if weights.dtype.kind == "f" and not are_whole(weights):
                options = options._replace(has_fractions=True)
                weights = _round_for_exact_sums(weights)
            weights = weights.astype(np.float32)
        attributes = self._all_attributes if attributes is None else attributes
        while True:
            allowed = attributes.astype(np.uint32)  # a copy, since a forest shuffles it
            data, work, pairs, positions = self._arrange_rows(rows, options)
            outcome = self._build(
                data, options, work, self._memory, pairs, positions, weights, allowed, seed
            )
            if outcome > 0:
                return self._copy_tree(work, work.stack[:outcome])
            if outcome == TOO_DEEP:
                raise AlstabError(
                    f"The tree is more than {options.max_depth:,} levels deep. Raise the "
                    "minimum number of cases, or drop the column that it keeps splitting."
                )
            self._enlarge(weights[: len(rows)].sum(dtype=np.float64))

    def _copy_tree(self, work: Workspace, order: Array) -> Tree:
        """Copy the nodes in `order` out of the workspace, with cuts in the codes of `self.data`."""
        nodes = work.nodes.take(order)
        if self._last_codes is not None:
            tests = np.flatnonzero(nodes["branches"])
            first = self._rounded_data.first_level[nodes["attribute"][tests]]
            nodes["cut"][tests] = self._last_codes[first + nodes["cut"][tests]]
        return Tree(nodes, work.class_weights.take(order, axis=0))

    def _enlarge(self, total_weight: float) -> None:
        """Make more room, after the kernel has run out of it."""
        if not 0 < total_weight <= limits.MAX_ROWS:
            raise AlstabError(
                f"A tree needs 1 to {limits.MAX_ROWS:,} rows, not {total_weight:,.0f}."
            )
        if total_weight > len(self._x_log_x) - 1:
            self._x_log_x = _x_log_x_table(math.ceil(total_weight))
            self._reserve(self._capacity, self._room)
        else:
            self._reserve(self._capacity, 2 * self._room)

    def _arrange_rows(self, rows: Array, options: KernelOptions) -> _KernelInput:
        """Return the kernel's data, memory and rows, for the two-class search if that applies.

        The last layout is kept, since all the trees of a committee have the same rows.
        """
        if options.has_fractions or not (self._layout and self._layout.takes(len(rows))):
            return self._rounded_data, self._work, NO_TWO_CLASS_MEMORY, rows
        key = rows.tobytes()
        if self._last_layout is None or self._last_layout[0] != key:
            self._last_layout = None  # so that its memory is free for the next
            arranged = *self._layout.of_rows(rows, self._work), self._positions[: len(rows)]
            self._last_layout = key, arranged
        return self._last_layout[1]

    def _reserve(self, capacity: int, room: int) -> None:
        """Allocate for `capacity` rows. `room` scales the arrays whose size cannot be known."""
        self._capacity, self._room = capacity, room
        self._unit_weights = np.ones(capacity, np.float32)
        self._positions = np.arange(capacity, dtype=np.int64)
        self._work = allocate_workspace(self._rounded_data, capacity, room, self._x_log_x)
        self._memory = allocate_search_memory(self._rounded_data, capacity)
        self._last_layout = None


def _x_log_x_table(largest: int) -> Array:
    table = np.zeros(largest + 1)
    search.fill_x_log_x(table)
    return table


def are_whole(weights: Array) -> bool:
    """Return whether every weight is a whole number."""
    return bool((weights == np.floor(weights)).all())


def _round_for_exact_sums(weights: Array) -> Array:
    """Round weights to the finest step at which single precision adds them all without error.

    A long sum of other fractions drifts, by more than the gain of a weak test.
    """
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise AlstabError("Each weight must be a finite number, and none may be negative.")
    _, exponent = math.frexp(weights.sum(dtype=np.float64))
    step = math.ldexp(1, exponent - _SINGLE_BITS)
    if np.rint(weights / step).sum() > 1 << _SINGLE_BITS:
        step *= 2
    summable: Array = np.rint(weights / step) * step
    return summable


@kernel
def _build_tree(
    data: Coded,
    options: KernelOptions,
    work: Workspace,
    memory: SearchMemory,
    pairs: TwoClassMemory,
    rows: Array,
    weights: Array,
    attributes: Array,
    seed: int,
) -> int:
    """Leave a tree in `work.nodes`, and the indexes of its nodes in `work.stack`.

    Return the number of nodes, OUT_OF_ROOM or TOO_DEEP.
    """
    total = load_cases(work, rows, weights)
    if not 0 < total <= len(work.x_log_x) - 1:
        return OUT_OF_ROOM
    work.random_state[0] = seed
    work.is_in_training_ready[:] = False
    is_two_class = two_class.load_lists(data, work, pairs, attributes, weights)
    outcome = _grow(data, options, work, memory, pairs, is_two_class, attributes)
    if outcome < 0:
        return outcome
    if options.prunes:
        if data.has_unknown:  # sums of fractions depend on the order of the cases
            load_cases(work, rows, weights)
        if not prune(data, options, work):
            return OUT_OF_ROOM
    return _list_reachable(work.nodes, work.class_weights, work.stack)


@spliced
def _grow(
    data: Coded,
    options: KernelOptions,
    work: Workspace,
    memory: SearchMemory,
    pairs: TwoClassMemory,
    is_two_class: bool,
    attributes: Array,
) -> int:
    """Grow an unpruned tree on the loaded cases. Return its size, OUT_OF_ROOM or TOO_DEEP."""
    training = work.cases[: work.spans[0].end]
    work.stack[0] = work.spans[0].depth = 0
    pending = node_count = 1
    # The largest child is grown next, from its parent's tables less its siblings' cases.
    next_parent = NO_NODE
    while pending:
        pending -= 1
        node = work.stack[pending] + 0  # widened, so that each callee is compiled for one type
        record, span = work.nodes[node], work.spans[node]
        parent, next_parent = next_parent, NO_NODE
        if not gather_cases(work, node):
            return OUT_OF_ROOM
        make_leaf(record)
        record.label = 0
        weigh_node(data, work, node)
        record.errors = record.weight - work.class_weights[node, record.label]
        span.is_weighed = not data.has_unknown
        if record.errors == 0 or record.weight < 2 * options.min_cases:
            continue
        criterion = search.node_criterion(data, options, work, node)
        if is_two_class and parent == NO_NODE:
            two_class.load_tables(data, work, pairs.tables, node, pending)
        winner = _choose_test(
            data, options, work, memory, pairs, is_two_class, criterion, node, parent, attributes
        )
        if winner == NO_TEST:
            continue

        test = work.candidates[winner]
        record.attribute, record.first_child = test.attribute, node_count
        if data.is_nominal[test.attribute]:
            record.cut, record.branches = 1, search.code_count(data, test.attribute) - 1
        else:
            record.cut, record.branches = search.place_cut(data, work, test, training), 2
        node_count += record.branches
        if node_count > len(work.nodes):
            return OUT_OF_ROOM
        if span.depth >= options.max_depth:
            return TOO_DEEP
        partition_cases(data, work, node)
        weigh_branches(data, work, node)
        largest = largest_branch(work, node)
        bottom, pending = pending, _push_children(work, node, largest, pending)
        if is_two_class or _may_subtract(options, work, criterion, node, largest):
            next_parent = node
        if is_two_class and two_class.partition_tables(data, work, pairs.tables, bottom, pending):
            two_class.partition_lists(work, pairs, attributes, node)
    _collapse(work, node_count)
    return node_count


@spliced
def _choose_test(
    data: Coded,
    options: KernelOptions,
    work: Workspace,
    memory: SearchMemory,
    pairs: TwoClassMemory,
    is_two_class: bool,
    criterion: NodeCriterion,
    node: int,
    parent: int,
    attributes: Array,
) -> int:
    """Return the index of the node's test in `work.candidates`, or NO_TEST.

    If the attributes drawn for a forest cannot split, more are drawn, one at a time.
    """
    many_values = search.many_valued_limit(data, attributes, float(work.nodes[0].weight))
    tried = found = 0
    winner = NO_TEST
    while winner == NO_TEST and tried < len(attributes):
        batch = attributes[tried : _draw_attributes(options, work, attributes, tried)]
        tried += len(batch)
        tests = work.candidates[found:]
        if is_two_class:
            found += two_class.score_pairs(data, work, pairs, criterion, node, batch, tests)
        else:
            search.fill_tables(data, work, memory, criterion, node, parent, batch)
            cases = work.cases[work.spans[node].start : work.spans[node].end]
            found += search.score_attributes(data, memory, criterion, cases, batch, tests)
        if options.best_tests:
            winner = search.random_test(options, work, work.candidates[:found])
        else:
            winner = search.best_test(data, options, work.candidates[:found], many_values)
    return winner


@inline
def _draw_attributes(options: KernelOptions, work: Workspace, attributes: Array, tried: int) -> int:
    """Move the attributes to try next behind those already tried, and return where they end."""
    if options.max_features == 0:
        return len(attributes)
    end = min(max(options.max_features, tried + 1), len(attributes))
    for slot in range(tried, end):
        other = slot + search.random_below(work, len(attributes) - slot)
        attributes[slot], attributes[other] = attributes[other], attributes[slot]
    return end


@inline
def _may_subtract(
    options: KernelOptions, work: Workspace, criterion: NodeCriterion, node: int, child: int
) -> bool:
    """Return whether subtracting the siblings is exact, and less work than counting the child."""
    parent, span = work.spans[node], work.spans[child]
    return bool(
        criterion.is_whole
        and span.unknown_start == span.unknown_end
        and options.max_features == 0
        and 2 * (span.end - span.start) > parent.end - parent.start
    )


@inline
def _push_children(work: Workspace, node: int, largest: int, pending: int) -> int:
    """Queue the branches that have cases, with the largest next. The others are empty leaves."""
    parent = work.nodes[node]
    for child in range(parent.first_child, parent.first_child + parent.branches):
        if work.spans[child].start == work.spans[child].end:
            record = work.nodes[child]
            make_leaf(record)
            record.label, record.weight, record.errors = parent.label, 0, 0
            work.class_weights[child, :] = 0
        elif child != largest:
            work.stack[pending] = child
            pending += 1
    work.stack[pending] = largest
    return pending + 1


@inline
def _collapse(work: Workspace, node_count: int) -> None:
    """Undo, from the bottom up, each test whose subtree makes no fewer errors than a leaf."""
    for node in range(node_count - 1, -1, -1):
        record = work.nodes[node]
        if record.branches:
            errors = 0.0
            for child in range(record.first_child, record.first_child + record.branches):
                errors += work.nodes[child].errors
            if errors >= record.errors - TOLERANCE:
                make_leaf(record)
            else:
                record.errors = errors


@inline
def _list_reachable(nodes: Array, class_weights: Array, order: Array) -> int:
    """List the nodes still in the tree, breadth first, and renumber their links to match."""
    order[0] = 0
    listed, count = 0, 1
    while listed < count:
        record = nodes[order[listed]]
        by_class = class_weights[order[listed]]
        record.predicted = majority_class(by_class, 0) if record.weight > 0 else record.label
        for branch in range(record.branches):
            order[count + branch] = record.first_child + branch
        record.first_child = count
        count += record.branches
        listed += 1
    return count
