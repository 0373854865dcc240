"""`alstab demo`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from alstab.api.warehouse import Warehouse
from alstab.cli.building import Format, calls, declared
from alstab.cli.query import print_query
from alstab.flags import Flag
from alstab.terminal import say

_DemoDb = Annotated[Path, Flag("--db", "PATH", "The warehouse.")]
_NEXT_STEPS = (
    "query scores --statistic error",
    "query compare qbag random",
    "query rules --dataset wdbc --sampler qbag --epsilon 5",
    "report -o report.html",
)


@calls(Warehouse.demo, [declared("db", _DemoDb, Path("alstab-demo.duckdb"))])
def demo(warehouse: Warehouse, format: Format = "table", **options: Any) -> None:
    """Run the active-learning study on built-in data, offline.

    alstab demo
    """
    warehouse.demo(progress=True, **options)
    print_query(warehouse, "ranks", format)
    say("\nTry next:")
    for step in _NEXT_STEPS:
        say(f"  alstab {step} --db {shlex.quote(str(warehouse.path))}")
    say("On a table of your own:\n  alstab stability FILE.csv --target COLUMN")
