"""The options that the query commands share."""

from typing import Annotated, Literal

import typer

Statistic = Annotated[
    Literal["error", "size", "prevstab", "finalstab", "runstab", "score"] | None,
    typer.Option("--statistic", help="What to compare. An imported table has only score."),
]
Measure = Annotated[
    Literal["region", "agreement", "kappa"] | None,
    typer.Option("--measure", help="What a stability statistic compares. Default: region."),
]
Epsilon = Annotated[
    float | None,
    typer.Option(
        "--epsilon",
        metavar="PERCENT",
        help="How far thresholds may differ, in percent of the attribute's range. Default: 0.",
    ),
]
Criterion = Annotated[
    str | None,
    typer.Option("--criterion", metavar="NAME", help="entropy or dkm. Default: each, apart."),
]
Methods = Annotated[
    list[str] | None,
    typer.Option("--method", "--sampler", metavar="NAME", help="Only this method. Repeatable."),
]
NullStudy = Annotated[
    str | None,
    typer.Option("--study", metavar="NAME", help="Default: null, or the only null study."),
]
Alpha = Annotated[float, typer.Option("--alpha", metavar="LEVEL", help="The significance level.")]
Round = Annotated[
    int | None,
    typer.Option(
        "--round", metavar="N", help="Round scores to N decimals first, which makes ties."
    ),
]
Scheme = Annotated[
    Literal["10-fold", "5x2"] | None,
    typer.Option("--scheme", help="Which errors of an ensemble study to use. Default: 10-fold."),
]
Baseline = Annotated[
    str, typer.Option("--baseline", metavar="SAMPLER", help="The sampler to compare with.")
]
Posthoc = Annotated[
    Literal["nemenyi", "wilcoxon-holm"],
    typer.Option(help="The test of each pair. Wilcoxon's looks at that pair alone."),
]
Control = Annotated[
    str | None,
    typer.Option(metavar="METHOD", help="Test only against this method, by Holm's procedure."),
]
BaselineMethod = Annotated[
    str | None, typer.Option(metavar="METHOD", help="The method to compare with. Default: bagging.")
]
Correction = Annotated[
    Literal["none", "bonferroni", "holm"],
    typer.Option(help="For the number of results under each test."),
]
Tests = Annotated[
    list[str] | None,
    typer.Option(
        "--test",
        metavar="NAME",
        help="10-fold-t, 5x2cv-t, 5x2cv-f or nadeau-bengio. Repeatable. Default: all that fit.",
    ),
]
FoldStudy = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Default: for each dataset, the one with the most trees."),
]
