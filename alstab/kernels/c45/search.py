"""C4.5's split search on any data: counts a node's cases, scores its tests, and chooses one.

An attribute with few values is counted into a table, and any other has its cases sorted. Either way
gives a list of *entries*, each a weight of one class at one value, in order of value.

Exact ties are common at small nodes and C4.5's single-precision rounding decides them, so every
float32 here is deliberate.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.kernels.c45.workspace import (
    CELLS_PER_CASE,
    RADIX_BITS,
    KernelOptions,
    SearchMemory,
    Workspace,
    add_to_pair,
)
from alstab.kernels.compiling import called, inline, kernel
from alstab.trees.coding import UNKNOWN, Coded

NO_NODE = NO_TEST = -1
TOLERANCE = 1e-3
SMALLEST_GAP = 1e-5  # C4.5 never cuts between values that are closer
_MAX_MIN_BRANCH = 25.0
_MANY_VALUES_PER_ROW = 0.3
_RANK_SORT_UP_TO = 12
# Several times float32's relative error, per class summed.
_ROUNDING = 2.5e-7
_ZERO, _ONE = np.float32(0), np.float32(1)
_EXCLUSIONS = np.array([np.inf, 0.0])  # added to an impurity, by whether its cut may be chosen
_LN_2 = math.log(2)
_LOG2 = np.array([-math.inf, *(math.log(count) / _LN_2 for count in range(1, 128))])


class NodeCriterion(NamedTuple):
    """What all the tests of one node are scored by."""

    is_dkm: bool  # or else entropy
    min_cases: int
    threshold_cost: float
    is_whole: bool  # every weight is a whole number, so `x_log_x` applies
    x_log_x: Array
    classes: Array  # those present, since the others would only add zeros
    class_weights: Array
    weight: np.float32


@inline
def node_criterion(
    data: Coded, options: KernelOptions, work: Workspace, node: int
) -> NodeCriterion:
    present = 0
    for label in range(data.class_count):
        if work.class_weights[node, label] > 0:
            work.classes[present] = label
            present += 1
    is_whole = True
    if data.has_unknown or options.has_fractions:
        for index in range(work.spans[node].start, work.spans[node].end):
            is_whole &= work.cases[index].weight == np.floor(work.cases[index].weight)
    return NodeCriterion(
        options.is_dkm,
        options.min_cases,
        options.threshold_cost,
        is_whole,
        work.x_log_x,
        work.classes[:present],
        work.class_weights[node],
        work.nodes[node].weight,
    )


@called
def score_attributes(
    data: Coded,
    memory: SearchMemory,
    criterion: NodeCriterion,
    cases: Array,
    attributes: Array,
    tests: Array,
) -> int:
    """Fill `tests` with the candidates that these attributes offer, and return their number."""
    found = 0
    for attribute in attributes:
        if _is_tabled(data, memory, attribute, cases, criterion.is_whole):
            count = _entries_from_table(data, memory, attribute, criterion.classes)
        else:
            count = _entries_from_cases(data, memory, attribute, cases)
        entries, unknown = _set_unknown_aside(memory, criterion, memory.entries[:count])
        test = tests[found]
        test.attribute = attribute
        if data.is_nominal[attribute]:
            found += _score_nominal(memory, criterion, entries, unknown, test)
        else:
            levels = data.levels[data.first_level[attribute] :]
            found += _score_numeric(memory, criterion, entries, levels, unknown, test)
    return found


# Impurity


@inline
def _log2(x: float) -> float:
    return math.log(x) / _LN_2


@kernel
def fill_x_log_x(table: Array) -> None:
    """Set each `table[x]` to x log2 x."""
    for x in range(1, len(table)):
        table[x] = x * _log2(float(x))


@inline
def x_log2_x(criterion: NodeCriterion, weight: np.float32) -> float:
    """Return x log2 x of a weight, from the table if all weights are whole."""
    if criterion.is_whole:
        return float(criterion.x_log_x[np.uint32(np.int64(weight))])
    return float(np.float64(weight) * _log2(np.float64(weight))) if weight > 0 else 0.0


@inline
def dkm(first: np.float32, second: np.float32) -> float:
    """Return the total weight of two classes times sqrt(2ab), where a and b are their shares."""
    return math.sqrt(max(2.0 * np.float64(first) * np.float64(second), 0.0))


@inline
def _pair_impurity(
    criterion: NodeCriterion, first: np.float32, second: np.float32, total: np.float32
) -> float:
    """Return impurity times weight for two classes, in double precision."""
    if criterion.is_dkm:
        return dkm(first, second)
    return x_log2_x(criterion, total) - x_log2_x(criterion, first) - x_log2_x(criterion, second)


@inline
def _add_x_log2_x(criterion: NodeCriterion, running: np.float32, weight: np.float32) -> np.float32:
    return np.float32(running + x_log2_x(criterion, weight))


@inline
def total_impurity(criterion: NodeCriterion, class_weights: Array) -> np.float32:
    """Return impurity times weight, rounded at each step as C4.5 rounds it."""
    if criterion.is_dkm:
        return np.float32(dkm(class_weights[0], class_weights[1]))
    total = running = np.float32(0)
    for label in criterion.classes:
        total += class_weights[label]
        running = _add_x_log2_x(criterion, running, class_weights[label])
    return np.float32(x_log2_x(criterion, total) - running)


@inline
def unrounded_impurity(criterion: NodeCriterion, class_weights: Array, total: np.float32) -> float:
    """Return impurity times weight, in double precision."""
    if criterion.is_dkm:
        return dkm(class_weights[0], class_weights[1])
    terms = 0.0
    for label in criterion.classes:
        terms += x_log2_x(criterion, class_weights[label])
    return x_log2_x(criterion, total) - terms


# Counting a node's cases by value and class


@inline
def code_count(data: Coded, attribute: int) -> int:
    """Return the number of an attribute's codes, with that for unknown."""
    count: int = data.first_level[attribute + 1] - data.first_level[attribute]
    return count


