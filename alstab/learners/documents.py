"""A tree as plain JSON values, with all that it predicts by.

The nodes are a flat list, with the root first and parents before their children, since JSON
readers limit how deep a document may be.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from alstab.data.dataset import Attribute
from alstab.trees.portable import Portable

Document = dict[str, Any]


def to_document(tree: Portable) -> Document:
    assert tree.class_weights is not None
    nodes = []
    for index, children in enumerate(tree.children):
        node: Document = {"class": tree.classes[tree.predicted[index]]}
        if children:
            name, values = tree.attributes[tree.tested[index]]
            node = {"attribute": name}
            if values is None:
                threshold = float(tree.thresholds[index])
                node["threshold"] = threshold if math.isfinite(threshold) else str(threshold)
            elif tree.equals is not None and tree.equals[index] >= 0:
                node["value"] = values[tree.equals[index]]
            node["children"] = [int(child) for child in children]
        if tree.fallbacks is not None:
            node["takes_unknown"] = bool(tree.fallbacks[index])
        nodes.append(node | {"weights": tree.class_weights[index].tolist()})
    return {
        "classes": list(tree.classes),
        "attributes": [{"name": name, "values": values} for name, values in tree.attributes],
        "labelled": tree.labelled,
        "nodes": nodes,
    }


def from_document(document: Mapping[str, Any]) -> Portable:
    """Raises KeyError, TypeError or ValueError if it is no tree: the kernels check nothing."""
    classes, nodes = tuple(document["classes"]), document["nodes"]
    attributes = [
        Attribute(entry["name"], None if entry["values"] is None else tuple(entry["values"]))
        for entry in document["attributes"]
    ]
    places = {attribute.name: place for place, attribute in enumerate(attributes)}
    children = [list(node.get("children", ())) for node in nodes]
    if sorted(child for some in children for child in some) != list(range(1, len(nodes))):
        raise ValueError("its nodes do not form a tree")
    facts = []
    for index, (node, below) in enumerate(zip(nodes, children, strict=True)):
        if not below:
            facts.append((0, math.nan, classes.index(node["class"]), -1))
            continue
        place = places[node["attribute"]]
        values = attributes[place].values
        threshold = float(node["threshold"]) if values is None else math.nan
        value = values.index(node["value"]) if values and "value" in node else -1
        is_fitting = len(below) == (len(values) if values and value < 0 else 2)
        if not is_fitting or min(below) <= index or (values is None and math.isnan(threshold)):
            raise ValueError(f"node {index} does not fit its column")
        facts.append((place, threshold, 0, value))
    tested, thresholds, predicted, equals = map(np.array, zip(*facts, strict=True))
    weights = np.array([node["weights"] for node in nodes], np.float32)
    has_fallbacks = "takes_unknown" in nodes[0]
    return Portable(
        attributes,
        classes,
        document["labelled"],
        children,
        tested,
        thresholds,
        predicted,
        equals,
        weights.reshape(len(nodes), len(classes)),
        np.array([node["takes_unknown"] for node in nodes], bool) if has_fallbacks else None,
    )
