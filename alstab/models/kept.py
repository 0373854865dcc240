"""One version of a model, and the JSON file that holds it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from alstab.arrays import Array
from alstab.data.columns.plan import Habits, Plan
from alstab.data.dataset import Attribute
from alstab.errors import AlstabError
from alstab.trees.documents import from_document, to_document
from alstab.trees.portable import Portable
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

    A leaf's value is its `counts`, of the rows of each class. What is predicted there is a decision
    of its own, taken by the tree's weights, which under --balance are not those numbers.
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

    def plan(self, *, labelled: bool) -> Plan:
        """How to read a new table."""
        attributes = tuple(self.tree.attributes)
        needed = {attributes[place].name for place in self.tree.tested}
        return Plan(attributes, self.target if labelled else None, self.habits, needed, labelled)

    def without_unseen(self, cells: Array) -> Array:
        """The cells, with unknown for each nominal value beyond those that the tree knows."""
        known = [
            np.inf if values is None else len(values) - 1 for _, values in self.tree.attributes
        ]
        return np.where(cells > known, np.nan, cells) if (cells > known).any() else cells

    def score(self, cells: Array) -> Scored:
        cells = self.without_unseen(cells)
        stops = self.tree.stops(cells)
        decided = self.tree.predict(cells, stops)
        return Scored(decided, self._valued.shares(cells, stops), self.rules[stops])

    @cached_property
    def _valued(self) -> Portable:
        counts = self.counts.astype(np.float64)
        for node, below in enumerate(self.tree.children):
            for child in below:
                if child >= 0 and not counts[child].any():
                    counts[child] = counts[node] / counts[node].sum() * _TRACE
        return replace(self.tree, class_weights=counts)

    def __reduce__(self) -> tuple[Any, ...]:
        """As its JSON, which every later release reads."""
        return from_json, (self.to_json(), self.title)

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


def kept_of(model: Mapping[str, Any]) -> Kept:
    """From its row of `stored_models`."""
    return from_json(model["document"], f"The model {model['model']!r}")


def from_json(text: str, source: str) -> Kept:
    try:
        document = json.loads(text)
        if document["format"] > FORMAT:
            raise AlstabError(
                f"{source} was written by a newer alstab, in format {document['format']}. Upgrade "
                "alstab to load it."
            )
        tree, nodes = from_document(document), document["nodes"]
        listed = (child for below in tree.children for child in below)
        if any(child not in (-1, place) for place, child in enumerate(listed, 1)):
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


def count_table(
    classes: Sequence[str],
    rules: Array,
    predicted: Array,
    actual: Array,
    units: Array | None,
    **more: object,
) -> pa.Table:
    """How many rows there are of each rule, class, and predicted class, which is -1 for none."""
    names = pa.array(classes, pa.string())
    columns = {"rule": pa.array(rules, mask=rules == NO_RULE), **more}
    columns["predicted"] = names.take(pa.array(predicted, mask=predicted < 0))
    columns |= {"actual": names.take(actual)} | ({} if units is None else {"unit": units})
    counted = (
        pa.table(columns).group_by(list(columns), use_threads=False).aggregate([([], "count_all")])
    )
    return counted.rename_columns({"count_all": "row_count"})
