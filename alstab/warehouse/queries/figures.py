"""The rows that only figures need."""

from dataclasses import replace
from typing import Unpack

from alstab.errors import AlstabError
from alstab.flags import spelled_out
from alstab.metrics import STABILITIES, of_families
from alstab.warehouse.queries import options as opt
from alstab.warehouse.queries.arguments import check_alpha, choose_names, position
from alstab.warehouse.queries.choosing import choose
from alstab.warehouse.queries.steps import answer
from alstab.warehouse.rows import Connection, Record, Rows, select
from alstab.warehouse.sql import literal, statement

AGAINST = of_families("predictions", "shape")


def pool_curve(connection: Connection, statistic: str, **options: Unpack[opt.Curves]) -> Rows:
    """`query curve`, with the share of the pool that is labelled."""
    selection = choose(connection, options, statistic, ["active"])
    return answer(
        connection,
        selection,
        {"pools": statement("pools", study=literal(selection.study.name))},
        "select\n    study, statistic, measure, epsilon, dataset, criterion, method,\n"
        "    iteration, labelled, (labelled - initial) / pool as pool_share,\n"
        "    score, standard_error\n"
        "from chosen\njoin pools using (study, dataset)\nwhere isfinite(score)\n"
        f"order by {selection.order()}, dataset,\n    {selection.method_order()}, iteration",
        of_curves=True,
    )


def tradeoff(
    connection: Connection,
    statistic: str | None,
    against: str = "error",
    **options: Unpack[opt.Rivals],
) -> Rows:
    """One row per criterion and method: its mean stability and error over the ranked datasets."""
    if statistic not in STABILITIES:
        raise AlstabError(
            f"--statistic must be the stability to set against error: {', '.join(STABILITIES)}."
        )
    choose_names("statistic for --against", against, AGAINST)
    selection = choose(connection, options, statistic, ("active", "resample", "trees"))
    errors = replace(selection, statistics=[against], measures=[], epsilon=None)
    return answer(
        connection,
        selection,
        {
            "errors": errors.scores_sql(connection),
            "points": statement("tradeoff_points"),
        },
        "select\n    study, statistic, measure, epsilon, criterion, method,\n"
        "    count(*) as datasets,\n"
        "    case when count(*) = 1 then min(dataset) end as dataset,\n"
        "    favg(error) as error,\n"
        "    error_of_mean(error_standard_error) as error_standard_error,\n"
        "    favg(score) as stability,\n"
        "    error_of_mean(standard_error) as stability_standard_error,\n"
        f"    {literal(against)} as against, _is_higher_better(against) as higher_is_better\n"
        "from points\ngroup by study, statistic, measure, epsilon, criterion, method\n"
        f"order by {position('criterion', selection.held_fixed)},\n"
        f"    {selection.method_order()}",
    )


@spelled_out
def matrix(connection: Connection, statistic: str, **options: Unpack[opt.Pairs]) -> Rows:
    """One row per ordered pair of methods, the best mean first, with Wilcoxon's test."""
    alpha = check_alpha(options["alpha"])
    selection = choose(connection, options, statistic)
    rows = answer(
        connection,
        selection,
        {"pairs": "from pair_matrix_of('chosen')"},
        f"select *, {literal(alpha)} as alpha\nfrom pairs\norder by {selection.order()},\n"
        f"    case when higher_is_better then -mean else mean end,\n"
        f"    {selection.method_order()}, rival",
    )
    if not rows.records and len(selection.rivals) < 2:
        rows.notes[-1] = "A matrix needs two methods."
    return rows


def first_trees(connection: Connection, series: Record, count: int) -> Rows:
    """The first rows of the view `trees` for a study, dataset, criterion and method."""
    columns = {
        "study": "study",
        "dataset": "dataset",
        "criterion": "criterion",
        "sampler": "method",
    }
    where = " and ".join(f"{column} = {literal(series[key])}" for column, key in columns.items())
    return select(
        connection, f"from trees where {where} order by split, run, iteration limit {count}"
    )
