"""From a file, packed or not, to its bytes and its lines."""

import bz2
import codecs
import gzip
import io
import lzma
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from alstab import limits
from alstab.errors import AlstabError

PACKED_ENDINGS = (".gz", ".bz2", ".xz")

_UNPACKERS: dict[bytes, Callable[[Path], io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.GzipFile,
    b"BZh91AY": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
}
# UTF-32 comes first: its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_BLOCK = 1024**2
_NEVER_IN_TEXT = bytes([*range(1, 8), *range(14, 26), 28, 29])


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def read_text(path: Path, encoding: str | None, notes: list[str]) -> str:
    """The file's text, with one kind of line end and one spelling of accents."""
    _check_size(path)
    data = b"".join(_blocks(path))
    chosen = encoding or _marked_encoding(data)
    if chosen is None and _is_binary(data):
        raise AlstabError(
            f"{path.name} is not a kind of file that alstab reads. Save it as CSV, xlsx, Parquet "
            "or ARFF."
        )
    try:
        text = data.decode(chosen or "utf-8")
        text.encode()  # some codecs let half a character through
    except UnicodeError as error:
        if chosen:
            raise AlstabError(
                f"{path.name} is not valid {chosen} ({getattr(error, 'reason', error)}). Name "
                "its encoding with --encoding, or save it again as UTF-8."
            ) from None
        text = _as_windows_text(path, data, notes)
    text = text.lstrip("\ufeff").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)


def lines(text: str) -> Iterator[str]:
    """Each line with its end, one at a time."""
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _blocks(path: Path) -> Iterator[bytes]:
    start = first_bytes(path)
    unpack = next((how for mark, how in _UNPACKERS.items() if start.startswith(mark)), None)
    with unpack(path) if unpack else path.open("rb") as file:
        try:
            while block := file.read(_BLOCK):
                yield block
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise damaged(path, error) from None


def damaged(path: Path, error: Exception) -> AlstabError:
    return AlstabError(f"{path.name} is damaged or cut short ({error}). Save or fetch it again.")


def _check_size(path: Path) -> None:
    """A first pass that keeps nothing, so that refusing a huge file takes no memory."""
    limits.check_unpacked(path.name, path.stat().st_size)
    size = line_length = rows = cells = 0
    for block in _blocks(path):
        size += len(block)
        limits.check_unpacked(path.name, size)
        last_end = max(block.rfind(b"\n"), block.rfind(b"\r"))
        line_length = line_length + len(block) if last_end < 0 else len(block) - last_end
        if line_length > limits.MAX_LINE_BYTES:
            cure = "Check that it is a table"
            raise limits.beyond(path.name, limits.MAX_LINE_BYTES, "bytes in one line", cure)
        ends, separators = (_commonest(block, marks) for marks in (b"\n\r", b",;\t|"))
        rows += ends
        cells += ends + separators if 2 * separators > ends else _word_count(block)
        # An ARFF header takes a line for each column.
        if rows > limits.MAX_ROWS + limits.MAX_COLUMNS:
            raise limits.beyond(path.name, limits.MAX_ROWS, "rows")
        if cells > limits.MAX_CELLS + limits.MAX_COLUMNS:
            raise limits.beyond(path.name, limits.MAX_CELLS, "cells")


def _commonest(block: bytes, marks: bytes) -> int:
    return max(block.count(mark) if mark in block else 0 for mark in marks)


def _word_count(block: bytes) -> int:
    """The cells of text that only blanks separate."""
    codes = np.frombuffer(block.replace(b"\0", b""), np.uint8)  # UTF-16 has zeros between blanks
    is_blank = (codes == ord(" ")) | (codes == ord("\n"))
    return int(np.count_nonzero(is_blank[1:] > is_blank[:-1]))


def _marked_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero that goes with each digit and separator.
    start = data[:4096]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > max(len(start) / 8, 8 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _is_binary(data: bytes) -> bool:
    start = data[:4096]
    return len(start) - len(start.translate(None, _NEVER_IN_TEXT)) > len(start) / 50


def _as_windows_text(path: Path, data: bytes, notes: list[str]) -> str:
    try:
        text = data.decode("cp1252")
    except UnicodeDecodeError:
        raise AlstabError(
            f"{path.name} is neither UTF-8 nor Western Windows text. Name its encoding with "
            "--encoding, such as cp1250, cp1251, shift-jis or gbk."
        ) from None
    example = next(word for line in lines(text) for word in line.split(",") if not word.isascii())
    notes.append(
        f"{path.name} is not UTF-8, and was read as Western Windows text. If "
        f"{example.strip()[:40]!r} looks wrong, name the encoding with --encoding."
    )
    return text
