"""Scores by dataset, and the curves behind them."""

from typing import Unpack

from alstab.kinds import TREE_KINDS
from alstab.warehouse.queries.choosing import choose
from alstab.warehouse.queries.coverage import (
    NEEDS_DATASETS,
    coverage_notes,
    nothing_yet,
    series_notes,
)
from alstab.warehouse.queries.selection import Options, Selection
from alstab.warehouse.queries.steps import answer
from alstab.warehouse.rows import Connection, Rows

_LABELS = "study, statistic, measure, epsilon, dataset, criterion, method"


def scores(connection: Connection, **options: Unpack[Options]) -> Rows:
    """One row per dataset and method. `rank` is null on a dataset that is not ranked."""
    selection = choose(connection, **options)
    if not selection.statistics and selection.study.kind != "cv":
        selection.statistics = ["error", "score"]
    rows = answer(
        connection,
        selection,
        {
            "placed": "select comparison_of(r) as comparison, dataset, method, rank\n"
            "from ranked_scores('chosen') as r",
            "keyed": "select *, comparison_of(c) as comparison from chosen as c",
        },
        f"select\n    {_LABELS},\n"
        "    score, rank, standard_error, runs, higher_is_better,\n"
        "    avg(rank) over (partition by comparison, method) as average_rank\n"
        "from keyed\nleft join placed using (comparison, dataset, method)\n"
        f"order by {selection.order()}, dataset,\n    {selection.method_order()}",
    )
    rows.notes = coverage_notes(connection, selection)
    if not rows.records:
        rows.notes.append(nothing_yet(selection))
    elif selection.study.kind == "scores" and len({row["dataset"] for row in rows.records}) == 1:
        rows.notes.append(NEEDS_DATASETS)
    return rows


def curve(connection: Connection, **options: Unpack[Options]) -> Rows:
    """One row per dataset, method and iteration."""
    selection = choose(connection, TREE_KINDS, **options)
    selection.statistics = selection.statistics or ["error"]
    rows = answer(
        connection,
        selection,
        {},
        f"select\n    {_LABELS},\n    iteration, labelled, score, standard_error, runs\n"
        f"from chosen\norder by {selection.order()}, dataset,\n"
        f"    {selection.method_order()}, iteration",
        Selection.curves_sql,
    )
    rows.notes = [*selection.notes, *series_notes(connection, selection)]
    if not rows.records:
        rows.notes.append(nothing_yet(selection))
    return rows
