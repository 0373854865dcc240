"""A node's risk: its share of one class, drawn towards its parent's as far as its rows are few."""

import math
from collections.abc import Sequence

import numpy as np

from alstab.arrays import Array

# A test whose likelihood-ratio statistic is this, for each further branch, is half believed.
_DOUBT = 6.0


def shrunk_risks(
    children: Sequence[Sequence[int]], rows: Array, hits: Array, effects: Array | None = None
) -> Array:
    """All are by node, with parents first. `effects` says how many rows are one witness."""
    risks = np.full(len(rows), hits[0] / rows[0])
    deviances = list(map(deviance, rows.tolist(), hits.tolist()))
    for node, listed in enumerate(children):
        below = [child for child in listed if child >= 0]
        risks[below], filled = risks[node], [child for child in below if rows[child]]
        if len(filled) > 1:
            evidence = max(deviances[node] - sum(deviances[child] for child in filled), 0)
            doubt = _DOUBT * (len(filled) - 1) * (1 if effects is None else effects[node])
            risks[filled] += (
                (hits[filled] / rows[filled] - risks[node]) * evidence / (evidence + doubt)
            )
    return risks


def deviance(rows: float, hits: float) -> float:
    return -2 * sum(count * math.log(count / rows) for count in (hits, rows - hits) if count > 0)
