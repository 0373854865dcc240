"""Wins and losses against a baseline, as a grid of datasets by methods for each test."""

from matplotlib.figure import Figure

from alstab.report.figures import fonts
from alstab.report.figures.canvas import INK, MUTED, NORMAL, SMALL, house_style
from alstab.report.figures.sheet import Sheet, height_of
from alstab.report.layout import Record, distinct, grouped, level_name, metric_name
from alstab.report.names import significant_of

_CELL = 0.21
_GRID_GAP = 0.25
_LONGEST_NAME = 2.0
# Fill, sign and the sign's colour. A win is dark and a loss light, so grey print keeps them apart.
_LOOKS = {
    "win": ("#2166ac", "+", "white"),
    "loss": ("#f4a582", "−", INK),
    "none": ("#eef0f3", "", INK),
    "undefined": ("#eef0f3", "?", INK),
    "untested": ("white", "·", MUTED),
}
_MEANINGS = {
    "win": "better",
    "loss": "worse",
    "none": "no significant difference",
    "undefined": "undefined",
    "untested": "not tested",
}


@house_style()
def verdict_figure(records: list[Record]) -> Figure:
    sheet = Sheet()
    datasets = _labels(records, "dataset")
    methods = _labels(records, "method")
    height = max(_CELL, *(height_of(label, SMALL) + 0.04 for label in datasets.values()))
    width = max(_CELL, *(height_of(label, SMALL) + 0.04 for label in methods.values()))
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
                _draw_cell(sheet, x, line * height, width, height, outcome)
                shown.add(outcome)
        count = f"{significant_of(group[0])} significant"
        sheet.text(left, -0.27, group[0]["test"], fontweight="bold")
        if has_parts:
            sheet.text(left, -0.43, f"{group[0]['criterion']}, split {group[0]['split']}", SMALL)
        sheet.text(left, -0.11, count, SMALL, color=MUTED)
        left += max(len(methods) * width, fonts.width(count, SMALL)) + _GRID_GAP
    below = bottom + max(fonts.width(label, SMALL) for label in methods.values()) + 0.22
    _draw_key(sheet, below, shown, records[0], left - _GRID_GAP)
    return sheet.finish()


def _labels(records: list[Record], column: str) -> dict[str, str]:
    return {name: fonts.wrapped(name, SMALL, _LONGEST_NAME) for name in distinct(records, column)}


def _draw_cell(sheet: Sheet, x: float, y: float, width: float, height: float, outcome: str) -> None:
    fill, sign, colour = _LOOKS[outcome]
    sheet.box(x, y, width, height, facecolor=fill, edgecolor="white", linewidth=1, label=outcome)
    if sign:
        sheet.text(
            x + width / 2, y + height / 2, sign, NORMAL, color=colour, ha="center", weight="bold"
        )


def _draw_key(sheet: Sheet, y: float, shown: set[str], record: Record, room: float) -> None:
    x = 0.0
    for outcome, meaning in _MEANINGS.items():
        if outcome in shown:
            _draw_cell(sheet, x, y, _CELL, _CELL, outcome)
            sheet.text(x + _CELL + 0.05, y + _CELL / 2, meaning, SMALL)
            x += _CELL + fonts.width(meaning, SMALL) + 0.22
    correction = record["correction"]
    corrected = (
        "no correction" if correction == "none" else f"{correction.capitalize()}'s correction"
    )
    sheet.caption(
        0,
        y + _CELL + 0.08,
        f"Each method against {record['baseline']} on {metric_name(record['metric'])} at "
        f"{level_name(record['alpha'])}, with {corrected} for the number of tests.",
        max(room, x),
    )
