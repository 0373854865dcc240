"""Chooses the test of each node of a level."""

import math
from typing import NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.kernels.compiling import inline, kernel
from alstab.kernels.stable.menu import Menu

_NO_TEST = -1e300
# Scores this close are equal but for rounding, and the earlier test wins.
_TIE = 1e-7

# Of the cases with a known value: weight, rows and impurity. Then the node's share of all rows.
_Node = tuple[float, float, float, float]


class Tally(NamedTuple):
    """Room to count one attribute at one node. The first two are all zero between uses."""

    by_class: Array  # (bins, classes)
    by_bin: Array  # as `min_cases` counts, with every class worth the same
    filled: Array  # the bins that are not empty
    classes: Array  # those at the node
    known: Array  # these three are by class
    left: Array
    terms: Array
    scores: Array  # these two are by attribute
    cuts: Array


def empty_tally(menu: Menu) -> Tally:
    bins = max(menu.value_counts.max(initial=0), np.diff(menu.first).max(initial=0)) + 2
    classes = len(menu.worth)
    return Tally(
        np.zeros((bins, classes)),
        np.zeros(bins),
        np.zeros(bins, dtype=np.int64),
        np.zeros(classes, dtype=np.int64),
        np.zeros(classes),
        np.zeros(classes),
        np.zeros(classes),
        np.zeros(len(menu.bins)),
        np.zeros(len(menu.bins), dtype=np.int64),
    )


@kernel
def choose_tests(
    menu: Menu,
    tally: Tally,
    cases: Array,
    starts: Array,
    counts: Array,
    wanted: Array,
    nodes: Array,
    promises: Array,
) -> None:
    """Give tests to the `wanted` nodes, and update `promises`, which is (nodes, attributes)."""
    for index in wanted:
        class_count, weight = 0, 0.0
        for label in range(counts.shape[1]):
            if counts[index, label] > 0:
                tally.classes[class_count] = label
                class_count += 1
                weight += counts[index, label] * menu.worth[label]
        classes, own = tally.classes[:class_count], cases[starts[index] : starts[index + 1]]
        share, top = weight / menu.total, _NO_TEST
        for attribute in range(len(menu.bins)):
            score, cut = _best_test(menu, tally, own, counts[index], classes, attribute, share)
            tally.scores[attribute], tally.cuts[attribute] = score, cut
            top = max(top, score)
        if top > _NO_TEST:
            node = nodes[index]
            node.attribute = chosen = _choose(menu, tally.scores, top, share, promises[index])
            node.cut, node.branches = tally.cuts[chosen], 2


@inline
def _choose(menu: Menu, scores: Array, top: float, share: float, promises: Array) -> int:
    prices, best, chosen = menu.prices, _NO_TEST, 0
    for attribute in range(len(scores)):
        score = scores[attribute]
        if score >= min(top, prices.contention * top):
            score += prices.promise * promises[attribute]
            score -= prices.order * share * math.log(menu.places[attribute])
            if score > best + _TIE or (
                score > best - _TIE and menu.places[attribute] < menu.places[chosen]
            ):
                best, chosen = score, attribute
        # The 2 keeps the winner at a node with little evidence from counting for much.
        promises[attribute] = max(promises[attribute], scores[attribute] / (max(top, 0.0) + 2))
    return chosen


@inline
def _x_log_x(x: float) -> float:
    return x * math.log(x) if x > 1e-12 else 0.0


@inline
def _best_test(
    menu: Menu,
    tally: Tally,
    cases: Array,
    counts: Array,
    classes: Array,
    attribute: int,
    share: float,
) -> tuple[float, int]:
    """One attribute's best score, and the cut that has it.

    A score is sqrt(G), whose noise is about 1 at a node of any size. G is the likelihood-ratio
    statistic per witness, less the logarithm of the number of tests tried.
    """
    column, filled = menu.bins[attribute], 0
    for case in cases:
        place = column[case.row]
        if tally.by_bin[place] == 0 and place != 0:
            tally.filled[filled] = place
            filled += 1
        tally.by_bin[place] += case.weight
        tally.by_class[place, case.label] += case.weight
    weight = rows = 0.0
    for label in classes:
        known = counts[label] - tally.by_class[0, label]
        rows += known
        tally.known[label], tally.left[label] = known * menu.worth[label], 0
        tally.terms[label] = _x_log_x(tally.known[label])
        weight += tally.known[label]
    impurity = _x_log_x(weight)
    for label in classes:
        impurity -= tally.terms[label]
    node = weight, rows, impurity, share
    if filled < 2:
        best = _NO_TEST, 0
    elif menu.value_counts[attribute]:
        best = _best_value(menu, tally, classes, attribute, filled, node)
    else:
        best = _best_threshold(menu, tally, classes, attribute, filled, node)
    tally.filled[filled] = 0
    for place in tally.filled[: filled + 1]:
        tally.by_bin[place] = 0
        for label in classes:
            tally.by_class[place, label] = 0
    return best


@inline
def _best_threshold(
    menu: Menu, tally: Tally, classes: Array, attribute: int, filled: int, node: _Node
) -> tuple[float, int]:
    weight, rows, impurity, share = node
    fineness = menu.fineness[menu.first[attribute] :]
    luck, effect = math.log(filled - 1), menu.effects[attribute]
    best, best_cut, left, left_rows, place = _NO_TEST, 0, 0.0, 0.0, 1
    while tally.by_bin[place] == 0:
        place += 1
    for _ in range(filled - 1):
        left_rows += tally.by_bin[place]
        terms = 0.0
        for label in classes:
            if tally.by_class[place, label] > 0:
                moved = tally.by_class[place, label] * menu.worth[label]
                left += moved
                tally.left[label] = held = tally.left[label] + moved
                tally.terms[label] = _x_log_x(held) + _x_log_x(tally.known[label] - held)
            terms += tally.terms[label]
        cut = place
        place += 1
        while tally.by_bin[place] == 0:  # every threshold up to the next case parts them alike
            cut = place if fineness[place - 1] < fineness[cut - 1] else cut
            place += 1
        evidence = 2 * (impurity + terms - _x_log_x(left) - _x_log_x(weight - left)) / effect - luck
        if evidence > _TIE and min(left_rows, rows - left_rows) > menu.min_cases * effect - _TIE:
            score = math.sqrt(evidence) - share * menu.prices.fineness * fineness[cut - 1]
            if score > best + _TIE:
                best, best_cut = score, cut
    return best, best_cut


@inline
def _best_value(
    menu: Menu, tally: Tally, classes: Array, attribute: int, filled: int, node: _Node
) -> tuple[float, int]:
    weight, rows, impurity, _ = node
    luck, effect = math.log(filled) if filled > 2 else 0.0, menu.effects[attribute]
    best, best_code = _NO_TEST, 0
    for code in tally.filled[:filled]:
        if min(tally.by_bin[code], rows - tally.by_bin[code]) < menu.min_cases * effect - _TIE:
            continue
        equal = terms = 0.0
        for label in classes:
            held = tally.by_class[code, label] * menu.worth[label]
            equal += held
            terms += _x_log_x(held) + _x_log_x(tally.known[label] - held)
        evidence = (
            2 * (impurity + terms - _x_log_x(equal) - _x_log_x(weight - equal)) / effect - luck
        )
        if evidence > _TIE:
            score = math.sqrt(evidence)
            if score > best + _TIE or (score > best - _TIE and code < best_code):
                best, best_code = score, code
    # Of two values, "not the first" is better said as "the second".
    return best, -best_code if menu.value_counts[attribute] > 2 else 1
