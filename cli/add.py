"""`alstab add`."""

from typing import Annotated, Any

from alstab.api.warehouse import Warehouse
from alstab.cli.building import Plain, calls
from alstab.cli.reading import notes_last, say_understood
from alstab.errors import AlstabError
from alstab.flags import SEVERAL, Flag
from alstab.terminal import say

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
_FOR_SUITES = {"folder", "only", "replace", "timeout"}


@calls(Warehouse.add, Warehouse.add_suite)
def add(
    warehouse: Plain,
    sources: Annotated[Any, Flag("", "[FILE|NAME]...", _SOURCES, SEVERAL)] = (),
    suite: Annotated[
        str | None, Flag("--suite", "dwyer-holte|ensembles", "A paper's datasets.")
    ] = None,
    **options: Any,
) -> None:
    """Store datasets in the warehouse.

    alstab add wdbc tic-tac-toe
    """
    options = {name: value for name, value in options.items() if value is not False}
    if suite is None and options.keys() & {"folder", "only"}:
        raise AlstabError("--from and --only go with --suite dwyer-holte or --suite ensembles.")
    if suite is not None and (sources or options.keys() - _FOR_SUITES):
        raise AlstabError(
            "A suite has its own recipes, so --suite takes only --from, --only, --replace and "
            "--timeout. Add other files with a command of their own."
        )
    with notes_last():
        if suite is not None:
            added = warehouse.add_suite(suite, **options)
            for dataset, outcome, rows, attributes, classes in added.itertuples(index=False):
                size = f"{rows:,} rows, {attributes:,} attributes, {classes:,} classes"
                say(f"{_OUTCOMES[outcome].format(dataset)} ({size})")
            return
        added = warehouse.add(*sources, **options)
        for dataset, outcome in zip(added["dataset"], added["outcome"], strict=True):
            say_understood(_OUTCOMES[outcome].format(dataset), added.attrs["summary"][dataset])
