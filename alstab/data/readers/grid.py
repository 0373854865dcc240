"""Packs rows of cells as they are read, so that a large file is never held as Python objects."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from alstab import limits
from alstab.data.table import TEXT, mask

NumberedRow = tuple[int, Sequence[str | None]]

_BATCH_SIZE = 10_000  # cells, or rows if they are empty


@dataclass(frozen=True)
class TextGrid:
    """Rows of text cells, of any length. Row i is `cells[starts[i] : starts[i] + lengths[i]]`."""

    cells: pa.Array
    starts: NDArray[np.int64]
    lengths: NDArray[np.int64]
    row_numbers: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.starts)

    def row(self, index: int, most: int = limits.MAX_COLUMNS) -> list[str | None]:
        length = min(most, self.lengths[index])
        return list(self.cells.slice(self.starts[index], length).to_pylist())

    def common_length(self) -> int:
        """Return the number of cells that most rows have."""
        return int(Counter(self.lengths.tolist()).most_common(1)[0][0])

    def column(self, position: int) -> pa.Array:
        """Return each row's cell at this position, or null where the row is too short."""
        return self.cells.take(pa.array(self.starts + position, mask=self.lengths <= position))

    def take(self, rows: slice | NDArray[np.bool_]) -> "TextGrid":
        return TextGrid(self.cells, self.starts[rows], self.lengths[rows], self.row_numbers[rows])

    def count_filled(self, first: int = 0) -> NDArray[np.int64]:
        """Count the cells of each row that are not empty, from position `first` on."""
        before = np.zeros(len(self.cells) + 1, dtype=np.int32)
        np.cumsum(mask(self.cells.is_valid()), out=before[1:])
        start = self.starts + np.minimum(first, self.lengths)
        return np.asarray(before[self.starts + self.lengths] - before[start], dtype=np.int64)


def limit_text_size(source: str, rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    """Pass the rows on until their text exceeds the limit on unpacked bytes.

    This is for formats that store a long text once, and can then fill any number of cells with it.
    """
    size = 0
    for number, row in rows:
        size += sum(map(len, filter(None, row)))
        limits.check_unpacked(source, size)
        yield number, row


def pack_rows(
    source: str, rows: Iterable[NumberedRow], clean: Callable[[pa.Array], pa.Array] | None = None
) -> TextGrid:
    """Collect rows into a grid, passing its cells through `clean`. Stop once a limit is passed."""
    pieces, lengths, numbers, width = [], array("q"), array("q"), 0
    batch: list[str | None] = []

    def flush() -> None:
        limits.check_shape(source, len(lengths) - 1, width)  # the header is not a row
        pieces.append(clean(pa.array(batch, TEXT)) if clean else pa.array(batch, TEXT))
        batch.clear()

    for number, row in rows:
        batch.extend(row)
        lengths.append(len(row))
        numbers.append(number)
        width = max(width, len(row))
        if len(batch) >= _BATCH_SIZE or len(lengths) % _BATCH_SIZE == 0:
            flush()
    flush()
    sizes = np.array(lengths)
    return TextGrid(pa.concat_arrays(pieces), np.cumsum(sizes) - sizes, sizes, np.array(numbers))
