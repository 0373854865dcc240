"""The option that the commands with flags of their own share."""

from pathlib import Path
from typing import Annotated

import typer

Db = Annotated[
    Path | None,
    typer.Option("--db", metavar="PATH", help="The warehouse, if not $ALSTAB_DB or alstab.duckdb."),
]
