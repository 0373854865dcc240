"""Tables for people to read, and their renderers for a terminal, Markdown and LaTeX.

A layout turns the records of a query into tables. It lists its columns with `text`, `number` and
`percent`, and passes them to `Table.of`, or to `pivot` for a grid.
"""

import os
import re
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import groupby
from typing import Any, NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from alstab.storage.output_files import as_text
from alstab.storage.sql import Record as Record
from alstab.text import percent_text, printable

# Where a column's values come from: a key of each record, or a function of the record.
_Value = str | Callable[[Record], Any]
_Predicate = Callable[[Record], bool]

_PAGE_WIDTH = 100
_COLUMN_GAP = 2
_NARROWEST_WRAP = 16

# In LaTeX, the columns that have a longer cell are wrapped, and share this part of the line.
_LONGEST_UNWRAPPED = 40
_WRAPPED_SHARE = 0.6
_WIDEST_SHRUNK = 220  # characters; a wider grid could not be read, and is split

# An underscore between letters or digits starts no emphasis.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_MARKDOWN_LIST = re.compile(r"^(\d*)([-+=.)])")
_LATEX_SPECIAL = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},  # arguments of \\ and \midrule
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "\n": " ",
    "\t": " ",
}
_LATEX_LETTERS = "ßæÆøØłŁœŒ–—°"
_ALPHA = "\N{GREEK SMALL LETTER ALPHA}"
_LATEX_SYMBOLS = {
    _ALPHA: r"\alpha",
    "ε": r"\varepsilon",
    "χ": r"\chi",
    "²": "{}^2",
    "±": r"\pm",
    "×": r"\times",
    "−": "-",
    "≤": r"\leq",
    "≥": r"\geq",
    "≠": r"\neq",
}
_COMPARISONS = {" <= ": " ≤ ", " >= ": " ≥ ", " != ": " ≠ "}
_MINUS = re.compile(r"(?<!\S)-(?=[\d.])")
_LATEX_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")


class TableCell(NamedTuple):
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

    def cell(self, record: Record) -> TableCell:
        value = record[self.value] if isinstance(self.value, str) else self.value(record)
        is_bold = bool(self.bold_if and self.bold_if(record))
        return TableCell("" if value is None else self.format(value), self.is_number, is_bold)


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
    body: list[list[TableCell]]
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

    def cells_by_column(self) -> list[list[TableCell]]:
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
    firsts = {group[0][key]: group[0] for group in group_by(records, key)}
    rows: dict[tuple[TableCell, ...], dict[Any, Record]] = {}
    for record in records:
        rows.setdefault(tuple(column.cell(record) for column in index), {})[record[key]] = record
    absent = TableCell(missing, values.is_number)
    body = [
        [
            *labels,
            *(values.cell(row[name]) if name in row else absent for name in firsts),
            *(column.cell(next(iter(row.values()))) for column in margins),
        ]
        for labels, row in rows.items()
    ]
    if footer:
        body.append([TableCell(footer.heading), *map(footer.cell, firsts.values())])
    before, after = ([column.heading for column in side] for side in (index, margins))
    return Table([*before, *firsts, *after], body, title, legend, label, len(index))


