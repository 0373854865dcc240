"""Makes a dataset of the rows `X` and `y` that a user gives with some trees."""

from collections.abc import Mapping, Sequence
from itertools import chain, permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alstab import limits
from alstab.data.dataset import UNLABELLED, Attribute, Dataset
from alstab.data.frames import as_frame, encode_frame, named_frame, recode_frame
from alstab.data.values import sorted_values, value_text
from alstab.errors import AlstabError, listing
from alstab.importing.reading import read_fitted
from alstab.trees.portable import Portable, attribute_key

SUITE = "trees"  # keeps these rows out of the studies that take every dataset


def given_dataset(X: Any, y: Any, trees: Sequence[Any], name: str) -> Dataset:
    """Return the rows as a dataset, with every class and value that a fitted tree knows."""
    classifiers = [one for one in trees if not isinstance(one, Mapping | Path)]
    frame = _named_frame(X, classifiers)
    limits.check_shape("X", *frame.shape)
    fitted = [read_fitted(classifier, list(frame.columns)) for classifier in classifiers]
    if absent := {name: 1 for tree in fitted for name, _ in tree.attributes if name not in frame}:
        raise AlstabError(f"X lacks columns that the tree was fitted on: {listing(absent)}.")
    if y is None and not fitted:
        raise AlstabError("These trees do not list their classes. Pass y, or a stored dataset.")
    attributes = _merge_attributes(frame, fitted)
    given = np.full(len(frame), None) if y is None else np.asarray(y, dtype=object).ravel()
    if len(given) != len(frame):
        raise AlstabError(
            f"X has {len(frame):,} rows and y has {len(given):,}. Give one label a row."
        )
    actual = [None if pd.isna(value) else value_text(value) for value in given]
    class_sets = {frozenset(one.classes) for one in fitted}
    class_sets |= {frozenset(label for label in actual if label is not None)} - {frozenset()}
    _check_class_names(class_sets)
    classes = sorted_values(chain(*class_sets))
    codes = {label: code for code, label in enumerate(classes)}
    labels = np.array([UNLABELLED if label is None else codes[label] for label in actual], np.int32)
    return Dataset(
        name=name,
        attributes=attributes,
        cells=recode_frame(frame[[attribute.name for attribute in attributes]], attributes),
        target=str(getattr(y, "name", None) or "class"),
        classes=classes,
        labels=labels,
        suites=(SUITE,),
        source="the rows given with some imported trees",
    )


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


def _check_class_names(class_sets: set[frozenset[str]]) -> None:
    """Refuse trees and labels that name the classes differently. Some may lack a rare class."""
    for own, other in permutations(sorted(class_sets, key=sorted), 2):
        are_indexes = own == {str(index) for index in range(len(own))}
        if own.isdisjoint(other) or (are_indexes and len(other) == len(own)):
            raise AlstabError(
                "The trees and y must name the classes alike, but one has "
                f"{listing(sorted_values(own))} and another {listing(sorted_values(other))}. "
                "A member of a scikit-learn forest numbers them: pass the forest itself, or first "
                "set `member.classes_ = forest.classes_`."
            )


def _merge_attributes(frame: pd.DataFrame, fitted: Sequence[Portable]) -> tuple[Attribute, ...]:
    """Return the frame's attributes, with every value that a tree knows.

    A column that a tree reads as another kind than the frame does is listed as both.
    """
    merged = {attribute_key(attribute): attribute for attribute in encode_frame(frame)[0]}
    for tree in fitted:
        used = tree.tested
        for place, attribute in enumerate(tree.attributes):
            known = merged.get(attribute_key(attribute), attribute if place in used else None)
            if known and attribute.values is None:
                merged[attribute_key(attribute)] = known
            elif known and attribute.values:
                values = dict.fromkeys([*(known.values or ()), *attribute.values])
                merged[attribute_key(attribute)] = known._replace(values=tuple(values))
    return tuple(merged.values())
