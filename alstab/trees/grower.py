"""`Grower`: the one interface between the learners and all that uses them."""

from typing import Protocol

from alstab.arrays import Array
from alstab.trees.coding import Coded
from alstab.trees.tree import Tree


class Grower(Protocol):
    """Grows any number of trees on rows of one coded table. Use one per thread."""

    data: Coded

    def fit(
        self,
        rows: Array,
        weights: Array | None = None,
        *,
        pool: Array | None = None,
        previous: Tree | None = None,
        seed: int = 0,
    ) -> Tree:
        """Grow a tree on `rows`, which are indexes into `data`. It reads no others but the pool.

        `weights` has one for each of `rows`: 1 by default, and 0 leaves the row out. `pool` lists
        rows whose labels must not be read. `previous` is the run's last tree, which a learner may
        update. `seed` is for every random choice.
        """
        ...
