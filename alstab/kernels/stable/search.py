"""The split search: finds the best test for each node of one level of a tree.

A test is a node's split condition, as in C4.5. G is its likelihood-ratio statistic, divided by its
design effect, less a correction for the number of tests tried. Its score is sqrt(G), whose standard
error is about 1 at a node of any size. Penalties that do not depend on the sample break near-ties.
A risk tree estimates the probability of one class, and may test for a subset of nominal values.
"""

import math
from typing import NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.kernels.compiling import inline, kernel
from alstab.trees.tree import LEAF, NODE

_NO_RISK_CLASS = -1
_NO_SCORE = -1e300
# Scores this close are equal but for rounding, and the earlier test wins.
_TIE = 1e-7
_BOUND_SLACK = 1e-4
# In a risk tree, unknown values take the less risky branch, unless the other raises G by this much.
_RISKY_SIDE_PENALTY = 4.0
# A nominal value's risk is shrunk towards its node's, by a prior with this many of the rarer class.
_PRIOR_COUNT = 3.0


class Penalties(NamedTuple):
    """The method's constants, which are the same for every table."""

    # A row is weighted by its class's size to this power, so that a rare class keeps its rules.
    class_size_power: float = -1 / 3

    # For the search, in units of sqrt(G). The first two are multiplied by the node's share of rows.
    column_order: float = 2.0  # times ln(the attribute's rank in the order of preference)
    fineness: float = 1.3  # times `ThresholdGrid.fineness`, to favour round thresholds
    ancestor_bonus: float = 3.0  # times how near the attribute came to the best at a node above

    min_score_ratio: float = 0.5  # an attribute with less than this share of the best score is out
    subset: float = 3.0  # in units of G, times ln(the number of sets of values of that size)

    # For pruning, in standard errors of the tree's count of errors.
    leaf: float = 0.08  # the cost of a leaf, added to the weight of one row of its class
    test: float = 3.0  # the cost of a test at depth 1, times the node's share of the rows
    depth_decay: float = 0.4  # multiplies `test` at each level further down
    clustering: float = 2.0  # scales the extra cost of a test when rows are clustered

    # For an update of an old tree.
    new_test: float = 0.15  # the cost of a new test, in standard errors of its node's errors
    rebuild: float = 1.0  # the cost of regrowing a subtree, times sqrt(share of old rules lost)


class SearchSpace(NamedTuple):
    """The binned training rows of one tree, and all else that is fixed while it grows."""

    bins: Array  # (attributes, rows); 0 is unknown
    first_threshold: Array  # (attributes + 1,), as in `ThresholdGrid`
    fineness: Array  # (thresholds,), as in `ThresholdGrid`
    cardinalities: Array  # (attributes,): the number of nominal values; 0 for a numeric attribute
    preference_ranks: Array  # (attributes,): the lower, the more it is preferred
    attribute_icc: Array  # (attributes,): its intraclass correlation; 0 if rows are independent
    class_factors: Array  # (classes,): multiplies the weight of each row of the class
    row_weights: Array  # (classes,): the weight of one row of the class, which a leaf costs
    total_weight: float
    min_cases: float
    prunes: bool
    penalties: Penalties
    # The positive class of a risk tree, whose tests send unknown values down one branch.
    risk_class: int = _NO_RISK_CLASS


class Level(NamedTuple):
    """The training cases at the nodes of one depth. A case is a row, or a fraction of one.

    In clustered rows, a test's design effect is 1 + (m - 1) * class ICC * attribute ICC, where m is
    the size of a cluster at the node and ICC is the intraclass correlation (Moulton, 1986).
    """

    cases: Array  # records of `builder.CASE`, node after node
    starts: Array  # (nodes + 1,): where each node's cases start
    counts: Array  # (nodes, classes): their weight
    cluster_inflation: Array  # (nodes,): (m - 1) * class ICC
    path_hashes: Array  # (nodes,): a hash of the tests above the node

    def design_effects(self, space: SearchSpace, nodes: Array) -> Array:
        """Return the design effect of the test of each of the level's `nodes`."""
        icc = space.attribute_icc[nodes["attribute"].clip(0)]
        effects: Array = 1 + self.cluster_inflation * icc
        return effects


class Splits(NamedTuple):
    """The tests of the nodes of one level. Only a risk tree fills the last two arrays."""

    nodes: Array  # (nodes,) of NODE, whose `cut` is a bin number
    sides: Array  # (nodes, bins): the branch that each bin takes
    set_corrections: Array  # (nodes,): the correction to G for the number of subsets tried


