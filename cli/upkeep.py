"""`alstab status`, `check`, `remove`, `export` and `merge`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from alstab.api.warehouse import Warehouse
from alstab.cli.building import Format, Plain, calls
from alstab.cli.output import print_rows
from alstab.errors import AlstabError
from alstab.flags import Flag
from alstab.report.tables.status_tables import status_tables
from alstab.terminal import say, show_notes
from alstab.text import counted


@calls()
def status(warehouse: Plain, format: Format = "table") -> None:
    """Show what is stored, unfinished or failed.

    alstab status
    """
    rows = warehouse.status()
    if rows.records or format != "table":
        print_rows(rows, format, status_tables)
    else:
        show_notes(rows.notes)


@calls()
def check(warehouse: Plain, format: Format = "table") -> None:
    """Verify the stored results and their scores.

    alstab check

    The exit status is 1 if it finds a problem. It changes nothing.
    """

    def starting(name: str) -> None:
        if sys.stderr.isatty():
            say(f"Checking {name}", "dim")

    rows = warehouse.check(starting=starting)
    print_rows(rows, format)
    if problems := sum(record["problems"] for record in rows.records):
        raise AlstabError(
            f"Found {counted(problems, 'problem')}. Restore a copy of the warehouse, or `alstab "
            "remove` what is damaged and compute it again."
        )


@calls(Warehouse.remove)
def remove(
    warehouse: Plain,
    dry_run: bool,
    yes: Annotated[bool, Flag("--yes -y", "", "Do not ask.")] = False,
    format: Format = "table",
    **options: Any,
) -> None:
    """Delete a model or a view, or a study, a dataset or a method with its results.

    alstab remove --study trial

    With --dataset beside --study or --method, only its results on that dataset go.
    """
    print_rows(warehouse.remove(dry_run=True, **options), format)
    if dry_run:
        return
    if not yes and not _is_confirmed(f"Remove this from {warehouse.path} for good? [y/N]"):
        raise AlstabError("Nothing was removed. To remove it without being asked, pass --yes.")
    warehouse.remove(**options)
    say("Removed.")


def _is_confirmed(question: str) -> bool:
    if not sys.stdin.isatty():
        return False
    say(question)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


@calls(Warehouse.export)
def export(warehouse: Plain, **options: Any) -> None:
    """Write the public views to Parquet or CSV files, or back up the whole warehouse.

    alstab export results --format csv --view scores --view ranks

    alstab export backup.duckdb
    """
    print_rows(warehouse.export(**options))


@calls(Warehouse.merge)
def merge(warehouse: Plain, others: list[Path], format: Format = "table") -> None:
    """Take in all that another warehouse holds.

    alstab merge colleague.duckdb

    One that conflicts with this warehouse is refused whole. Merging it twice changes nothing.
    """
    print_rows(warehouse.merge(*others), format)
