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
    """Code 0 is unknown. From 1, codes follow the declared or the ascending order of the values.

    `levels` and `originals` hold one element per code, attribute after attribute.
    """

    codes: Array  # (rows, attributes)
    labels: Array
    class_count: int
    is_nominal: Array
    first_level: Array  # by attribute, and one past the last: where its code 0 lies
    levels: Array  # float32, the values that C4.5 sees
    originals: Array  # float64: the largest value that rounds to the level, to show as a threshold
    has_unknown: bool


class CodedTable(NamedTuple):
    """Rows with their coding and their names. `cells` are laid out as in `Dataset`."""

    coded: Coded
    cells: Array
    attributes: Sequence[Attribute]
    classes: Sequence[str]
    splitter: Splitter = INDEPENDENT
    positive: int = 1  # of two classes, the one whose risk is wanted


def single(values: Array) -> Array:
    """Values as C4.5 holds them. Those beyond float32 become infinite."""
    with np.errstate(over="ignore"):
        return np.asarray(values).astype(np.float32)


def code(cells: Array, attributes: Sequence[Attribute], labels: Array, class_count: int) -> Coded:
    """Code `cells`, which are laid out as in `Dataset`."""
    numbers = (_distinct(cells[:, position]) for position in range(len(attributes)))
    scheme = scheme_of(attributes, numbers, class_count)
    return recode(cells, scheme)._replace(labels=np.maximum(labels, 0).astype(np.uint16))


def _distinct(column: Array) -> Array:
    """The largest of each run of known values that are one in single precision."""
    values = np.unique(column)
    values = values[~np.isnan(values)]
    rounded = single(values)
    largest: Array = values[np.append(rounded[1:] != rounded[:-1], True)[: len(values)]]
    return largest


def scheme_of(attributes: Sequence[Attribute], numbers: Iterable[Array], class_count: int) -> Coded:
    """A coding with no rows. Each numeric attribute has its ascending `numbers` as levels."""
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
        levels=single(joined),
        originals=joined,
        has_unknown=False,
    )


def recode(cells: Array, scheme: Coded) -> Coded:
    """Code other rows so that the trees of `scheme` can classify them.

    A new number takes the code of the next level up, which no threshold separates from it.
    """
    codes = np.empty(cells.shape, dtype=np.uint32)
    for position in range(cells.shape[1]):
        with np.errstate(over="ignore"):
            values = cells[:, position].astype(scheme.levels.dtype)
        ranks = _ranks(known_levels(scheme, position), values) + 1
        codes[:, position] = np.where(np.isnan(values), UNKNOWN, ranks)
    labels = np.zeros(len(cells), dtype=np.uint16)
    return scheme._replace(codes=codes, labels=labels, has_unknown=not codes.all())


def _ranks(levels: Array, values: Array) -> Array:
    if len(levels) < _MANY_LEVELS:
        return levels.searchsorted(values)
    order, ranks = values.argsort(), np.empty(len(values), dtype=np.intp)
    ranks[order] = levels.searchsorted(values[order])
    return ranks


def known_levels(data: Coded, attribute: int) -> Array:
    """The levels of codes 1 and up."""
    return data.levels[data.first_level[attribute] + 1 : data.first_level[attribute + 1]]
