"""What the figures with axes share: legends, titles and scales."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from alstab.report.figures.fonts import (
    NORMAL,
    text_height,
    text_width,
    wrap_text,
    wrap_title,
)

_HANDLE_WIDTH = 0.55
_LONGEST_ENTRY = 2.4


def add_legend(figure: Figure, styles: Mapping[str, dict[str, Any]]) -> None:
    """Add a legend above the panels, from each name's line style. The figure grows to hold it."""
    width, height = figure.get_size_inches()
    names = [wrap_text(name, NORMAL, _LONGEST_ENTRY) for name in styles]
    widths = [text_width(name, NORMAL) + _HANDLE_WIDTH for name in names]
    columns = len(names) if sum(widths) < width else max(1, int(width / max(widths)))
    handles = [Line2D([], [], **style) for style in styles.values()]
    legend = figure.legend(
        handles,
        ["name"] * len(names),
        loc="outside upper center" if figure.get_layout_engine() else "center",
        ncols=columns,
        handlelength=2.6,
        handletextpad=0.5,
        columnspacing=1.4,
    )
    # Set afterwards, since matplotlib would drop a name that starts with an underscore.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    rows = -(-len(names) // columns)
    figure.set_size_inches(width, height + rows * (max(map(text_height, names)) + 0.06) + 0.1)


def set_title(axes: Axes, title: str, room: float) -> None:
    """Set a bold title, wrapped to `room` inches."""
    # A fixed y spares matplotlib a slow search for the title's place.
    axes.set_title(wrap_title(title, NORMAL, room), fontweight="bold", y=1)


def set_round_ticks(axis: Axis, *, is_share: bool = False) -> None:
    """Put a few ticks at round numbers, shown as percentages if `is_share`."""
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if is_share:
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")


def limit_y_axis(axes: Axes, lowest: float, highest: float) -> None:
    """Cut the y axis to the range that the statistic can take, plus a margin."""
    bottom, top = axes.get_ylim()
    margin = 0.03 * (top - bottom)
    axes.set_ylim(max(bottom, lowest - margin), min(top, highest + margin))
