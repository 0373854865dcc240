"""The largest inputs that alstab accepts. docs/limits.md gives the reasons."""

from alstab.errors import AlstabError

# Weights are float32, as in C4.5, and count exactly up to 2**24.
MAX_ROWS = 10_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 100_000_000
MAX_CLASSES = 1_000
MAX_NOMINAL_VALUES = 1_000_000
MAX_TREE_DEPTH = 100_000
MAX_UNPACKED_BYTES = 1024**3
MAX_LINE_BYTES = 16 * 1024**2


def check_shape(source: str, rows: int, columns: int) -> None:
    """Refuse a table that is too large, or the part of one that has been seen so far."""
    if columns > MAX_COLUMNS:
        raise limit_error(source, MAX_COLUMNS, "columns", "Keep the columns that matter")
    if rows > MAX_ROWS:
        raise limit_error(source, MAX_ROWS, "rows")
    if rows * columns > MAX_CELLS:
        raise limit_error(source, MAX_CELLS, "cells")


def check_unpacked(source: str, size: int) -> None:
    """Refuse a file whose content takes too many bytes once it is decompressed."""
    if size > MAX_UNPACKED_BYTES:
        raise limit_error(source, MAX_UNPACKED_BYTES, "bytes when unpacked")


def limit_error(
    what: str, limit: int, unit: str, cure: str = "Use a sample of the rows"
) -> AlstabError:
    """Build the error that says that `what` exceeds a limit."""
    return AlstabError(f"{what} has more than {limit:,} {unit}, which is alstab's limit. {cure}.")
