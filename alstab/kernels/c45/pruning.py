"""C4.5's pessimistic pruning, with subtree raising."""

import math

import numpy as np

from alstab.arrays import Array
from alstab.kernels.c45.cases import (
    add_classes,
    copy_cases,
    gather,
    heaviest,
    largest_branch,
    scatter,
    start_span,
    weigh,
)
from alstab.kernels.c45.workspace import Rules, Workspace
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
    return float(np.interp(confidence, _CONFIDENCES, _DEVIATES)) ** 2


@inline
def pessimistic_errors(rules: Rules, weight: float, errors: float) -> float:
    """An upper confidence limit on the errors of a leaf."""
    if errors >= 0.9999:
        return _upper_limit(rules, weight, errors)
    with_none: float = weight * (1 - rules.confidence ** (1 / weight))
    if errors < 1e-6:
        return errors + with_none
    return errors + with_none + errors * (_upper_limit(rules, weight, 1.0) - 1 - with_none)


@inline
def _upper_limit(rules: Rules, weight: float, errors: float) -> float:
    corrected, q = errors + 0.5, rules.z_squared
    if corrected >= weight:
        return errors + 0.67 * (weight - errors)
    spread = math.sqrt(q * (corrected * (1 - corrected / weight) + q / 4))
    return weight * (corrected + q / 2 + spread) / (weight + q)


@inline
def _as_leaf(rules: Rules, weight: np.float32, class_weights: Array) -> float:
    errors = weight - class_weights[heaviest(class_weights, 0)]
    return pessimistic_errors(rules, np.float64(weight), np.float64(errors))


@spliced
def prune(data: Coded, rules: Rules, work: Workspace) -> bool:
    """Prune the tree that `grow` left in `work`. False if there is no room.

    On the stack, a node's complement means that its children are done.
    """
    work.stack[0] = 0
    pending = 1
    while pending:
        pending -= 1
        node = work.stack[pending] + 0
        if node >= 0:
            pending = _descend(data, rules, work, node, pending)
            if pending < 0:
                return False
            continue
        node = ~node
        record = work.nodes[node]
        as_it_is = 0.0
        for child in range(record.first_child, record.first_child + record.branches):
            if work.spans[child].known_weight > 0:
                as_it_is += work.nodes[child].errors
        as_leaf = _as_leaf(rules, record.weight, work.class_weights[node])
        largest = largest_branch(work, node)
        as_branch = as_leaf
        if work.nodes[largest].branches:
            as_branch = _estimate_if_raised(data, rules, work, node, largest, pending)
            if as_branch == _NO_ROOM:
                return False
        if as_leaf <= min(as_branch, as_it_is) + _SIMPLICITY_BONUS:
            make_leaf(record)
            record.errors = as_leaf
        elif as_branch <= as_it_is + _SIMPLICITY_BONUS:
            work.nodes[node] = work.nodes[largest]
            work.spans[node].is_weighed = False
            work.stack[pending] = node
            pending += 1
        else:
            record.errors = as_it_is
    return True


@spliced
def _descend(data: Coded, rules: Rules, work: Workspace, node: int, pending: int) -> int:
    """Weigh a node and queue its children. Returns the new height of the stack, or -1."""
    record = work.nodes[node]
    if not work.spans[node].is_weighed:
        if not gather(work, node):
            return -1
        weigh(data, work, node)
        if record.branches:
            scatter(data, work, node)
    if record.branches == 0:
        record.errors = _as_leaf(rules, record.weight, work.class_weights[node])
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
    data: Coded, rules: Rules, work: Workspace, node: int, branch: int, floor: int
) -> float:
    """The estimate of a pruned branch on all of its parent's cases, or _NO_ROOM.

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
        elif not gather(work, reached):
            return _NO_ROOM
        elif record.branches:
            scatter(data, work, reached)
            for child in range(record.first_child, record.first_child + record.branches):
                work.stack[pending] = child
                pending += 1
        else:
            for label in range(data.class_count):
                work.arrived[label] = work.class_weights[reached, label] if keeps_own else 0
            weight = add_classes(data, work.cases[arrived.start : arrived.end], work.arrived)
            estimate += _as_leaf(
                rules, weight + record.weight if keeps_own else weight, work.arrived
            )
    return estimate
