"""Renders a table for a terminal, and splits one that is wider than the page."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from alstab.report.layout import Table
from alstab.text import printable

PAGE_WIDTH = 100
_COLUMN_GAP = 2
_NARROWEST_WRAP = 16


def terminal_lines(table: Table) -> Iterator[str]:
    """The lines of a table in aligned columns. Long text is wrapped, and none is cut off."""
    page = _terminal_width()
    is_styled = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    # Rich would drop text from a table that cannot fit, so its console has no limit.
    console = Console(width=sys.maxsize, height=1, color_system="standard" if is_styled else None)
    for index, part in enumerate(split_to_fit(table, page)):
        with console.capture() as captured:
            if index:
                console.print()
            for line in textwrap.wrap(_one_line(part.title), min(page, PAGE_WIDTH)):
                console.print(Text(line, "bold"))
            _print_grid(console, part, page)
        yield from (line.rstrip() for line in captured.get().split("\n")[:-1])
    for sentence in table.legend:
        yield from wrap_sentence(sentence)


def wrap_sentence(sentence: str) -> list[str]:
    """The lines of a sentence in a terminal, with all but the first indented."""
    width = min(_terminal_width(), PAGE_WIDTH)
    return textwrap.wrap(_one_line(sentence), width, subsequent_indent="  ", break_on_hyphens=False)


def split_to_fit(table: Table, page: int) -> Iterator[Table]:
    """Split a grid into parts of at most `page` characters, each with the key columns."""
    keys = list(range(table.key_columns))
    widths = [
        max([cell_len(heading), *(cell_len(cell.text) for cell in cells)]) + _COLUMN_GAP
        for heading, cells in zip(table.header, table.cells_by_column(), strict=True)
    ]
    parts = [[*keys, len(keys)]]
    for column in range(len(keys) + 1, len(widths)):
        if keys and sum(widths[index] for index in [*parts[-1], column]) > page + _COLUMN_GAP:
            parts.append([*keys])
        parts[-1].append(column)
    for count, columns in enumerate(parts, 1):
        yield replace(
            table,
            header=[table.header[index] for index in columns],
            body=[[row[index] for index in columns] for row in table.body],
            title=table.title + (" (continued)" if count > 1 else ""),
            legend=table.legend if count == len(parts) else (),
            label=(table.label or table.title) + (f" {count}" if count > 1 else ""),
        )


def _print_grid(console: Console, table: Table, page: int) -> None:
    # Imported here, so that the other formats and the help start sooner.
    import rich.rule
    import rich.table

    grid = rich.table.Table(box=None, padding=(0, _COLUMN_GAP, 0, 0), pad_edge=False)
    narrowest = -_COLUMN_GAP
    for heading, cells in zip(table.header, table.cells_by_column(), strict=True):
        texts = [_one_line(heading), *(_one_line(cell.text) for cell in cells)]
        widest = max(map(cell_len, texts))
        longest_word = max(cell_len(word) for entry in texts for word in entry.split(" "))
        least = min(widest, max(longest_word, _NARROWEST_WRAP))
        narrowest += least + _COLUMN_GAP
        grid.add_column(
            Text(texts[0]),
            justify="right" if any(cell.is_number for cell in cells) else "left",
            overflow="fold",
            min_width=least,
            no_wrap=least == widest,
        )
    grid.add_row(*(rich.rule.Rule(characters="-", style="none") for _ in table.header))
    for row in table.body:
        grid.add_row(*(Text(_one_line(cell.text), "bold" if cell.is_bold else "") for cell in row))
    console.print(grid, width=page if narrowest <= page else None, crop=False)


def _terminal_width() -> int:
    return shutil.get_terminal_size((PAGE_WIDTH, 0)).columns


def _one_line(entry: str) -> str:
    return printable(entry).replace("\n", "\\n").replace("\t", "\\t")
