"""`export --training`: the rows that each tree of a series was grown on, for another program."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from duckdb import DuckDBPyConnection

from alstab.data.dataset import Attribute
from alstab.data.frames import cells_frame
from alstab.data.values import value_text
from alstab.errors import AlstabError, listing
from alstab.queries.parameters import SeriesFilter
from alstab.queries.selection import make_selection
from alstab.registry import KINDS
from alstab.storage.datasets import load_dataset
from alstab.storage.output_files import save_csv
from alstab.storage.sql import Record, select, statement
from alstab.studies.experiments import TreeExperiment
from alstab.tables import distinct
from alstab.upkeep.options import ExportOptions

# It writes a file at a path, and returns its number of rows.
Writer = Callable[[Path], int]


def training_files(connection: DuckDBPyConnection, options: ExportOptions) -> dict[str, Writer]:
    """Name a file for each tree, and a manifest that `import trees` takes."""
    wanted = SeriesFilter(
        study=options.study,
        datasets=options.datasets,
        methods=options.method,
        learner=options.learner,
    )
    selection = make_selection(connection, wanted, ["resample", "active"])
    study = selection.study
    listed = statement("training_samples", series=selection.series_condition())
    if not (trees := select(connection, listed).records):
        raise AlstabError(f"The study {study.name!r} has no finished runs of its own for that.")
    # A perturbation draws the same rows for every learner. A sampler does not.
    flags = {"dataset": "--dataset", "method": "--method"}
    if study.kind == "active":
        flags["criterion"] = "--learner"
    for key, flag in flags.items():
        if len(names := distinct(trees, key)) > 1:
            raise AlstabError(f"Say whose training rows to write, with {flag}: {listing(names)}.")
    trees = [tree for tree in trees if tree["criterion"] == trees[0]["criterion"]]

    kind, dataset = KINDS[study.kind], load_dataset(connection, trees[0]["dataset"])
    settings = kind.settings_type(**study.settings)
    experiment = kind.experiment_type(dataset, settings, study.seed or 0)
    assert isinstance(experiment, TreeExperiment)
    problem = experiment.problem
    attributes = [dataset.attributes[position] for position in problem.attributes]
    columns = [*attributes, Attribute(dataset.target, problem.classes)]
    cells = np.column_stack([problem.cells, problem.labels])

    def write_sample(tree: Record, path: Path) -> int:
        examples = connection.sql(statement("training_sample", **tree)).fetchnumpy()["example"]
        frame = cells_frame(cells[problem.examples.searchsorted(examples)], columns)
        if options.format == "parquet":
            frame.to_parquet(path, index=False)
        elif options.format == "csv":
            save_csv(path, [name for name, _ in columns], frame.itertuples(index=False))
        else:
            _write_arff(path, columns, frame.itertuples(index=False))
        return len(examples)

    files: dict[str, Writer] = {}
    keys, manifest = ["run", "iteration", "labelled", "split", "study", "dataset", "under"], []
    for tree, stem in zip(trees, _stems(trees), strict=True):
        files[f"{stem}.{options.format}"] = partial(write_sample, tree)
        manifest.append([f"{stem}.txt", *map(tree.get, keys)])
    return files | {"manifest.csv": partial(save_csv, columns=["file", *keys], rows=manifest)}


def _stems(trees: Sequence[Record]) -> list[str]:
    """Name each tree as in run-03, with its split and its iteration if those vary."""
    largest = {key: max(tree[key] for tree in trees) for key in ("split", "run", "iteration")}
    widths = {key: len(str(most)) for key, most in largest.items() if most > 1 or key == "run"}
    return ["-".join(f"{key}-{tree[key]:0{widths[key]}}" for key in widths) for tree in trees]


def _write_arff(
    path: Path, columns: Sequence[Attribute], rows: Iterable[Iterable[str | float]]
) -> None:
    """Write Weka's own format, which declares the values that a sample lacks too."""

    def quoted(text: str) -> str:
        return "'" + text.translate({92: r"\\", 39: r"\'", 10: r"\n", 13: r"\r"}) + "'"

    def cell(value: str | float) -> str:
        if isinstance(value, str):
            return quoted(value)
        return "?" if np.isnan(value) else value_text(value)

    with path.open("w", encoding="utf-8") as file:
        print("@relation training", file=file)
        for name, values in columns:
            kind = "numeric" if values is None else "{" + ",".join(map(quoted, values)) + "}"
            print("@attribute", quoted(name), kind, file=file)
        print("@data", file=file)
        for row in rows:
            print(",".join(map(cell, row)), file=file)
