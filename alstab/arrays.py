"""The type of an array. Kernels mix records and widths, which NumPy's stubs cannot follow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def stirred(keys: Array, more: Array) -> Array:
    """Hashes that take in one more column. Both are unsigned."""
    result: Array = (keys ^ keys >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15) + more
    return result
