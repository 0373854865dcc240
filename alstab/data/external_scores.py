"""Reads scores from elsewhere, in a wide or a long table, with or without folds."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from statistics import fmean, median, pstdev, stdev
from typing import NamedTuple

import numpy as np

from alstab import checks, limits
from alstab.data.options import Reading, ScoreColumns, Source, as_texts
from alstab.data.parser import ColumnParser
from alstab.data.readers.layout import TOTAL_LABEL
from alstab.data.sources import open_source
from alstab.data.table import RawColumn, RawTable, matches, to_mask
from alstab.data.values import is_number, list_alike, normalise_value, sorted_values, value_text
from alstab.errors import AlstabError, listing, unknown_name
from alstab.text import counted

_OTHER_SCALE = 20  # scores this many times the others' are on another scale
_KEY_ROLES = ("dataset", "method", "repetition", "fold")
_NUMBER_START = r"(?i)^\W*(?:\d|inf)"
_ROLE_NAMES = {
    "dataset": ("dataset", "datasets", "data", "problem", "task", "benchmark"),
    "method": (
        *("method", "algorithm", "classifier", "model", "learner", "estimator", "approach"),
        *("scheme", "framework"),
    ),
    "repetition": ("repetition", "repeat", "rep", "run", "iteration", "trial", "seed"),
    "fold": ("fold", "split"),
    "score": ("score",),
}
_COUNTERS = (*_ROLE_NAMES["repetition"], *_ROLE_NAMES["fold"])
_BOOKKEEPING = {*_COUNTERS, "randomstate", "randomseed", "id", "index"}
_NUMBERED = {
    "fold": re.compile(r"(.*?(?<![a-z])(?:fold|split|cv)[\W_]?)(\d+)(.*)", re.IGNORECASE),
    "repetition": re.compile(
        rf"((?:{'|'.join(_ROLE_NAMES['repetition'])}|resample)[\W_]?)(\d+)(.*)", re.IGNORECASE
    ),
}
_METRIC = re.compile(
    r"(?:mean|std|test|train|val|balanced|macro|micro|weighted|roc|pr|fit)*"
    r"(?:acc|accuracy|au(?:ro|pr)?c|f1|f1score|prec|precision|recall|sensitivity|specificity|kappa"
    r"|mcc|error|errorrate|loss|logloss|brier|rmse|mse|mae|r2|time|seconds|(?<=.)score)"
    r"(?:mean|std|macro|micro|weighted)?"
)
_STATISTIC_NAME = re.compile(
    r"(?:std|stdev|sd|se|sem|variance|standard deviation|std\.? dev|ranks?|wins|count)\.?",
    re.IGNORECASE,
)
# A real method, such as mean imputation, can have one of these names, so its scores are checked.
_AGGREGATES: dict[str, tuple[Callable[[list[float]], float], ...]] = {
    **dict.fromkeys(("mean", "average", "avg"), (fmean,)),
    **dict.fromkeys(("sum", "total", "overall"), (math.fsum, fmean)),
    **dict.fromkeys(("min", "max", "minimum", "maximum", "best"), (min, max)),
    **dict.fromkeys(("sd", "std"), (stdev, pstdev)),
    "median": (median,),
}


class ExternalScore(NamedTuple):
    """One method's score on one dataset or fold. It is None where the table has none."""

    dataset: str
    method: str
    repetition: int | None  # from 1, or None if there are no folds
    fold: int | None
    score: float | None


class ExternalScores(NamedTuple):
    """A score for every dataset, method and fold, and what to tell the user about them."""

    methods: tuple[str, ...]
    scores: list[ExternalScore]
    notes: list[str]
    summary: list[str]


class _ScoreKey(NamedTuple):
    """Where a score belongs, as the file spells it. Without folds, the last two are empty."""

    dataset: str
    method: str
    repetition: str
    fold: str

    def __str__(self) -> str:
        repetition = f" repetition {self.repetition}" if self.repetition else ""
        fold = f" fold {self.fold}" if self.fold else ""
        return f"{self.method!r} on {self.dataset!r}{repetition}{fold}"


