"""Writes and reads a tree as plain JSON values, with all that it predicts by.

The nodes are a flat list, with the root first and parents before their children, since JSON readers
limit how deep a document may be.
"""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from alstab.data.dataset import Attribute
from alstab.trees.conditions import NodeTest, parse_test
from alstab.trees.portable import Portable

Document = dict[str, Any]


def to_document(tree: Portable) -> Document:
    """Return the JSON of a tree, which must have its class weights."""
    assert tree.class_weights is not None
    nodes = []
    for index, (test, children) in enumerate(zip(tree.tests, tree.children, strict=True)):
        node: Document = {"class": tree.classes[tree.predicted[index]]}
        if test:
            name, values = tree.attributes[test.attribute]
            node = {"attribute": name} | test.to_json(values)
            if math.isinf(node.get("threshold", 0)):  # which JSON has no number for
                node["threshold"] = str(node["threshold"])
            node["children"] = [int(child) for child in children]
        if tree.fallbacks is not None:
            node["takes_unknown"] = bool(tree.fallbacks[index])
        nodes.append(node | {"weights": tree.class_weights[index].tolist()})
    return {
        "classes": list(tree.classes),
        "attributes": [{"name": name, "values": values} for name, values in tree.attributes],
        "labelled": tree.labelled,
        "nodes": nodes,
    } | ({} if tree.ranks is None else {"ranks": tree.classes[tree.ranks]})


def from_document(document: Mapping[str, Any]) -> Portable:
    """Read a tree, or raise KeyError, TypeError or ValueError. The kernels check nothing."""
    classes, nodes = tuple(document["classes"]), document["nodes"]
    attributes = [
        Attribute(entry["name"], None if entry["values"] is None else tuple(entry["values"]))
        for entry in document["attributes"]
    ]
    places = {attribute.name: place for place, attribute in enumerate(attributes)}
    children = [list(node.get("children", ())) for node in nodes]
    # A value that has no branch is -1, and has a node of its own that nothing leads to.
    listed = [child for some in children for child in some]
    reached = Counter(child for child in listed if child != -1)
    if len(listed) != len(nodes) - 1 or reached - Counter(range(1, len(nodes))):
        raise ValueError("its nodes do not form a tree")
    tests: list[NodeTest | None] = [None] * len(nodes)
    for index, (node, below) in enumerate(zip(nodes, children, strict=True)):
        if below:
            values = attributes[place := places[node["attribute"]]].values
            tests[index] = test = parse_test(place, values, node)
            if len(below) != len(test.bounds(values)) or any(0 <= one <= index for one in below):
                raise ValueError(f"node {index} does not fit its column")
    predicted = np.array(
        [0 if tests[at] else classes.index(node["class"]) for at, node in enumerate(nodes)]
    )
    with np.errstate(over="ignore"):  # what is too large becomes infinite, and is refused as that
        weights = np.array([node["weights"] for node in nodes], np.float32)
    weights = weights.reshape(len(nodes), len(classes))
    fallbacks = None
    if "takes_unknown" in nodes[0]:
        fallbacks = np.array([node["takes_unknown"] for node in nodes], bool)
    ranks = classes.index(document["ranks"]) if "ranks" in document else None
    by_node = children, tests, predicted, weights, fallbacks
    return Portable(attributes, classes, document["labelled"], *by_node, ranks)
