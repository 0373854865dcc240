"""`alstab status`, `check`, `remove`, `export` and `merge`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from alstab.cli.building import Format, calls
from alstab.cli.output import print_rows
from alstab.errors import AlstabError
from alstab.flags import Flag
from alstab.terminal import say, show_notes
from alstab.text import counted
from alstab.upkeep.options import ExportOptions, RemoveOptions
from alstab.upkeep.status import status_tables
from alstab.warehouse import Warehouse


@calls()
def status(warehouse: Warehouse, format: Format = "table") -> None:
    """Show what is stored, unfinished or failed.

    alstab status
    """
    from alstab.upkeep.status import status

    rows = status(warehouse.store)
    if rows.records or format != "table":
        print_rows(rows, format, status_tables)
    else:
        show_notes(rows.notes)


@calls()
def check(warehouse: Warehouse, format: Format = "table") -> None:
    """Verify the stored results and their scores.

    alstab check

    The exit status is 1 if it finds a problem. It changes nothing.
    """
    from alstab.upkeep.check import check

    def starting(name: str) -> None:
        if sys.stderr.isatty():
            say(f"Checking {name}", "dim")

    rows = check(warehouse.store, starting)
    print_rows(rows, format)
    if problems := sum(record["problems"] for record in rows.records):
        raise AlstabError(
            f"Found {counted(problems, 'problem')}. Restore a copy of the warehouse, or `alstab "
            "remove` what is damaged and compute it again."
        )


@calls()
def remove(
    warehouse: Warehouse,
    options: RemoveOptions,
    yes: Annotated[bool, Flag("--yes -y", "", "Do not ask.")] = False,
    format: Format = "table",
) -> None:
    """Delete a model or a view, or a study, a dataset or a method with its results.

    alstab remove --study trial

    With --dataset beside --study or --method, only its results on that dataset go.
    """
    from alstab.upkeep.remove import remove

    print_rows(remove(warehouse.store, replace(options, dry_run=True)), format)
    if options.dry_run:
        return
    if not yes and not _is_confirmed(f"Remove this from {warehouse.path} for good? [y/N]"):
        raise AlstabError("Nothing was removed. To remove it without being asked, pass --yes.")
    remove(warehouse.store, options)
    say("Removed.")


def _is_confirmed(question: str) -> bool:
    if not sys.stdin.isatty():
        return False
    say(question)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


@calls()
def export(warehouse: Warehouse, options: ExportOptions) -> None:
    """Write the public views to Parquet or CSV files, or back up the whole warehouse.

    alstab export results --format csv --view scores --view ranks

    alstab export backup.duckdb

    alstab export rows --training --study resample --dataset churn --format csv
    """
    from alstab.upkeep.export import export

    print_rows(export(warehouse.store, options))


@calls()
def merge(
    warehouse: Warehouse,
    others: Annotated[list[Path], Flag("", "OTHER...", "Warehouses, which are only read.")],
    format: Format = "table",
) -> None:
    """Take in all that another warehouse holds.

    alstab merge colleague.duckdb

    One that conflicts with this warehouse is refused whole. Merging it twice changes nothing.
    """
    from alstab.upkeep.merge import merge

    print_rows(merge(warehouse.store, others), format)
