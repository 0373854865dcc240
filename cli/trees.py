"""`alstab show` and `alstab diff`."""

from typing import Any

from alstab.api.warehouse import Warehouse
from alstab.cli.building import Format, Plain, calls
from alstab.cli.console import say
from alstab.cli.output import print_rows
from alstab.report.tables import tree_tables
from alstab.text import printable


@calls(Warehouse.show)
def show(warehouse: Plain, format: Format = "table", **options: Any) -> None:
    """Print a tree, with how often each of its rules recurs.

    alstab show wdbc/qbag/dkm/1 --epsilon 5
    """
    nodes = warehouse.show(**options)
    if format != "table":
        print_rows(nodes, format)
        return
    say(nodes.attrs["headings"][0], "bold")
    for line in tree_tables.tree_lines(nodes.records):
        print(printable(line).replace("\n", "\\n"))


@calls(Warehouse.diff)
def diff(warehouse: Plain, format: Format = "table", **options: Any) -> None:
    """Show which rules two trees share, and their region stability.

    alstab diff wdbc/qbag/dkm/1 wdbc/qbag/dkm/2 --epsilon 5
    """
    rows = warehouse.diff(**options)
    for heading in rows.attrs["headings"] if format == "table" else ():
        say(heading)
    print_rows(rows, format, tree_tables.diff_tables)