@called
def fill_tables(
    data: Coded,
    work: Workspace,
    memory: SearchMemory,
    criterion: NodeCriterion,
    node: int,
    parent: int,
    attributes: Array,
) -> None:
    """Count a node's cases into the tables, or else subtract its siblings from its `parent`'s."""
    span, count = work.spans[node], 0
    cases = work.cases[span.start : span.end]
    for attribute in attributes:
        if _is_tabled(data, memory, attribute, cases, criterion.is_whole):
            memory.tabled[count].attribute = attribute
            memory.tabled[count].start = memory.table_start[attribute]
            count += 1
    tabled = memory.tabled[:count]
    if parent == NO_NODE:
        for label in criterion.classes:
            for one in tabled:
                memory.table[label][one.start :][: code_count(data, one.attribute)] = 0
        _count_cases(data, memory, tabled, cases, 1.0)
    else:
        _count_cases(data, memory, tabled, work.cases[work.spans[parent].start : span.start], -1.0)
        _count_cases(data, memory, tabled, work.cases[span.end : work.spans[parent].end], -1.0)


@inline
def _is_tabled(
    data: Coded, memory: SearchMemory, attribute: int, cases: Array, is_whole: bool
) -> bool:
    """Return whether the attribute is counted into a table at a node with these cases."""
    # C4.5 adds up fractional weights case by case along a numeric attribute, and the last bit of
    # those sums can decide a test.
    return bool(
        memory.table_start[attribute] >= 0
        and code_count(data, attribute) * data.class_count <= CELLS_PER_CASE * len(cases)
        and (is_whole or data.is_nominal[attribute])
    )


