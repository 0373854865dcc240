"""Checks for columns that could be read in two ways. Each stops, and names the flag for either."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from alstab.arrays import Array
from alstab.data.columns.numbers import is_number
from alstab.data.columns.unknowns import sentinel
from alstab.data.columns.values import (
    are_versions,
    list_groups,
    near_duplicates,
    spelled,
    spelled_positive,
)
from alstab.data.options import Reading, as_texts
from alstab.data.table import Column, Table, mask
from alstab.errors import AlstabError


def check_na(table: Table, column: Column, reading: Reading, *, is_target: bool) -> None:
    """Refuse an NA that could be a value, such as North America, as well as unknown.

    It is taken as unknown if a column of numbers has NA too.
    """
    named = (*as_texts(reading.known), *as_texts(reading.unknown))
    if column.kind != "undeclared" or "NA" in named:
        return
    if not (is_na := mask(pc.equal(column.texts, "NA"))).any():
        return
    others = column.texts.filter(~is_na).drop_null().unique()[:1000].to_pylist()
    are_codes = all(text.isalpha() and text.isupper() and 1 < len(text) <= 5 for text in others)
    is_plain = spelled_positive(others) or all(map(is_number, others))
    if is_plain or not (is_target or are_codes):
        return
    for other in table.columns:
        is_other_na = pc.equal(other.texts, "NA")
        rest = (
            other.texts.filter(pc.invert(is_other_na))[:100].to_pylist()
            if is_other_na.true_count
            else []
        )
        if rest and all(map(is_number, rest)):
            return
    raise AlstabError(
        f"Column {column.name!r} has {table.cite(column, np.flatnonzero(is_na))}, which could be a "
        f"{'class' if is_target else 'value'} like {others[0]!r} or stand for unknown. Say which: "
        "--known NA or --unknown NA."
    )


def check_versions(table: Table, column: Column) -> None:
    """Refuse a column with cells like 1.1 and 1.10, which may be versions and not numbers."""
    if are_versions(column.texts):
        rows = np.flatnonzero(mask(pc.match_substring_regex(column.texts, r"\.[1-9]0$")))
        raise AlstabError(
            f"Column {column.name!r} has {table.cite(column, rows[:1])} beside numbers with one "
            f"decimal, as versions do. If they are names, pass --nominal {column.name!r}. If they "
            "are numbers, pass --decimal point."
        )


def check_spellings(table: Table, column: Column, classes: Sequence[str], codes: Array) -> None:
    """Refuse a target with classes like ok and OK. `codes` is (rows,) of indices into `classes`."""
    if alike := near_duplicates(classes):
        sizes = np.bincount(codes[codes >= 0].astype(np.intp))
        suspects = {name for group in alike for name in group}
        rarest = next(code for code in sizes.argsort() if classes[code] in suspects)
        raise AlstabError(
            f"The target {column.name!r} has a class in two spellings: {list_groups(alike)}. See "
            f"{table.cite(column, np.flatnonzero(codes == rarest))}. Spell them alike, or if they "
            f"are different classes, pass --nominal {column.name!r}."
        )


def check_sentinel(name: str, cells: Array, reading: Reading) -> None:
    """Refuse (rows,) cells with a value like -999, unless --known says that it is real."""
    value = sentinel(cells)
    if value is not None and (text := spelled(value)) not in as_texts(reading.known):
        rest = cells[np.isfinite(cells) & (cells != value)]
        raise AlstabError(
            f"Column {name!r} is {text} in {(cells == value).sum():,} rows, and otherwise runs "
            f"from {rest.min():g} to {rest.max():g}. If {text} stands for unknown, pass "
            f"--unknown={text}. If it is a real value, pass --known={text}."
        )