class Histogram(NamedTuple):
    """Scratch memory for one attribute at one node. The first two are all zero between uses."""

    by_class: Array  # (bins, classes): the weight of the cases, without the class factors
    by_bin: Array  # (bins,): the same, summed over the classes
    filled: Array  # (bins,): a list of the bins of known values that have a case
    classes: Array  # (classes,): a list of those at the node
    known: Array  # (classes,): the weight with a known value, times the class factor
    inverse_known: Array  # (classes,)
    left: Array  # (classes,): the part of `known` in the first branch
    entropy_terms: Array  # (classes,): x ln x of `left`, plus that of the rest; NaN if stale
    sort_keys: Array  # (bins,)
    sides: Array  # (attributes, bins): as in `Splits`, for each attribute's best test
    set_corrections: Array  # (attributes,): likewise


class _AttributeStats(NamedTuple):
    """One attribute at one node, once its cases are counted into the `Histogram`."""

    attribute: int
    classes: Array  # those at the node
    filled: int  # how many bins of known values have a case
    share: float  # the node's, of all the rows
    design_effect: float
    weight: float  # of the cases with a known value, times the class factors
    size: float  # the same without the factors, as `min_cases` counts
    impurity: float  # their entropy times `weight`


def allocate_histogram(space: SearchSpace) -> Histogram:
    """Return scratch memory that is large enough for every attribute."""
    bins = (
        max(space.cardinalities.max(initial=0), np.diff(space.first_threshold).max(initial=0)) + 2
    )
    attributes, classes = len(space.bins), len(space.class_factors)
    return Histogram(
        by_class=np.zeros((bins, classes)),
        by_bin=np.zeros(bins),
        filled=np.zeros(bins, dtype=np.int64),
        classes=np.zeros(classes, dtype=np.int64),
        known=np.zeros(classes),
        inverse_known=np.zeros(classes),
        left=np.zeros(classes),
        entropy_terms=np.zeros(classes),
        sort_keys=np.zeros(bins),
        sides=np.zeros((attributes, 0 if space.risk_class == _NO_RISK_CLASS else bins), np.uint8),
        set_corrections=np.zeros(attributes),
    )


def find_splits(
    space: SearchSpace,
    histogram: Histogram,
    level: Level,
    is_open: Array,
    ancestor_scores: Array,
    cache: dict[int, Array] | None = None,
) -> Splits:
    """Choose a test for each node that `is_open`. Any other node, or one with no test, is a leaf.

    `ancestor_scores` is (nodes, attributes): how near each attribute has come to the best score at
    a node above, from 0 to 1. It is updated in place, for the nodes' children to inherit. `cache`
    keeps each node's scores by the hash of its path, for a later tree that reaches the same node.
    """
    count, open_nodes = len(level.counts), np.flatnonzero(is_open)
    sides = np.zeros((count, histogram.sides.shape[1]), np.uint8)
    splits = Splits(np.zeros(count, dtype=NODE), sides, np.zeros(count))
    splits.nodes["attribute"] = LEAF
    scores_and_cuts = np.full((len(open_nodes), 2, len(space.bins)), np.nan)
    if cache is not None:  # a new entry is a view of this array, so the search fills both
        for slot, path in enumerate(level.path_hashes[open_nodes].tolist()):
            scores_and_cuts[slot] = cache.setdefault(path, scores_and_cuts[slot])
    _search_level(space, histogram, level, open_nodes, scores_and_cuts, ancestor_scores, splits)
    return splits


@kernel
def _search_level(
    space: SearchSpace,
    histogram: Histogram,
    level: Level,
    open_nodes: Array,
    scores_and_cuts: Array,
    ancestor_scores: Array,
    splits: Splits,
) -> None:
    """Fill `splits`, and the NaNs of `scores_and_cuts`, which is (open nodes, 2, attributes)."""
    for slot, index in enumerate(open_nodes):
        counts, class_count, weight = level.counts[index], 0, 0.0
        for label in range(len(counts)):
            if counts[label] > 0:
                histogram.classes[class_count] = label
                class_count += 1
                weight += counts[label] * space.class_factors[label]
        classes, share = histogram.classes[:class_count], weight / space.total_weight
        cases = level.cases[level.starts[index] : level.starts[index + 1]]
        scores, cuts, top = scores_and_cuts[slot, 0], scores_and_cuts[slot, 1], _NO_SCORE
        for attribute in range(len(space.bins)):
            if math.isnan(scores[attribute]):
                effect = 1 + level.cluster_inflation[index] * space.attribute_icc[attribute]
                filled = _fill_histogram(space, histogram, cases, classes, attribute)
                known, size, impurity = _sum_known(space, histogram, counts, classes)
                stats = _AttributeStats(
                    attribute, classes, filled, share, effect, known, size, impurity
                )
                scores[attribute], cuts[attribute] = _best_test(space, histogram, stats, counts)
            top = max(top, scores[attribute])
        if top > _NO_SCORE:
            chosen = _choose_attribute(space, scores, top, share, ancestor_scores[index])
            node = splits.nodes[index]
            node.attribute, node.cut, node.branches = chosen, int(cuts[chosen]), 2
            splits.set_corrections[index] = histogram.set_corrections[chosen]
            for code in range(splits.sides.shape[1]):
                splits.sides[index, code] = histogram.sides[chosen, code]


