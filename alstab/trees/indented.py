"""A tree as indented text, in the manner of C4.5."""

from alstab.text import printable
from alstab.trees.conditions import Column
from alstab.trees.portable import Portable
from alstab.trees.tree import Tree, training_errors

# Indenting further would make the text of a deep tree grow as the square of its depth.
_DEEPEST_INDENT = 50


def to_text(source: Portable, tree: Tree) -> str:
    """See `TreeClassifier.to_text`. The two are one tree."""
    errors, lines, pending = training_errors(tree), [], [(0, -1, "")]
    while pending:
        node, depth, line = pending.pop()
        if test := source.tests[node]:
            column = Column(*source.attributes[test.attribute])
            below = zip(source.children[node], test.bounds(column.values), strict=True)
            texts = [(child, depth + 1, one.text(column)) for child, one in below]
            pending += (entry for entry in reversed(texts) if entry[0] >= 0)
        else:
            wrong = f"/{_rows(errors[node])}" if _rows(errors[node]) != "0" else ""
            size = _rows(tree.nodes["weight"][node])
            leaf = f"{source.classes[source.predicted[node]]} ({size}{wrong})"
            if source.ranks is not None:
                risk = tree.class_weights[node, source.ranks] / (tree.nodes["weight"][node] or 1)
                leaf = f"{risk:.1%} {source.classes[source.ranks]} ({size})"
            line = f"{line}: {leaf}" if node else leaf
        if line:
            far = f"[{depth + 1}] " if depth > _DEEPEST_INDENT else ""
            indent = "|   " * min(depth, _DEEPEST_INDENT) + far
            lines.append(indent + printable(line).replace("\n", "\\n"))
    return "\n".join(lines)


def _rows(weight: float) -> str:
    return f"{weight:.1f}".removesuffix(".0")
