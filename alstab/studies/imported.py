"""Trees that were grown elsewhere: measured on rows that the user brings, stored and compared."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection
from sklearn.tree import DecisionTreeClassifier

from alstab import limits
from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Attribute, Dataset
from alstab.data.frames import as_frame, encode_frame, named_frame, recode_frame
from alstab.data.options import checked_name
from alstab.data.values import sorted_values, value_text
from alstab.errors import AlstabError, AlstabWarning, listing
from alstab.estimators.tree_classifier import TreeClassifier
from alstab.kernels.predict import predict
from alstab.queries.parameters import check_epsilon
from alstab.storage.datasets import dataset_id, store_dataset
from alstab.storage.migrate import scratch_warehouse
from alstab.storage.results import Series, store_series, store_split
from alstab.storage.scores import score_finished_series
from alstab.storage.sql import Record, Rows, literal, scalar, select
from alstab.storage.store import Store
from alstab.storage.studies import Study, all_studies, remove_series, save_study
from alstab.studies.artifacts import Artifacts, Step, split_table, tree_tables
from alstab.studies.problem import Problem
from alstab.trees.formats import read_cart
from alstab.trees.portable import Portable, attribute_key, class_codes, reencode

_SUITE = "trees"  # keeps these rows out of the studies that take every dataset

KIND = "trees"
_CRITERION = "imported"  # one for all, since only methods under one criterion are ranked together


class FittedTree(NamedTuple):
    """A tree that was grown elsewhere, and the class that it gives each row of a table."""

    tree: Portable
    predicted: Array  # by the classifier itself, as indexes into `tree.classes`
    is_exact: bool  # it compares numbers in double precision


def import_trees(
    store: Store, trees: Any, X: Any, y: Any, dataset: str, method: str, study: str, replacing: bool
) -> Rows:
    """Measure one fitted tree or several on `X`, and store them as the runs of one method."""
    study, method = checked_name("study", study), checked_name("method", method)
    if not isinstance(trees, Sequence | Mapping):
        trees = [trees]
    measured = Import(trees, X, y, checked_name("dataset", dataset))
    with store.write(create=True) as connection:
        rows = measured.store(connection, study, method, replacing=replacing)
        score_finished_series(connection)
    return rows


def region_stability(tree: Any, other: Any, X: Any, epsilon: float = 0.0) -> float:
    """Return the share of the rows of `X` whose regions in two trees are equivalent.

    Each tree is a fitted C45Classifier or scikit-learn DecisionTreeClassifier. Two thresholds count
    as the same within `epsilon` percent of their column's range in `X`. A row that meets an unknown
    value on its path is left out, with a warning; if all are, the result is NaN.
    """
    tolerance = f", at_epsilon := {literal(check_epsilon(epsilon))}"
    result = _compare("region_stability", tree, other, X, tolerance)
    if result["left_out"]:
        warnings.warn(
            f"Left out {result['left_out']:,} of {result['left_out'] + result['compared']:,} rows, "
            "which meet an unknown value on their path.",
            AlstabWarning,
            stacklevel=2,
        )
    return math.nan if result["score"] is None else float(result["score"])


def agreement(tree: Any, other: Any, X: Any) -> float:
    """Return the share of the rows of `X` to which two trees give the same class."""
    return float(_compare("agreement", tree, other, X)["score"])


def _compare(macro: str, tree: Any, other: Any, X: Any, options: str = "") -> Record:
    pair = Import([tree, other], X, None, "X")
    with scratch_warehouse() as connection:
        a, b = pair.store(connection, "pair", "given", replacing=False).records
        call = f"from {macro}({a['tree_id']}, {b['tree_id']}{options})"
        return select(connection, call).records[0]


class Import:
    """Some trees as the runs of one method. Making one does the work; `store` only writes."""

    def __init__(
        self, trees: Sequence[Any] | Mapping[Any, Any], X: Any, y: Any, dataset: str
    ) -> None:
        if not trees:
            raise AlstabError("There are no trees to import. Pass a list of fitted classifiers.")
        classifiers = list(trees.values() if isinstance(trees, Mapping) else trees)
        self._labels = list(map(str, trees)) if isinstance(trees, Mapping) else []
        frame = _named_frame(X, classifiers)
        limits.check_shape("X", *frame.shape)
        fitted = [read_fitted(classifier, frame) for classifier in classifiers]
        self._problem = problem = _make_problem(frame, y, fitted, dataset)
        self._runs = []
        for source, predicted, is_exact in fitted:
            table = problem.table if is_exact else problem.table.in_single_precision()
            codes = class_codes(source, problem.classes)[predicted]
            step = Step(reencode(source, table), source.labelled, np.empty(0, np.intp), codes)
            self._runs.append(tree_tables(problem, problem.examples, [step]))

    def store(
        self, connection: DuckDBPyConnection, study: str, method: str, *, replacing: bool
    ) -> Rows:
        """Store the trees and their dataset, and return their rows of the view `trees`."""
        stored = all_studies(connection).get(study) or Study(study, KIND, ())
        if stored.kind != KIND:
            raise AlstabError(f"The study {study!r} is of the kind {stored.kind}. Choose another.")
        dataset = self._problem.dataset
        try:
            store_dataset(connection, dataset)
        except AlstabError:
            raise AlstabError(
                f"The warehouse already has a dataset {dataset.name!r} with other rows, values or "
                "classes. Pass another `dataset`, or remove that one."
            ) from None
        series = f"study_id = {stored.study_id} and method = {literal(method)}"
        series += f" and dataset_id = {dataset_id(connection, dataset.name)}"
        if not replacing and scalar(connection, f"select 1 from stored_series where {series}"):
            raise AlstabError(
                f"The study {study!r} already has trees of {method!r} on {dataset.name!r}. Pass "
                "another `method`, or replace=True."
            )
        remove_series(connection, series)
        series_id = store_measured(
            connection, stored, self._problem, method, _CRITERION, self._runs, self._labels
        )
        return select(
            connection,
            "from trees where tree_id in"
            f" (select tree_id from stored_trees where series_id = {series_id}) order by run",
        )


def store_measured(
    connection: DuckDBPyConnection,
    study: Study,
    problem: Problem,
    method: str,
    criterion: str,
    runs: Sequence[Artifacts],
    labels: Sequence[str] = (),
    *,
    has_labels: bool = True,
) -> int:
    """Store runs that were measured on all the problem's rows, and return their series' id."""
    methods = tuple(dict.fromkeys([*study.methods, method]))
    criteria = tuple(dict.fromkeys([*study.criteria, criterion]))
    study = replace(study, methods=methods, criteria=criteria, runs=max(study.runs, len(runs)))
    study_id = save_study(connection, study)
    owner = dataset_id(connection, problem.dataset.name)
    store_split(connection, study_id, owner, split_table(problem, problem.examples, has_labels))
    series = Series(owner, method, criterion, len(runs))
    return store_series(connection, study_id, series, runs, labels)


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
    wanted = list(getattr(classifier, "feature_names_in_", ()))
    if absent := [name for name in wanted if name not in frame]:
        raise AlstabError(f"X lacks columns that the tree was fitted on: {listing(absent)}.")
    if not wanted and frame.shape[1] != classifier.n_features_in_:
        raise AlstabError(
            f"X has {frame.shape[1]} columns, but the tree was fitted on "
            f"{classifier.n_features_in_}. Pass the same columns, in the same order."
        )
    columns = frame[wanted] if wanted else frame
    is_ours = isinstance(classifier, TreeClassifier)
    tree = classifier._portable() if is_ours else read_cart(classifier)
    named = [
        attribute._replace(name=str(name))
        for attribute, name in zip(tree.attributes, columns, strict=True)
    ]
    given = columns.set_axis(wanted or range(columns.shape[1]), axis=1)
    try:
        if is_ours:
            predicted = predict(classifier._tree, *classifier._code(given))
        else:
            predicted = classifier.predict_proba(given).argmax(axis=1)
    except ValueError as error:
        raise AlstabError(f"The tree cannot classify X: {error}") from None
    is_exact = is_ours and classifier._scheme.is_exact
    return FittedTree(replace(tree, attributes=named), predicted, is_exact)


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
    given = np.full(len(frame), None) if y is None else np.asarray(y, dtype=object).ravel()
    if len(given) != len(frame):
        raise AlstabError(
            f"X has {len(frame):,} rows and y has {len(given):,}. Give one label a row."
        )
    actual = [None if pd.isna(value) else value_text(value) for value in given]
    class_sets = {frozenset(one.tree.classes) for one in fitted}
    class_sets |= {frozenset(label for label in actual if label is not None)} - {frozenset()}
    _check_class_names(class_sets)
    classes = sorted_values(chain(*class_sets))
    codes = {label: code for code, label in enumerate(classes)}
    labels = np.array([UNLABELLED if label is None else codes[label] for label in actual], np.int32)
    dataset = Dataset(
        name=name,
        attributes=attributes,
        cells=recode_frame(frame[[attribute.name for attribute in attributes]], attributes),
        target=str(getattr(y, "name", None) or "class"),
        classes=classes,
        labels=labels,
        suites=(_SUITE,),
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
                f"{listing(sorted_values(own))} and another {listing(sorted_values(other))}. "
                "A member of a scikit-learn forest numbers them: first set "
                "`member.classes_ = forest.classes_`."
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
