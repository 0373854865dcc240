"""Anyone's table of scores: wide or long, one score per dataset and method or one per fold."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple, Unpack

import numpy as np
import pyarrow.compute as pc

from alstab import limits
from alstab.data.advice import alike_values, scale_notes
from alstab.data.columns import Cells, Interpreter, plain_spelling
from alstab.data.options import Reading, Source, as_texts, checked
from alstab.data.sources import open_source
from alstab.data.table import Column, Table, mask
from alstab.data.values import in_order
from alstab.errors import AlstabError, listing
from alstab.text import counted

_ROLE_NAMES = {
    "dataset": ("dataset", "datasets", "data", "problem", "task", "benchmark"),
    "method": ("method", "algorithm", "classifier", "model", "learner", "estimator", "approach"),
    "repetition": ("repetition", "repeat", "rep", "run", "iteration", "seed"),
    "fold": ("fold", "split"),
    "score": ("score",),
}


class Score(NamedTuple):
    dataset: str
    method: str
    repetition: int | None
    fold: int | None
    score: float | None


@dataclass(frozen=True)
class Scores:
    """A Score for every dataset and method, and for every fold if there are folds."""

    methods: tuple[str, ...]
    scores: list[Score]
    notes: list[str]
    summary: list[str]


class _Cell(NamedTuple):
    """Where a score belongs, as the file spells it. Without folds, the last two are empty."""

    dataset: str
    method: str
    repetition: str
    fold: str

    def __str__(self) -> str:
        parts = [f"{self.method!r} on {self.dataset!r}"]
        parts += [f"repetition {self.repetition}"] if self.repetition else []
        return " ".join(parts + ([f"fold {self.fold}"] if self.fold else []))


def load_scores(
    source: Source,
    *,
    dataset_column: str | None = None,
    method_column: str | None = None,
    score_column: str | None = None,
    **reading: Unpack[Reading],
) -> Scores:
    reading = checked(reading)
    table, origin = open_source(source, reading)
    interpreter, notes = Interpreter(table, reading), list(table.notes)
    chosen = {"dataset": dataset_column, "method": method_column, "score": score_column}
    roles = _roles(interpreter, chosen)
    scored = _score_columns(interpreter, roles, notes)
    keys = {role: _keys(table, column) for role, column in roles.items() if role != "score"}
    is_long = "score" in roles
    # The role that no column has is the headers'. Failing that, a dataset is a row or the file.
    across = None if is_long else "dataset" if "method" in roles else "method"
    if "dataset" not in keys and across != "dataset":
        is_one = is_long or "fold" in roles
        keys["dataset"] = [origin.name if is_one else f"row {n}" for n in table.row_numbers]

    found: dict[_Cell, tuple[int, float]] = {}
    for column in scored:
        headers = {across: [column.name] * len(table)} if across else {}
        parts = ((keys | headers).get(role, [""] * len(table)) for role in _Cell._fields)
        scores = _numbers(interpreter, column).tolist()
        for number, score, *place in zip(table.row_numbers.tolist(), scores, *parts, strict=True):
            if (cell := _Cell(*place)) in found:
                raise AlstabError(
                    f"{table.source} has two scores for {cell}, in rows {found[cell][0]} and "
                    f"{number}. Remove one; or, for per-fold results, add the columns fold and "
                    "repetition."
                )
            found[cell] = number, score
    methods = tuple(dict.fromkeys(cell.method for cell in found))
    if len(methods) < 2:
        raise AlstabError(f"{table.source} has one method, {methods[0]!r}. Comparing takes two.")
    datasets = tuple(dict.fromkeys(cell.dataset for cell in found))
    for kind, names in (("Methods", methods), ("Datasets", datasets)):
        if alike := alike_values(names):
            notes.append(f"{kind} that differ only by case or spacing are kept apart: {alike}.")
    complete = _completed(table.source, found, methods, notes)
    notes += scale_notes((cell.method, cell.score) for cell in complete)
    summary = [
        f"Read {table.source} as {table.form}",
        "; ".join(f"{role}: column {column.name!r}" for role, column in roles.items())
        or "No column names the datasets, so each row is one",
        f"{counted(len(methods), 'method')}: {listing(methods)}",
        f"{counted(len(datasets), 'dataset')}: {listing(datasets)}",
    ]
    if "fold" in roles:
        shapes = {score.dataset: f"{score.repetition} x {score.fold}" for score in complete}
        summary.append(f"Repetitions x folds: {listing(dict.fromkeys(shapes.values()))}")
    return Scores(methods, complete, notes, summary)


def _holds_words(interpreter: Interpreter, column: Column) -> bool:
    cells, strays = interpreter.scores(column)
    return len(strays) > int(np.count_nonzero(~np.isnan(cells)))


def _is_prose(interpreter: Interpreter, column: Column) -> bool:
    has_digits = pc.match_substring_regex(column.texts, r"(?i)^\W*(?:\d|inf)").true_count
    return not has_digits and _holds_words(interpreter, column)


def _roles(interpreter: Interpreter, chosen: dict[str, str | None]) -> dict[str, Column]:
    """Which column names the dataset, the method and so on: by flag, by name, then by content."""
    table = interpreter.table
    roles = {role: table.column(as_texts(name)[0]) for role, name in chosen.items() if name}
    if len({column.name for column in roles.values()}) < len(roles):
        raise AlstabError("The dataset, the method and the score each need a column of their own.")
    by_name = {
        re.sub(r"[\W_]|(?<=.)(?:name|id)$", "", column.name.casefold()): column
        for column in reversed(_others(table, roles))
    }
    for role, names in _ROLE_NAMES.items():
        named = next((by_name[name] for name in names if name in by_name), None)
        # Among methods across the top, one may well be called "model".
        if role == "method" and named and not _holds_words(interpreter, named):
            named = named if "score" in by_name or "score" in roles else None
        if named and role not in roles:
            roles[role] = named
    wordy = [column for column in _others(table, roles) if _holds_words(interpreter, column)]
    if "dataset" not in roles and wordy:
        roles["dataset"] = wordy.pop(0)
    rest = [column for column in _others(table, roles) if column.is_named]
    # The methods of a long table repeat, unlike a wide table's column of stray words.
    is_long = wordy and len(rest) == 2 and len(wordy[0].texts.unique()) < len(table)
    if "method" not in roles and wordy and (is_long or "score" in roles):
        roles["method"] = wordy[0]
    if "method" not in roles and "score" in roles:
        if chosen["score"]:
            raise AlstabError("--score-column is for a long table: also pass --method-column.")
        del roles["score"]
    if "repetition" in roles and "fold" not in roles:
        raise AlstabError(
            f"{table.source} has the column {roles['repetition'].name!r} but no fold column. "
            "Average the repetitions, or name the column fold if they are folds."
        )
    if not roles.keys() & {"dataset", "method", "fold"}:
        roles |= _numbered_datasets(interpreter)
    return roles


def _others(table: Table, roles: dict[str, Column]) -> list[Column]:
    taken = {column.name for column in roles.values()}
    return [column for column in table.columns if column.name not in taken]


def _numbered_datasets(interpreter: Interpreter) -> dict[str, Column]:
    """Where every column holds numbers, the first may still be the datasets' ids."""
    first = interpreter.table.columns[0]
    if not first.is_named or first.name.casefold() in ("id", "name", "#", "no"):
        return {"dataset": first}
    cells, _ = interpreter.scores(first)
    if (cells == np.round(cells)).all() and len(np.unique(cells)) == len(cells):
        raise AlstabError(
            f"Column {first.name!r} could number the datasets or hold a method's scores. Pass "
            f"--dataset-column {first.name!r}, or add a column of dataset names."
        )
    return {}


