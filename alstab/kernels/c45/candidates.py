"""Scores the one test that an attribute offers at a node, as C4.5 Release 8 does.

Exact ties are common at small nodes and C4.5's single-precision rounding decides them, so every
float32 here is deliberate.
"""

import math
from typing import Any

import numpy as np

from alstab.arrays import Array
from alstab.kernels.c45.cases import add_to_pair
from alstab.kernels.c45.impurity import (
    Scale,
    add_phi,
    log2,
    pair_impurity,
    phi,
    total_impurity,
    unrounded_impurity,
)
from alstab.kernels.c45.workspace import Counts, Rules
from alstab.kernels.compiling import inline
from alstab.trees.coding import UNKNOWN, Coded

TOLERANCE = 1e-3
SMALLEST_GAP = 1e-5
_LARGEST_MINIMUM_SIDE = 25.0
# Several times float32's relative error, per class summed.
_ROUNDING = 2.5e-7
_ZERO, _ONE = np.float32(0), np.float32(1)
_PENALTIES = np.array([np.inf, 0.0])  # by whether a cut may be chosen
_LOGARITHMS = np.array([-math.inf, *(math.log(count) / math.log(2) for count in range(1, 128))])


@inline
def set_unknown_aside(
    counts: Counts, scale: Scale, entries: Array, class_weights: Array
) -> tuple[Array, np.float32]:
    """Fill `counts.known`. Returns the entries with a known value, and the weight of the others."""
    unknown, first = _ZERO, 0
    while first < len(entries) and entries[first].code == UNKNOWN:
        unknown += entries[first].weight
        first += 1
    for label in scale.classes:
        counts.known[label] = class_weights[label] if first == 0 else _ZERO
    entries = entries[first:]
    if first:
        for index in range(len(entries)):
            counts.known[entries[index].label] += entries[index].weight
    return entries, unknown


@inline
def score_nominal(
    rules: Rules,
    counts: Counts,
    scale: Scale,
    entries: Array,
    weight: np.float32,
    unknown: np.float32,
    candidate: Any,
) -> bool:
    """Score one branch per value. False if that is not a candidate."""
    if len(entries) == 0 or entries[0].code == entries[len(entries) - 1].code:
        return False
    after, parts, part_terms = _ZERO, unknown, add_phi(scale, _ZERO, unknown)
    large_branches = index = 0
    while index < len(entries):
        code = entries[index].code
        for label in scale.classes:
            counts.left[label] = 0
        while index < len(entries) and entries[index].code == code:
            counts.left[entries[index].label] += entries[index].weight
            index += 1
        branch_weight = _ZERO
        for label in scale.classes:
            branch_weight += counts.left[label]
        large_branches += int(branch_weight >= rules.min_cases)
        after += total_impurity(scale, counts.left)
        parts += branch_weight
        part_terms = add_phi(scale, part_terms, branch_weight)
    known = weight - unknown
    before = np.float32(unrounded_impurity(scale, counts.known, known) / known)
    candidate.gain = (_ONE - unknown / weight) * (before - after / known)
    candidate.split = np.float32(phi(scale, parts) - part_terms) / weight
    return bool(large_branches >= 2 and candidate.gain > -TOLERANCE)


@inline
def score_numeric(
    data: Coded,
    rules: Rules,
    counts: Counts,
    scale: Scale,
    entries: Array,
    weight: np.float32,
    unknown: np.float32,
    candidate: Any,
) -> bool:
    """Score the best cut. False if none gains more than the choice of a threshold costs."""
    known = weight - unknown
    if known < 2 * rules.min_cases:
        return False
    levels = data.levels[data.first_level[candidate.attribute] :]
    side = minimum_side(known, data.class_count, rules.min_cases)
    cuts, least = _list_cuts(rules, counts, scale, entries, levels, known, side)
    if least == np.inf:
        return False
    before = total_impurity(scale, counts.known) / known
    known_share = _ONE - (_ONE - known / weight)
    cost = threshold_cost(rules, len(cuts), weight)
    slack = rounding_slack(scale, known)
    if known_share * (before - (least - slack) / known) <= cost:
        return False

    for label in scale.classes:
        counts.left[label], counts.right[label] = 0, counts.known[label]
    lower, moved = _ZERO, 0
    candidate.gain = 0
    for index in range(len(cuts)):
        if cuts[index].impurity > least + slack:
            continue
        lower = _move_left(counts, entries[moved : cuts[index].entry], lower)
        moved = cuts[index].entry
        after = total_impurity(scale, counts.left) + total_impurity(scale, counts.right)
        gain = known_share * (before - after / known) - cost
        if gain > candidate.gain:
            candidate.gain = gain
            candidate.split = binary_split(scale, unknown, lower, known - lower) / weight
            candidate.below, candidate.above = entries[moved - 1].code, entries[moved].code
    return bool(candidate.gain > 0)


