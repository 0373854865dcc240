"""Lists a node's weight by value and class, in order of value, for one attribute at a time.

An attribute with few values is counted into a table. Any other has its cases sorted.
"""

import numpy as np

from alstab.arrays import Array
from alstab.kernels.c45.workspace import CELLS_PER_CASE, RADIX_BITS, Counts
from alstab.kernels.compiling import inline
from alstab.trees.coding import Coded

_RANK_SORT_UP_TO = 12


@inline
def code_count(data: Coded, attribute: int) -> int:
    count: int = data.first_level[attribute + 1] - data.first_level[attribute]
    return count


@inline
def is_tabled(data: Coded, counts: Counts, attribute: int, cases: Array, is_whole: bool) -> bool:
    # C4.5 adds up fractional weights case by case along a numeric attribute, and the last bit of
    # those sums can decide a test.
    return bool(
        counts.table_start[attribute] >= 0
        and code_count(data, attribute) * data.class_count <= CELLS_PER_CASE * len(cases)
        and (is_whole or data.is_nominal[attribute])
    )


@inline
def list_tabled(
    data: Coded, counts: Counts, attributes: Array, cases: Array, is_whole: bool
) -> int:
    """List in `counts.tabled` the attributes that are worth a table, and where each starts."""
    count = 0
    for attribute in attributes:
        if is_tabled(data, counts, attribute, cases, is_whole):
            counts.tabled[count].attribute = attribute
            counts.tabled[count].start = counts.table_start[attribute]
            count += 1
    return count


@inline
def clear_tables(data: Coded, counts: Counts, tabled: Array, classes: Array) -> None:
    for label in classes:
        for index in range(len(tabled)):
            counts.table[label][tabled[index].start :][
                : code_count(data, tabled[index].attribute)
            ] = 0


@inline
def count_cases(data: Coded, counts: Counts, tabled: Array, cases: Array, sign: float) -> None:
    """Add the cases to the tables, or with sign -1 take them out."""
    if len(tabled) == 0:
        return
    for index in range(len(cases)):
        case = cases[index]
        codes, of_class = data.codes[case.row], counts.table[data.labels[case.row]]
        weight = case.weight * np.float32(sign)
        for slot in range(len(tabled)):
            of_class[tabled[slot].start + codes[tabled[slot].attribute]] += weight


@inline
def entries_from_table(data: Coded, counts: Counts, attribute: int, classes: Array) -> int:
    """Fill `counts.entries`, and return how many there are."""
    start, count = counts.table_start[attribute], 0
    columns = range(np.uint32(start), np.uint32(start + code_count(data, attribute)))
    if len(classes) == 2:  # unrolled, since a loop of two costs more than its body
        first, second = counts.table[classes[0]], counts.table[classes[1]]
        labels = classes[0], classes[1]
        for column in columns:
            count = _add_entry(counts, count, column - start, labels[0], first[column])
            count = _add_entry(counts, count, column - start, labels[1], second[column])
        return count
    for column in columns:
        for label in classes:
            count = _add_entry(counts, count, column - start, label, counts.table[label, column])
    return count


@inline
def _add_entry(counts: Counts, count: int, code: int, label: int, weight: np.float32) -> int:
    # Written even if empty, then overwritten: a branch here is rarely predicted.
    entry = counts.entries[np.uint32(count)]
    entry.code, entry.label, entry.weight = code, label, weight
    return count + int(weight > 0)


@inline
def entries_from_cases(data: Coded, counts: Counts, attribute: int, cases: Array) -> int:
    """Fill `counts.entries` with one entry per case, and return how many there are."""
    codes = code_count(data, attribute)
    bits = _bit_length(max(codes - 1, 1))
    # Digits are sized to the node, so that a small one does not sweep many buckets.
    widest = min(_bit_length(len(cases)) + 2, RADIX_BITS)
    passes = 1 if len(cases) <= _RANK_SORT_UP_TO else (bits + widest - 1) // widest
    source, target = counts.entries[: len(cases)], counts.spare_entries[: len(cases)]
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
        _radix_pass(source, target, counts.buckets[: min(1 << width, codes)], digit * width, width)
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
    """Quadratic, but with no branch to mispredict."""
    for index in range(len(source)):
        code, rank = source[index].code, 0
        for other in range(len(source)):
            rank += source[other].code < code + (other < index)
        target[np.uint32(rank)] = source[index]


@inline
def _radix_pass(source: Array, target: Array, buckets: Array, shift: int, width: int) -> None:
    """A stable sort on `width` bits of the code."""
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