@inline
def _choose_attribute(
    space: SearchSpace, scores: Array, top: float, share: float, ancestor_scores: Array
) -> int:
    """Return the attribute with the best penalised score, and update `ancestor_scores`."""
    penalties, ranks = space.penalties, space.preference_ranks
    best, chosen = _NO_SCORE, 0
    for attribute in range(len(scores)):
        score = scores[attribute]
        if score >= min(top, penalties.min_score_ratio * top):
            score += penalties.ancestor_bonus * ancestor_scores[attribute]
            score -= penalties.column_order * share * math.log(ranks[attribute])
            if score > best + _TIE or (score > best - _TIE and ranks[attribute] < ranks[chosen]):
                best, chosen = score, attribute
        # Adding 2 shrinks the bonus that comes from a node where even the best score is low.
        relative_score = scores[attribute] / (max(top, 0.0) + 2)
        ancestor_scores[attribute] = max(ancestor_scores[attribute], relative_score)
    return chosen


@inline
def _best_test(
    space: SearchSpace, histogram: Histogram, stats: _AttributeStats, counts: Array
) -> tuple[float, int]:
    """Return the score and the cut of one attribute's best test, and clear the histogram."""
    if space.risk_class != _NO_RISK_CLASS:
        best = _best_risk_test(space, histogram, stats, counts)
    elif stats.filled < 2:
        best = _NO_SCORE, 0
    elif space.cardinalities[stats.attribute]:
        best = _best_value(space, histogram, stats)
    else:
        best = _best_threshold(space, histogram, stats)
    histogram.filled[stats.filled] = 0  # the bin of unknown values is cleared too
    for code in histogram.filled[: stats.filled + 1]:
        histogram.by_bin[code] = 0
        for label in stats.classes:
            histogram.by_class[code, label] = 0
    return best


@inline
def _fill_histogram(
    space: SearchSpace, histogram: Histogram, cases: Array, classes: Array, attribute: int
) -> int:
    """Count the cases by bin and class. Return how many bins of known values have a case."""
    bins, by_class, by_bin = space.bins[attribute], histogram.by_class, histogram.by_bin
    threshold_count = space.first_threshold[attribute + 1] - space.first_threshold[attribute]
    bin_count, filled = max(space.cardinalities[attribute], threshold_count) + 2, 0
    if len(cases) < bin_count * len(classes):
        for case in cases:
            case_bin = bins[case.row]
            if by_bin[case_bin] == 0 and case_bin != 0:
                histogram.filled[filled] = case_bin
                filled += 1
            by_bin[case_bin] += case.weight
            by_class[case_bin, case.label] += case.weight
        return filled
    for case in cases:  # at a large node this loop is most of the work, so it does nothing else
        by_class[bins[case.row], case.label] += case.weight
    for code in range(bin_count):
        for label in classes:
            by_bin[code] += by_class[code, label]
        if by_bin[code] != 0 and code != 0:
            histogram.filled[filled] = code
            filled += 1
    return filled


@inline
def _sum_known(
    space: SearchSpace, histogram: Histogram, counts: Array, classes: Array
) -> tuple[float, float, float]:
    """Empty the first branch. Return the weight, size and impurity of cases with a known value."""
    weight = size = 0.0
    for label in classes:
        known = counts[label] - histogram.by_class[0, label]
        size += known
        histogram.known[label], histogram.left[label] = known * space.class_factors[label], 0
        histogram.entropy_terms[label] = _x_log_x(histogram.known[label])
        histogram.inverse_known[label] = 1 / max(histogram.known[label], 1e-30)
        weight += histogram.known[label]
    impurity = _x_log_x(weight)
    for label in classes:
        impurity -= histogram.entropy_terms[label]
    return weight, size, impurity


@inline
def _x_log_x(x: float) -> float:
    return x * math.log(x) if x > 1e-12 else 0.0


