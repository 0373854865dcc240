"""Which columns a table has and how each is read. A model keeps it, for the tables that follow."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypedDict

from alstab.data.dataset import Attribute
from alstab.errors import AlstabError, listing
from alstab.text import counted


class ColumnHabit(TypedDict, total=False):
    """What the column did not show is left out."""

    kind: Literal["numeric", "nominal", "date"]
    decimal: str  # "." or ","
    dates: str  # "day-first" or "month-first"
    unit: str  # "%" or a currency sign
    years: list[int]  # of its first and last date
    zoned: bool
    duration: bool  # its numbers are seconds
    takes_others: bool  # a value that fitting never saw is like those that no rule names
    is_abridged: bool  # such values are not listed
    ordered_values: int  # how many values an ordered category has


class Habits(TypedDict, total=False):
    """Plain JSON. Any part may be missing."""

    columns: dict[str, ColumnHabit]  # of the attributes, and of the time
    order: list[str]  # every column, for a later table that has no names
    target: str
    cut: str  # such as >60, which makes two classes of a numeric target
    group: str
    time: str
    has_header: bool
    separator: str | None
    unknown: list[str]
    known: list[str]
    independent: bool  # so that no row of a later batch is taken for a copy
    is_positive_assumed: bool  # no --positive named it


def _loosely(name: str) -> str:
    """Exports put dots or underscores for the blanks in a name."""
    return re.sub(r"[\s._]+", " ", name.casefold()).strip()


_SPELLINGS: tuple[Callable[[str], str], ...] = (str, lambda name: name.strip().casefold(), _loosely)


@dataclass(frozen=True)
class Plan:
    attributes: tuple[Attribute, ...]
    target: Attribute | None
    habits: Habits
    needed: Collection[str] = ()  # any other attribute may be absent or unreadable
    with_ties: bool = False  # whether the columns of groups and times are wanted
    is_learnt: bool = False  # the rows will be learnt from, so no column may be unreadable

    @property
    def decimal_marks(self) -> set[str]:
        habits = self.habits.get("columns", {}).values()
        return {habit["decimal"] for habit in habits if "decimal" in habit}

    @cached_property
    def columns(self) -> dict[str, Attribute]:
        others = filter(None, [self.target, self.group, self.time])
        return {one.name: one for one in (*self.attributes, *others)}

    @property
    def group(self) -> Attribute | None:
        name = self.habits.get("group")
        return Attribute(name, ()) if name and self.with_ties else None

    @property
    def time(self) -> Attribute | None:
        name = self.habits.get("time")
        return Attribute(name) if name and self.with_ties else None

    def places(self, names: Sequence[str | None]) -> dict[str, int]:
        """Where each expected column is among these, if just one has its name or a like one."""
        places: dict[str, int] = {}
        # A column that was left out in fitting is itself, however much it resembles another.
        taken = {at for at, name in enumerate(names) if name is None or name in self._left_out}
        for spell in _SPELLINGS:
            free = [(spell(str(name)), at) for at, name in enumerate(names) if at not in taken]
            wanted = [(spell(name), name) for name in self.columns if name not in places]
            offered, asked = (Counter(key for key, _ in pairs) for pairs in (free, wanted))
            at = dict(free)
            places |= {name: at[key] for key, name in wanted if offered[key] == asked[key] == 1}
            taken |= set(places.values())
        return places

    def count_among(self, cells: Iterable[str | None]) -> int:
        """How many of the expected names a row holds."""
        return len(self._loose_names & {_loosely(cell) for cell in cells if cell})

    def names_by_place(self, source: str, width: int) -> list[str]:
        """The names for a table that has none: those in fitting, if their number fits."""
        own = [attribute.name for attribute in self.attributes]
        target = self.target.name if self.target else self.habits.get("target")
        order = self.habits.get("order") or [*own, *filter(None, [target])]
        kept = [name for name in order if name == target or name in self.columns]
        layouts = [order, [name for name in order if name != target], kept, own]
        fitting = {tuple(names) for names in layouts if len(names) == width}
        if len(fitting) != 1:
            raise AlstabError(
                f"{source} has {counted(width, 'column')} without names, but the model was fitted "
                f"on {len(order):,}: {listing(order)}. Name the columns in a first row."
            )
        return list(fitting.pop())

    @cached_property
    def _left_out(self) -> set[str]:
        return set(self.habits.get("order", ())) - self.columns.keys()

    @cached_property
    def _loose_names(self) -> set[str]:
        return set(map(_loosely, self.columns))
