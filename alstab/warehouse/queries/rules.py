"""What the trees of a series have in common: rules, tests, and how alike they are in all."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Unpack

from alstab import checks
from alstab.flags import Flag, spelled_out
from alstab.warehouse.queries import options as opt
from alstab.warehouse.queries.arguments import check_epsilon, position
from alstab.warehouse.queries.choosing import choose
from alstab.warehouse.queries.coverage import nothing_yet
from alstab.warehouse.queries.selection import Selection
from alstab.warehouse.rows import Connection, Rows, scalar, select
from alstab.warehouse.sql import literal

DEFAULT_MIN_SHARE = 0.2
_KINDS = ("active", "resample", "trees")


@spelled_out
def rules(
    connection: Connection,
    *,
    epsilon: opt.Epsilon = 0.0,
    min_share: Annotated[
        float, Flag("--min-share", "SHARE", "Of the runs, and two at least. 0 lists all.")
    ] = DEFAULT_MIN_SHARE,
    **place: Unpack[opt.Trees],
) -> Rows:
    """List the rules that recur across runs.

    alstab query rules --dataset wdbc --sampler qbag --epsilon 5
    """
    checks.number("--min-share", min_share, at_least=0, at_most=1)
    selection, iteration = choose(connection, place, kinds=_KINDS), place["iteration"]
    call = f"series_rules({_arguments(connection, selection, epsilon, iteration)}"
    call += f", min_share := {literal(float(min_share))})"
    rows = select(connection, _in_order(selection, call, "share desc, coverage desc, rule"))
    if not rows.records:
        rows.notes.append(
            _no_trees(connection, selection, iteration)
            or f"No rule is held by {min_share:.0%} of the runs. Raise --epsilon, so that near "
            "thresholds count as one, or lower --min-share."
        )
    return rows


@spelled_out
def splits(
    connection: Connection, *, epsilon: opt.Epsilon = 0.0, **place: Unpack[opt.Trees]
) -> Rows:
    """Show how often each column and threshold is used.

    alstab query splits --dataset wdbc --sampler qbag --epsilon 5
    """
    selection, iteration = choose(connection, place, kinds=_KINDS), place["iteration"]
    call = f"series_split_usage({_arguments(connection, selection, epsilon, iteration)})"
    order = "attribute_share desc, root_share desc, attribute, share desc, threshold, value"
    rows = select(connection, _in_order(selection, call, order))
    if not rows.records:
        rows.notes.append(
            _no_trees(connection, selection, iteration) or "Every tree is a single leaf."
        )
    return rows


def stability(connection: Connection, epsilon: float, place: Mapping[str, Any]) -> Rows:
    """One row per series of a resample study."""
    selection = choose(connection, place, kinds=["resample"])
    tolerance = literal(check_epsilon(epsilon))
    first, *others = (
        f"series_stability({part.series_ids(connection)}, at_epsilon := {tolerance})"
        for part in selection.in_batches(connection)
    )
    connection.execute(f"create or replace temp table summaries as from {first}")
    for call in others:
        connection.execute(f"insert into summaries from {call}")
    whole = f"series_stability({selection.series_ids(connection)}, at_epsilon := {tolerance})"
    rows = select(connection, _in_order(selection, "summaries", "runs"))
    return replace(rows, sql=_in_order(selection, whole, "runs"))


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


def _in_order(selection: Selection, call: str, order: str) -> str:
    return (
        f"from {call}\norder by dataset, {position('criterion', selection.study.criteria)},\n"
        f"    {selection.method_order()}, split, {order}"
    )


def _no_trees(connection: Connection, selection: Selection, iteration: int | None) -> str | None:
    last = scalar(
        connection, f"select max(iteration) from _scored_trees({selection.series_ids(connection)})"
    )
    if last is None:
        return nothing_yet(selection)
    return f"The runs end at iteration {last}." if (iteration or 0) > last else None
