"""Renders a table as Markdown or LaTeX, in which users' text stays text."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from alstab.cli.output_terminal import PAGE_WIDTH, split_to_fit
from alstab.report.layout import Cell, Table
from alstab.text import printable

# In LaTeX, the columns that have a longer cell are wrapped, and share this part of the line.
_LONGEST_UNWRAPPED = 40
_WRAPPED_SHARE = 0.6

# An underscore between letters or digits starts no emphasis.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_MARKDOWN_LIST = re.compile(r"^(\d*)([-+=.)])")
_LATEX_SPECIAL = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},  # arguments of \\ and \midrule
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "\n": " ",
    "\t": " ",
}
_LATEX_LETTERS = "ßæÆøØłŁœŒ–—°"
_ALPHA = "\N{GREEK SMALL LETTER ALPHA}"
_LATEX_SYMBOLS = {
    _ALPHA: r"\alpha",
    "ε": r"\varepsilon",
    "χ": r"\chi",
    "²": "{}^2",
    "±": r"\pm",
    "×": r"\times",
    "−": "-",
    "≤": r"\leq",
    "≥": r"\geq",
    "≠": r"\neq",
}
_COMPARISONS = {" <= ": " ≤ ", " >= ": " ≥ ", " != ": " ≠ "}
_MINUS = re.compile(r"(?<!\S)-(?=[\d.])")
_LATEX_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")


def markdown_lines(table: Table) -> Iterator[str]:
    """The lines of a table as a Markdown pipe table."""
    from tabulate import tabulate  # only this format pays for the import

    if table.title:
        yield from (f"**{_markdown(table.title)}**", "")
    alignment = ["right" if _is_numeric(cells) else "left" for cells in table.cells_by_column()]
    yield tabulate(
        [_marked_up(row, _markdown, "**{}**") for row in table.body],
        [_markdown(heading) for heading in table.header],
        "pipe",
        colalign=alignment if table.body else None,
        disable_numparse=True,
    )
    for sentence in table.legend:
        yield from ("", _MARKDOWN_LIST.sub(r"\1\\\2", _markdown(sentence)))


def latex_lines(table: Table) -> Iterator[str]:
    """The lines of a tabular that needs only the package booktabs, in a float if it has a title."""
    for part in split_to_fit(table, PAGE_WIDTH):
        if part.title:
            yield from (r"\begin{table}", rf"\caption{{{_latex(part.title)}}}")
            yield rf"\label{{tab:{_latex_label(part.label)}}}"
            yield r"\centering\footnotesize\setlength{\tabcolsep}{3pt}"
        yield from (
            rf"\begin{{tabular}}{{{_latex_alignment(part.cells_by_column())}}}",
            r"\toprule",
        )
        yield from (" & ".join(map(_latex, part.header)) + r" \\", r"\midrule")
        for row in part.body:
            cells = _marked_up(map(_with_minus_sign, row), _latex, r"\textbf{{{}}}")
            yield " & ".join(cells) + r" \\"
        yield from (r"\bottomrule", r"\end{tabular}")
        for sentence in part.legend:
            yield rf"\par\smallskip {_latex(sentence)}"
        if part.title:
            yield r"\end{table}"


def _is_numeric(column: list[Cell]) -> bool:
    return any(cell.is_number for cell in column)


def _marked_up(row: Iterable[Cell], escape: Callable[[str], str], bold: str) -> list[str]:
    return [
        bold.format(escape(cell.text).strip())
        if cell.is_bold and cell.text.strip()
        else escape(cell.text)
        for cell in row
    ]


def _with_minus_sign(cell: Cell) -> Cell:
    return cell._replace(text=_MINUS.sub("−", cell.text)) if cell.is_number else cell


def _markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", printable(text)).replace("\n", "<br>")


def _latex_alignment(columns: list[list[Cell]]) -> str:
    wraps = [any(len(cell.text) > _LONGEST_UNWRAPPED for cell in column) for column in columns]
    paragraph = rf"p{{{_WRAPPED_SHARE / max(1, sum(wraps)):.2f}\linewidth}}"
    return "".join(
        paragraph if is_wrapped else "r" if _is_numeric(column) else "l"
        for column, is_wrapped in zip(columns, wraps, strict=True)
    )


def _latex_label(text: str) -> str:
    """An ASCII label. Other letters become their code points, so that labels stay distinct."""
    words = re.findall(r"[^\W_]+", text.replace("ε", "epsilon").replace(_ALPHA, "alpha").lower())
    return "-".join("".join(c if c.isascii() else f"{ord(c):x}" for c in word) for word in words)


def _latex(text: str) -> str:
    text = re.sub("|".join(_COMPARISONS), lambda found: _COMPARISONS[found[0]], printable(text))
    escaped = "".join(
        f"${''.join(map(_LATEX_SYMBOLS.__getitem__, run))}$"
        if is_symbol
        else "".join(map(_latex_character, run))
        for is_symbol, run in groupby(text, _LATEX_SYMBOLS.__contains__)
    )
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # doubled, these would join into one sign


def _latex_character(character: str) -> str:
    if character.isascii() or character in _LATEX_LETTERS:
        return _LATEX_SPECIAL.get(character, character)
    if character < "ƀ" and _LATEX_ACCENTED.fullmatch(unicodedata.normalize("NFD", character)):
        return character
    # pdfLaTeX stops at other scripts, so it gets their code points. XeLaTeX and LuaLaTeX set them.
    return rf"\ifdefined\Umathchar {character}\else{{[U+{ord(character):04X}]}}\fi{{}}"
