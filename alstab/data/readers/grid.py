"""Rows of cells, packed as they are read, so that a large file is never held as Python objects."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alstab import limits
from alstab.data.table import TEXT, mask

NumberedRow = tuple[int, Sequence[str | None]]

_CELLS_PER_BATCH = 10_000


@dataclass(frozen=True)
class Grid:
    """Rows of any length. Row i is `cells[starts[i] : starts[i] + lengths[i]]`."""

    cells: pa.Array
    starts: NDArray[np.int64]
    lengths: NDArray[np.int64]
    row_numbers: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.starts)

    def row(self, index: int, most: int = limits.MAX_COLUMNS) -> list[str | None]:
        length = min(most, self.lengths[index])
        return list(self.cells.slice(self.starts[index], length).to_pylist())

    def column(self, position: int) -> pa.Array:
        """One cell of each row, null where the row is too short."""
        return self.cells.take(pa.array(self.starts + position, mask=self.lengths <= position))

    def take(self, rows: slice | NDArray[np.bool_]) -> "Grid":
        return Grid(self.cells, self.starts[rows], self.lengths[rows], self.row_numbers[rows])

    def filled(self, first: int = 0) -> NDArray[np.int64]:
        """How many cells of each row hold something, from position `first` on."""
        before = np.zeros(len(self.cells) + 1, dtype=np.int32)
        np.cumsum(mask(self.cells.is_valid()), out=before[1:])
        start = self.starts + np.minimum(first, self.lengths)
        return np.asarray(before[self.starts + self.lengths] - before[start], dtype=np.int64)


def measured(source: str, rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    """For formats in which a long text is stored once, and can then fill any number of cells."""
    size = 0
    for number, row in rows:
        size += sum(map(len, filter(None, row)))
        limits.check_unpacked(source, size)
        yield number, row


def pack(
    source: str, rows: Iterable[NumberedRow], clean: Callable[[pa.Array], pa.Array] | None = None
) -> Grid:
    """Collect rows, and stop as soon as they pass a limit."""
    pieces, lengths, numbers = [], [], []
    batch: list[Sequence[str | None]] = []
    batch_numbers: list[int] = []
    count = width = waiting = 0

    def flush() -> None:
        # The header does not count as a row.
        limits.check_shape(source, count - 1, width)
        packed = pa.array(batch, pa.list_(TEXT))
        pieces.append(clean(packed.flatten()) if clean else packed.flatten())
        lengths.append(pc.list_value_length(packed).to_numpy().astype(np.int64))
        numbers.append(np.array(batch_numbers, dtype=np.int64))
        batch.clear()
        batch_numbers.clear()

    for number, row in rows:
        batch.append(row)
        batch_numbers.append(number)
        count += 1
        width = max(width, len(row))
        waiting += len(row) + 1
        if waiting >= _CELLS_PER_BATCH:
            flush()
            waiting = 0
    flush()
    sizes = np.concatenate(lengths)
    return Grid(pa.concat_arrays(pieces), np.cumsum(sizes) - sizes, sizes, np.concatenate(numbers))
