"""Fitted classifiers, ours or scikit-learn's, as portable trees."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from alstab.data.dataset import Attribute
from alstab.data.frames import spelled
from alstab.errors import AlstabError, listing
from alstab.trees.coding import single
from alstab.trees.compiling import Array
from alstab.trees.estimators.tree_classifier import TreeClassifier
from alstab.trees.portable import Portable
from alstab.trees.predicting import predict


class Fitted(NamedTuple):
    tree: Portable
    predicted: Array  # by the classifier itself, as places in `tree.classes`


def read_fitted(classifier: Any, frame: pd.DataFrame) -> Fitted:
    """The tree, with its attributes named as the frame's columns, and its classes for the rows."""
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
    columns = _own_columns(classifier, frame)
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
    return Fitted(tree._replace(attributes=named), predicted)


def _own_columns(classifier: Any, frame: pd.DataFrame) -> pd.DataFrame:
    """By name if the tree has names, so that trees may be fitted on different columns."""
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


def read_cart(classifier: Any) -> Portable:
    """A fitted scikit-learn tree, on numeric attributes that have no names yet."""
    tree = classifier.tree_
    is_categorical = getattr(classifier, "is_categorical_", None)
    if is_categorical is not None and is_categorical[tree.feature[tree.feature >= 0]].any():
        raise AlstabError(
            "This tree splits a categorical column into sets of values, which alstab cannot store. "
            "Fit it without `categorical_features`, on `pandas.get_dummies(X)`."
        )
    fallbacks = np.zeros(tree.node_count, dtype=bool)
    for_unknown = np.where(tree.missing_go_to_left, tree.children_left, tree.children_right)
    fallbacks[for_unknown[for_unknown >= 0]] = True
    pairs = zip(tree.children_left.tolist(), tree.children_right.tolist(), strict=True)
    return Portable(
        attributes=[Attribute("")] * classifier.n_features_in_,
        classes=[spelled(name) for name in classifier.classes_],
        labelled=int(tree.n_node_samples[0]),
        children=[pair if pair[0] >= 0 else () for pair in pairs],
        tested=tree.feature,
        thresholds=_in_single_precision(tree.threshold),
        predicted=tree.value[:, 0].argmax(axis=1),
        class_weights=tree.value[:, 0] * tree.weighted_n_node_samples[:, None],
        fallbacks=fallbacks,
    )


def _in_single_precision(thresholds: Array) -> Array:
    """The shortest figures that part single-precision values just as these thresholds do."""
    nearest = single(thresholds)
    below = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    return below.astype(str).astype(np.float64)
