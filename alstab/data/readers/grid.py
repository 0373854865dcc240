"""Decodes text files and packs their rows into a grid of cells, within the limits on size."""

import bz2
import gzip
import io
import lzma
import re
import unicodedata
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chardet
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from alstab import limits
from alstab.data.table import TEXT, catch_corruption, to_mask
from alstab.errors import AlstabError

COMPRESSED_ENDINGS = (".gz", ".bz2", ".xz")

_DECOMPRESSORS: dict[bytes, Callable[[Path], io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.GzipFile,
    **{b"BZh%d1AY" % level: bz2.BZ2File for level in range(1, 10)},
    b"\xfd7zXZ": lzma.LZMAFile,
}
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_BLOCK_BYTES = 1024**2
_NEVER_IN_TEXT = re.compile(r"[\x01-\x07\x0e-\x19\x1c\x1d]")
_NOT_READ = "not a kind of file that alstab reads. Save it as CSV, xlsx, Parquet or ARFF"
_BATCH_SIZE = 10_000  # cells, or rows if they are empty

NumberedRow = tuple[int, Sequence[str | None]]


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

    def column(self, position: int) -> pa.Array:
        """Return each row's cell at this position, or null where the row is too short."""
        return self.cells.take(pa.array(self.starts + position, mask=self.lengths <= position))

    def take(self, rows: slice | NDArray[np.bool_]) -> "TextGrid":
        return TextGrid(self.cells, self.starts[rows], self.lengths[rows], self.row_numbers[rows])

    def count_filled(self, first: int = 0) -> NDArray[np.int64]:
        """Count the cells of each row that are not empty, from position `first` on."""
        before = np.zeros(len(self.cells) + 1, dtype=np.int32)
        np.cumsum(to_mask(self.cells.is_valid()), out=before[1:])
        start = self.starts + np.minimum(first, self.lengths)
        return np.asarray(before[self.starts + self.lengths] - before[start], dtype=np.int64)


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def read_text(path: Path, encoding: str | None, notes: list[str]) -> str:
    """Return a file's text with \\n as line end and accents in NFC. `notes` gets any warning."""
    _check_size(path)
    data = b"".join(_blocks(path))
    text = _decode(path, data, encoding, notes)
    if len(_NEVER_IN_TEXT.findall(start := text[:4096])) > len(start) / 50:
        raise AlstabError(f"{path.name} is {_NOT_READ}.")
    text = text.lstrip("\ufeff").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)


def lines(text: str) -> Iterator[str]:
    """Yield each line with its end. Unlike `splitlines`, this makes no copy of the whole text."""
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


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


def _blocks(path: Path) -> Iterator[bytes]:
    """Yield the file's bytes in blocks, decompressed if its first bytes call for that."""
    start = first_bytes(path)
    unpack = next((how for mark, how in _DECOMPRESSORS.items() if start.startswith(mark)), None)
    with unpack(path) if unpack else path.open("rb") as file, catch_corruption(path):
        while block := file.read(_BLOCK_BYTES):
            yield block


def _check_size(path: Path) -> None:
    """Check the limits in a pass that keeps nothing, so that a huge file takes no memory."""
    limits.check_unpacked(path.name, path.stat().st_size)
    size = line_length = rows = cells = 0
    for block in _blocks(path):
        size += len(block)
        limits.check_unpacked(path.name, size)
        last_end = max(block.rfind(b"\n"), block.rfind(b"\r"))
        line_length = line_length + len(block) if last_end < 0 else len(block) - last_end
        if line_length > limits.MAX_LINE_BYTES:
            cure = "Check that it is a table"
            raise limits.limit_error(path.name, limits.MAX_LINE_BYTES, "bytes in one line", cure)
        ends, separators = (_max_count(block, marks) for marks in (b"\n\r", b",;\t|"))
        rows += ends
        cells += ends + separators if 2 * separators > ends else _word_count(block)
        # An ARFF header takes a line for each column.
        if rows > limits.MAX_ROWS + limits.MAX_COLUMNS:
            raise limits.limit_error(path.name, limits.MAX_ROWS, "rows")
        if cells > limits.MAX_CELLS + limits.MAX_COLUMNS:
            raise limits.limit_error(path.name, limits.MAX_CELLS, "cells")


def _max_count(block: bytes, marks: bytes) -> int:
    return max(block.count(mark) if mark in block else 0 for mark in marks)


def _word_count(block: bytes) -> int:
    """Count the cells of space-separated text."""
    codes = np.frombuffer(block.replace(b"\0", b""), np.uint8)  # UTF-16 has zeros between blanks
    is_blank = (codes == ord(" ")) | (codes == ord("\n"))
    return int(np.count_nonzero(is_blank[1:] > is_blank[:-1]))


def _decode(path: Path, data: bytes, named: str | None, notes: list[str]) -> str:
    among: Any = {"include_encodings": _ENCODINGS, "no_match_encoding": None, "compat_names": False}
    found = None if named else chardet.detect(data, max_bytes=len(data) + 1, **among)["encoding"]
    encoding = named or found or "utf-8"
    try:
        text = data.decode(encoding)
        text.encode()  # some codecs let half a character through
    except UnicodeError as error:
        raise AlstabError(
            f"{path.name} is not valid {encoding} ({getattr(error, 'reason', error)}). Name its "
            "encoding with --encoding, such as cp1250, cp1251, shift-jis or gbk, or save it again "
            f"as UTF-8. If it is no text, it is {_NOT_READ}."
        ) from None
    if found == "cp1252" and not text.isascii():
        words = (word for line in lines(text) for word in line.split(","))
        example = next(word for word in words if not word.isascii())
        notes.append(
            f"{path.name} is not UTF-8, and was read as Western Windows text. If "
            f"{example.strip()[:40]!r} looks wrong, name the encoding with --encoding."
        )
    return text