@inline
def _count_cases(
    data: Coded, memory: SearchMemory, tabled: Array, cases: Array, sign: float
) -> None:
    """Add the cases to the tables, or with sign -1 take them out."""
    if len(tabled) == 0:
        return
    for index in range(len(cases)):
        case = cases[index]
        codes, of_class = data.codes[case.row], memory.table[data.labels[case.row]]
        weight = case.weight * np.float32(sign)
        for slot in range(len(tabled)):
            of_class[tabled[slot].start + codes[tabled[slot].attribute]] += weight


@inline
def _entries_from_table(data: Coded, memory: SearchMemory, attribute: int, classes: Array) -> int:
    """Fill `memory.entries` from the attribute's table, and return their number."""
    start, count = memory.table_start[attribute], 0
    columns = range(np.uint32(start), np.uint32(start + code_count(data, attribute)))
    if len(classes) == 2:  # unrolled, since a loop of two costs more than its body
        first, second = memory.table[classes[0]], memory.table[classes[1]]
        labels = classes[0], classes[1]
        for column in columns:
            count = _add_entry(memory, count, column - start, labels[0], first[column])
            count = _add_entry(memory, count, column - start, labels[1], second[column])
        return count
    for column in columns:
        for label in classes:
            count = _add_entry(memory, count, column - start, label, memory.table[label, column])
    return count


@inline
def _add_entry(memory: SearchMemory, count: int, code: int, label: int, weight: np.float32) -> int:
    # Written even if empty, then overwritten: a branch here is rarely predicted.
    entry = memory.entries[np.uint32(count)]
    entry.code, entry.label, entry.weight = code, label, weight
    return count + int(weight > 0)


@inline
def _entries_from_cases(data: Coded, memory: SearchMemory, attribute: int, cases: Array) -> int:
    """Fill `memory.entries` with one entry per case, sorted, and return their number."""
    codes = code_count(data, attribute)
    bits = _bit_length(max(codes - 1, 1))
    # Digits are sized to the node, so that a small one does not sweep many buckets.
    widest = min(_bit_length(len(cases)) + 2, RADIX_BITS)
    passes = 1 if len(cases) <= _RANK_SORT_UP_TO else (bits + widest - 1) // widest
    source, target = memory.entries[: len(cases)], memory.spare_entries[: len(cases)]
    if passes % 2:
        source, target = target, source
    values = data.codes[:, attribute]
    for index in range(len(cases)):
        entry, case = source[index], cases[index]
        entry.code, entry.label, entry.weight = values[case.row], data.labels[case.row], case.weight
    if len(cases) <= _RANK_SORT_UP_TO:
        _rank_sort(source, target)
        return len(cases)
    width = (bits + passes - 1) // passes
    for digit in range(passes):
        _radix_pass(source, target, memory.buckets[: min(1 << width, codes)], digit * width, width)
        source, target = target, source
    return len(cases)


@inline
def _bit_length(number: int) -> int:
    length = 0
    while number >> length:
        length += 1
    return length


@inline
def _rank_sort(source: Array, target: Array) -> None:
    """Sort a few entries by code. This is quadratic, but has no branch to mispredict."""
    for index in range(len(source)):
        code, rank = source[index].code, 0
        for other in range(len(source)):
            rank += source[other].code < code + (other < index)
        target[np.uint32(rank)] = source[index]


@inline
def _radix_pass(source: Array, target: Array, buckets: Array, shift: int, width: int) -> None:
    """Sort the entries stably on `width` bits of their code."""
    mask = (1 << width) - 1
    buckets[:] = 0
    for index in range(len(source)):
        buckets[np.uint32((source[index].code >> shift) & mask)] += 1
    start = 0
    for digit in range(len(buckets)):
        start, buckets[digit] = start + buckets[digit], start
    for index in range(len(source)):
        bucket = np.uint32((source[index].code >> shift) & mask)
        target[buckets[bucket]] = source[index]
        buckets[bucket] += 1


# Scoring the one test that each attribute offers


