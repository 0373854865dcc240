"""Scores by where they belong, and the ones among them that only sum up the others."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import fmean, median, pstdev, stdev
from typing import NamedTuple

from alstab.data.readers.layout import TOTAL
from alstab.errors import listing

_SPREAD = re.compile(
    r"(?:std|stdev|sd|se|sem|variance|standard deviation|std\.? dev|ranks?|wins|count)\.?",
    re.IGNORECASE,
)
# A method can have one of these names too, as when it fills in unknown values.
_CHECKABLE: dict[str, tuple[Callable[[list[float]], float], ...]] = {
    **dict.fromkeys(("mean", "average", "avg"), (fmean,)),
    **dict.fromkeys(("sum", "total", "overall"), (math.fsum, fmean)),
    **dict.fromkeys(("min", "max", "minimum", "maximum", "best"), (min, max)),
    **dict.fromkeys(("sd", "std"), (stdev, pstdev)),
    "median": (median,),
}


class Cell(NamedTuple):
    """Where a score belongs, as the file spells it. Without folds, the last two are empty."""

    dataset: str
    method: str
    repetition: str
    fold: str

    def __str__(self) -> str:
        parts = [f"{self.method!r} on {self.dataset!r}"]
        parts += [f"repetition {self.repetition}"] if self.repetition else []
        return " ".join(parts + ([f"fold {self.fold}"] if self.fold else []))


Found = dict[Cell, tuple[int, float]]  # the row's number, and the score or NaN


def is_summary(name: str) -> bool:
    name = name.replace("_", " ").lower()
    return bool(TOTAL.fullmatch(name) or _SPREAD.fullmatch(name) or name in _CHECKABLE)


def summaries_among(names: Iterable[str]) -> list[str]:
    """Of datasets or folds. SD may be a place, unless it comes with a mean or the like."""
    found = [name for name in dict.fromkeys(names) if is_summary(name)]
    return found if any(TOTAL.fullmatch(name.replace("_", " ")) for name in found) else []


def without_summary_methods(
    found: Found, notes: list[str], *, are_columns: bool
) -> tuple[Found, list[str]]:
    """Also returns the names that were left out."""
    methods = dict.fromkeys(cell.method for cell in found)
    others = [method for method in methods if not is_summary(method)]
    gone = [
        method
        for method in methods
        if method not in others and len(others) > 1 and _sums_up(found, method, others, are_columns)
    ]
    if gone:
        notes.append(
            f"Left out {listing(map(repr, gone))}: a summary of the methods, not a method."
        )
    if doubtful := [name for name in methods if name not in gone and is_summary(name)]:
        notes.append(
            f"Took {listing(map(repr, doubtful))} for a method, since its scores are no summary of "
            "the others'. If it is none, leave its column out with --drop, or remove its rows."
        )
    return {cell: entry for cell, entry in found.items() if cell.method not in gone}, gone


def averaged(found: Found, notes: list[str]) -> Found:
    """Repetitions without folds allow no test on one dataset, so only their mean is kept."""
    groups: dict[Cell, list[tuple[int, float]]] = defaultdict(list)
    for cell, entry in found.items():
        groups[cell._replace(repetition="")].append(entry)
    known = {cell: [s for _, s in entries if s == s] for cell, entries in groups.items()}
    counts = sorted({len(scores) for scores in known.values() if scores})
    if counts and counts[-1] > 1:
        how_many = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
        notes.append(
            f"There are no folds, so each score is the mean of its {how_many} repetitions. If they "
            "are folds, name their column with --fold-column."
        )
    return {
        cell: (groups[cell][0][0], fmean(scores) if scores else math.nan)
        for cell, scores in known.items()
    }


def _sums_up(found: Found, method: str, others: list[str], is_column: bool) -> bool:
    name = method.lower()
    if name not in _CHECKABLE:
        return is_column and name not in ("se", "sem")
    own = {cell: score for cell, (_, score) in found.items() if cell.method == method}
    own = {cell: score for cell, score in own.items() if score == score}
    digits = next((n for n in range(9) if all(round(s, n) == s for s in own.values())), 9)
    rows = []
    for cell, score in own.items():
        beside = (found.get(cell._replace(method=other), (0, math.nan))[1] for other in others)
        if known := [other for other in beside if other == other]:
            rows.append((score, known))
    return any(
        all(len(known) < 2 or abs(way(known) - score) <= 10.0**-digits for score, known in rows)
        for way in _CHECKABLE[name]
    )
