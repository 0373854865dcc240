"""The arguments that several methods of `Warehouse` share, each with its flag and its help.

The command line is built from the methods' signatures, so a default is stated only there.
"""

import os
from pathlib import Path
from typing import Annotated, Any

from alstab import metrics, registry
from alstab.data.options import Source, Texts
from alstab.flags import Flag
from alstab.warehouse.queries.arguments import Names
from alstab.warehouse.queries.figures import AGAINST
from alstab.warehouse.queries.folds import BASELINE, CORRECTIONS
from alstab.warehouse.queries.ranks import POSTHOCS
from alstab.warehouse.queries.selection import ACROSS, SCHEMES

Place = str | os.PathLike[str]
SEVERAL = list[str]


def one_of(names: Any) -> str:
    """The built-in names, for a line of help."""
    return f"{', '.join(names)}, or your own as module:object."


# Which results

Study = Annotated[
    str | None, Flag("--study", "NAME", "Needed only if several studies could answer.")
]
Datasets = Annotated[Names, Flag("--dataset", "NAME", "Only this dataset.", SEVERAL)]
Methods = Annotated[Names, Flag("--method --sampler", "NAME", "Only this method.", SEVERAL)]
OnlyLearners = Annotated[Names, Flag("--learner", "NAME", "Only this learner.", SEVERAL)]
Criterion = Annotated[str | None, Flag("--criterion", "NAME", "Another name for --learner.")]
Iteration = Annotated[
    int | None, Flag("--iteration", "N", "Take this tree of each run, and not the last.")
]

# What is compared, and how

Statistic = Annotated[
    str | None, Flag("--statistic", "", "What to compare.", choices=metrics.STATISTICS)
]
Measure = Annotated[
    str | None,
    Flag("--measure", "", "What a stability compares, if not regions.", choices=metrics.MEASURES),
]
_EPSILON = Flag(
    "--epsilon", "PERCENT", "How far thresholds may differ, in percent of their column's range."
)
Epsilon = Annotated[float, _EPSILON]
AnyEpsilon = Annotated[float | None, _EPSILON]
Across = Annotated[
    str, Flag("--across", "", "Compare the study's methods, or its learners.", choices=ACROSS)
]
Decimals = Annotated[
    int | None, Flag("--round", "N", "Round scores to N decimals first, which makes ties.")
]
Scheme = Annotated[
    str | None, Flag("--scheme", "", "Which folds to use, if not 10-fold.", choices=SCHEMES)
]
Alpha = Annotated[float, Flag("--alpha", "LEVEL", "The significance level.")]
Rope = Annotated[
    float | None,
    Flag(
        "--rope",
        "R",
        "Count differences within R as none, and add the chances of better, equal and worse.",
    ),
]
Against = Annotated[str, Flag("--against", "", "What to set stability against.", choices=AGAINST)]
Posthoc = Annotated[
    str,
    Flag(
        "--posthoc",
        "",
        "The test of each pair. Wilcoxon's looks at that pair alone.",
        choices=POSTHOCS,
    ),
]
Control = Annotated[
    str | None, Flag("--control", "METHOD", "Test only against this method, by Holm's procedure.")
]
BaselineSampler = Annotated[str, Flag("--baseline", "SAMPLER", "The sampler to compare with.")]
Baseline = Annotated[
    str | None,
    Flag(
        "--baseline",
        "METHOD",
        f"The method to compare with, if not {BASELINE} or the first in a cv study's tables.",
    ),
]
Correction = Annotated[
    str, Flag("--correction", "", "For the number of results under each test.", choices=CORRECTIONS)
]
Tests = Annotated[
    Names,
    Flag(
        "--test", "NAME", "Only this test: 10-fold-t, 5x2cv-t, 5x2cv-f or nadeau-bengio.", SEVERAL
    ),
]

# Figures

FigureFile = Annotated[
    Place | None, Flag("--output -o", "FILE", "Ends in .png, .svg or .pdf.", Path)
]
Depth = Annotated[int | None, Flag("--depth", "N", "Draw only the first N tests of each path.")]

# A table of the user's own

TableFile = Annotated[Source, Flag("", "FILE", "Any table that `alstab add` reads.", str)]
Target = Annotated[
    str | None,
    Flag("--target", "COL", "The class, if not target, class, label or the last column."),
]
Name = Annotated[str | None, Flag("--name", "NAME", "What to call it, if not the file's stem.")]
Positive = Annotated[
    Texts, Flag("--positive", "VALUE", "A class to set against the rest.", SEVERAL)
]
Drop = Annotated[Texts, Flag("--drop", "COL", "Leave a column out.", SEVERAL)]
Nominal = Annotated[Texts, Flag("--nominal", "COL", "Read a column's numbers as names.", SEVERAL)]
Replace = Annotated[
    bool, Flag("--replace", "", "Replace other data of the same name, and its results.")
]

# Growing trees

Learners = Annotated[Any, Flag("--learner", "NAME", one_of(registry.LEARNERS), SEVERAL)]
OneLearner = Annotated[Any, Flag("--learner", "NAME", one_of(registry.LEARNERS), str)]
Criteria = Annotated[Any, Flag("--criterion", "NAME", "Another name for --learner.", SEVERAL)]
Seed = Annotated[int | None, Flag("--seed", "N", "Decides every random choice. It starts as 0.")]
Jobs = Annotated[int | None, Flag("--jobs", "N", "Processes to use, if not one for each core.")]
