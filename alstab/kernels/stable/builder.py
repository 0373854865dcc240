"""Grows a stable tree level by level, prunes it by cost, and updates an old tree.

Costs are in errors. `sigma` is the standard error of the whole tree's count of errors.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from alstab.arrays import Array, hash_combine
from alstab.kernels.compiling import inline, kernel
from alstab.kernels.nodes import branch_taken
from alstab.kernels.stable.search import Level, SearchSpace, allocate_histogram, find_splits
from alstab.trees.tree import LEAF, NODE, child_indexes, link_breadth_first, list_reachable

# `fraction` is how much of its row a case is, after the tests that the row has no value for.
CASE = np.dtype(
    [("row", np.uint32), ("label", np.uint32), ("weight", np.float64), ("fraction", np.float64)]
)
# A smaller piece joins the heaviest branch, so that unknown values cannot multiply cases for ever.
_MIN_FRACTION = 1 / 16
_NO_SIDES = np.zeros((0, 0), dtype=np.uint8)
# The cost of tests is lowered step by step, before a tree is left as one leaf.
_DISCOUNTS = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)
# From this depth on, an update regrows only at powers of two, so that a deep tree is quick.
_ALWAYS_REGROWN_DEPTH = 16
_ROUNDING = 1e-6


class Subtrees(NamedTuple):
    """One or more trees in one array, breadth first, so that the roots come first."""

    nodes: Array  # (nodes,) of NODE, with cuts in bins
    counts: Array  # (nodes, classes): the weight of the cases
    depths: Array  # (nodes,): in the whole tree
    error_factors: Array  # (nodes,): the root of its test's design effect, which scales `sigma`


# Sending cases down a tree


def root_level(labels: Array, weights: Array, class_count: int, cluster_inflation: float) -> Level:
    """Return a level of one node, which has a case for each row."""
    cases = np.empty(len(labels), dtype=CASE)
    cases["row"], cases["label"] = np.arange(len(labels)), labels
    cases["weight"], cases["fraction"] = weights, 1
    return Level(
        cases,
        starts=np.array([0, len(cases)]),
        counts=np.bincount(labels, weights, class_count)[np.newaxis],
        cluster_inflation=np.array([cluster_inflation]),
        path_hashes=np.ones(1, dtype=np.uint64),
    )


def next_level(space: SearchSpace, level: Level, nodes: Array, sides: Array = _NO_SIDES) -> Level:
    """Send a level's cases through the tests of its `nodes`, and return the level of the children.

    A risk tree gives `sides`, as in `Splits`. In any other, an unknown value takes every branch.
    """
    child_count = int(nodes["branches"].sum())
    known, sizes = np.zeros(child_count), np.zeros(child_count + 1, dtype=np.int64)
    counts = np.zeros((child_count, level.counts.shape[1]))
    source = nodes, space.bins, sides, level.cases, level.starts
    _partition(*source, known, sizes[1:], level.cases[:0], counts)
    starts = sizes.cumsum()
    cases = np.empty(starts[-1], dtype=CASE)
    if len(cases):
        _partition(*source, known, starts.copy(), cases, counts)

    inflation, parents = np.zeros(child_count), np.arange(len(nodes)).repeat(nodes["branches"])
    if level.cluster_inflation.any():  # a test that splits a cluster leaves smaller clusters
        icc = space.attribute_icc[nodes["attribute"][parents]]
        shares = counts.sum(axis=1) / level.counts.sum(axis=1)[parents].clip(1e-12)
        inflation = level.cluster_inflation[parents] * (icc + (1 - icc) * shares)

    hashes = level.path_hashes
    for field in ("attribute", "cut", "branches"):
        hashes = hash_combine(hashes, nodes[field].astype(np.uint64))
    branches = np.arange(child_count) - (nodes["branches"].cumsum() - nodes["branches"])[parents]
    hashes = hash_combine(hashes[parents], branches.astype(np.uint64))
    return Level(cases, starts, counts, inflation, hashes)


@kernel
def _partition(
    nodes: Array,
    bins: Array,
    sides: Array,
    cases: Array,
    starts: Array,
    known: Array,
    ends: Array,
    child_cases: Array,
    counts: Array,
) -> None:
    """Append each case to its child, at `ends[child]` in `child_cases`, and add it to `counts`.

    A first pass, with `child_cases` empty, only counts each child's cases in `ends`, and adds up
    in `known` the weight of those that have a value.
    """
    first = 0
    for index in range(len(nodes)):
        node = nodes[index]
        if node.branches == 0:
            continue
        column, node_cases = bins[node.attribute], cases[starts[index] : starts[index + 1]]
        has_unknown = False
        for case in node_cases:
            code = column[case.row]
            if sides.shape[1]:
                child = first + sides[index, code]
            elif code == 0:
                has_unknown = True
                continue
            else:
                child = first + branch_taken(node, code)
            if len(child_cases) == 0:
                known[child] += case.weight
            _append_case(case, 1.0, child, ends, child_cases, counts)
        if has_unknown:
            total, heaviest = 0.0, first
            for child in range(first, first + node.branches):
                total += known[child]
                heaviest = child if known[child] > known[heaviest] else heaviest
            for case in node_cases:
                if column[case.row] == 0:
                    rest = 1.0
                    for child in range(first, first + node.branches):
                        part = known[child] / total
                        if child != heaviest and part * case.fraction >= _MIN_FRACTION:
                            _append_case(case, part, child, ends, child_cases, counts)
                            rest -= part
                    _append_case(case, rest, heaviest, ends, child_cases, counts)
        first += node.branches


@inline
def _append_case(
    case: Any, part: float, child: int, ends: Array, child_cases: Array, counts: Array
) -> None:
    if len(child_cases):
        piece = child_cases[ends[child]]
        piece.row, piece.label = case.row, case.label
        piece.weight, piece.fraction = case.weight * part, case.fraction * part
        counts[child, case.label] += piece.weight
    ends[child] += 1


# Growing


def grow_tree(space: SearchSpace, root: Level) -> Subtrees:
    """Grow a tree. Pruning keeps a test if the errors that it saves outweigh its instability."""
    tree = _grow_subtrees(space, root, 0, np.zeros((1, len(space.bins))))
    if not space.prunes:
        return tree
    sigma = _standard_error(space, tree)
    leaf_costs = _leaf_costs(space, tree.counts, sigma)
    test_costs = _test_costs(space, tree, sigma)
    cluster_costs = _cluster_costs(space, tree, sigma)
    for discount in _DISCOUNTS:
        _, is_test = min_cost_pruning(tree.nodes, leaf_costs, discount * test_costs + cluster_costs)
        if is_test[0]:
            break
    return _extract_tree(tree, is_test, np.arange(len(is_test)))


def _grow_subtrees(
    space: SearchSpace,
    level: Level,
    depth: int,
    ancestor_scores: Array,
    may_grow: Array | bool = True,
    cache: dict[int, Array] | None = None,
) -> Subtrees:
    """Grow an unpruned subtree from each node of `level` that `may_grow`. The others are leaves.

    `ancestor_scores` and `cache` are as in `find_splits`, and are updated in place.
    """
    histogram, root_count = allocate_histogram(space), len(level.counts)
    levels, finished_errors = [], 0.0
    while len(level.counts):
        errors = _leaf_errors(space, level.counts)
        # Pruning would undo a test with fewer errors to save than one more leaf costs.
        sigma = math.sqrt(max(finished_errors + errors.sum(), 0))
        min_leaf_cost = (1 + space.penalties.leaf * sigma) * space.row_weights.min()
        is_open = may_grow & (errors > space.prunes * min_leaf_cost)
        nodes = find_splits(space, histogram, level, is_open, ancestor_scores, cache).nodes
        levels.append(_level_subtrees(space, level, nodes, depth))
        finished_errors += errors[nodes["branches"] == 0].sum()
        ancestor_scores = ancestor_scores.repeat(nodes["branches"], axis=0)
        level, depth, may_grow = next_level(space, level, nodes), depth + 1, True
    subtrees = _concatenate(levels)
    link_breadth_first(subtrees.nodes, root_count)
    return subtrees


def _level_subtrees(space: SearchSpace, level: Level, nodes: Array, depth: int) -> Subtrees:
    factors = np.sqrt(level.design_effects(space, nodes).astype(np.float32), dtype=np.float64)
    return Subtrees(nodes, level.counts, np.full(len(nodes), depth), factors)


def _concatenate(parts: list[Subtrees]) -> Subtrees:
    nodes, *others = zip(*parts, strict=True)
    # As bytes, or else NumPy compares the fields of every part, which takes longer than growing it.
    records = np.concatenate([part.view(np.uint8) for part in nodes]).view(NODE)
    return Subtrees(records, *map(np.concatenate, others))


# Pruning


def min_cost_pruning(nodes: Array, leaf_costs: Array, test_costs: Array) -> tuple[Array, Array]:
    """Return, for each node, the least that its subtree can cost and whether it is then a test."""
    costs, is_test = leaf_costs.copy(), np.zeros(len(nodes), dtype=bool)
    _minimise_bottom_up(nodes, test_costs, costs, is_test)
    return costs, is_test


@kernel
def _minimise_bottom_up(nodes: Array, test_costs: Array, costs: Array, is_test: Array) -> None:
    for index in range(len(nodes) - 1, -1, -1):
        first, cost = nodes[index].first_child, test_costs[index]
        for child in range(first, first + nodes[index].branches):
            cost += costs[child]
        if nodes[index].branches and cost < costs[index]:
            costs[index], is_test[index] = cost, True


def _standard_error(space: SearchSpace, tree: Subtrees) -> float:
    """Return sigma: the root of a pessimistic count of the errors of the best pruning."""
    errors = _leaf_errors(space, tree.counts)
    spread = np.sqrt(errors * (1 - errors / (tree.counts @ space.class_factors)).clip(0))
    costs, _ = min_cost_pruning(tree.nodes, errors + spread + 0.5, np.zeros(len(errors)))
    return math.sqrt(costs[0])


def _leaf_errors(space: SearchSpace, counts: Array) -> Array:
    """Return each node's errors as a leaf of its commonest class, with the class factors."""
    weighted = counts * space.class_factors
    errors: Array = weighted.sum(axis=1) - weighted[np.arange(len(counts)), counts.argmax(axis=1)]
    return errors


