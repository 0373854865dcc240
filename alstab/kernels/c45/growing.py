"""Grows an unpruned C4.5 tree, with an explicit stack so that depth is no limit."""

import numpy as np

from alstab.arrays import Array
from alstab.kernels.c45 import tally
from alstab.kernels.c45.candidates import TOLERANCE, score_nominal, score_numeric, set_unknown_aside
from alstab.kernels.c45.cases import gather, largest_branch, scatter, weigh
from alstab.kernels.c45.choice import (
    NO_TEST,
    best_test,
    many_valued_from,
    place_cut,
    random_below,
    random_test,
)
from alstab.kernels.c45.impurity import Scale
from alstab.kernels.c45.pair_candidates import score_pairs
from alstab.kernels.c45.pair_memory import Pairs
from alstab.kernels.c45.pair_tally import part_lists, part_tables, take_tables
from alstab.kernels.c45.workspace import OUT_OF_ROOM, TOO_DEEP, Counts, Rules, Workspace
from alstab.kernels.compiling import called, inline, spliced
from alstab.kernels.nodes import make_leaf
from alstab.trees.coding import Coded

_NOBODY = -1


@spliced
def grow(
    data: Coded,
    rules: Rules,
    work: Workspace,
    counts: Counts,
    pairs: Pairs,
    is_quick: bool,
    allowed: Array,
) -> int:
    """Grow a tree on the loaded cases. Returns the number of nodes, OUT_OF_ROOM or TOO_DEEP."""
    training = work.cases[: work.spans[0].end]
    attributes = work.attributes[: len(allowed)]
    for index in range(len(allowed)):
        attributes[index] = allowed[index]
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
        if is_quick and node != heir:
            take_tables(data, work, pairs.tables, node, pending)
        winner = _search(
            data, rules, work, counts, pairs, is_quick, scale, node, lender, attributes, many_values
        )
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
        bottom, pending = pending, _push_children(work, node, largest, pending)
        heir, donor = largest, node
        if not is_quick:
            heir = largest if _may_inherit(rules, work, scale, node, largest) else _NOBODY
        elif part_tables(data.labels, work, pairs.tables, bottom, pending):
            part_lists(work, pairs.lists, pairs.branch_of_row, attributes, node)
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


@spliced
def _search(
    data: Coded,
    rules: Rules,
    work: Workspace,
    counts: Counts,
    pairs: Pairs,
    is_quick: bool,
    scale: Scale,
    node: int,
    lender: int,
    attributes: Array,
    many_values: float,
) -> int:
    """The winner's place in `work.candidates`, or NO_TEST.

    If the attributes drawn for a forest cannot split, more are drawn, one at a time.
    """
    tried = found = 0
    winner = NO_TEST
    while winner == NO_TEST and tried < len(attributes):
        batch = attributes[tried : _draw(rules, work, attributes, tried)]
        tried += len(batch)
        tests = work.candidates[found:]
        if is_quick:
            found += score_pairs(data, rules, work, pairs, scale, node, batch, tests)
        else:
            _fill_tables(data, work, counts, batch, node, lender, scale)
            found += _score(data, rules, work, counts, scale, node, batch, tests)
        if rules.best_tests:
            winner = random_test(rules, work, work.candidates[:found])
        else:
            winner = best_test(data, rules, work.candidates[:found], many_values)
    return winner


@called
def _score(
    data: Coded,
    rules: Rules,
    work: Workspace,
    counts: Counts,
    scale: Scale,
    node: int,
    attributes: Array,
    tests: Array,
) -> int:
    """Fill `tests` with the candidates that these attributes offer, and return how many."""
    cases = work.cases[work.spans[node].start : work.spans[node].end]
    weight, class_weights, found = work.nodes[node].weight, work.class_weights[node], 0
    for attribute in attributes:
        if tally.is_tabled(data, counts, attribute, cases, scale.is_whole):
            count = tally.entries_from_table(data, counts, attribute, scale.classes)
        else:
            count = tally.entries_from_cases(data, counts, attribute, cases)
        entries, unknown = set_unknown_aside(counts, scale, counts.entries[:count], class_weights)
        test = tests[found]
        test.attribute = attribute
        if data.is_nominal[attribute]:
            found += score_nominal(rules, counts, scale, entries, weight, unknown, test)
        else:
            found += score_numeric(data, rules, counts, scale, entries, weight, unknown, test)
    return found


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


@called
def _fill_tables(
    data: Coded,
    work: Workspace,
    counts: Counts,
    attributes: Array,
    node: int,
    lender: int,
    scale: Scale,
) -> None:
    span = work.spans[node]
    cases = work.cases[span.start : span.end]
    tabled = counts.tabled[: tally.list_tabled(data, counts, attributes, cases, scale.is_whole)]
    if lender == _NOBODY:
        tally.clear_tables(data, counts, tabled, scale.classes)
        tally.count_cases(data, counts, tabled, cases, 1.0)
    else:
        lent = work.spans[lender]
        tally.count_cases(data, counts, tabled, work.cases[lent.start : span.start], -1.0)
        tally.count_cases(data, counts, tabled, work.cases[span.end : lent.end], -1.0)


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
