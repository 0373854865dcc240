"""`alstab fit`, `predict`, `evaluate` and `update`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from alstab.api.warehouse import Warehouse
from alstab.cli.building import TREE_SETTINGS, Format, Plain, calls
from alstab.cli.next_steps import command, say_next
from alstab.cli.output import print_rows, print_sentences, print_stream
from alstab.cli.reading import READING, notes_last, say_understood
from alstab.flags import Flag
from alstab.report.layout import Layout
from alstab.report.model_words import title
from alstab.report.tables import model_tables
from alstab.shares import share
from alstab.terminal import say, show_notes
from alstab.text import counted
from alstab.warehouse.rows import Rows, frame_cells

_METRICS = ("error", "majority_error", "balanced_error", "recall", "precision", "f1")
_ALARM = 3
_OnDrift = Annotated[
    str | None,
    Flag("--fail-on", "", "End with status 3 if the rows have drifted.", choices=["drift"]),
]
_OnWeaker = Annotated[
    str | None,
    Flag("--fail-on", "", "End with status 3 if the model or a rule is.", choices=["weaker"]),
]


def _print(rows: Rows, headline: str, format: str, layout: Any, **about: Any) -> None:
    say_understood(headline, rows.attrs["summary"])
    show_notes(rows.notes)
    say("")
    rows.notes, findings = [], rows.attrs["findings"]
    laid_out: Layout = partial(layout, **about)
    print_rows(rows, format, laid_out)
    if findings and format == "table":
        print_sentences(findings)
    else:
        for sentence in findings:
            say(sentence)


@calls(Warehouse.fit, TREE_SETTINGS)
def fit(warehouse: Plain, format: Format = "table", **options: Any) -> None:
    """Grow a tree to keep, and print its rules.

    alstab fit parts.csv --target faulty --name parts --budget 5%

    Rows whose target is empty help to steady the tree.
    """
    rows = warehouse.fit(progress=True, **options)
    model = rows.attrs["metrics"]
    _print(rows, f"Model {model['model']}", format, model_tables.rule_tables, model=model)
    steps = (
        command(warehouse, verb, model["model"], "NEW.csv") for verb in ("predict", "evaluate")
    )
    say_next("To score new rows, and to check the rules once those rows have labels:", steps)


@calls(Warehouse.predict)
def predict(
    warehouse: Plain, format: Format = "table", fail_on: _OnDrift = None, **options: Any
) -> None:
    """Give each row of a table its class, that class's probability, its rule and its risk.

    alstab predict parts new.csv -o scored.csv
    """
    with notes_last():
        # A script that asks for the alarm handles drift itself.
        frame = warehouse.predict(**options | ({"allow_drift": True} if fail_on else {}))
        say_understood(f"Model {frame.attrs['model']}", frame.attrs["summary"])
    output: Path | None = options.get("output")
    if output:
        say(f"Wrote {counted(len(frame), 'row')} to {output}.")
    else:
        say("")
        print_stream(list(frame.columns), frame_cells(frame), format)
    if (flagged := frame.attrs["flagged"]) is not None and len(frame):
        say(f"It flags {counted(flagged, 'row')} ({share(flagged / len(frame))}).")
    if fail_on and frame.attrs["drift"]:
        raise typer.Exit(_ALARM)


@calls(Warehouse.evaluate)
def evaluate(
    warehouse: Plain, format: Format = "table", fail_on: _OnWeaker = None, **options: Any
) -> None:
    """Say whether a model and its rules still hold on new labelled rows.

    alstab evaluate parts new.csv
    """
    rows = warehouse.evaluate(**options)
    then, now, evaluations = (rows.attrs[name] for name in ("then", "metrics", "evaluations"))
    layout = model_tables.evaluation_tables
    _print(rows, f"Model {title(then)}", format, layout, then=then, evaluations=evaluations)
    if format in ("csv", "json"):
        say(", ".join(f"{name} {now[name]:.4g}" for name in _METRICS if now[name] is not None))
    if rows.attrs["is_weaker"]:
        reading = {one.name: options.get(one.name) for one in READING}
        step = command(warehouse, "update", then["model"], options["source"], **reading, window=1)
        say_next("To teach it these rows (with --window all, the older ones still count):", [step])
        if fail_on:
            raise typer.Exit(_ALARM)


@calls(Warehouse.update)
def update(warehouse: Plain, format: Format = "table", **options: Any) -> None:
    """Teach a model new labelled rows, changing as few rules as they allow.

    alstab update parts new.csv

    This makes the next version. The older ones stay, as parts@1 and so on. With no file,
    --budget or --miss-cost makes a version with the same tree.
    """
    rows = warehouse.update(progress=True, **options)
    model = rows.attrs["metrics"]
    _print(rows, f"Model {model['model']}", format, model_tables.change_tables, model=model)
