"""Reads Weka's ARFF: dense and sparse rows of numeric, nominal, string and date attributes.

KEEL's .dat files are ARFF that also names its inputs and outputs.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from alstab import limits
from alstab.data.readers.grid import NumberedRow, limit_text_size, lines, pack_rows
from alstab.data.table import (
    NO_CELLS,
    PADDING,
    TEXT,
    RawColumn,
    RawTable,
    map_distinct,
    mark_as_weights,
    set_null,
    shorten,
)
from alstab.errors import AlstabError
from alstab.text import counted

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# A quote opens a value only at its start, so that 5' and O'Brien need none.
_CELL = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,]*+)\s*+(,|$)""")
_WORD = re.compile(rf"""{_QUOTED}|[^\s,]++""")
_BLANK_SEPARATED = re.compile(rf"""(?:(?:{_QUOTED}|(?!['"])[^\s,]++)(?:\s++|$))++""")
_SPARSE_CELL = re.compile(rf"""\s*+(\d{{1,9}})\s++({_QUOTED}|(?!['"])[^,]++)\s*+(?:,|$)""")
_SPARSE_START = re.compile(r"\n[ \t]*+\{")
_COMMENT = re.compile(rf"""(?<![^\s,{{])(?:{_QUOTED}|(%))""")
_ATTRIBUTE = re.compile(rf"@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(.*)", re.IGNORECASE)
_WEIGHT = re.compile(r",\s*+\{\s*+([\d.eE+-]++)\s*+\}$")
_START = re.compile(r"(?:\s*+(?:%|```)[^\n]*+)*+\s*+@(?:relation|attribute)\s", re.IGNORECASE)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_JAVA_DATE_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"},
    **{"dd": "%d", "d": "%d", "EEEE": "%A", "EEE": "%a", "HH": "%H", "H": "%H", "hh": "%I"},
    **{"h": "%I", "a": "%p", "mm": "%M", "ss": "%S", "SSS": "%f", "Z": "%z", "XXX": "%z"},
}

_Lines = Iterator[tuple[int, str]]  # each with its number
_Declaration = tuple[RawColumn, str]  # a column without cells, and the format of its dates


class _LineError(Exception):
    """A fault in one line. The caller adds the file's name and the line's number."""


def looks_like_arff(text: str) -> bool:
    return _START.match(text) is not None


def read_arff(source: str, text: str, notes: list[str]) -> RawTable:
    """Read the text of an ARFF file. `source` names it in messages, and `notes` go in the table."""
    content = _content_lines(text)
    declared, roles = _read_header(source, content)
    columns = [column for column, _ in declared]
    # A small file of sparse rows can stand for a huge table.
    limits.check_shape(source, sum(1 for _ in _SPARSE_START.finditer(text)), len(columns))
    weights: dict[int, str] = {}
    grid = pack_rows(source, limit_text_size(source, _read_rows(source, content, columns, weights)))
    for position, (column, date_format) in enumerate(declared):
        texts = grid.column(position)
        if date_format:
            texts = _to_iso_dates(texts, date_format)
        if roles:
            texts = set_null(texts, pc.equal(texts, "<null>"))
        columns[position] = replace(column, raw=texts)
    if weights:
        name = "row_weight" if any(column.name == "weight" for column in columns) else "weight"
        texts = pa.array([weights.get(number, "1") for number in grid.row_numbers.tolist()], TEXT)
        columns.insert(0, mark_as_weights(source, RawColumn(name, texts)))
    table = RawTable(source, tuple(columns), grid.row_numbers, "ARFF", notes, has_schema=True)
    return _with_roles(table, roles) if roles else table


def _with_roles(table: RawTable, roles: dict[str, list[str]]) -> RawTable:
    """Set the target and the ignored columns from KEEL's @inputs and @outputs."""
    named = {role: [table.column(name).name for name in names] for role, names in roles.items()}
    outputs = named.get("@output", [])
    inputs = named.get("@input") or set(table.names) - set(outputs)
    others = [name for name in table.names if name not in inputs]
    target = next(iter(outputs or others[-1:]), None)
    return replace(table, form="KEEL data", target=target, ignored=frozenset(others) - {target})


def _content_lines(text: str) -> _Lines:
    """Yield each line that is not blank, with its number and without its comment."""
    for number, line in enumerate(lines(text), start=1):
        if "%" in line:
            comment = next((found for found in _COMMENT.finditer(line) if found[1]), None)
            line = line[: comment.start()] if comment else line
        if (line := line.strip().strip(PADDING)) and not line.startswith("```"):
            yield number, line


def _read_header(source: str, content: _Lines) -> tuple[list[_Declaration], dict[str, list[str]]]:
    """Consume the lines up to @data. Return the attributes, and the names under KEEL's roles."""
    declared: list[_Declaration] = []
    roles: dict[str, list[str]] = {}
    for number, line in content:
        keyword = line.split(maxsplit=1)[0].lower()
        if keyword == "@data" and declared:
            return declared, roles
        if keyword == "@relation":
            continue
        try:
            if (role := keyword.removesuffix("s")) in ("@input", "@output"):
                cells = _split_cells(line[len(keyword) :])
                roles[role] = [_unquote(cell) for cell in cells if cell]
                continue
            if not (found := _ATTRIBUTE.match(line)):
                raise _LineError(f"expected @attribute or @data, but found {shorten(line)!r}")
            kind = _join_value_list(found[2], content) if found[2].startswith("{") else found[2]
            declared.append(_parse_attribute(_unquote(found[1]), kind))
        except _LineError as error:
            raise AlstabError(f"{source}, line {number}: {error}.") from None
        limits.check_shape(source, 0, len(declared))
    raise AlstabError(f"{source} has no @data line. Check that it is a whole ARFF file.")


