"""Turns chapters into HTML."""

import re
from functools import cache
from itertools import count

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from alstab.report.figures.canvas import render_figure
from alstab.report.figures.fonts import legible
from alstab.report.page.parts import Chapter, Illustration
from alstab.version import __version__

# Text in the figures is then about as large as that of the tables.
_PIXELS_PER_INCH = 104
# Below this share of its size a figure is scrolled rather than shrunk.
_LEAST_SCALE = 0.62

_TAG = re.compile(r"<[^>]+>")
_LONG_DECIMAL = re.compile(r"(\.\d\d)\d+")


def render_page(title: str, subtitle: str, chapters: list[Chapter]) -> str:
    """Draw the chapters' figures, and return the whole page as HTML."""
    numbers, draw = count(1), cache(_draw_svg)  # a legend is shown many times
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: legible(value) if type(value) is str else value,
    )
    return environment.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        chapters=chapters,
        version=__version__,
        svg=lambda figure: _inline_svg(figure.description, *draw(figure), f"f{next(numbers)}-"),
    )


def _draw_svg(illustration: Illustration) -> tuple[str, float]:
    """Draw a figure. Returns its SVG, and its width on the page in pixels."""
    figure = illustration.draw()
    return render_figure(figure, "svg").decode(), figure.get_figwidth() * _PIXELS_PER_INCH


def _inline_svg(description: str, svg: str, width: float, prefix: str) -> Markup:
    """A figure as an element of the page, so that its text can be searched and copied."""
    opening = re.search(r'<svg [^>]*(viewBox="[^"]+")[^>]*>', svg)
    assert opening
    # matplotlib escapes < and > in text, so only its own tags are rewritten.
    body = _TAG.sub(lambda tag: _tidy_tag(tag[0], prefix), svg[opening.end() :])
    return Markup(
        f'<svg {opening[1]} role="img" aria-label="{escape(legible(description))}" '
        f'style="width: {width:.0f}px; min-width: {width * _LEAST_SCALE:.0f}px">{body}'
    )


def _tidy_tag(tag: str, prefix: str) -> str:
    """Prefix a tag's ids, which must be unique in the page, and round it to two decimals."""
    tag = re.sub(r'( id="|href="#|url\(#)', rf"\1{prefix}", tag)
    return _LONG_DECIMAL.sub(r"\1", " ".join(tag.split()))
