"""`alstab query` and `alstab plot`: a subcommand for each such method of `Warehouse`."""

import inspect
import pkgutil
from functools import partial
from pathlib import Path
from typing import Any

import typer

from alstab.api.base import QUERIES
from alstab.api.warehouse import Warehouse
from alstab.cli.building import Command, Format, Plain, calls
from alstab.cli.console import say
from alstab.cli.output import print_rows

query = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Print ranks, scores and tests.\n\nalstab query ranks --statistic runstab",
)
plot = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Draw a figure as PNG, SVG or PDF.\n\nalstab plot ranks --statistic runstab -o ranks.pdf",
)


def print_query(warehouse: Plain, name: str, format: str, **options: Any) -> None:
    layout = None
    if reference := QUERIES[name]:
        layout = pkgutil.resolve_name(reference)
        # A layout may take some of the query's options, such as the decimals to show.
        wanted = inspect.signature(layout).parameters.keys() & options
        layout = partial(layout, **{option: options[option] for option in wanted})
    print_rows(getattr(warehouse, name)(**options), format, layout)


def _query_command(name: str) -> Command:
    method = getattr(Warehouse, name)

    @calls(method, help=method.__doc__)
    def command(warehouse: Plain, format: Format = "table", **options: Any) -> None:
        print_query(warehouse, name, format, **options)

    return command


def _plot_command(name: str) -> Command:
    method = getattr(Warehouse, f"plot_{name}")

    @calls(method, help=method.__doc__, path=Path(f"{name}.png"))
    def command(warehouse: Plain, **options: Any) -> None:
        method(warehouse, **options)
        say(f"Wrote {options['path']}.")

    return command


for _name in QUERIES:
    query.command(_name)(_query_command(_name))
for _name in (name.removeprefix("plot_") for name in dir(Warehouse) if name.startswith("plot_")):
    plot.command(_name)(_plot_command(_name))
