"""`alstab add`."""

from pathlib import Path
from typing import Annotated, Any

from alstab.api import options as opt
from alstab.cli.building import Plain, calls, declared
from alstab.cli.console import say
from alstab.cli.reading import READING, notes_last, say_understood
from alstab.errors import AlstabError
from alstab.flags import Flag

_OUTCOMES = {
    "added": "Added {}",
    "unchanged": "Unchanged: {} was there already",
    "updated": "Updated the suites or positive classes of {}",
    "replaced": "Replaced {}, and removed the old one's results",
}
_SOURCES = (
    "CSV, TSV, xlsx, Parquet, ARFF or C4.5 files; openml:ID; or wdbc, digits, iris, wine, "
    "tic-tac-toe, waveform, led-24, threenorm."
)
_OWN = {
    "name": opt.Name,
    "target": opt.Target,
    "positive": opt.Positive,
    "drop": opt.Drop,
    "nominal": opt.Nominal,
}


@calls([declared(*entry) for entry in _OWN.items()], READING)
def add(
    warehouse: Plain,
    sources: Annotated[Any, Flag("", "[FILE|NAME]...", _SOURCES, opt.SEVERAL)] = (),
    suite: Annotated[
        str | None, Flag("--suite", "dwyer-holte|ensembles", "A paper's datasets.")
    ] = None,
    folder: Annotated[
        Path | None, Flag("--from", "DIR", "The suite's files, if not OpenML's.")
    ] = None,
    only: Annotated[Any, Flag("--only", "NAME", "Only this one of the suite.", opt.SEVERAL)] = (),
    replace: opt.Replace = False,
    **options: Any,
) -> None:
    """Store datasets in the warehouse.

    alstab add wdbc tic-tac-toe
    """
    if suite is None and (folder or only):
        raise AlstabError("--from and --only go with --suite dwyer-holte or --suite ensembles.")
    if suite is not None and (sources or options):
        raise AlstabError(
            "A suite has its own recipes, so --suite takes only --from, --only and --replace. "
            "Add other files with a command of their own."
        )
    with notes_last():
        if suite is not None:
            added = warehouse.add_suite(suite, folder, only=only, replace=replace)
            for dataset, outcome, rows, attributes, classes in added.itertuples(index=False):
                size = f"{rows:,} rows, {attributes:,} attributes, {classes:,} classes"
                say(f"{_OUTCOMES[outcome].format(dataset)} ({size})")
            return
        added = warehouse.add(*sources, replace=replace, **options)
        for dataset, outcome in zip(added["dataset"], added["outcome"], strict=True):
            say_understood(_OUTCOMES[outcome].format(dataset), added.attrs["summary"][dataset])
