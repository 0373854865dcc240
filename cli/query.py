"""`alstab query` and `alstab plot`: a subcommand for each such method of `Warehouse`."""

from pathlib import Path
from typing import Annotated, Any

from alstab.api.warehouse import QUERIES, Warehouse
from alstab.cli.building import Command, Format, calls
from alstab.cli.output import print_rows
from alstab.flags import Flag
from alstab.terminal import say

_ShowSql = Annotated[bool, Flag("--show-sql", "", "Print the SQL that gives the rows instead.")]


def print_query(warehouse: Warehouse, name: str, format: str, **options: Any) -> None:
    """Run the query of that name, and print its rows and notes."""
    rows = warehouse._run_query(name, **options)
    print_rows(rows, format, QUERIES[name].layout_for(rows))


def _query_command(name: str) -> Command:
    method = getattr(Warehouse, name)

    @calls(method, help=method.__doc__)
    def command(
        warehouse: Warehouse, format: Format = "table", show_sql: _ShowSql = False, **options: Any
    ) -> None:
        if show_sql:
            print(warehouse._run_query(name, **options).sql + ";")
        else:
            print_query(warehouse, name, format, **options)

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
