"""Scores, curves, tree sizes and label counts, by dataset and method."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from duckdb import DuckDBPyConnection

from alstab import checks
from alstab.errors import AlstabError
from alstab.flags import Flag
from alstab.queries import labels
from alstab.queries.coverage import ONE_DATASET_NOTE, SelectedRows, query_chosen, query_scores
from alstab.queries.parameters import DatasetFilter, Metric, RivalFilter, ScoreFilter
from alstab.queries.selection import KINDS_WITH_RUNS, Selection, choose_names, make_selection
from alstab.registry import STABILITIES, TREE_KINDS, of_families
from alstab.storage.sql import Record, Rows, literal, statement
from alstab.tables import Table, distinct, group_by, number, pivot, text
from alstab.text import counted

# The statistics that a stability can be set against.
TRADEOFF_STATISTICS = of_families("predictions", "shape")
_KEY_COLUMNS = "study, statistic, measure, epsilon, dataset, criterion, method"

BASELINE_SAMPLER = "random"
_Baseline = Annotated[str, Flag("--baseline", "SAMPLER", "The sampler to compare with.")]

_MOST_DECIMALS = 6


def scores(connection: DuckDBPyConnection, options: ScoreFilter) -> SelectedRows:
    """Show each method's score and rank on each dataset.

    alstab query scores --statistic error --learner dkm --round 3
    """
    selection = make_selection(connection, options)
    if not selection.statistics and selection.study.kind != "cv":
        selection = replace(selection, statistics=["error", "score"])
    steps = {
        "placed": "select comparison_of(r) as comparison, dataset, method, rank\n"
        "from ranked_scores('chosen') as r",
        "keyed": "select *, comparison_of(c) as comparison from chosen as c",
    }
    final = (
        f"select\n    {_KEY_COLUMNS},\n"
        "    score, rank, standard_error, runs, higher_is_better,\n"
        "    avg(rank) over (partition by comparison, method) as average_rank\n"
        "from keyed\nleft join placed using (comparison, dataset, method)\n"
        f"order by {_dataset_order(selection)}"
    )
    rows = query_scores(selection, steps, final)
    if selection.study.kind == "scores" and len(distinct(rows.records, "dataset")) == 1:
        rows.notes.append(ONE_DATASET_NOTE)
    return rows


def curve(connection: DuckDBPyConnection, metric: Metric, series: RivalFilter) -> SelectedRows:
    """Show a statistic at each iteration.

    alstab query curve --statistic finalstab --dataset wdbc
    """
    selection = make_selection(connection, ScoreFilter.of(metric, series), TREE_KINDS)
    selection = replace(selection, statistics=selection.statistics or ["error"])
    final = (
        f"select\n    {_KEY_COLUMNS},\n    iteration, labelled, score, standard_error, runs\n"
        f"from chosen\norder by {_dataset_order(selection)}, iteration"
    )
    return query_chosen(selection, Selection.curves_sql, {}, final)


def pool_curve(connection: DuckDBPyConnection, options: ScoreFilter) -> SelectedRows:
    """The curves of an active study, with the share of the pool that is labelled at each point."""
    selection = make_selection(connection, options, ["active"])
    parts = 2 if selection.study.settings.get("disjoint") else 1
    steps = {"pools": statement("pools", study=literal(selection.study.name), parts=parts)}
    final = (
        f"select\n    {_KEY_COLUMNS},\n"
        "    iteration, labelled, (labelled - initial) / pool as pool_share,\n"
        "    score, standard_error\n"
        "from chosen\njoin pools using (study, dataset)\nwhere isfinite(score)\n"
        f"order by {_dataset_order(selection)}, iteration"
    )
    return query_chosen(selection, Selection.curves_sql, steps, final)


def tradeoff(connection: DuckDBPyConnection, options: ScoreFilter, against: str) -> SelectedRows:
    """One row per learner and method, with its mean stability and error over the datasets."""
    if options.statistic not in STABILITIES:
        raise AlstabError(
            f"--statistic must be the stability to set against error: {', '.join(STABILITIES)}."
        )
    choose_names("statistic for --against", against, TRADEOFF_STATISTICS)
    selection = make_selection(connection, options, KINDS_WITH_RUNS)
    errors = replace(selection, statistics=[against], measures=(), epsilon=None)
    return query_scores(
        selection,
        {"errors": errors.scores_sql(), "points": statement("tradeoff_points")},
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


def intelligibility(
    connection: DuckDBPyConnection, *, baseline: _Baseline = BASELINE_SAMPLER, series: DatasetFilter
) -> Rows:
    """Show how often a sampler's trees outgrow a number of leaves.

    alstab query intelligibility --learner dkm
    """
    selection = replace(make_selection(connection, series, ["active"]), statistics=["size"])
    choose_names("sampler", baseline, selection.study.methods)
    order = f"{selection.learner_order()},\n    {selection.method_order()}, threshold"
    final = f"from intelligibility_of('chosen', {literal(baseline)})\norder by {order}"
    return query_chosen(selection, Selection.scores_sql, {}, final)


def efficiency(
    connection: DuckDBPyConnection,
    *,
    baseline: _Baseline = BASELINE_SAMPLER,
    target: Annotated[float | None, Flag("--target", "E", "Reach this error instead.")] = None,
    series: DatasetFilter,
) -> Rows:
    """Count the labels needed to reach the baseline's final error.

    alstab query efficiency --learner dkm
    """
    selection = replace(make_selection(connection, series, ["active"]), statistics=["error"])
    if target is None:
        choose_names("sampler", baseline, selection.study.methods)
        call = f"efficiency_of('chosen', {literal(baseline)})"
    else:
        checks.number("--target, an error,", target, at_least=0, at_most=1)
        call = f"efficiency_of('chosen', null, target := {literal(float(target))})"
    is_complete = (
        "\n    and (dataset, criterion, method) in (\n"
        "        select (dataset, criterion, method) from series\n"
        f"        where study = {literal(selection.study.name)} and is_ranked\n    )"
    )
    order = f"{selection.learner_order()},\n    dataset, {selection.method_order()}"
    final = f"from {call}\norder by {order}"
    return query_chosen(selection, lambda part: part.curves_sql() + is_complete, {}, final)


def score_tables(records: list[Record], decimals: int | None = None) -> Iterator[Table]:
    """Grids like the paper's Table 1: each score with its rank in brackets, the best in bold."""
    for group in group_by(records, "criterion", *labels.STATISTIC_KEY):
        yield _score_grid(group, decimals)


