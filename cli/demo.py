"""`alstab demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from alstab.cli.console import say
from alstab.cli.options import Format
from alstab.cli.query_asking import ask
from alstab.cli.query_comparisons import print_ranks
from alstab.cli.run import Jobs

_NEXT_STEPS = (
    "query scores --statistic error",
    "query compare qbag random",
    "query rules --dataset wdbc --sampler qbag --epsilon 5",
    "report -o report.html",
)


def demo(
    db: Annotated[Path, typer.Option("--db", metavar="PATH", help="The warehouse.")] = Path(
        "alstab-demo.duckdb"
    ),
    runs: Annotated[int, typer.Option(metavar="N", help="The paper has 25.")] = 5,
    jobs: Jobs = None,
    format: Format = "table",
) -> None:
    """Run the active-learning study on built-in data, offline.

    alstab demo
    """
    from alstab.api.warehouse import Warehouse
    from alstab.warehouse.queries.ranks import ranks

    Warehouse(db).demo(runs=runs, jobs=jobs, progress=True)
    print_ranks(ask(db, ranks), format)
    say("\nTry next:")
    for step in _NEXT_STEPS:
        say(f"  alstab {step} --db {shlex.quote(str(db))}")
    say("On a table of your own:\n  alstab stability FILE.csv --target COLUMN")
