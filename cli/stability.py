"""`alstab stability`."""

from typing import Any

from alstab.api.options import TableFile
from alstab.api.warehouse import Warehouse
from alstab.checks import as_list
from alstab.cli.building import TREE_SETTINGS, Format, calls
from alstab.cli.next_steps import command, flags_of, say_next
from alstab.cli.output import print_rows, print_sentences
from alstab.cli.reading import say_understood
from alstab.data.options import Loading
from alstab.report.tables import tree_tables
from alstab.studies.options import StabilityOptions
from alstab.terminal import say
from alstab.warehouse.queries.options import SeriesFilter
from alstab.warehouse.queries.rules import DEFAULT_MIN_SHARE, rules
from alstab.warehouse.rows import Record


@calls(TREE_SETTINGS)
def stability(
    warehouse: Warehouse,
    source: TableFile,
    loading: Loading,
    options: StabilityOptions,
    format: Format = "table",
    **settings: Any,
) -> None:
    """Say whether slightly different data would give the same tree, and which learner does best.

    alstab stability wdbc --target class

    It tries the learners entropy, dkm and stable, unless you name others.
    """
    from alstab.report.stability_words import has_rare_class, stability_tables, wants_balance

    result = warehouse._measure_stability(source, loading, options, settings, progress=True)
    best = result.best
    say_understood(f"Dataset {best['dataset']}", result.summary)
    say("")
    print_rows(result.learners, format, stability_tables)
    if format in ("table", "markdown"):
        print_sentences(result.findings)
    if options.report:
        say(f"Wrote {options.report}.")
    if format != "table":
        return
    _print_main_rules(warehouse, best, best["rare_class"] if has_rare_class(best) else None)
    say_next("To see more:", _closer_looks(warehouse, best))
    flags = flags_of(loading, target=result.target) | {"seed": options.seed} | settings
    wants_risk = has_rare_class(best) and not settings.get("balance")
    if not (wants_risk and best["criterion"] == "risk"):
        more = {
            "learner": _as_typed(best["criterion"], options),
            "drop": [*as_list(loading.drop), *as_list(options.by)],
            "balance": settings.get("balance") or wants_balance(best, settings),
        }
        say_next("To keep a tree:", [command(warehouse, "fit", source, **flags | more)])
    if wants_risk:
        more = {
            "budget": f"{min(2 * best['rare_share'], 0.5):.2g}",
            "positive": loading.positive or [best["rare_class"]],
        }
        fit = command(warehouse, "fit", source, **flags | more)
        say_next("To keep a few rules that rank the rows by risk:", [fit])


def _print_main_rules(warehouse: Warehouse, best: Record, rare_class: str | None) -> None:
    series = SeriesFilter(
        study=best["study"],
        datasets=best["dataset"],
        methods=best["method"],
        learner=best["criterion"],
    )
    with warehouse._store.read() as connection:
        found = rules(connection, epsilon=best["epsilon"], series=series)
    found.records, found.notes = tree_tables.main_rules(found.records, rare_class), []
    print()
    first = found.records[0]["class"] if found.records else None  # a risk tree's rules have none
    if not found.records or (first and rare_class not in (None, first)):
        of_class = f" for the class {rare_class}" if found.records else ""
        print(f"No rule{of_class} recurs in {DEFAULT_MIN_SHARE:.0%} of the runs.")
    if found.records:
        print_rows(found, "table", tree_tables.rule_tables)


def _closer_looks(warehouse: Warehouse, best: Record) -> list[str]:
    """Spell the commands that show the best learner's rules, tests and first tree."""
    place = {"study": best["study"], "epsilon": f"{best['epsilon']:g}"}
    which = {"dataset": best["dataset"], "learner": best["criterion"], **place}
    tree = f"{best['dataset']}/{best['method']}/{best['criterion']}"
    queries = [command(warehouse, f"query {name}", **which) for name in ("rules", "splits")]
    return [*queries, command(warehouse, "show", tree, **place)]


def _as_typed(learner: str, options: StabilityOptions) -> str:
    """Return what was typed for a learner, since the user's own cannot be found by its name."""
    from alstab.learners.finding import find_learner

    typed: dict[str, str] = {find_learner(given).name: given for given in options.named_learners}
    return typed.get(learner, learner)
