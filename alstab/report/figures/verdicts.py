"""Wins and losses against a baseline, as a grid of datasets by methods for each test."""

from typing import NamedTuple

from matplotlib.figure import Figure

from alstab.report.figures.canvas import INK, MUTED, house_style
from alstab.report.figures.fonts import NORMAL, SMALL, text_height, text_width, wrap_text
from alstab.report.figures.sheet import DrawingSheet
from alstab.report.layout import distinct, grouped
from alstab.report.names import alpha_text, metric_name, significant_count
from alstab.warehouse.rows import Record, Rows

_CELL = 0.21
_GRID_GAP = 0.25
_LONGEST_LABEL = 2.0


class _Outcome(NamedTuple):
    meaning: str
    fill: str
    sign: str
    ink: str = INK


# A win is dark and a loss light, so that grey print keeps them apart.
_OUTCOMES = {
    "win": _Outcome("better", "#2166ac", "+", "white"),
    "loss": _Outcome("worse", "#f4a582", "−"),
    "none": _Outcome("no significant difference", "#eef0f3", ""),
    "undefined": _Outcome("undefined", "#eef0f3", "?"),
    "untested": _Outcome("not tested", "white", "·", MUTED),
}


@house_style()
def verdict_figure(rows: Rows) -> Figure:
    """Draw the rows of `verdicts` as a grid for each test, side by side."""
    sheet, records = DrawingSheet(), rows.records
    datasets = _wrapped_labels(records, "dataset")
    methods = _wrapped_labels(records, "method")
    height = max(_CELL, *(text_height(label, SMALL) + 0.04 for label in datasets.values()))
    width = max(_CELL, *(text_height(label, SMALL) + 0.04 for label in methods.values()))
    for line, label in enumerate(datasets.values()):
        sheet.block(-0.06, (line + 0.5) * height, label, SMALL, ha="right")
    bottom = len(datasets) * height
    left, shown = 0.0, {"win", "loss", "none"}
    has_parts = len(grouped(records, "criterion", "split")) > 1
    for group in grouped(records, "criterion", "split", "test"):
        outcomes = {
            (row["dataset"], row["method"]): "undefined"
            if row["statistic"] is None
            else row["verdict"]
            for row in group
        }
        for column, (method, label) in enumerate(methods.items()):
            x = left + column * width
            sheet.text(
                x + width / 2,
                bottom + 0.06,
                label,
                SMALL,
                rotation=90,
                ha="center",
                va="top",
                ma="right",
            )
            for line, dataset in enumerate(datasets):
                outcome = outcomes.get((dataset, method), "untested")
                _draw_outcome(sheet, x, line * height, width, height, outcome)
                shown.add(outcome)
        count = f"{significant_count(group[0])} significant"
        sheet.text(left, -0.27, group[0]["test"], fontweight="bold")
        if has_parts:
            sheet.text(left, -0.43, f"{group[0]['criterion']}, split {group[0]['split']}", SMALL)
        sheet.text(left, -0.11, count, SMALL, color=MUTED)
        left += max(len(methods) * width, text_width(count, SMALL)) + _GRID_GAP
    below = bottom + max(text_width(label, SMALL) for label in methods.values()) + 0.22
    _draw_outcome_key(sheet, below, shown, records[0], left - _GRID_GAP)
    return sheet.finish()


def _wrapped_labels(records: list[Record], column: str) -> dict[str, str]:
    return {name: wrap_text(name, SMALL, _LONGEST_LABEL) for name in distinct(records, column)}


def _draw_outcome(
    sheet: DrawingSheet, x: float, y: float, width: float, height: float, outcome: str
) -> None:
    _, fill, sign, ink = _OUTCOMES[outcome]
    sheet.box(x, y, width, height, facecolor=fill, edgecolor="white", linewidth=1, label=outcome)
    if sign:
        sheet.text(
            x + width / 2, y + height / 2, sign, NORMAL, color=ink, ha="center", weight="bold"
        )


def _draw_outcome_key(
    sheet: DrawingSheet, y: float, shown: set[str], record: Record, room: float
) -> None:
    x = 0.0
    for outcome, (meaning, *_) in _OUTCOMES.items():
        if outcome in shown:
            _draw_outcome(sheet, x, y, _CELL, _CELL, outcome)
            sheet.text(x + _CELL + 0.05, y + _CELL / 2, meaning, SMALL)
            x += _CELL + text_width(meaning, SMALL) + 0.22
    correction = record["correction"]
    corrected = (
        "no correction" if correction == "none" else f"{correction.capitalize()}'s correction"
    )
    sheet.caption(
        0,
        y + _CELL + 0.08,
        f"Each method against {record['baseline']} on {metric_name(record['metric'])} at "
        f"{alpha_text(record['alpha'])}, with {corrected} for the number of tests.",
        max(room, x),
    )
