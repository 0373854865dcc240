"""One version of a model, and the JSON file that holds it."""

import copy
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from alstab.arrays import Array
from alstab.checks import is_of_type
from alstab.data.columns.plan import Habits, Plan
from alstab.data.columns.values import mistakable
from alstab.data.dataset import Attribute
from alstab.errors import AlstabError
from alstab.models.values import Values
from alstab.trees.documents import from_document, to_document
from alstab.trees.portable import TIE, Portable
from alstab.version import __version__

# Every later release reads every earlier format.
FORMAT = 3
NO_RULE = 0


class Scored(NamedTuple):
    """By row."""

    predicted: Array  # places in the model's classes
    probabilities: Array  # (rows, classes)
    rules: Array  # NO_RULE for a row that meets an unknown value
    risks: Array | None  # of the positive class, if there is one


@dataclass(frozen=True, eq=False)
class Kept:
    """`counts` and `rules` are by node of `tree`, whose nodes are in breadth-first order.

    A leaf's `values` come from its `counts`. What is predicted there is a decision of its own: the
    positive class if its risk is `cutoff` or more, and with no cutoff the tree's own class.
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
    cutoff: float | None = None

    @property
    def title(self) -> str:
        return f"{self.name}@{self.version}"

    def plan(self, *, labelled: bool) -> Plan:
        """How to read a new table."""
        attributes = tuple(self.tree.attributes)
        needed = {attributes[place].name for place in self.tree.tested}
        return Plan(attributes, self.target if labelled else None, self.habits, needed, labelled)

    @cached_property
    def values(self) -> Values:
        positive = None if self.positive is None else self.tree.classes.index(self.positive)
        return Values(self.tree, self.counts, positive)

    @property
    def decided(self) -> Array:
        """By node, the class that is predicted."""
        return self.tree.predicted if self.cutoff is None else self._flagging(self.values.risks)

    def widened(self, labels: Sequence[str]) -> tuple[tuple[str, ...], tuple[int, ...]]:
        """The classes, and each label's place in them. A new label joins the rest, if
        there is one.
        """
        classes, codes = list(self.tree.classes), list(self.class_codes)
        # To a risk, any other class is one more way not to be positive.
        is_ranked = self.cutoff is not None or self.tree.ranks is not None
        has_rest, rest = codes.count(0) > 1 or is_ranked, int(self.values.positive == 0)
        for label in labels[len(codes) :]:
            if not has_rest and label not in classes:
                classes.append(label)
            codes.append(rest if has_rest else classes.index(label))
        return tuple(classes), tuple(codes)

    def takes_others(self, place: int) -> bool:
        """Whether a nominal value that fitting never saw has a branch. If not, it is unknown."""
        habit = self.habits.get("columns", {}).get(self.tree.attributes[place].name, {})
        return self.tree.ranks is not None or habit.get("takes_others", False)

    def without_unseen(self, cells: Array) -> Array:
        """The cells, with unknown for each nominal value that the tree has no branch for."""
        known = [
            np.inf if values is None or self.takes_others(place) else len(values) - 1
            for place, (_, values) in enumerate(self.tree.attributes)
        ]
        return np.where(cells > known, np.nan, cells) if (cells > known).any() else cells

    def score(self, cells: Array) -> Scored:
        cells = self.without_unseen(cells)
        stops = self.tree.stops(cells)
        risks = None if self.positive is None else self.values.row_risks(cells, stops)
        if risks is None or self.cutoff is None:
            decided = self.tree.predict(cells, stops)
        else:
            decided = self._flagging(risks)
        return Scored(decided, self.values.by_class.shares(cells, stops), self.rules[stops], risks)

    def _flagging(self, risks: Array) -> Array:
        is_flagged = risks > (self.cutoff or 0) - TIE
        codes: Array = (is_flagged == self.values.positive).astype(np.intp)
        return codes

    def __reduce__(self) -> tuple[Any, ...]:
        """As its JSON, which every later release reads."""
        return from_json, (self.to_json(), self.title)

    def to_json(self, *, is_export: bool = False) -> str:
        """An export lists no value that it can do without, since they may be people's names."""
        document, habits = to_document(self.tree), copy.deepcopy(self.habits)
        nodes, named = document.pop("nodes"), named_values(self.tree)
        for place, (name, values) in enumerate(self.tree.attributes) if is_export else ():
            if values and (place not in self.tree.tested or self.takes_others(place)):
                kept = mistakable(values, [values[code] for code in named[place]])
                document["attributes"][place]["values"] = kept
                habits.setdefault("columns", {}).setdefault(name, {})["is_abridged"] = True
        for node, counts, rule in zip(
            nodes, self.counts.tolist(), self.rules.tolist(), strict=True
        ):
            node.update({"rows": counts} | ({"rule": rule} if rule != NO_RULE else {}))
        for leaf in np.flatnonzero(self.rules) if self.positive else ():
            nodes[leaf] |= {"risk": float(self.values.risks[leaf])}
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
            "reading": habits,
        } | ({} if self.cutoff is None else {"cutoff": self.cutoff})
        lines = [f"{_dumped(key)}: {_dumped(value)}," for key, value in (head | document).items()]
        listed = ",\n".join(map(_dumped, nodes))
        return "\n".join(["{", *lines, '"nodes": [', listed, "]}"])


