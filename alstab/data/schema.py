"""The input schema: which columns a table has and how each is read. A model stores it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypedDict

from alstab.data.dataset import Attribute
from alstab.data.table import RawColumn, RawTable, folded_name
from alstab.errors import AlstabError, listing
from alstab.text import counted


class ColumnFormat(TypedDict, total=False):
    """How one column was written. A key is absent if the column gave no evidence for it.

    This is stored in a model's JSON, so the keys must keep their names.
    """

    kind: Literal["numeric", "nominal", "date"]
    decimal: str  # "." or ","
    dates: str  # "day-first" or "month-first"
    unit: str  # "%" or a currency sign
    years: list[int]  # the years of its first and last date
    zoned: bool  # its times have zones
    duration: bool  # its numbers are seconds
    takes_others: bool  # an unseen value is treated like the values that no rule names
    is_abridged: bool  # an exported model omits the values that no rule names
    ordered_values: int  # how many values an ordered category has


class TableFormat(TypedDict, total=False):
    """How a table was written, and which flags it was read with. Any key may be absent.

    This is stored in a model's JSON, so the keys must keep their names.
    """

    columns: dict[str, ColumnFormat]  # for the attributes and the time column
    order: list[str]  # the names of all columns, for a later table that has no header
    target: str
    cut: str  # such as >60, which makes two classes of a numeric target
    group: str
    time: str
    has_header: bool
    separator: str | None
    unknown: list[str]
    known: list[str]
    independent: bool  # so that no row of a later batch is taken for a copy
    is_positive_assumed: bool  # the positive class was not named with --positive


@dataclass(frozen=True)
class InputSchema:
    """The columns to read from a table, with their values and formats."""

    attributes: tuple[Attribute, ...]
    target: Attribute | None  # None if no labels are to be read
    format: TableFormat
    needed: Collection[str] = ()  # the attributes that must be present and readable
    with_group_and_time: bool = False  # whether to read the group and time columns
    for_training: bool = False  # the rows will be trained on, so no column may be unreadable

    @property
    def column_formats(self) -> dict[str, ColumnFormat]:
        return self.format.get("columns", {})

    @property
    def decimal_marks(self) -> set[str]:
        return {one["decimal"] for one in self.column_formats.values() if "decimal" in one}

    @cached_property
    def columns(self) -> dict[str, Attribute]:
        """Every column to read, by name: the attributes, the target, the group and the time."""
        group, time = self.role("group"), self.role("time")
        others = (self.target, group and Attribute(group, ()), time and Attribute(time))
        return {one.name: one for one in (*self.attributes, *others) if one}

    def role(self, role: Literal["group", "time"]) -> str | None:
        """Return the name of the group or the time column, if there is one to read."""
        return self.format.get(role) if self.with_group_and_time else None

    def positions(self, names: Sequence[str | None]) -> dict[str, int]:
        """Return the position in `names` of each expected column that has exactly one match."""
        positions: dict[str, int] = {}
        # A column that was left out in fitting is itself, however much it resembles another.
        left_out = {None, *self.format.get("order", ())} - self.columns.keys()
        taken = {at for at, name in enumerate(names) if name in left_out}
        # Names are matched exactly first, and then ever more loosely.
        for to_key in (str, folded_name, _loose_name):
            free = [(to_key(str(name)), at) for at, name in enumerate(names) if at not in taken]
            wanted = [(to_key(name), name) for name in self.columns if name not in positions]
            offered, asked = (Counter(key for key, _ in pairs) for pairs in (free, wanted))
            at = dict(free)
            positions |= {name: at[key] for key, name in wanted if offered[key] == asked[key] == 1}
            taken |= set(positions.values())
        return positions

    def find_columns(self, table: RawTable) -> dict[str, RawColumn]:
        """Return those of the expected columns that the table has, by their expected names."""
        return {name: table.columns[at] for name, at in self.positions(table.names).items()}

    def count_known_names(self, cells: Iterable[str | None]) -> int:
        """Count the expected column names that a row of cells holds."""
        return len(self._loose_names & {_loose_name(cell) for cell in cells if cell})

    def names_by_position(self, source: str, width: int) -> list[str]:
        """Return names for a table that has none, if just one fitted layout has this width."""
        attributes = [attribute.name for attribute in self.attributes]
        target = self.target.name if self.target else self.format.get("target")
        order = self.format.get("order") or [*attributes, *filter(None, [target])]
        kept = [name for name in order if name == target or name in self.columns]
        layouts = [order, [name for name in order if name != target], kept, attributes]
        candidates = {tuple(names) for names in layouts if len(names) == width}
        if len(candidates) != 1:
            raise AlstabError(
                f"{source} has {counted(width, 'column')} without names, but the model was fitted "
                f"on {len(order):,}: {listing(order)}. Name the columns in a first row."
            )
        return list(candidates.pop())

    @cached_property
    def _loose_names(self) -> set[str]:
        return set(map(_loose_name, self.columns))


def _loose_name(name: str) -> str:
    """Fold a name's case, and the dots and underscores that exports put for its blanks."""
    return re.sub(r"[\s._]+", " ", name.casefold()).strip()
