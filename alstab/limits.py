"""The largest inputs that alstab accepts. docs/limits.md gives the reasons."""

# Weights are float32, as in C4.5, and count exactly up to 2**24.
MAX_ROWS = 10_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 200_000_000
MAX_CLASSES = 1_000
MAX_NOMINAL_VALUES = 1_000_000
MAX_TREE_DEPTH = 100_000
MAX_UNPACKED_BYTES = 2 * 1024**3
