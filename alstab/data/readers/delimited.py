"""Reads delimited text: CSV, TSV, and Orange's tables with their rows of types and roles."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, zip_longest

import numpy as np

from alstab.data.options import Reading
from alstab.data.readers.grid import NumberedRow, TextGrid, lines, pack_rows
from alstab.data.readers.layout import GridSource, find_table
from alstab.data.schema import InputSchema
from alstab.data.table import (
    RawColumn,
    RawTable,
    clean_texts,
    is_in,
    mark_as_weights,
    set_null,
    with_heading,
)
from alstab.errors import AlstabError

_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?[,;\t ]*\n', re.IGNORECASE)
_MARKUP_START = re.compile(r"\s*+(?:<[?!a-z][^\n,;]*>\s*[\n<]|[\[{]\s*+[\[{]?\s*+\"[^\n\"]*\"\s*:)")
_LIBSVM_ROW = re.compile(r"\s*+[-+\d.,]++(?:\s++(?:qid|\d++):[-+.\deE]++)*+\s*+(?:#.*\s*+)?")
_LABEL_AND_TIME = re.compile(r"\s*+\S++(?:\s++[0-2]?\d:[0-5]\d)*+\s*+")
_SAMPLE_CHARACTERS = 2_000_000
_SAMPLE_ROWS = 200
_END = "\x00end"  # a last line that no file has, which shows whether every quote was closed
_ORANGE_TYPES = {"discrete": "d", "continuous": "c", "string": "s", "text": "s", "time": "t"}
_ORANGE_ROLES = {"class": "c", "meta": "m", "ignore": "i", "weight": "w"}


def read_delimited(
    source: str, text: str, reading: Reading, notes: list[str], schema: InputSchema | None = None
) -> RawTable:
    """Read the text of a file. `source` names it in messages, and `notes` go in the table."""
    separator = reading.separator
    if hint := _EXCEL_HINT.match(text):
        separator, text = separator or hint[1], text[hint.end() - 1 :]
    if separator is None:
        _refuse_other_formats(source, text)
        sample = text[:_SAMPLE_CHARACTERS]
        separator = (schema and _match_separator(sample, schema)) or _find_separator(source, sample)
    grid = pack_rows(source, _read_rows(source, text, separator), clean_texts)
    form = f"{_SEPARATORS.get(separator, repr(separator))}-separated text"
    sheet = GridSource(source, form, notes, reading, has_even_rows=True)
    if reading.header_row in (None, 1) and _is_orange(grid, source):
        sheet.reading = replace(reading, header_row=1)
        without_declarations = grid.take(~np.isin(np.arange(len(grid)), (1, 2)))
        table = _apply_orange_header(find_table(sheet, without_declarations, schema), grid)
    else:
        table = find_table(sheet, grid, schema)
    return replace(table, separator=separator)


def _refuse_other_formats(source: str, text: str) -> None:
    if _MARKUP_START.match(text):
        raise AlstabError(f"{source} holds HTML, XML or JSON, not a table. Save the table as CSV.")
    start = list(islice((line for line in lines(text) if line.strip() and line[0] != "#"), 20))
    # One pair in a line could be a time of day.
    if all(map(_LIBSVM_ROW.fullmatch, start)) and not all(map(_LABEL_AND_TIME.fullmatch, start)):
        raise AlstabError(
            f"{source} is in the LIBSVM (svmlight) format, which alstab does not read. Load it "
            "with scikit-learn's load_svmlight_file, and save it as CSV."
        )


def _match_separator(sample: str, schema: InputSchema) -> str | None:
    """Return the separator that splits the most of a schema's column names out of one line."""
    best, most = None, 0
    for line in islice(lines(sample), _SAMPLE_ROWS):
        # A single name shows no separator. A comma would then cut 1,5 in two.
        if not most and schema.count_known_names([line.strip().strip('"')]):
            best, most = ";" if "," in sample else ",", 1
        for mark in (mark for mark in _SEPARATORS if mark in line.strip()):
            with suppress(csv.Error):
                count = schema.count_known_names(next(_split_records(iter([line]), mark), []))
                if count > max(most, mark == " "):
                    best, most = mark, count
        if 2 * most > len(schema.columns):
            break
    return best


