"""The options that several commands share, each with its flag and its help."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from alstab import registry
from alstab.data.options import Source
from alstab.flags import COLUMNS, Flag, repeatable

Place = str | os.PathLike[str]


def one_of(names: Iterable[str]) -> str:
    """List the built-in methods of one role, for a line of help."""
    return f"{', '.join(names)}, or your own as module:object."


# Figures

FigureFile = Annotated[
    Place | None, Flag("--output -o", "FILE", "Ends in .png, .svg or .pdf.", Path)
]
Overwrite = Annotated[bool, Flag("--replace", "", "Write over a file of your own.")]
Depth = Annotated[int | None, Flag("--depth", "N", "Draw only the first N tests of each path.")]

# A table of the user's own

TableFile = Annotated[Source, Flag("", "FILE", "Any table that `alstab add` reads.", str)]
LabelFiles = Annotated[
    Any, repeatable("--labels", "A batch from `suggest`, with labels typed in.", "FILE", COLUMNS)
]
RowFile = Annotated[
    Place | None, Flag("--output -o", "FILE", "Write csv, tsv, xlsx or parquet.", Path)
]
Replace = Annotated[
    bool, Flag("--replace", "", "Replace other data of the same name, and its results.")
]

# Growing trees

Learners = Annotated[Any, repeatable("--learner", one_of(registry.LEARNERS))]
Seed = Annotated[int | None, Flag("--seed", "N", "Decides every random choice. Default: 0.")]
Jobs = Annotated[int | None, Flag("--jobs", "N", "Processes to use, if not one for each core.")]
