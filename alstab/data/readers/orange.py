"""Orange's tables, which have a row of types and a row of roles below the column names."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alstab.data.readers.grid import Grid
from alstab.data.readers.layout import named_column
from alstab.data.table import TEXT, Column, Table, as_weights, blanked

_TYPES = {"discrete": "d", "continuous": "c", "string": "s", "text": "s", "time": "t"}
_ROLES = {"class": "c", "meta": "m", "ignore": "i", "weight": "w"}


def is_orange(grid: Grid, source: str) -> bool:
    if len(grid) < 4 or grid.lengths[1] > grid.lengths[0] or grid.lengths[2] > grid.lengths[0]:
        return False
    types = [cell for cell in grid.row(1) if cell and " " not in cell]
    roles = [word for cell in grid.row(2) for word in _words(cell) if "=" not in word]
    for words, meanings in ((types, _TYPES), (roles, _ROLES)):
        if not set(words) <= {*meanings, *meanings.values()}:
            return False
    # Single letters could well be data, and so could a word that later rows have too.
    later = {cell for index in range(3, min(len(grid), 200)) for cell in grid.row(index)}
    is_spelled_out = any(len(word) > 1 and word not in later for word in (*types, *roles))
    is_sparse_tab = ".tab" in source.lower() and bool(types) and len(roles) < grid.lengths[0] - 1
    return any(grid.row(1)) and (is_spelled_out or is_sparse_tab)


def orange_table(grid: Grid, read: Callable[[Grid], Table]) -> Table:
    """`read` finds the table in the grid, once the types and roles are out of it."""
    table = read(grid.take(~np.isin(np.arange(len(grid)), (1, 2))))
    columns = {column.name: column for column in table.columns}
    targets, ignored = [], set()
    declarations = zip_longest(grid.row(0), grid.row(1), grid.row(2))
    for position, (title, kind, flags) in enumerate(declarations):
        name = named_column(title, position, table.columns[0]).name
        if name not in columns:
            continue
        kind, roles = (
            _TYPES.get(kind or "", kind),
            {_ROLES.get(word, word) for word in _words(flags)},
        )
        columns[name] = _declared(columns[name], kind)
        if "c" in roles:
            targets.append(name)
        elif "w" in roles and len(columns[name].texts.unique()) > 1:
            columns[name] = as_weights(table.source, columns[name])
        elif kind == "s" or roles & {"m", "i", "w"}:
            ignored.add(name)
    return replace(
        table,
        columns=tuple(columns.values()),
        form="an Orange table, with types and roles in rows 2 and 3",
        target=targets[0] if targets else None,
        ignored=frozenset({*ignored, *targets[1:]}),
    )


def _words(cell: str | None) -> list[str]:
    return [word.replace("\\ ", " ") for word in re.split(r"(?<!\\) +", cell or "") if word]


def _declared(column: Column, kind: str | None) -> Column:
    values = tuple(dict.fromkeys(_words(kind))) if kind and " " in kind else None
    unknown = {"?", "~", "NA", "nan", "."} - set(values or ())
    texts = blanked(column.texts, pc.is_in(column.texts, pa.array(list(unknown), TEXT)))
    is_nominal = values or kind in ("d", "s")
    return replace(
        column, texts=texts, kind="nominal" if is_nominal else "undeclared", values=values
    )