def curve_tables(records: list[Record]) -> Iterator[Table]:
    """A grid for each dataset, with a row for each iteration."""
    for group in group_by(records, "criterion", *labels.STATISTIC_KEY, "dataset"):
        first, specification = group[0], _score_format(group, None)
        yield pivot(
            [row | {"shown": _score_text(row, specification)} for row in group],
            [number("iteration"), number("labelled")],
            number("method", "shown"),
            f"{labels.statistic_title(first)} on {first['dataset']} ({labels.scope_name(first)})",
            _standard_error_legend(group),
        )


def intelligibility_tables(records: list[Record]) -> Iterator[Table]:
    """A grid for each learner, with a row for each number of leaves and then the size ratio."""
    for group in group_by(records, "criterion"):
        first = group[0]
        legend = (
            f"Each count is of the datasets where {first['baseline']}'s trees have at most "
            "that many leaves and the sampler's have more. The size ratio is the mean of the "
            f"sampler's leaves over {first['baseline']}'s."
        )
        datasets = counted(first["datasets"], "dataset")
        title = f"Intelligibility over {datasets} ({labels.scope_name(first)})"
        crossings = number("method", "crossings")
        ratios = number("size ratio", "size_ratio", ".2f", lambda _: True)
        yield pivot(group, [text("threshold")], crossings, title, [legend], footer=ratios)


