"""`alstab fit`, `predict`, `evaluate` and `update`."""

from dataclasses import replace
from functools import partial
from typing import Annotated

import typer

from alstab.cli.building import Format, calls, command, flags_of, say_next
from alstab.cli.output import print_rows, print_sentences, print_stream, say_understood
from alstab.data.options import Loading, Reading
from alstab.flags import Flag
from alstab.learners.settings import Settings
from alstab.models import tables
from alstab.models.findings import title
from alstab.models.options import (
    EvaluateOptions,
    FitOptions,
    NewRows,
    PredictOptions,
    UpdateOptions,
    VersionName,
)
from alstab.options import TableFile
from alstab.storage.sql import Rows, frame_cells
from alstab.tables import Layout
from alstab.terminal import say
from alstab.text import counted, share
from alstab.warehouse import Warehouse

_METRICS = ("error", "majority_error", "balanced_error", "recall", "precision", "f1")
_ALARM = 3  # the exit status under --fail-on
_OnDrift = Annotated[
    str | None,
    Flag("--fail-on", "", "End with status 3 if the rows have drifted.", choices=["drift"]),
]
_OnWeaker = Annotated[
    str | None,
    Flag("--fail-on", "", "End with status 3 if the model or a rule is.", choices=["weaker"]),
]


@calls()
def fit(
    warehouse: Warehouse,
    source: TableFile,
    loading: Loading,
    options: FitOptions,
    settings: Settings,
    format: Format = "table",
) -> None:
    """Grow a tree to keep, and print what drives the outcome and the tree's rules.

    alstab fit parts.csv --target faulty --name parts --budget 5%
    """
    from alstab.models.fit import fit

    result = fit(warehouse.store, source, loading, options, settings, say)
    name = result.metrics["model"]
    say_understood(f"Model {name}", result.summary, result.rules.notes)
    layout = partial(tables.fit_tables, model=result.metrics, drivers=result.drivers)
    _print_rules(result.rules, layout, result.findings, format)
    steps = (command(warehouse, verb, name, "NEW.csv") for verb in ("predict", "evaluate"))
    say_next("To score new rows, and to check the rules once those rows have labels:", steps)


@calls()
def predict(
    warehouse: Warehouse,
    name: VersionName,
    source: TableFile,
    options: PredictOptions,
    reading: Reading,
    format: Format = "table",
    fail_on: _OnDrift = None,
) -> None:
    """Give each row of a table its class, that class's probability, its rule and its risk.

    alstab predict parts new.csv -o scored.csv
    """
    from alstab.models.predict import predict

    if fail_on:  # a script that asks for the alarm handles drift itself
        options = replace(options, allow_drift=True)
    result = predict(warehouse.store, name, source, reading, options)
    say_understood(f"Model {result.model}", result.summary, result.notes)
    count = len(result.rows)
    if options.output:
        say(f"Wrote {counted(count, 'row')} to {options.output}.")
    else:
        say("")
        print_stream(list(result.rows.columns), frame_cells(result.rows), format)
    if result.flagged is not None and count:
        flagged = f"{counted(result.flagged, 'row')} ({share(result.flagged / count)})"
        budget = f", for a budget of {share(result.budget)}" if result.budget else ""
        say(f"It flags {flagged}{budget}. To look at more or fewer, sort them all by risk.")
    if fail_on and result.drift:
        raise typer.Exit(_ALARM)


@calls()
def evaluate(
    warehouse: Warehouse,
    name: VersionName,
    source: TableFile,
    options: EvaluateOptions,
    reading: Reading,
    format: Format = "table",
    fail_on: _OnWeaker = None,
) -> None:
    """Say whether a model and its rules still hold on new labelled rows.

    alstab evaluate parts new.csv
    """
    from alstab.models.evaluate import evaluate

    result = evaluate(warehouse.store, name, source, reading, options)
    model, evaluation = result.model, result.evaluations[-1]
    say_understood(f"Model {title(model)}", result.summary, result.rules.notes)
    layout = partial(tables.evaluation_tables, model=model, evaluations=result.evaluations)
    _print_rules(result.rules, layout, result.findings, format)
    if format in ("csv", "json"):
        measured = [key for key in _METRICS if evaluation[key] is not None]
        say(", ".join(f"{key} {evaluation[key]:.4g}" for key in measured))
    if result.is_weaker:
        step = command(warehouse, "update", model["model"], source, **flags_of(reading), window=1)
        say_next("To teach it these rows (with --window all, the older ones still count):", [step])
        if fail_on:
            raise typer.Exit(_ALARM)


@calls()
def update(
    warehouse: Warehouse,
    name: VersionName,
    source: NewRows = None,
    *,
    options: UpdateOptions,
    reading: Reading,
    format: Format = "table",
) -> None:
    """Teach a model new labelled rows, changing as few rules as they allow.

    alstab update parts new.csv

    This makes the next version. The older ones stay, as parts@1 and so on. With no file,
    --budget or --miss-cost changes which rows are flagged.
    """
    from alstab.models.update import update

    result = update(warehouse.store, name, source, reading, options, say)
    say_understood(f"Model {result.metrics['model']}", result.summary, result.rules.notes)
    layout = partial(tables.change_tables, model=result.metrics)
    _print_rules(result.rules, layout, result.findings, format)


def _print_rules(rules: Rows, layout: Layout, findings: list[str], format: str) -> None:
    """Print the rules, and then the findings: on stderr, unless the format is the plain table."""
    say("")
    print_rows(replace(rules, notes=[]), format, layout)
    if findings and format == "table":
        print_sentences(findings)
    else:
        for sentence in findings:
            say(sentence)
