"""Tables for people to read, whichever format then prints them.

A layout turns the records of a query into tables. It lists its columns with `text`, `number` and
`percent`, and passes them to `Table.of`, or to `pivot` for a grid.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from alstab.shares import percent_text
from alstab.warehouse.csv_files import as_text
from alstab.warehouse.rows import Record as Record

# Where a column's values come from: a key of each record, or a function of the record.
_Value = str | Callable[[Record], Any]
_Predicate = Callable[[Record], bool]


class Cell(NamedTuple):
    """One entry of a table. Its text is never markup, and a number is aligned on the right."""

    text: str
    is_number: bool = False
    is_bold: bool = False


class TableColumn(NamedTuple):
    """A heading, and how each record is shown below it. A null is shown as an empty cell."""

    heading: str
    value: _Value
    format: Callable[[Any], str]
    is_number: bool
    bold_if: _Predicate | None

    def cell(self, record: Record) -> Cell:
        value = record[self.value] if isinstance(self.value, str) else self.value(record)
        is_bold = bool(self.bold_if and self.bold_if(record))
        return Cell("" if value is None else self.format(value), self.is_number, is_bold)


def text(heading: str, value: _Value = "", bold_if: _Predicate | None = None) -> TableColumn:
    """A column of text. Without `value`, the heading is also the key of the records."""
    return TableColumn(heading, value or heading, str, False, bold_if)


def number(
    heading: str,
    value: _Value = "",
    format: str | Callable[[Any], str] = "",
    bold_if: _Predicate | None = None,
) -> TableColumn:
    """A right-aligned column. `format` is a specification such as `.3f`, or a function."""
    write = f"{{:{format}}}".format if isinstance(format, str) else format
    return TableColumn(heading, value or heading, write, True, bold_if)


def percent(heading: str, value: _Value, decimals: int = 0) -> TableColumn:
    """A column of fractions, shown as percentages."""
    return number(heading, value, lambda fraction: percent_text(fraction, decimals))


@dataclass
class Table:
    """Headings and cells, with a title above and the sentences of a legend below.

    `label` is what a LaTeX document refers to it by, if not its title. A table that has
    `key_columns` may be split to fit a page, and each part then repeats that many first columns.
    """

    header: list[str]
    body: list[list[Cell]]
    title: str = ""
    legend: Sequence[str] = ()
    label: str = ""
    key_columns: int = 0

    @staticmethod
    def of(
        columns: Sequence[TableColumn],
        records: Iterable[Record],
        title: str = "",
        legend: Sequence[str] = (),
        label: str = "",
    ) -> "Table":
        """A table with a row for each record."""
        body = [[column.cell(record) for column in columns] for record in records]
        return Table([column.heading for column in columns], body, title, legend, label)

    def cells_by_column(self) -> list[list[Cell]]:
        return [[row[index] for row in self.body] for index in range(len(self.header))]


Layout = Callable[[list[Record]], Iterable[Table]]


def pivot(
    records: Sequence[Record],
    index: Sequence[TableColumn],
    values: TableColumn,
    title: str,
    legend: Sequence[str] = (),
    *,
    label: str = "",
    margins: Sequence[TableColumn] = (),
    footer: TableColumn | None = None,
    missing: str = "",
) -> Table:
    """A grid with a row for each entry of the `index` columns, and a cell for each record.

    The heading of `values` is the key, such as `method`, whose distinct values head the grid's
    columns. `margins` are further columns, filled from each row's first record. `footer` is a last
    row, filled from each column's first record. `missing` is the text of a cell with no record.
    """
    key = values.heading
    firsts = {group[0][key]: group[0] for group in grouped(records, key)}
    rows: dict[tuple[Cell, ...], dict[Any, Record]] = {}
    for record in records:
        rows.setdefault(tuple(column.cell(record) for column in index), {})[record[key]] = record
    absent = Cell(missing, values.is_number)
    body = [
        [
            *labels,
            *(values.cell(row[name]) if name in row else absent for name in firsts),
            *(column.cell(next(iter(row.values()))) for column in margins),
        ]
        for labels, row in rows.items()
    ]
    if footer:
        body.append([Cell(footer.heading), *map(footer.cell, firsts.values())])
    before, after = ([column.heading for column in side] for side in (index, margins))
    return Table([*before, *firsts, *after], body, title, legend, label, len(index))


def plain_table(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> Table:
    """A table of values of any type, such as the result of a user's SQL."""
    return Table(list(header), [[plain_cell(value) for value in row] for row in rows])


def plain_cell(value: Any) -> Cell:
    """Any value as a cell. A float gets six significant digits."""
    if isinstance(value, float):
        return Cell(f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:.6g}", True)
    return Cell(as_text(value), isinstance(value, int | Decimal) and not isinstance(value, bool))


def grouped(records: Iterable[Record], *columns: str) -> list[list[Record]]:
    """The groups of records that agree in `columns`, in order of first appearance."""
    groups: dict[tuple[Any, ...], list[Record]] = {}
    for record in records:
        groups.setdefault(tuple(record[name] for name in columns), []).append(record)
    return list(groups.values())


def distinct(records: Iterable[Record], column: str) -> list[Any]:
    """The distinct values of a column, in order of first appearance."""
    return list(dict.fromkeys(record[column] for record in records))
