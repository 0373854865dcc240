"""What a dataset holds, in a few lines."""

import numpy as np

from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.table import shortened
from alstab.errors import listing
from alstab.text import counted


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
