"""A labelled table in memory."""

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
    """A column. A nominal one declares its values, in order; a numeric one has None."""

    name: str
    values: tuple[str, ...] | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """All the rows and classes of a table, whatever part of them a study will use.

    `cells` is (rows, attributes): a number, the index of a nominal value, or NaN for unknown.
    `labels` index `classes`; a row that awaits its label has UNLABELLED.
    `positive` names the classes that two-class studies set against the rest.
    `suites` names the collections that the dataset belongs to; a user's own has none.
    `groups` and `times` come from columns that no tree tests. `dates` names the columns whose
    numbers are days since 1970, and `ordered` the nominal ones whose values are in order.
    `notes` say what its examination settled or found. `is_independent` is the user's word that its
    rows are, and `is_chosen` means that a sampler chose which of them to label.
    """

    name: str
    attributes: tuple[Attribute, ...]
    cells: NDArray[np.float64]
    target: str
    classes: tuple[str, ...]
    labels: NDArray[np.int32]
    positive: tuple[str, ...] = ()
    suites: tuple[str, ...] = ()
    source: str = ""
    group_column: str | None = None
    groups: pa.Array | None = None  # of text
    time_column: str | None = None
    times: NDArray[np.float64] | None = None
    dates: tuple[str, ...] = ()
    ordered: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    is_independent: bool = False
    is_chosen: bool = False

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def splitter(self) -> Splitter:
        codes = None
        if self.groups is not None:
            # A spreadsheet may drop an identifier's leading zeros between one batch and the next.
            names = pc.replace_substring_regex(self.groups, r"^0+(\d+)$", r"\1")
            codes = names.dictionary_encode().indices.to_numpy()
        if self.times is not None:
            return ByTime(self.times, codes)
        return INDEPENDENT if codes is None else ByGroup(codes)

    def class_sizes(self) -> dict[str, int]:
        """The rows of each class that occurs."""
        sizes = np.bincount(self.labels[self.labels != UNLABELLED]).tolist()
        return {name: size for name, size in zip(self.classes, sizes, strict=False) if size}

    def two_sided_labels(self) -> NDArray[np.int32]:
        """1 for the positive classes and 0 for the rest; with none named, the labels."""
        if not self.positive:
            return self.labels
        codes = np.append(np.isin(self.classes, self.positive), UNLABELLED)
        return codes.astype(np.int32)[self.labels]

    def take(self, rows: NDArray[np.intp]) -> "Dataset":
        groups, times = (
            None if tie is None else tie.take(rows) for tie in (self.groups, self.times)
        )
        return replace(
            self, cells=self.cells[rows], labels=self.labels[rows], groups=groups, times=times
        )

    @cached_property
    def digest(self) -> str:
        """Identifies the content, whatever it is called and wherever it came from."""
        header = json.dumps([self.attributes, self.target, self.classes])
        content = hashlib.sha256(header.encode())
        # Adding zero folds -0.0 into 0.0, and NaN has many bit patterns.
        cells = np.where(np.isnan(self.cells), np.nan, self.cells + 0.0)
        content.update(np.ascontiguousarray(cells, dtype="<f8").data)
        content.update(np.ascontiguousarray(self.labels, dtype="<i4").data)
        if self.groups is not None:
            content.update(json.dumps([self.group_column, self.groups.to_pylist()]).encode())
        if self.times is not None:
            content.update(
                f"{self.time_column}".encode() + (self.times + 0.0).astype("<f8").tobytes()
            )
        return content.hexdigest()

    def complete_part(self, max_unknown: float = 0.1) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows and attributes left by Dwyer & Holte's rule for unknown values.

        Attributes unknown in more than `max_unknown` of the rows go, then rows that still have any.
        """
        unknown = np.isnan(self.cells)
        attributes = np.flatnonzero(unknown.mean(axis=0) <= max_unknown)
        is_complete = ~unknown[:, attributes].any(axis=1) & (self.labels != UNLABELLED)
        return np.flatnonzero(is_complete), attributes