def efficiency_tables(records: list[Record]) -> Iterator[Table]:
    """A grid for each learner, with the labels that each sampler needs on each dataset."""
    return map(_efficiency_grid, group_by(records, "criterion"))


def _dataset_order(selection: Selection) -> str:
    return f"{selection.comparison_order()}, dataset,\n    {selection.method_order()}"


def _score_grid(records: list[Record], decimals: int | None) -> Table:
    first, ranked = records[0], [row for row in records if row["rank"] is not None]
    cells = []
    for rows in group_by(records, "dataset"):
        specification, best_rank = _score_format(rows, decimals), _least(rows, "rank")
        for row in rows:
            shown = _score_text(row, specification) + (f" ({row['rank']:g})" if row["rank"] else "")
            cells.append(row | {"shown": shown, "is_best": row["rank"] == best_rank})
    best = _least(ranked, "average_rank")
    averages = number("average rank", "average_rank", ".3f", lambda r: r["average_rank"] == best)
    legend = (
        f"{'Higher' if first['higher_is_better'] else 'Lower'} is better. Ranks are in brackets, "
        f"and averaged over N = {len(distinct(ranked, 'dataset'))}."
    )
    return pivot(
        cells,
        [text("dataset")],
        text("method", "shown", lambda row: row["is_best"]),
        f"{labels.statistic_title(first)} by dataset ({labels.scope_name(first)})",
        [" ".join([legend, *_standard_error_legend(records)])],
        label=labels.table_label("scores", first, labels.statistic_name(first)),
        footer=averages._replace(is_number=False) if ranked else None,
    )


def _efficiency_grid(records: list[Record]) -> Table:
    first = records[0]
    fewest = {rows[0]["dataset"]: _least(rows, "labelled") for rows in group_by(records, "dataset")}
    goal = f"an error of {first['target_error']:g}"
    legend = (
        "Each count is where the mean error curve first reaches it, with its share of the budget."
    )
    if baseline := first["baseline"]:
        goal = f"{baseline}'s final error"
        legend = f"{baseline} ends at that error, having labelled the budget. {legend}"
    labels_needed = number(
        "method",
        lambda row: f"{row['labelled']} ({row['ratio']:.0%})" if row["labelled"] else "never",
        bold_if=lambda row: row["labelled"] == fewest[row["dataset"]],
    )
    return pivot(
        records,
        [text("dataset"), number("error", "target_error", ".3f"), number("budget")],
        labels_needed,
        f"Labels needed to reach {goal} ({labels.scope_name(first)})",
        [legend],
    )


def _least(records: list[Record], key: str) -> float:
    return min((row[key] for row in records if row[key] is not None), default=math.inf)


def _standard_error_legend(records: list[Record]) -> list[str]:
    has_errors = any(row["standard_error"] is not None for row in records)
    return ["± is the standard error over runs or folds, and any splits."] if has_errors else []


def _score_format(records: list[Record], decimals: int | None) -> str:
    """One format specification for scores that are read side by side."""
    if decimals is not None:
        return f".{decimals}f"
    if records[0]["statistic"] != "score":
        return ".1f" if records[0]["statistic"] == "size" else ".3f"
    values = [row["score"] for row in records if row["score"] is not None]
    largest = max(map(abs, values), default=0)
    if largest >= 1e9 or 0 < largest < 1e-4:
        return ".4g"
    # Imported scores keep the digits that they came with, within reason.
    fewest = 3 if largest <= 1 else 0
    most = max(fewest, min(_MOST_DECIMALS, 3 - math.floor(math.log10(largest or 1))))
    exact = (n for n in range(fewest, most) if all(round(x, n) == x for x in values))
    return f".{next(exact, most)}f"


def _score_text(row: Record, specification: str) -> str:
    if row["score"] is None:
        return ""
    if row["standard_error"] is None:
        return format(row["score"], specification)
    # As in the paper, no zero before the point: five samplers then fit on a line.
    parts = (format(row[name], specification) for name in ("score", "standard_error"))
    return "±".join(part[1:] if part.startswith("0.") else part for part in parts)
