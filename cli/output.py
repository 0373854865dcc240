"""Prints rows on stdout in each of the five formats."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from alstab.cli.output_markup import latex_lines, markdown_lines
from alstab.cli.output_terminal import terminal_lines, wrapped
from alstab.report.layout import Layout, Table, plain_table
from alstab.terminal import show_notes
from alstab.warehouse.csv_files import plain, write_csv
from alstab.warehouse.rows import Rows

_RENDERERS = {"table": terminal_lines, "markdown": markdown_lines, "latex": latex_lines}


def print_rows(rows: Rows, format: str = "table", layout: Layout | None = None) -> None:
    """Print rows, then their notes. `layout` arranges them in the formats that people read."""
    if layout and rows.records and format in _RENDERERS:
        _print_tables(layout(rows.records), format)
    else:
        flat = ([_flat(record[name]) for name in rows.columns] for record in rows.records)
        print_stream(rows.columns, flat, format)
    show_notes(rows.notes)


def print_sentences(sentences: Iterable[str]) -> None:
    """Findings, below the table that they are about."""
    print()
    for sentence in sentences:
        print(*wrapped(sentence), sep="\n")
    sys.stdout.flush()


def print_stream(columns: Sequence[str], rows: Iterable[Sequence[Any]], format: str) -> None:
    """Print rows as they arrive, however many they are."""
    if format == "csv":
        write_csv(sys.stdout, columns, rows)
    elif format == "json":
        _print_json(columns, rows)
    else:
        _print_tables([plain_table(columns, rows)], format)
    sys.stdout.flush()


def _flat(value: Any) -> Any:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else value


def _print_tables(tables: Iterable[Table], format: str) -> None:
    for position, table in enumerate(tables):
        if position:
            print()
        for line in _RENDERERS[format](table):
            print(line)
    sys.stdout.flush()


def _print_json(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    keys: list[str] = []
    for name in columns:
        key, copies = name, 0
        while key in keys or (copies and key in columns):
            copies += 1
            key = f"{name}_{copies}"
        keys.append(key)
    opening = "["
    for row in rows:
        sys.stdout.write(f"{opening}\n{json.dumps(dict(zip(keys, map(plain, row), strict=True)))}")
        opening = ","
    print("[]" if opening == "[" else "\n]")
