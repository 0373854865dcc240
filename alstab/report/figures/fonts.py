"""Chooses fonts for the text of figures, and measures and wraps it. Sizes of text are in points."""

import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache

from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager, get_font
from matplotlib.textpath import text_to_path

from alstab.text import printable

SMALL, NORMAL, LARGE = 7.5, 8.5, 9.5
# It comes with matplotlib, so a figure looks the same on every machine.
MAIN_FONT = "DejaVu Sans"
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


def legible(text: str) -> str:
    """Text with the characters that no font or file format can hold spelled out."""
    return _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], printable(text)).replace("\t", " ")


def font_families(text: str) -> list[str]:
    """The fonts that matplotlib tries in turn. The generic one serves an SVG opened elsewhere."""
    fallbacks = _installed_fallbacks() if missing_characters(text, [MAIN_FONT]) else []
    return [MAIN_FONT, *fallbacks, "sans-serif"]


def missing_characters(text: str, families: Sequence[str]) -> list[str]:
    """The visible characters of `text` that none of these fonts has."""
    return sorted(
        character
        for character in set(text)
        if unicodedata.category(character) not in ("Cc", "Cf")
        and not "\ufe00" <= character <= "\ufe0f"
        and not any(ord(character) in _code_points(family) for family in families)
    )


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
def glyph_warnings_off() -> Iterator[None]:
    """Silence matplotlib, which warns of each missing glyph each time that it draws."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


@lru_cache(maxsize=4096)
def text_width(text: str, size: float) -> float:
    """The width of a text's widest line, in inches."""
    text = legible(text)
    font = FontProperties(family=font_families(text), size=size)
    with glyph_warnings_off():
        lines = [
            text_to_path.get_text_width_height_descent(t, font, False) for t in text.split("\n")
        ]
    return max(float(line[0]) for line in lines) / _POINTS_PER_INCH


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


def wrap_title(text: str, size: float, room: float) -> str:
    """Wrap text that will be set in bold to `room` inches."""
    return wrap_text(text, size, room * _BOLD_SHARE)


def _split_text(text: str, size: float, limit: float, breaks: Sequence[str]) -> Iterator[str]:
    """Split text at the first kind of break, and any piece that is too wide at the next kinds."""
    for piece in filter(None, re.split(breaks[0], text)):
        if len(breaks) > 1 and text_width(piece, size) > limit:
            yield from _split_text(piece, size, limit, breaks[1:])
        else:
            yield piece