@inline
def _set_unknown_aside(
    memory: SearchMemory, criterion: NodeCriterion, entries: Array
) -> tuple[Array, np.float32]:
    """Fill `memory.known`. Return the entries with a known value, and the others' weight."""
    unknown, first = _ZERO, 0
    while first < len(entries) and entries[first].code == UNKNOWN:
        unknown += entries[first].weight
        first += 1
    for label in criterion.classes:
        memory.known[label] = criterion.class_weights[label] if first == 0 else _ZERO
    entries = entries[first:]
    if first:
        for index in range(len(entries)):
            memory.known[entries[index].label] += entries[index].weight
    return entries, unknown


@inline
def _score_nominal(
    memory: SearchMemory, criterion: NodeCriterion, entries: Array, unknown: np.float32, test: Any
) -> bool:
    """Score a branch for each value into `test`. Return whether C4.5 allows that test."""
    if len(entries) == 0 or entries[0].code == entries[len(entries) - 1].code:
        return False
    after, parts, part_terms = _ZERO, unknown, _add_x_log2_x(criterion, _ZERO, unknown)
    large_branches = index = 0
    while index < len(entries):
        code = entries[index].code
        for label in criterion.classes:
            memory.left[label] = 0
        while index < len(entries) and entries[index].code == code:
            memory.left[entries[index].label] += entries[index].weight
            index += 1
        branch_weight = _ZERO
        for label in criterion.classes:
            branch_weight += memory.left[label]
        large_branches += int(branch_weight >= criterion.min_cases)
        after += total_impurity(criterion, memory.left)
        parts += branch_weight
        part_terms = _add_x_log2_x(criterion, part_terms, branch_weight)
    weight = criterion.weight
    known = weight - unknown
    before = np.float32(unrounded_impurity(criterion, memory.known, known) / known)
    test.gain = (_ONE - unknown / weight) * (before - after / known)
    test.split_info = np.float32(x_log2_x(criterion, parts) - part_terms) / weight
    return bool(large_branches >= 2 and test.gain > -TOLERANCE)


@inline
def _score_numeric(
    memory: SearchMemory,
    criterion: NodeCriterion,
    entries: Array,
    levels: Array,
    unknown: np.float32,
    test: Any,
) -> bool:
    """Score the best cut into `test`. Return whether it gains more than it costs."""
    weight = criterion.weight
    known = weight - unknown
    if known < 2 * criterion.min_cases:
        return False
    cuts, least = _list_cuts(memory, criterion, entries, levels, known)
    if least == np.inf:
        return False
    before = total_impurity(criterion, memory.known) / known
    known_share = _ONE - (_ONE - known / weight)
    cost = threshold_cost(criterion, len(cuts))
    slack = rounding_slack(criterion, known)
    if known_share * (before - (least - slack) / known) <= cost:
        return False

    for label in criterion.classes:
        memory.left[label], memory.right[label] = 0, memory.known[label]
    lower, moved = _ZERO, 0
    test.gain = 0
    for index in range(len(cuts)):
        if cuts[index].impurity > least + slack:
            continue
        lower = _move_left(memory, entries[moved : cuts[index].entry], lower)
        moved = cuts[index].entry
        after = total_impurity(criterion, memory.left) + total_impurity(criterion, memory.right)
        gain = known_share * (before - after / known) - cost
        if gain > test.gain:
            test.gain = gain
            test.split_info = binary_split_info(criterion, unknown, lower, known - lower)
            test.below, test.above = entries[moved - 1].code, entries[moved].code
    return bool(test.gain > 0)


@inline
def threshold_cost(criterion: NodeCriterion, cut_count: int) -> np.float32:
    """Return what is taken off the gain for the choice among `cut_count` cuts."""
    is_listed = cut_count < len(_LOG2)
    bits = _LOG2[np.uint64(cut_count)] if is_listed else _log2(float(cut_count))
    return np.float32(criterion.threshold_cost * bits / criterion.weight)


