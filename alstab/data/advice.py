"""What a user should know about a dataset before trusting a tree grown on it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from alstab.data.columns.inferring import Interpreted
from alstab.data.columns.numbers import is_number
from alstab.data.columns.values import alike_values
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.table import shortened
from alstab.errors import listing
from alstab.text import counted

_C45_GAP = 1e-5
_FLOAT32_WHOLE = 2**24
_ID_NAME = re.compile(r"(?i:(?<![a-z])(?:id|key|index|no|nr|number|row)(?![a-z]))|[a-z]I[Dd]\b|^ID")
_ROWS_TO_TELL = _FEW_UNITS = 10
_MANY_CLASSES = 20
_OTHER_SCALE = 20
_MAY_BE_UNKNOWN = {"None", "none", "missing", "unknown", "na", "-", "--", "."}


def attribute_notes(column: Interpreted) -> Iterator[str]:
    name = column.attribute.name
    known = column.cells[~np.isnan(column.cells)]
    distinct = np.unique(known)
    if column.kind == "date":
        yield (
            f"Column {name!r} holds dates, read as days since 1970-01-01. A test on a date "
            f"seldom holds for later rows: consider --time {name!r} or --drop {name!r}."
        )
    elif column.kind == "numeric" and are_packed_dates(distinct):
        yield (
            f"Column {name!r} is read as numbers, but they look like dates, such as "
            f"{distinct[0]:.0f}. If so, write them like 2024-03-01, or pass --time {name!r}."
        )
    elif _is_identifier(column, known, distinct):
        yield (
            f"Column {name!r} looks like an identifier: {len(distinct):,} different values in "
            f"{len(known):,} rows. A tree can learn nothing from it: consider --drop {name!r}."
        )
    if column.kind == "numeric":
        yield from _scale_notes(name, distinct[np.isfinite(distinct)])


def are_packed_dates(numbers: NDArray[np.float64]) -> bool:
    """Whether all are like 20240301."""
    if not (len(numbers) and ((numbers > 1900_00_00) & (numbers < 2100_00_00)).all()):
        return False
    months, days = numbers // 100 % 100, numbers % 100
    return bool((np.isin(months, range(1, 13)) & np.isin(days, range(1, 32))).all())


def is_measurement(dataset: Dataset) -> bool:
    """Whether the target's numbers are too many and too seldom repeated to be codes of classes."""
    sizes = np.bincount(dataset.labels[dataset.labels != UNLABELLED])
    used = [dataset.classes[code] for code in np.flatnonzero(sizes)]
    if dataset.positive or len(used) <= _MANY_CLASSES or not all(map(is_number, used)):
        return False
    has_fractions, alone = any(re.search("[.,]", label) for label in used), (sizes == 1).sum()
    return bool(alone > len(used) * (0.1 if has_fractions or len(used) > 100 else 0.5))


def spelling_notes(column: Interpreted, *, is_declared: bool) -> Iterator[str]:
    """Values that may be one value typed in two ways, or may stand for unknown."""
    name, values = column.attribute
    if alike := alike_values(values or ()):
        yield (
            f"Column {name!r} has values that differ only by case, spacing or a full stop: "
            f"{alike}. They are kept apart; if they mean the same, spell them alike."
        )
    if is_declared or values is None or "+" in values:
        return
    # In lower case, "none" is nearly always an answer.
    for value in values:
        if value != "none" and value.lower() in _MAY_BE_UNKNOWN:
            yield (
                f"In column {name!r}, {value!r} is read as a value. If it stands for unknown, "
                f"pass --unknown={value}."
            )


def target_notes(dataset: Dataset) -> Iterator[str]:
    labels = dataset.labels[dataset.labels != UNLABELLED]
    used = [dataset.classes[code] for code in np.unique(labels)]
    are_many = len(used) > _MANY_CLASSES
    is_sparse = 2 * len(used) > len(labels) >= _ROWS_TO_TELL
    if all(map(is_number, used)):
        has_fractions = len(used) > 5 and any(re.search("[.,]", label) for label in used)
        if are_many or is_sparse or has_fractions:
            yield (
                f"The target {dataset.target!r} looks continuous: {len(used):,} different numbers, "
                "each taken as a class. Cut it in two with --positive '>X', or check --target."
            )
    elif is_sparse:
        yield (
            f"The target {dataset.target!r} has {len(used):,} classes in {len(labels):,} rows, "
            "like an identifier. Check --target."
        )


