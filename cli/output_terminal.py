"""Tables for a terminal. Rich's own would hold every row, and cut cells short to fit."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

from rich.cells import cell_len

from alstab.report.layout import GAP, PAGE_WIDTH, Cell, Table
from alstab.text import printable

_MEASURED_ROWS = 2_000
_NARROWEST_WRAP = 16
_GAP = " " * GAP


def terminal_lines(table: Table) -> Iterator[str]:
    """Aligned columns, whose widths come from the first rows. Long sentences are wrapped."""
    page = shutil.get_terminal_size((PAGE_WIDTH, 0)).columns
    is_styled = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    body = ([cell._replace(text=_one_line(cell.text)) for cell in row] for row in table.body)
    first = list(islice(body, _MEASURED_ROWS))
    header = [
        Cell(_one_line(name), any(row[index].is_number for row in first), True)
        for index, name in enumerate(table.header)
    ]
    headers: list[Sequence[Cell]] = [header]
    if table.header_tops:
        headers.insert(0, [Cell(_one_line(top), is_bold=True) for top in table.header_tops])
    widths = _widths([*headers, *first], page)

    def lines(row: Sequence[Cell]) -> Iterator[str]:
        wrapped = [_wrap(cell.text, width) for cell, width in zip(row, widths, strict=True)]
        for texts in zip_longest(*wrapped, fillvalue=""):
            parts = []
            for text, cell, head, width in zip(texts, row, header, widths, strict=True):
                padding = " " * (width - cell_len(text))
                shown = _bold(text) if cell.is_bold and is_styled else text
                parts.append(padding + shown if head.is_number else shown + padding)
            yield _GAP.join(parts).rstrip()

    for line in textwrap.wrap(_one_line(table.title), min(page, PAGE_WIDTH)):
        yield _bold(line) if is_styled else line
    for row in headers:
        yield from lines(row)
    yield _GAP.join("-" * width for width in widths)
    for row in chain(first, body):
        yield from lines(row)
    for sentence in table.legend:
        yield from wrapped(sentence)


def wrapped(sentence: str) -> list[str]:
    width = min(shutil.get_terminal_size((PAGE_WIDTH, 0)).columns, PAGE_WIDTH)
    return textwrap.wrap(_one_line(sentence), width, subsequent_indent="  ", break_on_hyphens=False)


def _widths(rows: list[Sequence[Cell]], page: int) -> list[int]:
    """Each column's full width, less what columns of sentences can give up to fit the page."""
    columns = [[cell.text for cell in column] for column in zip(*rows, strict=True)]
    widths = [max(map(cell_len, texts)) for texts in columns]
    floors = [
        min(width, max(_NARROWEST_WRAP, *(cell_len(word) for t in texts for word in t.split(" "))))
        for width, texts in zip(widths, columns, strict=True)
    ]
    room = page - len(_GAP) * (len(widths) - 1)
    if sum(floors) > room:
        return widths
    widths = [min(width, room) for width in widths]
    while sum(widths) > room:
        yielding = (index for index, floor in enumerate(floors) if widths[index] > floor)
        widths[max(yielding, key=widths.__getitem__)] -= 1
    return widths


def _wrap(text: str, width: int) -> list[str]:
    if width < _NARROWEST_WRAP or cell_len(text) <= width:
        return [text]
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)


def _one_line(text: str) -> str:
    return text if text.isprintable() else printable(text).replace("\n", "\\n").replace("\t", "\\t")


def _bold(text: str) -> str:
    return f"\x1b[1m{text}\x1b[0m"
