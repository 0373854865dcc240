"""Anyone's table of scores: wide or long, one score per dataset and method or one per fold."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from alstab import limits
from alstab.data.columns.inferring import Cells, Interpreter
from alstab.data.columns.numbers import is_number
from alstab.data.columns.values import alike_values, in_order, plain_spelling, spelled
from alstab.data.options import Reading, Source, Texts, as_texts
from alstab.data.scores.cells import Cell, Found, averaged, summaries_among, without_summary_methods
from alstab.data.scores.roles import KEYS, Roles
from alstab.data.sources import open_source
from alstab.data.table import Column, Table, mask
from alstab.errors import AlstabError, listing, unknown_name
from alstab.text import counted

_OTHER_SCALE = 20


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


def load_scores(
    source: Source,
    reading: Reading,
    *,
    drop: Texts = (),
    keep: Texts = (),
    where: Mapping[str, Any] = {},
    **named: Any,
) -> Scores:
    """`named` are the columns of each role, as `ROLE_column`."""
    table, origin = open_source(source, reading)
    for name, value in where.items():
        table = _only(table, table.column(name), spelled(value))
    drop = [*as_texts(drop), *where]
    interpreter, notes = Interpreter(table, reading), list(table.notes)
    flags = {
        name.removesuffix("_column"): flag for name, flag in named.items() if flag not in (None, "")
    }
    roles = Roles(interpreter, flags, drop)
    roles.require_one_measure()
    found = _found(interpreter, roles, origin.name, notes)
    found, summaries = without_summary_methods(found, notes, are_columns=roles.across == "method")
    has_folds = any(cell.fold for cell in found)
    if not has_folds:
        found = averaged(found, notes)
    methods = tuple(dict.fromkeys(cell.method for cell in found))
    datasets = tuple(dict.fromkeys(cell.dataset for cell in found))
    _check_comparable(table.source, found, methods, roles)
    for kind, names in (("Methods", methods), ("Datasets", datasets)):
        if alike := alike_values(names):
            notes.append(f"{kind} that differ only by case or spacing are kept apart: {alike}.")
    complete = _completed(table.source, found, methods, notes)
    if set(datasets) == {score.dataset for score in complete if score.score is None}:
        problem = "No dataset has a score for every method, so nothing can be ranked."
        if roles.guessed or 2 * len(found) <= len(complete):
            raise AlstabError(f"{problem} {roles.cure()}")
        notes.append(problem)
    _require_one_scale(roles, methods, complete, as_texts(keep))
    summary = [f"Read {table.source} as {table.form}", f"Roles: {roles}"]
    if "dataset" not in (*roles.columns, roles.across):
        whole = "all rows are one" if len(datasets) == 1 else "each row is one"
        summary.append(f"No column names the datasets, so {whole}")
    if left_out := [*roles.left_out(), *summaries]:
        summary.append(f"Left out: {listing(map(repr, left_out))}")
    summary.append(f"{counted(len(methods), 'method')}: {listing(methods)}")
    summary.append(f"{counted(len(datasets), 'dataset')}: {listing(datasets)}")
    if has_folds:
        shapes = {score.dataset: f"{score.repetition} x {score.fold}" for score in complete}
        summary.append(f"Repetitions x folds: {listing(dict.fromkeys(shapes.values()))}")
    return Scores(methods, complete, notes, summary)


def _only(table: Table, column: Column, value: str) -> Table:
    texts = [plain_spelling(text or "") for text in column.texts.to_pylist()]
    if not len(rows := np.flatnonzero([text == plain_spelling(value) for text in texts])):
        raise unknown_name(f"value of {column.name!r} called", value, dict.fromkeys(texts))
    return table.take(rows)


def _found(interpreter: Interpreter, roles: Roles, file_name: str, notes: list[str]) -> Found:
    table = interpreter.table
    keys = {role: _keys(table, roles.columns[role]) for role in KEYS if role in roles.columns}
    if "dataset" not in (*keys, roles.across):
        is_one = roles.across != "method" or "fold" in keys
        keys["dataset"] = [file_name if is_one else f"row {n}" for n in table.row_numbers]
    blocking = [
        role for role in KEYS if role != "method" and role in (*roles.columns, roles.across)
    ]
    found: Found = {}
    skipped: dict[str, None] = {}
    for column in roles.scored:
        header = roles.headers.get(column.name, column.name)
        headers = {roles.across: [header] * len(table)} if roles.across else {}
        parts = {role: (keys | headers).get(role, [""] * len(table)) for role in KEYS}
        totals = {name for role in blocking for name in summaries_among(parts[role])}
        skipped |= dict.fromkeys(sorted(totals))
        scores = _numbers(interpreter, column).tolist()
        for number, score, *place in zip(
            table.row_numbers.tolist(), scores, *parts.values(), strict=True
        ):
            cell = Cell(*place)
            if totals and totals & {cell.dataset, cell.repetition, cell.fold}:
                continue
            if cell in found:
                raise _two_scores(table, roles, cell, found[cell][0], number)
            found[cell] = number, score
    if skipped:
        notes.append(f"Left out {listing(map(repr, skipped))}: a summary, not a dataset or a fold.")
    return found


def _two_scores(table: Table, roles: Roles, cell: Cell, first: int, second: int) -> AlstabError:
    one, other = np.searchsorted(table.row_numbers, [first, second]).tolist()
    telling = [
        repr(column.name)
        for column in roles.free()
        if column.texts[one] != column.texts[other]
        and (roles.holds_words(column) or roles.is_whole(column))
    ]
    cure = f"They differ in {listing(telling)}, which may need a role" if telling else "Remove one"
    if words := [column for column in roles.free() if repr(column.name) in telling]:
        cure += f", or keep one kind of row with --where {words[0].name}={words[0].texts[one]}"
    return AlstabError(
        f"{table.source} has two scores for {cell}, in rows {first} and {second}. {cure}. "
        f"{roles.cure()}"
    )


def _check_comparable(source: str, found: Found, methods: tuple[str, ...], roles: Roles) -> None:
    places = Counter(cell._replace(method="") for cell, (_, s) in found.items() if s == s)
    if not places:
        raise AlstabError(f"Every score in {source} is empty.")
    if len(methods) < 2:
        raise AlstabError(
            f"{source} has one method, {methods[0]!r}. Comparing takes two. {roles.cure()}"
        )
    if max(places.values()) < 2:
        raise AlstabError(
            f"No two methods in {source} have a score on the same dataset and fold, so nothing can "
            f"be ranked. {roles.cure()}"
        )


def _require_one_scale(
    roles: Roles, methods: tuple[str, ...], scores: list[Score], kept: tuple[str, ...]
) -> None:
    """A column of percentages among fractions, or of the datasets' sizes, would win every rank."""
    for name in set(kept) - set(methods):
        raise unknown_name("method", name, methods)
    values: dict[str, list[float]] = {method: [] for method in methods if method not in kept}
    for score in scores:
        if score.score is not None and score.method in values:
            values[score.method].append(score.score)
    sizes = {name: float(np.median(np.abs(own))) for name, own in values.items() if any(own)}
    fractions = [name for name in sizes if np.abs(values[name]).max() <= 1]
    usual = max((sizes[name] for name in fractions), default=np.inf)
    odd = [name for name, size in sizes.items() if size > max(1, _OTHER_SCALE * usual)]
    if roles.across == "method":  # a column that describes the datasets then passes for one
        whole = [name for name in sizes if all(map(float.is_integer, values[name]))]
        few_valued = [name for name in sizes if 2 * len(set(values[name])) <= len(values[name])]
        has_datasets = "dataset" in roles.columns
        are_counts = len(whole) < len(sizes) and (fractions or len(whole) == 1)
        odd += [name for name in whole if are_counts and len(values[name]) > 2]
        odd += few_valued if not has_datasets and len(few_valued) < len(sizes) else []
    if odd := list(dict.fromkeys(odd)):
        other = next((name for name in sizes if name not in odd), None)
        against = f", against {sizes[other]:.3g} for {other!r}" if other else ""
        raise AlstabError(
            f"The scores of {listing(map(repr, odd))} look like percentages, counts or settings "
            f"among scores of another kind: typically {sizes[odd[0]]:.4g}{against}. Put all on one "
            "scale. Name a column that tells the datasets apart with --dataset-column, and leave "
            f"others out with --drop. If they are right as they stand, pass --keep {odd[0]!r}."
        )


def _keys(table: Table, columns: list[Column]) -> list[str]:
    """What each row is called. Several columns give a name such as `iris, noise=0.1`."""
    parts = []
    for column in columns:
        if column.texts.null_count:
            rows = table.row_numbers[mask(column.texts.is_null())]
            raise AlstabError(f"{table.source}: {column.name!r} is empty in row {listing(rows)}.")
        texts = list(map(plain_spelling, column.texts.to_pylist()))
        if len(columns) > 1 and all(map(is_number, set(texts))):
            texts = [f"{column.name}={text}" for text in texts]
        parts.append(texts)
    return list(map(", ".join, zip(*parts, strict=True)))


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
    source: str, found: Found, methods: tuple[str, ...], notes: list[str]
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
                    cell = Cell(dataset, method, repetition, fold)
                    number, score = found.get(cell, (None, np.nan))
                    if is_missing := score != score:
                        missing.append(f"{cell}" + (f" (row {number})" if number else ""))
                    kept = None if is_missing else score
                    scores.append(Score(dataset, method, place[0], place[1], kept))
    if missing:
        notes.append(
            f"No score for {listing(missing)}. A dataset is ranked only if it has all its scores."
        )
    return scores