_Scores = dict[_ScoreKey, float]  # those that are not empty
_Rows = dict[_ScoreKey, int]  # the number of the row that has each key, even with an empty score


def load_scores(source: Source, columns: ScoreColumns, reading: Reading) -> ExternalScores:
    """Read a table of scores, inferring the role of each column that `columns` does not name."""
    where = checks.pairs("--where", columns.where)
    table, origin = open_source(source, reading)
    for name, value in where.items():
        table = _filter_rows(table, table.column(name), value_text(value))
    roles, notes = _ScoreRoles(ColumnParser(table, reading), columns, where), list(table.notes)
    rows, scores = _collect_scores(roles, origin.name, notes)
    listed = dict.fromkeys(key.method for key in rows)
    summaries = _summary_methods(listed, scores, notes, are_columns=roles.across == "method")
    rows = {key: number for key, number in rows.items() if key.method not in summaries}
    scores = {key: score for key, score in scores.items() if key in rows}
    if not (has_folds := any(key.fold for key in rows)):
        rows, scores = _average_repetitions(rows, scores, notes)
    methods = tuple(method for method in listed if method not in summaries)
    datasets = tuple(dict.fromkeys(key.dataset for key in rows))
    _check_comparable(roles, methods, scores)
    for kind, names in (("Methods", methods), ("Datasets", datasets)):
        if alike := list_alike(names):
            notes.append(f"{kind} that differ only by case or spacing are kept apart: {alike}.")
    complete = _fill_missing(table.source, methods, rows, scores, notes)
    if set(datasets) == {score.dataset for score in complete if score.score is None}:
        problem = "No dataset has a score for every method, so nothing can be ranked."
        if roles.is_guessed or 2 * len(rows) <= len(complete):
            raise AlstabError(f"{problem} {roles.advice()}")
        notes.append(problem)
    _require_one_scale(roles, methods, scores, as_texts(columns.keep))

    summary = [f"Read {table.source} as {table.form}", f"Roles: {roles}"]
    if "dataset" not in (*roles.columns, roles.across):
        whole = "all rows are one" if len(datasets) == 1 else "each row is one"
        summary.append(f"No column names the datasets, so {whole}")
    used = {column.name for column in (*roles.with_roles(), *roles.scored)}
    if left_out := [*(name for name in table.names if name not in used), *summaries]:
        summary.append(f"Left out: {listing(map(repr, left_out))}")
    summary.append(f"{counted(len(methods), 'method')}: {listing(methods)}")
    summary.append(f"{counted(len(datasets), 'dataset')}: {listing(datasets)}")
    if has_folds:
        shapes = {score.dataset: f"{score.repetition} x {score.fold}" for score in complete}
        summary.append(f"Repetitions x folds: {listing(dict.fromkeys(shapes.values()))}")
    return ExternalScores(methods, complete, notes, summary)


