"""A model as one SQL expression, which DuckDB and SQLite read alike."""

import math
import sys
from collections.abc import Mapping
from datetime import datetime, timedelta
from itertools import groupby

from alstab.data.dataset import Attribute
from alstab.models.kept import Kept
from alstab.trees.conditions import Condition, Region

# `!=` is written as a list of the other values while that is short, so that a new value gets null.
_MOST_LISTED = 20
# A database may hold a truth value as one, as a number or as text.
_TRUTHS = {"True": ["True", "true", "TRUE", "1"], "False": ["False", "false", "FALSE", "0"]}
_EXACT_DIGITS = 15


def case_expression(model: Kept, regions: Mapping[int, Region]) -> str:
    """A line for each rule. A row that meets a null fits none of them, and so gets null."""
    attributes, habits = model.tree.attributes, model.habits.get("columns", {})
    lines = []
    for rule, region in sorted(regions.items()):
        tests = []
        for position, own in groupby(region.conditions, lambda one: one.attribute):
            is_date = habits.get(attributes[position].name, {}).get("kind") == "date"
            tests += _tests(attributes[position], list(own), is_date)
        name = _text(model.tree.classes[region.class_code])
        lines.append(f"  /* rule {rule} */ WHEN {' AND '.join(tests) or '1 = 1'} THEN {name}")
    return "\n".join(["CASE", *lines, "END"])


def _tests(attribute: Attribute, conditions: list[Condition], is_date: bool) -> list[str]:
    column, values = '"' + attribute.name.replace('"', '""') + '"', attribute.values
    if values is None:
        return [f"{column} {_bound(one, is_date)}" for one in conditions]
    named = [one.operand(values) for one in conditions]
    excluded = named if conditions[0].sign == "!=" else []
    if excluded and len(values) - len(excluded) > _MOST_LISTED:
        return [f"{column} NOT IN ({', '.join(map(_text, excluded))})"]
    wanted = [value for value in values if value not in excluded] if excluded else named
    if set(values) <= set(_TRUTHS):
        wanted = [spelling for value in wanted for spelling in _TRUTHS[value]]
    if not wanted:  # CART sets unknown values apart in this way
        return ["1 = 0"]
    if len(wanted) == 1:
        return [f"{column} = {_text(wanted[0])}"]
    return [f"{column} IN ({', '.join(map(_text, wanted))})"]


def _bound(condition: Condition, is_date: bool) -> str:
    operator, threshold = condition.sign, condition.threshold or 0.0
    if threshold == -math.inf:  # for which the two have no literal in common
        return f"{'<' if operator == '<=' else '>='} {-sys.float_info.max!r}"
    if is_date:
        moment = datetime(1970, 1, 1) + timedelta(seconds=round(threshold * 86_400, 3))
        return f"{operator} '{moment.isoformat(' ')}'"
    figure = condition.operand(None)
    # DuckDB reads a plain figure as a decimal, and a long one may then become another double.
    is_long = "e" not in figure and sum(map(str.isdigit, figure)) > _EXACT_DIGITS
    return f"{operator} {figure}e0" if is_long else f"{operator} {figure}"


def _text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