def describe(dataset: Dataset) -> list[str]:
    """Rows, column kinds, classes, and unknown cells."""
    lines = [f"{counted(len(dataset), 'row')}, {counted(len(dataset.attributes), 'attribute')}"]
    for kind, is_numeric in (("Numeric", True), ("Nominal", False)):
        names = [name for name, values in dataset.attributes if (values is None) == is_numeric]
        if names:
            lines.append(f"{kind} ({len(names):,}): {listing(map(shortened, names))}")
    is_labelled = dataset.labels != UNLABELLED
    sizes = np.bincount(dataset.labels[is_labelled], minlength=len(dataset.classes))
    classes = (f"{shortened(name)} ({n:,})" for name, n in zip(dataset.classes, sizes, strict=True))
    lines.append(f"Classes of {dataset.target!r}: {listing(classes) or 'none yet'}")
    if dataset.positive:
        lines.append(f"Positive, against the rest: {listing(dataset.positive)}")
    if dataset.groups is not None:
        lines.append(f"Groups, by {dataset.group_column!r}: {len(dataset.groups.unique()):,}")
    if dataset.times is not None:
        lines.append(
            f"Times, by {dataset.time_column!r}: {len(np.unique(dataset.times)):,} different"
        )
    if not is_labelled.all():
        lines.append(f"Without a label: {counted(int((~is_labelled).sum()), 'row')}")
    counts = np.isnan(dataset.cells).sum(axis=0)
    places = [
        f"{shortened(attribute.name)} ({count:,})"
        for attribute, count in zip(dataset.attributes, counts, strict=True)
        if count
    ]
    unknown = f"{counted(int(counts.sum()), 'cell')}, in {listing(places)}"
    lines.append(f"Unknown: {unknown if places else 'no cells'}")
    return lines


def _is_identifier(
    column: Interpreted, known: NDArray[np.float64], distinct: NDArray[np.float64]
) -> bool:
    if len(known) < _ROWS_TO_TELL or len(distinct) < 0.9 * len(known):
        return False
    if column.kind == "nominal":
        return True
    if not (np.isfinite(distinct) & (distinct == np.round(distinct))).all():
        return False
    counts_rows = len(distinct) == len(known) and (np.diff(distinct) == 1).mean() > 0.9
    return bool(counts_rows or _ID_NAME.search(column.attribute.name))


def _scale_notes(name: str, distinct: NDArray[np.float64]) -> Iterator[str]:
    if len(distinct) < 2:
        return
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = distinct.astype(np.float32).astype(np.float64)
        # Values that differ by rounding noise alone are better merged.
        differ = np.diff(distinct) > 1e-12 * np.abs(distinct[1:])
        is_merged = differ & ~(np.diff(rounded) > _C45_GAP)
    is_large = np.abs(distinct) > _FLOAT32_WHOLE
    is_whole = (distinct == np.round(distinct)).all()
    # Close neighbours are normal among many values. The harm is a long stretch with no cut in it.
    cuts = np.flatnonzero(np.concatenate([[True], ~is_merged, [True]]))
    longest = int(np.diff(cuts).max())
    is_blurred = longest > max(1, len(distinct) / 10) and is_merged.mean() > 0.1
    size = float(np.abs(distinct[1:][is_merged]).max(initial=0))
    if (is_whole and (is_large & (rounded != distinct)).any()) or (is_blurred and size > 100):
        yield (
            f"Column {name!r} has more digits than C4.5's float32 keeps (about 7; whole numbers "
            "up to 2^24), so close values merge. Subtract a constant or use a larger unit."
        )
    elif is_blurred:
        yield (
            f"Column {name!r} has values less than 1e-5 apart, which C4.5 treats as equal. "
            "Rescale it: multiply by a power of ten, or use a smaller unit."
        )


def scale_notes(scores: Iterable[tuple[str, float | None]]) -> list[str]:
    """Of (method, score) pairs: a percentage among fractions, or a count, would win every rank."""
    sizes = defaultdict(list)
    for method, score in scores:
        if score:
            sizes[method].append(abs(score))
    typical = sorted((float(np.median(own)), method) for method, own in sizes.items())
    if not typical or typical[-1][0] <= _OTHER_SCALE * typical[0][0]:
        return []
    (least, low), (most, high) = typical[0], typical[-1]
    return [
        f"Scores are typically {most:.3g} for {high!r} and {least:.3g} for {low!r}. Check that "
        "all are on one scale, and that no column is a count or a deviation."
    ]


def tie_notes(dataset: Dataset) -> Iterator[str]:
    """What makes the figures by group or by time rough."""
    is_labelled = dataset.labels != UNLABELLED
    if dataset.splitter.units is None or not is_labelled.any():
        return
    splitter = dataset.splitter.of(np.flatnonzero(is_labelled))
    units, labels = np.asarray(splitter.units), dataset.labels[is_labelled]
    noun, column = (
        ("group", dataset.group_column) if dataset.group_column else ("period", dataset.time_column)
    )
    if 1 < (count := units.max() + 1) < _FEW_UNITS:
        yield f"There are only {count} {noun}s by {column!r}, so the figures are rough."
    pairs = np.unique(units * len(dataset.classes) + labels) % len(dataset.classes)
    if alone := [dataset.classes[code] for code in np.flatnonzero(np.bincount(pairs) == 1)]:
        yield (
            f"All rows of the class {listing(map(repr, alone))} lie in one {noun} by {column!r}. A "
            f"tree cannot both learn it and be tested on it: add another {noun} that has it."
        )