class _ScoreRoles:
    """Which columns name the datasets, methods, repetitions and folds, and which hold scores.

    A role is assigned by a flag, then by a column's name, then by what the column holds.
    """

    def __init__(self, parser: ColumnParser, options: ScoreColumns, where: Iterable[str]) -> None:
        self.parser, self.table = parser, parser.table
        self.columns: dict[str, list[RawColumn]] = {}  # by role
        for role in _ROLE_NAMES:
            if (named := getattr(options, f"{role}_column")) != "" and as_texts(named):
                self.columns[role] = [*map(self.table.column, as_texts(named))]
        self.flagged = set(self.columns)  # the roles that the user named
        self.is_guessed = False  # whether a role was inferred from a column's content
        self.scored: list[RawColumn] = []  # the columns that hold scores
        self.across: str | None = None  # the role of their headings, if there are several
        self.headers: dict[str, str] = {}  # what such a heading stands for, as "fold2" does for 2
        self._unwanted = self.table.resolve([*as_texts(options.drop), *where])
        names = [*(column.name for column in self.with_roles()), *self._unwanted]
        if twice := {name for name in names if names.count(name) > 1}:
            raise AlstabError(
                f"Column {min(twice)!r} is named twice. Each role needs a column of its own, which "
                "--drop must not leave out."
            )
        if len(self.columns.get("score", ())) > 1:
            raise AlstabError("--score-column takes one column. Import each as a study of its own.")
        self._assign_by_name()
        if not self._assign_numbered_columns():
            self._assign_by_content()
            self._drop_false_repetitions()
            self._find_scores()
        for column in self.with_roles(_KEY_ROLES):  # none may list measures, such as acc and AUC
            names = column.texts.drop_null().unique().to_pylist()
            if len(metrics := [one for one in names if _METRIC.fullmatch(_heading_key(one))]) > 1:
                raise AlstabError(
                    f"Column {column.name!r} holds different measures ({listing(metrics)}), which "
                    f"cannot be ranked together. Keep one with --where {column.name}={metrics[0]}."
                )

    def __str__(self) -> str:
        parts = [
            f"{role}: column{'s' if len(columns) > 1 else ''} {_list_columns(columns)}"
            for role in _ROLE_NAMES
            if (columns := self.columns.get(role))
        ]
        return "; ".join(parts + ([f"one column for each {self.across}"] if self.across else []))

    def advice(self) -> str:
        return (
            f"The table was read as ({self}). Name the roles with --dataset-column, "
            "--method-column, --score-column, --fold-column or --repetition-column, and leave "
            "columns out with --drop."
        )

    def unassigned(self) -> list[RawColumn]:
        taken = self._unwanted | {column.name for column in self.with_roles()}
        return [column for column in self.table.columns if column.name not in taken]

    def holds_words(self, column: RawColumn) -> bool:
        cells, unparsed = self.parser.numbers(column)
        return bool(len(unparsed) > np.count_nonzero(~np.isnan(cells)))

    def is_whole(self, column: RawColumn) -> bool:
        cells, _ = self.parser.numbers(column)
        return bool((cells == np.round(cells)).all())

    def with_roles(self, roles: Iterable[str] = _ROLE_NAMES) -> list[RawColumn]:
        return [column for role in roles for column in self.columns.get(role, ())]

    def _count_distinct(self, roles: Iterable[str], *more: RawColumn) -> int:
        """Count the distinct rows of the columns that have these roles, with any `more`."""
        texts = (column.texts.to_pylist() for column in (*self.with_roles(roles), *more))
        return max(1, len(set(zip(*texts, strict=True))))

    def _assign_by_name(self) -> None:
        by_name = {_heading_key(column.name): column for column in reversed(self.unassigned())}
        for role, names in _ROLE_NAMES.items():
            named = next((by_name[name] for name in names if name in by_name), None)
            # Among methods across the top, one may well be called "model".
            if role == "method" and named and not self.holds_words(named):
                named = named if "score" in by_name or "score" in self.columns else None
            if named and role not in self.columns:
                self.columns[role] = [named]
        for column in self.with_roles({"fold"} - self.flagged):
            if matches(column.texts, "(?i)^train(?:ing)?$").any():
                raise AlstabError(
                    f"Column {column.name!r} tells training scores from others, so its values are "
                    "no folds. Keep only the rows of test scores, and --drop that column."
                )

    def _assign_numbered_columns(self) -> bool:
        """Take columns such as fold1 and fold2 as one method's scores. Return whether any are."""
        if "score" in self.flagged:
            return False
        for role, pattern in _NUMBERED.items():
            groups: dict[str, dict[str, str]] = defaultdict(dict)
            for column in self.unassigned():
                if (found := pattern.fullmatch(column.name)) and "train" not in column.name.lower():
                    groups[f"{found[1]}N{found[3]}"][column.name] = found[2]
            groups = {name: group for name, group in groups.items() if len(group) > 1}
            # Runs on one dataset are all that there is to rank over.
            are_runs_the_blocks = role == "repetition" and self.columns.keys() == {"method"}
            if not groups or role in self.columns or are_runs_the_blocks:
                continue
            if len(groups) > 1:
                raise AlstabError(
                    f"The scores could be in the columns {' or '.join(groups)}. Leave out all but "
                    "one kind with --drop, or choose a single column with --score-column."
                )
            ((kind, self.headers),) = groups.items()
            self.across, self.scored = role, [*map(self.table.column, self.headers)]
            self.columns.pop("score", None)
            self._guess_method()
            if "method" not in self.columns:
                raise AlstabError(
                    f"The columns {kind} look like the {role}s of one method, and comparing takes "
                    "two. Put all the methods' rows in one table, with a column for "
                    "--method-column."
                )
            return True
        return False

    def _guess_method(self) -> None:
        """Take as the method the text column that tells apart the rows of one dataset and fold."""
        if "method" in self.columns:
            return
        textual = [column for column in self.unassigned() if self.holds_words(column)]
        # With one column of numbers left the table is long, even if a seed tells every row apart.
        is_long = len(self.unassigned()) - len(textual) == 1
        rows = len(self.table)
        for keys in (("dataset", "fold"), _KEY_ROLES) if is_long else (_KEY_ROLES,):
            identifying = [one for one in textual if self._count_distinct(keys, one) == rows]
            if identifying and self._count_distinct(keys) < rows:
                fewest = min(identifying, key=lambda one: len(one.texts.unique()))
                self.columns["method"], self.is_guessed = [fewest], True
                return

    def _assign_by_content(self) -> None:
        textual = [column for column in self.unassigned() if self.holds_words(column)]
        if "method" in self.columns:  # another name for each method is no dataset
            methods = self._count_distinct(["method"])
            textual = [one for one in textual if self._count_distinct(["method"], one) > methods]
        lacks_method = "method" not in self.columns
        is_leaderboard = lacks_method and "score" in self.flagged and len(textual) == 1
        if "dataset" not in self.columns and textual and not is_leaderboard:
            self.columns["dataset"], self.is_guessed = [textual.pop(0)], True
        rest = [column for column in self.unassigned() if column.is_named]
        # The methods of a long table repeat, unlike a wide table's column of stray words.
        repeats = [len(one.texts.unique()) < len(self.table) for one in textual]
        if any(repeats):
            self._guess_method()
        is_long = textual and len(rest) == 2 and repeats[0]
        if "method" not in self.columns and textual and (is_long or "score" in self.columns):
            self.columns["method"], self.is_guessed = [textual[0]], True
        if "method" not in self.columns and "score" in self.columns:
            if "score" in self.flagged:
                raise AlstabError("--score-column is for a long table: also pass --method-column.")
            del self.columns["score"]
        if not self.columns.keys() & {"dataset", "method", "fold"} and self.unassigned():
            first = self.unassigned()[0]  # in a table of numbers alone, it may hold dataset ids
            if not first.is_named or first.name.casefold() in ("id", "name", "#", "no"):
                self.columns["dataset"] = [first]
            elif self.is_whole(first) and len(first.texts.unique()) == len(self.table):
                raise AlstabError(
                    f"Column {first.name!r} could number the datasets or hold a method's scores. "
                    f"Pass --dataset-column {first.name!r}, or add a column of dataset names."
                )

    def _drop_false_repetitions(self) -> None:
        """Ignore a seed that changes with each fold or each method, since it groups no folds."""
        if "repetition" in self.flagged or not {"repetition", "fold"} <= self.columns.keys():
            return
        if self._count_distinct(["dataset", "method", "fold"]) < len(self.table):
            return
        places = self._count_distinct(["dataset", "repetition", "fold"])
        is_shared = places == self._count_distinct(["dataset", "fold"])
        if not is_shared or places == self._count_distinct(["dataset", "repetition"]):
            self._unwanted.add(self.columns.pop("repetition")[0].name)

    def _find_scores(self) -> None:
        named = (column for column in self.unassigned() if column.is_named)
        rest = [column for column in named if _heading_key(column.name) not in _BOOKKEEPING]
        is_long = "method" in self.columns and ("dataset" in self.columns or len(rest) == 1)
        if is_long and "score" not in self.columns:
            numeric = [column for column in rest if not self.holds_words(column)] or rest
            if len(numeric) > 1:
                raise AlstabError(
                    f"The scores could be in {_list_columns(numeric)}. Choose with --score-column."
                    + (f" {self.advice()}" if self.is_guessed else "")
                )
            self.columns |= {"score": numeric} if numeric else {}
        # A column of remarks is no method, but one of cells like 0.9 ± 0.1 is, and will be refused.
        self.scored = self.columns.get("score") or [
            c for c in rest if matches(c.texts, _NUMBER_START).any() or not self.holds_words(c)
        ]
        if not self.scored:
            raise AlstabError(
                f"{self.table.source} has no column of scores. It needs one column for each "
                "method, or the columns dataset, method and score; check --separator if they ran "
                "together."
            )
        if "score" not in self.columns:
            self.across = "dataset" if "method" in self.columns else "method"
            self._check_headers()

    def _check_headers(self) -> None:
        """Refuse headings that are measures or fold numbers, and not methods or datasets."""
        names = [column.name for column in self.scored]
        metrics = [name for name in names if _METRIC.fullmatch(_heading_key(name))]
        if len(metrics) > 1 and 2 * len(metrics) >= len(names) and "dataset" not in self.flagged:
            raise AlstabError(
                f"The columns {listing(map(repr, metrics))} are different measures, not "
                f"{self.across}s, so they cannot be ranked together. Choose one with "
                "--score-column, and name the methods' column with --method-column."
            )
        counting = ([str(n + first) for n in range(len(names))] for first in (0, 1))
        first = [one for one in self.with_roles({"dataset"} - self.flagged) if one.is_named]
        if first and len(names) > 1 and names in counting:
            raise AlstabError(
                f"The columns {listing(names)} look like the resamples or folds of one method, and "
                "comparing takes two. Put all the methods in one table, with a column for "
                f"--method-column. If these are methods, pass --dataset-column {first[0].name!r}."
            )


