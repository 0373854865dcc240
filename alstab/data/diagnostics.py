"""Diagnostics that `add`, `fit`, `stability` and `suggest` run on a user's table.

Each check ends in one of three ways. Where there is one sensible reading, it is taken, and the
summary says so. Where two readings would give different results, it stops and names the flag for
each. Where the result is right as it stands, there is at most a note.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Attribute, Dataset
from alstab.data.dependence import require_independent
from alstab.data.load import LoadedData
from alstab.data.options import Loading
from alstab.data.parser import ColumnParser
from alstab.data.table import RawTable, name_words
from alstab.data.values import check_sentinel, default_positive, is_number, list_alike
from alstab.errors import AlstabError, listing
from alstab.text import counted

_ID_NAME = re.compile(r"(.* )?(id|key|no|nr|number|serial|ssn|phone)|id .*|index|row")
_PERSONAL_NAME = re.compile(r"(.* )?((first|last|sur|full|user)?name|e ?mail|address)")
_DATES_FROM = 1900_00_00  # a larger number may be a date, such as 20240301, or Unix time
_IDENTIFIER_MIN_ROWS, _IDENTIFIER_MIN_VALUES = 10, 20
_C45_GAP = 1e-5  # C4.5 does not cut between values that are closer
_FLOAT32_WHOLE = 2**24
_MIN_ROWS_FOR_SPARSITY = 10
_FEW_CLUSTERS = 10
_MANY_CLASSES = 20
_MAY_BE_UNKNOWN = {"none", "missing", "unknown", "na", "-", "--", "."}
_LEAKAGE_SAMPLE_ROWS = 20_000
_LEAKAGE_ERROR_SHARE = 0.03  # of the errors that guessing would make
_MIN_DUPLICATES = 10
_MIN_DUPLICATE_SHARE = 0.05  # of some class; fewer change no figure by more than that
_MAX_CHANCE_MATCHES = 0.01
_SAMPLED_ROWS, _SAMPLED_CELLS = 100, 2_000_000


def examine(loaded: LoadedData, options: Loading, by: str | None = None) -> LoadedData:
    """Drop identifiers and duplicate rows, refuse dependent rows, and add notes.

    The dataset's own notes record all that was changed or found. `by` is the column of
    `stability --by`, whose batches are expected to differ.
    """
    table, dataset, table_format = loaded.table, loaded.dataset, loaded.schema.format.copy()
    kept, nominal = table.resolve(options.keep), table.resolve(options.nominal)
    if dataset.target not in nominal:
        _require_classes(dataset)
    if "cut" in table_format:
        cells, _ = ColumnParser(table, options).numbers(table.column(dataset.target), censored=True)
        check_sentinel(dataset.target, cells, options)

    lines = []
    if names := _find_identifiers(dataset, kept | {by or ""}, table.source):
        places = [at for at, (name, _) in enumerate(dataset.attributes) if name not in names]
        attributes = tuple(dataset.attributes[at] for at in places)
        dataset = replace(dataset, attributes=attributes, cells=dataset.cells[:, places])
        formats = loaded.schema.column_formats.items()
        table_format["columns"] = {name: one for name, one in formats if name not in names}
        what = "identifiers" if names[1:] else "an identifier"
        lines.append(f"Left out as {what}: {listing(names)} (--keep uses one)")
    for (name, values), cells in zip(dataset.attributes, dataset.cells.T, strict=True):
        if values is None and name not in dataset.dates:
            check_sentinel(name, cells, options)
    if options.independent:
        dataset, table_format["independent"] = replace(dataset, is_independent=True), True
        has_clusters = dataset.splitter.clusters is not None
        what = "no row for a copy" if has_clusters else "the rows for independent"
        lines.append(f"Took {what}, as --independent asks")
    distinct = drop_duplicates(replace(loaded, dataset=dataset, read_log=lines))
    table, dataset, lines = distinct.table, distinct.dataset, distinct.read_log

    if not dataset.positive and len(sizes := dataset.class_sizes()) == 2:
        # The rarer class is positive unless another is recorded.
        positive, _ = default_positive(sizes)
        if positive != min(reversed(sizes), key=sizes.__getitem__):
            dataset = replace(dataset, positive=(positive,))
            table_format["is_positive_assumed"] = True
    if dataset.splitter.clusters is None and not dataset.is_independent:
        require_independent(dataset, ColumnParser(table, options), by)
    notes = [*loaded.notes, *_dataset_notes(dataset, table)]
    dataset = replace(dataset, notes=(*(f"{line}." for line in lines), *notes))
    schema = replace(loaded.schema, attributes=dataset.attributes, format=table_format)
    return LoadedData(dataset, notes, [*loaded.read_log, *lines], table, schema)


def drop_duplicates(loaded: LoadedData) -> LoadedData:
    """Drop the duplicate rows, unless the user has said that the rows are independent."""
    if loaded.dataset.is_independent or not (is_copy := _find_duplicates(loaded.dataset)).any():
        return loaded
    line = (
        f"Left out {counted(int(is_copy.sum()), 'copy', 'copies')} of other rows, so that each "
        "counts once (--independent keeps them)"
    )
    return replace(loaded.take(np.flatnonzero(~is_copy)), read_log=[*loaded.read_log, line])


def hash_rows(cells: Array, **more: Array | None) -> Array:
    """Hash each row of (rows, columns) `cells`, along with any further (rows,) columns."""
    given = {name: column for name, column in more.items() if column is not None}
    frame = pd.DataFrame(cells + 0.0).assign(**given)
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def _require_classes(dataset: Dataset) -> None:
    """Refuse a target of many numbers that seldom repeat, since it is a measurement."""
    sizes = dataset.class_sizes()
    if dataset.positive or len(sizes) <= _MANY_CLASSES or not all(map(is_number, sizes)):
        return
    has_fractions = any(re.search("[.,]", label) for label in sizes)
    singletons = sum(size == 1 for size in sizes.values())
    if singletons > len(sizes) * (0.1 if has_fractions or len(sizes) > 100 else 0.5):
        raise AlstabError(
            f"The target {dataset.target!r} is a measurement, with {len(sizes):,} different "
            "numbers, and a tree needs classes. Cut it in two with --positive '>X'. If the numbers "
            f"are codes of classes, pass --nominal {dataset.target!r}."
        )


def _find_identifiers(dataset: Dataset, kept: set[str], source: str) -> list[str]:
    """Return the attributes to leave out as identifiers. Refuse a table that has no others."""
    names = [
        one.name
        for one, cells in zip(dataset.attributes, dataset.cells.T, strict=True)
        if one.name not in (*kept, *dataset.dates) and _is_identifier(one, cells)
    ]
    if len(names) < len(dataset.attributes):
        return names
    name, values = dataset.attributes[0]
    if not names[1:] and values is None and not _ID_NAME.fullmatch(name_words(name)):
        return []  # nobody would train on a row number alone, so these may be doses
    raise AlstabError(
        f"{source} has no column to learn from but {listing(map(repr, names))}, which only tells "
        f"its rows apart. If it is no identifier, pass --keep {name!r}."
    )


def _is_identifier(attribute: Attribute, cells: Array) -> bool:
    """Return whether each value names one row or a few, and so will not occur in new data."""
    known = cells[~np.isnan(cells)]
    distinct, words = np.unique(known), name_words(attribute.name)
    are_whole = (np.isfinite(distinct) & (distinct == distinct.round())).all()
    if len(known) < _IDENTIFIER_MIN_ROWS or not are_whole:
        return False
    share, are_many = len(distinct) / len(known), len(distinct) >= _IDENTIFIER_MIN_VALUES
    if attribute.values is not None:
        is_named = _ID_NAME.fullmatch(words) or _PERSONAL_NAME.fullmatch(words)
        if not are_many:
            return share >= 0.9
        return share >= (0.1 if is_named else 0.5)
    if _ID_NAME.fullmatch(words):
        return share >= (0.1 if are_many and words.split()[-1] == "id" else 0.9)
    is_count = share == 1 and (np.diff(distinct) == 1).mean() > 0.9
    is_in_order = (np.diff(known) == 1).mean() > 0.9
    return bool(is_count and (distinct[0] in (0, 1) or (is_in_order and distinct[0] < _DATES_FROM)))


def _dataset_notes(dataset: Dataset, table: RawTable) -> Iterator[str]:
    """Yield notes on precision, spellings, the target, groups and target leakage."""
    declared = {column.name for column in table.columns if column.values is not None}
    for (name, values), cells in zip(dataset.attributes, dataset.cells.T, strict=True):
        if values is None and name not in dataset.dates:
            yield from _precision_notes(name, np.unique(cells[np.isfinite(cells)]))
        elif values and name not in declared:
            if alike := list_alike(values):
                yield (
                    f"Column {name!r} has values that differ only by case, spacing or a full stop: "
                    f"{alike}. They are kept apart; if they mean the same, spell them alike."
                )
            yield from _unknown_notes(name, values)
    if dataset.target not in declared:
        yield from _unknown_notes(dataset.target, dataset.classes)
    yield from _target_notes(dataset)
    yield from _cluster_notes(dataset)
    yield from _leakage_notes(dataset)


def _unknown_notes(name: str, values: tuple[str, ...]) -> Iterator[str]:
    # In lower case, "none" is nearly always an answer.
    for value in () if "+" in values else values:
        if value != "none" and value.lower() in _MAY_BE_UNKNOWN:
            yield (
                f"In column {name!r}, {value!r} is read as a value. If it stands for unknown, "
                f"pass --unknown={value}."
            )


def _target_notes(dataset: Dataset) -> Iterator[str]:
    used = dataset.class_sizes()
    rows = sum(used.values())
    is_sparse = 2 * len(used) > rows >= _MIN_ROWS_FOR_SPARSITY
    if all(map(is_number, used)):
        has_fractions = len(used) > 5 and any(re.search("[.,]", label) for label in used)
        if len(used) > _MANY_CLASSES or is_sparse or has_fractions:
            yield (
                f"The target {dataset.target!r} looks continuous: {len(used):,} different numbers, "
                "each taken as a class. Cut it in two with --positive '>X', or check --target."
            )
    elif is_sparse:
        yield (
            f"The target {dataset.target!r} has {len(used):,} classes in {rows:,} rows, "
            "like an identifier. Check --target."
        )


def _precision_notes(name: str, distinct: NDArray[np.float64]) -> Iterator[str]:
    """Yield a note if C4.5 or float32 would merge many of a column's sorted `distinct` values."""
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
    loses_cuts = longest > max(1, len(distinct) / 10) and is_merged.mean() > 0.1
    size = float(np.abs(distinct[1:][is_merged]).max(initial=0))
    if (is_whole and (is_large & (rounded != distinct)).any()) or (loses_cuts and size > 100):
        yield (
            f"Column {name!r} has more digits than float32 keeps (about 7; whole numbers up to "
            "2^24), so C4.5 and scikit-learn's trees merge close values. For those learners, "
            "subtract a constant or use a larger unit."
        )
    elif loses_cuts:
        yield (
            f"Column {name!r} has values less than 1e-5 apart, which C4.5 treats as equal. "
            "For that learner, multiply by a power of ten or use a smaller unit."
        )


