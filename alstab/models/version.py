"""One version of a model, and the JSON file that holds it."""

import copy
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.checks import is_of_type
from alstab.data.dataset import Attribute
from alstab.data.schema import ColumnFormat, InputSchema, TableFormat
from alstab.data.values import confusable_values
from alstab.errors import AlstabError
from alstab.trees.documents import from_document, to_document
from alstab.trees.portable import TIE, Portable
from alstab.trees.tree import shrunk_risks
from alstab.version import __version__

# Every later release reads every earlier format.
_FORMAT = 3
_SIGNS_OF_DAMAGE = AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError
NO_RULE = 0

# An empty leaf has its parent's shares of the classes, and next to no weight.
_TRACE = 1e-6
_RISK_DECIMALS = 6
RISK_STEP = 10.0**-_RISK_DECIMALS


class Scored(NamedTuple):
    """What a model says of some rows. Each array has one entry for each row."""

    predicted: Array  # indexes into the tree's classes
    probabilities: Array  # (rows, classes)
    rules: Array  # NO_RULE for a row that meets an unknown value
    risks: Array | None  # of the positive class, if there is one


@dataclass(frozen=True, eq=False)
class LeafValues:
    """The class probabilities and the risk at each node, apart from any decision taken on them.

    `counts` is (nodes, classes): the training rows, unweighted even under --balance.
    """

    tree: Portable
    counts: Array
    positive: int | None

    @cached_property
    def by_class(self) -> Portable:
        """The tree, with weights whose shares are the classes' probabilities."""
        if self.tree.ranks is not None:
            return self.tree
        counts = self.counts.astype(np.float64)
        for node, below in enumerate(self.tree.children):
            for child in below:
                if child >= 0 and not counts[child].any():
                    counts[child] = counts[node] / counts[node].sum() * _TRACE
        return replace(self.tree, class_weights=counts)

    @cached_property
    def risks(self) -> Array:
        """(nodes,): the share of the positive class, shrunk towards that of the parent."""
        if self.tree.ranks is None:
            sizes, cases = self.counts.sum(axis=1), self.counts[:, self.positive]
            risks = shrunk_risks(self.tree.children, sizes, cases)
        else:  # its learner has shrunk them, and knew of any groups
            weights = np.asarray(self.tree.class_weights, np.float64)
            risks = weights[:, self.positive] / weights.sum(axis=1).clip(_TRACE)
        return risks.round(_RISK_DECIMALS)

    def row_risks(self, cells: Array, stops: Array, rows: Array | None = None) -> Array:
        """Return the risks of `rows`, or of all. One that stops at a test gets the mean below."""
        risks: Array = self.risks[stops]
        if len(stuck := self.tree.unrouted_rows(stops)):
            own = cells[stuck if rows is None else rows[stuck]]
            by_leaf = np.column_stack([1 - self.risks, self.risks])
            risks[stuck] = self.by_class.shares(own, stops[stuck], by_leaf)[:, 1]
        return risks