def _filter_rows(table: RawTable, column: RawColumn, value: str) -> RawTable:
    texts = [normalise_value(text or "") for text in column.texts.to_pylist()]
    if not len(rows := np.flatnonzero([text == normalise_value(value) for text in texts])):
        raise unknown_name(f"value of {column.name!r} called", value, dict.fromkeys(texts))
    return table.take(rows)


def _collect_scores(roles: _ScoreRoles, file_name: str, notes: list[str]) -> tuple[_Rows, _Scores]:
    """Gather every score under its key, skipping the datasets and folds that are summaries."""
    table, named = roles.table, [role for role in _KEY_ROLES if role in roles.columns]
    keys = {role: [""] * len(table) for role in _KEY_ROLES}
    keys |= {role: _row_labels(table, roles.columns[role]) for role in named}
    if "dataset" not in (*named, roles.across):
        is_one = roles.across != "method" or "fold" in named
        keys["dataset"] = [file_name if is_one else f"row {n}" for n in table.row_numbers]
    blocking = {*named, roles.across} - {"method"}
    rows: _Rows = {}
    scores: _Scores = {}
    skipped: list[str] = []
    for column in roles.scored:
        if roles.across:
            keys[roles.across] = [roles.headers.get(column.name, column.name)] * len(table)
        totals = {name for role in keys.keys() & blocking for name in _summary_names(keys[role])}
        skipped += sorted(totals.difference(skipped))
        cells, unparsed = roles.parser.numbers(column)
        if len(wrong := np.union1d(unparsed, np.flatnonzero(np.isinf(cells)))):
            raise AlstabError(
                f"{table.source}: column {column.name!r} has {table.cite(column, wrong)}. A score "
                "must be a finite number; leave the cell empty if there is none."
            )
        places = map(_ScoreKey, *keys.values())
        for key, row, score in zip(places, table.row_numbers.tolist(), cells.tolist(), strict=True):
            if totals and totals & {key.dataset, key.repetition, key.fold}:
                continue
            if key in rows:
                raise _two_scores(roles, key, rows[key], row)
            rows[key] = row
            if not math.isnan(score):
                scores[key] = score
    if skipped:
        notes.append(f"Left out {listing(map(repr, skipped))}: a summary, not a dataset or a fold.")
    return rows, scores


