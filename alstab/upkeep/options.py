"""The options of `remove` and `export`."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated

from alstab import checks
from alstab.errors import AlstabError
from alstab.flags import Flag, repeatable
from alstab.options import Place
from alstab.queries.parameters import Datasets, Names

_EXPORT_FORMATS = ("parquet", "csv", "arff")
_FOLDER_HELP = "It gets a file for each view. A name that ends in .duckdb gets a whole copy."


@dataclass(frozen=True, kw_only=True)
class RemoveOptions:
    study: Annotated[str | None, Flag("--study", "NAME", "The study, with its results.")] = None
    datasets: Annotated[Names, repeatable("--dataset", "The dataset, with its results.")] = None
    models: Annotated[Names, repeatable("--model", "The model, with all its versions.")] = None
    methods: Annotated[
        Names, repeatable("--method", "A sampler, learner or classifier, from one study.")
    ] = None
    views: Annotated[Names, repeatable("--view", "A view of your own.")] = None
    dry_run: Annotated[bool, Flag("--dry-run", "", "Say what would go.")] = False


@dataclass(frozen=True)
class ExportOptions:
    folder: Annotated[Place, Flag("", "FOLDER", _FOLDER_HELP, Path)]
    _: KW_ONLY
    format: Annotated[str, Flag("--format", "", "The kind of file.", choices=_EXPORT_FORMATS)] = (
        "parquet"
    )
    views: Annotated[Names, repeatable("--view", "Only this view.")] = None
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
