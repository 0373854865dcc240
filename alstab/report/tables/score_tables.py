"""Scores, curves, sizes and label counts as grids, with a column for each method."""

import math
from collections.abc import Iterator

from alstab.report.layout import Table, distinct, grouped, number, pivot, text
from alstab.report.names import (
    STATISTIC_KEY,
    scope_name,
    statistic_name,
    statistic_title,
    table_label,
)
from alstab.text import counted
from alstab.warehouse.rows import Record

_MOST_DECIMALS = 6


def score_tables(records: list[Record], decimals: int | None = None) -> Iterator[Table]:
    """Grids like the paper's Table 1: each score with its rank in brackets, the best in bold."""
    for group in grouped(records, "criterion", *STATISTIC_KEY):
        yield _score_grid(group, decimals)


def _score_grid(records: list[Record], decimals: int | None) -> Table:
    first, ranked = records[0], [row for row in records if row["rank"] is not None]
    by_dataset = {rows[0]["dataset"]: rows for rows in grouped(records, "dataset")}
    formats = {name: _score_format(rows, decimals) for name, rows in by_dataset.items()}
    best_ranks, best_average = _least_by_dataset(records, "rank"), _least(ranked, "average_rank")

    def score_and_rank(row: Record) -> str:
        rank = f" ({row['rank']:g})" if row["rank"] else ""
        return _score_text(row, formats[row["dataset"]]) + rank

    averages = number(
        "average rank", "average_rank", ".3f", lambda row: row["average_rank"] == best_average
    )
    legend = (
        f"{'Higher' if first['higher_is_better'] else 'Lower'} is better. Ranks are in brackets, "
        f"and averaged over N = {len(distinct(ranked, 'dataset'))}."
    )
    return pivot(
        records,
        [text("dataset")],
        text("method", score_and_rank, lambda row: row["rank"] == best_ranks[row["dataset"]]),
        f"{statistic_title(first)} by dataset ({scope_name(first)})",
        [" ".join([legend, *_standard_error_legend(records)])],
        label=table_label("scores", first, statistic_name(first)),
        footer=averages._replace(is_number=False) if ranked else None,
    )


def curve_tables(records: list[Record]) -> Iterator[Table]:
    """A grid for each dataset, with a row for each iteration."""
    for group in grouped(records, "criterion", *STATISTIC_KEY, "dataset"):
        first, specification = group[0], _score_format(group, None)
        yield pivot(
            [row | {"shown": _score_text(row, specification)} for row in group],
            [number("iteration"), number("labelled")],
            number("method", "shown"),
            f"{statistic_title(first)} on {first['dataset']} ({scope_name(first)})",
            _standard_error_legend(group),
        )


def intelligibility_tables(records: list[Record]) -> Iterator[Table]:
    """A grid for each learner, with a row for each number of leaves and then the size ratio."""
    for group in grouped(records, "criterion"):
        first = group[0]
        legend = (
            f"Each count is of the datasets where {first['baseline']}'s trees have at most "
            "that many leaves and the sampler's have more. The size ratio is the mean of the "
            f"sampler's leaves over {first['baseline']}'s."
        )
        yield pivot(
            group,
            [text("threshold")],
            number("method", "crossings"),
            f"Intelligibility over {counted(first['datasets'], 'dataset')} ({scope_name(first)})",
            [legend],
            footer=number("size ratio", "size_ratio", ".2f", lambda _: True),
        )


def efficiency_tables(records: list[Record]) -> Iterator[Table]:
    """A grid for each learner, with the labels that each sampler needs on each dataset."""
    return map(_efficiency_grid, grouped(records, "criterion"))


def _efficiency_grid(records: list[Record]) -> Table:
    first, fewest = records[0], _least_by_dataset(records, "labelled")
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
        f"Labels needed to reach {goal} ({scope_name(first)})",
        [legend],
    )


def _least(records: list[Record], key: str) -> float:
    return min((row[key] for row in records if row[key] is not None), default=math.inf)


def _least_by_dataset(records: list[Record], key: str) -> dict[str, float]:
    return {rows[0]["dataset"]: _least(rows, key) for rows in grouped(records, "dataset")}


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
