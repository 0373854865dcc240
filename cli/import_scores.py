"""`alstab import scores`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from alstab.cli.options import Db
from alstab.cli.reading import Drop, notes_last, say_understood, with_reading_options
from alstab.data.options import Reading
from alstab.errors import AlstabError

importing = typer.Typer(
    no_args_is_help=True,
    help="Bring in results from elsewhere.\n\n"
    "alstab import scores results.csv --study mine --higher-is-better",
)

_OUTCOMES = {
    "added": "Added the study {}",
    "unchanged": "Unchanged: the study {} had these scores already",
    "replaced": "Replaced the study {}",
}


def _column_option(role: str, more: str = "") -> Any:
    text = f"The column of {role}s, if its name does not say so.{more}"
    return typer.Option(f"--{role}-column", metavar="COL", help=text)


@importing.command()
@with_reading_options
def scores(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A wide or a long table.")],
    study: Annotated[str, typer.Option("--study", metavar="NAME", help="What to call it.")],
    higher: Annotated[bool, typer.Option("--higher-is-better", help="As for accuracy.")] = False,
    lower: Annotated[bool, typer.Option("--lower-is-better", help="As for error.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace other scores under that name.")
    ] = False,
    metric: Annotated[
        str | None,
        typer.Option("--metric", metavar="NAME", help="What the scores measure, such as accuracy."),
    ] = None,
    dataset_column: Annotated[list[str] | None, _column_option("dataset", " Repeatable.")] = None,
    method_column: Annotated[list[str] | None, _column_option("method", " Repeatable.")] = None,
    score_column: Annotated[str | None, _column_option("score")] = None,
    fold_column: Annotated[str | None, _column_option("fold")] = None,
    repetition_column: Annotated[str | None, _column_option("repetition")] = None,
    drop: Drop = None,
    db: Db = None,
    *,
    reading: Reading,
) -> None:
    """Store a table of datasets by methods, or per-fold results, as a study.

    alstab import scores results.csv --study mine --higher-is-better
    """
    from alstab.api.warehouse import Warehouse

    if higher == lower:
        raise AlstabError(
            "Pass one of --higher-is-better and --lower-is-better: the direction is never guessed."
        )
    with notes_last():
        imported = Warehouse(db).import_scores(
            file,
            study=study,
            higher_is_better=higher,
            replace=replace,
            dataset_column=dataset_column,
            method_column=method_column,
            score_column=score_column,
            fold_column=fold_column,
            repetition_column=repetition_column,
            drop=drop,
            metric=metric,
            **reading,
        )
        name, outcome = imported.iloc[0][["study", "outcome"]]
        say_understood(_OUTCOMES[outcome].format(name), imported.attrs["summary"][name])
