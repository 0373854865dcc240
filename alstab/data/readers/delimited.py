"""CSV, TSV and their kin."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from alstab.data.columns.plan import Plan
from alstab.data.options import Reading
from alstab.data.readers.grid import Grid, NumberedRow, pack
from alstab.data.readers.known_layout import known_table
from alstab.data.readers.layout import Sheet, grid_table
from alstab.data.readers.orange import is_orange, orange_table
from alstab.data.readers.text import lines
from alstab.data.table import Table, tidy
from alstab.errors import AlstabError

_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?[,;\t ]*\n', re.IGNORECASE)
_FOREIGN_START = re.compile(
    r"\s*+(?:<[?!a-z][^\n,;]*>\s*[\n<]|[\[{]\s*+[\[{]?\s*+\"[^\n\"]*\"\s*:)"
)
_LIBSVM_ROW = re.compile(r"\s*+[-+\d.,]++(?:\s++(?:qid|\d++):[-+.\deE]++)*+\s*+(?:#.*\s*+)?")
_LABEL_AND_TIME = re.compile(r"\s*+\S++(?:\s++[0-2]?\d:[0-5]\d)*+\s*+")
_SAMPLE_CHARACTERS = 2_000_000
_SAMPLE_ROWS = 200
_END = "\x00end"


def read_delimited(
    source: str, text: str, reading: Reading, notes: list[str], plan: Plan | None = None
) -> Table:
    separator, header_row = reading.separator, reading.header_row
    if hint := _EXCEL_HINT.match(text):
        separator, text = separator or hint[1], text[hint.end() - 1 :]
    if separator is None:
        _refuse_other_formats(source, text)
        sample = text[:_SAMPLE_CHARACTERS]
        separator = _known_separator(sample, plan) or _find_separator(source, sample)
    grid = pack(source, _rows(source, text, separator), tidy)
    form = f"{_SEPARATORS.get(separator, repr(separator))}-separated text"
    sheet = Sheet(source, form, notes, True, reading.every_row)

    def read(grid: Grid, row: int | None) -> Table:
        return known_table(sheet, grid, row, plan) if plan else grid_table(sheet, grid, row)

    if header_row in (None, 1) and is_orange(grid, source):
        table = orange_table(grid, lambda rest: read(rest, 1))
    else:
        table = read(grid, header_row)
    return replace(table, separator=separator)


def _refuse_other_formats(source: str, text: str) -> None:
    if _FOREIGN_START.match(text):
        raise AlstabError(f"{source} holds HTML, XML or JSON, not a table. Save the table as CSV.")
    start = list(islice((line for line in lines(text) if line.strip() and line[0] != "#"), 20))
    # One pair in a line could be a time of day.
    if all(map(_LIBSVM_ROW.fullmatch, start)) and not all(map(_LABEL_AND_TIME.fullmatch, start)):
        raise AlstabError(
            f"{source} is in the LIBSVM (svmlight) format, which alstab does not read. Load it "
            "with scikit-learn's load_svmlight_file, and save it as CSV."
        )


def _known_separator(sample: str, plan: Plan | None) -> str | None:
    """The one that sets the most of the expected column names apart in one line."""
    if plan is None:
        return None
    best, most = None, 0
    for line in islice(lines(sample), _SAMPLE_ROWS):
        # A single name shows no separator. A comma would then cut 1,5 in two.
        if not most and plan.count_among([line.strip().strip('"')]):
            best, most = ";" if "," in sample else ",", 1
        for mark in (mark for mark in _SEPARATORS if mark in line.strip()):
            with suppress(csv.Error):
                count = plan.count_among(next(_records(iter([line]), mark), []))
                if count > max(most, mark == " "):
                    best, most = mark, count
        if 2 * most > len(plan.columns):
            break
    return best


def _records(text: Iterator[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        text = (line.replace("\t", " ").strip(" \n") + "\n" for line in text)
    return csv.reader(text, delimiter=separator, skipinitialspace=True)


def _rows(source: str, text: str, separator: str) -> Iterator[NumberedRow]:
    """Rows numbered as a spreadsheet would: one that runs over several lines counts once."""
    # A quote that is never closed takes in the rest of the file, and this last line with it.
    records = _records(chain(lines(text), [_END]), separator)
    end = next(_records(iter([_END]), separator))
    has_quotes, width = '"' in text, 0
    number = 0
    held: list[str] = []
    try:
        for row in records:
            if number:
                yield number, held
            number, held = number + 1, row
            if has_quotes and _holds_rows(row, separator, width):
                raise AlstabError(
                    f'{source}: a quote (") in row {number} takes in the rows below it, as if they '
                    'were one cell. Write a quote inside a cell as "", with quotes round the cell. '
                    "If it really is one cell, save the table as xlsx or Parquet."
                )
            width = len(row) or width
    except csv.Error:
        number, held = number + 1, []
    if held != end:
        raise AlstabError(
            f'{source}: row {number} opens a quote (") that is not closed, or has a cell of more '
            f'than {csv.field_size_limit():,} characters. Write a quote inside a cell as "".'
        )


def _holds_rows(row: list[str], separator: str, width: int) -> bool:
    """Whether most of a record's lines, were it not for its quotes, would be rows of that width."""
    if width < 2 or "\n" not in "".join(row) or row[-1].endswith(_END):
        return False
    own = separator.join(row).split("\n")
    return 2 * sum(line.count(separator) == width - 1 for line in own) > len(own)


def _find_separator(source: str, sample: str) -> str:
    """The one that cuts the most rows into the same number of cells."""
    shares = {mark: _even_share(sample, mark) for mark in _SEPARATORS if mark in sample}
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


def _even_share(sample: str, separator: str) -> float:
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        filled = (line for line in lines(sample) if not line.isspace())
        for row in islice(_records(filled, separator), _SAMPLE_ROWS):
            widths[len(row)] += 1
    # Rows may lack their last cell, the label. A title, with one cell, is no such row.
    even = [
        count + (widths[width - 1] / 2 if width > 2 else 0)
        for width, count in widths.items()
        if width > 1
    ]
    return max(even, default=0) / max(1, widths.total())
