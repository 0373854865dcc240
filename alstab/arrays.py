"""The `Array` type and a hash over array columns.

`Array` has no dtype, because the kernels mix record types and widths that NumPy's stubs cannot
follow.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def hash_combine(keys: Array, more: Array) -> Array:
    """Mix one more column into the row hashes `keys`. Both arrays are (rows,) of uint64."""
    result: Array = (keys ^ keys >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15) + more
    return result
