"""Grows an unpruned C4.5 tree, with an explicit stack so that depth is no limit."""

import numpy as np

from alstab.trees import tally
from alstab.trees.candidates import TOLERANCE, score_nominal, score_numeric, set_unknown_aside
from alstab.trees.cases import gather, largest_branch, scatter, weigh
from alstab.trees.choice import (
    NO_TEST,
    best_test,
    many_valued_from,
    place_cut,
    random_below,
    random_test,
)
from alstab.trees.coding import Coded
from alstab.trees.compiling import Array, inline
from alstab.trees.impurity import Scale
from alstab.trees.tree import make_leaf
from alstab.trees.workspace import OUT_OF_ROOM, TOO_DEEP, Rules, Workspace

_NOBODY = -1


@inline
def grow(data: Coded, rules: Rules, work: Workspace, allowed: Array) -> int:
    """Grow a tree on the loaded cases. Returns the number of nodes, OUT_OF_ROOM or TOO_DEEP."""
    training = work.cases[: work.spans[0].end]
    attributes = work.attributes[: len(allowed)]
    for index in range(len(allowed)):
        attributes[index] = allowed[index]
    work.is_marked[:] = False
    work.stack[0] = work.spans[0].depth = 0
    pending = node_count = 1
    many_values = np.inf
    # The heir takes over its parent's tables, less its siblings' cases, in place of a new count.
    heir = donor = _NOBODY
    while pending:
        pending -= 1
        node = work.stack[pending] + 0
        record, span = work.nodes[node], work.spans[node]
        if not gather(work, node):
            return OUT_OF_ROOM
        make_leaf(record)
        record.label = 0
        weigh(data, work, node)
        record.errors = record.weight - work.class_weights[node, record.label]
        span.is_weighed = not data.has_unknown
        if node == 0:
            many_values = many_valued_from(data, attributes, float(record.weight))
        if record.errors == 0 or record.weight < 2 * rules.min_cases:
            continue
        scale = _scale(data, rules, work, node)
        lender = donor if node == heir else _NOBODY
        winner = _search(data, rules, work, scale, node, lender, attributes, many_values)
        if winner == NO_TEST:
            continue

        test = work.candidates[winner]
        record.attribute, record.first_child = test.attribute, node_count
        if data.is_nominal[test.attribute]:
            record.cut, record.branches = 1, tally.code_count(data, test.attribute) - 1
        else:
            record.cut, record.branches = place_cut(data, work, test, training), 2
        node_count += record.branches
        if node_count > len(work.nodes):
            return OUT_OF_ROOM
        if span.depth >= rules.max_depth:
            return TOO_DEEP
        scatter(data, work, node)
        largest = largest_branch(work, node)
        pending = _push_children(work, node, largest, pending)
        heir, donor = (
            (largest if _may_inherit(rules, work, scale, node, largest) else _NOBODY),
            node,
        )
    _collapse(work, node_count)
    return node_count


@inline
def _scale(data: Coded, rules: Rules, work: Workspace, node: int) -> Scale:
    present = 0
    for label in range(data.class_count):
        if work.class_weights[node, label] > 0:
            work.classes[present] = label
            present += 1
    is_whole = True
    if data.has_unknown or rules.has_fractions:
        for index in range(work.spans[node].start, work.spans[node].end):
            is_whole &= work.cases[index].weight == np.floor(work.cases[index].weight)
    return Scale(rules.is_dkm, is_whole, work.x_log_x, work.classes[:present])


@inline
def _search(
    data: Coded,
    rules: Rules,
    work: Workspace,
    scale: Scale,
    node: int,
    lender: int,
    attributes: Array,
    many_values: float,
) -> int:
    """The winner's place in `work.candidates`, or NO_TEST.

    If the attributes drawn for a forest cannot split, more are drawn, one at a time.
    """
    span = work.spans[node]
    cases = work.cases[span.start : span.end]
    weight = work.nodes[node].weight
    tried = found = 0
    winner = NO_TEST
    while winner == NO_TEST and tried < len(attributes):
        batch = attributes[tried : _draw(rules, work, attributes, tried)]
        tried += len(batch)
        _fill_tables(data, work, batch, node, lender, scale)
        for attribute in batch:
            if tally.is_tabled(data, work, attribute, cases, scale.is_whole):
                count = tally.entries_from_table(data, work, attribute, scale.classes)
            else:
                count = tally.entries_from_cases(data, work, attribute, cases)
            entries, unknown = set_unknown_aside(
                work, scale, work.entries[:count], work.class_weights[node]
            )
            test = work.candidates[found]
            test.attribute = attribute
            if data.is_nominal[attribute]:
                found += score_nominal(rules, work, scale, entries, weight, unknown, test)
            else:
                found += score_numeric(data, rules, work, scale, entries, weight, unknown, test)
        if rules.best_tests:
            winner = random_test(rules, work, work.candidates[:found])
        else:
            winner = best_test(data, rules, work.candidates[:found], many_values)
    return winner


@inline
def _draw(rules: Rules, work: Workspace, attributes: Array, tried: int) -> int:
    """Move the attributes to try next behind those already tried. Returns where they end."""
    if rules.tried_per_node == 0:
        return len(attributes)
    end = min(max(rules.tried_per_node, tried + 1), len(attributes))
    for slot in range(tried, end):
        other = slot + random_below(work, len(attributes) - slot)
        attributes[slot], attributes[other] = attributes[other], attributes[slot]
    return end


@inline
def _fill_tables(
    data: Coded, work: Workspace, attributes: Array, node: int, lender: int, scale: Scale
) -> None:
    span = work.spans[node]
    cases = work.cases[span.start : span.end]
    tabled = work.tabled[: tally.list_tabled(data, work, attributes, cases, scale.is_whole)]
    if lender == _NOBODY:
        tally.clear_tables(data, work, tabled, scale.classes)
        tally.count_cases(data, work, tabled, cases, 1.0)
    else:
        lent = work.spans[lender]
        tally.count_cases(data, work, tabled, work.cases[lent.start : span.start], -1.0)
        tally.count_cases(data, work, tabled, work.cases[span.end : lent.end], -1.0)


@inline
def _may_inherit(rules: Rules, work: Workspace, scale: Scale, node: int, child: int) -> bool:
    """Subtraction must be exact, cover the same attributes, and be the smaller job."""
    parent, span = work.spans[node], work.spans[child]
    return bool(
        scale.is_whole
        and span.unknown_start == span.unknown_end
        and rules.tried_per_node == 0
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
