"""One version of a model, and the JSON file that holds it."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from alstab.data.dataset import Attribute
from alstab.data.habits import Habits
from alstab.errors import AlstabError
from alstab.learners.documents import from_document, to_document
from alstab.models.regions import Region, regions_of
from alstab.trees import predicting
from alstab.trees.coding import Coded, recode
from alstab.trees.compiling import Array
from alstab.trees.portable import Portable, own_scheme, transplant
from alstab.trees.tree import Tree
from alstab.version import __version__

# Every later release reads every earlier format.
FORMAT = 1
NO_RULE = 0
# An empty leaf has its parent's shares of the classes, and next to no weight.
_TRACE = 1e-6


class Scored(NamedTuple):
    """By row."""

    predicted: Array  # places in the model's classes
    probabilities: Array  # (rows, classes)
    rules: Array  # NO_RULE for a row that meets an unknown value


@dataclass(frozen=True, eq=False)
class Kept:
    """`counts` and `rules` are by node of `tree`, whose nodes are in breadth-first order.

    The tree's own weights decide the class. Under --balance they are not the numbers of rows, so
    probabilities come from `counts`.
    """

    name: str
    version: int
    learner: str
    target: Attribute  # with the labels as the user's files spell them
    class_codes: tuple[int, ...]  # for each of those, its place in the tree's classes
    positive: str | None
    habits: Habits
    tree: Portable
    counts: Array
    rules: Array

    @property
    def title(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def tested_columns(self) -> set[str]:
        tree = self.tree
        tests = (place for place, below in zip(tree.tested, tree.children, strict=True) if below)
        return {tree.attributes[place].name for place in tests}

    @cached_property
    def regions(self) -> dict[int, Region]:
        """By rule."""
        scheme, tree, _ = self._ready
        return {int(self.rules[leaf]): region for leaf, region in regions_of(tree, scheme).items()}

    def without_unseen(self, cells: Array) -> Array:
        """The cells, with unknown for each nominal value beyond those that the tree knows."""
        known = [
            np.inf if values is None else len(values) - 1 for _, values in self.tree.attributes
        ]
        return np.where(cells > known, np.nan, cells) if (cells > known).any() else cells

    def score(self, cells: Array) -> Scored:
        scheme, tree, counted = self._ready
        data, rows = recode(self.without_unseen(cells), scheme), np.arange(len(cells))
        stops = predicting.route(tree, data, rows)
        return Scored(
            predicting.predict(tree, data, rows, stops),
            predicting.probabilities(counted, data, rows),
            self.rules[stops],
        )

    @cached_property
    def _ready(self) -> tuple[Coded, Tree, Tree]:
        scheme = own_scheme(self.tree)
        counts = self.counts.astype(np.float64)
        for node, below in enumerate(self.tree.children):
            for child in below:
                if not counts[child].any():
                    counts[child] = counts[node] / counts[node].sum() * _TRACE
        trees = (self.tree, self.tree._replace(class_weights=counts))
        tree, counted = (transplant(one, scheme, one.attributes, one.classes) for one in trees)
        return scheme, tree, counted

    def to_json(self) -> str:
        document = to_document(self.tree)
        nodes = document.pop("nodes")
        for node, counts, rule in zip(
            nodes, self.counts.tolist(), self.rules.tolist(), strict=True
        ):
            node.update({"rows": counts} | ({"rule": rule} if rule != NO_RULE else {}))
        labels = zip(self.target.values or (), self.class_codes, strict=True)
        head = {
            "format": FORMAT,
            "written_by": f"alstab {__version__}",
            "model": self.name,
            "version": self.version,
            "learner": self.learner,
            "target": self.target.name,
            "labels": {label: self.tree.classes[code] for label, code in labels},
            "positive": self.positive,
            "reading": self.habits,
        }
        lines = [f"{_dumped(key)}: {_dumped(value)}," for key, value in (head | document).items()]
        listed = ",\n".join(map(_dumped, nodes))
        return "\n".join(["{", *lines, '"nodes": [', listed, "]}"])


def from_json(text: str, source: str) -> Kept:
    try:
        document = json.loads(text)
        if document["format"] > FORMAT:
            raise AlstabError(
                f"{source} was written by a newer alstab, in format {document['format']}. Upgrade "
                "alstab to load it."
            )
        tree, nodes = from_document(document), document["nodes"]
        if [child for below in tree.children for child in below] != list(range(1, len(nodes))):
            raise ValueError("its nodes are out of order")
        counts = np.array([node["rows"] for node in nodes], np.int64)
        return Kept(
            name=document["model"],
            version=document["version"],
            learner=document["learner"],
            target=Attribute(document["target"], tuple(document["labels"])),
            class_codes=tuple(map(tree.classes.index, document["labels"].values())),
            positive=document["positive"],
            habits=document["reading"],
            tree=tree,
            counts=counts.reshape(len(nodes), len(tree.classes)),
            rules=np.array([node.get("rule", NO_RULE) for node in nodes], np.int64),
        )
    except AlstabError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise AlstabError(
            f"{source} is not a model, or is damaged ({type(error).__name__}: {error}). Write it "
            "again with `alstab show --model NAME --as json`."
        ) from None


def _dumped(value: Any) -> str:
    # In ASCII, so that it survives whichever encoding a shell saves it in.
    return json.dumps(value, allow_nan=False)
