"""What a reader should know of a dataset, although its figures are right as they stand."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from alstab.data.columns.numbers import is_number
from alstab.data.columns.values import alike_values
from alstab.data.dataset import UNLABELLED, Attribute, Dataset
from alstab.data.table import Table
from alstab.errors import listing

_C45_GAP = 1e-5
_FLOAT32_WHOLE = 2**24
_ROWS_TO_TELL = _FEW_UNITS = 10
_MANY_CLASSES = 20
_MAY_BE_UNKNOWN = {"None", "none", "missing", "unknown", "na", "-", "--", "."}
_MOST_ROWS = 20_000
_LEAKED = 0.03  # of the errors of a guess


def dataset_notes(dataset: Dataset, table: Table) -> Iterator[str]:
    declared = {column.name for column in table.columns if column.values is not None}
    for attribute, cells in zip(dataset.attributes, dataset.cells.T, strict=True):
        if attribute.values is None and attribute.name not in dataset.dates:
            yield from _scale_notes(attribute.name, np.unique(cells[np.isfinite(cells)]))
        elif attribute.values and attribute.name not in declared:
            yield from _spelling_notes(attribute)
    if dataset.target not in declared:
        yield from _unknown_notes(Attribute(dataset.target, dataset.classes))
    yield from _target_notes(dataset)
    yield from _tie_notes(dataset)
    yield from _leakage_notes(dataset)


def _spelling_notes(attribute: Attribute) -> Iterator[str]:
    if alike := alike_values(attribute.values or ()):
        yield (
            f"Column {attribute.name!r} has values that differ only by case, spacing or a full "
            f"stop: {alike}. They are kept apart; if they mean the same, spell them alike."
        )
    yield from _unknown_notes(attribute)


def _unknown_notes(attribute: Attribute) -> Iterator[str]:
    name, values = attribute.name, attribute.values or ()
    # In lower case, "none" is nearly always an answer.
    for value in () if "+" in values else values:
        if value != "none" and value.lower() in _MAY_BE_UNKNOWN:
            yield (
                f"In column {name!r}, {value!r} is read as a value. If it stands for unknown, "
                f"pass --unknown={value}."
            )


def _target_notes(dataset: Dataset) -> Iterator[str]:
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
            f"Column {name!r} has more digits than float32 keeps (about 7; whole numbers up to "
            "2^24), so C4.5 and scikit-learn's trees merge close values. For those learners, "
            "subtract a constant or use a larger unit."
        )
    elif is_blurred:
        yield (
            f"Column {name!r} has values less than 1e-5 apart, which C4.5 treats as equal. "
            "For that learner, multiply by a power of ten or use a smaller unit."
        )


def _tie_notes(dataset: Dataset) -> Iterator[str]:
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


def _leakage_notes(dataset: Dataset) -> Iterator[str]:
    """Columns in whose order nearly every row has the class of its neighbour."""
    rows = np.flatnonzero(dataset.labels != UNLABELLED)
    rows = np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]
    labels = dataset.two_sided_labels()[rows]
    sizes = np.bincount(labels)
    if not len(rows) or (by_guess := len(rows) - sizes @ sizes / len(rows)) < 10:
        return
    for (name, _), cells in zip(dataset.attributes, dataset.cells[rows].T, strict=True):
        changes = np.count_nonzero(np.diff(labels[cells.argsort(kind="stable")]))
        if changes - np.count_nonzero(sizes) + 1 <= _LEAKED * by_guess:
            yield (
                f"Column {name!r} alone gives {dataset.target!r} in nearly every row. If it is "
                f"only known afterwards, or follows from the target, pass --drop {name!r}."
            )
