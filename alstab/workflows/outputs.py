"""Builds the frames that `predict` and `suggest` return: the user's rows, with added columns."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from alstab.arrays import Array
from alstab.data.frames import named_frame
from alstab.data.table import Table


def own_rows(source: Any, table: Table, rows: Array | None = None) -> pd.DataFrame:
    """Copy `rows` of the input, or all: a frame's values unchanged, or a file's cells as text."""
    if (frame := named_frame(source)) is not None:
        return frame.iloc[table.row_numbers[slice(None) if rows is None else rows]].copy()
    part = table if rows is None else table.take(rows)
    texts = {column.name: column.texts.fill_null("").to_pandas() for column in part.columns}
    return pd.DataFrame(texts)


def add_columns(frame: pd.DataFrame, columns: Mapping[str, Any], at: int) -> None:
    """Insert columns from position `at`. A name that is taken gets `alstab_` before it."""
    for position, (name, values) in enumerate(columns.items(), at):
        while name in frame:
            name = f"alstab_{name}"
        frame.insert(position, name, values)
