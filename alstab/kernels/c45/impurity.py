"""Entropy and DKM, rounded to single precision wherever C4.5 rounds them."""

import math
from typing import NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.kernels.compiling import inline, kernel

_LN_2 = math.log(2)


class Scale(NamedTuple):
    """How impurity is measured at one node."""

    is_dkm: bool
    is_whole: bool  # every weight is a whole number, so `x_log_x` applies
    x_log_x: Array
    classes: Array  # those present; the others would only add zeros


@inline
def log2(x: float) -> float:
    return math.log(x) / _LN_2


@kernel
def fill_x_log_x(table: Array) -> None:
    for x in range(1, len(table)):
        table[x] = x * log2(float(x))


@inline
def phi(scale: Scale, weight: np.float32) -> float:
    """x log2 x."""
    if scale.is_whole:
        return float(scale.x_log_x[np.uint32(np.int64(weight))])
    return float(np.float64(weight) * log2(np.float64(weight))) if weight > 0 else 0.0


@inline
def dkm(first: np.float32, second: np.float32) -> float:
    """The weight of two classes times sqrt(2ab), where a and b are their shares."""
    return math.sqrt(max(2.0 * np.float64(first) * np.float64(second), 0.0))


@inline
def pair_impurity(scale: Scale, first: np.float32, second: np.float32, total: np.float32) -> float:
    """Impurity times weight for two classes, in double precision."""
    if scale.is_dkm:
        return dkm(first, second)
    return phi(scale, total) - phi(scale, first) - phi(scale, second)


@inline
def add_phi(scale: Scale, running: np.float32, weight: np.float32) -> np.float32:
    return np.float32(running + phi(scale, weight))


@inline
def total_impurity(scale: Scale, class_weights: Array) -> np.float32:
    """Impurity times weight."""
    if scale.is_dkm:
        return np.float32(dkm(class_weights[0], class_weights[1]))
    total = running = np.float32(0)
    for label in scale.classes:
        total += class_weights[label]
        running = add_phi(scale, running, class_weights[label])
    return np.float32(phi(scale, total) - running)


@inline
def unrounded_impurity(scale: Scale, class_weights: Array, total: np.float32) -> float:
    """Impurity times weight, in double precision."""
    if scale.is_dkm:
        return dkm(class_weights[0], class_weights[1])
    terms = 0.0
    for label in scale.classes:
        terms += phi(scale, class_weights[label])
    return phi(scale, total) - terms
