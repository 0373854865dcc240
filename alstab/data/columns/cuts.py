"""Two classes from a numeric target, as `--positive '>60'` asks."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alstab.data.columns.inferring import Interpreter
from alstab.data.columns.numbers import is_number, parse_numbers
from alstab.data.table import TEXT, Column, mask
from alstab.errors import AlstabError

_SIGNS = {
    ">": (np.greater, "<="),
    ">=": (np.greater_equal, "<"),
    "<": (np.less, ">="),
    "<=": (np.less_equal, ">"),
}


class Cut(NamedTuple):
    sign: str
    figure: str

    @property
    def classes(self) -> tuple[str, str]:
        """The positive one is second."""
        return _SIGNS[self.sign][1] + self.figure, self.sign + self.figure

    def applied(self, interpreter: Interpreter, column: Column) -> Column:
        """The column as those classes. A cell that spells one of them already is that class."""
        numbers, strays = interpreter.scores(
            replace(column, kind=column.kind if column.kind == "numeric" else "undeclared"),
            bounds=True,
        )
        spelled = pc.index_in(column.texts, pa.array(self.classes, TEXT))
        if len(strays := strays[mask(spelled.is_null())[strays]]):
            raise AlstabError(
                f"--positive {self.classes[1]!r} needs numbers in {column.name!r}, which has "
                f"{interpreter.table.cite(column, strays)}. Correct that, or name with --unknown "
                "what stands for unknown."
            )
        [limit] = parse_numbers(pa.array([self.figure], TEXT), ".")
        sides = pa.array(
            _SIGNS[self.sign][0](numbers, limit).astype(np.int32), mask=np.isnan(numbers)
        )
        texts = pa.array(self.classes, TEXT).take(pc.coalesce(spelled, sides))
        return replace(column, texts=texts, kind="nominal", values=self.classes)


def cut_in(text: str) -> Cut | None:
    if not (found := re.fullmatch(r"\s*([<>]=?)\s*(\S+)\s*", text)) or not is_number(found[2]):
        return None
    if "," in found[2]:
        raise AlstabError(f"Write the number in --positive {text!r} with a point, and no comma.")
    return Cut(found[1], found[2])
