"""Chooses the test of each node of a level."""

import math

from alstab.arrays import Array
from alstab.kernels.compiling import inline, kernel
from alstab.kernels.stable.menu import Menu
from alstab.kernels.stable.sides import best_sides
from alstab.kernels.stable.tally import NO_TEST, TIE, Tally, x_log_x

# Of the cases with a known value: weight, rows and impurity. Then the node's share of all rows,
# and how many of them are one witness.
_Node = tuple[float, float, float, float, float]


@kernel
def choose_tests(
    menu: Menu,
    tally: Tally,
    cases: Array,
    starts: Array,
    counts: Array,
    crowds: Array,
    wanted: Array,
    nodes: Array,
    promises: Array,
    sides: Array,
) -> None:
    """Give tests to the `wanted` nodes, and update `promises`, which is (nodes, attributes).

    For a risk tree, `sides` gets each node's branch for each bin, and its `errors` its luck.
    """
    for index in wanted:
        class_count, weight = 0, 0.0
        for label in range(counts.shape[1]):
            if counts[index, label] > 0:
                tally.classes[class_count] = label
                class_count += 1
                weight += counts[index, label] * menu.worth[label]
        classes, own = tally.classes[:class_count], cases[starts[index] : starts[index + 1]]
        share, top = weight / menu.total, NO_TEST
        for attribute in range(len(menu.bins)):
            effect = 1 + crowds[index] * menu.ties[attribute]
            score, cut = _best_test(
                menu, tally, own, counts[index], classes, attribute, share, effect
            )
            tally.scores[attribute], tally.cuts[attribute] = score, cut
            top = max(top, score)
        if top > NO_TEST:
            node = nodes[index]
            node.attribute = chosen = _choose(menu, tally.scores, top, share, promises[index])
            node.cut, node.branches = tally.cuts[chosen], 2
            node.errors = tally.lucks[chosen]
            for place in range(sides.shape[1]):
                sides[index, place] = tally.sides[chosen, place]


@inline
def _choose(menu: Menu, scores: Array, top: float, share: float, promises: Array) -> int:
    prices, best, chosen = menu.prices, NO_TEST, 0
    for attribute in range(len(scores)):
        score = scores[attribute]
        if score >= min(top, prices.contention * top):
            score += prices.promise * promises[attribute]
            score -= prices.order * share * math.log(menu.places[attribute])
            if score > best + TIE or (
                score > best - TIE and menu.places[attribute] < menu.places[chosen]
            ):
                best, chosen = score, attribute
        # The 2 keeps the winner at a node with little evidence from counting for much.
        promises[attribute] = max(promises[attribute], scores[attribute] / (max(top, 0.0) + 2))
    return chosen


@inline
def _best_test(
    menu: Menu,
    tally: Tally,
    cases: Array,
    counts: Array,
    classes: Array,
    attribute: int,
    share: float,
    effect: float,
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
        tally.terms[label] = x_log_x(tally.known[label])
        weight += tally.known[label]
    impurity = x_log_x(weight)
    for label in classes:
        impurity -= tally.terms[label]
    node = weight, rows, impurity, share, effect
    if menu.ranks >= 0:
        best = best_sides(menu, tally, counts, attribute, filled, share, effect)
    elif filled < 2:
        best = NO_TEST, 0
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
    weight, rows, impurity, share, effect = node
    fineness = menu.fineness[menu.first[attribute] :]
    luck = math.log(filled - 1)
    best, best_cut, left, left_rows, place = NO_TEST, 0, 0.0, 0.0, 1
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
                tally.terms[label] = x_log_x(held) + x_log_x(tally.known[label] - held)
            terms += tally.terms[label]
        cut = place
        place += 1
        while tally.by_bin[place] == 0:  # every threshold up to the next case parts them alike
            cut = place if fineness[place - 1] < fineness[cut - 1] else cut
            place += 1
        evidence = 2 * (impurity + terms - x_log_x(left) - x_log_x(weight - left)) / effect - luck
        if evidence > TIE and min(left_rows, rows - left_rows) > menu.min_cases * effect - TIE:
            score = math.sqrt(evidence) - share * menu.prices.fineness * fineness[cut - 1]
            if score > best + TIE:
                best, best_cut = score, cut
    return best, best_cut


@inline
def _best_value(
    menu: Menu, tally: Tally, classes: Array, attribute: int, filled: int, node: _Node
) -> tuple[float, int]:
    weight, rows, impurity, _, effect = node
    luck = math.log(filled) if filled > 2 else 0.0
    best, best_code = NO_TEST, 0
    for code in tally.filled[:filled]:
        if min(tally.by_bin[code], rows - tally.by_bin[code]) < menu.min_cases * effect - TIE:
            continue
        equal = terms = 0.0
        for label in classes:
            held = tally.by_class[code, label] * menu.worth[label]
            equal += held
            terms += x_log_x(held) + x_log_x(tally.known[label] - held)
        evidence = 2 * (impurity + terms - x_log_x(equal) - x_log_x(weight - equal)) / effect - luck
        if evidence > TIE:
            score = math.sqrt(evidence)
            if score > best + TIE or (score > best - TIE and code < best_code):
                best, best_code = score, code
    # Of two values, "not the first" is better said as "the second".
    return best, -best_code if menu.value_counts[attribute] > 2 else 1