def _cluster_notes(dataset: Dataset) -> Iterator[str]:
    """Yield notes if the groups or periods are few, or if a class lies in just one of them."""
    is_labelled = dataset.labels != UNLABELLED
    if dataset.splitter.clusters is None or not is_labelled.any():
        return
    splitter = dataset.splitter.take(np.flatnonzero(is_labelled))
    clusters, labels = np.asarray(splitter.clusters), dataset.labels[is_labelled]
    noun = "group" if dataset.group_column else "period"
    column = dataset.group_column or dataset.time_column
    if 1 < (count := clusters.max() + 1) < _FEW_CLUSTERS:
        yield f"There are only {count} {noun}s by {column!r}, so the figures are rough."
    pairs = np.unique(clusters * len(dataset.classes) + labels) % len(dataset.classes)
    if confined := [dataset.classes[code] for code in np.flatnonzero(np.bincount(pairs) == 1)]:
        yield (
            f"All rows of the class {listing(map(repr, confined))} lie in one {noun} by "
            f"{column!r}. A tree cannot both learn it and be tested on it: add another {noun} "
            "that has it."
        )


def _leakage_notes(dataset: Dataset) -> Iterator[str]:
    """Yield a note on target leakage for each column that sorts the rows almost by class."""
    rows = np.flatnonzero(dataset.labels != UNLABELLED)
    rows = np.random.default_rng(0).permutation(rows)[:_LEAKAGE_SAMPLE_ROWS]
    labels = dataset.binary_labels()[rows]
    sizes = np.bincount(labels)
    if not len(rows) or (guess_errors := len(rows) - sizes @ sizes / len(rows)) < 10:
        return
    for (name, _), cells in zip(dataset.attributes, dataset.cells[rows].T, strict=True):
        changes = np.count_nonzero(np.diff(labels[cells.argsort(kind="stable")]))
        if changes - np.count_nonzero(sizes) + 1 <= _LEAKAGE_ERROR_SHARE * guess_errors:
            yield (
                f"Column {name!r} alone gives {dataset.target!r} in nearly every row. If it is "
                f"only known afterwards, or follows from the target, pass --drop {name!r}."
            )


