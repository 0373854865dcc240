"""The commands of the studies: `add`, `import`, `run`, `stability`, `suggest` and `demo`."""

from pathlib import Path
from typing import Annotated, Any

from alstab.checks import as_list
from alstab.cli import building
from alstab.cli.building import Format, calls, command, flags_of, say_next, settings_of
from alstab.cli.output import print_rows, print_sentences, print_stream, say_understood
from alstab.data.options import Loading, Reading
from alstab.errors import AlstabError
from alstab.flags import REPEATABLE, Flag
from alstab.importing.options import TreeImport
from alstab.options import Replace, TableFile
from alstab.queries.parameters import RankTest, ScoreFilter, SeriesFilter
from alstab.queries.ranks import first_ranking_tables, ranks
from alstab.queries.rules import DEFAULT_MIN_SHARE, main_rules, rule_tables, rules
from alstab.registry import KINDS, RUNNABLE
from alstab.storage.sql import Record, frame_cells
from alstab.storage.studies import get_study
from alstab.studies.options import (
    ScoreFile,
    ScoreOptions,
    StabilityOptions,
    SuggestOptions,
    SuggestSettings,
    SuiteFolder,
    SuiteMembers,
)
from alstab.terminal import say, show_notes
from alstab.text import counted
from alstab.warehouse import Warehouse

_DATASET_OUTCOMES = {
    "added": "Added {}",
    "unchanged": "Unchanged: {} was there already",
    "updated": "Updated the suites or positive classes of {}",
    "replaced": "Replaced {}, and removed the old one's results",
}
_STUDY_OUTCOMES = {
    "added": "Added the study {}",
    "unchanged": "Unchanged: the study {} had these scores already",
    "replaced": "Replaced the study {}",
}
_SOURCES = (
    "CSV, TSV, xlsx, Parquet, ARFF or C4.5 files; openml:ID; or wdbc, digits, iris, wine, "
    "tic-tac-toe, waveform, led-24, threenorm."
)


@calls()
def add(
    warehouse: Warehouse,
    sources: Annotated[Any, Flag("", "[FILE|NAME]...", _SOURCES, REPEATABLE)] = (),
    *,
    loading: Loading,
    replace: Replace = False,
    suite: Annotated[
        str | None, Flag("--suite", "dwyer-holte|ensembles", "A paper's datasets.")
    ] = None,
    folder: SuiteFolder = None,
    only: SuiteMembers = (),
) -> None:
    """Store datasets in the warehouse.

    alstab add wdbc tic-tac-toe
    """
    from alstab.data.suites import load_suite
    from alstab.studies.add import add, add_loaded

    if suite is None:
        if folder or only:
            raise AlstabError("--from and --only go with --suite dwyer-holte or --suite ensembles.")
        added = add(warehouse.store, sources, loading, replace)
    elif sources or loading != Loading(timeout=loading.timeout):
        raise AlstabError(
            "A suite has its own recipes, so --suite takes only --from, --only, --replace and "
            "--timeout. Add other files with a command of their own."
        )
    else:
        tables = load_suite(suite, folder, only, loading.timeout)
        added = add_loaded(warehouse.store, tables, replace)
    for row in added.rows.records:
        headline = _DATASET_OUTCOMES[row["outcome"]].format(row["dataset"])
        if suite is None:
            say_understood(headline, added.summary[row["dataset"]])
        else:
            size = "{row_count:,} rows, {attribute_count:,} attributes, {class_count:,} classes"
            say(f"{headline} ({size.format_map(row)})")
    show_notes(added.rows.notes)


@calls()
def import_scores(
    warehouse: Warehouse,
    source: ScoreFile,
    options: ScoreOptions,
    reading: Reading,
    higher: Annotated[bool, Flag("--higher-is-better", "", "As for accuracy.")] = False,
    lower: Annotated[bool, Flag("--lower-is-better", "", "As for error.")] = False,
) -> None:
    """Store a table of datasets by methods, or per-fold results, as a study.

    alstab import scores results.csv --study mine --higher-is-better
    """
    from alstab.studies.add import import_scores

    if higher == lower:
        raise AlstabError(
            "Pass one of --higher-is-better and --lower-is-better: the direction is never guessed."
        )
    added = import_scores(warehouse.store, source, options, reading, higher)
    [row] = added.rows.records
    headline = _STUDY_OUTCOMES[row["outcome"]].format(row["study"])
    say_understood(headline, added.summary[row["study"]], added.rows.notes)


@calls()
def import_trees(
    warehouse: Warehouse,
    files: Annotated[
        Any, Flag("", "[FILE]...", "What rpart or J48 printed, or JSON.", REPEATABLE)
    ] = None,
    *,
    options: TreeImport,
) -> None:
    """Store trees that another program grew. Each file is a tree, and a run.

    alstab import trees rpart-*.txt --dataset churn --method rpart
    """
    from alstab.importing.import_trees import import_trees

    done = import_trees(warehouse.store, files, None, None, options)
    trees = counted(len(done.trees.records), "tree")
    headline = f"Stored {trees} as {options.method}, in the study {options.study}"
    say_understood(headline, done.summary, done.trees.notes)
    about = {"study": options.study, "dataset": options.dataset}
    steps = command(warehouse, "query scores", statistic="runstab", **about)
    say_next("To see how stable they are:", [steps, command(warehouse, "query rules", **about)])


