"""Arranges what a user gives into runs of trees: files, a manifest, lists, forests and searches."""

import copy
import glob
import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from alstab import checks
from alstab.data.load import side_table
from alstab.data.options import Source
from alstab.data.values import value_text
from alstab.errors import AlstabError, listing

_NODE_KEYS = {"class", "children", "attribute", "threshold"}  # a mapping with one is a tree
_MANIFEST_COLUMNS = ("file", "run", "iteration", "labelled", "split")
# `export --training` writes these too, which hold the same in every row.
_OPTION_COLUMNS = ("study", "dataset", "under")


class Run(NamedTuple):
    """The trees of one run, by iteration. Each is a Path, a dictionary or an estimator."""

    trees: list[Any]
    label: str = ""
    labelled: tuple[int, ...] = ()  # each tree's training rows, if more is known than it says
    split: int = 1


def runs_of(given: Any) -> list[Run]:
    """Return a run for each tree, or for each inner list. A mapping's keys label its runs."""
    given = _best_of(given)
    if isinstance(given, Mapping) and not given.keys() & _NODE_KEYS:
        return [Run(_iterations(one), str(label)) for label, one in given.items()]
    if hasattr(given, "estimators_"):
        return _forest_runs(given)
    listed = [given] if isinstance(given, os.PathLike) else checks.as_list(given)
    if not all(isinstance(one, str | os.PathLike) for one in listed):
        return [Run(_iterations(one)) for one in listed]
    paths = sorted((path for one in listed for path in _matching(one)), key=_natural_order)
    if twice := [path for path, count in Counter(map(Path.resolve, paths)).items() if count > 1]:
        raise AlstabError(f"{twice[0].name} is named twice, and would count as two runs.")
    have_own_stems = len({path.stem for path in paths}) == len(paths)
    return [Run([path], path.stem if have_own_stems else path.as_posix()) for path in paths]


def read_manifest(source: Source) -> tuple[list[Run], dict[str, str]]:
    """Return the runs that a table lists, and any options that it gives.

    Its files are named from the table's own folder. A folder stands for its manifest.csv.
    """
    folder, title = Path(), "The manifest"
    if isinstance(source, str | os.PathLike):
        source = Path(source, "manifest.csv") if Path(source).is_dir() else source
        folder, title = Path(source).expanduser().parent, str(source)
    table = side_table(source)
    table = table.rename_columns([name.lower() for name in table.column_names])
    if lacking := [name for name in ("file", "run") if name not in table.column_names]:
        raise AlstabError(
            f"{title} has no column {listing(lacking)}. It needs file and run, and iteration if a "
            "run has several trees."
        )
    rows = table.select([name for name in _MANIFEST_COLUMNS if name in table.column_names])
    by_run = defaultdict[tuple[int, str], dict[int, tuple[Path, int]]](dict)
    for row in rows.to_pylist():
        where = f"{title}, in the row of {row['file']}:"
        if blank := [name for name, cell in row.items() if cell is None or cell != cell]:
            raise AlstabError(f"{where} the {blank[0]} is empty. Fill it in.")
        texts = {name: value_text(cell) for name, cell in row.items()}
        for name in texts.keys() - {"file", "run"}:
            if not re.fullmatch("[0-9]{1,9}", texts[name]):
                raise AlstabError(
                    f"{where} the {name} must be a whole number, not {texts[name]!r}."
                )
        run = by_run[int(texts.get("split", 1)), texts["run"]]
        if (iteration := int(texts.get("iteration", 1))) in run:
            raise AlstabError(f"{where} run {texts['run']} already has a tree at that iteration.")
        run[iteration] = folder / texts["file"], int(texts.get("labelled", 0))
    every, runs = sorted({iteration for run in by_run.values() for iteration in run}), []
    for split, label in sorted(by_run, key=lambda key: (key[0], _natural_order(key[1]))):
        run = by_run[split, label]
        if gaps := [iteration for iteration in every[: len(run)] if iteration not in run]:
            raise AlstabError(
                f"{title} has no tree for iteration {gaps[0]} of run {label}. Add it."
            )
        paths, sizes = zip(*(run[iteration] for iteration in sorted(run)), strict=True)
        if absent := [path for path in paths if not path.is_file()]:
            raise AlstabError(f"{title} lists {absent[0]}, which is not there. Save its tree so.")
        runs.append(Run(list(paths), label, sizes, split))
    given = {name: table[name].unique() for name in _OPTION_COLUMNS if name in table.column_names}
    return runs, {
        name: value_text(cells[0].as_py())
        for name, cells in given.items()
        if len(cells) == 1 and cells[0].is_valid
    }


def _iterations(given: Any) -> list[Any]:
    trees = list(given) if isinstance(given, list | tuple) else [given]
    if not trees:
        raise AlstabError("One of the runs is an empty list. Give each run a tree.")
    return [Path(one) if isinstance(one, str | os.PathLike) else _best_of(one) for one in trees]


def _best_of(given: Any) -> Any:
    return getattr(given, "best_estimator_", given)


def _forest_runs(forest: Any) -> list[Run]:
    """Return a run for each of a forest's trees, named with the classes and columns that it saw."""
    from sklearn.base import is_classifier
    from sklearn.ensemble import BaseEnsemble

    if type(forest).__module__.startswith("alstab."):
        return [Run([tree]) for tree in forest.estimators_]
    if not isinstance(forest, BaseEnsemble) or getattr(forest, "n_outputs_", 1) > 1:
        raise AlstabError(
            f"The members of this {type(forest).__name__} do not each predict the classes. "
            "Give a forest, a bagging or AdaBoost of trees, or a list of the trees themselves."
        )
    members = list(np.ravel(np.array(forest.estimators_, dtype=object)))
    if not all(map(is_classifier, [forest, *members])):
        raise AlstabError(
            f"The trees of a {type(forest).__name__} predict numbers, and alstab takes only trees "
            "that predict classes."
        )
    all_columns = [np.arange(forest.n_features_in_)] * len(members)
    for place, subset in enumerate(getattr(forest, "estimators_features_", all_columns)):
        if not hasattr(members[place], "tree_"):
            continue
        member = members[place] = copy.copy(members[place])
        if not hasattr(forest, "estimator_errors_"):  # only AdaBoost's trees learn the labels
            member.classes_ = forest.classes_[member.classes_.astype(int)]
        if hasattr(forest, "feature_names_in_"):
            member.feature_names_in_ = forest.feature_names_in_[subset]
        elif list(subset) != list(range(forest.n_features_in_)):
            raise AlstabError("These trees saw different columns. Fit the forest on a DataFrame.")
    # A member counts only the distinct rows of its bootstrap, though it could draw on them all.
    samples = getattr(forest, "estimators_samples_", ())
    rows = max((int(drawn.max()) + 1 for drawn in samples), default=0)
    return [Run([member], labelled=(rows,)) for member in members]


def _matching(name: str | os.PathLike[str]) -> list[Path]:
    """Expand a pattern such as rpart-*.txt, which Python and Windows pass on as it is."""
    path = Path(name).expanduser()
    return [path] if path.exists() else [*map(Path, glob.glob(str(path)))] or [path]  # noqa: PTH207


def _natural_order(name: object) -> list[tuple[int, str]]:
    """A sort key that puts tree-2 before tree-10."""
    parts = re.findall("[0-9]{1,18}|[^0-9]+", str(name))
    return [(int(part), "") if part.isascii() and part.isdigit() else (-1, part) for part in parts]