@inline
def _likelihood_ratio(stats: _AttributeStats, entropy_terms: float, left: float) -> float:
    """Return the uncorrected G of a test whose first branch has the weight `left`."""
    return 2 * (stats.impurity + entropy_terms - _x_log_x(left) - _x_log_x(stats.weight - left))


@inline
def _likelihood_ratio_bound(histogram: Histogram, classes: Array, left_share: float) -> float:
    """Return an upper bound on the uncorrected G that needs no logarithm.

    It follows from ln(1 + t) <= t - t^2 / 2 + t^3 / 3.
    """
    quadratic = 1 / (left_share * (1 - left_share))
    a, b = quadratic * (1 - left_share), quadratic * left_share
    cubic, quartic = (b * b - a * a) * (1 / 3), (a * a * a + b * b * b) * (2 / 3)
    bound = _BOUND_SLACK
    for label in classes:
        gap = histogram.left[label] * histogram.inverse_known[label] - left_share
        bound += histogram.known[label] * gap * gap * (quadratic + gap * (cubic + gap * quartic))
    return float(bound)


@inline
def _best_threshold(
    space: SearchSpace, histogram: Histogram, stats: _AttributeStats
) -> tuple[float, int]:
    """Return the best score of a test `<=`, and the last bin of its first branch."""
    classes, filled, design_effect = stats.classes, stats.filled, stats.design_effect
    fineness = space.fineness[space.first_threshold[stats.attribute] :]
    by_bin, terms = histogram.by_bin, histogram.entropy_terms
    correction, inverse_weight = math.log(filled - 1), 1 / stats.weight
    min_size = space.min_cases * design_effect - _TIE
    best, best_cut, left, left_size, code = _NO_SCORE, 0, 0.0, 0.0, 1
    while by_bin[code] == 0:
        code += 1
    for _ in range(filled - 1):
        left_size += by_bin[code]
        for label in classes:
            moved = histogram.by_class[code, label] * space.class_factors[label]
            left += moved
            histogram.left[label] += moved
            terms[label] = math.nan if moved > 0 else terms[label]
        cut = code
        code += 1
        while by_bin[code] == 0:  # these thresholds all split the cases alike: take the roundest
            cut = code if fineness[code - 1] < fineness[cut - 1] else cut
            code += 1
        penalty = stats.share * space.penalties.fineness * fineness[cut - 1]
        needed = (max(best + penalty, 0.0) ** 2 + correction) * design_effect
        if _likelihood_ratio_bound(histogram, classes, left * inverse_weight) < needed:
            continue
        term_sum = 0.0
        for label in classes:
            if math.isnan(terms[label]):
                in_left = histogram.left[label]
                terms[label] = _x_log_x(in_left) + _x_log_x(histogram.known[label] - in_left)
            term_sum += terms[label]
        statistic = _likelihood_ratio(stats, term_sum, left) / design_effect - correction
        if statistic > _TIE and min(left_size, stats.size - left_size) > min_size:
            score = math.sqrt(statistic) - penalty
            if score > best + _TIE:
                best, best_cut = score, cut
    return best, best_cut


@inline
def _best_value(
    space: SearchSpace, histogram: Histogram, stats: _AttributeStats
) -> tuple[float, int]:
    """Return the best score of a test `=` against `!=`, and its cut: the value's code, negated."""
    classes, filled, design_effect = stats.classes, stats.filled, stats.design_effect
    correction = math.log(filled) if filled > 2 else 0.0
    min_size = space.min_cases * design_effect - _TIE
    best, best_code = _NO_SCORE, 0
    for code in histogram.filled[:filled]:
        if min(histogram.by_bin[code], stats.size - histogram.by_bin[code]) < min_size:
            continue
        left = term_sum = 0.0
        for label in classes:
            in_left = histogram.by_class[code, label] * space.class_factors[label]
            left += in_left
            term_sum += _x_log_x(in_left) + _x_log_x(histogram.known[label] - in_left)
        statistic = _likelihood_ratio(stats, term_sum, left) / design_effect - correction
        if statistic > _TIE:
            score = math.sqrt(statistic)
            if score > best + _TIE or (score > best - _TIE and code < best_code):
                best, best_code = score, code
    # An attribute of two values gets a branch for each, which reads better than `!=`.
    return best, -best_code if space.cardinalities[stats.attribute] > 2 else 1


