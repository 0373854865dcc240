"""Reads a fitted classifier, ours or scikit-learn's, as a portable tree."""

from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from alstab.arrays import Array
from alstab.errors import AlstabError, listing
from alstab.estimators.tree_classifier import TreeClassifier
from alstab.kernels.predicting import predict
from alstab.trees.portable import Portable
from alstab.trees.scikit import read_cart


class FittedTree(NamedTuple):
    """A tree that was grown elsewhere, and the class that it gives each row of a table."""

    tree: Portable
    predicted: Array  # by the classifier itself, as indexes into `tree.classes`
    is_exact: bool  # it compares numbers in double precision


def read_fitted(classifier: Any, frame: pd.DataFrame) -> FittedTree:
    """Read a tree, name its attributes as the frame's columns, and have it predict the frame."""
    if not isinstance(classifier, TreeClassifier | DecisionTreeClassifier):
        raise AlstabError(
            "Expected one of alstab's trees, such as a C45Classifier, or scikit-learn's "
            f"DecisionTreeClassifier, not a {type(classifier).__name__}. From a pipeline or an "
            "ensemble, pass the tree itself."
        )
    if not hasattr(classifier, "classes_"):
        raise AlstabError(f"This {type(classifier).__name__} is not fitted yet. Call its `fit`.")
    if getattr(classifier, "n_outputs_", 1) > 1:
        raise AlstabError("This tree predicts several targets. Fit one tree for each.")
    columns = _fitted_columns(classifier, frame)
    is_ours = isinstance(classifier, TreeClassifier)
    tree = classifier._portable() if is_ours else read_cart(classifier)
    named = [
        attribute._replace(name=str(name))
        for attribute, name in zip(tree.attributes, columns, strict=True)
    ]
    if hasattr(classifier, "feature_names_in_"):
        given = columns.set_axis(classifier.feature_names_in_, axis=1)
    else:
        given = columns.set_axis(range(columns.shape[1]), axis=1)
    try:
        if is_ours:
            predicted = predict(classifier._tree, *classifier._code(given))
        else:
            predicted = classifier.predict_proba(given).argmax(axis=1)
    except ValueError as error:
        raise AlstabError(f"The tree cannot classify X: {error}") from None
    is_exact = is_ours and classifier._scheme.is_exact
    return FittedTree(replace(tree, attributes=named), predicted, is_exact)


def _fitted_columns(classifier: Any, frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame's columns that the tree was fitted on: by name, if the tree has names."""
    wanted = list(getattr(classifier, "feature_names_in_", ()))
    if wanted:
        if absent := [name for name in wanted if name not in frame]:
            raise AlstabError(f"X lacks columns that the tree was fitted on: {listing(absent)}.")
        return frame[wanted]
    if frame.shape[1] != classifier.n_features_in_:
        raise AlstabError(
            f"X has {frame.shape[1]} columns, but the tree was fitted on "
            f"{classifier.n_features_in_}. Pass the same columns, in the same order."
        )
    return frame
