"""Scores by dataset, and the curves behind them."""

from typing import Unpack

from alstab.flags import spelled_out
from alstab.kinds import TREE_KINDS
from alstab.warehouse.queries import options as opt
from alstab.warehouse.queries.choosing import choose
from alstab.warehouse.queries.coverage import (
    NEEDS_DATASETS,
)
from alstab.warehouse.queries.steps import answer
from alstab.warehouse.rows import Connection, Rows

_LABELS = "study, statistic, measure, epsilon, dataset, criterion, method"


@spelled_out
def scores(
    connection: Connection, statistic: opt.Statistic = None, **options: Unpack[opt.Scores]
) -> Rows:
    """Show each method's score and rank on each dataset.

    alstab query scores --statistic error --learner dkm --round 3
    """
    selection = choose(connection, options, statistic)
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
    if selection.study.kind == "scores" and len({row["dataset"] for row in rows.records}) == 1:
        rows.notes.append(NEEDS_DATASETS)
    return rows


@spelled_out
def curve(
    connection: Connection, statistic: opt.Statistic = None, **options: Unpack[opt.Curves]
) -> Rows:
    """Show a statistic at each iteration.

    alstab query curve --statistic finalstab --dataset wdbc
    """
    selection = choose(connection, options, statistic, TREE_KINDS)
    selection.statistics = selection.statistics or ["error"]
    return answer(
        connection,
        selection,
        {},
        f"select\n    {_LABELS},\n    iteration, labelled, score, standard_error, runs\n"
        f"from chosen\norder by {selection.order()}, dataset,\n"
        f"    {selection.method_order()}, iteration",
        of_curves=True,
    )
