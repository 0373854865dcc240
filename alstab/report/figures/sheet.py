"""A surface for diagrams that grows to fit what is drawn on it."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.transforms import Bbox

from alstab.report.figures.canvas import INK, MUTED, apply_fonts, new_figure
from alstab.report.figures.fonts import (
    NORMAL,
    SMALL,
    text_height,
    wrap_text,
)

_SHEET_MARGIN = 0.12


class DrawingSheet:
    """A figure without axes, on which positions are in inches and y runs down the page."""

    def __init__(self) -> None:
        self._figure = new_figure(1, 1)
        self._axes = self._figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(1, 0))
        self._axes.set_axis_off()

    def text(self, x: float, y: float, text: str, size: float = NORMAL, **style: Any) -> None:
        self._axes.text(x, y, text, **{"size": size, "va": "center_baseline", **style})

    def block(self, x: float, y: float, text: str, size: float = NORMAL, **style: Any) -> None:
        """Draw text of one line or several, centred on `y`."""
        self.text(x, y, text, size, va="center" if "\n" in text else "center_baseline", **style)

    def caption(self, x: float, y: float, text: str, room: float) -> float:
        """Draw small print below `y`, wrapped to `room` inches. Returns the y of its bottom."""
        lines = wrap_text(text, SMALL, room)
        self.text(x, y, lines, SMALL, color=MUTED, va="top")
        return y + text_height(lines, SMALL)

    def line(self, xs: Sequence[float], ys: Sequence[float], **style: Any) -> None:
        defaults = {"color": INK, "linewidth": 0.7, "clip_on": False}
        self._axes.add_artist(Line2D(xs, ys, **{**defaults, **style}))

    def box(self, x: float, y: float, width: float, height: float, **style: Any) -> None:
        """Draw a rectangle whose top left corner is at `x`, `y`."""
        defaults = {"linewidth": 0, "clip_on": False}
        self._axes.add_artist(Rectangle((x, y), width, height, **{**defaults, **style}))

    def finish(self) -> Figure:
        """Size the figure to what has been drawn, and return it."""
        axes = self._axes
        apply_fonts(self._figure)
        drawn = [*axes.texts, *axes.lines, *axes.patches]
        pixels = Bbox.union([artist.get_window_extent() for artist in drawn])
        inches = pixels.transformed(axes.transData.inverted())
        axes.set_xlim(inches.xmin - _SHEET_MARGIN, inches.xmax + _SHEET_MARGIN)
        axes.set_ylim(inches.ymax + _SHEET_MARGIN, inches.ymin - _SHEET_MARGIN)
        self._figure.set_size_inches(
            abs(inches.width) + 2 * _SHEET_MARGIN, abs(inches.height) + 2 * _SHEET_MARGIN
        )
        return self._figure
