"""`alstab add`."""

from pathlib import Path
from typing import Annotated

import typer

from alstab.cli.console import say
from alstab.cli.options import Db
from alstab.cli.reading import (
    Drop,
    Name,
    Nominal,
    Positive,
    Replace,
    Target,
    notes_last,
    say_understood,
    with_reading_options,
)
from alstab.data.options import Reading
from alstab.errors import AlstabError

_OUTCOMES = {
    "added": "Added {}",
    "unchanged": "Unchanged: {} was there already",
    "updated": "Updated the suites or positive classes of {}",
    "replaced": "Replaced {}, and removed the old one's results",
}


@with_reading_options
def add(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE|NAME]...",
            help="CSV, TSV, xlsx, Parquet, ARFF or C4.5 files; openml:ID; or wdbc, digits, iris, "
            "wine, tic-tac-toe, waveform, led-24, threenorm.",
        ),
    ] = None,
    name: Name = None,
    target: Target = None,
    positive: Positive = None,
    drop: Drop = None,
    nominal: Nominal = None,
    suite: Annotated[
        str | None,
        typer.Option("--suite", metavar="dwyer-holte|ensembles", help="A paper's datasets."),
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option("--from", metavar="DIR", help="The suite's files. Default: OpenML."),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option("--only", metavar="NAME", help="Only this one of the suite. Repeatable."),
    ] = None,
    replace: Replace = False,
    db: Db = None,
    *,
    reading: Reading,
) -> None:
    """Store datasets in the warehouse.

    alstab add wdbc tic-tac-toe
    """
    from alstab.api.warehouse import Warehouse

    if suite is None and (folder or only):
        raise AlstabError("--from and --only go with --suite dwyer-holte or --suite ensembles.")
    if suite is not None and any((sources, name, target, positive, drop, nominal, reading)):
        raise AlstabError(
            "A suite has its own recipes, so --suite takes only --from, --only and --replace. "
            "Add other files with a command of their own."
        )
    with notes_last():
        if suite is not None:
            added = Warehouse(db).add_suite(suite, folder, only=only, replace=replace)
            for dataset, outcome, rows, attributes, classes in added.itertuples(index=False):
                size = f"{rows:,} rows, {attributes:,} attributes, {classes:,} classes"
                say(f"{_OUTCOMES[outcome].format(dataset)} ({size})")
            return
        added = Warehouse(db).add(
            *sources or (),
            name=name,
            target=target,
            positive=positive,
            drop=drop,
            nominal=nominal,
            replace=replace,
            **reading,
        )
        for dataset, outcome in zip(added["dataset"], added["outcome"], strict=True):
            say_understood(_OUTCOMES[outcome].format(dataset), added.attrs["summary"][dataset])
