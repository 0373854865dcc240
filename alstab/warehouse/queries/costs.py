"""What a sampler costs in leaves, and saves in labels, against a baseline."""

from typing import Unpack

from alstab.warehouse.literals import literal
from alstab.warehouse.queries.arguments import choose_names, position
from alstab.warehouse.queries.choosing import choose
from alstab.warehouse.queries.coverage import nothing_yet, series_notes
from alstab.warehouse.queries.selection import Options, Selection
from alstab.warehouse.queries.steps import chain
from alstab.warehouse.rows import Connection, Rows, select

BASELINE = "random"


def intelligibility(
    connection: Connection, *, baseline: str = BASELINE, **options: Unpack[Options]
) -> Rows:
    """One row per sampler and leaf threshold: on how many datasets only the baseline is within."""
    selection = choose(connection, ["active"], **options)
    selection.statistics = ["size"]
    chosen = selection.scores_sql(connection)
    order = f"{selection.method_order()}, threshold"
    return _against(connection, selection, baseline, "intelligibility_of", chosen, order)


def efficiency(
    connection: Connection, *, baseline: str = BASELINE, **options: Unpack[Options]
) -> Rows:
    """One row per dataset and sampler: the labels needed to reach the baseline's final error."""
    selection = choose(connection, ["active"], **options)
    selection.statistics = ["error"]
    chosen = (
        f"{selection.curves_sql(connection)}\n    and (dataset, criterion) in (\n"
        "        select (dataset, criterion) from series\n"
        f"        where study = {literal(selection.study.name)} and is_ranked\n    )"
    )
    order = f"dataset, {selection.method_order()}"
    return _against(connection, selection, baseline, "efficiency_of", chosen, order)


def _against(
    connection: Connection, selection: Selection, baseline: str, macro: str, chosen: str, order: str
) -> Rows:
    choose_names("sampler", baseline, selection.study.methods)
    final = (
        f"from {macro}('chosen', {literal(baseline)})\n"
        f"order by {position('criterion', selection.study.criteria)},\n    {order}"
    )
    rows = select(connection, chain({"chosen": chosen}, final))
    rows.notes = series_notes(connection, selection)
    if not rows.records:
        rows.notes.append(nothing_yet(selection))
    return rows
