"""Finds a table's columns, values and classes by the names that another program gives them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

from alstab.data.dataset import Attribute
from alstab.data.values import Vocabulary
from alstab.errors import AlstabError, unknown_name

_GUARD = re.compile("^'(?=[-+=@])")  # our own CSV files put it before what looks like a formula
_RESERVED_IN_R = {"if", "else", "repeat", "while", "function", "for", "in", "next", "break"}


class Names:
    """The names of one table. A `find_` method returns None where the other raises AlstabError."""

    def __init__(
        self, attributes: Sequence[Attribute], classes: Sequence[str], cure: str = ""
    ) -> None:
        self.attributes, self.classes, self._cure = attributes, classes, cure
        self._vocabulary = cache(lambda place: Vocabulary(attributes[place].values or ()))
        self._classes = Vocabulary(tuple(classes))
        rewritten = [_as_in_r(name) for name, _ in attributes]
        counts = Counter(rewritten)
        self._places = {name: at for at, name in enumerate(rewritten) if counts[name] == 1}
        self._places |= {name: at for at, (name, _) in reversed(list(enumerate(attributes)))}

    def find_column(self, name: str) -> int | None:
        return self._places.get(name, self._places.get(_GUARD.sub("", name)))

    def find_value(self, place: int, text: str) -> int | None:
        return _find(self._vocabulary(place), text)

    def find_class(self, text: str) -> int | None:
        return _find(self._classes, text)

    def column(self, name: str) -> int:
        if (place := self.find_column(name)) is None:
            raise self._lacks("column", name, (one.name for one in self.attributes))
        return place

    def value_code(self, place: int, text: str) -> int:
        if (code := self.find_value(place, text)) is None:
            name, values = self.attributes[place]
            raise self._lacks(f"value of {name} called", text, values or ())
        return code

    def class_code(self, text: str) -> int:
        if (code := self.find_class(text)) is None:
            raise self._lacks("class", text, self.classes)
        return code

    def _lacks(self, kind: str, name: str, known: Iterable[str]) -> AlstabError:
        return AlstabError(f"{unknown_name(kind, name, known)}{self._cure}")


def _find(vocabulary: Vocabulary, text: str) -> int | None:
    # R keeps a cell's padding.
    for spelling in (text, text.strip(), _GUARD.sub("", text.strip())):
        for find in (vocabulary.find, vocabulary.find_number):
            if (code := find(spelling)) is not None:
                return code
    return None


def _as_in_r(name: str) -> str:
    """Return the name that R's `read.csv` gives a column."""
    if name in _RESERVED_IN_R:
        return f"{name}."
    return re.sub(r"[^\w.]", ".", name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}")
