"""`export --training`: the rows that each tree of a series was grown on, for another program."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from duckdb import DuckDBPyConnection

from alstab.arrays import Array
from alstab.data.dataset import Attribute
from alstab.data.frames import cells_frame
from alstab.data.values import value_text
from alstab.errors import AlstabError, listing
from alstab.queries.parameters import SeriesFilter
from alstab.queries.selection import make_selection
from alstab.registry import KINDS
from alstab.storage.datasets import load_dataset
from alstab.storage.output_files import write_csv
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
    for key, flag in (
        flags | ({"criterion": "--learner"} if study.kind == "active" else {})
    ).items():
        if len(names := distinct(trees, key)) > 1:
            raise AlstabError(f"Say whose training rows to write, with {flag}: {listing(names)}.")
    trees = [tree for tree in trees if tree["criterion"] == trees[0]["criterion"]]

    kind, dataset = KINDS[study.kind], load_dataset(connection, trees[0]["dataset"])
    experiment = kind.experiment_type(
        dataset, kind.settings_type(**study.settings), study.seed or 0
    )
    assert isinstance(experiment, TreeExperiment)
    problem = experiment.problem
    attributes = [dataset.attributes[position] for position in problem.attributes]
    columns = [*attributes, Attribute(dataset.target, problem.classes)]
    cells = np.column_stack([problem.cells, problem.labels])
    write = {"csv": _write_csv, "arff": _write_arff, "parquet": _write_parquet}[options.format]

    def write_sample(tree: Record, path: Path) -> int:
        examples = connection.sql(statement("training_sample", **tree)).fetchnumpy()["example"]
        write(path, columns, cells[problem.examples.searchsorted(examples)])
        return len(examples)

    stems = _stems(trees)
    files: dict[str, Writer] = {
        f"{stem}.{options.format}": partial(write_sample, tree)
        for tree, stem in zip(trees, stems, strict=True)
    }
    return files | {"manifest.csv": partial(_write_manifest, trees, stems)}


def _stems(trees: Sequence[Record]) -> list[str]:
    """Name each tree as in run-03, with its split and its iteration if those vary."""
    largest = {key: max(tree[key] for tree in trees) for key in ("split", "run", "iteration")}
    widths = {key: len(str(most)) for key, most in largest.items() if most > 1 or key == "run"}
    return ["-".join(f"{key}-{tree[key]:0{widths[key]}}" for key in widths) for tree in trees]


def _write_manifest(trees: Sequence[Record], stems: Sequence[str], path: Path) -> int:
    keys = ["run", "iteration", "labelled", "split", "study", "dataset", "under"]
    rows = ([f"{stem}.txt", *map(tree.get, keys)] for tree, stem in zip(trees, stems, strict=True))
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, ["file", *keys], rows)
    return len(trees)


def _write_parquet(path: Path, columns: Sequence[Attribute], cells: Array) -> None:
    cells_frame(cells, columns).to_parquet(path, index=False)


def _write_csv(path: Path, columns: Sequence[Attribute], cells: Array) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = cells_frame(cells, columns).itertuples(index=False)
        write_csv(file, [name for name, _ in columns], rows)


def _write_arff(path: Path, columns: Sequence[Attribute], cells: Array) -> None:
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
        for row in cells_frame(cells, columns).itertuples(index=False):
            print(",".join(map(cell, row)), file=file)
