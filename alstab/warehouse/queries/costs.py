"""What a sampler costs in leaves, and saves in labels, against a baseline."""

from typing import Annotated, Unpack

from alstab import checks
from alstab.flags import Flag, spelled_out
from alstab.warehouse.queries import options as opt
from alstab.warehouse.queries.arguments import choose_names, position
from alstab.warehouse.queries.choosing import choose
from alstab.warehouse.queries.coverage import nothing_yet, series_notes
from alstab.warehouse.queries.selection import Selection
from alstab.warehouse.queries.steps import chain
from alstab.warehouse.rows import Connection, Rows, select
from alstab.warehouse.sql import literal

BASELINE = "random"
_Baseline = Annotated[str, Flag("--baseline", "SAMPLER", "The sampler to compare with.")]


@spelled_out
def intelligibility(
    connection: Connection, *, baseline: _Baseline = BASELINE, **options: Unpack[opt.Place]
) -> Rows:
    """Show how often a sampler's trees outgrow a number of leaves.

    alstab query intelligibility --learner dkm
    """
    selection = choose(connection, options, kinds=["active"])
    selection.statistics = ["size"]
    chosen = selection.scores_sql(connection)
    order = f"{selection.method_order()}, threshold"
    return _against(connection, selection, baseline, "intelligibility_of", chosen, order)


@spelled_out
def efficiency(
    connection: Connection,
    *,
    baseline: _Baseline = BASELINE,
    target: Annotated[float | None, Flag("--target", "E", "Reach this error instead.")] = None,
    **options: Unpack[opt.Place],
) -> Rows:
    """Count the labels needed to reach the baseline's final error.

    alstab query efficiency --learner dkm
    """
    selection = choose(connection, options, kinds=["active"])
    selection.statistics = ["error"]
    chosen = (
        f"{selection.curves_sql(connection)}\n    and (dataset, criterion, method) in (\n"
        "        select (dataset, criterion, method) from series\n"
        f"        where study = {literal(selection.study.name)} and is_ranked\n    )"
    )
    order = f"dataset, {selection.method_order()}"
    if target is None:
        return _against(connection, selection, baseline, "efficiency_of", chosen, order)
    checks.number("--target, an error,", target, at_least=0, at_most=1)
    return _against(
        connection,
        selection,
        None,
        "efficiency_of",
        chosen,
        order,
        f", target := {literal(float(target))}",
    )


def _against(
    connection: Connection,
    selection: Selection,
    baseline: str | None,
    macro: str,
    chosen: str,
    order: str,
    more: str = "",
) -> Rows:
    choose_names("sampler", baseline, selection.study.methods)
    final = (
        f"from {macro}('chosen', {literal(baseline)}{more})\n"
        f"order by {position('criterion', selection.study.criteria)},\n    {order}"
    )
    rows = select(connection, chain({"chosen": chosen}, final))
    rows.notes = series_notes(connection, selection)
    if not rows.records:
        rows.notes.append(nothing_yet(selection))
    return rows