@inline
def threshold_cost(rules: Rules, cut_count: int, weight: np.float32) -> np.float32:
    is_listed = cut_count < len(_LOGARITHMS)
    bits = _LOGARITHMS[np.uint64(cut_count)] if is_listed else log2(float(cut_count))
    return np.float32(rules.threshold_cost * bits / weight)


@inline
def rounding_slack(scale: Scale, known: np.float32) -> float:
    """Only a cut within this of the least impurity can win once it is rounded as C4.5 rounds."""
    return float(_ROUNDING * (len(scale.classes) + 8) * (phi(scale, known) + known))


@inline
def _move_left(counts: Counts, entries: Array, lower: np.float32) -> np.float32:
    """Move entries from `counts.right` to `counts.left`, and add their weight to `lower`."""
    if len(counts.left) == 2:
        left, right = (counts.left[0], counts.left[1]), (counts.right[0], counts.right[1])
        for index in range(len(entries)):
            label, weight = entries[index].label, entries[index].weight
            left = add_to_pair(left[0], left[1], label, weight)
            right = add_to_pair(right[0], right[1], label, -weight)
            lower += weight
        counts.left[0], counts.left[1] = left
        counts.right[0], counts.right[1] = right
        return lower
    for index in range(len(entries)):
        counts.left[entries[index].label] += entries[index].weight
        counts.right[entries[index].label] -= entries[index].weight
        lower += entries[index].weight
    return lower


@inline
def minimum_side(known: np.float32, class_count: int, min_cases: int) -> np.float32:
    side = np.float32(0.1 * known / class_count)
    if side <= min_cases:
        return np.float32(min_cases)
    return min(side, np.float32(_LARGEST_MINIMUM_SIDE))


@inline
def binary_split(
    scale: Scale, unknown: np.float32, lower: np.float32, upper: np.float32
) -> np.float32:
    terms = add_phi(scale, add_phi(scale, add_phi(scale, _ZERO, unknown), lower), upper)
    return np.float32(phi(scale, unknown + lower + upper) - terms)


@inline
def _list_cuts(
    rules: Rules,
    counts: Counts,
    scale: Scale,
    entries: Array,
    levels: Array,
    known: np.float32,
    side: np.float32,
) -> tuple[Array, float]:
    """The admissible cuts, each with the unrounded impurity that it leaves, and the least of those.

    Moving an entry changes one class's term, so a cut costs the same with 2 classes or 300.
    """
    terms = 0.0
    for label in scale.classes:
        counts.left[label] = 0
        counts.terms[label] = phi(scale, counts.known[label])
        terms += counts.terms[label]
    lower = first = second = _ZERO
    is_binary, all_first, all_second = len(counts.known) == 2, counts.known[0], counts.known[-1]
    most, min_cases = known - side, np.float32(rules.min_cases)
    count, least = 0, np.inf
    for index in range(len(entries) - 1):
        entry = entries[index]
        lower += entry.weight
        if lower > most:
            break
        if is_binary:
            first, second = add_to_pair(first, second, entry.label, entry.weight)
        else:
            left = counts.left[entry.label] + entry.weight
            term = phi(scale, left) + phi(scale, counts.known[entry.label] - left)
            terms += term - counts.terms[entry.label]
            counts.left[entry.label], counts.terms[entry.label] = left, term
        is_gap = levels[entry.code] < levels[entries[index + 1].code] - SMALLEST_GAP
        is_cut = is_gap & (lower >= side)
        # Unless it takes logarithms, scoring a place that is no cut costs less than a branch.
        if not scale.is_whole and not is_cut:
            continue
        upper = known - lower
        if is_binary:
            impurity = pair_impurity(scale, first, second, lower)
            impurity += pair_impurity(scale, all_first - first, all_second - second, upper)
        else:
            impurity = phi(scale, lower) + phi(scale, upper) - terms
        # A cut with too few cases on a side counts towards the cost, but cannot be chosen.
        impurity += _PENALTIES[np.uint8(is_cut & (min(lower, upper) >= min_cases))]
        cut = counts.cuts[np.uint32(count)]
        cut.entry, cut.impurity = index + 1, impurity
        count += is_cut
        least = min(least, impurity)
    return counts.cuts[:count], least