def _row_labels(table: RawTable, columns: list[RawColumn]) -> list[str]:
    """Return each row's label. Several columns give one such as `iris, noise=0.1`."""
    parts = []
    for column in columns:
        if column.texts.null_count:
            rows = table.row_numbers[to_mask(column.texts.is_null())]
            raise AlstabError(f"{table.source}: {column.name!r} is empty in row {listing(rows)}.")
        texts = list(map(normalise_value, column.texts.to_pylist()))
        if len(columns) > 1 and all(map(is_number, set(texts))):
            texts = [f"{column.name}={text}" for text in texts]
        parts.append(texts)
    return list(map(", ".join, zip(*parts, strict=True)))


def _two_scores(roles: _ScoreRoles, key: _ScoreKey, first: int, second: int) -> AlstabError:
    """Build the error for two rows, given by their numbers, that have a score for one key."""
    table = roles.table
    one, other = np.searchsorted(table.row_numbers, [first, second]).tolist()
    unequal = (c for c in roles.unassigned() if c.texts[one] != c.texts[other])
    differing = [c for c in unequal if roles.holds_words(c) or roles.is_whole(c)]
    cure = "Remove one"
    if differing:
        cure = (
            f"They differ in {_list_columns(differing)}, which may need a role, or keep one kind "
            f"of row with --where {differing[0].name}={differing[0].texts[one]}"
        )
    problem = f"{table.source} has two scores for {key}, in rows {first} and {second}"
    return AlstabError(f"{problem}. {cure}. {roles.advice()}")


