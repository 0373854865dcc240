"""A model as SQL, with a line for each rule."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from sqlglot import exp

from alstab import checks, registry
from alstab.arrays import Array
from alstab.errors import AlstabError
from alstab.models.kept import Kept
from alstab.models.predicates import Exact, Plain
from alstab.trees.conditions import Bounds
from alstab.trees.portable import TIE, Portable
from alstab.trees.tree import leaf_shares

_ALIAS = "t"
# SQLite limits how deep an expression is, and a long sum is deep.
_MOST_TERMS = 50


def model_sql(model: Kept, dialect: str | None = None, table: str | None = None) -> str:
    """With no dialect, a row that has no one rule gets null."""
    if dialect is None:
        if table:
            raise AlstabError(f"--table needs a --dialect: {', '.join(registry.DIALECTS)}.")
        return _Writer(Plain(model)).by_rule(model.decided)
    checks.choice("dialect", dialect, registry.DIALECTS)
    writer = _Writer(Exact(model, dialect, _ALIAS if table else None))
    return writer.select(table) if table else writer.predicted()


class _Writer:
    def __init__(self, predicates: Plain) -> None:
        self._asks, self._model, self._tree = predicates, predicates.model, predicates.model.tree
        self._dialect = predicates.dialect
        self._classes = [predicates.text(name).sql(self._dialect) for name in self._tree.classes]
        self._may_stick = any(test and test.unknown is None for test in self._tree.tests)

    def select(self, table: str) -> str:
        model, values = self._model, self._model.values
        shares = _shares(values.by_class)
        chances = np.take_along_axis(shares, model.decided[:, None], axis=1)[:, 0]
        likely = self._may_stick and self._choice(
            [self._mixed(values.by_class, own) for own in shares.T]
        )
        columns = {
            "predicted": self.predicted(),
            "probability": self._case(map(_double, chances), likely),
            "rule": self._case(map(str, model.rules)),
        }
        if model.positive is not None:
            mixed = self._may_stick and self._mixed(values.by_class, values.risks)
            columns["risk"] = self._case(map(_double, values.risks), mixed)
        parts = [f"{_ALIAS}.*"]
        for name, sql in columns.items():
            while name in model.habits.get("order", ()):
                name = f"alstab_{name}"
            parts.append(f"{sql} AS {self._quoted(name)}")
        source = ".".join(map(self._quoted, table.split(".")))
        return "SELECT\n" + ",\n".join(parts) + f"\nFROM {source} AS {_ALIAS}"

    def predicted(self) -> str:
        return self.by_rule(self._model.decided, self._may_stick and self._choice(self._classes))

    def by_rule(self, classes: Array, otherwise: str | bool = False) -> str:
        return self._case((self._classes[code] for code in classes), otherwise)

    def _case(self, by_node: Iterable[str], otherwise: str | bool = False) -> str:
        results = list(by_node)
        lines = [
            f"  /* rule {rule} */ WHEN {test} THEN {results[leaf]}"
            for rule, leaf, test in self._rules
        ]
        if otherwise:
            lines.append(f"  /* an unknown value: every branch, by its weight */ ELSE {otherwise}")
        return "\n".join(["CASE", *lines, "END"])

    @cached_property
    def _rules(self) -> list[tuple[int, int, str]]:
        return sorted(
            (
                self._model.rules[leaf],
                leaf,
                " AND ".join(self._asks.sql(*pair) for pair in region.bounds().items()) or "1 = 1",
            )
            for leaf, region in self._tree.regions().items()
        )

    def _choice(self, by_class: list[str]) -> str:
        """That of the class which a row with no one rule gets."""
        values = self._model.values
        if (cutoff := self._model.cutoff) is not None:
            flagged, other = by_class[values.positive or 0], by_class[1 - (values.positive or 0)]
            risk = self._mixed(values.by_class, values.risks)
            return f"CASE WHEN {risk} > {_double(cutoff - TIE)} THEN {flagged} ELSE {other} END"
        shares = _shares(self._tree)
        if len(by_class) == 2:
            lead = self._mixed(self._tree, shares[:, 1] - shares[:, 0])
            return f"CASE WHEN {lead} > {_double(TIE)} THEN {by_class[1]} ELSE {by_class[0]} END"
        sums = [
            f"{self._mixed(self._tree, own)} - {_double(TIE * code)}"
            for code, own in enumerate(shares.T)
        ]
        cases = " ".join(
            f"WHEN {own} THEN {result}" for own, result in zip(sums, by_class, strict=True)
        )
        return (
            f"CASE {'MAX' if self._dialect == 'sqlite' else 'GREATEST'}({', '.join(sums)}) "
            f"{cases} END"
        )

    def _mixed(self, tree: Portable, by_node: Array) -> str:
        """The mean of the leaves' numbers, each by the part of the row that reaches it."""
        terms, pending = [], [(0, "")]
        while pending:
            node, factors = pending.pop()
            if not (test := tree.tests[node]):
                terms += [f"\n    {_double(by_node[node])}{factors}"] * bool(by_node[node])
                continue
            branches, parts = (
                test.bounds(tree.attributes[test.attribute].values),
                tree.fractions(node),
            )
            lost = frozenset(code for code, child in enumerate(tree.children[node]) if child < 0)
            is_known = self._asks.sql(test.attribute, Bounds(excluded=lost))
            for child, bounds in zip(tree.children[node], branches, strict=True):
                if child >= 0:
                    part = _double(parts[child] if test.unknown is None else 0)
                    asked = self._asks.sql(test.attribute, bounds)
                    factor = f" * CASE WHEN {asked} THEN 1 WHEN {is_known} THEN 0 ELSE {part} END"
                    pending.append((child, factors + factor))
        while len(terms) != 1 or not terms[0].startswith("("):
            starts = range(0, len(terms) or 1, _MOST_TERMS)
            terms = [f"({' +'.join(terms[at : at + _MOST_TERMS]) or 0})" for at in starts]
        return terms[0]

    def _quoted(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self._dialect)


def _shares(tree: Portable) -> Array:
    return leaf_shares(np.asarray(tree.class_weights).astype(np.float32), tree.predicted)


def _double(number: float) -> str:
    """With an exponent, or else it would be a decimal of limited digits."""
    text = repr(float(number))
    return text if "e" in text else f"{text}e0"
