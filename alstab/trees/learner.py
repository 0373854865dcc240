"""The one C4.5 learner, which serves every study and the public estimators."""

import numpy as np

from alstab import limits
from alstab.errors import AlstabError
from alstab.trees.coding import Coded
from alstab.trees.compiling import Array
from alstab.trees.growing import grow
from alstab.trees.impurity import fill_x_log_x
from alstab.trees.options import TreeOptions
from alstab.trees.pruning import list_survivors, prune, z_squared
from alstab.trees.tree import Tree
from alstab.trees.workspace import OUT_OF_ROOM, TOO_DEEP, Rules, allocate


class Learner:
    """Grows any number of trees on rows of one coded dataset. Use one per thread.

    `tried_per_node` draws that many attributes at each node, as a random forest does.
    `best_tests` draws each test from that many of the best, as a random tree does.
    """

    def __init__(
        self, data: Coded, options: TreeOptions, *, tried_per_node: int = 0, best_tests: int = 0
    ) -> None:
        is_dkm = options.criterion == "dkm"
        if is_dkm and data.class_count > 2:
            raise AlstabError(
                "Only binary classification is supported by DKM, and the data has "
                f"{data.class_count} classes. Use entropy, or set some classes against the rest."
            )
        self.data = data
        self._prunes = options.prune
        self._rules = Rules(
            is_dkm=is_dkm,
            uses_ratio=not is_dkm if options.gain_ratio is None else bool(options.gain_ratio),
            min_cases=int(options.min_cases),
            threshold_cost=float(options.dkm_penalty) if is_dkm else 1.0,
            confidence=float(options.confidence),
            z_squared=z_squared(options.confidence),
            tried_per_node=tried_per_node,
            best_tests=best_tests,
            max_depth=limits.MAX_TREE_DEPTH,
        )
        self._all_attributes = np.arange(len(data.is_nominal), dtype=np.uint32)
        self._reserve(len(data.labels), room=4)

    def fit(
        self,
        rows: Array,
        repeats: Array | None = None,
        *,
        attributes: Array | None = None,
        seed: int = 0,
    ) -> Tree:
        """A tree on `rows`, each counted `repeats` times (default once; 0 leaves it out)."""
        if repeats is None:
            weights, total = np.ones(len(rows), dtype=np.float32), len(rows)
        else:
            drawn = repeats.nonzero()[0]
            rows, weights, total = rows[drawn], repeats[drawn].astype(np.float32), repeats.sum()
        if not 0 < total <= limits.MAX_ROWS:
            raise AlstabError(f"A tree needs from 1 to {limits.MAX_ROWS:,} rows, not {total:,}.")
        if total > self._capacity:
            self._reserve(int(total), self._room)
        rows = rows.astype(np.uint32)
        allowed = self._all_attributes if attributes is None else attributes.astype(np.uint32)
        while not self._build(rows, weights, allowed, seed):
            self._reserve(self._capacity, 2 * self._room)
        work = self._work
        order = work.stack[: list_survivors(work.nodes, work.class_weights, work.stack)]
        return Tree(work.nodes.take(order), work.class_weights.take(order, axis=0))

    def _build(self, rows: Array, weights: Array, allowed: Array, seed: int) -> bool:
        """False if the workspace proved too small."""
        self._work.random_state[0] = seed
        outcome = grow(self.data, self._rules, self._work, rows, weights, allowed)
        if outcome == TOO_DEEP:
            raise AlstabError(
                f"The tree is more than {self._rules.max_depth:,} levels deep. Raise the minimum "
                "number of cases, or drop the column that it keeps splitting."
            )
        if outcome == OUT_OF_ROOM:
            return False
        return not self._prunes or prune(self.data, self._rules, self._work, rows, weights)

    def _reserve(self, capacity: int, room: int) -> None:
        x_log_x = np.zeros(capacity + 1)
        fill_x_log_x(x_log_x)
        self._capacity, self._room = capacity, room
        self._work = allocate(self.data, capacity, room, x_log_x)
