"""Reads scores from elsewhere, in a wide or a long table, with or without folds."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean, median, pstdev, stdev
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from alstab import checks, limits
from alstab.data.options import Reading, ScoreColumns, Source, as_texts
from alstab.data.parser import Cells, ColumnParser
from alstab.data.readers.layout import TOTAL_LABEL
from alstab.data.sources import open_source
from alstab.data.table import RawColumn, RawTable, to_mask
from alstab.data.values import (
    is_number,
    list_groups,
    near_duplicates,
    normalise_value,
    sorted_values,
    value_text,
)
from alstab.errors import AlstabError, listing, unknown_name
from alstab.text import counted

_OTHER_SCALE = 20  # scores this many times the others' are on another scale
_KEY_ROLES = ("dataset", "method", "repetition", "fold")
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
_BOOKKEEPING = {
    *_ROLE_NAMES["repetition"],
    *_ROLE_NAMES["fold"],
    *("randomstate", "randomseed", "id", "index"),
}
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


@dataclass(frozen=True)
class ExternalScores:
    """A Score for every dataset, method and fold, and what to tell the user about them."""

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
        parts = [f"{self.method!r} on {self.dataset!r}"]
        parts += [f"repetition {self.repetition}"] if self.repetition else []
        return " ".join(parts + ([f"fold {self.fold}"] if self.fold else []))


class _Entry(NamedTuple):
    row_number: int
    score: float  # NaN if the cell is empty


_Entries = dict[_ScoreKey, _Entry]


class _ScoreRoles:
    """Which columns name the datasets, methods, repetitions and folds, and which hold scores.

    A role is assigned by a flag, then by a column's name, then by what the column holds.
    """

    def __init__(self, parser: ColumnParser, options: ScoreColumns, drop: Iterable[str]) -> None:
        self._parser, self._table = parser, parser.table
        self.columns: dict[str, list[RawColumn]] = {}  # by role
        for role in _ROLE_NAMES:
            if (named := getattr(options, f"{role}_column")) != "" and as_texts(named):
                self.columns[role] = [*map(self._table.column, as_texts(named))]
        self.flagged = set(self.columns)  # the roles that the user named
        self.guessed: set[str] = set()  # the roles that were inferred from a column's content
        self.scored: list[RawColumn] = []  # the columns that hold scores
        self.across: str | None = None  # the role of their headings, if there are several
        self.headers: dict[str, str] = {}  # what such a heading stands for, as "fold2" does for 2
        self._unwanted = {self._table.column(name).name for name in as_texts(drop)}
        self._check_flags()
        self._assign_by_name()
        if not self._assign_numbered_columns():
            self._assign_by_content()
            self._drop_false_repetitions()
            self._find_scores()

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

    def require_one_measure(self) -> None:
        """Refuse a table whose key columns list several measures, such as accuracy and AUC."""
        for column in self._with_roles(_KEY_ROLES):
            names = column.texts.drop_null().unique().to_pylist()
            if len(metrics := [one for one in names if _METRIC.fullmatch(_heading_key(one))]) > 1:
                raise AlstabError(
                    f"Column {column.name!r} holds different measures ({listing(metrics)}), which "
                    f"cannot be ranked together. Keep one with --where {column.name}={metrics[0]}."
                )

    def left_out(self) -> list[str]:
        used = {column.name for column in (*self._with_roles(), *self.scored)}
        return [name for name in self._table.names if name not in used]

    def unassigned(self) -> list[RawColumn]:
        taken = self._unwanted | {column.name for column in self._with_roles()}
        return [column for column in self._table.columns if column.name not in taken]

    def holds_words(self, column: RawColumn) -> bool:
        cells, strays = self._parser.numbers(column)
        return len(strays) > int(np.count_nonzero(~np.isnan(cells)))

    def is_whole(self, column: RawColumn) -> bool:
        cells, _ = self._parser.numbers(column)
        return bool((cells == np.round(cells)).all())

    def _with_roles(self, roles: Iterable[str] = _ROLE_NAMES) -> list[RawColumn]:
        return [column for role in roles for column in self.columns.get(role, ())]

    def _count_distinct(self, roles: Iterable[str], *more: RawColumn) -> int:
        """Count the distinct rows of the columns that have these roles, with any `more`."""
        texts = (column.texts.to_pylist() for column in (*self._with_roles(roles), *more))
        return max(1, len(set(zip(*texts, strict=True))))

    def _check_flags(self) -> None:
        names = [*(column.name for column in self._with_roles()), *self._unwanted]
        if twice := {name for name in names if names.count(name) > 1}:
            raise AlstabError(
                f"Column {min(twice)!r} is named twice. Each role needs a column of its own, which "
                "--drop must not leave out."
            )
        if len(self.columns.get("score", ())) > 1:
            raise AlstabError("--score-column takes one column. Import each as a study of its own.")

    def _assign_by_name(self) -> None:
        by_name = {_heading_key(column.name): column for column in reversed(self.unassigned())}
        for role, names in _ROLE_NAMES.items():
            named = next((by_name[name] for name in names if name in by_name), None)
            # Among methods across the top, one may well be called "model".
            if role == "method" and named and not self.holds_words(named):
                named = named if "score" in by_name or "score" in self.columns else None
            if named and role not in self.columns:
                self.columns[role] = [named]
        for column in self._with_roles({"fold"} - self.flagged):
            if pc.match_substring_regex(column.texts, "(?i)^train(?:ing)?$").true_count:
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
            self.across, self.scored = role, [*map(self._table.column, self.headers)]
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
        for keys in (("dataset", "fold"), _KEY_ROLES) if is_long else (_KEY_ROLES,):
            identifying = [
                one for one in textual if self._count_distinct(keys, one) == len(self._table)
            ]
            if identifying and self._count_distinct(keys) < len(self._table):
                fewest = min(identifying, key=lambda one: len(one.texts.unique()))
                self._assign_guess("method", fewest)
                return

    def _assign_guess(self, role: str, column: RawColumn) -> None:
        self.columns[role] = [column]
        self.guessed.add(role)

    def _assign_by_content(self) -> None:
        textual = [column for column in self.unassigned() if self.holds_words(column)]
        if "method" in self.columns:  # another name for each method is no dataset
            methods = self._count_distinct(["method"])
            textual = [one for one in textual if self._count_distinct(["method"], one) > methods]
        is_leaderboard = (
            "score" in self.flagged and "method" not in self.columns and len(textual) == 1
        )
        if "dataset" not in self.columns and textual and not is_leaderboard:
            self._assign_guess("dataset", textual.pop(0))
        rest = [column for column in self.unassigned() if column.is_named]
        # The methods of a long table repeat, unlike a wide table's column of stray words.
        if any(len(one.texts.unique()) < len(self._table) for one in textual):
            self._guess_method()
        is_long = textual and len(rest) == 2 and len(textual[0].texts.unique()) < len(self._table)
        if "method" not in self.columns and textual and (is_long or "score" in self.columns):
            self._assign_guess("method", textual[0])
        if "method" not in self.columns and "score" in self.columns:
            if "score" in self.flagged:
                raise AlstabError("--score-column is for a long table: also pass --method-column.")
            del self.columns["score"]
        if not self.columns.keys() & {"dataset", "method", "fold"} and self.unassigned():
            self._assign_dataset_ids(self.unassigned()[0])

    def _assign_dataset_ids(self, first: RawColumn) -> None:
        """In a table of numbers alone, take the first column as dataset ids if its name says so."""
        if not first.is_named or first.name.casefold() in ("id", "name", "#", "no"):
            self.columns["dataset"] = [first]
        elif self.is_whole(first) and len(first.texts.unique()) == len(self._table):
            raise AlstabError(
                f"Column {first.name!r} could number the datasets or hold a method's scores. Pass "
                f"--dataset-column {first.name!r}, or add a column of dataset names."
            )

    def _drop_false_repetitions(self) -> None:
        """Ignore a seed that changes with each fold or each method, since it groups no folds."""
        if "repetition" in self.flagged or not {"repetition", "fold"} <= self.columns.keys():
            return
        if self._count_distinct(["dataset", "method", "fold"]) < len(self._table):
            return
        places = self._count_distinct(["dataset", "repetition", "fold"])
        is_shared = places == self._count_distinct(["dataset", "fold"])
        if not is_shared or places == self._count_distinct(["dataset", "repetition"]):
            self._unwanted.add(self.columns.pop("repetition")[0].name)

    def _find_scores(self) -> None:
        rest = [
            c for c in self.unassigned() if c.is_named and _heading_key(c.name) not in _BOOKKEEPING
        ]
        is_long = "method" in self.columns and ("dataset" in self.columns or len(rest) == 1)
        if is_long and "score" not in self.columns:
            numeric = [column for column in rest if not self.holds_words(column)] or rest
            if len(numeric) > 1:
                raise AlstabError(
                    f"The scores could be in {_list_columns(numeric)}. Choose with --score-column."
                    + (f" {self.advice()}" if self.guessed else "")
                )
            self.columns |= {"score": numeric} if numeric else {}
        # A column of remarks is no method, but one of cells like 0.9 ± 0.1 is, and will be refused.
        self.scored = self.columns.get("score") or [c for c in rest if not self._is_prose(c)]
        if not self.scored:
            raise AlstabError(
                f"{self._table.source} has no column of scores. It needs one column for each "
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
        first = [one for one in self._with_roles({"dataset"} - self.flagged) if one.is_named]
        if first and len(names) > 1 and names in counting:
            raise AlstabError(
                f"The columns {listing(names)} look like the resamples or folds of one method, and "
                "comparing takes two. Put all the methods in one table, with a column for "
                f"--method-column. If these are methods, pass --dataset-column {first[0].name!r}."
            )

    def _is_prose(self, column: RawColumn) -> bool:
        has_digits = pc.match_substring_regex(column.texts, r"(?i)^\W*(?:\d|inf)").true_count
        return not has_digits and self.holds_words(column)


def load_scores(source: Source, columns: ScoreColumns, reading: Reading) -> ExternalScores:
    """Read a table of scores, inferring the role of each column that `columns` does not name."""
    where = checks.pairs("--where", columns.where)
    table, origin = open_source(source, reading)
    for name, value in where.items():
        table = _filter_rows(table, table.column(name), value_text(value))
    parser, notes = ColumnParser(table, reading), list(table.notes)
    roles = _ScoreRoles(parser, columns, [*as_texts(columns.drop), *where])
    roles.require_one_measure()
    found = _collect_entries(parser, roles, origin.name, notes)
    summaries = _summary_methods(found, notes, are_columns=roles.across == "method")
    found = {key: entry for key, entry in found.items() if key.method not in summaries}
    has_folds = any(key.fold for key in found)
    if not has_folds:
        found = _average_repetitions(found, notes)
    methods = tuple(dict.fromkeys(key.method for key in found))
    datasets = tuple(dict.fromkeys(key.dataset for key in found))
    _check_comparable(table.source, found, methods, roles)
    for kind, names in (("Methods", methods), ("Datasets", datasets)):
        if alike := list_groups(near_duplicates(names)):
            notes.append(f"{kind} that differ only by case or spacing are kept apart: {alike}.")
    complete = _fill_missing(table.source, found, methods, notes)
    if set(datasets) == {score.dataset for score in complete if score.score is None}:
        problem = "No dataset has a score for every method, so nothing can be ranked."
        if roles.guessed or 2 * len(found) <= len(complete):
            raise AlstabError(f"{problem} {roles.advice()}")
        notes.append(problem)
    _require_one_scale(roles, methods, complete, as_texts(columns.keep))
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
    return ExternalScores(methods, complete, notes, summary)


def _filter_rows(table: RawTable, column: RawColumn, value: str) -> RawTable:
    texts = [normalise_value(text or "") for text in column.texts.to_pylist()]
    if not len(rows := np.flatnonzero([text == normalise_value(value) for text in texts])):
        raise unknown_name(f"value of {column.name!r} called", value, dict.fromkeys(texts))
    return table.take(rows)


def _collect_entries(
    parser: ColumnParser, roles: _ScoreRoles, file_name: str, notes: list[str]
) -> _Entries:
    """Gather every score under its key, skipping the datasets and folds that are summaries."""
    table = parser.table
    keys = {
        role: _row_labels(table, roles.columns[role])
        for role in _KEY_ROLES
        if role in roles.columns
    }
    if "dataset" not in (*keys, roles.across):
        is_one = roles.across != "method" or "fold" in keys
        keys["dataset"] = [file_name if is_one else f"row {n}" for n in table.row_numbers]
    blocking = [
        role for role in _KEY_ROLES if role != "method" and role in (*roles.columns, roles.across)
    ]
    found: _Entries = {}
    skipped: dict[str, None] = {}
    for column in roles.scored:
        header = roles.headers.get(column.name, column.name)
        headers = {roles.across: [header] * len(table)} if roles.across else {}
        parts = {role: (keys | headers).get(role, [""] * len(table)) for role in _KEY_ROLES}
        totals = {name for role in blocking for name in _summary_names(parts[role])}
        skipped |= dict.fromkeys(sorted(totals))
        scores = _parse_scores(parser, column).tolist()
        for number, score, *place in zip(
            table.row_numbers.tolist(), scores, *parts.values(), strict=True
        ):
            key = _ScoreKey(*place)
            if totals and totals & {key.dataset, key.repetition, key.fold}:
                continue
            if key in found:
                raise _two_scores(table, roles, key, found[key].row_number, number)
            found[key] = _Entry(number, score)
    if skipped:
        notes.append(f"Left out {listing(map(repr, skipped))}: a summary, not a dataset or a fold.")
    return found


def _two_scores(
    table: RawTable, roles: _ScoreRoles, key: _ScoreKey, first: int, second: int
) -> AlstabError:
    """Build the error for two rows, given by their numbers, that have a score for one key."""
    one, other = np.searchsorted(table.row_numbers, [first, second]).tolist()
    differing = [
        column
        for column in roles.unassigned()
        if column.texts[one] != column.texts[other]
        and (roles.holds_words(column) or roles.is_whole(column))
    ]
    cure = "Remove one"
    if differing:
        cure = (
            f"They differ in {_list_columns(differing)}, which may need a role, or keep one kind "
            f"of row with --where {differing[0].name}={differing[0].texts[one]}"
        )
    return AlstabError(
        f"{table.source} has two scores for {key}, in rows {first} and {second}. {cure}. "
        f"{roles.advice()}"
    )


def _check_comparable(
    source: str, found: _Entries, methods: tuple[str, ...], roles: _ScoreRoles
) -> None:
    places = Counter(key._replace(method="") for key, (_, s) in found.items() if not math.isnan(s))
    if not places:
        raise AlstabError(f"Every score in {source} is empty.")
    if len(methods) < 2:
        raise AlstabError(
            f"{source} has one method, {methods[0]!r}. Comparing takes two. {roles.advice()}"
        )
    if max(places.values()) < 2:
        raise AlstabError(
            f"No two methods in {source} have a score on the same dataset and fold, so nothing can "
            f"be ranked. {roles.advice()}"
        )


def _require_one_scale(
    roles: _ScoreRoles, methods: tuple[str, ...], scores: list[ExternalScore], kept: tuple[str, ...]
) -> None:
    """Refuse a method of percentages or counts among fractions, which would win every rank."""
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


def _parse_scores(parser: ColumnParser, column: RawColumn) -> Cells:
    cells, strays = parser.numbers(column)
    if len(wrong := np.union1d(strays, np.flatnonzero(np.isinf(cells)))):
        table = parser.table
        raise AlstabError(
            f"{table.source}: column {column.name!r} has {table.cite(column, wrong)}. A score "
            "must be a finite number; leave the cell empty if there is none."
        )
    return cells


def _fill_missing(
    source: str, found: _Entries, methods: tuple[str, ...], notes: list[str]
) -> list[ExternalScore]:
    """List every method on every fold that any method has, with the folds numbered from 1."""
    folds: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for key in found:
        folds[key.dataset][key.repetition].add(key.fold)
    places = sum(len(some) for repetitions in folds.values() for some in repetitions.values())
    if places * len(methods) > limits.MAX_ROWS:
        raise limits.limit_error(source, limits.MAX_ROWS, "scores, the missing ones included")
    scores, missing = [], []
    for dataset, repetitions in folds.items():
        if len(set(map(len, repetitions.values()))) > 1:
            notes.append(f"The repetitions on {dataset!r} have different numbers of folds.")
        for repetition_number, repetition in enumerate(sorted_values(repetitions), start=1):
            for fold_number, fold in enumerate(sorted_values(repetitions[repetition]), start=1):
                place = (repetition_number, fold_number) if fold else (None, None)
                for method in methods:
                    key = _ScoreKey(dataset, method, repetition, fold)
                    number, score = found.get(key, (None, np.nan))
                    if is_missing := math.isnan(score):
                        missing.append(f"{key}" + (f" (row {number})" if number else ""))
                    kept = None if is_missing else score
                    scores.append(ExternalScore(dataset, method, place[0], place[1], kept))
    if missing:
        notes.append(
            f"No score for {listing(missing)}. A dataset is ranked only if it has all its scores."
        )
    return scores


def _heading_key(name: str) -> str:
    return re.sub(r"^key[\W_]|[\W_]|(?<=.)(?:name|id)$", "", name.casefold())


def _list_columns(columns: Iterable[RawColumn]) -> str:
    return listing(repr(column.name) for column in columns)


def _is_summary(name: str) -> bool:
    name = name.replace("_", " ").lower()
    return bool(
        TOTAL_LABEL.fullmatch(name) or _STATISTIC_NAME.fullmatch(name) or name in _AGGREGATES
    )


def _summary_names(names: Iterable[str]) -> list[str]:
    """Return the names that are summaries. SD may be a place, unless it comes with a mean."""
    found = [name for name in dict.fromkeys(names) if _is_summary(name)]
    return found if any(TOTAL_LABEL.fullmatch(name.replace("_", " ")) for name in found) else []


def _summary_methods(found: _Entries, notes: list[str], *, are_columns: bool) -> list[str]:
    """Return the "methods" that only summarise the others, such as their mean."""
    methods = dict.fromkeys(key.method for key in found)
    others = [method for method in methods if not _is_summary(method)]
    summaries = [
        method
        for method in methods
        if method not in others and len(others) > 1 and _sums_up(found, method, others, are_columns)
    ]
    if summaries:
        notes.append(
            f"Left out {listing(map(repr, summaries))}: a summary of the methods, not a method."
        )
    if doubtful := [name for name in methods if name not in summaries and _is_summary(name)]:
        notes.append(
            f"Took {listing(map(repr, doubtful))} for a method, since its scores are no summary of "
            "the others'. If it is none, leave its column out with --drop, or remove its rows."
        )
    return summaries


def _average_repetitions(found: _Entries, notes: list[str]) -> _Entries:
    """Replace repetitions without folds by their mean, since they allow no test on one dataset."""
    groups: dict[_ScoreKey, list[_Entry]] = defaultdict(list)
    for key, entry in found.items():
        groups[key._replace(repetition="")].append(entry)
    known = {key: [s for _, s in entries if not math.isnan(s)] for key, entries in groups.items()}
    counts = sorted({len(scores) for scores in known.values() if scores})
    if counts and counts[-1] > 1:
        how_many = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
        notes.append(
            f"There are no folds, so each score is the mean of its {how_many} repetitions. If they "
            "are folds, name their column with --fold-column."
        )
    return {
        key: _Entry(groups[key][0].row_number, fmean(scores) if scores else math.nan)
        for key, scores in known.items()
    }


def _sums_up(found: _Entries, method: str, others: list[str], is_column: bool) -> bool:
    """Return whether a method's scores are the aggregate of the others' that its name says."""
    name = method.lower()
    if name not in _AGGREGATES:
        return is_column and name not in ("se", "sem")
    scores = {key: score for key, (_, score) in found.items() if not math.isnan(score)}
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
