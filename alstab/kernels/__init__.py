"""All that Numba compiles, and what drives it."""