def _join_value_list(start: str, content: _Lines) -> str:
    """Consume and join the lines of a list of values, which may run over several."""
    parts = [start]
    while not parts[-1].endswith("}"):
        _, line = next(content, (0, "@"))
        if line.startswith("@"):
            raise _LineError("the list of values does not end with }")
        parts.append(line)
    return " ".join(parts)


def _parse_attribute(name: str, kind: str) -> _Declaration:
    if kind.startswith("{"):
        cells = _split_cells(kind[1:-1].strip())
        values = dict.fromkeys(_unquote(cell) for cell in cells if cell not in ("", "?"))
        return RawColumn(name, NO_CELLS, "nominal", tuple(values)), ""
    word, rest = re.findall(r"(\w*)\s*(.*)", kind)[0]
    if word.lower() in ("numeric", "real", "integer", "string"):
        return RawColumn(name, NO_CELLS, "nominal" if word.lower() == "string" else "numeric"), ""
    if word.lower() == "date":
        return RawColumn(name, NO_CELLS, "date"), _strptime_format(_unquote(rest))
    raise _LineError(
        f"{name!r} has the type {shorten(kind)!r}. alstab reads numeric, real, integer, string, "
        "date and {a list of values}"
    )


def _read_rows(
    source: str, content: _Lines, columns: list[RawColumn], weights: dict[int, str]
) -> Iterator[NumberedRow]:
    """Yield the data rows, and record each weight other than 1 in `weights` by line number."""
    # What a sparse row leaves out is zero, which for a nominal attribute is its first value.
    zeros = [
        "0" if column.kind == "numeric" else next(iter(column.values or ()), None)
        for column in columns
    ]
    for number, line in content:
        if line.endswith("}") and (weight := _WEIGHT.search(line)):
            line = line[: weight.start()].rstrip()
            if not re.fullmatch(r"1(\.0*)?", weight[1]):
                weights[number] = weight[1]
        try:
            is_sparse = line.startswith("{")
            yield number, _sparse_row(line, zeros) if is_sparse else _dense_row(line, len(zeros))
        except _LineError as error:
            raise AlstabError(f"{source}, line {number}: {error}.") from None


def _dense_row(line: str, width: int) -> list[str | None]:
    cells = _split_cells(line)
    if len(cells) == width + 1 and not cells[-1]:
        cells.pop()
    if len(cells) != width:
        raise _LineError(
            f"the row has {counted(len(cells), 'value')}, but the header declares {width:,}. "
            "Write ? for an unknown value, and quote a value that holds a comma"
        )
    return [_parse_cell(cell) for cell in cells]


def _sparse_row(line: str, zeros: list[str | None]) -> list[str | None]:
    if not line.endswith("}"):
        raise _LineError("the sparse row does not end with }")
    row, listed = zeros.copy(), line[1:-1].strip()
    seen, start = set(), 0
    while start < len(listed):
        found = _SPARSE_CELL.match(listed, start)
        if not found or (position := int(found[1])) >= len(row) or position in seen:
            raise _LineError(
                f"{shorten(listed[start:].strip())!r} should start with a new attribute "
                f"number from 0 to {len(row) - 1}, and its value"
            )
        row[position] = _parse_cell(found[2].strip())
        seen.add(position)
        start = found.end()
    return row


def _split_cells(line: str) -> list[str]:
    """Split a line into cells, still in their quotes. Without commas, blanks separate them."""
    if "'" not in line and '"' not in line:
        return [cell.strip() for cell in line.split(",")] if "," in line else line.split()
    if _BLANK_SEPARATED.fullmatch(line):
        return _WORD.findall(line)
    cells, start = [], 0
    while found := _CELL.match(line, start):
        cells.append(found[1].strip())
        if not found[2]:
            return cells
        start = found.end()
    raise _LineError(f"the quotes do not pair up at {shorten(line[start:].strip())!r}")


def _parse_cell(cell: str) -> str | None:
    if cell in ("?", ""):
        return None
    return _unquote(cell) if cell[0] in "'\"" else cell


def _unquote(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    if "\\" not in cell:
        return cell[1:-1]
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), cell[1:-1])


def _strptime_format(java_format: str) -> str:
    """Translate a Java date format, such as yyyy-MM-dd, into Python's."""

    def translate(found: re.Match[str]) -> str:
        if found[1] is not None:
            return found[1]
        if found[0] not in _JAVA_DATE_FIELDS:
            raise _LineError(f"alstab does not know {found[0]!r} in a date format. Use ISO dates")
        return _JAVA_DATE_FIELDS[found[0]]

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", translate, java_format.replace("%", "%%"))


def _to_iso_dates(texts: pa.Array, date_format: str) -> pa.Array:
    def iso(text: str) -> str:
        try:
            return datetime.strptime(text, date_format).isoformat()
        except (ValueError, re.error):
            return text  # reported, with its row, when the column is parsed

    return map_distinct(texts, iso)