@inline
def _best_risk_test(
    space: SearchSpace, histogram: Histogram, stats: _AttributeStats, counts: Array
) -> tuple[float, int]:
    """Return the best score of a threshold or a subset, and the last bin of its first branch.

    Both are a cut in an order of the bins: numbers ascend, and nominal values go by their risk.
    The branch of each bin, and that of unknown values, are left in `histogram.sides`.
    """
    attribute, filled, design_effect = stats.attribute, stats.filled, stats.design_effect
    order, by_bin = histogram.filled[:filled], histogram.by_bin
    by_class, risk_class = histogram.by_class, space.risk_class
    size, positives = counts[0] + counts[1], counts[risk_class]
    unknown, unknown_positives = by_bin[0], by_class[0, risk_class]
    is_nominal = space.cardinalities[attribute] > 0
    if is_nominal:
        _sort_by_risk(histogram, order, risk_class, positives / size, design_effect)
    else:
        _list_ascending(by_bin, order)
    fineness = space.fineness[space.first_threshold[attribute] :]
    impurity, min_size = _binary_impurity(size, positives), space.min_cases - _TIE
    best, best_count, best_cut, best_side = _NO_SCORE, 0, 0, 0
    left = left_positives = log_set_count = 0.0
    for count in range(1, filled + (unknown > 0)):
        cut = order[count - 1]
        left, left_positives = left + by_bin[cut], left_positives + by_class[cut, risk_class]
        correction = penalty = 0.0
        if count == filled:  # the second branch has the unknown values alone
            cut = 0
        elif is_nominal:
            log_set_count += math.log((filled - count + 1) / count)
            correction = space.penalties.subset * log_set_count if filled > 2 else 0.0
        else:
            for code in range(cut + 1, order[count]):  # these thresholds split the cases alike
                cut = code if fineness[code - 1] < fineness[cut - 1] else cut
            correction, penalty = math.log(filled - 1), space.penalties.fineness * fineness[cut - 1]
        is_left_safer = left_positives * (size - unknown) <= (positives - unknown_positives) * left
        default_side = int(count == filled or not is_left_safer)
        for is_switched in range(1 + (unknown > 0 and count < filled)):
            side = default_side ^ is_switched
            first = left + unknown * (1 - side)
            first_positives = left_positives + unknown_positives * (1 - side)
            gain = impurity - _binary_impurity(first, first_positives)
            gain -= _binary_impurity(size - first, positives - first_positives)
            statistic = 2 * gain / design_effect - correction - is_switched * _RISKY_SIDE_PENALTY
            if statistic > _TIE and min(first, size - first) > min_size:
                score = math.sqrt(statistic) - stats.share * penalty
                if score > best + _TIE:
                    best, best_count, best_cut, best_side = score, count, cut, side
                    histogram.set_corrections[attribute] = correction * is_nominal
    if best > _NO_SCORE:
        _write_sides(histogram.sides[attribute], order, is_nominal, best_count, best_cut, best_side)
    return best, best_cut


@inline
def _binary_impurity(size: float, positives: float) -> float:
    return _x_log_x(size) - _x_log_x(positives) - _x_log_x(size - positives)


@inline
def _list_ascending(by_bin: Array, order: Array) -> None:
    """Fill `order` with the bins of known values that have a case."""
    code = 0
    for slot in range(len(order)):
        code += 1
        while by_bin[code] == 0:
            code += 1
        order[slot] = code


@inline
def _sort_by_risk(
    histogram: Histogram, order: Array, risk_class: int, node_risk: float, design_effect: float
) -> None:
    """Sort the bins in `order` by their shrunk risk, and those that tie by their code."""
    prior = _PRIOR_COUNT * design_effect / min(node_risk, 1 - node_risk)
    keys = histogram.sort_keys
    for code in order:
        positives = histogram.by_class[code, risk_class] + prior * node_risk
        risk = positives / (histogram.by_bin[code] + prior)
        keys[code] = math.floor(risk * 1e9) + code / len(keys)
    gap = len(order)
    while gap > 1:  # Shell's sort, since a kernel cannot allocate
        gap = gap // 3 + 1
        for start in range(gap, len(order)):
            code, slot = order[start], start
            while slot >= gap and keys[order[slot - gap]] > keys[code]:
                order[slot] = order[slot - gap]
                slot -= gap
            order[slot] = code


@inline
def _write_sides(
    sides: Array, order: Array, is_nominal: bool, count: int, cut: int, unknown_side: int
) -> None:
    """Fill `sides` with each bin's branch, for the test that cuts `order` after `count` bins.

    Rules list the first branch's values, so it gets the smaller subset, or in a tie the riskier.
    """
    if is_nominal:
        is_swapped = 2 * count >= len(order)
        sides[:] = 1
        for code in order[count:] if is_swapped else order[:count]:
            sides[code] = 0
        sides[0] = unknown_side ^ is_swapped
    else:
        for code in range(len(sides)):
            sides[code] = 0 < cut < code
        sides[0] = unknown_side