@inline
def rounding_slack(criterion: NodeCriterion, known: np.float32) -> float:
    """Return how far above the least impurity a cut may still win, once C4.5 has rounded it."""
    return float(_ROUNDING * (len(criterion.classes) + 8) * (x_log2_x(criterion, known) + known))


@inline
def _move_left(memory: SearchMemory, entries: Array, lower: np.float32) -> np.float32:
    """Move entries from `memory.right` to `memory.left`, and add their weight to `lower`."""
    if len(memory.left) == 2:
        left, right = (memory.left[0], memory.left[1]), (memory.right[0], memory.right[1])
        for index in range(len(entries)):
            label, weight = entries[index].label, entries[index].weight
            left = add_to_pair(left[0], left[1], label, weight)
            right = add_to_pair(right[0], right[1], label, -weight)
            lower += weight
        memory.left[0], memory.left[1] = left
        memory.right[0], memory.right[1] = right
        return lower
    for index in range(len(entries)):
        memory.left[entries[index].label] += entries[index].weight
        memory.right[entries[index].label] -= entries[index].weight
        lower += entries[index].weight
    return lower


@inline
def min_branch_weight(criterion: NodeCriterion, known: np.float32) -> np.float32:
    """Return the weight that C4.5 requires on each side of a numeric cut."""
    min_branch = np.float32(0.1 * known / len(criterion.class_weights))
    if min_branch <= criterion.min_cases:
        return np.float32(criterion.min_cases)
    return min(min_branch, np.float32(_MAX_MIN_BRANCH))


@inline
def binary_split_info(
    criterion: NodeCriterion, unknown: np.float32, lower: np.float32, upper: np.float32
) -> np.float32:
    """Return a cut's split information. Unknown values count as a branch."""
    terms = _add_x_log2_x(criterion, _add_x_log2_x(criterion, _ZERO, unknown), lower)
    terms = _add_x_log2_x(criterion, terms, upper)
    return np.float32(x_log2_x(criterion, unknown + lower + upper) - terms) / criterion.weight


@inline
def _list_cuts(
    memory: SearchMemory, criterion: NodeCriterion, entries: Array, levels: Array, known: np.float32
) -> tuple[Array, float]:
    """Return the admissible cuts, each with its unrounded impurity, and the least of those.

    Moving an entry changes one class's term, so a cut costs the same with 2 classes or 300.
    """
    terms = 0.0
    for label in criterion.classes:
        memory.left[label] = 0
        memory.terms[label] = x_log2_x(criterion, memory.known[label])
        terms += memory.terms[label]
    lower = first = second = _ZERO
    is_binary, all_first, all_second = len(memory.known) == 2, memory.known[0], memory.known[-1]
    min_branch = min_branch_weight(criterion, known)
    most, min_cases = known - min_branch, np.float32(criterion.min_cases)
    count, least = 0, np.inf
    for index in range(len(entries) - 1):
        entry = entries[index]
        lower += entry.weight
        if lower > most:
            break
        if is_binary:
            first, second = add_to_pair(first, second, entry.label, entry.weight)
        else:
            left = memory.left[entry.label] + entry.weight
            term = x_log2_x(criterion, left) + x_log2_x(criterion, memory.known[entry.label] - left)
            terms += term - memory.terms[entry.label]
            memory.left[entry.label], memory.terms[entry.label] = left, term
        is_gap = levels[entry.code] < levels[entries[index + 1].code] - SMALLEST_GAP
        is_cut = is_gap & (lower >= min_branch)
        # Unless it takes logarithms, scoring a place that is no cut costs less than a branch.
        if not criterion.is_whole and not is_cut:
            continue
        upper = known - lower
        if is_binary:
            impurity = _pair_impurity(criterion, first, second, lower)
            impurity += _pair_impurity(criterion, all_first - first, all_second - second, upper)
        else:
            impurity = x_log2_x(criterion, lower) + x_log2_x(criterion, upper) - terms
        # A cut with too few cases on a side counts towards the cost, but cannot be chosen.
        impurity += _EXCLUSIONS[np.uint8(is_cut & (min(lower, upper) >= min_cases))]
        cut = memory.cuts[np.uint32(count)]
        cut.entry, cut.impurity = index + 1, impurity
        count += is_cut
        least = min(least, impurity)
    return memory.cuts[:count], least


