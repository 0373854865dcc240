"""The type of an array. Kernels mix records and widths, which NumPy's stubs cannot follow."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
