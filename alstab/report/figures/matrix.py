"""Every pair of methods, heading to heading over the datasets."""

from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from alstab.report.figures.canvas import FAINT, MUTED, house_style
from alstab.report.figures.fonts import (
    LARGE,
    NORMAL,
    SMALL,
    text_height,
    text_width,
    wrap_text,
    wrap_title,
)
from alstab.report.figures.sheet import DrawingSheet
from alstab.report.layout import grouped
from alstab.report.names import STATISTIC_KEY, alpha_text, comparison_title, gain_text, p_phrase
from alstab.text import counted
from alstab.warehouse.rows import Record, Rows

_PAIR_WIDTH, _PAIR_HEIGHT = 0.92, 0.54
_PAIR_LINE_HEIGHT = 0.145
_LONGEST_NAME = 2.0
_NARROWEST_CAPTION = 3.6
_BETTER, _WORSE = "#6ba7d6", "#f0946c"
_LEAST_TINT = 0.12


@house_style()
def matrix_figure(rows: Rows) -> Figure:
    """Draw the rows of `compare_all_pairs` as a matrix for each comparison."""
    sheet, top = DrawingSheet(), 0.0
    for group in grouped(rows.records, *STATISTIC_KEY, "criterion"):
        top = _draw_matrix(sheet, group, top) + 0.35
    return sheet.finish()


def _draw_matrix(sheet: DrawingSheet, records: list[Record], top: float) -> float:
    """Draw one matrix below `top`, and return the y of its bottom."""
    first, rows = records[0], grouped(records, "method")
    places = {pairs[0]["method"]: place for place, pairs in enumerate(rows)}
    row_labels = [wrap_text(name, NORMAL, _LONGEST_NAME) for name in places]
    headings = [wrap_text(name, SMALL, _PAIR_WIDTH - 0.06) for name in places]
    means = [f"mean {pairs[0]['mean']:#.4g}".removesuffix(".") for pairs in rows]
    height = max(_PAIR_HEIGHT, *(text_height(row_label) + 0.22 for row_label in row_labels))
    left = -0.1 - max(text_width(text, NORMAL) for text in row_labels + means)
    room = max(len(places) * _PAIR_WIDTH - left, _NARROWEST_CAPTION)
    title = wrap_title(comparison_title(first), LARGE, room)
    sheet.text(left, top, title, LARGE, fontweight="bold", va="top")
    top += (
        text_height(title, LARGE) + max(text_height(heading, SMALL) for heading in headings) + 0.14
    )
    for place, (row_label, heading, mean) in enumerate(
        zip(row_labels, headings, means, strict=True)
    ):
        x, y = place * _PAIR_WIDTH, top + (place + 0.5) * height
        sheet.text(x + _PAIR_WIDTH / 2, top - 0.05, heading, SMALL, ha="center", va="bottom")
        sheet.block(-0.1, y - 0.07, row_label, ha="right")
        sheet.text(-0.1, y + text_height(row_label) / 2, mean, SMALL, ha="right", color=MUTED)
        sheet.line([x + 0.38, x + _PAIR_WIDTH - 0.38], [y, y], color=FAINT, linewidth=1.5)
    largest = max(abs(row["difference"]) for row in records)
    for row in records:
        x, y = places[row["rival"]] * _PAIR_WIDTH, top + places[row["method"]] * height
        fill = _tint(row["difference"] / (largest or 1))
        sheet.box(x, y, _PAIR_WIDTH, height, facecolor=fill, edgecolor="white", linewidth=1.5)
        _write_pair(sheet, row, x + _PAIR_WIDTH / 2, y + height / 2)
    return sheet.caption(left, top + len(places) * height + 0.1, _matrix_caption(first), room)


def _tint(share: float) -> list[float]:
    """The colour of a gain (blue) or loss (orange), as a share of the largest from -1 to 1."""
    strength = _LEAST_TINT + (1 - _LEAST_TINT) * abs(share)
    full = to_rgb(_BETTER if share > 0 else _WORSE if share < 0 else MUTED)
    return [1 - strength * (1 - channel) for channel in full]


def _write_pair(sheet: DrawingSheet, row: Record, x: float, y: float) -> None:
    is_tested = row["p_value"] is not None
    weight = "bold" if is_tested and row["p_value"] <= row["alpha"] else "normal"
    lines = [
        gain_text(row["difference"]).replace("-", "−"),
        "{wins} / {ties} / {losses}".format(**row),
        *([p_phrase(row["p_value"])] if is_tested else []),
    ]
    for number, text in enumerate(lines):
        offset = (number - (len(lines) - 1) / 2) * _PAIR_LINE_HEIGHT
        sheet.text(x, y + offset, text, SMALL, ha="center", fontweight=weight)


def _matrix_caption(record: Record) -> str:
    opening = (
        f"Each row against each column, over {counted(record['datasets'], 'dataset')}: its mean "
        "gain (positive is better), and its wins / ties / losses."
    )
    if record["p_value"] is None:
        return f"{opening} A test needs two datasets."
    return (
        f"{opening} p is Wilcoxon's for that pair alone, not corrected for the number of pairs, "
        f"and bold marks those significant at {alpha_text(record['alpha'])}."
    )