def _leaf_costs(space: SearchSpace, counts: Array, sigma: float) -> Array:
    """Return each node's cost as a leaf: its errors, and a little over one row of its class."""
    one_row = space.row_weights[counts.argmax(axis=1)]
    costs: Array = _leaf_errors(space, counts) + (1 + space.penalties.leaf * sigma) * one_row
    return costs


def _test_costs(space: SearchSpace, trees: Subtrees, sigma: float) -> Array:
    """Return the cost of each node's test, for the stability that it puts at risk.

    Deep regions are seldom found again in any case, and a tree of one leaf has none to lose.
    """
    shares = trees.counts @ space.class_factors / space.total_weight
    decay = space.penalties.depth_decay ** (trees.depths - 1.0) * (trees.depths > 0)
    costs: Array = space.penalties.test * sigma * shares * decay
    return costs


def _cluster_costs(space: SearchSpace, trees: Subtrees, sigma: float) -> Array:
    """Return what each test costs more in clustered rows, where a leaf must save more rows."""
    factors = trees.error_factors
    costs: Array = factors**2 - 1 + space.penalties.leaf * sigma * (factors - 1)
    costs *= space.penalties.clustering * space.row_weights.max()
    return costs


def _extract_tree(trees: Subtrees, is_test: Array, replacements: Array) -> Subtrees:
    """Return the tree from the first root, with the node `replacements[i]` in place of each i.

    A node becomes a leaf unless it `is_test`.
    """
    trees.nodes["branches"] *= is_test
    order = list_reachable(trees.nodes, replacements)
    tree = Subtrees(*(part.take(order, axis=0) for part in trees))
    nodes = tree.nodes
    is_pruned = ~is_test[order] & (nodes["attribute"] >= 0)
    nodes["attribute"][is_pruned], nodes["cut"][is_pruned] = LEAF, 0
    link_breadth_first(nodes)
    return tree


