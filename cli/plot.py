"""`alstab plot`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from alstab.cli import query_options as shared
from alstab.cli.console import say
from alstab.cli.options import Datasets, Db, StudyName, option
from alstab.cli.trees import TreeName

plot = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Draw a figure as PNG, SVG or PDF.\n\nalstab plot ranks --statistic runstab -o ranks.pdf",
)

Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", help="Ends in .png, .svg or .pdf.")
]
Depth = Annotated[int | None, option("--depth", "N", "Draw only the first N tests of each path.")]


def _draw(context: typer.Context) -> None:
    """Every flag has the name of its argument in Python."""
    from alstab.api.warehouse import Warehouse

    options = {name: value for name, value in context.params.items() if value is not None}
    getattr(Warehouse(options.pop("db", None)), f"plot_{context.command.name}")(**options)
    say(f"Wrote {options['path']}.")


@plot.command()
def curve(
    context: typer.Context,
    statistic: Annotated[
        Literal["error", "size", "prevstab", "finalstab", "runstab"],
        typer.Option(help="What to draw."),
    ] = "error",
    measure: shared.Measure = None,
    epsilon: shared.Epsilon = None,
    criterion: shared.Criterion = None,
    study: StudyName = None,
    datasets: Datasets = None,
    methods: shared.Methods = None,
    db: Db = None,
    path: Output = Path("curve.png"),
) -> None:
    """Draw a statistic against the share of the pool labelled.

    alstab plot curve --statistic finalstab --dataset wdbc -o curve.pdf

    Without --dataset it draws a grid of all.
    """
    _draw(context)


@plot.command()
def ranks(
    context: typer.Context,
    statistic: shared.Statistic = None,
    measure: shared.Measure = None,
    epsilon: shared.Epsilon = None,
    criterion: shared.Criterion = None,
    study: StudyName = None,
    datasets: Datasets = None,
    methods: shared.Methods = None,
    alpha: shared.Alpha = 0.05,
    posthoc: shared.Posthoc = "nemenyi",
    control: shared.Control = None,
    decimals: shared.Round = None,
    scheme: shared.Scheme = None,
    db: Db = None,
    path: Output = Path("ranks.png"),
) -> None:
    """Draw a critical-difference diagram of the average ranks.

    alstab plot ranks --statistic runstab --epsilon 5 -o ranks.pdf

    Without --statistic it ranks by error, or by an imported table's score.
    """
    _draw(context)


@plot.command()
def tradeoff(
    context: typer.Context,
    statistic: Annotated[
        Literal["prevstab", "finalstab", "runstab"], typer.Option(help="Which stability to draw.")
    ] = "runstab",
    measure: shared.Measure = None,
    epsilon: shared.Epsilon = None,
    criterion: shared.Criterion = None,
    study: StudyName = None,
    datasets: Datasets = None,
    methods: shared.Methods = None,
    db: Db = None,
    path: Output = Path("tradeoff.png"),
) -> None:
    """Draw each sampler's stability against its error.

    alstab plot tradeoff --epsilon 5 -o tradeoff.pdf
    """
    _draw(context)


@plot.command()
def verdicts(
    context: typer.Context,
    baseline: shared.BaselineMethod = None,
    alpha: shared.Alpha = 0.05,
    correction: shared.Correction = "none",
    tests: shared.Tests = None,
    study: shared.FoldStudy = None,
    datasets: Datasets = None,
    db: Db = None,
    path: Output = Path("verdicts.png"),
) -> None:
    """Draw wins and losses against a baseline as a grid.

    alstab plot verdicts --test 10-fold-t --test 5x2cv-t -o verdicts.pdf
    """
    _draw(context)


@plot.command()
def null(
    context: typer.Context,
    alpha: shared.Alpha = 0.05,
    study: shared.NullStudy = None,
    db: Db = None,
    path: Output = Path("null.png"),
) -> None:
    """Draw each test's Type I error and power.

    alstab plot null --alpha 0.01 -o null.pdf
    """
    _draw(context)


@plot.command()
def tree(
    context: typer.Context,
    tree: TreeName,
    epsilon: shared.Epsilon = None,
    depth: Depth = None,
    study: StudyName = None,
    db: Db = None,
    path: Output = Path("tree.png"),
) -> None:
    """Draw a tree, shading the leaves that recur across runs.

    alstab plot tree wdbc/qbag/dkm/1 --epsilon 5 -o tree.pdf
    """
    _draw(context)


@plot.command()
def diff(
    context: typer.Context,
    a: TreeName,
    b: TreeName,
    epsilon: shared.Epsilon = None,
    depth: Depth = None,
    study: StudyName = None,
    db: Db = None,
    path: Output = Path("diff.png"),
) -> None:
    """Draw two trees side by side, with their shared regions shaded.

    alstab plot diff wdbc/qbag/dkm/1 wdbc/qbag/dkm/2 --epsilon 5 -o diff.pdf
    """
    _draw(context)
