"""Reads C4.5's pair of files: `.names` declares the classes and attributes, `.data` has rows."""

import re
from collections.abc import Iterator
from dataclasses import replace

from alstab import limits
from alstab.data.readers.grid import NumberedRow, lines, pack_rows
from alstab.data.table import NO_CELLS, PADDING, RawColumn, RawTable, shorten
from alstab.data.values import is_number
from alstab.errors import AlstabError
from alstab.text import counted

# A full stop ends an entry only before a blank, so that 0.5 needs no backslash.
_TOKEN = re.compile(r"((?:\\.|[^,:|.\n]|\.(?![\s|]|$))*+)([,:.]|\|.*|$)")
_PLAIN_CURE = (
    "To read the .data file as plain CSV, pass --header-row 0, "
    "or --header-row 1 if its first row has the column names"
)


def read_c45(names_source: str, names: str, source: str, data: str, notes: list[str]) -> RawTable:
    """Read the texts `names` and `data`. Each comes after the name that messages give its file."""
    entries = _entries(names)
    _, heading, classes = next(entries, (0, None, []))
    if heading is not None or not classes:
        raise AlstabError(f"{names_source} should start with a list of classes. {_PLAIN_CURE}.")
    declared: list[RawColumn] = []
    ignored = set()
    for number, name, values in entries:
        if not name or not values:
            raise AlstabError(
                f"{names_source}, line {number}: expected `name: continuous.` or `name: a, b.`, "
                f"but found {shorten(name or ', '.join(values))!r}. {_PLAIN_CURE}."
            )
        declared.append(_parse_attribute(name, values))
        if values in (["ignore"], ["label"]):
            ignored.add(name)
        limits.check_shape(names_source, 0, len(declared))
    taken = {column.name for column in declared}
    # C5.0 may name one of the attributes in place of listing classes.
    if len(classes) == 1 and classes[0] in taken:
        target = classes[0]
    else:
        target = "class"
        while target in taken:
            target += "_"
        declared.append(_nominal_column(target, classes))
    _refuse_header(source, data, declared)
    grid = pack_rows(source, _read_rows(source, data, len(declared)))
    columns = tuple(replace(one, raw=grid.column(at)) for at, one in enumerate(declared))
    form = f"C4.5 data, declared in {names_source}"
    table = RawTable(source, columns, grid.row_numbers, form, notes, has_schema=True)
    return replace(table, target=target, ignored=frozenset(ignored))


def _refuse_header(source: str, data: str, declared: list[RawColumn]) -> None:
    """Raise AlstabError if the first row holds column names and not values."""
    first = next((cells for cells in map(_split_cells, lines(data)) if any(cells)), [])
    is_name = [
        cell.casefold() == column.name.casefold() or column.kind == "numeric" or bool(column.values)
        for cell, column in zip(first, declared, strict=False)
        if cell not in ("?", "", *(column.values or ())) and not is_number(cell)
    ]
    if sum(is_name) > max(1, 0.6 * len(declared)):
        raise AlstabError(
            f"{source} starts with column names ({shorten(', '.join(first))!r}), which C4.5's "
            "format does not have. Pass --header-row 1 to read it as plain CSV, or remove that row."
        )


def _tokens(line: str) -> Iterator[tuple[str, str]]:
    """Yield each name or value with the mark that ends it, which is "" at the end of the line."""
    line, start = line.strip(PADDING), 0
    while found := _TOKEN.match(line, start):
        mark = found[2] if found[2] in (",", ":", ".") else ""
        yield re.sub(r"\\(.)", r"\1", " ".join(found[1].split())), mark
        if not mark:
            return
        start = found.end()


def _entries(text: str) -> Iterator[tuple[int, str | None, list[str]]]:
    """Yield each `name: value, value.` with its line number. A comma continues it over lines."""
    name, number = None, 0
    values: list[str] = []
    for number, line in enumerate(lines(text), start=1):
        if line.startswith("```"):
            continue
        for token, mark in _tokens(line):
            if mark == ":" and name is None and not values:
                name = token
                continue
            if token:
                values.append(token)
            if mark == "." or (token and not mark):
                if name is not None or values:
                    yield number, name, values
                name, values = None, []
    if name is not None or values:
        yield number, name, values


def _parse_attribute(name: str, values: list[str]) -> RawColumn:
    if values == ["continuous"]:
        return RawColumn(name, NO_CELLS, "numeric")
    if values in (["date"], ["timestamp"]):
        return RawColumn(name, NO_CELLS, "date")
    if len(values) == 1 and re.fullmatch(r"ignore|label|discrete \d+", values[0]):
        return RawColumn(name, NO_CELLS, "nominal")
    return _nominal_column(name, values)


def _nominal_column(name: str, values: list[str]) -> RawColumn:
    declared = tuple(dict.fromkeys(value for value in values if value != "?"))
    return RawColumn(name, NO_CELLS, "nominal", declared)


def _read_rows(source: str, text: str, width: int) -> Iterator[NumberedRow]:
    for number, line in enumerate(lines(text), start=1):
        cells = _split_cells(line)
        if not any(cells) or line.startswith("```"):
            continue
        if len(cells) != width:
            raise AlstabError(
                f"{source}, line {number}: the row has {counted(len(cells), 'value')}, but "
                f"{width:,} are declared, the class included. Write ? for an unknown value."
            )
        yield number, [None if cell in ("?", "") else cell for cell in cells]


def _split_cells(line: str) -> list[str]:
    cells = [""]
    for token, mark in _tokens(line):
        cells[-1] += token + (mark if mark == ":" else "")  # as in a time of day
        if mark == ",":
            cells.append("")
        elif mark == ".":
            cells[-1] += ". "
    return [cell.removesuffix(". ") for cell in cells]
