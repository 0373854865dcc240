"""Loads the papers' suites of datasets, from a folder or from OpenML.

recipes.csv gives each dataset's target, its identifier columns and its shape. For Dwyer & Holte
(ECML 2007) it gives the positive classes, and the counts after their 10% rule. `openml_id` is empty
for a generated dataset. OpenML's copy may name the classes otherwise (`openml_positive`), or be
known to differ from the paper's (`openml_difference`). A | separates the items of a list.
"""

import csv
import os
import re
from dataclasses import replace
from importlib import resources
from pathlib import Path

from alstab.data.dataset import Dataset
from alstab.data.load import LoadedData, load, load_table
from alstab.data.options import Loading, Reading, Texts, as_texts
from alstab.data.sources import open_source
from alstab.errors import AlstabError, listing, unknown_name

_SUITES = ("dwyer-holte", "ensembles")
_ALIASES = {"krkp": "kr-vs-kp"}
_ENDINGS = (".arff", ".arff.gz", ".csv", ".csv.gz", ".parquet", ".names")

_Recipe = dict[str, str]  # a row of recipes.csv


def recipes(suite: str, only: Texts = ()) -> list[_Recipe]:
    """Return the recipes of a suite, or of those of its datasets that `only` names."""
    if suite not in _SUITES:
        raise unknown_name("suite", suite, _SUITES)
    text = resources.files("alstab.data").joinpath("recipes.csv").read_text(encoding="utf-8")
    rows = csv.DictReader(text.splitlines())
    members = {row["name"]: row for row in rows if suite in _split_list(row["suites"])}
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
    return [_load_recipe(suite, one, files.get(one["name"]), reading) for one in chosen]


def _split_list(cell: str) -> tuple[str, ...]:
    return tuple(cell.split("|")) if cell else ()


def _find_files(folder: Path, chosen: list[_Recipe]) -> dict[str, Path | None]:
    if not folder.is_dir():
        raise AlstabError(f"There is no folder {folder}. Check --from.")
    files = {}
    for name in (recipe["name"] for recipe in chosen if recipe["openml_id"]):
        paths = (folder / (name + ending) for ending in _ENDINGS)
        files[name] = next(filter(Path.is_file, paths), None)
    if missing := [f"{name}.arff" for name, path in files.items() if path is None]:
        raise AlstabError(
            f"{folder} lacks {listing(missing)}. Check --from, or choose datasets with --only."
        )
    return files


def _load_recipe(suite: str, recipe: _Recipe, path: Path | None, reading: Reading) -> LoadedData:
    name = recipe["name"]
    if not recipe["openml_id"]:
        loaded = load(name, Loading())
        return replace(loaded, dataset=replace(loaded.dataset, suites=(suite,)))
    try:
        table, origin = open_source(path or f"openml:{recipe['openml_id']}", reading)
        # Copies spell column names in their own ways, and some have lost the identifier already.
        names = {_name_key(one): one for one in table.names}
        target = names.get(_name_key(recipe["target"]))
        drop = [names[key] for key in map(_name_key, _split_list(recipe["drop"])) if key in names]
        loaded = load_table(table, origin, Loading(target, name=name, drop=drop))
    except AlstabError as error:
        raise AlstabError(f"{name}: {error}") from None
    classes, positive = set(loaded.dataset.classes), _split_list(recipe["positive"])
    if suite != "dwyer-holte":  # the ensemble study uses every class and row
        positive = ()
    elif not classes & set(positive):
        positive = _split_list(recipe["openml_positive"]) or positive
    if positive and not classes & set(positive):
        raise AlstabError(
            f"{table.source} is not the paper's {name}: it has no class {listing(positive)}. Put a "
            "true copy in the folder that --from names."
        )
    positive = tuple(one for one in positive if one in classes)
    dataset = replace(loaded.dataset, positive=positive, suites=(suite,))
    differences = _differences(recipe, dataset)
    if path is None and recipe["openml_difference"]:
        differences.append(recipe["openml_difference"])
    # The dataset is not examined, so that it keeps the paper's rows and columns.
    notes = list(table.notes)
    if differences:
        notes.append(f"{table.source} differs from the paper's copy: {'; '.join(differences)}.")
    return replace(loaded, dataset=dataset, notes=notes)


def _name_key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _differences(recipe: _Recipe, dataset: Dataset) -> list[str]:
    """List the counts in which the dataset differs from the paper's copy."""
    shape = int(recipe["rows"]), int(recipe["attributes"])
    counts = list(zip(("rows", "attributes"), dataset.cells.shape, shape, strict=True))
    if dataset.positive and dataset.cells.shape == shape:
        rows, attributes = dataset.complete_cases()
        positives = int(dataset.binary_labels()[rows].sum())
        counts += [
            ("complete rows", len(rows), int(recipe["complete_rows"])),
            ("complete attributes", len(attributes), int(recipe["complete_attributes"])),
            ("complete positive rows", positives, int(recipe["complete_positives"])),
        ]
    return [f"it has {has:,} {what}, not {due:,}" for what, has, due in counts if has != due]
