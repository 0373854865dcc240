"""`alstab status`, `check`, `remove`, `export` and `merge`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from alstab.cli.console import say, show_notes
from alstab.cli.options import Datasets, Db, Format
from alstab.cli.output import frame_rows, print_rows
from alstab.errors import AlstabError
from alstab.text import counted


def status(db: Db = None, format: Format = "table") -> None:
    """Show what is stored, unfinished or failed.

    alstab status
    """
    from alstab.report.tables.status_tables import status_tables
    from alstab.warehouse.store import Store
    from alstab.warehouse.upkeep import status

    rows = status.status(Store(db))
    if rows.records or format != "table":
        print_rows(rows, format, status_tables)
    else:
        show_notes(rows.notes)


def check(db: Db = None, format: Format = "table") -> None:
    """Verify the stored results and their scores.

    alstab check

    The exit status is 1 if it finds a problem. It changes nothing.
    """
    from alstab.warehouse.store import Store
    from alstab.warehouse.upkeep.checking import verdicts

    def starting(name: str) -> None:
        if sys.stderr.isatty():
            say(f"Checking {name}", "dim")

    rows = verdicts.check(Store(db), starting)
    print_rows(rows, format)
    if problems := sum(record["problems"] for record in rows.records):
        raise AlstabError(
            f"Found {counted(problems, 'problem')}. Restore a copy of the warehouse, or `alstab "
            "remove` the study or dataset that is damaged and compute it again."
        )


def remove(
    study: Annotated[
        str | None, typer.Option("--study", metavar="NAME", help="The study, with its results.")
    ] = None,
    datasets: Annotated[
        list[str] | None,
        typer.Option(
            "--dataset", metavar="NAME", help="The dataset, with its results. Repeatable."
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would go.")] = False,
    db: Db = None,
    format: Format = "table",
) -> None:
    """Delete a study or a dataset, with its results.

    alstab remove --study trial

    With both --study and --dataset, only that study's results on that dataset go.
    """
    from alstab.warehouse.store import Store
    from alstab.warehouse.upkeep import remove as removing

    store = Store(db)
    print_rows(removing.remove(store, study, datasets or [], dry_run=True), format)
    if dry_run:
        return
    if not yes and not _is_confirmed(f"Remove this from {store.path} for good? [y/N]"):
        raise AlstabError("Nothing was removed. To remove it without being asked, pass --yes.")
    removing.remove(store, study, datasets or [], dry_run=False)
    say("Removed.")


def _is_confirmed(question: str) -> bool:
    if not sys.stdin.isatty():
        return False
    say(question)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def export(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="It gets a file for each view.")],
    format: Annotated[
        Literal["parquet", "csv"], typer.Option("--format", help="The kind of file.")
    ] = "parquet",
    views: Annotated[
        list[str] | None,
        typer.Option("--view", metavar="NAME", help="Only this view. Repeatable."),
    ] = None,
    study: Annotated[
        str | None, typer.Option("--study", metavar="NAME", help="Only this study.")
    ] = None,
    datasets: Datasets = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Write over an earlier export.")
    ] = False,
    db: Db = None,
) -> None:
    """Write the public views to Parquet or CSV files.

    alstab export results --format csv --view scores --view ranks
    """
    from alstab.api.warehouse import Warehouse

    files = Warehouse(db).export(
        folder, format=format, views=views, study=study, datasets=datasets, replace=replace
    )
    print_rows(frame_rows(files))


def merge(
    others: Annotated[
        list[Path], typer.Argument(metavar="OTHER...", help="Warehouses, which are only read.")
    ],
    db: Db = None,
    format: Format = "table",
) -> None:
    """Take in all that another warehouse holds.

    alstab merge colleague.duckdb

    One that conflicts with this warehouse is refused whole. Merging it twice changes nothing.
    """
    from alstab.api.warehouse import Warehouse

    print_rows(frame_rows(Warehouse(db).merge(*others)), format)