def _split_records(text: Iterator[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        text = (line.replace("\t", " ").strip(" \n") + "\n" for line in text)
    return csv.reader(text, delimiter=separator, skipinitialspace=True)


def _read_rows(source: str, text: str, separator: str) -> Iterator[NumberedRow]:
    """Yield the rows, numbered as in a spreadsheet: one that spans several lines counts once."""
    # A quote that is never closed takes in the rest of the file, and _END with it. So each row is
    # yielded only once the next has been read.
    records = _split_records(chain(lines(text), [_END]), separator)
    end = next(_split_records(iter([_END]), separator))
    has_quotes, width, number = '"' in text, 0, 0
    previous: list[str] = []
    try:
        for row in records:
            if number:
                yield number, previous
            number, previous = number + 1, row
            if has_quotes and _swallows_rows(row, separator, width):
                raise AlstabError(
                    f'{source}: a quote (") in row {number} takes in the rows below it, as if they '
                    'were one cell. Write a quote inside a cell as "", with quotes round the cell. '
                    "If it really is one cell, save the table as xlsx or Parquet."
                )
            width = len(row) or width
    except csv.Error:
        number, previous = number + 1, []
    if previous != end:
        raise AlstabError(
            f'{source}: row {number} opens a quote (") that is not closed, or has a cell of more '
            f'than {csv.field_size_limit():,} characters. Write a quote inside a cell as "".'
        )


def _swallows_rows(row: list[str], separator: str, width: int) -> bool:
    """Return whether most lines of a record would be rows of this width, but for its quotes."""
    if width < 2 or "\n" not in "".join(row) or row[-1].endswith(_END):
        return False
    own = separator.join(row).split("\n")
    return 2 * sum(line.count(separator) == width - 1 for line in own) > len(own)


def _find_separator(source: str, sample: str) -> str:
    """Return the separator that cuts the most rows into the same number of cells.

    `csv.Sniffer` will not do: a title or a remark defeats it, and it takes the decimal commas of a
    semicolon-separated file for the separator.
    """
    shares = {mark: _consistency(sample, mark) for mark in _SEPARATORS if mark in sample}
    by_space = shares.pop(" ", 0)
    best = max(shares.values(), default=0)
    # Spaces are in titles and values too, so they are the last resort.
    if best < 0.5 and by_space > max(best, 0.8):
        return " "
    tied = [mark for mark, share in shares.items() if share == best > 0]
    if len(tied) > 1 and "," in tied and not re.search(r"\D,|,\D", sample[-1000:].strip(",")):
        tied.remove(",")  # they are decimal commas
    if len(tied) > 1 and "\t" not in tied:
        raise AlstabError(
            f"The cells of {source} could be separated by {tied[0]!r} or by {tied[1]!r}. Say "
            "which with --separator."
        )
    return tied[0] if tied else ","


def _consistency(sample: str, separator: str) -> float:
    """Return the share of the first rows that this separator cuts to the commonest width."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        filled = (line for line in lines(sample) if not line.isspace())
        for row in islice(_split_records(filled, separator), _SAMPLE_ROWS):
            widths[len(row)] += 1
    # Rows may lack their last cell, the label. A title, with one cell, is no such row.
    even = [
        count + (widths[width - 1] / 2 if width > 2 else 0)
        for width, count in widths.items()
        if width > 1
    ]
    return max(even, default=0) / max(1, widths.total())


def _is_orange(grid: TextGrid, source: str) -> bool:
    """Return whether the second and third rows are Orange's types and roles."""
    if len(grid) < 4 or grid.lengths[1] > grid.lengths[0] or grid.lengths[2] > grid.lengths[0]:
        return False
    types = [cell for cell in grid.row(1) if cell and " " not in cell]
    roles = [word for cell in grid.row(2) for word in _orange_words(cell) if "=" not in word]
    for words, meanings in ((types, _ORANGE_TYPES), (roles, _ORANGE_ROLES)):
        if not set(words) <= {*meanings, *meanings.values()}:
            return False
    # Single letters could well be data, and so could a word that later rows have too.
    later = {cell for index in range(3, min(len(grid), 200)) for cell in grid.row(index)}
    is_spelled_out = any(len(word) > 1 and word not in later for word in (*types, *roles))
    is_sparse_tab = ".tab" in source.lower() and bool(types) and len(roles) < grid.lengths[0] - 1
    return any(grid.row(1)) and (is_spelled_out or is_sparse_tab)


def _apply_orange_header(table: RawTable, grid: TextGrid) -> RawTable:
    """Give the table's columns the types and roles in the grid's second and third rows."""
    columns = {column.name: column for column in table.columns}
    targets, ignored = [], set()
    declarations = zip_longest(grid.row(0), grid.row(1), grid.row(2))
    for position, (title, kind, flags) in enumerate(declarations):
        name = with_heading(table.columns[0], title, position).name
        if name not in columns:
            continue
        kind = _ORANGE_TYPES.get(kind or "", kind)
        roles = {_ORANGE_ROLES.get(word, word) for word in _orange_words(flags)}
        columns[name] = _apply_orange_type(columns[name], kind)
        if "c" in roles:
            targets.append(name)
        elif "w" in roles and len(columns[name].texts.unique()) > 1:
            columns[name] = mark_as_weights(table.source, columns[name])
        elif kind == "s" or roles & {"m", "i", "w"}:
            ignored.add(name)
    return replace(
        table,
        columns=tuple(columns.values()),
        form="an Orange table, with types and roles in rows 2 and 3",
        target=targets[0] if targets else None,
        ignored=frozenset({*ignored, *targets[1:]}),
    )


def _orange_words(cell: str | None) -> list[str]:
    return [word.replace("\\ ", " ") for word in re.split(r"(?<!\\) +", cell or "") if word]


def _apply_orange_type(column: RawColumn, kind: str | None) -> RawColumn:
    values = tuple(dict.fromkeys(_orange_words(kind))) if kind and " " in kind else None
    unknown = {"?", "~", "NA", "nan", "."} - set(values or ())
    texts = set_null(column.texts, is_in(column.texts, unknown))
    is_nominal = values or kind in ("d", "s")
    return replace(column, raw=texts, kind="nominal" if is_nominal else "undeclared", values=values)
