"""What a sampler costs in leaves, and saves in labels, against a baseline."""

from dataclasses import replace
from typing import Annotated

from alstab import checks
from alstab.flags import Flag
from alstab.warehouse.queries.arguments import choose_names, sql_position
from alstab.warehouse.queries.choosing import make_selection
from alstab.warehouse.queries.coverage import no_results_note, series_notes
from alstab.warehouse.queries.options import DatasetFilter
from alstab.warehouse.queries.selection import Selection
from alstab.warehouse.queries.steps import with_steps
from alstab.warehouse.rows import Connection, Rows, select
from alstab.warehouse.sql import literal

BASELINE_SAMPLER = "random"
_Baseline = Annotated[str, Flag("--baseline", "SAMPLER", "The sampler to compare with.")]


def intelligibility(
    connection: Connection, *, baseline: _Baseline = BASELINE_SAMPLER, series: DatasetFilter
) -> Rows:
    """Show how often a sampler's trees outgrow a number of leaves.

    alstab query intelligibility --learner dkm
    """
    selection = replace(make_selection(connection, series, kinds=["active"]), statistics=["size"])
    choose_names("sampler", baseline, selection.study.methods)
    call = f"intelligibility_of('chosen', {literal(baseline)})"
    order = f"{selection.method_order()}, threshold"
    return _query_costs(connection, selection, selection.scores_sql(connection), call, order)


def efficiency(
    connection: Connection,
    *,
    baseline: _Baseline = BASELINE_SAMPLER,
    target: Annotated[float | None, Flag("--target", "E", "Reach this error instead.")] = None,
    series: DatasetFilter,
) -> Rows:
    """Count the labels needed to reach the baseline's final error.

    alstab query efficiency --learner dkm
    """
    selection = replace(make_selection(connection, series, kinds=["active"]), statistics=["error"])
    if target is None:
        choose_names("sampler", baseline, selection.study.methods)
        call = f"efficiency_of('chosen', {literal(baseline)})"
    else:
        checks.number("--target, an error,", target, at_least=0, at_most=1)
        call = f"efficiency_of('chosen', null, target := {literal(float(target))})"
    chosen = (
        f"{selection.curves_sql(connection)}\n    and (dataset, criterion, method) in (\n"
        "        select (dataset, criterion, method) from series\n"
        f"        where study = {literal(selection.study.name)} and is_ranked\n    )"
    )
    return _query_costs(connection, selection, chosen, call, f"dataset, {selection.method_order()}")


def _query_costs(
    connection: Connection, selection: Selection, chosen: str, call: str, order: str
) -> Rows:
    """Run a macro's `call` on the rows of `chosen`, sorted by learner and then by `order`."""
    by_learner = sql_position("criterion", selection.study.criteria)
    final = f"from {call}\norder by {by_learner},\n    {order}"
    rows = select(connection, with_steps({"chosen": chosen}, final))
    rows.notes = series_notes(connection, selection)
    if not rows.records:
        rows.notes.append(no_results_note(selection))
    return rows
