"""Text as it was typed, in whichever installed fonts have its characters."""

import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.textpath import text_to_path

from alstab.text import printable

# Comes with matplotlib, so a figure looks the same on every machine.
FAMILY = "DejaVu Sans"
POINTS_PER_INCH = 72
BOLD_SHARE = 0.87  # of the text that fits a line, this much fits in bold

_NOT_IN_XML = re.compile(r"[\ud800-\udfff\ufffe\uffff]")
_BREAKS = (r"(?<=\s)", r"(?<=[/_|-])", "")  # the best places first


def legible(text: str) -> str:
    """Text with what no font or file format can hold spelled out."""
    return _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], printable(text)).replace("\t", " ")


def families(text: str) -> list[str]:
    """The fonts for matplotlib to try in turn. The generic one serves an SVG opened elsewhere."""
    return [FAMILY, *_fallbacks(text)[0], "sans-serif"]


def missing_characters(text: str) -> list[str]:
    return sorted(_fallbacks(text)[1])


@lru_cache(maxsize=4096)
def width(text: str, size: float) -> float:
    """Of the widest line, in inches."""
    text = legible(text)
    font = FontProperties(family=families(text), size=size)
    with glyph_warnings_off():
        lines = [
            text_to_path.get_text_width_height_descent(t, font, False) for t in text.split("\n")
        ]
    return max(float(line[0]) for line in lines) / POINTS_PER_INCH


def wrapped(text: str, size: float, room: float, longest_word: float = 0) -> str:
    """Text in lines of `room` inches. A word is broken if it exceeds `longest_word` as well."""
    if width(text, size) <= room:
        return text
    lines = [""]
    for part in _parts(text, size, max(room, longest_word), _BREAKS):
        if lines[-1] and width(lines[-1] + part.rstrip(), size) > room:
            lines.append("")
        lines[-1] += part
    return "\n".join(line.rstrip() for line in lines)


def _parts(text: str, size: float, limit: float, breaks: Sequence[str]) -> Iterator[str]:
    for part in filter(None, re.split(breaks[0], text)):
        if len(breaks) > 1 and width(part, size) > limit:
            yield from _parts(part, size, limit, breaks[1:])
        else:
            yield part


@contextmanager
def glyph_warnings_off() -> Iterator[None]:
    """matplotlib warns of each missing glyph each time that it draws. We say it once."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _fallbacks(text: str) -> tuple[list[str], set[str]]:
    """The other fonts that a text needs, and the characters that none has.

    matplotlib falls back only on fonts that are named, and has no search by character.
    """
    lacking = {
        character
        for character in set(text) - _characters(FAMILY)
        if unicodedata.category(character) not in ("Cc", "Cf")
        and not "\ufe00" <= character <= "\ufe0f"
    }
    needed = []
    for family in _installed() if lacking else ():
        if lacking and (found := lacking & _characters(family)):
            needed.append(family)
            lacking -= found
    return needed, lacking


@cache
def _installed() -> list[str]:
    """Upright fonts of ordinary weight, Noto Sans first."""
    # matplotlib keeps its list of fonts on disk, and so misses those installed since.
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError, ValueError):
            fontManager.addfont(path)
    names = {
        font.name
        for font in fontManager.ttflist
        if font.style == "normal" and font.weight in (400, "normal", "regular")
        # That font has a placeholder for every character.
        if not font.name.replace(" ", "").lstrip(".").startswith("LastResort")
    }
    return sorted(names, key=lambda name: ("Noto Sans" not in name, "Sans" not in name, name))


@cache
def _characters(family: str) -> frozenset[str]:
    try:
        path = fontManager.findfont(FontProperties(family=[family]), fallback_to_default=False)
        return frozenset(map(chr, font_manager.get_font(path).get_charmap()))
    except (OSError, RuntimeError, ValueError):
        return frozenset()
