"""What may make a table's figures too good: groups or times that no flag names, copied rows, and a
column that gives the target away.

A column that only looks like a group or a time is put to a quick trial, and is named if folds by it
give a worse error than folds that ignore it.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from alstab.arrays import Array
from alstab.data.advice import are_packed_dates
from alstab.data.columns.inferring import Interpreter
from alstab.data.dataset import UNLABELLED
from alstab.data.loading import Loaded, read_times
from alstab.data.options import Loading, Roles, checked, parted
from alstab.data.splitter import INDEPENDENT, ByGroup, ByTime, Splitter
from alstab.data.table import Column
from alstab.errors import AlstabError
from alstab.kernels.predicting import predict
from alstab.kernels.stable.witnesses import correlation
from alstab.learners.settings import Settings
from alstab.learners.stable import Stable
from alstab.models.batches import row_keys
from alstab.shares import share, told_apart
from alstab.studies.problem import Problem
from alstab.studies.seeds import stream
from alstab.terminal import Tell
from alstab.worker import kernels

_GROUP_NAME = re.compile(
    r"\b(id|key|code|no|nr|serial|group|patient|subject|person|participant|worker|employee|user|"
    r"customer|client|account|student|household|family|firm|company|school|hospital|site|store|"
    r"machine|device|sensor|engine|unit|lot|batch|wafer|run|session|case|animal|speaker)\b"
)
_TIME_NAME = re.compile(r"\b(time|timestamp|date|day|week|month|quarter|year|period|wave|cycle)\b")
_FEWEST_ROWS, _MOST_ROWS = 30, 5000
_FEWEST_NAMED_GROUPS, _FEWEST_GROUPS = 5, 20
_MOST_TRIALS, _FOLDS = 3, 5
_LEAST_EFFECT = 1.3
_LEAST_CHANGE = 0.02
_GIVEN_AWAY = 0.03  # of the errors of a guess


class _Suspect(NamedTuple):
    role: str
    column: str
    splitter: ByGroup
    effect: float


def doubts(loaded: Loaded, loading: Loading, tell: Tell = None) -> Iterator[str]:
    dataset = loaded.dataset
    rows = np.flatnonzero(dataset.labels != UNLABELLED)
    if len(rows) < _FEWEST_ROWS:
        return
    problem = Problem.of(dataset, rows, np.arange(len(dataset.attributes)))
    named = set()
    if dataset.splitter.units is None:
        suspects = sorted(_suspects(loaded, loading, problem), key=lambda one: -one.effect)
        for role in ("group", "time"):
            for one in [one for one in suspects if one.role == role][:_MOST_TRIALS]:
                if change := _trial(problem, one.splitter, one.column, tell):
                    named.add(one.column)
                    yield _on_suspect(one, change)
                    break
        if not named:
            yield from _on_copies(problem, tell)
    for name in sorted(set(_give_aways(problem)) - named):
        yield (
            f"Column {name!r} alone gives {dataset.target!r} in nearly every row. If it is only "
            f"known afterwards, or follows from the target, pass --drop {name!r}."
        )


def _on_suspect(suspect: _Suspect, change: str) -> str:
    role, column = suspect[:2]
    if role == "group":
        return (
            f"Rows with one {column!r} seem to belong together, so these figures may flatter: for "
            f"a new {column!r}, {change}. If that is what you need, pass --group {column!r}."
        )
    return (
        f"The rows seem to change with {column!r}, so these figures may flatter: for later rows, "
        f"{change}. If that is what you need, pass --time {column!r}."
    )


def _suspects(loaded: Loaded, loading: Loading, problem: Problem) -> Iterator[_Suspect]:
    """Columns that look the part, and whose rows share their class more than chance would have."""
    interpreter = Interpreter(loaded.table, checked(parted(loading, Roles)[1]))
    for column in loaded.table.columns:
        if column.name == loaded.dataset.target or column.texts.null_count:
            continue
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z]", " ", column.name).lower()
        splitter: ByGroup | None = _by_time(interpreter, column, problem, words)
        if splitter is None:
            splitter = _by_group(column, problem, words)
        if splitter is not None:
            sizes = np.bincount(splitter.units)
            others = sizes @ (sizes - 1) / sizes.sum()
            effect = 1 + others * correlation(splitter.units, problem.labels)
            role = "group" if splitter.times is None else "time"
            if effect >= _LEAST_EFFECT:
                yield _Suspect(role, column.name, splitter, effect)


def _by_time(
    interpreter: Interpreter, column: Column, problem: Problem, words: str
) -> ByTime | None:
    dataset, times = problem.dataset, None
    names = [name for name, _ in dataset.attributes]
    if column.name not in names:
        with suppress(AlstabError):
            read = read_times(interpreter, column)
            times, is_date = read.cells[problem.examples], read.kind == "date"
    elif dataset.attributes[place := names.index(column.name)].values is None:
        times, is_date = problem.cells[:, place], column.name in dataset.dates
    if times is None or not np.isfinite(times).all():
        return None
    # A number that is called days or months is more often a length of time.
    steps = np.diff(times)
    is_named = _TIME_NAME.search(words) and (
        (steps >= 0).mean() > 0.75 or 1900 < times.min() < 2100
    )
    is_time = is_date or is_named or are_packed_dates(times[:1000])
    return ByTime(times) if is_time and steps.any() else None


def _by_group(column: Column, problem: Problem, words: str) -> ByGroup | None:
    """It is named like a group, was left out, has its rows in runs, or fixes other columns."""
    encoded = column.texts.dictionary_encode()
    units, count = encoded.indices.to_numpy()[problem.examples], len(encoded.dictionary)
    attributes = dict(problem.dataset.attributes)
    is_named = _GROUP_NAME.search(words) or column.name not in attributes
    if not (_FEWEST_NAMED_GROUPS if is_named else _FEWEST_GROUPS) <= count <= len(units) / 1.5:
        return None
    if np.bincount(units).max() > max(len(units) / 10, 3 * len(units) / count):
        return None
    is_in_runs = np.count_nonzero(np.diff(units)) < 1.2 * count
    is_whole = not any("." in text for text in encoded.dictionary[:100].to_pylist())
    if is_named or attributes[column.name] is not None or (is_whole and is_in_runs):
        return ByGroup(units)
    return ByGroup(units) if is_whole and _fixes_others(units, problem.cells) else None


def _fixes_others(units: Array, cells: Array) -> bool:
    """Whether two columns besides itself are constant in each unit, though they vary."""
    some, fellow = slice(_MOST_ROWS), np.zeros(units.max() + 1, dtype=np.intp)
    fellow[units] = np.arange(len(units))
    is_fixed = (cells[some] == cells[fellow[units[some]]]).all(axis=0)
    return bool((is_fixed & (cells[some] != cells[0]).any(axis=0)).sum() > 2)


def _trial(problem: Problem, splitter: ByGroup, column: str | None, tell: Tell) -> str | None:
    """How the error changes with folds by that splitter, unless chance may explain it."""
    kernels.load([Stable.name], tell)
    rng, count = stream(0, "doubts"), len(problem.labels)
    rows = np.arange(count)
    if count > _MOST_ROWS:  # small groups whole, or else a part of each large one
        whole = splitter.nested_samples(
            count, [max(_MOST_ROWS, 100 * count // (splitter.units.max() + 1))], rng
        )[0]
        rows = np.sort(rng.permutation(whole)[:_MOST_ROWS])
    heeding, labels = splitter.of(rows), problem.labels[rows]
    # Twins that go forward in time have fewer rows, so their rivals must have as few.
    ignoring = INDEPENDENT if heeding.times is None else ByTime(rng.permutation(heeding.times))
    names = [name for name, _ in problem.dataset.attributes]
    others = np.array([place for place, name in enumerate(names) if name != column])
    if not len(others):
        return None
    some = replace(problem, examples=problem.examples[rows], labels=labels)
    before, after = _errors(some, ignoring), _errors(replace(some, attributes=others), heeding)
    sizes = np.bincount(labels)
    for name, weights in (("error", np.ones(len(rows))), ("balanced error", 1 / sizes[labels])):
        then, now = (
            np.nansum(one * weights) / (weights @ ~np.isnan(one)) for one in (before, after)
        )
        gaps = np.nan_to_num(after - now) - np.nan_to_num(before - then)
        noise = (
            np.linalg.norm(np.bincount(np.asarray(heeding.units), gaps * weights)) / weights.sum()
        )
        if now - then > max(_LEAST_CHANGE, 2 * noise):
            flattering, honest = told_apart(float(then), float(now))
            return f"a quick trial's {name} rose from {flattering} to {honest}"
    return None


def _errors(problem: Problem, splitter: Splitter) -> Array:
    """By row: 1 if a twin gets it wrong, and NaN if none predicts it."""
    grower = Stable().on(problem.table, Settings())
    count = int(min(_FOLDS, splitter.most_folds()))
    folds = splitter.folds(problem.labels, count, stream(0, "doubts", "folds"))
    errors = np.full(len(folds), np.nan)
    for fold in range(count):
        held, rows = np.flatnonzero(folds == fold), np.flatnonzero(splitter.teaches(folds == fold))
        errors[held] = predict(grower.fit(rows), problem.coded, held) != problem.labels[held]
    return errors


def _on_copies(problem: Problem, tell: Tell) -> Iterator[str]:
    """Rows of few columns are alike by chance. Shuffling each column shows how often."""
    units, distinct = pd.factorize(row_keys(problem.cells, label=problem.labels))
    if (copied := 1 - len(distinct) / len(units)) < 0.05:
        return
    shuffled = stream(0, "doubts").permuted(problem.cells, axis=0)
    by_chance = 1 - len(pd.unique(row_keys(shuffled))) / len(units)
    sizes = np.bincount(units)
    is_doubled = len(sizes) >= _FEWEST_GROUPS and np.gcd.reduce(sizes) > 1
    is_unlikely = by_chance < copied / 10
    if is_doubled or (
        is_unlikely and ((sizes > 1).mean() > 0.5 or _trial(problem, ByGroup(units), None, tell))
    ):
        yield (
            f"{share(copied)} of the rows are copies of others. A tree is then tested on rows that "
            "it has seen, so these figures flatter. Delete the copies, or pass --group with a "
            "column that they share."
        )


def _give_aways(problem: Problem) -> Iterator[str]:
    """Columns in whose order nearly every row has the class of its neighbour."""
    rows = stream(0, "doubts").permutation(len(problem.labels))[: 4 * _MOST_ROWS]
    labels = problem.labels[rows]
    by_guess = len(rows) - (np.bincount(labels) ** 2).sum() / len(rows)
    for (name, _), cells in zip(problem.dataset.attributes, problem.cells[rows].T, strict=True):
        order = cells.argsort(kind="stable")
        changes = np.count_nonzero(np.diff(labels[order])) - len(problem.classes) + 1
        if by_guess >= 10 and changes <= _GIVEN_AWAY * by_guess:
            yield name
