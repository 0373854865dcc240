"""Prints rows on stdout in each of the five formats."""

import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from alstab import tables
from alstab.storage.output_files import to_json_value, write_csv
from alstab.storage.sql import Rows
from alstab.tables import Layout, Table, latex_lines, markdown_lines, terminal_lines
from alstab.terminal import say, show_notes
from alstab.text import counted

_RENDERERS = {"table": terminal_lines, "markdown": markdown_lines, "latex": latex_lines}
# Rich takes about a second to lay out this many rows.
_MOST_TERMINAL_ROWS = 1_000
# A result can be endless, so the rows that are left out are counted only up to here.
_MOST_COUNTED_ROWS = 1_000_000


def print_rows(rows: Rows, format: str = "table", layout: Layout | None = None) -> None:
    """Print rows, then their notes. `layout` arranges them in the formats that people read."""
    if layout and rows.records and format in _RENDERERS:
        for position, table in enumerate(layout(rows.records)):
            if position:
                print()
            _print_table(table, format)
    else:
        flat = ([_join_list(record[name]) for name in rows.columns] for record in rows.records)
        print_stream(rows.columns, flat, format)
    show_notes(rows.notes)


def print_sentences(sentences: Iterable[str]) -> None:
    """Print findings below the table that they are about."""
    print()
    for sentence in sentences:
        print(*tables.wrap_sentence(sentence), sep="\n")
    sys.stdout.flush()


def print_stream(columns: Sequence[str], rows: Iterable[Sequence[Any]], format: str) -> None:
    """Print rows as they are. CSV and JSON are written as the rows arrive."""
    if format == "csv":
        write_csv(sys.stdout, columns, rows)
    elif format == "json":
        _print_json(columns, rows)
    else:
        rows = iter(rows)
        shown = islice(rows, _MOST_TERMINAL_ROWS if format == "table" else None)
        _print_table(tables.plain_table(columns, shown), format, rows)
    sys.stdout.flush()


def say_understood(headline: str, summary: Iterable[str], notes: Iterable[str] = ()) -> None:
    """Print what was read, and then the notes on it."""
    say(headline, "bold")
    for line in summary:
        say(f"  {line}")
    show_notes(notes)


def _join_list(value: Any) -> Any:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else value


def _print_table(table: Table, format: str, more: Iterable[object] = ()) -> None:
    """Print a table. In a terminal, say how many of its rows and of `more` are left out."""
    limit = _MOST_TERMINAL_ROWS if format == "table" else len(table.body)
    for line in _RENDERERS[format](replace(table, body=table.body[:limit])):
        print(line)
    if count := sum(1 for _ in islice(chain(table.body[limit:], more), _MOST_COUNTED_ROWS)):
        at_least = "at least " if count == _MOST_COUNTED_ROWS else ""
        print(f"Left out: {at_least}{counted(count, 'more row')}. --format csv lists them all.")
    sys.stdout.flush()


def _print_json(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print an array of objects. A repeated column name gets a suffix, as keys must be unique."""
    keys: list[str] = []
    for name in columns:
        key, copies = name, 0
        while key in keys or (copies and key in columns):
            copies += 1
            key = f"{name}_{copies}"
        keys.append(key)
    opening = "["
    for row in rows:
        record = dict(zip(keys, map(to_json_value, row), strict=True))
        sys.stdout.write(f"{opening}\n{json.dumps(record)}")
        opening = ","
    print("[]" if opening == "[" else "\n]")
