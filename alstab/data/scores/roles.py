"""Which column of a table of scores names the datasets, which the methods, and so on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow.compute as pc

from alstab.data.columns.inferring import Interpreter
from alstab.data.options import Texts, as_texts
from alstab.data.table import Column
from alstab.errors import AlstabError, listing

KEYS = ("dataset", "method", "repetition", "fold")

_NAMES = {
    "dataset": ("dataset", "datasets", "data", "problem", "task", "benchmark"),
    "method": (
        *("method", "algorithm", "classifier", "model", "learner", "estimator", "approach"),
        *("scheme", "framework"),
    ),
    "repetition": ("repetition", "repeat", "rep", "run", "iteration", "trial", "seed"),
    "fold": ("fold", "split"),
    "score": ("score",),
}
_BOOKKEEPING = {*_NAMES["repetition"], *_NAMES["fold"], "randomstate", "randomseed", "id", "index"}
_NUMBERED = {
    "fold": re.compile(r"(.*?(?<![a-z])(?:fold|split|cv)[\W_]?)(\d+)(.*)", re.IGNORECASE),
    "repetition": re.compile(
        rf"((?:{'|'.join(_NAMES['repetition'])}|resample)[\W_]?)(\d+)(.*)", re.IGNORECASE
    ),
}
_METRIC = re.compile(
    r"(?:mean|std|test|train|val|balanced|macro|micro|weighted|roc|pr|fit)*"
    r"(?:acc|accuracy|au(?:ro|pr)?c|f1|f1score|prec|precision|recall|sensitivity|specificity|kappa"
    r"|mcc|error|errorrate|loss|logloss|brier|rmse|mse|mae|r2|time|seconds|(?<=.)score)"
    r"(?:mean|std|macro|micro|weighted)?"
)


class Roles:
    """A role goes by flag, then by a column's name, then by what the column holds.

    `across` is the role that the headers of the `scored` columns have, if there are several.
    """

    def __init__(self, interpreter: Interpreter, flags: Mapping[str, Texts], drop: Texts) -> None:
        self._interpreter, self._table = interpreter, interpreter.table
        named = {role: [*map(self._table.column, as_texts(flags[role]))] for role in flags}
        self.columns = {role: columns for role, columns in named.items() if columns}
        self.flagged = set(self.columns)
        self.guessed: set[str] = set()  # by content
        self.across: str | None = None
        self.scored: list[Column] = []
        self.headers: dict[str, str] = {}  # what a scored column stands for, if not its name
        self._unwanted = {self._table.column(name).name for name in as_texts(drop)}
        self._check_flags()
        self._by_name()
        if not self._numbered_across():
            self._by_content()
            self._check_repetitions()
            self._find_scores()

    def __str__(self) -> str:
        parts = [
            f"{role}: column{'s' if len(columns) > 1 else ''} {_listed(columns)}"
            for role in _NAMES
            if (columns := self.columns.get(role))
        ]
        return "; ".join(parts + ([f"one column for each {self.across}"] if self.across else []))

    def cure(self) -> str:
        return (
            f"The table was read as ({self}). Name the roles with --dataset-column, "
            "--method-column, --score-column, --fold-column or --repetition-column, and leave "
            "columns out with --drop."
        )

    def require_one_measure(self) -> None:
        for column in self._with_roles(KEYS):
            names = column.texts.drop_null().unique().to_pylist()
            if len(metrics := [one for one in names if _METRIC.fullmatch(_plain(one))]) > 1:
                raise AlstabError(
                    f"Column {column.name!r} holds different measures ({listing(metrics)}), which "
                    f"cannot be ranked together. Keep one with --where {column.name}={metrics[0]}."
                )

    def left_out(self) -> list[str]:
        used = {column.name for column in (*self._with_roles(), *self.scored)}
        return [name for name in self._table.names if name not in used]

    def free(self) -> list[Column]:
        taken = self._unwanted | {column.name for column in self._with_roles()}
        return [column for column in self._table.columns if column.name not in taken]

    def holds_words(self, column: Column) -> bool:
        cells, strays = self._interpreter.scores(column)
        return len(strays) > int(np.count_nonzero(~np.isnan(cells)))

    def is_whole(self, column: Column) -> bool:
        cells, _ = self._interpreter.scores(column)
        return bool((cells == np.round(cells)).all())

    def _with_roles(self, roles: Iterable[str] = _NAMES) -> list[Column]:
        return [column for role in roles for column in self.columns.get(role, ())]

    def _distinct(self, roles: Iterable[str], *more: Column) -> int:
        """How many different rows these columns have."""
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

    def _by_name(self) -> None:
        by_name = {_plain(column.name): column for column in reversed(self.free())}
        for role, names in _NAMES.items():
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

    def _numbered_across(self) -> bool:
        """Columns such as fold1 and fold2 hold one method's scores, not one method each."""
        if "score" in self.flagged:
            return False
        for role, pattern in _NUMBERED.items():
            groups: dict[str, dict[str, str]] = defaultdict(dict)
            for column in self.free():
                if (found := pattern.fullmatch(column.name)) and "train" not in column.name.lower():
                    groups[f"{found[1]}N{found[3]}"][column.name] = found[2]
            groups = {name: group for name, group in groups.items() if len(group) > 1}
            # Runs on one dataset are all that there is to rank over.
            is_blocks = role == "repetition" and self.columns.keys() == {"method"}
            if not groups or role in self.columns or is_blocks:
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
        """The column of words that tells apart the rows of one dataset and fold."""
        if "method" in self.columns:
            return
        wordy = [column for column in self.free() if self.holds_words(column)]
        # With one column of numbers left the table is long, even if a seed tells every row apart.
        is_long = len(self.free()) - len(wordy) == 1
        for keys in (("dataset", "fold"), KEYS) if is_long else (KEYS,):
            telling = [one for one in wordy if self._distinct(keys, one) == len(self._table)]
            if telling and self._distinct(keys) < len(self._table):
                self._guess("method", min(telling, key=lambda one: len(one.texts.unique())))
                return

    def _guess(self, role: str, column: Column) -> None:
        self.columns[role] = [column]
        self.guessed.add(role)

    def _by_content(self) -> None:
        wordy = [column for column in self.free() if self.holds_words(column)]
        if "method" in self.columns:  # another name for each method is no dataset
            methods = self._distinct(["method"])
            wordy = [one for one in wordy if self._distinct(["method"], one) > methods]
        is_board = "score" in self.flagged and "method" not in self.columns and len(wordy) == 1
        if "dataset" not in self.columns and wordy and not is_board:
            self._guess("dataset", wordy.pop(0))
        rest = [column for column in self.free() if column.is_named]
        # The methods of a long table repeat, unlike a wide table's column of stray words.
        if any(len(one.texts.unique()) < len(self._table) for one in wordy):
            self._guess_method()
        is_long = wordy and len(rest) == 2 and len(wordy[0].texts.unique()) < len(self._table)
        if "method" not in self.columns and wordy and (is_long or "score" in self.columns):
            self._guess("method", wordy[0])
        if "method" not in self.columns and "score" in self.columns:
            if "score" in self.flagged:
                raise AlstabError("--score-column is for a long table: also pass --method-column.")
            del self.columns["score"]
        if not self.columns.keys() & {"dataset", "method", "fold"} and self.free():
            self._numbered_datasets(self.free()[0])

    def _numbered_datasets(self, first: Column) -> None:
        """Where every column holds numbers, the first may still be the datasets' ids."""
        if not first.is_named or first.name.casefold() in ("id", "name", "#", "no"):
            self.columns["dataset"] = [first]
        elif self.is_whole(first) and len(first.texts.unique()) == len(self._table):
            raise AlstabError(
                f"Column {first.name!r} could number the datasets or hold a method's scores. Pass "
                f"--dataset-column {first.name!r}, or add a column of dataset names."
            )

    def _check_repetitions(self) -> None:
        """A seed for each fold, or for each method, groups no folds into repetitions."""
        if "repetition" in self.flagged or not {"repetition", "fold"} <= self.columns.keys():
            return
        if self._distinct(["dataset", "method", "fold"]) < len(self._table):
            return
        places = self._distinct(["dataset", "repetition", "fold"])
        is_shared = places == self._distinct(["dataset", "fold"])
        if not is_shared or places == self._distinct(["dataset", "repetition"]):
            self._unwanted.add(self.columns.pop("repetition")[0].name)

    def _find_scores(self) -> None:
        rest = [c for c in self.free() if c.is_named and _plain(c.name) not in _BOOKKEEPING]
        is_long = "method" in self.columns and ("dataset" in self.columns or len(rest) == 1)
        if is_long and "score" not in self.columns:
            numeric = [column for column in rest if not self.holds_words(column)] or rest
            if len(numeric) > 1:
                raise AlstabError(
                    f"The scores could be in {_listed(numeric)}. Choose with --score-column."
                    + (f" {self.cure()}" if self.guessed else "")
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
        names = [column.name for column in self.scored]
        metrics = [name for name in names if _METRIC.fullmatch(_plain(name))]
        if len(metrics) > 1 and 2 * len(metrics) >= len(names) and "dataset" not in self.flagged:
            raise AlstabError(
                f"The columns {listing(map(repr, metrics))} are different measures, not "
                f"{self.across}s, so they cannot be ranked together. Choose one with "
                "--score-column, and name the methods' column with --method-column."
            )
        counting = ([str(n + first) for n in range(len(names))] for first in (0, 1))
        corner = [one for one in self._with_roles({"dataset"} - self.flagged) if one.is_named]
        if corner and len(names) > 1 and names in counting:
            raise AlstabError(
                f"The columns {listing(names)} look like the resamples or folds of one method, and "
                "comparing takes two. Put all the methods in one table, with a column for "
                f"--method-column. If these are methods, pass --dataset-column {corner[0].name!r}."
            )

    def _is_prose(self, column: Column) -> bool:
        has_digits = pc.match_substring_regex(column.texts, r"(?i)^\W*(?:\d|inf)").true_count
        return not has_digits and self.holds_words(column)


def _plain(name: str) -> str:
    return re.sub(r"^key[\W_]|[\W_]|(?<=.)(?:name|id)$", "", name.casefold())


def _listed(columns: Iterable[Column]) -> str:
    return listing(repr(column.name) for column in columns)
