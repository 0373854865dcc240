"""`alstab add` and `alstab import`."""

from typing import Annotated, Any

from alstab.api.options import Replace
from alstab.api.warehouse import Warehouse
from alstab.cli.building import calls
from alstab.cli.reading import say_understood
from alstab.data.options import Loading, Reading
from alstab.errors import AlstabError
from alstab.flags import SEVERAL, Flag
from alstab.studies.options import ScoreFile, ScoreOptions, SuiteFolder, SuiteMembers
from alstab.terminal import say, show_notes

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
    sources: Annotated[Any, Flag("", "[FILE|NAME]...", _SOURCES, SEVERAL)] = (),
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
    from alstab.workflows import adding

    if suite is None:
        if folder or only:
            raise AlstabError("--from and --only go with --suite dwyer-holte or --suite ensembles.")
        added = adding.add(warehouse._store, sources, loading, replace)
    elif sources or loading != Loading(timeout=loading.timeout):
        raise AlstabError(
            "A suite has its own recipes, so --suite takes only --from, --only, --replace and "
            "--timeout. Add other files with a command of their own."
        )
    else:
        tables = load_suite(suite, folder, only, loading.timeout)
        added = adding.add_loaded(warehouse._store, tables, replace)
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
    from alstab.workflows import adding

    if higher == lower:
        raise AlstabError(
            "Pass one of --higher-is-better and --lower-is-better: the direction is never guessed."
        )
    added = adding.import_scores(warehouse._store, source, options, reading, higher)
    [row] = added.rows.records
    headline = _STUDY_OUTCOMES[row["outcome"]].format(row["study"])
    say_understood(headline, added.summary[row["study"]], added.rows.notes)


IMPORT = (
    "Bring in results from elsewhere.\n\n"
    "alstab import scores results.csv --study mine --higher-is-better",
    {"scores": import_scores},
)
