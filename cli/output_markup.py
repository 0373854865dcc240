"""Tables as Markdown and as LaTeX, in which users' text stays text."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, groupby, islice, zip_longest

from alstab.report.layout import Cell, Table
from alstab.text import printable

_SAMPLED_ROWS = 100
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
    """A pipe table."""
    columns, body = _sample(table)
    if table.title:
        yield from (f"**{_markdown(table.title)}**", "")
    names = map("".join, zip_longest(table.header_tops, table.header, fillvalue=""))
    yield "| " + " | ".join(map(_markdown, names)) + " |"
    yield "|" + "|".join("---:" if _is_numeric(column) else "---" for column in columns) + "|"
    for row in body:
        yield "| " + " | ".join(_texts(row, _markdown, "**{}**")) + " |"
    for sentence in table.legend:
        yield from ("", _MARKDOWN_LIST.sub(r"\1\\\2", _markdown(sentence)))


def latex_lines(table: Table) -> Iterator[str]:
    """A tabular that needs only the package booktabs, in a float if it has a title."""
    columns, body = _sample(table)
    if table.title:
        yield from (r"\begin{table}", rf"\caption{{{_latex(table.title)}}}")
        yield rf"\label{{tab:{_latex_label(table.label or table.title)}}}"
        yield r"\centering\footnotesize\setlength{\tabcolsep}{3pt}"
    yield rf"\begin{{tabular}}{{{_latex_alignment(columns)}}}"
    yield r"\toprule"
    for names in filter(None, [table.header_tops, table.header]):
        yield " & ".join(map(_latex, names)) + r" \\"
    yield r"\midrule"
    for row in body:
        signed = [
            cell._replace(text=_MINUS.sub("−", cell.text)) if cell.is_number else cell
            for cell in row
        ]
        yield " & ".join(_texts(signed, _latex, r"\textbf{{{}}}")) + r" \\"
    yield from (r"\bottomrule", r"\end{tabular}")
    for sentence in table.legend:
        yield rf"\par\smallskip {_latex(sentence)}"
    if table.title:
        yield r"\end{table}"


def _sample(table: Table) -> tuple[list[list[Cell]], Iterator[Sequence[Cell]]]:
    """The first cells of each column, and all the rows."""
    body = iter(table.body)
    first = list(islice(body, _SAMPLED_ROWS))
    return [[row[index] for row in first] for index in range(len(table.header))], chain(first, body)


def _is_numeric(column: list[Cell]) -> bool:
    return any(cell.is_number for cell in column)


def _texts(row: Sequence[Cell], escape: Callable[[str], str], bold: str) -> Iterator[str]:
    for cell in row:
        text = escape(cell.text)
        yield bold.format(text.strip()) if cell.is_bold and text.strip() else text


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
    """Letters of other scripts go in by their code points, so that they still tell labels apart."""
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