def plain_table(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> Table:
    """A table of values of any type, such as the result of a user's SQL."""
    return Table(list(header), [[plain_cell(value) for value in row] for row in rows])


def plain_cell(value: Any) -> TableCell:
    """Any value as a cell. A float gets six significant digits."""
    if isinstance(value, float):
        return TableCell(f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:.6g}", True)
    is_number = isinstance(value, int | Decimal) and not isinstance(value, bool)
    return TableCell(as_text(value), is_number)


def group_by(records: Iterable[Record], *columns: str) -> list[list[Record]]:
    """The groups of records that agree in `columns`, in order of first appearance."""
    groups: dict[tuple[Any, ...], list[Record]] = {}
    for record in records:
        groups.setdefault(tuple(record[name] for name in columns), []).append(record)
    return list(groups.values())


def distinct(records: Iterable[Record], column: str) -> list[Any]:
    """The distinct values of a column, in order of first appearance."""
    return list(dict.fromkeys(record[column] for record in records))


def terminal_lines(table: Table) -> Iterator[str]:
    """The lines of a table in aligned columns. Long text is wrapped, and none is cut off."""
    page = _terminal_width()
    is_styled = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    # Rich would drop text from a table that cannot fit, so its console has no limit.
    console = Console(width=sys.maxsize, height=1, color_system="standard" if is_styled else None)
    for index, part in enumerate(_split_to_fit(table, page)):
        with console.capture() as captured:
            if index:
                console.print()
            for line in textwrap.wrap(_one_line(part.title), min(page, _PAGE_WIDTH)):
                console.print(Text(line, "bold"))
            _print_grid(console, part, page)
        yield from (line.rstrip() for line in captured.get().split("\n")[:-1])
    for sentence in table.legend:
        yield from wrap_sentence(sentence)


def wrap_sentence(sentence: str) -> list[str]:
    """The lines of a sentence in a terminal, with all but the first indented."""
    width = min(_terminal_width(), _PAGE_WIDTH)
    return textwrap.wrap(_one_line(sentence), width, subsequent_indent="  ", break_on_hyphens=False)


def markdown_lines(table: Table) -> Iterator[str]:
    """The lines of a table as a Markdown pipe table."""
    from tabulate import tabulate  # only this format pays for the import

    if table.title:
        yield from (f"**{_markdown(table.title)}**", "")
    alignment = ["right" if _is_numeric(cells) else "left" for cells in table.cells_by_column()]
    yield tabulate(
        [_marked_up(row, _markdown, "**{}**") for row in table.body],
        [_markdown(heading) for heading in table.header],
        "pipe",
        colalign=alignment if table.body else None,
        disable_numparse=True,
    )
    for sentence in table.legend:
        yield from ("", _MARKDOWN_LIST.sub(r"\1\\\2", _markdown(sentence)))


def latex_lines(table: Table) -> Iterator[str]:
    """The lines of a tabular that needs only the package booktabs, in a float if it has a title.

    A wide grid is shrunk to the line, if the document has loaded graphicx.
    """
    for part in _split_to_fit(table, _WIDEST_SHRUNK):
        if part.title:
            yield from (r"\begin{table}", rf"\caption{{{_latex(part.title)}}}")
            yield rf"\label{{tab:{_latex_label(part.label)}}}"
            yield r"\centering\footnotesize\setlength{\tabcolsep}{3pt}"
        if is_wide := len(list(_split_to_fit(part, _PAGE_WIDTH))) > 1:
            yield r"\providecommand{\resizebox}[3]{#3}% To fit the line, \usepackage{graphicx}."
            yield r"\resizebox{\linewidth}{!}{%"
        yield rf"\begin{{tabular}}{{{_latex_alignment(part.cells_by_column())}}}"
        yield from (r"\toprule", " & ".join(map(_latex, part.header)) + r" \\", r"\midrule")
        for row in part.body:
            signed = [c._replace(text=_MINUS.sub("−", c.text)) if c.is_number else c for c in row]
            yield " & ".join(_marked_up(signed, _latex, r"\textbf{{{}}}")) + r" \\"
        yield from (r"\bottomrule", r"\end{tabular}" + "}" * is_wide)
        for sentence in part.legend:
            yield rf"\par\smallskip {_latex(sentence)}"
        if part.title:
            yield r"\end{table}"


def _split_to_fit(table: Table, page: int) -> Iterator[Table]:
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
            justify="right" if _is_numeric(cells) else "left",
            overflow="fold",
            min_width=least,
            no_wrap=least == widest,
        )
    grid.add_row(*(rich.rule.Rule(characters="-", style="none") for _ in table.header))
    for row in table.body:
        grid.add_row(*(Text(_one_line(cell.text), "bold" if cell.is_bold else "") for cell in row))
    console.print(grid, width=page if narrowest <= page else None, crop=False)


def _terminal_width() -> int:
    return shutil.get_terminal_size((_PAGE_WIDTH, 0)).columns


def _one_line(entry: str) -> str:
    return printable(entry).replace("\n", "\\n").replace("\t", "\\t")


def _is_numeric(column: list[TableCell]) -> bool:
    return any(cell.is_number for cell in column)


def _marked_up(row: Iterable[TableCell], escape: Callable[[str], str], bold: str) -> list[str]:
    return [
        bold.format(escape(cell.text).strip())
        if cell.is_bold and cell.text.strip()
        else escape(cell.text)
        for cell in row
    ]


def _markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", printable(text)).replace("\n", "<br>")


def _latex_alignment(columns: list[list[TableCell]]) -> str:
    wraps = [any(len(cell.text) > _LONGEST_UNWRAPPED for cell in column) for column in columns]
    paragraph = rf"p{{{_WRAPPED_SHARE / max(1, sum(wraps)):.2f}\linewidth}}"
    return "".join(
        paragraph if is_wrapped else "r" if _is_numeric(column) else "l"
        for column, is_wrapped in zip(columns, wraps, strict=True)
    )


def _latex_label(text: str) -> str:
    """An ASCII label. Other letters become their code points, so that labels stay distinct."""
    words = re.findall(r"[^\W_]+", text.replace("ε", "epsilon").replace(_ALPHA, "alpha").lower())
    return "-".join("".join(c if c.isascii() else f"{ord(c):x}" for c in word) for word in words)


def _latex(text: str) -> str:
    text = re.sub("|".join(_COMPARISONS), lambda found: _COMPARISONS[found[0]], printable(text))
    escaped = "".join(
        f"${''.join(map(_LATEX_SYMBOLS.__getitem__, run))}$"
        if is_symbol
        else "".join(map(_latex_character, run))
        for is_symbol, run in groupby(text, _LATEX_SYMBOLS.__contains__)
    )
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # doubled, these would join into one sign


def _latex_character(character: str) -> str:
    if character.isascii() or character in _LATEX_LETTERS:
        return _LATEX_SPECIAL.get(character, character)
    if character < "ƀ" and _LATEX_ACCENTED.fullmatch(unicodedata.normalize("NFD", character)):
        return character
    # pdfLaTeX stops at other scripts, so it gets their code points. XeLaTeX and LuaLaTeX set them.
    return rf"\ifdefined\Umathchar {character}\else{{[U+{ord(character):04X}]}}\fi{{}}"
