"""The commands that read results: `query`, `plot`, `show`, `diff`, `sql` and `report`."""

import re
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from alstab import checks
from alstab.cli.building import Command, Format, calls
from alstab.cli.output import print_rows, print_stream
from alstab.flags import REPEATABLE, Flag
from alstab.models import tables
from alstab.queries import rules
from alstab.queries.parameters import Names
from alstab.queries.user_sql import fetch_rows, run_user_sql
from alstab.report import show as showing
from alstab.terminal import say, show_notes
from alstab.text import printable
from alstab.warehouse import QUERIES, Warehouse

_ShowSql = Annotated[bool, Flag("--show-sql", "", "Print the SQL that gives the rows instead.")]


def _query_command(name: str) -> Command:
    method = getattr(Warehouse, name)

    @calls(method, help=method.__doc__)
    def command(
        warehouse: Warehouse, format: Format = "table", show_sql: _ShowSql = False, **options: Any
    ) -> None:
        with warehouse.store.read() as connection:
            rows = QUERIES[name].run(connection, **options)
        if show_sql:
            print(rows.sql + ";")
        else:
            print_rows(rows, format, QUERIES[name].layout_for(rows))

    return command


def _plot_command(name: str) -> Command:
    method = getattr(Warehouse, f"plot_{name}")

    @calls(method, help=method.__doc__, path=Path(f"{name}.png"))
    def command(warehouse: Warehouse, **options: Any) -> None:
        method(warehouse, **options)
        say(f"Wrote {options['path']}.")

    return command


_PLOTS = [name.removeprefix("plot_") for name in dir(Warehouse) if name.startswith("plot_")]
QUERY = (
    "Print ranks, scores and tests.\n\nalstab query ranks --statistic runstab",
    {name: _query_command(name) for name in QUERIES},
)
PLOT = (
    "Draw a figure as PNG, SVG or PDF.\n\nalstab plot ranks --statistic runstab -o ranks.pdf",
    {name: _plot_command(name) for name in _PLOTS},
)


@calls()
def show(warehouse: Warehouse, options: showing.ShowOptions, format: Format = "table") -> None:
    """Print a tree or a model, with how often each rule is right and how often it recurs.

    alstab show wdbc/qbag/dkm/1 --epsilon 5

    With --model, it can also print a CASE expression for a database, or a JSON file.
    """
    with warehouse.store.read() as connection:
        shown = showing.show(connection, options)
    rows = replace(shown.rows, notes=[])
    if options.as_ in ("sql", "json"):
        print(shown.text)
    elif options.as_ == "rules":
        print_rows(rows, format, partial(tables.rule_tables, model=shown.tree))
    elif format != "table":
        print_rows(rows, format)
    else:
        say(rules.tree_heading(shown.tree), "bold")
        print(shown.text)
    show_notes(shown.rows.notes)


@calls()
def diff(warehouse: Warehouse, options: showing.TwoTrees, format: Format = "table") -> None:
    """Show which rules two trees or two models share, and their region stability.

    alstab diff wdbc/qbag/dkm/1 wdbc/qbag/dkm/2 --epsilon 5
    """
    with warehouse.store.read() as connection:
        compared = showing.diff(connection, options)
    for tree in compared.trees if format == "table" else ():
        say(rules.tree_heading(tree))
    print_rows(compared.regions, format, rules.diff_tables)


@calls()
def sql(
    warehouse: Warehouse,
    query: Annotated[str | None, Flag("", "SQL", "The query, or - to read stdin.")] = None,
    param: Annotated[Names, Flag("--param", "NAME=VALUE", "The value of $NAME.", REPEATABLE)] = (),
    with_: Annotated[
        Names, Flag("--with", "NAME=FILE", "A file, as the table NAME.", REPEATABLE)
    ] = (),
    save: Annotated[
        str | None, Flag("--save", "NAME", "Keep the query as a view of your own.")
    ] = None,
    describe: Annotated[str | None, Flag("--describe", "VIEW", "List a view's columns.")] = None,
    replace: Annotated[bool, Flag("--replace", "", "Let --save replace a view.")] = False,
    format: Format = "table",
) -> None:
    """Run read-only SQL on the warehouse. With no query, list its views and macros.

    alstab sql 'from ranks where method = $m' --param m=qbag
    """
    text = sys.stdin.read() if query == "-" else query
    params = {key: _parameter_value(value) for key, value in checks.pairs("--param", param).items()}
    tables = checks.pairs("--with", with_)
    with run_user_sql(warehouse.store, text, params, tables, save, describe, replace) as result:
        columns = [column[0] for column in result.description]
        if format == "table" and columns == ["explain_key", "explain_value"]:
            for _, plan in result.fetchall():
                print(printable(plan))
        else:
            print_stream(columns, fetch_rows(result), format)


def _parameter_value(text: str) -> object:
    """The value of a --param: a number if it is written as one, and otherwise text."""
    if re.fullmatch(r"-?(0|[1-9]\d{0,17})?(\.\d+)?(?<=\d)([eE]-?\d+)?", text):
        return float(text) if set(text) & set(".eE") else int(text)
    return text[1:-1] if re.fullmatch("'.*'", text) else text


@calls(Warehouse.report)
def report(warehouse: Warehouse, **options: Any) -> None:
    """Write the findings as one self-contained HTML file.

    alstab report -o report.html

    Without --epsilon, ranks and curves use 0, and rules use 5.
    """
    say(f"Wrote {warehouse.report(**options)}.")
