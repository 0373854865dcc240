"""What the figures with axes share: legends, titles and scales."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from alstab.report.figures import fonts
from alstab.report.figures.canvas import NORMAL
from alstab.report.figures.sheet import height_of

_HANDLE_WIDTH = 0.55
_LONGEST_ENTRY = 2.4


def add_legend(figure: Figure, styles: Mapping[str, dict[str, Any]]) -> None:
    """A legend above the panels. The figure grows by its height."""
    width, height = figure.get_size_inches()
    names = [fonts.wrapped(name, NORMAL, _LONGEST_ENTRY) for name in styles]
    widths = [fonts.width(name, NORMAL) + _HANDLE_WIDTH for name in names]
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
    figure.set_size_inches(width, height + rows * (max(map(height_of, names)) + 0.06) + 0.1)


def set_title(axes: Axes, title: str, room: float) -> None:
    """Within `room` inches. Its height is fixed, which spares matplotlib a slow search."""
    axes.set_title(fonts.wrapped(title, NORMAL, room * fonts.BOLD_SHARE), fontweight="bold", y=1)


def round_ticks(axis: Axis, *, is_share: bool = False) -> None:
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if is_share:
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")


def keep_within(axes: Axes, lowest: float, highest: float) -> None:
    """Show no stretch of the y axis that the statistic cannot reach, but for a margin."""
    bottom, top = axes.get_ylim()
    margin = 0.03 * (top - bottom)
    axes.set_ylim(max(bottom, lowest - margin), min(top, highest + margin))
