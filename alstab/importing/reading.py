"""Reads one tree onto a dataset's columns and classes: a file, a dictionary or an estimator."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from alstab.arrays import Array
from alstab.data.readers.grid import read_text
from alstab.errors import AlstabError, listing
from alstab.estimators.tree_classifier import TreeClassifier
from alstab.importing.printed import PrintedTree, read_printed
from alstab.models.estimator import Model
from alstab.models.version import ModelVersion, from_json
from alstab.trees.coding import LARGEST, to_float32
from alstab.trees.conditions import Threshold
from alstab.trees.formats import from_dict, on_attributes, one_hot_origins, read_cart
from alstab.trees.names import Names
from alstab.trees.portable import Portable, attribute_key, cells_for

_TRACE = 1e-6  # the weight of a leaf that no row reaches
_LONGEST_ROUND_FIGURE = 12  # characters
_ENOUGH_FOR_A_RANGE = 100  # rows
_MANY_BEYOND = 0.05  # of the training rows


class ForeignTree(NamedTuple):
    """A tree that was grown elsewhere. Its columns and classes have the dataset's names."""

    tree: Portable
    is_exact: bool = True  # it compares numbers in double precision
    predicted: Array | None = None  # (rows,) of its own classes, if `tree` alone cannot tell
    printed: PrintedTree | None = None


def read_tree(given: Any, names: Names, cells: Array, encoding: str | None) -> ForeignTree:
    """Read any one tree. `cells` are all the rows of the dataset that has these `names`."""
    if isinstance(given, Path):
        return _read_file(given, names, cells, encoding)
    if isinstance(given, Mapping):
        return _read_dictionary(given, names, cells)
    if isinstance(given, Model):
        return _read_model(given._version, names, cells)
    tree = read_fitted(given, [attribute.name for attribute in names.attributes])
    if isinstance(given, TreeClassifier):
        return ForeignTree(_renamed(tree, names), given._scheme.is_exact)
    origins = one_hot_origins(names.attributes)
    for place in tree.tested:
        if (name := tree.attributes[place].name) not in origins:
            names.column(name)
            raise AlstabError(
                f"The tree takes {name!r} for numbers, and the dataset has it as nominal. Fit the "
                "tree on `pandas.get_dummies(X)`."
            )
    listed = [origins.get(attribute.name, (0, -1)) for attribute in tree.attributes]
    return ForeignTree(_renamed(on_attributes(tree, listed, names.attributes), names), False)


def require_same_units(tree: Portable, names: Names, cells: Array, given: Any) -> None:
    """Refuse a tree that sent many of its training rows where no value of the dataset lies."""
    weights = np.asarray(tree.class_weights).sum(axis=1)
    ranges = {}
    for node, test in enumerate(tree.tests if len(cells) >= _ENOUGH_FOR_A_RANGE else ()):
        if not isinstance(test, Threshold) or abs(test.threshold) >= LARGEST:
            continue
        if (name := tree.attributes[test.attribute].name) not in ranges:
            column = cells[:, names.column(name)]
            ranges[name] = np.fmin.reduce(column), np.fmax.reduce(column)
        low, high = ranges[name]
        is_beyond = test.threshold < low or (test.threshold >= high and test.unknown != 1)
        beyond = weights[tree.children[node][int(test.threshold >= high)]]
        if is_beyond and (node == 0 or beyond > _MANY_BEYOND * weights[0]):
            raise AlstabError(
                f"{given if isinstance(given, Path) else 'A tree'} cuts {name!r} at "
                f"{test.threshold:g}, and the dataset's values run from {low:g} to {high:g}. Grow "
                "it on the same units, with no scaling. A date counts days since 1970."
            )