def _check_comparable(roles: _ScoreRoles, methods: tuple[str, ...], scores: _Scores) -> None:
    source, advice = roles.table.source, roles.advice()
    if not scores:
        raise AlstabError(f"Every score in {source} is empty.")
    if len(methods) < 2:
        raise AlstabError(f"{source} has one method, {methods[0]!r}. Comparing takes two. {advice}")
    if len({key._replace(method="") for key in scores}) == len(scores):
        raise AlstabError(
            f"No two methods in {source} have a score on the same dataset and fold, so nothing can "
            f"be ranked. {advice}"
        )


def _require_one_scale(
    roles: _ScoreRoles, methods: tuple[str, ...], scores: _Scores, kept: tuple[str, ...]
) -> None:
    """Refuse a method of percentages or counts among fractions, which would win every rank."""
    for name in set(kept) - set(methods):
        raise unknown_name("method", name, methods)
    values: dict[str, list[float]] = {method: [] for method in methods if method not in kept}
    for key, score in scores.items():
        if key.method in values:
            values[key.method].append(score)
    sizes = {name: float(np.median(np.abs(own))) for name, own in values.items() if any(own)}
    fractions = [name for name in sizes if np.abs(values[name]).max() <= 1]
    usual = max((sizes[name] for name in fractions), default=np.inf)
    odd = [name for name, size in sizes.items() if size > max(1, _OTHER_SCALE * usual)]
    if roles.across == "method":  # a column that describes the datasets then passes for one
        whole = [name for name in sizes if all(map(float.is_integer, values[name]))]
        if len(whole) < len(sizes) and (fractions or len(whole) == 1):
            odd += [name for name in whole if len(values[name]) > 2]
        few_valued = [name for name in sizes if 2 * len(set(values[name])) <= len(values[name])]
        if "dataset" not in roles.columns and len(few_valued) < len(sizes):
            odd += few_valued
    if odd := list(dict.fromkeys(odd)):
        other = next((name for name in sizes if name not in odd), None)
        against = f", against {sizes[other]:.3g} for {other!r}" if other else ""
        raise AlstabError(
            f"The scores of {listing(map(repr, odd))} look like percentages, counts or settings "
            f"among scores of another kind: typically {sizes[odd[0]]:.4g}{against}. Put all on one "
            "scale. Name a column that tells the datasets apart with --dataset-column, and leave "
            f"others out with --drop. If they are right as they stand, pass --keep {odd[0]!r}."
        )


