"""Updates an old tree: changes it only as far as its rows now demand."""

import math
from dataclasses import replace

from alstab.kernels.stable.builder import Builder, Node
from alstab.kernels.stable.search import SMALL_SIDE_COST, Limits
from alstab.trees.conditions import Among, EachValue, NodeTest, OneValue
from alstab.trees.portable import Portable

# In G. To replace old rules also costs the root of their share of the whole tree's G.
_OLD_TEST_COST, _CHANGE_COST = 1.5, 5.0


def _copy_tree(builder: Builder, old: Portable) -> None:
    """Give the builder's root the tests of an old tree, but for any that no row can answer."""
    pending = [(0, builder.root)]
    for place, node in pending:  # grows as it is read
        test, node.former_class = old.tests[place], old.predicted[place]
        if not test:
            continue
        is_known = builder.data.ranks[test.attribute].take(node.rows) > 0
        if test.unknown is None and node.weight and not is_known.any():
            continue
        builder.split(node, test)
        if test.unknown is None and not is_known.all() and not isinstance(test, EachValue):
            test = _with_unknown_side(builder, node, test)
            builder.split(node, test)
        node.former_test = test
        pending += [
            pair for pair in zip(old.children[place], node.children, strict=True) if pair[0] >= 0
        ]


def _with_unknown_side(builder: Builder, node: Node, test: NodeTest) -> NodeTest:
    """Give an old test a branch for the unknown values that it now meets, as the search would."""
    if isinstance(test, OneValue):
        test = Among(test.attribute, frozenset([test.value]))
    larger, gain = int(node.children[1].weight > node.children[0].weight), builder.gain(node)
    builder.split(trial := node.as_leaf(), replace(test, unknown=1 - larger))
    return replace(test, unknown=larger ^ (builder.gain(trial) > gain + SMALL_SIDE_COST))


def update(builder: Builder, old: Portable, max_leaves: float) -> None:
    """Give the builder an old tree, changed only where its rows now demand it.

    From the bottom up, each subtree is set against one that is grown afresh on its rows. That gets
    only the leaves that `max_leaves` has to spare, or else it would win by its size alone.
    """
    root = builder.root
    builder.grow(whole := root.as_leaf())  # first, since what it explains sets the costs
    _copy_tree(builder, old)
    nodes, rule_count = root.walk(), len(root.leaves())
    worth: dict[Node, float] = {}
    at_stake: dict[Node, float] = {}  # the old rules left under it, as a share of rules and of rows
    for node in reversed(nodes):
        own = builder.gain(node) if node.test else 0.0
        worth[node] = own - _OLD_TEST_COST * bool(node.test) + sum(map(worth.pop, node.children))
        as_leaf = (node.weight / root.weight + 1 / rule_count) / 2
        at_stake[node] = sum(map(at_stake.pop, node.children)) if node.test else as_leaf
        if not all(child.weight for child in node.children):  # no rows, so no evidence against it
            worth[node] += _OLD_TEST_COST
        elif worth[node] < 0:
            node.take_over(None)
            worth[node] = at_stake[node] = 0
        needed = max(worth[node], 0) + _CHANGE_COST + math.sqrt(builder.explained * at_stake[node])
        fresh = whole if node is root else node.deviance > needed and _regrow(builder, node)
        if not fresh or (surplus := builder.polish(fresh)) <= needed:
            continue
        if max_leaves < math.inf:
            builder.limit_leaves(fresh, max_leaves - len(root.leaves()) + len(node.leaves()))
            surplus = builder.surplus(fresh, prunes=True)
        if surplus > needed:
            node.take_over(fresh)
            worth[node], at_stake[node] = surplus, 0


def _regrow(builder: Builder, node: Node) -> Node | None:
    """Grow a fresh subtree on a node's rows, unless its own test is still as good as any."""
    if node.test:
        builder.choose_test(trial := node.as_leaf(), Limits(builder.min_cases))
        if not trial.test or builder.gain(trial) <= builder.gain(node):
            return None
    builder.grow(fresh := node.as_leaf())
    return fresh