def read_fitted(classifier: Any, columns: Sequence[str]) -> Portable:
    """Read a fitted estimator. If it was fitted on an array, its columns are called `columns`."""
    if not isinstance(classifier, TreeClassifier | DecisionTreeClassifier):
        raise AlstabError(
            "Expected one of alstab's trees, such as a C45Classifier, scikit-learn's "
            f"DecisionTreeClassifier or nested dictionaries, not a {type(classifier).__name__}. "
            "Give a forest by itself. From a pipeline that scales nothing, pass the tree itself. "
            "Turn any other library's tree into nested dictionaries, as docs/trees.md shows."
        )
    if not hasattr(classifier, "classes_"):
        raise AlstabError(f"This {type(classifier).__name__} is not fitted yet. Call its `fit`.")
    if getattr(classifier, "n_outputs_", 1) > 1:
        raise AlstabError("This tree predicts several targets. Fit one tree for each.")
    columns = getattr(classifier, "feature_names_in_", columns)
    if len(columns) != classifier.n_features_in_:
        raise AlstabError(
            f"The table has {len(columns)} columns, but the tree was fitted on "
            f"{classifier.n_features_in_}. Fit it on a DataFrame, or on just these columns."
        )
    tree = (
        classifier._portable() if isinstance(classifier, TreeClassifier) else read_cart(classifier)
    )
    named = zip(tree.attributes, columns, strict=True)
    return replace(tree, attributes=[one._replace(name=str(name)) for one, name in named])


def _read_file(path: Path, names: Names, cells: Array, encoding: str | None) -> ForeignTree:
    if not path.is_file():
        cure = f" Name the files in it, as in {path / '*.txt'}." if path.is_dir() else ""
        raise AlstabError(f"There is no file {path}.{cure}")
    try:
        text = read_text(path, encoding, [])
    except AlstabError:  # whose advice is for tables
        raise AlstabError(
            f"{path} cannot be read as text. Save the printed tree, and not the fitted object, or "
            "name the file's --encoding."
        ) from None
    if not text.lstrip().startswith("{"):
        printed = read_printed(text, str(path), names, cells)
        return ForeignTree(printed.tree, True, printed.predicted, printed)
    try:
        document = json.loads(text, object_pairs_hook=_each_key_once)
        if "written_by" in document:
            return _read_model(from_json(text, "It"), names, cells)
        return _read_dictionary(document, names, cells)
    except json.JSONDecodeError as error:
        raise AlstabError(
            f"{path}, line {error.lineno}: This JSON is damaged or cut off ({error.msg})."
        ) from None
    except RecursionError:
        raise AlstabError(f"{path} is nested too deeply for JSON. Pass it from Python.") from None
    except ValueError as error:
        raise AlstabError(f"{path}: {error}") from None


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise AlstabError(f"A node has the key {key!r} twice. Leave one out.")
    return found


def _read_dictionary(root: Mapping[str, Any], names: Names, cells: Array) -> ForeignTree:
    tree = from_dict(root, names.attributes, names.classes)
    if tree.class_weights is None:  # a row with no branch is then spread as the other rows are
        reached = np.bincount(tree.stops(cells), minlength=len(tree.tests))
        tree = replace(tree.with_leaf_weights(reached + _TRACE), labelled=0)
    # Figures such as 0.699999988079071 are in single precision, and must take in 0.7.
    cuts = [test.threshold for test in tree.tests if isinstance(test, Threshold)]
    has_long_figure = any(len(repr(cut)) > _LONGEST_ROUND_FIGURE and cut % 1 for cut in cuts)
    return ForeignTree(tree, not (has_long_figure and to_float32(np.array(cuts)).tolist() == cuts))


def _read_model(version: ModelVersion, names: Names, cells: Array) -> ForeignTree:
    tree = _renamed(replace(version.tree, predicted=version.decided), names)
    own_cells = cells_for(tree, names.attributes, cells, keep_unseen=True)
    return ForeignTree(tree, True, version.score(own_cells).predicted)


def _renamed(tree: Portable, names: Names) -> Portable:
    """Spell a tree's classes as the dataset does, and check that it has the tested columns."""
    kinds = set(map(attribute_key, names.attributes))
    for place in tree.tested:
        if attribute_key(tree.attributes[place]) not in kinds:
            names.column(name := tree.attributes[place].name)
            raise AlstabError(
                f"The tree and the dataset differ on whether {name!r} is nominal. Fit the tree on "
                "the same kinds of column, or add the dataset with --nominal."
            )
    if unknown := [name for name in tree.classes if names.find_class(name) is None]:
        raise AlstabError(
            f"The tree has the classes {listing(unknown)}, and the dataset "
            f"{listing(names.classes)}. Fit it on the same labels, or if it is a forest's, give "
            "the forest itself."
        )
    return replace(tree, classes=[names.classes[names.class_code(name)] for name in tree.classes])
