"""`alstab stability`."""

from typing import Any

from alstab.api.warehouse import Warehouse
from alstab.checks import as_list
from alstab.cli.building import TREE_SETTINGS, Format, Plain, calls
from alstab.cli.next_steps import command, fit_command, say_next
from alstab.cli.output import print_rows, print_sentences
from alstab.cli.reading import notes_last, say_understood
from alstab.report import stability_words
from alstab.report.layout import Record
from alstab.report.tables import tree_tables
from alstab.terminal import say
from alstab.warehouse.queries.rules import DEFAULT_MIN_SHARE


@calls(Warehouse.stability, TREE_SETTINGS)
def stability(warehouse: Plain, format: Format = "table", **options: Any) -> None:
    """Say whether slightly different data would give the same tree, and which learner does best.

    alstab stability wdbc --target class

    It tries the learners entropy, dkm and stable, unless you name others.
    """
    with notes_last():
        rows = warehouse.stability(progress=True, **options)
        ((dataset, summary),) = rows.attrs["summary"].items()
        say_understood(f"Dataset {dataset}", summary)
    say("")
    print_rows(rows, format, stability_words.stability_tables)
    if format in ("table", "markdown"):
        print_sentences(rows.attrs["findings"])
    if report := options.get("report"):
        say(f"Wrote {report}.")
    if format == "table":
        best = stability_words.best_learner(rows.records)
        _print_rules(warehouse, best)
        say_next("To see more:", _closer_looks(warehouse, best))
        target = rows.attrs["target"]
        wants_risk = stability_words.has_rare_class(best) and not options.get("balance")
        if not (wants_risk and best["criterion"] == "risk"):
            say_next("To keep a tree:", [_fit(warehouse, best, target, options)])
        if wants_risk:
            flags = {"target": target, "budget": f"{min(2 * best['rare_share'], 0.5):.2g}"}
            flags["positive"] = options.get("positive") or [best["rare_class"]]
            heading = "To keep a few rules that rank the rows by risk:"
            say_next(heading, [fit_command(warehouse, options, **flags)])


def _print_rules(warehouse: Plain, series: Record) -> None:
    found = warehouse._run_query(
        "rules",
        epsilon=series["epsilon"],
        study=series["study"],
        datasets=series["dataset"],
        methods=series["method"],
        learner=series["criterion"],
    )
    rare = series["rare_class"] if stability_words.has_rare_class(series) else None
    found.records, found.notes = tree_tables.main_rules(found.records, rare), []
    print()
    first = found.records[0]["class"] if found.records else None  # a risk tree's rules have none
    if not found.records or (first and rare not in (None, first)):
        of_class = f" for the class {rare}" if found.records else ""
        print(f"No rule{of_class} recurs in {DEFAULT_MIN_SHARE:.0%} of the runs.")
    if found.records:
        print_rows(found, "table", tree_tables.rule_tables)


def _closer_looks(warehouse: Plain, series: Record) -> list[str]:
    place = {"study": series["study"], "epsilon": f"{series['epsilon']:g}"}
    which = {"dataset": series["dataset"], "learner": series["criterion"], **place}
    tree = f"{series['dataset']}/{series['method']}/{series['criterion']}"
    queries = [command(warehouse, f"query {name}", **which) for name in ("rules", "splits")]
    return [*queries, command(warehouse, "show", tree, **place)]


def _fit(warehouse: Plain, series: Record, target: str, options: dict[str, Any]) -> str:
    from alstab.learners.finding import find_learner

    # A learner of the user's own is found by what was typed, and not by its name.
    typed = dict.fromkeys([*options.get("criteria", ()), *options.get("learners", ())])
    by_name = {find_learner(given).name: given for given in typed}
    learner = by_name.get(series["criterion"], series["criterion"])
    flags = {"target": target, "learner": learner}
    flags["drop"] = [*options.get("drop", ()), *as_list(options.get("by"))]
    if stability_words.wants_balance(series, options):
        flags["balance"] = True
    return fit_command(warehouse, options, **flags)
