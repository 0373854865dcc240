"""What all figures share: fonts, style, colours, legends, and a sheet to draw diagrams on."""

import io
import re
import unicodedata
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any

from matplotlib import rc_context, style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager, get_font
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from alstab.errors import AlstabWarning, listing
from alstab.registry import BASELINES, ENSEMBLES, LEARNERS, PERTURBATIONS, SAMPLERS
from alstab.text import printable

SMALL, NORMAL, LARGE = 7.5, 8.5, 9.5
# It comes with matplotlib, so a figure looks the same on every machine.
_MAIN_FONT = "DejaVu Sans"
# Fonts for other scripts, by the start of their names: Noto's, then those of macOS and Windows.
_FALLBACK_FONTS = (
    *("Noto Sans", "Arial Unicode MS", "Hiragino Sans", "PingFang"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Leelawadee UI", "Segoe UI"),
)
_POINTS_PER_INCH = 72
_LINE_SPACING = 1.3
_BOLD_SHARE = 0.87  # of the text that fits a line, this much fits in bold

_NOT_IN_XML = re.compile(r"[\ud800-\udfff\ufffe\uffff]")
_LINE_BREAKS = (r"(?<=\s)", r"(?<=[/_|-])", "")  # the best places first

INK = "#1f2328"
MUTED = "#59636e"
FAINT = "#e3e6ea"

_DOTS_PER_INCH = 200
_MOST_PIXELS = 60_000_000
_LONGEST_SIDE = 60_000
_STYLE: dict[str, Any] = {
    "font.family": [_MAIN_FONT, "sans-serif"],
    "font.sans-serif": [_MAIN_FONT, "Verdana"],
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

# Okabe and Ito's colours for colour-blind readers, with indigo for their faint yellow. Markers and
# dashes tell the methods apart in grey. The counts share no factor, so pairs repeat only after 88.
_COLOURS = ("#3d3d3d", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288")
_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*", "<", ">", "p")
_DASHES = ((0, (4, 1.5)), "-", (0, (6, 1.2, 1, 1.2)), (0, (1, 1)), (0, (2.2, 1.2)))
_MARKER_SIZES = {"s": 4.1, "D": 3.8, "*": 7.0, "P": 5.4, "X": 5.4}

# Each built-in method's index into those. The first, a grey, is left to baselines.
_USUAL_PLACES = {
    name: place
    for family in (SAMPLERS, PERTURBATIONS, ENSEMBLES, [*LEARNERS, *BASELINES])
    for place, name in enumerate(family)
}

_IS_BARE = ContextVar("is_bare", default=False)

_SHEET_MARGIN = 0.12
_HANDLE_WIDTH = 0.55
_LONGEST_ENTRY = 2.4
_LEGEND: dict[str, Any] = {"handlelength": 2.6, "handletextpad": 0.5, "columnspacing": 1.4}


class NotebookFigure(Figure):
    """A Figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return render_figure(self, "png", dots_per_inch=110)


@contextmanager
def house_style() -> Iterator[None]:
    """Use our matplotlib settings in place of the user's, in a block or a decorated function."""
    with style.context(["default", _STYLE]), _glyph_warnings_off():
        yield


@contextmanager
def bare_figures(is_bare: bool) -> Iterator[None]:
    """Leave titles and captions out of the figures that a block draws, if `is_bare`.

    A title's `panel` then stands in its place: the few words that tell one panel from the next.
    """
    token = _IS_BARE.set(is_bare)
    try:
        yield
    finally:
        _IS_BARE.reset(token)


def new_figure(width: float, height: float, *, is_constrained: bool = False) -> Figure:
    """An empty figure of that size in inches, which pyplot does not know of."""
    figure = NotebookFigure((width, height), layout="constrained" if is_constrained else None)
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


@house_style()
def render_figure(figure: Figure, format: str, dots_per_inch: float = _DOTS_PER_INCH) -> bytes:
    """A figure as the bytes of a PNG, SVG or PDF file. A huge one gets a lower resolution."""
    width, height = figure.get_size_inches()
    limits = (_MOST_PIXELS / (width * height)) ** 0.5, _LONGEST_SIDE / max(width, height)
    content = io.BytesIO()
    dpi = min(dots_per_inch, *limits)
    # Publishers want Type 42, but matplotlib embeds some fonts of other scripts wrongly in it.
    needs_type_3 = format == "pdf" and missing_characters(_all_text(figure), [_MAIN_FONT])
    with rc_context({"pdf.fonttype": 3 if needs_type_3 else 42}):
        figure.savefig(content, format=format, dpi=dpi, metadata=_METADATA[format])
    return content.getvalue()


def warn_of_missing_glyphs(figure: Figure) -> None:
    """Warn once of all the characters in a figure that its fonts lack."""
    text = _all_text(figure)
    if missing := missing_characters(text, font_families(text)):
        named = listing(f"{character} (U+{ord(character):04X})" for character in missing)
        warnings.warn(
            f"No installed font has {named}, so a PNG or PDF shows a box in its place. Install "
            "the Noto Sans font for that script, or write SVG.",
            AlstabWarning,
            stacklevel=5,
        )


class Palette:
    """The style of each method. Given all of a study's, it is the same whichever are drawn.

    A method's name decides its style, so that it keeps it from study to study. Where two would
    share a colour, the later takes the next that is free. `in_order` assigns them in turn.
    """

    def __init__(self, methods: Iterable[str], *, in_order: bool = False) -> None:
        names = list(dict.fromkeys(methods))
        count = max(len(names), len(_COLOURS))
        holders: dict[int, str] = dict(enumerate(names)) if in_order else {}
        for name in () if in_order else sorted(names, key=lambda name: name not in _USUAL_PLACES):
            place = _USUAL_PLACES.get(name, zlib.crc32(name.encode(errors="replace")) % 7 + 1)
            free = (one % count for one in range(place, place + count))
            holders[next(one for one in free if one not in holders)] = name
        self._indices = {name: place for place, name in holders.items()}

    def colour(self, method: str) -> str:
        return _COLOURS[self._indices[method] % len(_COLOURS)]

    def point(self, method: str, scale: float = 1.0) -> dict[str, Any]:
        """The arguments of a Line2D that has only the method's markers."""
        marker = _MARKERS[self._indices[method] % len(_MARKERS)]
        return {
            "color": self.colour(method),
            "marker": marker,
            "markersize": _MARKER_SIZES.get(marker, 4.7) * scale,
            "markeredgecolor": "white",
            "markeredgewidth": 0.4,
            "linestyle": "none",
        }

    def line(self, method: str) -> dict[str, Any]:
        """The arguments of a Line2D that has the method's markers and dashes."""
        dashes = _DASHES[self._indices[method] % len(_DASHES)]
        return {**self.point(method, 1.1), "linestyle": dashes}


class DrawingSheet:
    """A figure without axes, on which positions are in inches and y runs down the page."""

    def __init__(self) -> None:
        self._figure = new_figure(1, 1)
        self._axes = self._figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(1, 0))
        self._axes.set_axis_off()

    def text(self, x: float, y: float, text: str, size: float = NORMAL, **style: Any) -> None:
        """Draw text of one line or several, centred on `y` unless `style` has another `va`."""
        centred = "center" if "\n" in text else "center_baseline"
        self._axes.text(x, y, text, **{"size": size, "va": centred, **style})

    def title(
        self, x: float, y: float, text: str, room: float, va: str = "top", panel: str = ""
    ) -> float:
        """Draw a bold title, wrapped to `room` inches. Returns its height."""
        if not (text := panel if _IS_BARE.get() else text):
            return 0
        lines = wrap_text(text, LARGE, room * _BOLD_SHARE)
        self.text(x, y, lines, LARGE, fontweight="bold", va=va)
        return text_height(lines, LARGE)

    def caption(self, x: float, y: float, text: str, room: float) -> float:
        """Draw small print below `y`, wrapped to `room` inches. Returns the y of its bottom."""
        if _IS_BARE.get():
            return y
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
        width, height = (abs(side) + 2 * _SHEET_MARGIN for side in inches.size)
        self._figure.set_size_inches(width, height)
        return self._figure


def add_legend(figure: Figure, entries: list[str], style_of: Callable[[str], Any]) -> None:
    """Add a legend above the panels, from each name's line style. The figure grows to hold it."""
    width, height = figure.get_size_inches()
    names = [wrap_text(name, NORMAL, _LONGEST_ENTRY) for name in entries]
    widths = [text_width(name, NORMAL) + _HANDLE_WIDTH for name in names]
    columns = len(names) if sum(widths) < width else max(1, int(width / max(widths)))
    handles, blanks = [Line2D([], [], **style_of(name)) for name in entries], ["name"] * len(names)
    legend = figure.legend(handles, blanks, loc="outside upper center", ncols=columns, **_LEGEND)
    # Set afterwards, since matplotlib would drop a name that starts with an underscore.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    rows = -(-len(names) // columns)
    figure.set_size_inches(width, height + rows * (max(map(text_height, names)) + 0.06) + 0.1)


def set_title(axes: Axes, title: str, room: float, panel: str = "") -> None:
    """Set a bold title, wrapped to `room` inches."""
    title = panel if _IS_BARE.get() else title
    # A fixed y spares matplotlib a slow search for the title's place.
    axes.set_title(wrap_text(title, NORMAL, room * _BOLD_SHARE), fontweight="bold", y=1)


def set_round_ticks(axis: Axis, *, is_share: bool = False) -> None:
    """Put a few ticks at round numbers, shown as percentages if `is_share`."""
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if is_share:
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")


def legible(text: str) -> str:
    """Text with the characters that no font or file format can hold spelled out."""
    return _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], printable(text)).replace("\t", " ")