# Updating


def update_tree(space: SearchSpace, root: Level, old_nodes: Array) -> Subtrees:
    """Change an old tree only where the rows demand it. `old_nodes` have their cuts in bins.

    From the bottom up, each old subtree is set against one that is regrown on its cases.
    """
    old_levels, regrown_levels = _regrow_every_node(space, root, old_nodes)
    penalties, sigma = space.penalties, _standard_error(space, regrown_levels[0])

    # All go in one array: the old tree, and then the subtrees regrown from each of its levels.
    old_tree = _concatenate(old_levels)
    link_breadth_first(old_tree.nodes)
    parts, is_test = [old_tree], [old_tree.nodes["branches"] > 0]
    replacements = np.arange(len(old_tree.nodes) + sum(len(one.nodes) for one in regrown_levels))
    level_start = node_count = len(old_tree.nodes)
    share_per_rule = 1 / np.count_nonzero(~is_test[0])
    # For each node of the level below: its cost, the errors of its old subtree, and the share of
    # all old rules that are still under it.
    costs = old_errors = rule_shares = np.empty(0)
    for old, regrown in zip(old_levels[::-1], regrown_levels[::-1], strict=True):
        width = len(old.nodes)
        level_start -= width
        # An old test is free, since keeping it costs no stability. So is a leaf with no rows.
        leaf_costs = _leaf_costs(space, old.counts, sigma) * old.counts.any(axis=1)
        old_costs = _subtree_sums(old.nodes, leaf_costs, costs)
        old_errors = _subtree_sums(old.nodes, _leaf_errors(space, old.counts), old_errors)
        rule_shares = _subtree_sums(old.nodes, np.full(width, share_per_rule), rule_shares)

        new_costs, new_errors, is_new_test = _prune_regrown(space, regrown, width, sigma)
        is_new_leaf = ~is_new_test[:width]
        is_rebuilt = (old.nodes["branches"] > 0) & ~is_new_leaf
        factors = regrown.error_factors[:width]
        rebuild_costs = penalties.rebuild * sigma * np.sqrt(rule_shares) * factors
        is_replaced = new_costs + is_rebuilt * rebuild_costs < old_costs
        # To be smaller is not enough, unless the old tests have come to save next to nothing.
        leeway = is_new_leaf * penalties.new_test * np.sqrt(old_costs) - _ROUNDING
        is_replaced &= new_errors < old_errors + leeway

        replaced = np.flatnonzero(is_replaced)
        replacements[level_start + replaced] = node_count + replaced
        costs, rule_shares[replaced] = np.where(is_replaced, new_costs, old_costs), 0
        regrown.nodes["first_child"] += node_count
        parts.append(regrown)
        is_test.append(is_new_test)
        node_count += len(regrown.nodes)
    return _extract_tree(_concatenate(parts), np.concatenate(is_test), replacements)


