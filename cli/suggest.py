"""`alstab suggest`."""

from pathlib import Path
from typing import Annotated

import typer

from alstab.cli.console import say
from alstab.cli.options import Db, Format, option
from alstab.cli.output import frame_rows, print_rows
from alstab.cli.reading import (
    Drop,
    Nominal,
    Positive,
    TableFile,
    Target,
    notes_last,
    say_understood,
    with_reading_options,
)
from alstab.cli.run import Confidence, MinCases, Seed
from alstab.data.options import Reading
from alstab.text import counted


@with_reading_options
def suggest(
    file: TableFile,
    target: Target = None,
    batch: Annotated[int, option("--batch", "N", "How many rows. Default: 10.")] = 10,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write them as csv, xlsx or parquet."),
    ] = None,
    sampler: Annotated[
        str, option("--sampler", "NAME", "qbag (default), qboost, bootlv, uncert or random.")
    ] = "qbag",
    criterion: Annotated[
        str | None, option("--criterion", "NAME", "Default: dkm on two classes, else entropy.")
    ] = None,
    committee: Annotated[
        int | None, option("--committee", "N", "Trees that vote. Default: 10.")
    ] = None,
    min_cases: MinCases = None,
    confidence: Confidence = None,
    positive: Positive = None,
    drop: Drop = None,
    nominal: Nominal = None,
    name: Annotated[
        str | None, option("--name", "NAME", "Keeps the rounds together. Default: the file's stem.")
    ] = None,
    seed: Seed = None,
    db: Db = None,
    format: Format = "table",
    *,
    reading: Reading,
) -> None:
    """Say which rows to label next, of those whose target is empty.

    alstab suggest parts.csv --target faulty --batch 20 -o next.csv

    Fill in their labels in FILE and run it again: each round says how far the tree has settled.
    """
    from alstab.api.warehouse import Warehouse

    with notes_last():
        picked = Warehouse(db).suggest(
            file,
            target,
            batch=batch,
            output=output,
            sampler=sampler,
            criterion=criterion,
            committee=committee,
            min_cases=min_cases,
            confidence=confidence,
            positive=positive,
            drop=drop,
            nominal=nominal,
            name=name,
            seed=seed,
            progress=True,
            **reading,
        )
        ((table, summary),) = picked.attrs["summary"].items()
        say_understood(f"Table {table}", summary)
    say("")
    if output is None:
        print_rows(frame_rows(picked), format)
    else:
        say(f"Wrote {counted(len(picked), 'row')} to {output}.")
    for sentence in picked.attrs["findings"]:
        say(sentence)