def _fill_missing(
    source: str, methods: tuple[str, ...], rows: _Rows, scores: _Scores, notes: list[str]
) -> list[ExternalScore]:
    """List every method on every fold that any method has, with the folds numbered from 1."""
    folds: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for key in rows:
        folds[key.dataset][key.repetition].add(key.fold)
    places = sum(len(some) for repetitions in folds.values() for some in repetitions.values())
    if places * len(methods) > limits.MAX_ROWS:
        raise limits.limit_error(source, limits.MAX_ROWS, "scores, the missing ones included")
    complete, missing = [], []
    for dataset, repetitions in folds.items():
        if len(set(map(len, repetitions.values()))) > 1:
            notes.append(f"The repetitions on {dataset!r} have different numbers of folds.")
        for repetition_number, repetition in enumerate(sorted_values(repetitions), start=1):
            for fold_number, fold in enumerate(sorted_values(repetitions[repetition]), start=1):
                place: tuple[int | None, int | None] = (None, None)
                if fold:
                    place = (repetition_number, fold_number)
                for method in methods:
                    key = _ScoreKey(dataset, method, repetition, fold)
                    if key not in scores:
                        missing.append(f"{key} (row {rows[key]})" if key in rows else str(key))
                    complete.append(ExternalScore(dataset, method, *place, scores.get(key)))
    if missing:
        notes.append(
            f"No score for {listing(missing)}. A dataset is ranked only if it has all its scores."
        )
    return complete


def _is_summary(name: str) -> bool:
    name = name.replace("_", " ").lower()
    return name in _AGGREGATES or any(one.fullmatch(name) for one in (TOTAL_LABEL, _STATISTIC_NAME))


def _summary_names(names: Iterable[str]) -> list[str]:
    """Return the names that are summaries. SD may be a place, unless it comes with a mean."""
    found = [name for name in dict.fromkeys(names) if _is_summary(name)]
    return found if any(TOTAL_LABEL.fullmatch(name.replace("_", " ")) for name in found) else []


def _summary_methods(
    methods: Collection[str], scores: _Scores, notes: list[str], *, are_columns: bool
) -> list[str]:
    """Return the "methods" that only summarise the others, such as their mean."""
    suspects = [method for method in methods if _is_summary(method)]
    others = [method for method in methods if method not in suspects]
    tested = suspects if len(others) > 1 else []
    summaries = [name for name in tested if _sums_up(scores, name, others, are_columns)]
    if summaries:
        notes.append(
            f"Left out {listing(map(repr, summaries))}: a summary of the methods, not a method."
        )
    if real := [name for name in suspects if name not in summaries]:
        notes.append(
            f"Took {listing(map(repr, real))} for a method, since its scores are no summary of "
            "the others'. If it is none, leave its column out with --drop, or remove its rows."
        )
    return summaries


def _sums_up(scores: _Scores, method: str, others: list[str], is_column: bool) -> bool:
    """Return whether a method's scores are the aggregate of the others' that its name says."""
    name = method.lower()
    if name not in _AGGREGATES:
        return is_column and name not in ("se", "sem")
    own = {key: score for key, score in scores.items() if key.method == method}
    digits = next((n for n in range(9) if all(round(s, n) == s for s in own.values())), 9)
    rows = []
    for key, score in own.items():
        beside = (key._replace(method=other) for other in others)
        if len(known := [scores[other] for other in beside if other in scores]) > 1:
            rows.append((score, known))
    return any(
        all(abs(aggregate(known) - score) <= 10.0**-digits for score, known in rows)
        for aggregate in _AGGREGATES[name]
    )


def _average_repetitions(rows: _Rows, scores: _Scores, notes: list[str]) -> tuple[_Rows, _Scores]:
    """Replace repetitions without folds by their mean, since they allow no test on one dataset."""
    first_rows: _Rows = {}
    groups = defaultdict(list)
    for key, row in rows.items():
        first_rows.setdefault(place := key._replace(repetition=""), row)
        if key in scores:
            groups[place].append(scores[key])
    counts = sorted(set(map(len, groups.values())))
    if counts and counts[-1] > 1:
        how_many = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
        notes.append(
            f"There are no folds, so each score is the mean of its {how_many} repetitions. If they "
            "are folds, name their column with --fold-column."
        )
    return first_rows, {key: fmean(group) for key, group in groups.items()}


def _heading_key(name: str) -> str:
    return re.sub(r"^key[\W_]|[\W_]|(?<=.)(?:name|id)$", "", name.casefold())


def _list_columns(columns: Iterable[RawColumn]) -> str:
    return listing(repr(column.name) for column in columns)
