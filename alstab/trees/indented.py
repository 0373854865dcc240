"""Writes a tree as indented text, in the manner of C4.5."""

from typing import TYPE_CHECKING

from alstab.text import printable
from alstab.trees.conditions import Column

if TYPE_CHECKING:
    # Queries use `branch_line`, and must not load NumPy.
    from alstab.trees.portable import Portable
    from alstab.trees.tree import Tree

# Indenting further would make the text of a deep tree grow as the square of its depth.
_DEEPEST_INDENT = 50


def branch_line(depth: int, condition: str, leaf: str = "") -> str:
    """The line for the branch to a node at `depth`, with the node's text if it is a leaf."""
    indent = "|   " * min(depth - 1, _DEEPEST_INDENT)
    if depth - 1 > _DEEPEST_INDENT:
        indent += f"[{depth}] "
    return indent + printable(": ".join(filter(None, [condition, leaf]))).replace("\n", "\\n")


def to_text(source: "Portable", tree: "Tree") -> str:
    """The text of `TreeClassifier.to_text`. `source` and `tree` are the two forms of one tree."""
    from alstab.trees.tree import training_errors

    errors, lines, pending = training_errors(tree), [], [(0, 0, "")]
    while pending:
        node, depth, condition = pending.pop()
        leaf, weight = "", tree.nodes["weight"][node]
        if test := source.tests[node]:
            column = Column(*source.attributes[test.attribute])
            below = zip(source.children[node], test.bounds(column.values), strict=True)
            branches = [(child, depth + 1, one.text(column)) for child, one in below if child >= 0]
            pending += reversed(branches)
        elif source.ranks is not None:
            risk = tree.class_weights[node, source.ranks] / (weight or 1)
            leaf = f"{risk:.1%} {source.classes[source.ranks]} ({_weight_text(weight)})"
        else:
            wrong = f"/{_weight_text(errors[node])}".removesuffix("/0")
            leaf = f"{source.classes[source.predicted[node]]} ({_weight_text(weight)}{wrong})"
        if condition or leaf:
            lines.append(branch_line(depth, condition, leaf))
    return "\n".join(lines)


def _weight_text(weight: float) -> str:
    return f"{weight:.1f}".removesuffix(".0")
