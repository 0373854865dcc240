"""Finds groups or times that no flag names, and that would make a table's figures too good.

A column that only looks like a group or a time is put to a quick trial. It counts if folds by it
give a clearly higher error than folds that ignore it.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.data.columns.dates import as_days
from alstab.data.columns.inferring import Interpreter
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.loading import read_times
from alstab.data.splitter import INDEPENDENT, ByGroup, ByTime, Splitter, correlation
from alstab.data.table import Column, words_in
from alstab.errors import AlstabError
from alstab.shares import told_apart

_GROUP_NAME = re.compile(
    r"(.* )?(id|key|code|no|nr|serial|group|patient|subject|person|participant|worker|employee|"
    r"user|customer|client|account|student|household|family|firm|company|school|hospital|site|"
    r"store|machine|device|sensor|engine|unit|lot|batch|wafer|run|session|case|animal|speaker)"
    r"( name| number| num)?"
)
_TIME_WORD = r"(time|timestamp|date|day|week|month|quarter|year|period|wave|cycle)"
# With any other word, as in "idle time", it is more often a length of time.
_TIME_NAME = re.compile(rf"{_TIME_WORD}( {_TIME_WORD}| no| nr| number| index| step| of \w+)*")
_FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS = 30, 5000, 200
_FEWEST_NAMED_GROUPS, _FEWEST_GROUPS = 5, 20
_MOST_TRIALS, _FOLDS, _REPEATS = 3, 5, 5
_LEAST_EFFECT = 1.3
_LEAST_RISE, _STANDARD_ERRORS = 0.02, 2.5


class _Suspect(NamedTuple):
    role: Literal["group", "time"]
    column: str | None  # None for runs of neighbouring rows
    splitter: ByGroup
    # A group by its name, or the time in whose order the file is. Any other date may be a cause
    # like any number, and any other group a mere likeness.
    is_evident: bool = False
    effect: float = 0.0


def require_independent(dataset: Dataset, interpreter: Interpreter, by: str | None = None) -> None:
    """Raise AlstabError if the rows are not. `interpreter` has the same rows, with every column.

    `by` is a column of batches that are to be compared, and so are expected to differ.
    """
    rows = np.flatnonzero(dataset.labels != UNLABELLED)
    if len(rows) < _FEWEST_ROWS:
        return
    labelled = dataset.take(rows)
    labels = labelled.two_sided_labels()
    found = sorted(_suspects(dataset, interpreter, rows, labels), key=lambda one: -one.effect)
    groups, times = ([one for one in found if one.role == role] for role in ("group", "time"))
    tried = [one for one in groups if one.column != by][:_MOST_TRIALS]
    for suspect in tried if by else (*tried, *times[:_MOST_TRIALS], *_runs(labels)):
        if rise := _trial(labelled, labels, suspect):
            raise AlstabError(_explained(interpreter.table.source, suspect, rise))


def _explained(source: str, suspect: _Suspect, rise: str) -> str:
    role, column = suspect[:2]
    if column is None:
        return (
            f"Neighbouring rows of {source} seem to belong together, so the figures would be too "
            f"good: for new stretches of the file, {rise}. Name a column that tells the groups "
            "apart with --group, or one that gives the rows' order with --time; add one if there "
            "is none. If the rows are independent all the same, pass --independent."
        )
    if role == "group":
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
    dataset: Dataset, interpreter: Interpreter, rows: Array, labels: Array
) -> Iterator[_Suspect]:
    """Times, and groups whose rows share their class more than chance would have."""
    for column in interpreter.table.columns:
        if column.name == dataset.target or column.texts.null_count > len(dataset) / 10:
            continue
        splitter = _by_time(dataset, interpreter, column, rows) or _by_group(dataset, column, rows)
        if splitter is not None:
            sizes = np.bincount(splitter.units)
            others = sizes @ (sizes - 1) / sizes.sum()
            effect = 1 + others * correlation(splitter.units, labels)
            if splitter.times is not None:
                yield _Suspect("time", column.name, splitter, _is_sorted(splitter.times), effect)
            elif effect >= _LEAST_EFFECT:
                yield _Suspect("group", column.name, splitter, _is_named(dataset, column), effect)


def _is_sorted(times: Array) -> bool:
    """Mostly, and either way round."""
    steps = np.diff(times)
    return bool(min((steps < 0).mean(), (steps > 0).mean()) < 0.25)


def _is_named(dataset: Dataset, column: Column) -> bool:
    """Like a group. One that was left out is taken for one too."""
    is_left_out = all(name != column.name for name, _ in dataset.attributes)
    return is_left_out or bool(_GROUP_NAME.fullmatch(words_in(column.name)))


def _by_time(
    dataset: Dataset, interpreter: Interpreter, column: Column, rows: Array
) -> ByGroup | None:
    names, times = [name for name, _ in dataset.attributes], None
    if column.name not in names:
        with suppress(AlstabError):
            read = read_times(interpreter, column)
            times, is_date = read.cells[rows], read.kind == "date"
    elif dataset.attributes[place := names.index(column.name)].values is None:
        times, is_date = dataset.cells[rows, place], column.name in dataset.dates
    if times is None or len(np.unique(known := times[np.isfinite(times)])) < 2:
        return None
    words = words_in(column.name)
    if re.search(r"\b(birth\w*|born|dob)\b", words):
        return None
    is_rising = (np.diff(known) >= 0).mean() > 0.75 and _TIME_NAME.fullmatch(words)
    is_dated = as_days(known) is not None and (known.min() > 1e7 or re.search(_TIME_WORD, words))
    if not (is_date or is_rising or is_dated):
        return None
    return ByTime(np.where(np.isfinite(times), times, known.min()))


def _by_group(dataset: Dataset, column: Column, rows: Array) -> ByGroup | None:
    """It is named like a group, was left out, has its rows in runs, or fixes other columns."""
    encoded = column.texts.take(rows).fill_null("").dictionary_encode()
    units, count = encoded.indices.to_numpy(), len(encoded.dictionary)
    attributes, is_named = dict(dataset.attributes), _is_named(dataset, column)
    if not (_FEWEST_NAMED_GROUPS if is_named else _FEWEST_GROUPS) <= count <= len(units) / 1.5:
        return None
    if np.bincount(units).max() > max(len(units) / 10, 3 * len(units) / count):
        return None
    is_in_runs = np.count_nonzero(np.diff(units)) < 1.2 * count
    is_whole = not any("." in text for text in encoded.dictionary[:100].to_pylist())
    if is_named or attributes[column.name] is not None or (is_whole and is_in_runs):
        return ByGroup(units)
    return ByGroup(units) if is_whole and _fixes_others(units, dataset.cells, rows) else None


def _fixes_others(units: Array, cells: Array, rows: Array) -> bool:
    """Whether two columns besides itself are constant in each unit, though they vary."""
    fellow = np.zeros(units.max() + 1, dtype=np.intp)
    fellow[units] = rows
    some = cells[rows[:_MOST_ROWS]]
    is_fixed = (some == cells[fellow[units[:_MOST_ROWS]]]).all(axis=0)
    return bool((is_fixed & (some != some[0]).any(axis=0)).sum() > 2)


def _runs(labels: Array) -> Iterator[_Suspect]:
    """Stretches of the file, if the labels come in runs, and not just sorted by class."""
    shares = np.bincount(labels) / len(labels)
    count = int(np.count_nonzero(np.diff(labels))) + 1
    if not 4 * np.count_nonzero(shares) <= count <= (1 - shares @ shares) * len(labels) / 2:
        return
    length = min(4 * len(labels) // count, len(labels) // _FEWEST_GROUPS)
    yield _Suspect("group", None, ByGroup(np.arange(len(labels)) // max(length, 2)))


def _trial(dataset: Dataset, labels: Array, suspect: _Suspect) -> str | None:
    """How the error rises with folds by the suspect, unless chance may explain it."""
    rng, count, splitter = np.random.default_rng(0), len(labels), suspect.splitter
    rows = np.arange(count)
    if count > _MOST_ROWS:  # small groups whole, or else a part of each large one
        size = max(_MOST_ROWS, 100 * count // (splitter.units.max() + 1))
        rows = np.sort(rng.permutation(splitter.nested_samples(count, [size], rng)[0])[:_MOST_ROWS])
    heeding, labels = splitter.of(rows), labels[rows]
    is_other = np.array([name != suspect.column for name, _ in dataset.attributes])
    if not is_other.any():
        return None
    ranks = np.column_stack([_ranks(column) for column in dataset.cells[rows].T])
    is_other |= suspect.role == "time" and not suspect.is_evident
    after, befores = _errors(ranks[:, is_other], labels, heeding, rng), []
    for _ in range(_REPEATS):  # most suspects are cleared by the first
        # Folds that go forward in time have fewer rows, so their rivals must have as few.
        ignoring = INDEPENDENT if heeding.times is None else ByTime(rng.permutation(heeding.times))
        befores.append(_errors(ranks, labels, ignoring, rng))
        rise = _rise(
            np.array(befores), after, labels, np.asarray(heeding.units), suspect.is_evident
        )
        if rise is None:
            break
    return rise


def _rise(
    befores: Array, after: Array, labels: Array, units: Array, is_evident: bool
) -> str | None:
    """`befores` has the rows' errors under several folds that ignore the suspect."""
    sizes = np.bincount(labels)
    for name, weights in (("error", np.ones(len(labels))), ("balanced error", 1 / sizes[labels])):
        each, now = (
            np.nan_to_num(one) @ weights / (~np.isnan(one) @ weights) for one in (befores, after)
        )
        then = each.mean()
        gaps = np.nan_to_num(after - now) - np.nan_to_num(befores - then).mean(axis=0)
        by_rows = np.linalg.norm(np.bincount(units, gaps * weights)) / weights.sum()
        guess = 1 - np.bincount(labels, weights).max() / weights.sum()
        # Otherwise the error must double, or undo a third of the gain on a guess.
        least = 0 if is_evident else min(then, (guess - then) / 3)
        if now - then > max(_LEAST_RISE, least, _STANDARD_ERRORS * np.hypot(by_rows, each.std())):
            optimistic, honest = told_apart(float(then), float(now))
            return f"a quick trial's {name} rose from {optimistic} to {honest}"
    return None


def _ranks(column: Array) -> Array:
    """scikit-learn's trees work in single precision, and take no infinity. Unknown comes last."""
    ranks: Array = np.unique(column, return_inverse=True)[1]
    return ranks


def _errors(cells: Array, labels: Array, splitter: Splitter, rng: np.random.Generator) -> Array:
    """By row: 1 if a tree that never saw it gets it wrong, and NaN if none predicts it."""
    from sklearn.tree import DecisionTreeClassifier  # slow to import, and seldom needed

    tried = min(cells.shape[1], _MOST_COLUMNS)
    tree = DecisionTreeClassifier(
        criterion="entropy", min_samples_leaf=2, max_features=tried, random_state=0
    )
    count = int(min(_FOLDS, splitter.most_folds()))
    folds = splitter.folds(labels, count, rng)
    errors = np.full(len(folds), np.nan)
    for is_held in (folds == fold for fold in np.unique(folds[folds >= 0])):
        if (rows := splitter.teaches(is_held)).any():
            predicted = tree.fit(cells[rows], labels[rows]).predict(cells[is_held])
            errors[is_held] = predicted != labels[is_held]
    return errors
