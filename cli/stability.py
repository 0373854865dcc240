"""`alstab stability`."""

import shlex
from typing import Any

from alstab.api.warehouse import Warehouse
from alstab.cli.building import Format, Plain, calls, settings_of
from alstab.cli.console import say
from alstab.cli.output import frame_rows, print_rows
from alstab.cli.reading import READING, notes_last, say_understood
from alstab.learners.settings import Settings
from alstab.report import stability_words
from alstab.report.layout import Record
from alstab.report.tables import tree_tables
from alstab.warehouse.queries.rules import DEFAULT_MIN_SHARE

TREE_SETTINGS = list(
    settings_of({"": Settings}, ["balance", "max_leaves", "prefer", "min_cases", "confidence"])
)


@calls(Warehouse.stability, TREE_SETTINGS, READING)
def stability(warehouse: Plain, format: Format = "table", **options: Any) -> None:
    """Say whether slightly different data would give the same tree.

    alstab stability wdbc --target class
    """
    with notes_last():
        answer = warehouse.stability(progress=True, **options)
        ((dataset, summary),) = answer.attrs["summary"].items()
        say_understood(f"Dataset {dataset}", summary)
    say("")
    rows = frame_rows(answer)
    print_rows(rows, format, stability_words.stability_tables)
    if format == "table":
        _print_rules(stability_words.steadiest(rows.records), warehouse)
    if report := options.get("report"):
        say(f"Wrote {report}.")


def _print_rules(series: Record, warehouse: Plain) -> None:
    db = None if warehouse.path == Warehouse().path else warehouse.path
    found = warehouse.rules(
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
