"""Chooses the test of each node of a level."""

import math

from alstab.arrays import Array
from alstab.kernels.compiling import inline, kernel
from alstab.kernels.stable.cases import Level
from alstab.kernels.stable.menu import Menu
from alstab.kernels.stable.sides import best_sides
from alstab.kernels.stable.tally import NO_TEST, TIE, Tally, x_log_x

# Of the cases with a known value: weight, rows and impurity. Then the node's share of all rows,
# and how many of them are one witness.
_Node = tuple[float, float, float, float, float]
_ROUNDING = 1e-4


@kernel
def choose_tests(
    menu: Menu,
    tally: Tally,
    level: Level,
    wanted: Array,
    found: Array,
    nodes: Array,
    promises: Array,
    sides: Array,
) -> None:
    """Give tests to the `wanted` nodes, and update `promises`, which is (nodes, attributes).

    `found` has each one's scores and cuts by attribute. Where they are NaN, it gets them.
    For a risk tree, `sides` gets each node's branch for each bin, and its `errors` its luck.
    """
    cases, starts, counts, crowds, _ = level
    for turn, index in enumerate(wanted):
        class_count, weight = 0, 0.0
        for label in range(counts.shape[1]):
            if counts[index, label] > 0:
                tally.classes[class_count] = label
                class_count += 1
                weight += counts[index, label] * menu.worth[label]
        classes, own = tally.classes[:class_count], cases[starts[index] : starts[index + 1]]
        share, top, scores, cuts = weight / menu.total, NO_TEST, found[turn, 0], found[turn, 1]
        for attribute in range(len(menu.bins)):
            effect = 1 + crowds[index] * menu.ties[attribute]
            if math.isnan(scores[attribute]):
                score, cut = _best_test(
                    menu, tally, own, counts[index], classes, attribute, share, effect
                )
                scores[attribute], cuts[attribute] = score, cut
            top = max(top, scores[attribute])
        if top > NO_TEST:
            node = nodes[index]
            node.attribute = chosen = _choose(menu, scores, top, share, promises[index])
            node.cut, node.branches = int(cuts[chosen]), 2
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
    filled = _count(menu, tally, cases, classes, attribute)
    weight = rows = 0.0
    for label in classes:
        known = counts[label] - tally.by_class[0, label]
        rows += known
        tally.known[label], tally.left[label] = known * menu.worth[label], 0
        tally.terms[label] = x_log_x(tally.known[label])
        tally.inverses[label] = 1 / max(tally.known[label], 1e-30)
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
def _count(menu: Menu, tally: Tally, cases: Array, classes: Array, attribute: int) -> int:
    """Fill the tally, and say how many bins of known values have a case."""
    column, by_class, by_bin, filled = menu.bins[attribute], tally.by_class, tally.by_bin, 0
    room = max(menu.value_counts[attribute], menu.first[attribute + 1] - menu.first[attribute]) + 2
    if len(cases) < room * len(classes):
        for case in cases:
            place = column[case.row]
            if by_bin[place] == 0 and place != 0:
                tally.filled[filled] = place
                filled += 1
            by_bin[place] += case.weight
            by_class[place, case.label] += case.weight
        return filled
    for case in cases:  # at a large node this loop is most of the work, so it does nothing else
        by_class[column[case.row], case.label] += case.weight
    for code in range(room):
        for label in classes:
            by_bin[code] += by_class[code, label]
        if by_bin[code] != 0 and code != 0:
            tally.filled[filled] = code
            filled += 1
    return filled


@inline
def _most_evidence(tally: Tally, classes: Array, share: float) -> float:
    """A bound on G that needs no logarithm, with `share` of the weight on the left.

    It follows from ln(1 + t) <= t - t^2 / 2 + t^3 / 3.
    """
    spread = 1 / (share * (1 - share))
    a, b = spread * (1 - share), spread * share
    cubic, quartic, bound = (b * b - a * a) * (1 / 3), (a * a * a + b * b * b) * (2 / 3), _ROUNDING
    for label in classes:
        gap = tally.left[label] * tally.inverses[label] - share
        bound += tally.known[label] * gap * gap * (spread + gap * (cubic + gap * quartic))
    return float(bound)


@inline
def _best_threshold(
    menu: Menu, tally: Tally, classes: Array, attribute: int, filled: int, node: _Node
) -> tuple[float, int]:
    weight, rows, impurity, share, effect = node
    fineness = menu.fineness[menu.first[attribute] :]
    luck, inverse = math.log(filled - 1), 1 / weight
    best, best_cut, left, left_rows, place = NO_TEST, 0, 0.0, 0.0, 1
    while tally.by_bin[place] == 0:
        place += 1
    for _ in range(filled - 1):
        left_rows += tally.by_bin[place]
        for label in classes:
            moved = tally.by_class[place, label] * menu.worth[label]
            left += moved
            tally.left[label] += moved
            tally.terms[label] = math.nan if moved > 0 else tally.terms[label]  # until needed
        cut = place
        place += 1
        while tally.by_bin[place] == 0:  # every threshold up to the next case parts them alike
            cut = place if fineness[place - 1] < fineness[cut - 1] else cut
            place += 1
        price = share * menu.prices.fineness * fineness[cut - 1]
        needed = (max(best + price, 0.0) ** 2 + luck) * effect
        if _most_evidence(tally, classes, left * inverse) < needed:
            continue
        terms = 0.0
        for label in classes:
            if math.isnan(tally.terms[label]):
                held = tally.left[label]
                tally.terms[label] = x_log_x(held) + x_log_x(tally.known[label] - held)
            terms += tally.terms[label]
        evidence = 2 * (impurity + terms - x_log_x(left) - x_log_x(weight - left)) / effect - luck
        if evidence > TIE and min(left_rows, rows - left_rows) > menu.min_cases * effect - TIE:
            score = math.sqrt(evidence) - price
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