# Choosing among the candidates


@inline
def random_below(work: Workspace, bound: int) -> int:
    """Return a random integer below `bound`, by one step of SplitMix64."""
    work.random_state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = work.random_state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((bits ^ (bits >> np.uint64(31))) % np.uint64(bound)))


@inline
def many_valued_limit(data: Coded, attributes: Array, total_weight: float) -> float:
    """Return the number of values from which a nominal attribute is left out of the mean gain.

    It is infinite if that would leave out every attribute.
    """
    limit = _MANY_VALUES_PER_ROW * total_weight
    for attribute in attributes:
        if not _is_many_valued(data, attribute, limit):
            return limit
    return np.inf


@inline
def _is_many_valued(data: Coded, attribute: int, limit: float) -> bool:
    return bool(data.is_nominal[attribute] and code_count(data, attribute) - 1 >= limit)


@inline
def _score(options: KernelOptions, candidate: Any) -> float:
    """Return a candidate's gain ratio or its plain gain, as the options ask."""
    if options.uses_ratio and candidate.split_info > TOLERANCE:
        return float(candidate.gain / candidate.split_info)
    return float(candidate.gain) if not options.uses_ratio and candidate.split_info > 0 else -np.inf


@inline
def best_test(data: Coded, options: KernelOptions, candidates: Array, many_values: float) -> int:
    """Return the best candidate's index, or NO_TEST. Under gain ratio it needs average gain."""
    least_gain = -np.inf
    if options.uses_ratio:
        total, count = np.float32(0), 0
        for index in range(len(candidates)):
            if not _is_many_valued(data, candidates[index].attribute, many_values):
                total += candidates[index].gain
                count += 1
        if count == 0:
            return NO_TEST
        least_gain = float(np.float32(total / count)) - TOLERANCE
    winner, best = NO_TEST, -TOLERANCE
    for index in range(len(candidates)):
        score = _score(options, candidates[index])
        if candidates[index].gain >= least_gain and score > best:
            winner, best = index, score
    return winner


@inline
def random_test(options: KernelOptions, work: Workspace, candidates: Array) -> int:
    """Return the index of one of the `options.best_tests` best candidates, drawn evenly."""
    usable = 0
    for index in range(len(candidates)):
        usable += _score(options, candidates[index]) > -TOLERANCE
    if usable == 0:
        return NO_TEST
    winner = NO_TEST
    for _ in range(random_below(work, min(usable, options.best_tests)) + 1):
        if winner != NO_TEST:
            candidates[winner].split_info = 0  # out of the next round
        best = -np.inf
        for index in range(len(candidates)):
            score = _score(options, candidates[index])
            if score > best:
                winner, best = index, score
    return winner


@inline
def place_cut(data: Coded, work: Workspace, candidate: Any, training: Array) -> int:
    """Return the code of the largest value in the whole training set up to the cut's midpoint."""
    low: int = candidate.below + 0
    high: int = candidate.above + 0
    if high == low + 1:
        return low
    attribute = candidate.attribute
    first, last = data.first_level[attribute], data.first_level[attribute + 1]
    levels, is_in_training = data.levels[first:last], work.is_in_training[first:last]
    if not work.is_in_training_ready[attribute]:
        work.is_in_training_ready[attribute] = True
        is_in_training[:] = False
        for index in range(len(training)):
            is_in_training[data.codes[training[index].row, attribute]] = True
    midpoint = (levels[low] + levels[high]) / 2
    while high > low + 1:
        middle = (low + high) // 2
        if levels[middle] <= midpoint:
            low = middle
        else:
            high = middle
    while not is_in_training[low]:
        low -= 1
    return low
