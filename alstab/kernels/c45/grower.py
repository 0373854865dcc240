"""The one C4.5 learner, which serves every study and the public estimators."""

import math
from typing import Unpack

import numpy as np

from alstab import limits
from alstab.arrays import Array
from alstab.errors import AlstabError
from alstab.kernels.c45.building import build
from alstab.kernels.c45.impurity import fill_x_log_x
from alstab.kernels.c45.pair_layout import NO_PAIRS, Layout
from alstab.kernels.c45.pair_memory import Pairs
from alstab.kernels.c45.pruning import z_squared
from alstab.kernels.c45.workspace import TOO_DEEP, Rules, Workspace, allocate, allocate_counts
from alstab.kernels.compiling import for_arguments
from alstab.trees.coding import Coded, rounded
from alstab.trees.grower import Given
from alstab.trees.options import TreeOptions
from alstab.trees.tree import Tree

_SINGLE_BITS = 24
_MOST_PER_TRIED = 8


class C45:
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
        data, self._last_codes = rounded(data)
        self._seen = data  # to C4.5, the codes of one level are one value
        self._rules = Rules(
            is_dkm=is_dkm,
            uses_ratio=not is_dkm if options.gain_ratio is None else bool(options.gain_ratio),
            prunes=bool(options.prune),
            has_fractions=False,
            min_cases=int(options.min_cases),
            threshold_cost=float(options.dkm_penalty) if is_dkm else 1.0,
            confidence=float(options.confidence),
            z_squared=z_squared(options.confidence),
            tried_per_node=tried_per_node,
            best_tests=best_tests,
            max_depth=limits.MAX_TREE_DEPTH,
        )
        self._all_attributes = np.arange(len(data.is_nominal), dtype=np.uint32)
        if len(data.labels) > limits.MAX_ROWS:
            raise limits.beyond("The table", limits.MAX_ROWS, "rows")
        # The quick search keeps every attribute ready, which a forest of wide rows cannot repay.
        is_sparing = 0 < tried_per_node * _MOST_PER_TRIED < len(data.is_nominal)
        self._layout = None if is_sparing else Layout(data)
        self._latest: tuple[bytes, tuple[Coded, Workspace, Pairs, Array]] | None = None
        self._x_log_x = _x_log_x(len(data.labels))
        self._reserve(len(data.labels), room=4)
        memory = self._work, self._counts, NO_PAIRS
        samples = self._places, self._once, self._all_attributes, np.uint64(0)
        self._build = for_arguments(build, data, self._rules, *memory, *samples)

    def fit(
        self,
        rows: Array,
        repeats: Array | None = None,
        attributes: Array | None = None,
        **given: Unpack[Given],
    ) -> Tree:
        """A tree on `rows`, each with the weight `repeats` (default 1; 0 leaves it out)."""
        if len(rows) > self._capacity:
            self._reserve(len(rows), self._room)
        rows = np.ascontiguousarray(rows, np.int64)
        rules, weights = self._rules, self._once
        if repeats is not None:
            repeats = np.asarray(repeats)
            if len(repeats) != len(rows):
                raise AlstabError(f"There are {len(repeats):,} weights for {len(rows):,} rows.")
            if repeats.dtype.kind == "f" and not are_whole(repeats):
                rules, repeats = rules._replace(has_fractions=True), _summable(repeats)
            weights = repeats.astype(np.float32)
        allowed = self._all_attributes if attributes is None else attributes.astype(np.uint32)
        while True:
            data, work, pairs, places = self._laid_out(rows, rules)
            outcome = self._build(
                data,
                rules,
                work,
                self._counts,
                pairs,
                places,
                weights,
                allowed,
                given.get("seed", 0),
            )
            if outcome > 0:
                order = work.stack[:outcome]
                nodes = work.nodes.take(order)
                if self._last_codes is not None:
                    tests = np.flatnonzero(nodes["branches"])
                    first = self._seen.first_level[nodes["attribute"][tests]]
                    nodes["cut"][tests] = self._last_codes[first + nodes["cut"][tests]]
                return Tree(nodes, work.class_weights.take(order, axis=0))
            if outcome == TOO_DEEP:
                raise AlstabError(
                    f"The tree is more than {self._rules.max_depth:,} levels deep. Raise the "
                    "minimum number of cases, or drop the column that it keeps splitting."
                )
            total = weights[: len(rows)].sum(dtype=np.float64)
            if not 0 < total <= limits.MAX_ROWS:
                raise AlstabError(f"A tree needs 1 to {limits.MAX_ROWS:,} rows, not {total:,.0f}.")
            if total > len(self._x_log_x) - 1:
                self._x_log_x = _x_log_x(math.ceil(total))
                self._reserve(self._capacity, self._room)
            else:
                self._reserve(self._capacity, 2 * self._room)

    def _laid_out(self, rows: Array, rules: Rules) -> tuple[Coded, Workspace, Pairs, Array]:
        """The rows for the quick search, if it takes them. A committee's trees share this work."""
        if rules.has_fractions or not (self._layout and self._layout.takes(len(rows))):
            return self._seen, self._work, NO_PAIRS, rows
        key = rows.tobytes()
        if self._latest is None or self._latest[0] != key:
            self._latest = None  # so that its memory is free for the next
            self._latest = key, (*self._layout.of_rows(rows, self._work), self._places[: len(rows)])
        return self._latest[1]

    def _reserve(self, capacity: int, room: int) -> None:
        self._capacity, self._room = capacity, room
        self._once, self._places = (
            np.ones(capacity, np.float32),
            np.arange(capacity, dtype=np.int64),
        )
        self._work = allocate(self._seen, capacity, room, self._x_log_x)
        self._counts = allocate_counts(self._seen, capacity)
        self._latest = None


def _x_log_x(largest: int) -> Array:
    table = np.zeros(largest + 1)
    fill_x_log_x(table)
    return table


def are_whole(weights: Array) -> bool:
    return bool((weights == np.floor(weights)).all())


def _summable(weights: Array) -> Array:
    """Weights rounded to the finest step at which single precision adds them all without error.

    A long sum of other fractions drifts, by more than the gain of a weak test.
    """
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise AlstabError("Each weight must be a finite number, and none may be negative.")
    _, exponent = math.frexp(weights.sum(dtype=np.float64))
    step = math.ldexp(1, exponent - _SINGLE_BITS)
    if np.rint(weights / step).sum() > 1 << _SINGLE_BITS:
        step *= 2
    summable: Array = np.rint(weights / step) * step
    return summable
