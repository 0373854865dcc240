"""`alstab report`."""

from typing import Any

from alstab.api.warehouse import Warehouse
from alstab.cli.building import calls
from alstab.terminal import say


@calls(Warehouse.report)
def report(warehouse: Warehouse, **options: Any) -> None:
    """Write the findings as one self-contained HTML file.

    alstab report -o report.html

    Without --epsilon, ranks and curves use 0, and rules use 5.
    """
    say(f"Wrote {warehouse.report(**options)}.")