def _score_columns(
    interpreter: Interpreter, roles: dict[str, Column], notes: list[str]
) -> list[Column]:
    """The columns that hold scores. If that is one for all methods, it gains the role `score`."""
    table = interpreter.table
    rest = [column for column in _others(table, roles) if column.is_named]
    if "method" in roles and "score" not in roles and ("dataset" in roles or len(rest) == 1):
        numeric = [column for column in rest if not _holds_words(interpreter, column)] or rest
        if len(numeric) > 1:
            raise AlstabError(
                f"The scores could be in {listing(repr(column.name) for column in numeric)}. "
                "Choose with --score-column."
            )
        roles.update(("score", column) for column in numeric)
    # A column of remarks is no method, but one of cells like 0.9 ± 0.1 is, and will be refused.
    rest = [column for column in rest if not _is_prose(interpreter, column)]
    scored = [roles["score"]] if "score" in roles else rest
    if not scored:
        raise AlstabError(
            f"{table.source} has no column of scores. It needs one column for each method, or the "
            "columns dataset, method and score; check --separator if they ran together."
        )
    used = {column.name for column in scored}
    if unused := [repr(column.name) for column in _others(table, roles) if column.name not in used]:
        notes.append(f"Left out {counted(len(unused), 'column')}: {listing(unused)}.")
    return scored


def _keys(table: Table, column: Column) -> list[str]:
    if column.texts.null_count:
        rows = table.row_numbers[mask(column.texts.is_null())]
        raise AlstabError(f"{table.source}: {column.name!r} is empty in row {listing(rows)}.")
    texts: list[str] = column.texts.to_pylist()
    return list(map(plain_spelling, texts))


def _numbers(interpreter: Interpreter, column: Column) -> Cells:
    cells, strays = interpreter.scores(column)
    if len(wrong := np.union1d(strays, np.flatnonzero(np.isinf(cells)))):
        table = interpreter.table
        raise AlstabError(
            f"{table.source}: column {column.name!r} has {table.cite(column, wrong)}. A score "
            "must be a finite number; leave the cell empty if there is none."
        )
    return cells


def _completed(
    source: str, found: dict[_Cell, tuple[int, float]], methods: tuple[str, ...], notes: list[str]
) -> list[Score]:
    """Every method on every fold that any method has, renumbered from 1."""
    folds: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for cell in found:
        folds[cell.dataset][cell.repetition].add(cell.fold)
    places = sum(len(some) for repetitions in folds.values() for some in repetitions.values())
    if places * len(methods) > limits.MAX_ROWS:
        raise limits.beyond(source, limits.MAX_ROWS, "scores, the missing ones included")
    scores, missing = [], []
    for dataset, repetitions in folds.items():
        if len(set(map(len, repetitions.values()))) > 1:
            notes.append(f"The repetitions on {dataset!r} have different numbers of folds.")
        for repetition_number, repetition in enumerate(in_order(repetitions), start=1):
            for fold_number, fold in enumerate(in_order(repetitions[repetition]), start=1):
                place = (repetition_number, fold_number) if fold else (None, None)
                for method in methods:
                    cell = _Cell(dataset, method, repetition, fold)
                    number, score = found.get(cell, (None, np.nan))
                    if is_missing := score != score:
                        missing.append(f"{cell}" + (f" (row {number})" if number else ""))
                    kept = None if is_missing else score
                    scores.append(Score(dataset, method, place[0], place[1], kept))
    if len(missing) == len(scores):
        raise AlstabError(f"Every score in {source} is empty.")
    if missing:
        notes.append(
            f"No score for {listing(missing)}. A dataset is ranked only if it has all its scores."
        )
    return scores
