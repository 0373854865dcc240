"""A model as one SQL expression, which DuckDB and SQLite read alike."""

import math
import sys
from collections import defaultdict
from datetime import datetime, timedelta

from alstab.data.dataset import Attribute
from alstab.models.kept import Kept
from alstab.trees.regions import ABOVE, AT_MOST, OTHER_THAN

# `!=` is written as a list of the other values while that is short, so that a new value gets null.
_MOST_LISTED = 20
# A database may hold a truth value as one, as a number or as text.
_TRUTHS = {"True": ["True", "true", "TRUE", "1"], "False": ["False", "false", "FALSE", "0"]}
_EXACT_DIGITS = 15


def case_expression(model: Kept) -> str:
    """A line for each rule. A row that meets a null fits none of them, and so gets null."""
    attributes, habits = model.tree.attributes, model.habits.get("columns", {})
    lines = []
    for rule, region in sorted(model.regions.items()):
        by_column = defaultdict(list)
        for position, outcome, threshold in region.tests:
            by_column[attributes[position]].append((outcome, threshold))
        tests = [
            test
            for attribute, own in by_column.items()
            for test in _tests(attribute, own, habits.get(attribute.name, {}).get("kind") == "date")
        ]
        name = _text(model.tree.classes[region.class_code])
        lines.append(f"  /* rule {rule} */ WHEN {' AND '.join(tests) or '1 = 1'} THEN {name}")
    return "\n".join(["CASE", *lines, "END"])


def _tests(attribute: Attribute, outcomes: list[tuple[int, float]], is_date: bool) -> list[str]:
    column = '"' + attribute.name.replace('"', '""') + '"'
    if attribute.values is None:
        return [f"{column} {_bound(*test, is_date)}" for test in outcomes]
    values, first = attribute.values, outcomes[0][0]
    excluded = [values[OTHER_THAN - outcome] for outcome, _ in outcomes if outcome < 0]
    if excluded and len(values) - len(excluded) > _MOST_LISTED:
        return [f"{column} NOT IN ({', '.join(map(_text, excluded))})"]
    wanted = [value for value in values if value not in excluded] if excluded else [values[first]]
    if set(values) <= set(_TRUTHS):
        wanted = [spelling for value in wanted for spelling in _TRUTHS[value]]
    if not wanted:  # CART sets unknown values apart in this way
        return ["1 = 0"]
    if len(wanted) == 1:
        return [f"{column} = {_text(wanted[0])}"]
    return [f"{column} IN ({', '.join(map(_text, wanted))})"]


def _bound(outcome: int, threshold: float, is_date: bool) -> str:
    if threshold == -math.inf:  # for which the two have no literal in common
        return f"{'<' if outcome == AT_MOST else '>='} {-sys.float_info.max!r}"
    operator = ">" if outcome == ABOVE else "<="
    if is_date:
        moment = datetime(1970, 1, 1) + timedelta(seconds=round(threshold * 86_400, 3))
        return f"{operator} '{moment.isoformat(' ')}'"
    figure = repr(threshold).removesuffix(".0")
    # DuckDB reads a plain figure as a decimal, and a long one may then become another double.
    is_long = "e" not in figure and sum(map(str.isdigit, figure)) > _EXACT_DIGITS
    return f"{operator} {figure}{'e0' * is_long}"


def _text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
