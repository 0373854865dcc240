"""A tree as nested dictionaries, and as text."""

from collections.abc import Sequence
from typing import Any

from alstab.data.dataset import Attribute
from alstab.text import printable
from alstab.trees.coding import Coded
from alstab.trees.estimators.inspection import training_errors
from alstab.trees.tree import NO_BRANCH, Tree, thresholds

# Indenting further would make the text of a deep tree grow as the square of its depth.
_DEEPEST_INDENT = 50


def to_dict(
    tree: Tree, data: Coded, attributes: Sequence[Attribute], classes: Sequence[Any]
) -> dict[str, Any]:
    """See `TreeClassifier.to_dict`."""
    built: list[dict[str, Any]] = [{} for _ in tree.nodes]
    for index, (node, entry) in enumerate(zip(tree.nodes, built, strict=True)):
        if node["attribute"] == NO_BRANCH:
            continue
        if node["branches"] == 0:
            entry["class"] = classes[node["label"]]
            entry.update(weight=float(node["weight"]), errors=float(node["errors"]))
            continue
        attribute = attributes[node["attribute"]]
        children = built[node["first_child"] : node["first_child"] + node["branches"]]
        entry["attribute"] = attribute.name
        if attribute.values is None:
            if tree.thresholds is None:
                level = data.levels[data.first_level[node["attribute"]] + node["cut"]]
            else:
                level = tree.thresholds[index]
            entry.update(threshold=float(level), children=children)
        elif node["cut"] < 0:
            entry.update(value=attribute.values[-node["cut"] - 1], children=children)
        else:
            kinds = tree.nodes["attribute"][node["first_child"] :][: len(children)]
            branches = zip(attribute.values, children, kinds, strict=True)
            entry["children"] = {name: one for name, one, kind in branches if kind != NO_BRANCH}
    return built[0]


def to_text(
    tree: Tree, data: Coded, attributes: Sequence[Attribute], classes: Sequence[str]
) -> str:
    """See `TreeClassifier.to_text`."""
    cuts, errors = thresholds(tree, data), training_errors(tree)
    lines, pending = [], [(0, -1, "")]
    while pending:
        index, depth, line = pending.pop()
        node = tree.nodes[index]
        if node["attribute"] == NO_BRANCH:
            continue
        if node["branches"] == 0:
            wrong = f"/{_rows(errors[index])}" if _rows(errors[index]) != "0" else ""
            leaf = f"{classes[node['predicted']]} ({_rows(node['weight'])}{wrong})"
            line = f"{line}: {leaf}" if index else leaf
        else:
            tests = _tests(attributes[node["attribute"]], node["cut"], float(cuts[index]))
            below = enumerate(tests, node["first_child"])
            pending += reversed([(child, depth + 1, test) for child, test in below])
        if line:
            far = f"[{depth + 1}] " if depth > _DEEPEST_INDENT else ""
            indent = "|   " * min(depth, _DEEPEST_INDENT) + far
            lines.append(indent + printable(line).replace("\n", "\\n"))
    return "\n".join(lines)


def _tests(attribute: Attribute, cut: int, threshold: float) -> list[str]:
    name, values = attribute
    if values is None:
        return [f"{name} {sign} {repr(threshold).removesuffix('.0')}" for sign in ("<=", ">")]
    if cut < 0:
        return [f"{name} {sign} {values[-cut - 1]}" for sign in ("=", "!=")]
    return [f"{name} = {value}" for value in values]


def _rows(weight: float) -> str:
    return f"{weight:.1f}".removesuffix(".0")
