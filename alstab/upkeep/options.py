"""The options of `remove` and `export`."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated

from alstab import checks
from alstab.errors import AlstabError
from alstab.flags import REPEATABLE, Flag
from alstab.options import Place
from alstab.queries.parameters import Datasets, Names

_EXPORT_FORMATS = ("parquet", "csv", "arff")


@dataclass(frozen=True, kw_only=True)
class RemoveOptions:
    study: Annotated[str | None, Flag("--study", "NAME", "The study, with its results.")] = None
    datasets: Annotated[
        Names, Flag("--dataset", "NAME", "The dataset, with its results.", REPEATABLE)
    ] = None
    models: Annotated[
        Names, Flag("--model", "NAME", "The model, with all its versions.", REPEATABLE)
    ] = None
    methods: Annotated[
        Names,
        Flag("--method", "NAME", "A sampler, learner or classifier, from one study.", REPEATABLE),
    ] = None
    views: Annotated[Names, Flag("--view", "NAME", "A view of your own.", REPEATABLE)] = None
    dry_run: Annotated[bool, Flag("--dry-run", "", "Say what would go.")] = False


@dataclass(frozen=True)
class ExportOptions:
    folder: Annotated[
        Place,
        Flag(
            "",
            "FOLDER",
            "It gets a file for each view. A name that ends in .duckdb gets a whole copy.",
            Path,
        ),
    ]
    _: KW_ONLY
    format: Annotated[str, Flag("--format", "", "The kind of file.", choices=_EXPORT_FORMATS)] = (
        "parquet"
    )
    views: Annotated[Names, Flag("--view", "NAME", "Only this view.", REPEATABLE)] = None
    study: Annotated[str | None, Flag("--study", "NAME", "Only this study.")] = None
    datasets: Datasets = None
    training: Annotated[
        bool, Flag("--training", "", "Write each tree's training rows, in place of the views.")
    ] = False
    method: Annotated[
        str | None, Flag("--method --sampler", "NAME", "With --training: only this method's.")
    ] = None
    learner: Annotated[
        str | None, Flag("--learner", "NAME", "With --training: only this learner's.")
    ] = None
    replace: Annotated[bool, Flag("--replace", "", "Write over an earlier export.")] = False

    def __post_init__(self) -> None:
        checks.choice("format", self.format, _EXPORT_FORMATS)
        if self.training and self.views:
            raise AlstabError("--training writes no view. Leave out --view.")
        if not self.training and (self.method or self.learner or self.format == "arff"):
            raise AlstabError("--method, --learner and --format arff go with --training.")
