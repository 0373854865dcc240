"""`alstab report`."""

from pathlib import Path
from typing import Annotated

import typer

from alstab.cli.console import say
from alstab.cli.options import Datasets, Db
from alstab.cli.query_options import Alpha


def report(
    path: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Ends in .html.")
    ] = Path("report.html"),
    study: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this study. Default: all.")
    ] = None,
    datasets: Datasets = None,
    alpha: Alpha = 0.05,
    epsilon: Annotated[
        float | None,
        typer.Option(
            metavar="PERCENT",
            help="How far thresholds may differ. Default: 0 for ranks and curves, 5 for rules.",
        ),
    ] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The page's heading.")] = None,
    db: Db = None,
) -> None:
    """Write the findings as one self-contained HTML file.

    alstab report -o report.html
    """
    from alstab.api.warehouse import Warehouse

    written = Warehouse(db).report(
        path, study=study, datasets=datasets, alpha=alpha, epsilon=epsilon, title=title
    )
    say(f"Wrote {written}.")
