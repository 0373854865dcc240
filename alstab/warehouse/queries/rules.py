"""What the trees of a series have in common: rules, tests, and how alike they are in all."""

from dataclasses import replace
from typing import Annotated

from alstab import checks
from alstab.flags import Flag
from alstab.warehouse.queries.arguments import sql_position
from alstab.warehouse.queries.choosing import make_selection
from alstab.warehouse.queries.coverage import no_results_note
from alstab.warehouse.queries.options import Epsilon, SeriesFilter, check_epsilon
from alstab.warehouse.queries.selection import Selection
from alstab.warehouse.rows import Connection, Rows, scalar, select
from alstab.warehouse.sql import literal

DEFAULT_MIN_SHARE = 0.2
_KINDS_WITH_RUNS = ("active", "resample", "trees")
_Iteration = Annotated[
    int | None, Flag("--iteration", "N", "Take this tree of each run, and not the last.")
]


def rules(
    connection: Connection,
    *,
    epsilon: Epsilon = 0.0,
    min_share: Annotated[
        float, Flag("--min-share", "SHARE", "Of the runs, and two at least. 0 lists all.")
    ] = DEFAULT_MIN_SHARE,
    series: SeriesFilter,
    iteration: _Iteration = None,
) -> Rows:
    """List the rules that recur across runs.

    alstab query rules --dataset wdbc --sampler qbag --epsilon 5
    """
    checks.number("--min-share", min_share, at_least=0, at_most=1)
    selection = make_selection(connection, series, kinds=_KINDS_WITH_RUNS)
    arguments = _macro_arguments(connection, selection, epsilon, iteration)
    call = f"series_rules({arguments}, min_share := {literal(float(min_share))})"
    rows = select(connection, _by_series(selection, call, "share desc, coverage desc, rule"))
    if not rows.records:
        rows.notes.append(
            _no_trees_note(connection, selection, iteration)
            or f"No rule is held by {min_share:.0%} of the runs. Raise --epsilon, so that near "
            "thresholds count as one, or lower --min-share."
        )
    return rows


def splits(
    connection: Connection,
    *,
    epsilon: Epsilon = 0.0,
    series: SeriesFilter,
    iteration: _Iteration = None,
) -> Rows:
    """Show how often each column and threshold is used.

    alstab query splits --dataset wdbc --sampler qbag --epsilon 5
    """
    selection = make_selection(connection, series, kinds=_KINDS_WITH_RUNS)
    call = f"series_split_usage({_macro_arguments(connection, selection, epsilon, iteration)})"
    order = "attribute_share desc, root_share desc, attribute, share desc, threshold, value"
    rows = select(connection, _by_series(selection, call, order))
    if not rows.records:
        rows.notes.append(
            _no_trees_note(connection, selection, iteration) or "Every tree is a single leaf."
        )
    return rows


def stability(connection: Connection, epsilon: float, series: SeriesFilter) -> Rows:
    """One row per series of a resample study, from the macro `series_stability`."""
    selection = make_selection(connection, series, kinds=["resample"])
    whole, first, *others = (
        f"series_stability({_macro_arguments(connection, part, epsilon)})"
        for part in (selection, *selection.batches(connection))
    )
    connection.execute(f"create or replace temp table summaries as from {first}")
    for call in others:
        connection.execute(f"insert into summaries from {call}")
    rows = select(connection, _by_series(selection, "summaries", "runs"))
    return replace(rows, sql=_by_series(selection, whole, "runs"))


def _macro_arguments(
    connection: Connection, selection: Selection, epsilon: float, iteration: int | None = None
) -> str:
    tolerance = literal(check_epsilon(epsilon))
    arguments = f"{selection.series_ids(connection)}, at_epsilon := {tolerance}"
    if iteration is None:
        return arguments
    checks.whole("--iteration", iteration, 1)
    return f"{arguments}, at_iteration := {int(iteration)}"


def _by_series(selection: Selection, source: str, order: str) -> str:
    """A query for the rows of `source`, sorted by series and then by `order`."""
    by_learner = sql_position("criterion", selection.study.criteria)
    return (
        f"from {source}\norder by dataset, {by_learner},\n"
        f"    {selection.method_order()}, split, {order}"
    )


def _no_trees_note(
    connection: Connection, selection: Selection, iteration: int | None
) -> str | None:
    last = scalar(
        connection, f"select max(iteration) from _scored_trees({selection.series_ids(connection)})"
    )
    if last is None:
        return no_results_note(selection)
    return f"The runs end at iteration {last}." if (iteration or 0) > last else None
