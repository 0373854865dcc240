"""`alstab show` and `alstab diff`."""

from dataclasses import replace
from functools import partial

from alstab.api.warehouse import Warehouse
from alstab.cli.building import Format, calls
from alstab.cli.output import print_rows
from alstab.report.tables import model_tables, tree_tables
from alstab.terminal import say, show_notes
from alstab.text import printable
from alstab.workflows import showing


@calls()
def show(warehouse: Warehouse, options: showing.ShowOptions, format: Format = "table") -> None:
    """Print a tree or a model, with how often each rule is right and how often it recurs.

    alstab show wdbc/qbag/dkm/1 --epsilon 5

    With --model, it can also print a CASE expression for a database, or a JSON file.
    """
    with warehouse._store.read() as connection:
        shown = showing.show(connection, options)
    rows = replace(shown.rows, notes=[])
    if options.as_ in ("sql", "json"):
        print(shown.text)
    elif options.as_ == "rules":
        print_rows(rows, format, partial(model_tables.rule_tables, model=shown.tree))
    elif format != "table":
        print_rows(rows, format)
    else:
        say(tree_tables.tree_heading(shown.tree), "bold")
        for line in tree_tables.tree_lines(rows.records):
            print(printable(line).replace("\n", "\\n"))
    show_notes(shown.rows.notes)


@calls()
def diff(warehouse: Warehouse, options: showing.TwoTrees, format: Format = "table") -> None:
    """Show which rules two trees or two models share, and their region stability.

    alstab diff wdbc/qbag/dkm/1 wdbc/qbag/dkm/2 --epsilon 5
    """
    with warehouse._store.read() as connection:
        compared = showing.diff(connection, options)
    for tree in compared.trees if format == "table" else ():
        say(tree_tables.tree_heading(tree))
    print_rows(compared.regions, format, tree_tables.diff_tables)
