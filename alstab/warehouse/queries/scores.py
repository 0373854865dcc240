"""Scores by dataset, the curves behind them, and stability against error."""

from dataclasses import replace

from alstab.errors import AlstabError
from alstab.kinds import TREE_KINDS
from alstab.metrics import STABILITIES, of_families
from alstab.warehouse.queries.arguments import choose_names
from alstab.warehouse.queries.choosing import make_selection
from alstab.warehouse.queries.coverage import ONE_DATASET_NOTE
from alstab.warehouse.queries.options import (
    ACROSS,
    DEFAULT_AGGREGATION,
    Across,
    Aggregation,
    Metric,
    SeriesFilter,
)
from alstab.warehouse.queries.selection import Selection
from alstab.warehouse.queries.steps import SelectedRows, query_curves, query_scores
from alstab.warehouse.rows import Connection
from alstab.warehouse.sql import literal, statement

# The statistics that a stability can be set against.
TRADEOFF_STATISTICS = of_families("predictions", "shape")
_KEY_COLUMNS = "study, statistic, measure, epsilon, dataset, criterion, method"


def scores(
    connection: Connection,
    metric: Metric,
    *,
    series: SeriesFilter,
    across: Across = ACROSS[0],
    aggregation: Aggregation = DEFAULT_AGGREGATION,
) -> SelectedRows:
    """Show each method's score and rank on each dataset.

    alstab query scores --statistic error --learner dkm --round 3
    """
    selection = make_selection(connection, series, metric, aggregation, across)
    if not selection.statistics and selection.study.kind != "cv":
        selection = replace(selection, statistics=["error", "score"])
    rows = query_scores(
        connection,
        selection,
        {
            "placed": "select comparison_of(r) as comparison, dataset, method, rank\n"
            "from ranked_scores('chosen') as r",
            "keyed": "select *, comparison_of(c) as comparison from chosen as c",
        },
        f"select\n    {_KEY_COLUMNS},\n"
        "    score, rank, standard_error, runs, higher_is_better,\n"
        "    avg(rank) over (partition by comparison, method) as average_rank\n"
        "from keyed\nleft join placed using (comparison, dataset, method)\n"
        f"order by {_dataset_order(selection)}",
    )
    if selection.study.kind == "scores" and len({row["dataset"] for row in rows.records}) == 1:
        rows.notes.append(ONE_DATASET_NOTE)
    return rows


def curve(connection: Connection, metric: Metric, *, series: SeriesFilter) -> SelectedRows:
    """Show a statistic at each iteration.

    alstab query curve --statistic finalstab --dataset wdbc
    """
    selection = make_selection(connection, series, metric, kinds=TREE_KINDS)
    return query_curves(
        connection,
        replace(selection, statistics=selection.statistics or ["error"]),
        {},
        f"select\n    {_KEY_COLUMNS},\n    iteration, labelled, score, standard_error, runs\n"
        f"from chosen\norder by {_dataset_order(selection)}, iteration",
    )


def pool_curve(connection: Connection, metric: Metric, *, series: SeriesFilter) -> SelectedRows:
    """The curves of an active study, with the share of the pool that is labelled at each point."""
    selection = make_selection(connection, series, metric, kinds=["active"])
    return query_curves(
        connection,
        selection,
        {"pools": statement("pools", study=literal(selection.study.name))},
        f"select\n    {_KEY_COLUMNS},\n"
        "    iteration, labelled, (labelled - initial) / pool as pool_share,\n"
        "    score, standard_error\n"
        "from chosen\njoin pools using (study, dataset)\nwhere isfinite(score)\n"
        f"order by {_dataset_order(selection)}, iteration",
    )


def tradeoff(
    connection: Connection,
    metric: Metric,
    *,
    series: SeriesFilter,
    across: str = ACROSS[0],
    against: str = "error",
) -> SelectedRows:
    """One row per learner and method, with its mean stability and error over the datasets."""
    if metric.statistic not in STABILITIES:
        raise AlstabError(
            f"--statistic must be the stability to set against error: {', '.join(STABILITIES)}."
        )
    choose_names("statistic for --against", against, TRADEOFF_STATISTICS)
    kinds = ("active", "resample", "trees")
    selection = make_selection(connection, series, metric, across=across, kinds=kinds)
    errors = replace(selection, statistics=[against], measures=(), epsilon=None)
    return query_scores(
        connection,
        selection,
        {"errors": errors.scores_sql(connection), "points": statement("tradeoff_points")},
        "select\n    study, statistic, measure, epsilon, criterion, method,\n"
        "    count(*) as datasets,\n"
        "    case when count(*) = 1 then min(dataset) end as dataset,\n"
        "    favg(error) as error,\n"
        "    error_of_mean(error_standard_error) as error_standard_error,\n"
        "    favg(score) as stability,\n"
        "    error_of_mean(standard_error) as stability_standard_error,\n"
        f"    {literal(against)} as against, _is_higher_better(against) as higher_is_better\n"
        "from points\ngroup by study, statistic, measure, epsilon, criterion, method\n"
        f"order by {selection.comparison_order()},\n    {selection.method_order()}",
    )


def _dataset_order(selection: Selection) -> str:
    return f"{selection.comparison_order()}, dataset,\n    {selection.method_order()}"