@dataclass(frozen=True, eq=False)
class ModelVersion:
    """One version of a model: a tree, how to read tables for it, and which leaves it flags.

    `counts` is (nodes, classes) and `rules` is (nodes,), with the nodes in breadth-first order.
    With a `cutoff`, a row gets the positive class if its risk is that or more. Without one, it gets
    the class of its leaf.
    """

    name: str
    version: int
    learner: str
    target: Attribute  # with the labels as the user's files spell them
    class_codes: tuple[int, ...]  # for each of those, its place in the tree's classes
    positive: str | None
    table_format: TableFormat
    tree: Portable
    counts: Array
    rules: Array
    cutoff: float | None = None

    @property
    def title(self) -> str:
        return f"{self.name}@{self.version}"

    def input_schema(self, *, labelled: bool) -> InputSchema:
        """Describe the columns that a new table must have, and how each is read."""
        attributes = tuple(self.tree.attributes)
        needed = {attributes[place].name for place in self.tree.tested}
        target = self.target if labelled else None
        return InputSchema(attributes, target, self.table_format, needed, labelled)

    @cached_property
    def values(self) -> LeafValues:
        positive = None if self.positive is None else self.tree.classes.index(self.positive)
        return LeafValues(self.tree, self.counts, positive)

    @property
    def decided(self) -> Array:
        """(nodes,): the class that is predicted there, after any cutoff."""
        return self.tree.predicted if self.cutoff is None else self._classes_at(self.values.risks)

    def with_labels(self, labels: Sequence[str]) -> tuple[tuple[str, ...], tuple[int, ...]]:
        """Return the classes once these labels are known, and each label's index among them.

        `labels` start with those of fitting. A new one joins the class of the rest, if any.
        """
        classes, codes = list(self.tree.classes), list(self.class_codes)
        # To a risk, any other class is one more way not to be positive.
        is_risk_model = self.cutoff is not None or self.tree.ranks is not None
        has_rest, rest = codes.count(0) > 1 or is_risk_model, int(self.values.positive == 0)
        for label in labels[len(codes) :]:
            if not has_rest and label not in classes:
                classes.append(label)
            codes.append(rest if has_rest else classes.index(label))
        return tuple(classes), tuple(codes)

    def column_format(self, place: int) -> ColumnFormat:
        return self.table_format.get("columns", {}).get(self.tree.attributes[place].name, {})

    def takes_others(self, place: int) -> bool:
        """Whether a nominal value that fitting never saw has a branch. If not, it is unknown."""
        return self.tree.ranks is not None or self.column_format(place).get("takes_others", False)

    def without_unseen(self, cells: Array) -> Array:
        """Return the cells, with NaN for each nominal value that the tree has no branch for."""
        known = [
            np.inf if values is None or self.takes_others(place) else len(values) - 1
            for place, (_, values) in enumerate(self.tree.attributes)
        ]
        return np.where(cells > known, np.nan, cells) if (cells > known).any() else cells

    def score(self, cells: Array) -> Scored:
        """Predict rows from their cells, which are (rows, attributes) as in `Dataset`."""
        cells = self.without_unseen(cells)
        stops = self.tree.stops(cells)
        risks = None if self.positive is None else self.values.row_risks(cells, stops)
        if risks is None or self.cutoff is None:
            decided = self.tree.predict(cells, stops)
        else:
            decided = self._classes_at(risks)
        return Scored(decided, self.values.by_class.shares(cells, stops), self.rules[stops], risks)

    def _classes_at(self, risks: Array) -> Array:
        is_flagged = risks > (self.cutoff or 0) - TIE
        codes: Array = (is_flagged == self.values.positive).astype(np.intp)
        return codes

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it as its JSON, which every later release reads."""
        return from_json, (self.to_json(), self.title)

    def to_json(self, *, is_export: bool = False) -> str:
        """Write the document. An export omits all values that it can, as they may be personal."""
        document, table_format = to_document(self.tree), copy.deepcopy(self.table_format)
        nodes, named = document.pop("nodes"), named_values(self.tree)
        for place, (name, values) in enumerate(self.tree.attributes) if is_export else ():
            if values and (place not in self.tree.tested or self.takes_others(place)):
                needed = confusable_values(values, [values[code] for code in named[place]])
                document["attributes"][place]["values"] = needed
                table_format.setdefault("columns", {}).setdefault(name, {})["is_abridged"] = True
        by_node = zip(nodes, self.counts.tolist(), self.rules.tolist(), strict=True)
        for node, counts, rule in by_node:
            node.update({"rows": counts} | ({"rule": rule} if rule != NO_RULE else {}))
        for leaf in np.flatnonzero(self.rules) if self.positive else ():
            nodes[leaf] |= {"risk": float(self.values.risks[leaf])}
        labels = zip(self.target.values or (), self.class_codes, strict=True)
        head = {
            "format": _FORMAT,
            "written_by": f"alstab {__version__}",
            "model": self.name,
            "version": self.version,
            "learner": self.learner,
            "target": self.target.name,
            "labels": {label: self.tree.classes[code] for label, code in labels},
            "positive": self.positive,
            "reading": table_format,
        } | ({} if self.cutoff is None else {"cutoff": self.cutoff})
        # In ASCII, so that it survives whichever encoding a shell saves it in.
        dump = partial(json.dumps, allow_nan=False)
        lines = [f"{dump(key)}: {dump(value)}," for key, value in (head | document).items()]
        listed = ",\n".join(map(dump, nodes))
        return "\n".join(["{", *lines, '"nodes": [', listed, "]}"])


def named_values(tree: Portable) -> list[set[int]]:
    """For each attribute, find the codes of the nominal values that a test or a rule names."""
    named: list[set[int]] = [set() for _ in tree.attributes]
    for test in filter(None, tree.tests):
        for bounds in test.bounds(tree.attributes[test.attribute].values):
            named[test.attribute] |= bounds.among or set()
    for one in (one for region in tree.regions().values() for one in region.conditions):
        named[one.attribute] |= {one.value} - {None}  # type: ignore[arg-type]
    return named


def with_others(table_format: TableFormat, tree: Portable) -> TableFormat:
    """Mark the columns of which the rules leave some values unnamed. A new value joins those."""
    table_format, named = copy.deepcopy(table_format), named_values(tree)
    for (name, values), codes in zip(tree.attributes, named, strict=True):
        if values:
            own = table_format.setdefault("columns", {}).setdefault(name, {})
            own["takes_others"] = len(codes) < len(values) and "ordered_values" not in own
    return table_format


def from_json(text: str, source: str) -> ModelVersion:
    """Read a document of any format. `source` names it in the error, if it is damaged."""
    try:
        document = json.loads(text)
        if document["format"] > _FORMAT:
            raise AlstabError(
                f"{source} was written by a newer alstab, in format {document['format']}. Upgrade "
                "alstab to load it."
            )
        tree, nodes = from_document(document), document["nodes"]
        listed = (child for below in tree.children for child in below)
        if any(child not in (-1, place) for place, child in enumerate(listed, 1)):
            raise ValueError("its nodes are out of order")
        counts = np.array([node["rows"] for node in nodes], np.int64)
        version = ModelVersion(
            name=document["model"],
            version=document["version"],
            learner=document["learner"],
            target=Attribute(document["target"], tuple(document["labels"])),
            class_codes=tuple(map(tree.classes.index, document["labels"].values())),
            positive=document["positive"],
            table_format=document["reading"],
            tree=tree,
            counts=counts.reshape(len(nodes), len(tree.classes)),
            rules=np.array([node.get("rule", NO_RULE) for node in nodes], np.int64),
            cutoff=document.get("cutoff"),
        )
        _check(version, document["format"])
        return version
    except AlstabError:
        raise
    except _SIGNS_OF_DAMAGE as error:
        raise AlstabError(
            f"{source} is not a model, or is damaged ({type(error).__name__}: {error}). Write it "
            "again with `alstab show --model NAME --as json`."
        ) from None


def _check(version: ModelVersion, format: int) -> None:
    tree, weights = version.tree, np.asarray(version.tree.class_weights)
    reached = {0, *(child for below in tree.children for child in below)} - {-1}
    leaves = [node for node in reached if not tree.tests[node]]
    names = [*tree.classes, *(version.target.values or ()), version.name, version.target.name]
    names += [text for name, values in tree.attributes for text in (name, *(values or ()))]
    faults = {
        "its format": format not in range(1, _FORMAT + 1),
        "its names": not all(isinstance(name, str) for name in names)
        or len(dict(tree.attributes)) < len(tree.attributes)
        or len(set(tree.classes)) < len(tree.classes),
        "its counts of rows": (version.counts < 0).any() or not version.counts[0].any(),
        "its weights": not np.isfinite(weights).all() or (weights < 0).any(),
        "its sides for unknown values": tree.fallbacks is not None
        and not all(any(tree.fractions(node).values()) for node in reached if tree.tests[node]),
        "its numbers of rules": len(set(version.rules[leaves].tolist()) - {NO_RULE}) < len(leaves)
        or version.rules.min() < 0,
        "its positive class": version.positive not in (*tree.classes, None)
        or (version.positive is None and (version.cutoff, tree.ranks) != (None, None)),
        "its cutoff": version.cutoff is not None
        and not (0 <= version.cutoff <= 1 and len(tree.classes) == 2),
        "its way of reading": not is_of_type(version.table_format, TableFormat),
    }
    for what, is_wrong in faults.items():
        if is_wrong:
            raise ValueError(f"{what} cannot be right")


Kept = ModelVersion  # the name in pickles of release 1.1
