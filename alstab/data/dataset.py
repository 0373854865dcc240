"""`Dataset`, the labelled table of numbers that every study and model works on."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alstab.data.splitter import INDEPENDENT, ByGroup, ByTime, Splitter

UNLABELLED = -1


class Attribute(NamedTuple):
    """A column to learn from. `values` lists a nominal column's values; a numeric one has None."""

    name: str
    values: tuple[str, ...] | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """All the rows and classes of a table, whatever part of them a study will use."""

    name: str
    attributes: tuple[Attribute, ...]
    cells: NDArray[np.float64]  # (rows, attributes): a number, a nominal value's index, or NaN
    target: str
    classes: tuple[str, ...]
    labels: NDArray[np.int32]  # (rows,): an index into `classes`, or UNLABELLED
    positive: tuple[str, ...] = ()  # the classes that a two-class study sets against the rest
    suites: tuple[str, ...] = ()  # the suites that it belongs to; none for a user's own
    source: str = ""
    # The group and time columns are not attributes, so no tree tests them.
    group_column: str | None = None
    groups: pa.Array | None = None  # (rows,) of text
    time_column: str | None = None
    times: NDArray[np.float64] | None = None  # (rows,)
    dates: tuple[str, ...] = ()  # the attributes whose numbers are days since 1970
    ordered: tuple[str, ...] = ()  # the nominal attributes whose values are ordered
    notes: tuple[str, ...] = ()  # what `examine` changed or found
    is_independent: bool = False  # the user passed --independent
    is_chosen: bool = False  # a sampler chose the rows to label, so they are no random sample

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def splitter(self) -> Splitter:
        """The splitter that respects this dataset's groups and times."""
        codes = None
        if self.groups is not None:
            # A spreadsheet may drop an identifier's leading zeros between one batch and the next.
            names = pc.replace_substring_regex(self.groups, r"^0+(\d+)$", r"\1")
            codes = names.dictionary_encode().indices.to_numpy()
        if self.times is not None:
            return ByTime(self.times, codes)
        return INDEPENDENT if codes is None else ByGroup(codes)

    def class_sizes(self) -> dict[str, int]:
        """Count the rows of each class that occurs."""
        sizes = np.bincount(self.labels[self.labels != UNLABELLED]).tolist()
        return {name: size for name, size in zip(self.classes, sizes, strict=False) if size}

    def binary_labels(self) -> NDArray[np.int32]:
        """Return (rows,) of 1 for a positive class and 0 for any other.

        Unlabelled rows stay UNLABELLED. If no class is positive, the labels are returned as they
        are.
        """
        if not self.positive:
            return self.labels
        codes = np.append(np.isin(self.classes, self.positive), UNLABELLED)
        return codes.astype(np.int32)[self.labels]

    def take(self, rows: NDArray[np.intp]) -> "Dataset":
        """Return the dataset of the rows at these positions."""
        groups = None if self.groups is None else self.groups.take(rows)
        times = None if self.times is None else self.times[rows]
        return replace(
            self, cells=self.cells[rows], labels=self.labels[rows], groups=groups, times=times
        )

    @cached_property
    def digest(self) -> str:
        """A hash of the content, which ignores the dataset's name and source."""
        header = json.dumps([self.attributes, self.target, self.classes])
        content = hashlib.sha256(header.encode())
        # Adding zero folds -0.0 into 0.0, and NaN has many bit patterns.
        cells = np.where(np.isnan(self.cells), np.nan, self.cells + 0.0)
        content.update(np.ascontiguousarray(cells, dtype="<f8").data)
        content.update(np.ascontiguousarray(self.labels, dtype="<i4").data)
        if self.groups is not None:
            content.update(json.dumps([self.group_column, self.groups.to_pylist()]).encode())
        if self.times is not None:
            content.update(f"{self.time_column}".encode())
            content.update((self.times + 0.0).astype("<f8").tobytes())
        return content.hexdigest()

    def complete_cases(self, max_unknown: float = 0.1) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the positions of the rows and of the attributes that Dwyer & Holte would keep.

        Attributes that are unknown in more than `max_unknown` of the rows are dropped first, and
        then the rows that still have an unknown value or no label.
        """
        unknown = np.isnan(self.cells)
        attributes = np.flatnonzero(unknown.mean(axis=0) <= max_unknown)
        is_complete = ~unknown[:, attributes].any(axis=1) & (self.labels != UNLABELLED)
        return np.flatnonzero(is_complete), attributes
