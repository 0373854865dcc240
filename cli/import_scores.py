"""`alstab import scores`."""

from typing import Annotated, Any

from alstab.api.warehouse import Warehouse
from alstab.cli.building import Plain, calls
from alstab.cli.reading import notes_last, say_understood
from alstab.errors import AlstabError
from alstab.flags import Flag

_OUTCOMES = {
    "added": "Added the study {}",
    "unchanged": "Unchanged: the study {} had these scores already",
    "replaced": "Replaced the study {}",
}


@calls(Warehouse.import_scores)
def scores(
    warehouse: Plain,
    higher: Annotated[bool, Flag("--higher-is-better", "", "As for accuracy.")] = False,
    lower: Annotated[bool, Flag("--lower-is-better", "", "As for error.")] = False,
    **options: Any,
) -> None:
    """Store a table of datasets by methods, or per-fold results, as a study.

    alstab import scores results.csv --study mine --higher-is-better
    """
    if higher == lower:
        raise AlstabError(
            "Pass one of --higher-is-better and --lower-is-better: the direction is never guessed."
        )
    with notes_last():
        imported = warehouse.import_scores(higher_is_better=higher, **options)
        name, outcome = imported.iloc[0][["study", "outcome"]]
        say_understood(_OUTCOMES[outcome].format(name), imported.attrs["summary"][name])


IMPORT = (
    "Bring in results from elsewhere.\n\n"
    "alstab import scores results.csv --study mine --higher-is-better",
    {"scores": scores},
)