def font_families(text: str) -> list[str]:
    """The fonts that matplotlib tries in turn. The generic one serves an SVG opened elsewhere."""
    fallbacks = _installed_fallbacks() if missing_characters(text, [_MAIN_FONT]) else []
    return [_MAIN_FONT, *fallbacks, "sans-serif"]


def missing_characters(text: str, families: Sequence[str]) -> list[str]:
    """The visible characters of `text` that none of these fonts has."""
    return sorted(
        character
        for character in set(text)
        if unicodedata.category(character) not in ("Cc", "Cf")
        and not "\ufe00" <= character <= "\ufe0f"
        and not any(ord(character) in _code_points(family) for family in families)
    )


@lru_cache(maxsize=4096)
def text_width(text: str, size: float) -> float:
    """The width of a text's widest line, in inches."""
    text = legible(text)
    font = FontProperties(family=font_families(text), size=size)
    measure = text_to_path.get_text_width_height_descent
    with _glyph_warnings_off():
        widths = [float(measure(line, font, False)[0]) for line in text.split("\n")]
    return max(widths) / _POINTS_PER_INCH


def text_height(text: str, size: float = NORMAL) -> float:
    """The height of a text's lines, in inches."""
    return (text.count("\n") + 1) * size * _LINE_SPACING / _POINTS_PER_INCH


