"""Detects groups or times that no flag names, and that would make a table's figures optimistic.

A column that looks like a group or a time is tested by a quick cross-validation. It counts if folds
that respect it give a clearly higher error than folds that ignore it.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.dates import numbers_to_days
from alstab.data.parser import ColumnParser
from alstab.data.splitter import INDEPENDENT, ByGroup, ByTime, Splitter, intraclass_correlation
from alstab.data.table import TEXT, RawColumn, matches, name_words
from alstab.errors import AlstabError
from alstab.text import told_apart

_GROUP_NAME = re.compile(
    r"(.* )?(id|key|code|no|nr|serial|group|patient|subject|person|participant|worker|employee|"
    r"user|customer|client|account|student|household|family|firm|company|school|hospital|site|"
    r"store|machine|device|sensor|engine|unit|lot|batch|wafer|run|session|case|animal|speaker)"
    r"( name| number| num)?"
)
_TIME_WORD = r"(time|timestamp|date|day|week|month|quarter|year|period|wave|cycle)"
# With any other word, as in "idle time", it is more often a length of time.
_TIME_NAME = re.compile(rf"{_TIME_WORD}( {_TIME_WORD}| no| nr| number| index| step| of \w+)*")
_MIN_ROWS, _MAX_ROWS, _MAX_FEATURES = 30, 5000, 200
_MIN_NAMED_GROUPS, _MIN_GROUPS = 5, 20
_MAX_SUSPECTS, _FOLDS, _REPEATS = 3, 5, 5
_MIN_DESIGN_EFFECT = 1.3
_MIN_RISE, _STANDARD_ERRORS = 0.02, 2.5


class _Suspect(NamedTuple):
    """A column that may hold groups or times, with the splitter that would respect it."""

    column: str | None  # None for runs of neighbouring rows
    splitter: ByGroup
    # A column that is named like a group, or a time by which the file is sorted. Any other date
    # may be an ordinary predictor, and any other group a mere likeness, so they need more proof.
    is_evident: bool = False
    design_effect: float = 0.0


def require_independent(dataset: Dataset, parser: ColumnParser, by: str | None = None) -> None:
    """Raise AlstabError if the dataset's rows seem to depend on each other.

    `parser` has a table of the same rows, with every column. `by` names a column of batches that
    are to be compared, and so are expected to differ.
    """
    rows = np.flatnonzero(dataset.labels != UNLABELLED)
    if len(rows) < _MIN_ROWS:
        return
    labelled = dataset.take(rows)
    labels = labelled.binary_labels()
    found = sorted(_suspects(dataset, parser, rows, labels), key=lambda one: -one.design_effect)
    groups = [one for one in found if one.splitter.times is None and one.column != by]
    times = [one for one in found if one.splitter.times is not None]
    others = [] if by else [*times[:_MAX_SUSPECTS], *_run_suspects(labels)]
    for suspect in groups[:_MAX_SUSPECTS] + others:
        if rise := _compare_folds(labelled, labels, suspect):
            raise AlstabError(_explain(parser.table.source, suspect, rise))


def _explain(source: str, suspect: _Suspect, rise: str) -> str:
    column = suspect.column
    if column is None:
        return (
            f"Neighbouring rows of {source} seem to belong together, so the figures would be too "
            f"good: for new stretches of the file, {rise}. Name a column that tells the groups "
            "apart with --group, or one that gives the rows' order with --time; add one if there "
            "is none. If the rows are independent all the same, pass --independent."
        )
    if suspect.splitter.times is None:
        return (
            f"The rows of {source} with one {column!r} seem to belong together, so the figures "
            f"would be too good: for a new {column!r}, {rise}. Pass --group {column!r}, or "
            f"--independent if new rows will have the same values of {column!r} as these."
        )
    return (
        f"The rows of {source} seem to change with {column!r}, so the figures would be too good: "
        f"for later rows, {rise}. Pass --time {column!r}, or --independent if new rows will be "
        "from the same stretch of time as these."
    )


def _suspects(
    dataset: Dataset, parser: ColumnParser, rows: Array, labels: Array
) -> Iterator[_Suspect]:
    """Yield the time columns, and the group columns whose rows share a class more than by chance.

    `rows` are the positions of the labelled rows, and `labels` are their labels.
    """
    for column in parser.table.columns:
        if column.name == dataset.target or column.raw.null_count > len(dataset) / 10:
            continue
        by_time = _time_splitter(dataset, parser, column, rows)
        if splitter := by_time or _group_splitter(dataset, column, rows):
            sizes = np.bincount(splitter.clusters)
            mean_neighbours = sizes @ (sizes - 1) / sizes.sum()
            effect = 1 + mean_neighbours * intraclass_correlation(splitter.clusters, labels)
            if splitter.times is not None:
                steps = np.diff(splitter.times)
                is_sorted = min((steps < 0).mean(), (steps > 0).mean()) < 0.25  # either way
                yield _Suspect(column.name, splitter, is_sorted, effect)
            elif effect >= _MIN_DESIGN_EFFECT:
                yield _Suspect(column.name, splitter, _is_named_like_group(dataset, column), effect)


def _is_named_like_group(dataset: Dataset, column: RawColumn) -> bool:
    """Return whether the name is one for a group. A column that was left out counts too."""
    is_left_out = all(name != column.name for name, _ in dataset.attributes)
    return is_left_out or bool(_GROUP_NAME.fullmatch(name_words(column.name)))


def _time_splitter(
    dataset: Dataset, parser: ColumnParser, column: RawColumn, rows: Array
) -> ByGroup | None:
    """Return a splitter by the column if it looks like a time, or else None."""
    names, times = [name for name, _ in dataset.attributes], None
    if column.name not in names:
        with suppress(AlstabError):
            times = parser.infer_times(column).cells[rows]
            is_date = parser.formats[column.name]["kind"] == "date"
    elif dataset.attributes[place := names.index(column.name)].values is None:
        times, is_date = dataset.cells[rows, place], column.name in dataset.dates
    if times is None or len(np.unique(known := times[np.isfinite(times)])) < 2:
        return None
    words = name_words(column.name)
    if re.search(r"\b(birth\w*|born|dob)\b", words):
        return None
    is_rising = (np.diff(known) >= 0).mean() > 0.75 and _TIME_NAME.fullmatch(words)
    may_be_date = known.min() > 1e7 or re.search(_TIME_WORD, words)
    if not (is_date or is_rising or (may_be_date and numbers_to_days(known) is not None)):
        return None
    return ByTime(np.where(np.isfinite(times), times, known.min()))


def _group_splitter(dataset: Dataset, column: RawColumn, rows: Array) -> ByGroup | None:
    """Return a splitter by the column if it looks like a group, or else None.

    It must be named like one, be nominal, have its rows in runs, or determine other columns.
    """
    encoded = column.raw.take(rows).dictionary_encode(null_encoding="encode")
    clusters, count = encoded.indices.to_numpy(), len(encoded.dictionary)
    attributes, is_named = dict(dataset.attributes), _is_named_like_group(dataset, column)
    if not (_MIN_NAMED_GROUPS if is_named else _MIN_GROUPS) <= count <= len(clusters) / 1.5:
        return None
    if np.bincount(clusters).max() > max(len(clusters) / 10, 3 * len(clusters) / count):
        return None
    is_in_runs = np.count_nonzero(np.diff(clusters)) < 1.2 * count
    is_whole = not matches(encoded.dictionary[:100].cast(TEXT), r"\.").any()
    if is_named or attributes[column.name] is not None:
        return ByGroup(clusters)
    if is_whole and (is_in_runs or _determines_other_columns(clusters, dataset.cells, rows)):
        return ByGroup(clusters)
    return None


def _determines_other_columns(clusters: Array, cells: Array, rows: Array) -> bool:
    """Return whether two other columns are constant within each cluster, and vary between them."""
    one_row = np.zeros(clusters.max() + 1, dtype=np.intp)
    one_row[clusters] = rows
    some = cells[rows[:_MAX_ROWS]]
    is_fixed = (some == cells[one_row[clusters[:_MAX_ROWS]]]).all(axis=0)
    return bool((is_fixed & (some != some[0]).any(axis=0)).sum() > 2)


def _run_suspects(labels: Array) -> Iterator[_Suspect]:
    """Yield stretches of the file as groups, if the labels come in runs but are not just sorted."""
    shares = np.bincount(labels) / len(labels)
    count = int(np.count_nonzero(np.diff(labels))) + 1
    if not 4 * np.count_nonzero(shares) <= count <= (1 - shares @ shares) * len(labels) / 2:
        return
    length = min(4 * len(labels) // count, len(labels) // _MIN_GROUPS)
    yield _Suspect(None, ByGroup(np.arange(len(labels)) // max(length, 2)))


def _compare_folds(dataset: Dataset, labels: Array, suspect: _Suspect) -> str | None:
    """Say how the error rises with folds that respect the suspect, unless by chance."""
    rng, count, splitter = np.random.default_rng(0), len(labels), suspect.splitter
    rows = np.arange(count)
    if count > _MAX_ROWS:  # sample small groups whole, or else a part of each large one
        size = max(_MAX_ROWS, 100 * count // (splitter.clusters.max() + 1))
        rows = np.sort(rng.permutation(splitter.nested_samples(count, [size], rng)[0])[:_MAX_ROWS])
    respecting, labels = splitter.take(rows), labels[rows]
    clusters, times = np.asarray(respecting.clusters), respecting.times
    is_other = np.array([name != suspect.column for name, _ in dataset.attributes])
    if not is_other.any():
        return None
    # Ranks, with unknown last: scikit-learn's trees use float32, and take no infinity.
    ranks = np.column_stack([np.unique(c, return_inverse=True)[1] for c in dataset.cells[rows].T])
    is_other |= times is not None and not suspect.is_evident
    respected, ignored = _out_of_fold_errors(ranks[:, is_other], labels, respecting, rng), []
    for _ in range(_REPEATS):  # most suspects are cleared by the first
        # Folds that go forward in time train on fewer rows, so the comparison must do the same.
        ignoring = INDEPENDENT if times is None else ByTime(rng.permutation(times))
        ignored.append(_out_of_fold_errors(ranks, labels, ignoring, rng))
        rise = _significant_rise(np.array(ignored), respected, labels, clusters, suspect.is_evident)
        if rise is None:
            break
    return rise


def _significant_rise(
    ignored: Array, respected: Array, labels: Array, clusters: Array, is_evident: bool
) -> str | None:
    """Describe the rise in the error or the balanced error, if it is large and significant.

    `ignored` is (repeats, rows) and `respected` is (rows,), both from `_out_of_fold_errors`.
    """
    sizes = np.bincount(labels)
    for name, weights in (("error", np.ones(len(labels))), ("balanced error", 1 / sizes[labels])):
        by_repeat, honest = (
            np.nan_to_num(one) @ weights / (~np.isnan(one) @ weights)
            for one in (ignored, respected)
        )
        optimistic = by_repeat.mean()
        residuals = np.nan_to_num(respected - honest)
        residuals -= np.nan_to_num(ignored - optimistic).mean(axis=0)
        sampling_error = np.linalg.norm(np.bincount(clusters, residuals * weights)) / weights.sum()
        guess = 1 - np.bincount(labels, weights).max() / weights.sum()
        # Without other evidence, the error must double, or lose a third of its gain on a guess.
        least = 0 if is_evident else min(optimistic, (guess - optimistic) / 3)
        standard_error = np.hypot(sampling_error, by_repeat.std())
        if honest - optimistic > max(_MIN_RISE, least, _STANDARD_ERRORS * standard_error):
            before, after = told_apart(float(optimistic), float(honest))
            return f"a quick trial's {name} rose from {before} to {after}"
    return None


def _out_of_fold_errors(
    cells: Array, labels: Array, splitter: Splitter, rng: np.random.Generator
) -> Array:
    """Return (rows,) of 1 for a wrong prediction, 0 for a right one, and NaN for none."""
    from sklearn.tree import DecisionTreeClassifier  # slow to import, and seldom needed

    tried = min(cells.shape[1], _MAX_FEATURES)
    tree = DecisionTreeClassifier(
        criterion="entropy", min_samples_leaf=2, max_features=tried, random_state=0
    )
    folds = splitter.folds(labels, int(min(_FOLDS, splitter.max_folds())), rng)
    errors = np.full(len(folds), np.nan)
    for is_held_out in (folds == fold for fold in np.unique(folds[folds >= 0])):
        if (rows := splitter.train_mask(is_held_out)).any():
            predicted = tree.fit(cells[rows], labels[rows]).predict(cells[is_held_out])
            errors[is_held_out] = predicted != labels[is_held_out]
    return errors
