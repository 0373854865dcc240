"""What every kernel does with one node of a `Tree`."""

from typing import Any

from alstab.kernels.compiling import inline
from alstab.trees.tree import LEAF


@inline
def branch_of(node: Any, code: int) -> int:
    """Return the branch of a known value. A nominal test has the cut 1, so one rule serves both."""
    branch: int = min(max(code - node.cut, 0), node.branches - 1)
    return branch


@inline
def branch_taken(node: Any, code: int) -> int:
    """Do as `branch_of` does, in a tree that may also test `=` against `!=`."""
    return int(code != -node.cut) if node.cut < 0 else branch_of(node, code)


@inline
def make_leaf(node: Any) -> None:
    node.attribute = LEAF
    node.branches = 0
