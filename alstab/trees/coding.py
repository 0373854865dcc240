"""A dataset with each value replaced by a small integer, made once and shared by all its trees."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.data.dataset import Attribute
from alstab.data.splitter import INDEPENDENT, Splitter

UNKNOWN = 0
LARGEST = float(np.finfo(np.float32).max)

# Among this many, it pays to sort the values before they are looked up.
_MANY_LEVELS = 1000


class Coded(NamedTuple):
    """A table whose values are replaced by integer codes.

    Code 0 is unknown. From 1, codes follow the declared or the ascending order of the values. A
    *level* is the value that a code stands for: `levels` and `originals` hold one for each code,
    attribute after attribute.
    """

    codes: Array  # (rows, attributes)
    labels: Array  # (rows,): class codes; 0 if a row has no label
    class_count: int
    is_nominal: Array  # (attributes,)
    first_level: Array  # (attributes + 1,): the index of each attribute's code 0 in `levels`
    levels: Array  # float32, the values that C4.5 sees
    originals: Array  # float64: the largest value that has the code, to show as a threshold
    has_unknown: bool
    # Whether each double has a code of its own. Several may then share a level, which C4.5 never
    # splits. Otherwise they share a code, and new numbers are rounded to float32 as well.
    is_exact: bool = False


class CodedTable(NamedTuple):
    """A `Coded` table with its raw cells, as in `Dataset`, and the names of all its parts."""

    coded: Coded
    cells: Array
    attributes: Sequence[Attribute]
    classes: Sequence[str]
    splitter: Splitter = INDEPENDENT
    positive: int = 1  # of two classes, the one whose risk is wanted
    ordered: Sequence[str] = ()  # the nominal attributes whose values are in order
    # The attributes whose tests need a branch for unknown values, even in a sample that has none.
    with_unknown: Sequence[int] = ()

    def in_single_precision(self) -> "CodedTable":
        """Return the table for a tree whose thresholds are meant for float32 values."""
        return self._replace(coded=self.coded._replace(is_exact=False))


def to_float32(values: Array) -> Array:
    """Return values in single precision, as C4.5 holds them. Any beyond it become infinite."""
    with np.errstate(over="ignore"):
        return np.asarray(values).astype(np.float32)


def encode_table(
    cells: Array,
    attributes: Sequence[Attribute],
    labels: Array,
    class_count: int,
    *,
    exact: bool = True,
) -> Coded:
    """Code `cells`, which is (rows, attributes) as in `Dataset`. `exact` sets `is_exact`."""
    numbers = (_distinct_values(cells[:, position], exact) for position in range(len(attributes)))
    coding = empty_coding(attributes, numbers, class_count)._replace(is_exact=exact)
    return recode(cells, coding)._replace(labels=np.maximum(labels, 0).astype(np.uint16))


def _distinct_values(column: Array, exact: bool) -> Array:
    """Return a column's known values. Unless `exact`, only the largest of each float32 stays."""
    values = np.unique(column)
    values = values[~np.isnan(values)]
    levels = values if exact else to_float32(values)
    largest: Array = values[np.append(levels[1:] != levels[:-1], True)[: len(values)]]
    return largest


def empty_coding(
    attributes: Sequence[Attribute], numbers: Iterable[Array], class_count: int
) -> Coded:
    """Return a `Coded` with no rows, whose numeric attributes have these `numbers` as levels."""
    originals = [
        np.append(np.nan, own if values is None else np.arange(len(values)))
        for (_, values), own in zip(attributes, numbers, strict=True)
    ]
    joined = np.concatenate([np.empty(0), *originals])
    return Coded(
        codes=np.empty((0, len(attributes)), dtype=np.uint32),
        labels=np.empty(0, dtype=np.uint16),
        class_count=class_count,
        is_nominal=np.array([attribute.values is not None for attribute in attributes], dtype=bool),
        first_level=np.cumsum([0, *map(len, originals)], dtype=np.int64),
        levels=to_float32(joined),
        originals=joined,
        has_unknown=False,
    )


def recode(cells: Array, coding: Coded) -> Coded:
    """Code other rows so that the trees that were grown on `coding` can classify them.

    A new number takes the code of the next level up, which no threshold separates from it.
    """
    codes = np.empty(cells.shape, dtype=np.uint32)
    for position in range(cells.shape[1]):
        levels = known_levels(coding, position)
        with np.errstate(over="ignore"):
            values = cells[:, position].astype(levels.dtype)
        ranks = _ranks(levels, values) + 1
        codes[:, position] = np.where(np.isnan(values), UNKNOWN, ranks)
    labels = np.zeros(len(cells), dtype=np.uint16)
    return coding._replace(codes=codes, labels=labels, has_unknown=not codes.all())


def merge_equal_levels(data: Coded) -> tuple[Coded, Array | None]:
    """Give one code to all the values that are equal in single precision.

    The second result maps each new level to the last old code that it holds. It is None if no two
    codes shared a level.
    """
    is_last = np.append(data.levels[1:] != data.levels[:-1], True)[: len(data.levels)]
    if is_last.all():
        return data, None
    places = np.append(0, is_last.cumsum())
    first = places[data.first_level]
    codes = np.empty_like(data.codes)
    for attribute, (start, new_start) in enumerate(zip(data.first_level[:-1], first, strict=False)):
        codes[:, attribute] = places[start + data.codes[:, attribute]] - new_start
    last_codes = np.flatnonzero(is_last) - data.first_level[:-1].repeat(np.diff(first))
    kept = {"levels": data.levels[is_last], "originals": data.originals[is_last]}
    return data._replace(codes=codes, first_level=first, is_exact=False, **kept), last_codes


def _ranks(levels: Array, values: Array) -> Array:
    if len(levels) < _MANY_LEVELS:
        return levels.searchsorted(values)
    order, ranks = values.argsort(), np.empty(len(values), dtype=np.intp)
    ranks[order] = levels.searchsorted(values[order])
    return ranks


def known_levels(data: Coded, attribute: int) -> Array:
    """Return the values of an attribute's codes from 1, in the precision of its tests."""
    levels = data.originals if data.is_exact else data.levels
    return levels[data.first_level[attribute] + 1 : data.first_level[attribute + 1]]
