"""The lines of a tree as indented text, in the manner of C4.5. Queries use this too."""

from alstab.text import printable

# Indenting further would make the text of a deep tree grow as the square of its depth.
_DEEPEST_INDENT = 50


def branch_line(depth: int, condition: str, leaf: str = "") -> str:
    """Return the line for the branch to a node at `depth`, with the node's text if it is a leaf."""
    indent = "|   " * min(depth - 1, _DEEPEST_INDENT)
    if depth - 1 > _DEEPEST_INDENT:
        indent += f"[{depth}] "
    return indent + printable(": ".join(filter(None, [condition, leaf]))).replace("\n", "\\n")
