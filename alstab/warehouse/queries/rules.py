"""What the trees of a series have in common: rules, tests, and how alike they are in all."""

from typing import Any

from alstab import checks
from alstab.warehouse.literals import literal
from alstab.warehouse.queries.arguments import check_epsilon, position
from alstab.warehouse.queries.choosing import choose
from alstab.warehouse.queries.coverage import nothing_yet
from alstab.warehouse.queries.selection import Selection
from alstab.warehouse.rows import Connection, Rows, scalar, select

DEFAULT_MIN_SHARE = 0.2
_KINDS = ("active", "resample", "trees")


def rules(
    connection: Connection,
    *,
    epsilon: float = 0.0,
    min_share: float = DEFAULT_MIN_SHARE,
    iteration: int | None = None,
    **place: Any,
) -> Rows:
    """One row per rule that at least `min_share` of a series' runs hold."""
    checks.number("--min-share", min_share, at_least=0, at_most=1)
    selection = choose(connection, _KINDS, **place)
    call = f"series_rules({_arguments(connection, selection, epsilon, iteration)}"
    call += f", min_share := {literal(float(min_share))})"
    rows = _in_order(connection, selection, call, "share desc, coverage desc, rule")
    if not rows.records:
        rows.notes.append(
            _no_trees(connection, selection, iteration)
            or f"No rule is held by {min_share:.0%} of the runs. Raise --epsilon, so that near "
            "thresholds count as one, or lower --min-share."
        )
    return rows


def splits(
    connection: Connection,
    *,
    epsilon: float = 0.0,
    iteration: int | None = None,
    **place: Any,
) -> Rows:
    """One row per attribute and threshold that a series' trees test."""
    selection = choose(connection, _KINDS, **place)
    call = f"series_split_usage({_arguments(connection, selection, epsilon, iteration)})"
    order = "attribute_share desc, root_share desc, attribute, share desc, threshold"
    rows = _in_order(connection, selection, call, order)
    if not rows.records:
        rows.notes.append(
            _no_trees(connection, selection, iteration) or "Every tree is a single leaf."
        )
    return rows


def stability(
    connection: Connection,
    *,
    epsilon: float,
    **place: Any,
) -> Rows:
    """One row per series of a resample study."""
    selection = choose(connection, ["resample"], **place)
    series, tolerance = selection.series_ids(connection), literal(check_epsilon(epsilon))
    call = f"series_stability({series}, at_epsilon := {tolerance})"
    return _in_order(connection, selection, call, "runs")


def _arguments(
    connection: Connection, selection: Selection, epsilon: float, iteration: int | None
) -> str:
    arguments = (
        f"{selection.series_ids(connection)}, at_epsilon := {literal(check_epsilon(epsilon))}"
    )
    if iteration is None:
        return arguments
    checks.whole("--iteration", iteration, 1)
    return f"{arguments}, at_iteration := {int(iteration)}"


def _in_order(connection: Connection, selection: Selection, call: str, order: str) -> Rows:
    return select(
        connection,
        f"from {call}\norder by dataset, {position('criterion', selection.study.criteria)},\n"
        f"    {selection.method_order()}, {order}",
    )


def _no_trees(connection: Connection, selection: Selection, iteration: int | None) -> str | None:
    last = scalar(
        connection, f"select max(iteration) from _scored_trees({selection.series_ids(connection)})"
    )
    if last is None:
        return nothing_yet(selection)
    return f"The runs end at iteration {last}." if (iteration or 0) > last else None
