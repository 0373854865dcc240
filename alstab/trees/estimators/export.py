"""A tree as nested dictionaries."""

from collections.abc import Sequence
from typing import Any

from alstab.data.dataset import Attribute
from alstab.trees.coding import Coded
from alstab.trees.tree import Tree


def to_dict(
    tree: Tree, data: Coded, attributes: Sequence[Attribute], classes: Sequence[Any]
) -> dict[str, Any]:
    """See `C45Classifier.to_dict`."""
    built: list[dict[str, Any]] = [{} for _ in tree.nodes]
    for index, (node, entry) in enumerate(zip(tree.nodes, built, strict=True)):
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
            entry["children"] = dict(zip(attribute.values, children, strict=True))
    return built[0]
