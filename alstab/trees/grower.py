"""What grows trees: the one interface between the learners and all that uses them."""

from typing import Protocol

from alstab.trees.coding import Coded
from alstab.trees.compiling import Array
from alstab.trees.tree import Tree


class Grower(Protocol):
    """Grows any number of trees on rows of one coded table. Use one per thread."""

    data: Coded

    def fit(
        self,
        rows: Array,
        repeats: Array | None = None,
        *,
        pool: Array | None = None,
        previous: Tree | None = None,
        seed: int = 0,
    ) -> Tree:
        """A tree on `rows`, each with the weight `repeats` (default 1; 0 leaves it out).

        `pool` is rows whose labels it must not read, and `previous` is the run's last tree. It
        reads no other row, and draws its random numbers from `seed` alone.
        """
        ...
