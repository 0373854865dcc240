"""C4.5's pessimistic pruning, with subtree raising."""

import math

import numpy as np

from alstab.arrays import Array
from alstab.kernels.c45.workspace import (
    KernelOptions,
    Workspace,
    add_classes,
    copy_cases,
    gather_cases,
    largest_branch,
    majority_class,
    partition_cases,
    start_span,
    weigh_branches,
    weigh_node,
)
from alstab.kernels.compiling import inline, spliced
from alstab.kernels.nodes import make_leaf
from alstab.trees.coding import Coded

# A simpler tree wins even if it is this much worse.
_SIMPLICITY_BONUS = 0.1
_NO_ROOM = -1.0

# C4.5 interpolates in this table in place of the normal quantile.
_CONFIDENCES = (0, 0.001, 0.005, 0.01, 0.05, 0.10, 0.20, 0.40, 1.00)
_DEVIATES = (4.0, 3.09, 2.58, 2.33, 1.65, 1.28, 0.84, 0.25, 0.0)


def z_squared(confidence: float) -> float:
    """Return the square of the normal deviate that C4.5 uses for a confidence level."""
    return float(np.interp(confidence, _CONFIDENCES, _DEVIATES)) ** 2


@spliced
def prune(data: Coded, options: KernelOptions, work: Workspace) -> bool:
    """Prune the tree in `work`, from the bottom up. Return False if there is no room.

    On the stack, `~node` means that the node's children are done.
    """
    work.stack[0] = 0
    pending = 1
    while pending:
        pending -= 1
        node = work.stack[pending] + 0
        if node >= 0:
            pending = _queue_children(data, options, work, node, pending)
            if pending < 0:
                return False
            continue
        node = ~node
        record = work.nodes[node]
        as_subtree = 0.0
        for child in range(record.first_child, record.first_child + record.branches):
            if work.spans[child].known_weight > 0:
                as_subtree += work.nodes[child].errors
        as_leaf = _leaf_estimate(options, record.weight, work.class_weights[node])
        largest = largest_branch(work, node)
        as_branch = as_leaf
        if work.nodes[largest].branches:
            as_branch = _estimate_if_raised(data, options, work, node, largest, pending)
            if as_branch == _NO_ROOM:
                return False
        if as_leaf <= min(as_branch, as_subtree) + _SIMPLICITY_BONUS:
            make_leaf(record)
            record.errors = as_leaf
        elif as_branch <= as_subtree + _SIMPLICITY_BONUS:
            work.nodes[node] = work.nodes[largest]
            work.spans[node].is_weighed = False
            work.stack[pending] = node
            pending += 1
        else:
            record.errors = as_subtree
    return True


@spliced
def _queue_children(
    data: Coded, options: KernelOptions, work: Workspace, node: int, pending: int
) -> int:
    """Weigh a node and queue its children. Return the new height of the stack, or -1."""
    record = work.nodes[node]
    if not work.spans[node].is_weighed:
        if not gather_cases(work, node):
            return -1
        weigh_node(data, work, node)
        if record.branches:
            partition_cases(data, work, node)
            weigh_branches(data, work, node)
    if record.branches == 0:
        record.errors = _leaf_estimate(options, record.weight, work.class_weights[node])
        return pending
    work.stack[pending] = ~node
    pending += 1
    for child in range(record.first_child, record.first_child + record.branches):
        if work.spans[child].known_weight > 0:
            work.stack[pending] = child
            pending += 1
    return pending


@spliced
def _estimate_if_raised(
    data: Coded, options: KernelOptions, work: Workspace, node: int, branch: int, floor: int
) -> float:
    """Return a pruned branch's estimated errors on all its parent's cases, or _NO_ROOM.

    With no unknown values its leaves already hold its own cases, so only the others are sent down.
    """
    span, own = work.spans[node], work.spans[branch]
    if span.top + span.end - span.start > len(work.cases):
        return _NO_ROOM
    keeps_own = not data.has_unknown
    gap_start, gap_end = (own.start, own.end) if keeps_own else (span.end, span.end)
    end = copy_cases(work, span.start, gap_start, np.float32(1), span.top)
    end = copy_cases(work, gap_end, span.end, np.float32(1), end)
    start_span(work, branch, span.top, end)
    work.stack[floor] = branch
    pending = floor + 1
    estimate = 0.0
    while pending > floor:
        pending -= 1
        reached = work.stack[pending] + 0
        record, arrived = work.nodes[reached], work.spans[reached]
        if arrived.start == arrived.end:
            estimate += record.errors if keeps_own else 0.0
        elif not gather_cases(work, reached):
            return _NO_ROOM
        elif record.branches:
            partition_cases(data, work, reached)
            for child in range(record.first_child, record.first_child + record.branches):
                work.stack[pending] = child
                pending += 1
        else:
            for label in range(data.class_count):
                work.raised_weights[label] = work.class_weights[reached, label] if keeps_own else 0
            weight = add_classes(data, work.cases[arrived.start : arrived.end], work.raised_weights)
            estimate += _leaf_estimate(
                options, weight + record.weight if keeps_own else weight, work.raised_weights
            )
    return estimate


@inline
def _leaf_estimate(options: KernelOptions, weight: np.float32, class_weights: Array) -> float:
    errors = weight - class_weights[majority_class(class_weights, 0)]
    return _pessimistic_errors(options, np.float64(weight), np.float64(errors))


@inline
def _pessimistic_errors(options: KernelOptions, weight: float, errors: float) -> float:
    """Return an upper confidence limit on the errors of a leaf."""
    if errors >= 0.9999:
        return _upper_limit(options, weight, errors)
    with_none: float = weight * (1 - options.confidence ** (1 / weight))
    if errors < 1e-6:
        return errors + with_none
    return errors + with_none + errors * (_upper_limit(options, weight, 1.0) - 1 - with_none)


@inline
def _upper_limit(options: KernelOptions, weight: float, errors: float) -> float:
    corrected, q = errors + 0.5, options.z_squared
    if corrected >= weight:
        return errors + 0.67 * (weight - errors)
    spread = math.sqrt(q * (corrected * (1 - corrected / weight) + q / 4))
    return weight * (corrected + q / 2 + spread) / (weight + q)
