"""Chooses a node's test among the candidates, and places its threshold."""

from typing import Any

import numpy as np

from alstab.arrays import Array
from alstab.kernels.c45.candidates import TOLERANCE
from alstab.kernels.c45.tally import code_count
from alstab.kernels.c45.workspace import Rules, Workspace
from alstab.kernels.compiling import inline
from alstab.trees.coding import Coded

NO_TEST = -1
_MANY_VALUES_PER_ROW = 0.3


@inline
def random_below(work: Workspace, bound: int) -> int:
    """One step of SplitMix64."""
    work.random_state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = work.random_state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((bits ^ (bits >> np.uint64(31))) % np.uint64(bound)))


@inline
def many_valued_from(data: Coded, attributes: Array, total_weight: float) -> float:
    """How many values keep a nominal attribute out of the mean gain: never all attributes."""
    limit = _MANY_VALUES_PER_ROW * total_weight
    for attribute in attributes:
        if not _is_many_valued(data, attribute, limit):
            return limit
    return np.inf


@inline
def _is_many_valued(data: Coded, attribute: int, limit: float) -> bool:
    return bool(data.is_nominal[attribute] and code_count(data, attribute) - 1 >= limit)


@inline
def _score(rules: Rules, candidate: Any) -> float:
    if rules.uses_ratio:
        return float(candidate.gain / candidate.split) if candidate.split > TOLERANCE else -np.inf
    return float(candidate.gain) if candidate.split > 0 else -np.inf


@inline
def best_test(data: Coded, rules: Rules, candidates: Array, many_values: float) -> int:
    """C4.5's choice: under gain ratio, only a test of at least average gain may win."""
    least_gain = -np.inf
    if rules.uses_ratio:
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
        score = _score(rules, candidates[index])
        if candidates[index].gain >= least_gain and score > best:
            winner, best = index, score
    return winner


@inline
def random_test(rules: Rules, work: Workspace, candidates: Array) -> int:
    """Any of the `rules.best_tests` highest-scoring candidates, with equal chance."""
    usable = 0
    for index in range(len(candidates)):
        usable += _score(rules, candidates[index]) > -TOLERANCE
    if usable == 0:
        return NO_TEST
    winner = NO_TEST
    for _ in range(random_below(work, min(usable, rules.best_tests)) + 1):
        if winner != NO_TEST:
            candidates[winner].split = 0  # out of the next round
        best = -np.inf
        for index in range(len(candidates)):
            score = _score(rules, candidates[index])
            if score > best:
                winner, best = index, score
    return winner


@inline
def place_cut(data: Coded, work: Workspace, candidate: Any, training: Array) -> int:
    """The code of the largest value in the whole training set that is not above the midpoint."""
    low: int = candidate.below + 0
    high: int = candidate.above + 0
    if high == low + 1:
        return low
    attribute = candidate.attribute
    first, last = data.first_level[attribute], data.first_level[attribute + 1]
    levels, is_in_training = data.levels[first:last], work.is_in_training[first:last]
    if not work.is_marked[attribute]:
        work.is_marked[attribute] = True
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
