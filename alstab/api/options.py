"""The arguments that several methods of `Warehouse` share, each with its flag and its help.

The command line is built from the methods' signatures, so a default is stated only there.
"""

import os
from pathlib import Path
from typing import Annotated, Any

from alstab import registry
from alstab.data.options import Source, Texts
from alstab.flags import COLUMNS, SEVERAL, Flag

Place = str | os.PathLike[str]


def one_of(names: Any) -> str:
    """The built-in names, for a line of help."""
    return f"{', '.join(names)}, or your own as module:object."


# Figures

FigureFile = Annotated[
    Place | None, Flag("--output -o", "FILE", "Ends in .png, .svg or .pdf.", Path)
]
Overwrite = Annotated[bool, Flag("--replace", "", "Write over a file of your own.")]
Depth = Annotated[int | None, Flag("--depth", "N", "Draw only the first N tests of each path.")]

# A table of the user's own

TableFile = Annotated[Source, Flag("", "FILE", "Any table that `alstab add` reads.", str)]
Target = Annotated[
    str | None,
    Flag(
        "--target",
        "COL",
        "The class, if not target, class, label or the last column.",
        panel=COLUMNS,
    ),
]
Name = Annotated[str | None, Flag("--name", "NAME", "What to call it, if not the file's stem.")]
Positive = Annotated[
    Texts,
    Flag(
        "--positive",
        "VALUE",
        "A class to set against the rest, or a cut such as '>60'.",
        SEVERAL,
        panel=COLUMNS,
    ),
]
Drop = Annotated[Texts, Flag("--drop", "COL", "Leave a column out.", SEVERAL, panel=COLUMNS)]
Nominal = Annotated[
    Texts, Flag("--nominal", "COL", "Read a column's numbers as names.", SEVERAL, panel=COLUMNS)
]
Group = Annotated[
    str | None,
    Flag(
        "--group",
        "COL",
        "Rows with one value here belong together, as a patient's do.",
        panel=COLUMNS,
    ),
]
Time = Annotated[
    str | None,
    Flag(
        "--time", "COL", "The rows' order. Each is then predicted from earlier ones.", panel=COLUMNS
    ),
]
Keep = Annotated[
    Texts,
    Flag("--keep", "COL", "Use a column that looks like an identifier.", SEVERAL, panel=COLUMNS),
]
Independent = Annotated[
    bool,
    Flag("--independent", "", "The rows are independent, whatever they look like.", panel=COLUMNS),
]
LabelFiles = Annotated[
    Any,
    Flag(
        "--labels", "FILE", "A batch from `suggest`, with labels typed in.", SEVERAL, panel=COLUMNS
    ),
]
RowFile = Annotated[
    Place | None, Flag("--output -o", "FILE", "Write csv, tsv, xlsx or parquet.", Path)
]
Replace = Annotated[
    bool, Flag("--replace", "", "Replace other data of the same name, and its results.")
]

# Growing trees

Learners = Annotated[Any, Flag("--learner", "NAME", one_of(registry.LEARNERS), SEVERAL)]
OneLearner = Annotated[Any, Flag("--learner", "NAME", one_of(registry.LEARNERS), str)]
Criteria = Annotated[Any, Flag("--criterion", "NAME", "Another name for --learner.", SEVERAL)]
Seed = Annotated[int | None, Flag("--seed", "N", "Decides every random choice. It starts as 0.")]
Jobs = Annotated[int | None, Flag("--jobs", "N", "Processes to use, if not one for each core.")]