def _find_duplicates(dataset: Dataset) -> Array:
    """Return a (rows,) mask of the labelled rows that repeat an earlier one, and not by chance.

    A duplicate is no new evidence, and leaks test rows into training. But in a table of few or
    coarse columns, rows are also equal by chance, and then each of them counts.
    """
    rows = np.flatnonzero(dataset.labels != UNLABELLED)
    groups = None if dataset.groups is None else dataset.splitter.clusters
    keys = pd.Series(hash_rows(dataset.cells, group=groups, time=dataset.times)[rows])
    labels = dataset.labels[rows]
    equal_rows = keys.groupby([keys, labels])
    occurrence, sizes = equal_rows.cumcount().to_numpy(), equal_rows.transform("size").to_numpy()
    is_copy = np.zeros(len(dataset), dtype=bool)
    repeats, totals = np.bincount(labels, occurrence > 0), np.bincount(labels)
    if not ((repeats >= _MIN_DUPLICATES) & (repeats >= _MIN_DUPLICATE_SHARE * totals)).any():
        return is_copy

    is_first = occurrence == 0
    has_mixed_labels = keys.groupby(keys).transform("size").to_numpy() > sizes
    repeated = np.flatnonzero(is_first & (sizes > 1))
    if (
        len(repeated) >= _MIN_DUPLICATES
        and (np.bincount(labels, has_mixed_labels) <= totals / 10).all()
        and _are_distinctive(dataset.cells[rows], is_first, repeated)
    ):
        # One row that is far commoner than the others, such as all zeros, is a real state.
        is_copy[rows] = ~is_first & (sizes <= max(10 * np.median(sizes[repeated]), len(rows) / 100))
        return is_copy
    # Even a coarse table shows it if every row, or every row of a class, is there n times over.
    is_multiplied = np.gcd.reduce(sizes) > 1
    parts = [labels >= 0] if is_multiplied else (labels == code for code in np.unique(labels))
    for in_part in parts:
        if (in_part & is_first).sum() >= 2 * _MIN_DUPLICATES:
            is_copy[rows[in_part]] = occurrence[in_part] % np.gcd.reduce(sizes[in_part]) > 0
    return is_copy


def _are_distinctive(cells: Array, is_first: Array, repeated: Array) -> bool:
    """Return whether chance would seldom repeat the rows at the positions `repeated`.

    Chance gives near misses more often than exact matches. So a row's expected matches are summed
    over the other rows, each with the probability of matching in the columns where it differs.
    """
    rng = np.random.default_rng(0)
    by_chance = pd.Series(hash_rows(rng.permuted(cells, axis=0))).duplicated().sum()
    if by_chance > (~is_first).sum() / 2:
        return False
    cells = np.nan_to_num(cells, nan=np.pi)  # so that two unknown values are equal
    others = rng.permutation(np.flatnonzero(is_first))[: _SAMPLED_CELLS // cells.shape[1]]
    distinct = cells[others]
    counts = (np.unique(column, return_counts=True)[1] for column in distinct.T)
    log_match = np.log(np.minimum([each @ each / len(others) ** 2 for each in counts], 0.5))
    expected = []
    for row in rng.permutation(repeated)[:_SAMPLED_ROWS]:
        logs = (distinct != cells[row]) @ log_match
        expected.append(np.exp(logs[logs < 0]).sum() * is_first.sum() / len(others))
    return bool(np.median(expected) < _MAX_CHANCE_MATCHES)