def wrap_text(text: str, size: float, room: float, longest_word: float = 0) -> str:
    """Wrap text to `room` inches. A word is broken only if it exceeds `longest_word` as well."""
    if text_width(text, size) <= room:
        return text
    lines = [""]
    for piece in _split_text(text, size, max(room, longest_word), _LINE_BREAKS):
        if lines[-1] and text_width(lines[-1] + piece.rstrip(), size) > room:
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


@cache
def _installed_fallbacks() -> list[str]:
    # matplotlib keeps its list of fonts on disk, and so misses those installed since.
    for path in set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError, ValueError):
            fontManager.addfont(path)
    return sorted(name for name in fontManager.get_font_names() if name.startswith(_FALLBACK_FONTS))


@cache
def _code_points(family: str) -> frozenset[int]:
    return frozenset(get_font(findfont(FontProperties(family=[family]))).get_charmap())


@contextmanager
def _glyph_warnings_off() -> Iterator[None]:
    """Silence matplotlib, which warns of each missing glyph each time that it draws."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _split_text(text: str, size: float, limit: float, breaks: Sequence[str]) -> Iterator[str]:
    """Split text at the first kind of break, and any piece that is too wide at the next kinds."""
    for piece in filter(None, re.split(breaks[0], text)):
        if len(breaks) > 1 and text_width(piece, size) > limit:
            yield from _split_text(piece, size, limit, breaks[1:])
        else:
            yield piece


def _all_text(figure: Figure) -> str:
    return "".join(text.get_text() for text in figure.findobj(Text))
