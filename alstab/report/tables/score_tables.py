"""Scores, curves, sizes and label counts as grids, with a column for each method."""

import math
from collections.abc import Callable, Iterator

from alstab.report.layout import (
    Cell,
    Record,
    Table,
    distinct,
    fitted,
    grouped,
    label_of,
    number,
    place_name,
    statistic_name,
    statistic_title,
)
from alstab.text import counted

_COMPARISON = ("criterion", "statistic", "measure", "epsilon")
_MOST_DECIMALS = 6


def score_tables(records: list[Record], decimals: int | None = None) -> Iterator[Table]:
    """The paper's Table 1: each score with its rank in brackets, and the best in bold."""
    for group in grouped(records, *_COMPARISON):
        methods = distinct(group, "method")
        ranked = [row for row in group if row["rank"] is not None]
        body = []
        for rows in grouped(group, "dataset"):
            write = _writer(rows, decimals)
            best = min(row["rank"] or math.inf for row in rows)
            cells = {
                row["method"]: Cell(
                    write(row) + (f" ({row['rank']:g})" if row["rank"] else ""),
                    is_bold=row["rank"] == best,
                )
                for row in rows
            }
            body.append(_line(rows[0]["dataset"], methods, cells))
        if ranked:
            best = min(row["average_rank"] for row in ranked)
            averages = {
                row["method"]: Cell(
                    f"{row['average_rank']:.3f}", False, row["average_rank"] == best
                )
                for row in ranked
            }
            body.append(_line("average rank", methods, averages))
        first = group[0]
        direction = "Higher" if first["higher_is_better"] else "Lower"
        count = len(distinct(ranked, "dataset"))
        opening = f"{direction} is better. Ranks are in brackets, and averaged over N = {count}."
        legend = " ".join([opening, *_error_legend(group)])
        label = label_of("scores", first, statistic_name(first))
        title = f"{statistic_title(first)} by dataset ({place_name(first)})"
        yield from fitted(["dataset", *methods], body, title, [legend], label=label)


def curve_tables(records: list[Record]) -> Iterator[Table]:
    """One table for each dataset, with a row for each iteration."""
    for group in grouped(records, *_COMPARISON, "dataset"):
        methods, first = distinct(group, "method"), group[0]
        write = _writer(group, None)
        body = [
            [
                number(rows[0]["iteration"]),
                number(rows[0]["labelled"]),
                *_line("", methods, {row["method"]: Cell(write(row), True) for row in rows})[1:],
            ]
            for rows in grouped(group, "iteration", "labelled")
        ]
        title = f"{statistic_title(first)} on {first['dataset']} ({place_name(first)})"
        legend = _error_legend(group)
        yield from fitted(["iteration", "labelled", *methods], body, title, legend, labels=2)


def intelligibility_tables(records: list[Record]) -> Iterator[Table]:
    """A row for each leaf threshold, then the size ratio."""
    for group in grouped(records, "criterion"):
        methods, first = distinct(group, "method"), group[0]
        body = [
            _line(
                str(rows[0]["threshold"]),
                methods,
                {row["method"]: number(row["crossings"]) for row in rows},
            )
            for rows in grouped(group, "threshold")
        ]
        ratios = {row["method"]: number(row["size_ratio"], 2, True) for row in group}
        yield from fitted(
            ["threshold", *methods],
            [*body, _line("size ratio", methods, ratios)],
            f"Intelligibility over {counted(first['datasets'], 'dataset')} ({place_name(first)})",
            [
                f"Each count is of the datasets where {first['baseline']}'s trees have at most "
                "that many leaves and the sampler's have more. The size ratio is the mean of the "
                f"sampler's leaves over {first['baseline']}'s."
            ],
        )


def efficiency_tables(records: list[Record]) -> Iterator[Table]:
    """A row for each dataset: the labels that each sampler needs."""
    for group in grouped(records, "criterion"):
        methods, first = distinct(group, "method"), group[0]
        goal, opening, body = f"an error of {first['target_error']:g}", "", []
        if baseline := first["baseline"]:
            goal = f"{baseline}'s final error"
            opening = f"{baseline} ends at that error, having labelled the budget. "
        for rows in grouped(group, "dataset"):
            least = min(row["labelled"] or math.inf for row in rows)
            cells = {
                row["method"]: Cell(
                    f"{row['labelled']} ({row['ratio']:.0%})" if row["labelled"] else "never",
                    True,
                    row["labelled"] == least,
                )
                for row in rows
            }
            name, *counts = _line(rows[0]["dataset"], methods, cells)
            body.append(
                [name, number(rows[0]["target_error"], 3), number(rows[0]["budget"]), *counts]
            )
        yield from fitted(
            ["dataset", "error", "budget", *methods],
            body,
            f"Labels needed to reach {goal} ({place_name(first)})",
            [
                f"{opening}Each count is where the mean error curve first reaches it, with its "
                "share of the budget."
            ],
        )


def _error_legend(records: list[Record]) -> list[str]:
    has_errors = any(row["standard_error"] is not None for row in records)
    return ["± is the standard error over runs or folds, and any splits."] if has_errors else []


def _line(label: str, methods: list[str], cells: dict[str, Cell]) -> list[Cell]:
    return [Cell(label), *(cells.get(method, Cell("")) for method in methods)]


def _writer(records: list[Record], decimals: int | None) -> Callable[[Record], str]:
    """Writes these scores alike, each with its standard error."""
    scores = [row["score"] for row in records if row["score"] is not None]
    largest = max(map(abs, scores), default=0)
    if decimals is not None:
        style = f".{decimals}f"
    elif records[0]["statistic"] != "score":
        style = ".1f" if records[0]["statistic"] == "size" else ".3f"
    elif largest >= 1e9 or 0 < largest < 1e-4:
        style = ".4g"
    else:
        # Imported scores keep the digits that they came with, within reason.
        fewest = 3 if largest <= 1 else 0
        most = max(fewest, min(_MOST_DECIMALS, 3 - math.floor(math.log10(largest or 1))))
        exact = (n for n in range(fewest, most) if all(round(x, n) == x for x in scores))
        style = f".{next(exact, most)}f"

    def write(row: Record) -> str:
        if row["score"] is None:
            return ""
        if row["standard_error"] is None:
            return format(row["score"], style)
        # As in the paper, no zero before the point: five samplers then fit on a line.
        texts = (format(row[name], style) for name in ("score", "standard_error"))
        return "±".join(text[1:] if text.startswith("0.") else text for text in texts)

    return write
