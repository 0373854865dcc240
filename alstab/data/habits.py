"""How a table was read, kept with a model so that the next table is read in the same way."""

from typing import Literal, TypedDict


class ColumnHabit(TypedDict, total=False):
    """What the column did not show is left out."""

    kind: Literal["numeric", "nominal", "date"]
    decimal: str  # "." or ","
    dates: str  # "day-first" or "month-first"
    unit: str  # "%" or a currency sign


class Habits(TypedDict, total=False):
    """Plain JSON. Any part may be missing."""

    columns: dict[str, ColumnHabit]  # of the attributes
    order: list[str]  # every column, for a later table that has no names
    target: str
    has_header: bool
    separator: str | None
    unknown: list[str]
    known: list[str]


def decimal_marks(habits: Habits) -> set[str]:
    return {habit["decimal"] for habit in habits.get("columns", {}).values() if "decimal" in habit}
