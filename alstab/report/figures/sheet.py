"""A surface for diagrams that grows to fit what is drawn on it."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.transforms import Bbox

from alstab.report.figures import fonts
from alstab.report.figures.canvas import INK, MUTED, NORMAL, SMALL, lettered, new_figure

_MARGIN = 0.12
_LINE_SPACING = 1.3


def height_of(text: str, size: float = NORMAL) -> float:
    return (text.count("\n") + 1) * size * _LINE_SPACING / fonts.POINTS_PER_INCH


class Sheet:
    """Positions are in inches, with y running down the page. Text keeps its size."""

    def __init__(self) -> None:
        self._figure = new_figure(1, 1)
        self._axes = self._figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(1, 0))
        self._axes.set_axis_off()

    def text(self, x: float, y: float, text: str, size: float = NORMAL, **style: Any) -> None:
        self._axes.text(x, y, text, **{"size": size, "va": "center_baseline", **style})

    def block(self, x: float, y: float, text: str, size: float = NORMAL, **style: Any) -> None:
        """Text of one line or several, centred on `y`."""
        self.text(
            x, y, text, size, **{"va": "center" if "\n" in text else "center_baseline"}, **style
        )

    def caption(self, x: float, y: float, text: str, room: float) -> float:
        """Small print that hangs from `y`. Returns where it ends."""
        lines = fonts.wrapped(text, SMALL, room)
        self.text(x, y, lines, SMALL, color=MUTED, va="top")
        return y + height_of(lines, SMALL)

    def line(self, xs: Sequence[float], ys: Sequence[float], **style: Any) -> None:
        defaults = {"color": INK, "linewidth": 0.7, "clip_on": False}
        self._axes.add_artist(Line2D(xs, ys, **{**defaults, **style}))

    def box(self, x: float, y: float, width: float, height: float, **style: Any) -> None:
        """`x` and `y` are its top left corner."""
        defaults = {"linewidth": 0, "clip_on": False}
        self._axes.add_artist(Rectangle((x, y), width, height, **{**defaults, **style}))

    def finish(self) -> Figure:
        axes = self._axes
        lettered(self._figure)
        drawn = [*axes.texts, *axes.lines, *axes.patches]
        pixels = Bbox.union([artist.get_window_extent() for artist in drawn])
        inches = pixels.transformed(axes.transData.inverted())
        axes.set_xlim(inches.xmin - _MARGIN, inches.xmax + _MARGIN)
        axes.set_ylim(inches.ymax + _MARGIN, inches.ymin - _MARGIN)
        self._figure.set_size_inches(
            abs(inches.width) + 2 * _MARGIN, abs(inches.height) + 2 * _MARGIN
        )
        return self._figure
