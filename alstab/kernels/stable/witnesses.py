"""How many rows of one group or period are one witness, for a test of each attribute.

Rows of a group repeat each other only as far as they share both their class and their side of the
test. So ten visits of a patient are one witness on sex, but several on a value that changes from
visit to visit (Moulton, 1986).
"""

import numpy as np

from alstab.arrays import Array
from alstab.data.splitter import correlation

_MOST_ROWS = 10_000


def crowding(units: Array, labels: Array, bins: Array, is_nominal: Array) -> tuple[float, Array]:
    """How many other rows a row's class is repeated in, and each attribute's `correlation`.

    A test's design effect is 1 plus their product. `bins` is (attributes, rows).
    """
    sizes = np.bincount(units)
    if (others := sizes @ (sizes - 1) / len(units)) == 0:
        return 0.0, np.zeros(len(bins))
    shared = others * correlation(units, labels)
    if len(units) > _MOST_ROWS:
        rows = np.random.default_rng(0).choice(len(units), _MOST_ROWS, replace=False)
        units, bins = units[rows], bins[:, rows]
    sides = (
        own if nominal else _halves(own) for own, nominal in zip(bins, is_nominal, strict=True)
    )
    return float(shared), np.array([correlation(units, own) for own in sides])


def _halves(bins: Array) -> Array:
    cut = np.abs(np.bincount(bins).cumsum() - len(bins) / 2).argmin()
    halves: Array = (bins > cut).astype(np.intp)
    return halves
