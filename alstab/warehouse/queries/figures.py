"""The rows that only figures need."""

from dataclasses import replace
from typing import Unpack

from alstab.errors import AlstabError
from alstab.metrics import STABILITIES, of_families
from alstab.warehouse.literals import literal
from alstab.warehouse.queries.arguments import DEFAULT_ALPHA, check_alpha, choose_names, position
from alstab.warehouse.queries.choosing import choose
from alstab.warehouse.queries.coverage import coverage_notes, nothing_yet, series_notes
from alstab.warehouse.queries.selection import Options, Selection
from alstab.warehouse.queries.steps import answer
from alstab.warehouse.rows import Connection, Record, Rows, select

AGAINST = of_families("predictions", "shape")

_POOLS = """select
    study, dataset,
    min(labelled) as initial,
    (select count(*) from splits as s
        where s.study = c.study and s.dataset = c.dataset and s.split = 1
            and part = 'training'
    ) - initial as pool
from curves as c
where study = {study} and statistic = 'size'
group by study, dataset"""

_POINTS = """select
    s.*, e.score as error, e.standard_error as error_standard_error
from chosen as s
join errors as e using (study, dataset, criterion, method)
where s.is_ranked
qualify count(*) filter (isfinite(s.score) and isfinite(e.score))
    over (partition by criterion, dataset) = {methods}"""


def pool_curve(connection: Connection, **options: Unpack[Options]) -> Rows:
    """`query curve`, with the share of the pool that is labelled."""
    selection = choose(connection, ["active"], **options)
    rows = answer(
        connection,
        selection,
        {"pools": _POOLS.format(study=literal(selection.study.name))},
        "select\n    study, statistic, measure, epsilon, dataset, criterion, method,\n"
        "    iteration, labelled, (labelled - initial) / pool as pool_share,\n"
        "    score, standard_error\n"
        "from chosen\njoin pools using (study, dataset)\nwhere isfinite(score)\n"
        f"order by {selection.order()}, dataset,\n    {selection.method_order()}, iteration",
        Selection.curves_sql,
    )
    rows.notes = [*selection.notes, *series_notes(connection, selection)]
    if not rows.records:
        rows.notes.append(nothing_yet(selection))
    return rows


def tradeoff(connection: Connection, against: str = "error", **options: Unpack[Options]) -> Rows:
    """One row per criterion and method: its mean stability and error over the ranked datasets."""
    if options.get("statistic") not in STABILITIES:
        raise AlstabError(
            f"--statistic must be the stability to set against error: {', '.join(STABILITIES)}."
        )
    choose_names("statistic for --against", against, AGAINST)
    selection = choose(connection, ("active", "resample", "trees"), **options)
    methods = len(selection.rivals)
    errors = replace(selection, statistics=[against], measures=[], epsilon=None)
    rows = answer(
        connection,
        selection,
        {"errors": errors.scores_sql(connection), "points": _POINTS.format(methods=methods)},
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
    rows.notes = coverage_notes(connection, selection)
    if not rows.records:
        rows.notes.append(nothing_yet(selection))
    return rows


def matrix(
    connection: Connection, alpha: float = DEFAULT_ALPHA, **options: Unpack[Options]
) -> Rows:
    """One row per ordered pair of methods, the best mean first, with Wilcoxon's test."""
    alpha = check_alpha(alpha)
    selection = choose(connection, **options)
    rows = answer(
        connection,
        selection,
        {"pairs": "from pair_matrix_of('chosen')"},
        f"select *, {literal(alpha)} as alpha\nfrom pairs\norder by {selection.order()},\n"
        f"    case when higher_is_better then -mean else mean end, {selection.method_order()}",
    )
    rows.notes = coverage_notes(connection, selection)
    if not rows.records:
        is_alone = len(selection.rivals) < 2
        rows.notes.append("A matrix needs two methods." if is_alone else nothing_yet(selection))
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
