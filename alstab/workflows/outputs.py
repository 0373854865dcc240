"""A user's own rows with a few columns of ours."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from alstab.arrays import Array
from alstab.data.frames import named_frame
from alstab.data.table import Table


def own_rows(source: Any, table: Table, rows: Array | None = None) -> pd.DataFrame:
    """A frame's rows as they are, and a file's as they are spelled there."""
    if (frame := named_frame(source)) is not None:
        return frame.iloc[table.row_numbers[slice(None) if rows is None else rows]].copy()
    part = table if rows is None else table.take(rows)
    texts = {column.name: column.texts.fill_null("").to_pandas() for column in part.columns}
    return pd.DataFrame(texts)


def add_columns(frame: pd.DataFrame, columns: Mapping[str, Any], at: int) -> None:
    """One whose name the user has taken gets `alstab_` before it."""
    for place, (name, values) in enumerate(columns.items(), at):
        while name in frame:
            name = f"alstab_{name}"
        frame.insert(place, name, values)
