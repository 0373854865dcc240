"""Loads the papers' suites of datasets, from a folder or from OpenML.

recipes.csv gives each dataset's target, its positive classes in Dwyer & Holte (ECML 2007), its
identifier columns, and the counts that a true copy has.
"""

import csv
import os
import re
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path

import numpy as np

from alstab.data.dataset import Dataset
from alstab.data.load import LoadedData, load, load_table
from alstab.data.options import Loading, Reading, Texts, as_texts
from alstab.data.sources import open_source
from alstab.errors import AlstabError, listing, unknown_name

_SUITES = ("dwyer-holte", "ensembles")

_ALIASES = {"krkp": "kr-vs-kp"}
_ENDINGS = (".arff", ".arff.gz", ".csv", ".csv.gz", ".parquet", ".names")


@dataclass(frozen=True)
class SuiteRecipe:
    """How to load one dataset of a suite, and how to recognise a true copy."""

    name: str
    suite: str
    target: str
    positive: tuple[str, ...]
    drop: tuple[str, ...]
    shape: tuple[int, ...]  # rows and attributes, as stored
    complete_counts: tuple[int, ...]  # rows, attributes and positives after the 10% rule
    openml_id: str  # empty for a generated dataset
    openml_positive: tuple[str, ...]  # if OpenML's copy has other names for the classes
    openml_difference: str  # how OpenML's copy is known to differ from the paper's


def recipes(suite: str, only: Texts = ()) -> list[SuiteRecipe]:
    """Return the recipes of a suite, or of those of its datasets that `only` names."""
    if suite not in _SUITES:
        raise unknown_name("suite", suite, _SUITES)
    text = resources.files("alstab.data").joinpath("recipes.csv").read_text(encoding="utf-8")
    members = {
        row["name"]: _parse_recipe(row, suite)
        for row in csv.DictReader(text.splitlines())
        if suite in _split_list(row["suites"])
    }
    wanted = dict.fromkeys(_ALIASES.get(name, name) for name in as_texts(only))
    for name in wanted:
        if name not in members:
            raise unknown_name(f"{suite} dataset", name, members)
    return [members[name] for name in wanted or members]


def load_suite(
    suite: str,
    folder: str | os.PathLike[str] | None = None,
    only: Texts = (),
    timeout: float | None = None,
) -> list[LoadedData]:
    """Load a suite's datasets with all their rows. Without a folder they come from OpenML."""
    chosen = recipes(suite, only)
    files = {} if folder is None else _find_files(Path(folder).expanduser(), chosen)
    reading = Reading(timeout=timeout)
    return [_load_recipe(recipe, files.get(recipe.name), reading) for recipe in chosen]


def _split_list(cell: str) -> tuple[str, ...]:
    return tuple(cell.split("|")) if cell else ()


def _parse_recipe(row: dict[str, str], suite: str) -> SuiteRecipe:
    # The ensemble study uses every class and row.
    active = row if suite == "dwyer-holte" else dict.fromkeys(row, "")
    counts = (active[f"complete_{what}"] for what in ("rows", "attributes", "positives"))
    return SuiteRecipe(
        name=row["name"],
        suite=suite,
        target=row["target"],
        positive=_split_list(active["positive"]),
        drop=_split_list(row["drop"]),
        shape=(int(row["rows"]), int(row["attributes"])),
        complete_counts=tuple(int(count) for count in counts if count),
        openml_id=row["openml_id"],
        openml_positive=_split_list(active["openml_positive"]),
        openml_difference=row["openml_difference"],
    )


def _find_files(folder: Path, chosen: list[SuiteRecipe]) -> dict[str, Path]:
    if not folder.is_dir():
        raise AlstabError(f"There is no folder {folder}. Check --from.")
    files, missing = {}, []
    for name in (recipe.name for recipe in chosen if recipe.openml_id):
        paths = (folder / (name + ending) for ending in _ENDINGS)
        if path := next(filter(Path.is_file, paths), None):
            files[name] = path
        else:
            missing.append(f"{name}.arff")
    if missing:
        raise AlstabError(
            f"{folder} lacks {listing(missing)}. Check --from, or choose datasets with --only."
        )
    return files


def _load_recipe(recipe: SuiteRecipe, path: Path | None, reading: Reading) -> LoadedData:
    if not recipe.openml_id:
        loaded = load(recipe.name, Loading())
        return replace(loaded, dataset=replace(loaded.dataset, suites=(recipe.suite,)))
    try:
        table, origin = open_source(path or f"openml:{recipe.openml_id}", reading)
        # Copies spell column names in their own ways, and some have lost the identifier already.
        names = {_name_key(name): name for name in table.names}
        target = names.get(_name_key(recipe.target))
        drop = [names[key] for key in map(_name_key, recipe.drop) if key in names]
        loaded = load_table(table, origin, Loading(target, name=recipe.name, drop=drop))
    except AlstabError as error:
        raise AlstabError(f"{recipe.name}: {error}") from None
    classes = set(loaded.dataset.classes)
    is_recoded = recipe.openml_positive and not classes & set(recipe.positive)
    positive = recipe.openml_positive if is_recoded else recipe.positive
    if positive and not classes & set(positive):
        raise AlstabError(
            f"{table.source} is not the paper's {recipe.name}: it has no class "
            f"{listing(positive)}. Put a true copy in the folder that --from names."
        )
    positive = tuple(name for name in positive if name in classes)
    dataset = replace(loaded.dataset, positive=positive, suites=(recipe.suite,))
    differences = _differences(recipe, dataset)
    if path is None and recipe.openml_difference:
        differences.append(recipe.openml_difference)
    # The dataset is not examined, so that it keeps the paper's rows and columns.
    notes = list(table.notes)
    if differences:
        notes.append(f"{table.source} differs from the paper's copy: {'; '.join(differences)}.")
    return replace(loaded, dataset=dataset, notes=notes)


def _name_key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _differences(recipe: SuiteRecipe, dataset: Dataset) -> list[str]:
    """List the counts in which the dataset differs from the paper's copy."""
    counts = list(zip(("rows", "attributes"), dataset.cells.shape, recipe.shape, strict=True))
    if recipe.complete_counts and dataset.cells.shape == recipe.shape:
        rows, attributes = dataset.complete_cases()
        codes = [dataset.classes.index(name) for name in dataset.positive]
        found = (len(rows), len(attributes), int(np.isin(dataset.labels[rows], codes).sum()))
        kinds = (f"complete {what}" for what in ("rows", "attributes", "positive rows"))
        counts += zip(kinds, found, recipe.complete_counts, strict=True)
    return [f"it has {has:,} {what}, not {due:,}" for what, has, due in counts if has != due]
