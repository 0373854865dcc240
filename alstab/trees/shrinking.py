"""Estimates each node's risk, by shrinking its share of positives towards its parent's risk."""

import math
from collections.abc import Sequence

import numpy as np

from alstab.arrays import Array

# At this likelihood-ratio statistic per degree of freedom, a child's risk is shrunk half way.
_HALF_WEIGHT_STATISTIC = 6.0


def shrunk_risks(
    children: Sequence[Sequence[int]],
    sizes: Array,
    positives: Array,
    design_effects: Array | None = None,
) -> Array:
    """Return each node's risk. The weaker a test's evidence, the nearer its children stay to it.

    Every argument has one item for each node, with parents first. `design_effects` are those of the
    nodes' tests, if rows are clustered.
    """
    risks = np.full(len(sizes), positives[0] / sizes[0])
    deviances = list(map(deviance, sizes.tolist(), positives.tolist()))
    for node, listed in enumerate(children):
        below = [child for child in listed if child >= 0]
        risks[below], filled = risks[node], [child for child in below if sizes[child]]
        if len(filled) > 1:
            statistic = max(deviances[node] - sum(deviances[child] for child in filled), 0)
            prior = (
                _HALF_WEIGHT_STATISTIC
                * (len(filled) - 1)
                * (1 if design_effects is None else design_effects[node])
            )
            risks[filled] += (
                (positives[filled] / sizes[filled] - risks[node]) * statistic / (statistic + prior)
            )
    return risks


def deviance(size: float, positives: float) -> float:
    """Return the binomial deviance of a node of `size` rows."""
    return -2 * sum(
        count * math.log(count / size) for count in (positives, size - positives) if count > 0
    )
