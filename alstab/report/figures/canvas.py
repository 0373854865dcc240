"""The style that all figures share, and how one is created and written."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import rc_context, style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from alstab.errors import AlstabWarning, listing
from alstab.report.figures.fonts import (
    MAIN_FONT,
    NORMAL,
    SMALL,
    font_families,
    glyph_warnings_off,
    legible,
    missing_characters,
)

INK = "#1f2328"
MUTED = "#59636e"
FAINT = "#e3e6ea"

_DOTS_PER_INCH = 200
_MOST_PIXELS = 60_000_000
_LONGEST_SIDE = 60_000
_STYLE: dict[str, Any] = {
    "font.family": [MAIN_FONT, "sans-serif"],
    "font.sans-serif": [MAIN_FONT, "Verdana"],
    "font.size": NORMAL,
    "text.color": INK,
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "axes.titlesize": NORMAL,
    "axes.titlelocation": "left",
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    "figure.labelsize": NORMAL,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{f"{axis}tick.labelsize": SMALL for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    "svg.fonttype": "none",
    "svg.hashsalt": "alstab",
}
# Without dates, the same rows give the same file.
_METADATA: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "pdf": {"CreationDate": None},
}


class NotebookFigure(Figure):
    """A Figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return render_figure(self, "png", dots_per_inch=110)


@contextmanager
def house_style() -> Iterator[None]:
    """Use our matplotlib settings in place of the user's, in a block or a decorated function."""
    with style.context(["default", _STYLE]), glyph_warnings_off():
        yield


def new_figure(width: float, height: float, *, is_constrained: bool = False) -> Figure:
    """An empty figure of that size in inches, which pyplot does not know of."""
    figure = NotebookFigure(
        figsize=(width, height), layout="constrained" if is_constrained else None
    )
    FigureCanvasAgg(figure)
    return figure


def apply_fonts(figure: Figure) -> Figure:
    """Give each text of a finished figure the fonts that it needs, and return the figure."""
    for text in figure.findobj(Text):
        content = legible(text.get_text())
        text.set_text(content)
        if (families := font_families(content)) != text.get_fontfamily():
            text.set_fontfamily(families)
    return figure


def warn_of_missing_glyphs(figure: Figure) -> None:
    """Warn once of all the characters in a figure that its fonts lack."""
    text = _all_text(figure)
    if missing := missing_characters(text, font_families(text)):
        named = listing(f"{character} (U+{ord(character):04X})" for character in missing)
        warnings.warn(
            f"No installed font has {named}, so a PNG or PDF shows a box in its place. Install "
            "the Noto Sans font for that script, or write SVG.",
            AlstabWarning,
            stacklevel=4,
        )


@house_style()
def render_figure(figure: Figure, format: str, dots_per_inch: float = _DOTS_PER_INCH) -> bytes:
    """A figure as the bytes of a PNG, SVG or PDF file. A huge one gets a lower resolution."""
    width, height = figure.get_size_inches()
    limits = (_MOST_PIXELS / (width * height)) ** 0.5, _LONGEST_SIDE / max(width, height)
    content = io.BytesIO()
    with rc_context({"pdf.fonttype": _font_type(figure)} if format == "pdf" else {}):
        figure.savefig(
            content, format=format, dpi=min(dots_per_inch, *limits), metadata=_METADATA[format]
        )
    return content.getvalue()


def _font_type(figure: Figure) -> int:
    """Publishers want Type 42, but matplotlib embeds some fonts of other scripts wrongly in it."""
    return 3 if missing_characters(_all_text(figure), [MAIN_FONT]) else 42


def _all_text(figure: Figure) -> str:
    return "".join(text.get_text() for text in figure.findobj(Text))
