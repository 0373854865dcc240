"""A forest that labels rows for the one tree to learn from."""

import numpy as np

from alstab.arrays import Array
from alstab.kernels.c45.grower import C45
from alstab.kernels.committees import Member, count_votes
from alstab.trees.coding import Coded
from alstab.trees.options import TreeOptions

_TREES = 30
_MOST_DRAWS = 20_000


def forest_labels(data: Coded, weights: Array, seed: int) -> Array:
    """The vote for each row that follows the labelled ones, which have `weights`."""
    rng = np.random.default_rng(seed)
    tried = -(-len(data.is_nominal) // 3)
    grower = C45(data, TreeOptions(prune=False, min_cases=1), tried_per_node=tried)
    rows, draws = np.arange(len(weights)), int(np.clip(weights.sum(), 1, _MOST_DRAWS))
    members = (
        Member(grower.fit(rows, rng.multinomial(draws, weights / weights.sum()), seed=int(own)))
        for own in rng.integers(2**32, size=_TREES)
    )
    labels: Array = count_votes(members, data, np.arange(len(rows), len(data.codes))).argmax(axis=1)
    return labels
