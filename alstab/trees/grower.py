"""What grows trees: the one interface between the learners and all that uses them."""

from typing import Protocol, TypedDict, Unpack

from alstab.arrays import Array
from alstab.trees.coding import Coded
from alstab.trees.tree import Tree


class Given(TypedDict, total=False):
    pool: Array  # rows whose labels must not be read
    previous: Tree | None  # the run's last tree
    seed: int  # for every random choice; 0 if it is left out


class Grower(Protocol):
    """Grows any number of trees on rows of one coded table. Use one per thread."""

    data: Coded

    def fit(self, rows: Array, repeats: Array | None = None, **given: Unpack[Given]) -> Tree:
        """A tree on `rows`, each with the weight `repeats` (default 1; 0 leaves it out).

        It reads no row but those and the pool.
        """
        ...