def named_values(tree: Portable) -> list[set[int]]:
    """By attribute, the codes of the nominal values that its tests or its rules name."""
    named: list[set[int]] = [set() for _ in tree.attributes]
    for test in filter(None, tree.tests):
        for bounds in test.bounds(tree.attributes[test.attribute].values):
            named[test.attribute] |= bounds.among or set()
    for one in (one for region in tree.regions().values() for one in region.conditions):
        named[one.attribute] |= {one.value} - {None}  # type: ignore[arg-type]
    return named


def with_others(habits: Habits, tree: Portable) -> Habits:
    """Marks the columns of which the rules leave some values unnamed. A new one is like those."""
    habits, named = copy.deepcopy(habits), named_values(tree)
    for (name, values), codes in zip(tree.attributes, named, strict=True):
        if values:
            own = habits.setdefault("columns", {}).setdefault(name, {})
            own["takes_others"] = len(codes) < len(values) and "ordered_values" not in own
    return habits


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
        kept = Kept(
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
            cutoff=document.get("cutoff"),
        )
        _check(kept, document["format"])
        return kept
    except AlstabError:
        raise
    except (
        AttributeError,
        LookupError,
        OverflowError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise AlstabError(
            f"{source} is not a model, or is damaged ({type(error).__name__}: {error}). Write it "
            "again with `alstab show --model NAME --as json`."
        ) from None


def _check(kept: Kept, format: int) -> None:
    tree, weights = kept.tree, np.asarray(kept.tree.class_weights)
    reached = {0, *(child for below in tree.children for child in below)} - {-1}
    leaves = [node for node in reached if not tree.tests[node]]
    names = [*tree.classes, *(kept.target.values or ()), kept.name, kept.target.name]
    names += [text for name, values in tree.attributes for text in (name, *(values or ()))]
    faults = {
        "its format": format not in range(1, FORMAT + 1),
        "its names": not all(isinstance(name, str) for name in names)
        or len(dict(tree.attributes)) < len(tree.attributes)
        or len(set(tree.classes)) < len(tree.classes),
        "its counts of rows": (kept.counts < 0).any() or not kept.counts[0].any(),
        "its weights": not np.isfinite(weights).all() or (weights < 0).any(),
        "its sides for unknown values": tree.fallbacks is not None
        and not all(any(tree.fractions(node).values()) for node in reached if tree.tests[node]),
        "its numbers of rules": len(set(kept.rules[leaves].tolist()) - {NO_RULE}) < len(leaves)
        or kept.rules.min() < 0,
        "its positive class": kept.positive not in (*tree.classes, None)
        or (kept.positive is None and (kept.cutoff, tree.ranks) != (None, None)),
        "its cutoff": kept.cutoff is not None
        and not (0 <= kept.cutoff <= 1 and len(tree.classes) == 2),
        "its way of reading": not is_of_type(kept.habits, Habits),
    }
    for what, is_wrong in faults.items():
        if is_wrong:
            raise ValueError(f"{what} cannot be right")


def _dumped(value: Any) -> str:
    # In ASCII, so that it survives whichever encoding a shell saves it in.
    return json.dumps(value, allow_nan=False)


def count_table(
    classes: Sequence[str],
    rules: Array,
    predicted: Array,
    actual: Array,
    units: Array | None,
    row_keys: Array | None = None,
    **more: Array | None,
) -> pa.Table:
    """How many rows there are of each rule, class, and predicted class, which is -1 for none.

    With `row_keys`, each count lists those of its rows.
    """
    names = pa.array(classes, pa.string())
    columns = {
        name: pa.array(own, from_pandas=True) for name, own in more.items() if own is not None
    }
    columns["rule"] = pa.array(rules, mask=rules == NO_RULE)
    columns["predicted"] = names.take(pa.array(predicted, mask=predicted < 0))
    columns |= {"actual": names.take(actual)} | ({} if units is None else {"unit": units})
    listed = {} if row_keys is None else {"row_keys": row_keys}
    grouped = pa.table(columns | listed).group_by(list(columns), use_threads=False)
    counted = grouped.aggregate([([], "count_all"), *((name, "list") for name in listed)])
    names = {"count_all": "row_count"} | {f"{name}_list": name for name in listed}
    return counted.rename_columns(names)