def _regrow_every_node(
    space: SearchSpace, level: Level, old_nodes: Array
) -> tuple[list[Subtrees], list[Subtrees]]:
    """Return two lists by depth: the old nodes with their cases, and subtrees grown from those."""
    old_levels, regrown_levels = [], []
    ancestor_scores, cache = np.zeros((1, len(space.bins))), dict[int, Array]()
    nodes, depth = old_nodes.take([0]), 0
    while len(nodes):
        for index in np.flatnonzero(nodes["branches"]):
            rows = level.cases["row"][level.starts[index] : level.starts[index + 1]]
            if not space.bins[nodes["attribute"][index], rows].any():  # no row can answer the test
                nodes["branches"][index] = 0
        old_levels.append(_level_subtrees(space, level, nodes, depth))
        is_regrown = depth < _ALWAYS_REGROWN_DEPTH or depth.bit_count() == 1
        may_grow = is_regrown | (nodes["branches"] == 0)
        regrown_levels.append(_grow_subtrees(space, level, depth, ancestor_scores, may_grow, cache))
        ancestor_scores = ancestor_scores.repeat(nodes["branches"], axis=0)
        level, depth = next_level(space, level, nodes), depth + 1
        nodes = old_nodes.take(child_indexes(nodes))
    return old_levels, regrown_levels


def _subtree_sums(nodes: Array, leaf_values: Array, child_values: Array) -> Array:
    """Return, for each node of a level, its own value at a leaf or else its children's sum."""
    branches = nodes["branches"]
    sums = np.bincount(np.arange(len(nodes)).repeat(branches), child_values, len(nodes))
    return np.where(branches, sums, leaf_values)


def _prune_regrown(
    space: SearchSpace, trees: Subtrees, root_count: int, sigma: float
) -> tuple[Array, Array, Array]:
    """Return the cost and the errors of each pruned subtree, and which of all nodes stay tests."""
    leaf_errors = _leaf_errors(space, trees.counts)
    test_costs = _test_costs(space, trees, sigma) + _cluster_costs(space, trees, sigma)
    test_costs += space.penalties.new_test * np.sqrt(leaf_errors) * trees.error_factors
    leaf_costs = _leaf_costs(space, trees.counts, sigma)
    costs, is_test = min_cost_pruning(trees.nodes, leaf_costs, test_costs)
    # Infinite costs force the same pruning again, which then adds up the errors alone.
    leaf_errors[is_test] = np.inf
    errors, _ = min_cost_pruning(trees.nodes, leaf_errors, np.where(is_test, 0, np.inf))
    return costs[:root_count], errors[:root_count], is_test
