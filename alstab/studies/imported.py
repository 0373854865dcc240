"""Trees that were grown elsewhere, measured on rows that the user brings."""

from collections.abc import Sequence
from itertools import chain, permutations
from typing import Any

import numpy as np
import pandas as pd

from alstab import limits
from alstab.data.dataset import UNLABELLED, Attribute, Dataset
from alstab.data.frames import as_frame, encode_frame, in_order, named_frame, recode_frame, spelled
from alstab.errors import AlstabError, listing
from alstab.estimators.fitted import FittedTree, read_fitted
from alstab.studies.artifacts import Artifacts, imported_step, tree_tables
from alstab.studies.problem import Problem
from alstab.trees.portable import attribute_key

SUITE = "trees"  # keeps these rows out of the studies that take every dataset


def measure(
    classifiers: Sequence[Any], X: Any, y: Any, name: str
) -> tuple[Problem, list[Artifacts]]:
    """Return `X` and `y` as a problem, and the tables of each tree on it, as a run of its own."""
    frame = _named_frame(X, classifiers)
    limits.check_shape("X", *frame.shape)
    fitted = [read_fitted(classifier, frame) for classifier in classifiers]
    problem = _make_problem(frame, y, fitted, name)
    return problem, [
        tree_tables(problem, problem.examples, [imported_step(*one, problem)]) for one in fitted
    ]


def _named_frame(X: Any, classifiers: Sequence[Any]) -> pd.DataFrame:
    """Return `X` as a DataFrame. Columns without names take those that a tree was fitted on."""
    try:
        frame = as_frame(X)
    except ValueError as error:
        raise AlstabError(f"X must be a table of rows and columns: {error}") from None
    if frame.columns.has_duplicates:
        raise AlstabError("X has two columns of one name. Give each its own.")
    if named_frame(X) is not None and all(isinstance(name, str) for name in frame):
        return frame
    fitted_on = (list(getattr(one, "feature_names_in_", ())) for one in classifiers)
    numbered = [f"x{number}" for number in range(frame.shape[1])]
    names = next((names for names in fitted_on if len(names) == len(numbered)), numbered)
    return frame.set_axis(names, axis=1)


def _make_problem(frame: pd.DataFrame, y: Any, fitted: Sequence[FittedTree], name: str) -> Problem:
    attributes = _merge_attributes(frame, fitted)
    actual = _label_names(y, len(frame))
    class_sets = {frozenset(one.tree.classes) for one in fitted}
    class_sets |= {frozenset(label for label in actual if label is not None)} - {frozenset()}
    _check_class_names(class_sets)
    classes = in_order(chain(*class_sets))
    codes = {label: code for code, label in enumerate(classes)}
    labels = np.array([UNLABELLED if label is None else codes[label] for label in actual], np.int32)
    dataset = Dataset(
        name=name,
        attributes=attributes,
        cells=recode_frame(frame[[attribute.name for attribute in attributes]], attributes),
        target=str(getattr(y, "name", None) or "class"),
        classes=classes,
        labels=labels,
        suites=(SUITE,),
        source="the rows given with some imported trees",
    )
    return Problem(dataset, np.arange(len(frame)), np.arange(len(attributes)), classes, labels)


def _check_class_names(class_sets: set[frozenset[str]]) -> None:
    """Refuse trees and labels that name the classes differently. Some may lack a rare class."""
    for own, other in permutations(sorted(class_sets, key=sorted), 2):
        are_indexes = own == {str(index) for index in range(len(own))}
        if own.isdisjoint(other) or (are_indexes and len(other) == len(own)):
            raise AlstabError(
                "The trees and y must name the classes alike, but one has "
                f"{listing(in_order(own))} and another {listing(in_order(other))}. A member of a "
                "scikit-learn forest numbers them: first set `member.classes_ = forest.classes_`."
            )


def _merge_attributes(frame: pd.DataFrame, fitted: Sequence[FittedTree]) -> tuple[Attribute, ...]:
    """Return the frame's attributes, with every value that a tree knows.

    A column that a tree reads as another kind than the frame does is listed as both.
    """
    merged = {attribute_key(attribute): attribute for attribute in encode_frame(frame)[0]}
    for tree, *_ in fitted:
        used = tree.tested
        for place, attribute in enumerate(tree.attributes):
            known = merged.get(attribute_key(attribute), attribute if place in used else None)
            if known and attribute.values is None:
                merged[attribute_key(attribute)] = known
            elif known and attribute.values:
                values = dict.fromkeys([*(known.values or ()), *attribute.values])
                merged[attribute_key(attribute)] = known._replace(values=tuple(values))
    return tuple(merged.values())


def _label_names(y: Any, count: int) -> list[str | None]:
    if y is None:
        return [None] * count
    values = np.asarray(y, dtype=object).ravel()
    if len(values) != count:
        raise AlstabError(f"X has {count:,} rows and y has {len(values):,}. Give one label a row.")
    return [None if pd.isna(value) else spelled(value) for value in values]
