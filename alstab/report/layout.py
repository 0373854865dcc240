"""A table as a reader sees it, whichever format then prints it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from alstab.warehouse.csv_files import as_text


class Cell(NamedTuple):
    """Plain text, never markup. Numbers are aligned on the right."""

    text: str
    is_number: bool = False
    is_bold: bool = False


@dataclass
class Table:
    """`body` may be a stream, to be read once. `legend` holds sentences to put below it."""

    header: Sequence[str]
    body: Iterable[Sequence[Cell]]
    title: str = ""
    legend: Sequence[str] = ()


def cell(value: Any) -> Cell:
    """Any value, with six significant digits if it is a fraction."""
    if isinstance(value, float):
        return Cell(f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:.6g}", True)
    return Cell(as_text(value), isinstance(value, int | Decimal) and not isinstance(value, bool))


def plain_table(columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> Table:
    """Rows as they are."""
    return Table(columns, ([cell(value) for value in row] for row in rows))
