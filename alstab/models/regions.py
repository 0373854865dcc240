"""A tree's leaves as values that can be compared and stored."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alstab.trees.coding import Coded
from alstab.trees.regions import ABOVE, AT_MOST, outline
from alstab.trees.tree import Tree


class Region(NamedTuple):
    class_code: int
    tests: tuple[tuple[int, int, float], ...]  # attribute, outcome and threshold


def regions_of(tree: Tree, data: Coded) -> dict[int, Region]:
    """By the number of the leaf's node."""
    shape = outline(tree, data)
    tests, ends = shape.tests.tolist(), np.cumsum(shape.lengths).tolist()
    return {
        leaf: Region(tests[start][1], tuple(tests[start + 1 : end]))
        for leaf, start, end in zip(shape.leaves.tolist(), [0, *ends], ends, strict=False)
    }


def region_table(trees: Sequence[Sequence[Region]], rules: Sequence[int]) -> pa.Table:
    """The rows of `stored_model_regions`. The first tree is the model's, and has the `rules`."""
    regions = [region for tree in trees for region in tree]
    cuts = [
        [cut if outcome in (ABOVE, AT_MOST) else None for _, outcome, cut in region.tests]
        for region in regions
    ]
    codes = pa.list_(pa.int32())
    return pa.table(
        {
            "resample": np.repeat(np.arange(len(trees)), list(map(len, trees))),
            "rule": [*rules, *[None] * (len(regions) - len(rules))],
            "class_code": [region.class_code for region in regions],
            "attributes": pa.array([[test[0] for test in one.tests] for one in regions], codes),
            "outcomes": pa.array([[test[1] for test in one.tests] for one in regions], codes),
            "thresholds": pa.array(cuts, pa.list_(pa.float64())),
        }
    )
