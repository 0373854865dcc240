"""`alstab stability`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from alstab.cli.console import say
from alstab.cli.options import Db, Format, option
from alstab.cli.output import frame_rows, print_rows
from alstab.cli.query_asking import ask
from alstab.cli.reading import (
    Drop,
    Name,
    Nominal,
    Positive,
    Replace,
    TableFile,
    Target,
    notes_last,
    say_understood,
    with_reading_options,
)
from alstab.cli.run import Confidence, Criteria, Jobs, MinCases, Seed
from alstab.data.options import Reading
from alstab.report import stability_words
from alstab.report.layout import Record
from alstab.report.tables import tree_tables


@with_reading_options
def stability(
    file: TableFile,
    target: Target = None,
    by: Annotated[
        str | None, option("--by", "COL", "Grow one tree per batch, site or month instead.")
    ] = None,
    perturbation: Annotated[
        Literal["bootstrap", "subsample", "halves", "one-row"] | None,
        typer.Option(help="How the samples differ. Default: bootstrap."),
    ] = None,
    runs: Annotated[int | None, option("--runs", "N", "Trees, or pairs. Default: 25.")] = None,
    epsilon: Annotated[
        float, option("--epsilon", "PERCENT", "How far thresholds may differ. Default: 5.")
    ] = 5.0,
    criteria: Criteria = None,
    min_cases: MinCases = None,
    confidence: Confidence = None,
    positive: Positive = None,
    drop: Drop = None,
    nominal: Nominal = None,
    name: Name = None,
    replace: Replace = False,
    study: Annotated[
        str | None, option("--study", "NAME", "Default: resample, plus any settings given.")
    ] = None,
    report: Annotated[
        Path | None, option("--report", "FILE", "Also write the results as one HTML page.")
    ] = None,
    seed: Seed = None,
    jobs: Jobs = None,
    db: Db = None,
    format: Format = "table",
    *,
    reading: Reading,
) -> None:
    """Say whether slightly different data would give the same tree.

    alstab stability wdbc --target class
    """
    from alstab.api.warehouse import Warehouse

    with notes_last():
        answer = Warehouse(db).stability(
            file,
            target,
            by=by,
            perturbation=perturbation,
            runs=runs,
            epsilon=epsilon,
            criteria=criteria,
            min_cases=min_cases,
            confidence=confidence,
            positive=positive,
            drop=drop,
            nominal=nominal,
            name=name,
            replace=replace,
            study=study,
            report=report,
            seed=seed,
            jobs=jobs,
            progress=True,
            **reading,
        )
        ((dataset, summary),) = answer.attrs["summary"].items()
        say_understood(f"Dataset {dataset}", summary)
    say("")
    rows = frame_rows(answer)
    print_rows(rows, format, stability_words.stability_tables)
    if format == "table":
        _print_rules(stability_words.steadiest(rows.records), db)
    if report is not None:
        say(f"Wrote {report}.")


def _print_rules(series: Record, db: Path | None) -> None:
    from alstab.warehouse.queries.rules import DEFAULT_MIN_SHARE, rules

    found = ask(
        db,
        rules,
        epsilon=series["epsilon"],
        study=series["study"],
        datasets=series["dataset"],
        methods=series["method"],
        criterion=series["criterion"],
    )
    found.records = tree_tables.main_rules(found.records)
    found.notes = []
    print()
    if found.records:
        print_rows(found, "table", tree_tables.rule_tables)
    else:
        print(f"No rule recurs in {DEFAULT_MIN_SHARE:.0%} of the runs.")
    place = ["--study", series["study"], *(["--db", str(db)] if db else [])]
    which = ["--dataset", series["dataset"], "--epsilon", f"{series['epsilon']:g}", *place]
    tree = f"{series['dataset']}/{series['method']}/{series['criterion']}"
    say("\nTo see more:")
    for words in (["query", "rules", *which], ["query", "splits", *which], ["show", tree, *place]):
        say(f"  alstab {shlex.join(words)}")
