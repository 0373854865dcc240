"""Every pair of methods, head to head over the datasets."""

from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from alstab.report.figures import fonts
from alstab.report.figures.canvas import FAINT, LARGE, MUTED, NORMAL, SMALL, house_style
from alstab.report.figures.sheet import Sheet, height_of
from alstab.report.layout import Record, gain_text, grouped, level_name
from alstab.report.names import COMPARISON, comparison_title, p_phrase
from alstab.text import counted

_WIDTH, _HEIGHT = 0.92, 0.54
_LINE = 0.145
_LONGEST_NAME = 2.0
_NARROWEST_CAPTION = 3.6
_BETTER, _WORSE = "#6ba7d6", "#f0946c"
_LEAST_TINT = 0.12


@house_style()
def matrix_figure(records: list[Record]) -> Figure:
    """A matrix for each comparison, one below the other."""
    sheet, top = Sheet(), 0.0
    for group in grouped(records, *COMPARISON, "criterion"):
        top = _draw_matrix(sheet, group, top) + 0.35
    return sheet.finish()


def _draw_matrix(sheet: Sheet, records: list[Record], top: float) -> float:
    """Returns where it ends."""
    first, rows = records[0], grouped(records, "method")
    places = {pairs[0]["method"]: place for place, pairs in enumerate(rows)}
    sides = [fonts.wrapped(name, NORMAL, _LONGEST_NAME) for name in places]
    heads = [fonts.wrapped(name, SMALL, _WIDTH - 0.06) for name in places]
    means = [f"mean {pairs[0]['mean']:#.4g}".removesuffix(".") for pairs in rows]
    height = max(_HEIGHT, *(height_of(side) + 0.22 for side in sides))
    left = -0.1 - max(fonts.width(text, NORMAL) for text in sides + means)
    room = max(len(places) * _WIDTH - left, _NARROWEST_CAPTION)
    title = fonts.wrapped(comparison_title(first), LARGE, room * fonts.BOLD_SHARE)
    sheet.text(left, top, title, LARGE, fontweight="bold", va="top")
    top += height_of(title, LARGE) + max(height_of(head, SMALL) for head in heads) + 0.14
    for place, (side, head, mean) in enumerate(zip(sides, heads, means, strict=True)):
        x, y = place * _WIDTH, top + (place + 0.5) * height
        sheet.text(x + _WIDTH / 2, top - 0.05, head, SMALL, ha="center", va="bottom")
        sheet.block(-0.1, y - 0.07, side, ha="right")
        sheet.text(-0.1, y + height_of(side) / 2, mean, SMALL, ha="right", color=MUTED)
        sheet.line([x + 0.38, x + _WIDTH - 0.38], [y, y], color=FAINT, linewidth=1.5)
    largest = max(abs(row["difference"]) for row in records)
    for row in records:
        x, y = places[row["rival"]] * _WIDTH, top + places[row["method"]] * height
        fill = _tint(row["difference"] / (largest or 1))
        sheet.box(x, y, _WIDTH, height, facecolor=fill, edgecolor="white", linewidth=1.5)
        _write_cell(sheet, row, x + _WIDTH / 2, y + height / 2)
    return sheet.caption(left, top + len(places) * height + 0.1, _caption(first), room)


def _tint(share: float) -> list[float]:
    """Blue for a gain and orange for a loss, the paler the smaller."""
    strength = _LEAST_TINT + (1 - _LEAST_TINT) * abs(share)
    full = to_rgb(_BETTER if share > 0 else _WORSE if share < 0 else MUTED)
    return [1 - strength * (1 - channel) for channel in full]


def _write_cell(sheet: Sheet, row: Record, x: float, y: float) -> None:
    is_tested = row["p_value"] is not None
    weight = "bold" if is_tested and row["p_value"] <= row["alpha"] else "normal"
    lines = [
        gain_text(row["difference"]).replace("-", "−"),
        "{wins} / {ties} / {losses}".format(**row),
        *([p_phrase(row["p_value"])] if is_tested else []),
    ]
    for number, text in enumerate(lines):
        offset = (number - (len(lines) - 1) / 2) * _LINE
        sheet.text(x, y + offset, text, SMALL, ha="center", fontweight=weight)


def _caption(record: Record) -> str:
    opening = (
        f"Each row against each column, over {counted(record['datasets'], 'dataset')}: its mean "
        "gain (positive is better), and its wins / ties / losses."
    )
    if record["p_value"] is None:
        return f"{opening} A test needs two datasets."
    return (
        f"{opening} p is Wilcoxon's for that pair alone, not corrected for the number of pairs, "
        f"and bold marks those significant at {level_name(record['alpha'])}."
    )
