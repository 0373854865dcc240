"""A method as it is typed: `NAME=module:object(beta=2)`, of which only the object is needed."""

import ast
import re
from typing import Any, NamedTuple

from alstab.errors import AlstabError

_CALL = re.compile(r"\s*([\w.-]+(?::[\w.]+)?)\s*(\(.*\))?\s*", re.DOTALL)
_LONGEST = 10_000


class Spelling(NamedTuple):
    """The parts of `NAME=module:object(beta=2)`."""

    name: str | None
    reference: str  # a built-in name, or module:object
    brackets: str = ""  # the arguments, as text

    @property
    def is_own(self) -> bool:
        return bool(re.fullmatch(r"[\w.]+:[\w.]+", self.reference))

    @property
    def call(self) -> str:
        return self.reference + self.brackets

    def arguments(self) -> tuple[list[Any], dict[str, Any]]:
        """Return the positional and the keyword arguments, which must be literals."""
        try:
            call = ast.parse(f"f{self.brackets or '()'}", mode="eval").body
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
                named = {one.arg: ast.literal_eval(one.value) for one in call.keywords if one.arg}
                if len(named) == len(call.keywords):
                    return list(map(ast.literal_eval, call.args)), named
        except (ArithmeticError, MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
            pass
        raise AlstabError(
            f"The arguments of {self.call!r:.200} must be plain values, each given once, as in "
            "(beta=0.5, kind='rbf', deep=True). Put text in quotes."
        )


def spelling_of(text: str) -> Spelling:
    """Split a method's text into its parts. A name may itself hold `=` and brackets."""
    if len(text) > _LONGEST:
        raise AlstabError(f"A method's name and arguments may take {_LONGEST:,} characters.")
    for start in (0, *(sign.end() for sign in re.finditer("=", text))):
        if found := _CALL.fullmatch(text, start):
            spelling = Spelling(
                text[: start - 1].strip() if start else None, found[1], found[2] or ""
            )
            if not re.search(r"\)\s*=", spelling.brackets) or spelling.is_own:
                return spelling
    if "(" in text and ")" not in text:
        raise AlstabError(f"{text!r:.200} lacks a closing bracket. Put all of it in quotes.")
    return Spelling(None, text)
