"""Finds what a source stands for, and hands it to the reader of its format."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from alstab.data.builtin import BUILTIN_NAMES, load_builtin
from alstab.data.options import Reading, Source
from alstab.data.readers.arff import read_arff
from alstab.data.readers.frame import dataset_table, frame_table
from alstab.data.readers.text import read_text
from alstab.data.table import Table


class Origin(NamedTuple):
    """What a source says of itself."""

    name: str
    description: str
    positive: tuple[str, ...] = ()


def open_source(source: Source, reading: Reading) -> tuple[Table, Origin]:
    if isinstance(source, pd.DataFrame):
        return frame_table(source), Origin("data", "a DataFrame")
    path = Path(source).expanduser()
    if isinstance(source, str) and source in BUILTIN_NAMES and not path.is_file():
        dataset = load_builtin(source)
        return dataset_table(dataset), Origin(source, dataset.source, dataset.positive)
    notes: list[str] = []
    return read_arff(path.name, read_text(path, reading.get("encoding"), notes), notes), Origin(
        path.name.split(".")[0], path.name
    )