IMPORT = (
    "Bring in results from elsewhere.\n\n"
    "alstab import scores results.csv --study mine --higher-is-better",
    {"scores": import_scores, "trees": import_trees},
)


@calls(Warehouse.run, settings_of({name: KINDS[name].settings_type for name in RUNNABLE}))
def run(warehouse: Warehouse, **options: Any) -> None:
    """Compute what is missing from a study.

    alstab run --runs 5 --sampler random --sampler qbag

    alstab run cv --classifier logistic --classifier mine:model

    A method may have a name and arguments: 'low=mine:Dense(beta=0.5)', 'q20=qbag(committee=20)'.

    A new study has Dwyer & Holte's five samplers and two learners, unless you name others. It can
    gain datasets, methods, learners, runs and splits. Its other settings are fixed, and a later run
    uses them.
    """
    summary = warehouse.run(progress=True, **options)
    if (summary.units or summary.discarded) and not options["dry_run"]:
        stored = counted(summary.units, KINDS[summary.kind].run_word)
        say(f"Stored {stored} in {summary.seconds:,.0f} s.")


@calls(building.TREE_SETTINGS)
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
    from alstab.studies.stability import has_rare_class, stability_tables, wants_balance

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
    place = {"study": best["study"], "datasets": best["dataset"], "methods": best["method"]}
    series = SeriesFilter(learner=best["criterion"], **place)
    with warehouse.store.read() as connection:
        found = rules(connection, epsilon=best["epsilon"], series=series)
    found.records, found.notes = main_rules(found.records, rare_class), []
    print()
    first = found.records[0]["class"] if found.records else None  # a risk tree's rules have none
    if not found.records or (first and rare_class not in (None, first)):
        of_class = f" for the class {rare_class}" if found.records else ""
        print(f"No rule{of_class} recurs in {DEFAULT_MIN_SHARE:.0%} of the runs.")
    if found.records:
        print_rows(found, "table", rule_tables)


def _closer_looks(warehouse: Warehouse, best: Record) -> list[str]:
    """Spell the commands that show the best learner's rules, tests and first tree."""
    place = {"study": best["study"], "epsilon": f"{best['epsilon']:g}"}
    which = {"dataset": best["dataset"], "learner": best["criterion"], **place}
    tree = f"{best['dataset']}/{best['method']}/{best['criterion']}"
    queries = [command(warehouse, f"query {name}", **which) for name in ("rules", "splits")]
    return [*queries, command(warehouse, "show", tree, **place)]


def _as_typed(learner: str, options: StabilityOptions) -> str:
    """Return what was typed for a learner, since the user's own cannot be found by its name."""
    from alstab.learners.builtin import find_learner

    typed: dict[str, str] = {find_learner(given).name: given for given in options.named_learners}
    return typed.get(learner, learner)


@calls(settings_of({"": SuggestSettings}, ["committee"]), building.TREE_SETTINGS)
def suggest(
    warehouse: Warehouse,
    source: TableFile,
    loading: Loading,
    options: SuggestOptions,
    format: Format = "table",
    **settings: Any,
) -> None:
    """Say which rows to label next, of those whose target is empty.

    alstab suggest parts.csv --target faulty --batch 20 -o next.csv

    Type their labels into next.csv, and run it again with --labels next.csv and another -o. Or
    type them into FILE itself. Each round says how far the tree has settled. That is the tree that
    `fit` would keep. The rows are chosen by dkm on two classes, and otherwise by entropy.
    """
    from alstab.studies.suggest import suggest

    result = suggest(warehouse.store, source, loading, options, settings, say)
    say_understood(f"Table {result.table}", result.summary, result.notes)
    say("")
    if options.output is None:
        print_stream(list(result.rows.columns), frame_cells(result.rows), format)
    else:
        say(f"Wrote {counted(len(result.rows), 'row')} to {options.output}.")
    for sentence in result.findings:
        say(sentence)
    if result.rounds:
        settings.pop("committee", None)
        flags = flags_of(loading, target=result.target) | {"seed": options.seed} | settings
        flags["rounds"] = result.table if result.typed_labels else None
        flags["learner"] = options.learner or options.criterion
        fit = command(warehouse, "fit", source, **flags)
        say_next("To keep a tree:", [fit])


_DemoDb = Annotated[Path, Flag("--db", "PATH", "The warehouse.")]
_NEXT_STEPS = (
    "query ranks --statistic runstab",
    "query scores --statistic error",
    "query compare qbag random",
    "query rules --dataset wdbc --sampler qbag --epsilon 5",
    "report -o report.html",
)


@calls(Warehouse.demo, [building.declared("db", _DemoDb, Path("alstab-demo.duckdb"))])
def demo(warehouse: Warehouse, format: Format = "table", **options: Any) -> None:
    """Run the active-learning study on built-in data, offline.

    alstab demo
    """
    warehouse.demo(progress=True, **options)
    with warehouse.store.read() as connection:
        study = get_study(connection, "active")
        statistic = "runstab" if study.runs > 1 else "error"  # RunStab compares two runs
        wanted = ScoreFilter(statistic, study=study.name, learner=study.criteria[0])
        print_rows(ranks(connection, wanted, RankTest()), format, first_ranking_tables)
    say_next("Try next:", (command(warehouse, step) for step in _NEXT_STEPS))
    say_next("On a table of your own:", ["alstab fit FILE.csv --target COLUMN"])
