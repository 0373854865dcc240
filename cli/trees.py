"""`alstab show` and `alstab diff`."""

from functools import partial
from typing import Any

from alstab.api.warehouse import Warehouse
from alstab.cli.building import Format, Plain, calls
from alstab.cli.output import print_rows
from alstab.report.tables import model_tables, tree_tables
from alstab.terminal import say, show_notes
from alstab.text import printable


@calls(Warehouse.show)
def show(warehouse: Plain, format: Format = "table", **options: Any) -> None:
    """Print a tree or a model, with how often each rule is right and how often it recurs.

    alstab show wdbc/qbag/dkm/1 --epsilon 5

    With --model, it can also print a CASE expression for a database, or a JSON file.
    """
    rows = warehouse.show(**options)
    [about] = rows.attrs["trees"]
    notes, rows.notes = rows.notes, []
    if options["as_"] in ("sql", "json"):
        print(rows.attrs["text"])
    elif options["as_"] == "rules":
        print_rows(rows, format, partial(model_tables.rule_tables, model=about))
    elif format != "table":
        print_rows(rows, format)
    else:
        say(tree_tables.tree_heading(about), "bold")
        for line in tree_tables.tree_lines(rows.records):
            print(printable(line).replace("\n", "\\n"))
    show_notes(notes)


@calls(Warehouse.diff)
def diff(warehouse: Plain, format: Format = "table", **options: Any) -> None:
    """Show which rules two trees or two models share, and their region stability.

    alstab diff wdbc/qbag/dkm/1 wdbc/qbag/dkm/2 --epsilon 5
    """
    rows = warehouse.diff(**options)
    for about in rows.attrs["trees"] if format == "table" else ():
        say(tree_tables.tree_heading(about))
    print_rows(rows, format, tree_tables.diff_tables)
