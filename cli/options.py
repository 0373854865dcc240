"""Options that several commands share, so that they are spelled alike everywhere."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

FormatName = Literal["table", "csv", "json", "markdown", "latex"]


def option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, show_default=False)


Db = Annotated[
    Path | None,
    typer.Option(
        "--db", metavar="PATH", help="The warehouse. Default: $ALSTAB_DB, else alstab.duckdb."
    ),
]
Format = Annotated[FormatName, typer.Option("--format", help="How to print the rows.")]
StudyName = Annotated[
    str | None,
    typer.Option(
        "--study", metavar="NAME", help="Default: active, or the only study that can answer."
    ),
]
Datasets = Annotated[
    list[str] | None,
    typer.Option("--dataset", metavar="NAME", help="Only this dataset. Repeatable."),
]
