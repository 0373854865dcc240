"""Writes a model as SQL, in steps that read a row's cells, find its rule, and look up the rest."""

import math
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from alstab import checks
from alstab.arrays import Array
from alstab.models import dialects
from alstab.models.dialects import DIALECTS, NominalReader
from alstab.models.version import ModelVersion, named_values
from alstab.trees.conditions import Bounds
from alstab.trees.portable import TIE, Portable
from alstab.trees.tree import leaf_probabilities

_WIDTH = 100
_MOST_TERMS = 50  # SQLite limits how deep an expression is, and a long sum is deep


def model_sql(model: ModelVersion, dialect: str | None = None, table: str | None = None) -> str:
    """Write a select that scores `table`; or without a table, an expression for the class."""
    checks.choice("dialect", dialect := dialect or "duckdb", list(DIALECTS))
    writer = _Writer(model, dialect, in_lambdas=dialect == "duckdb" and not table)
    return writer.select(table) if table else writer.expression()


class _Step(NamedTuple):
    """One subquery of the SQL, which gives a row some more columns."""

    name: str
    columns: dict[str, str]  # the name of each column, and its SQL

    def listed(self) -> str:
        return _wrap(f"{sql} AS {name}," for name, sql in self.columns.items()).rstrip(",")


def _lateral_joins(steps: list[_Step]) -> str:
    """Chain the steps as lateral joins. Those after the rule run only for a row that has none."""
    cells, rule, *mixing = steps
    parts = [
        f"(SELECT\n{_lines(cells.columns.values())}\n) AS c({', '.join(cells.columns)})",
        f"JOIN LATERAL (SELECT\n  {rule.columns['rule']} AS rule\n) AS r",
    ]
    parts += [
        f"LEFT JOIN LATERAL (SELECT\n{step.listed()}\nWHERE r.rule IS NULL) AS {step.name} ON TRUE"
        for step in mixing
    ]
    return "\n".join(parts)


def _lambdas(steps: list[_Step], last: str) -> str:
    """Chain the steps as DuckDB's lambdas, each on a list of one element.

    DuckDB would make a join of a subquery, and so shuffle the table's rows.
    """
    cells, rule, *mixing = steps
    read = _lines(f"{name}: {sql}" for name, sql in cells.columns.items())
    sql = f"([{{\n{read}\n}}]).APPLY(LAMBDA c: ROW(\n  {rule.columns['rule']}, c\n))"
    if mixing:
        sql += ".APPLY(LAMBDA r: ROW(r[1], CASE WHEN r[1] IS NULL THEN ([r[2]])"
        for before, step in pairwise([cells, *mixing]):
            listed = _wrap(f"{one}," for one in step.columns.values()).rstrip(",")
            sql += f".APPLY(LAMBDA {before.name[0]}: [\n{listed}\n])"
        sql += "[1] END))"
    return f"{sql}.APPLY(LAMBDA s:\n{last}\n)[1]"


def _projections(steps: list[_Step], last: str, table: str) -> str:
    """Chain the steps on the whole table, with no join, so that DuckDB keeps the rows' order."""
    read = _lines(f"{sql} AS {name}" for name, sql in steps[0].columns.items())
    # Without UNNEST, the rule is copied into each of its uses, which can take seconds to plan.
    steps = [steps[0], _Step("r", {"rule": f"UNNEST([{steps[1].columns['rule']}])"}), *steps[2:]]
    parts = [f"alstab_c AS (SELECT alstab_row,\n{read}\nFROM {table} AS alstab_row)"]
    parts += [
        f"alstab_{step.name} AS (SELECT *,\n{step.listed()}\nFROM alstab_{before.name})"
        for before, step in pairwise(steps)
    ]
    chained = ",\n".join(parts)
    return f"WITH {chained}\nSELECT alstab_row.*,\n{last}\nFROM alstab_{steps[-1].name} AS r"


class _Writer:
    """Writes one version of a model in one dialect."""

    def __init__(self, model: ModelVersion, dialect: str, *, in_lambdas: bool) -> None:
        self.model, self._tree, self.dialect = model, model.tree, DIALECTS[dialect]
        self._regions, self._named = model.tree.regions(), named_values(model.tree)
        self.leaves = sorted(self._regions, key=lambda leaf: model.rules[leaf])
        self._classes = [self.dialect.literal(name) for name in model.tree.classes]
        self._may_lack_rule = any(test and test.unknown is None for test in model.tree.tests)
        self.in_lambdas, self._found_rule = in_lambdas, "s[1]" if in_lambdas else "r.rule"
        self._cells: dict[int, str] = {}
        self._names: dict[int, NominalReader] = {}
        for place in sorted(model.tree.tested):
            name, values = model.tree.attributes[place]
            taken = {"rule", *(one.lower() for one in self._cells.values())}
            self._cells[place] = _unused_name(name, taken, True)
            self._names[place] = NominalReader(self.dialect, values or ())

    def expression(self) -> str:
        steps, found = self._steps("", ["predicted"])
        if self.dialect.name == "mysql":
            return f"(SELECT\n{found[0]}\nFROM {_lateral_joins(steps)})"
        if self.in_lambdas:
            return _lambdas(steps, found[0])
        return f"({self._with(steps, found[0])})"

    def select(self, table: str) -> str:
        dialect, columns = self.dialect, ["predicted", "probability", "rule"]
        columns += ["risk"] * (self.model.positive is not None)
        steps, found = self._steps("" if dialect.name == "duckdb" else "t.", columns)
        if dialect.name == "mysql":  # under WITH, every row would get the cells of the first
            scores = f"LATERAL {_lateral_joins(steps)}"
        elif dialect.name == "sqlite":  # it has no LATERAL, but a function may give a table
            packed = self._with(steps, "JSON_ARRAY(JSON_ARRAY(\n" + ",\n".join(found) + "))")
            scores = f"JSON_EACH((\n{packed}\n)) AS s"
            found = [f"  JSON_EXTRACT(s.value, '$[{at}]')" for at in range(len(columns))]
        elif dialect.name == "postgres":
            query = self._with(steps, ",\n".join(found))
            scores = f"LATERAL (\n{query}\n) AS s({', '.join(columns)})"
            found = [f"  s.{name}" for name in columns]
        is_folded = dialect.name != "postgres"  # the others take Risk for risk
        order = self.model.table_format.get("order", ())
        taken = {name.lower() if is_folded else name for name in order}
        names = (dialect.identifier(_unused_name(name, taken, is_folded)) for name in columns)
        listed = ",\n".join(f"{one} AS {name}" for one, name in zip(found, names, strict=True))
        source = ".".join(map(dialect.identifier, table.split(".")))
        if dialect.name == "duckdb":
            return _projections(steps, listed, source)
        return f"SELECT t.*,\n{listed}\nFROM {source} AS t,\n{scores}"

    def _steps(self, alias: str, columns: list[str]) -> tuple[list[_Step], list[str]]:
        """Return the steps for one row of the table, and the SQL of each column after them."""
        model, values = self.model, self.model.values
        quoted = self.dialect.identifier
        cells = {quoted(name): self._read(place, alias) for place, name in self._cells.items()}
        steps = [_Step("c", cells or {"one": "1"}), _Step("r", {"rule": self._rule()})]
        mixed = {}
        if self._may_lack_rule:
            mixture = _Mixture(self)
            mixed = {name: mixture.value(name, self._classes) for name in columns if name != "rule"}
            for name, defined in mixture.steps.items():
                steps.append(_Step(name, {as_: sql for sql, as_ in defined.items()}))
        shares = _shares(values.by_class)[np.arange(len(model.decided)), model.decided]
        by_node = {
            "predicted": [self._classes[code] for code in model.decided],
            "probability": list(map(_double, shares)),
            "risk": list(map(_double, values.risks)) if "risk" in columns else [],
        }
        found = {name: self._lookup(own, mixed.get(name)) for name, own in by_node.items() if own}
        found["rule"] = f"  {self._found_rule}"
        return steps, [found[name] for name in columns]

    def _with(self, steps: list[_Step], last: str) -> str:
        """Chain the steps in a WITH clause. Those after the rule are for a row that has none."""
        cells, rule, *mixing = steps
        fence, read = self.dialect.fence, _lines(cells.columns.values())
        parts = [
            f"cells({', '.join(cells.columns)}) AS (SELECT\n{read}\n{fence})",
            f"r AS (SELECT *,\n  {rule.columns['rule']} AS rule\nFROM cells {fence})",
        ]
        source = "r WHERE rule IS NULL"
        for step in mixing:
            parts.append(f"{step.name} AS (SELECT\n{step.listed()}\nFROM {source} {fence})")
            source = step.name
        source = "r LEFT JOIN sums ON 1 = 1" if mixing else "r"
        return "WITH " + ",\n".join(parts) + f"\nSELECT\n{last}\nFROM {source}"

    def _read(self, place: int, alias: str) -> str:
        """Write the SQL that reads a tested column."""
        model, (name, values) = self.model, self._tree.attributes[place]
        x, reading = alias + self.dialect.identifier(name), model.table_format
        if values is None:
            return dialects.read_number(self.dialect, x, name, model.column_format(place), reading)
        return self._names[place].cell(x, self._named[place], reading, model.takes_others(place))

    def _rule(self) -> str:
        lines = [
            f"    WHEN {' AND '.join(self.test(*one) for one in bounds.items()) or '1 = 1'} "
            f"THEN {self.model.rules[leaf]}"
            for leaf in self.leaves
            for bounds in [self._regions[leaf].bounds()]
        ]
        return "\n".join(["CASE", *lines, "  END"])

    def test(self, place: int, bounds: Bounds) -> str:
        """Write a test on one column. It is null for an unknown cell, unless that passes."""
        dialect, tests = self.dialect, []
        cell = "c." * (dialect.name == "mysql") + dialect.identifier(self._cells[place])
        if self.in_lambdas:  # c.name could mean a column of the user's table c
            cell = f"c[{dialect.literal(self._cells[place])}]"
        if bounds.among == frozenset():
            return f"{cell} IS NULL" if bounds.takes_unknown else "1 = 0"
        for sign, at in ((">", bounds.above), ("<=", bounds.at_most)):
            if at is not None:  # databases have no literal for an infinity in common
                sign = {">": ">=", "<=": "<"}[sign] if at == -math.inf else sign
                threshold = dialects.threshold_literal(dialect, at, self.model.column_format(place))
                tests.append(f"{cell} {sign} {threshold}")
        if named := bounds.among or bounds.excluded:
            is_in = dialect.is_in(cell, self._names[place].keys(named))
            tests.append(is_in if bounds.among else f"NOT {is_in}")
        test = " AND ".join(tests) or f"{cell} IS NOT NULL"
        return f"({test} OR {cell} IS NULL)" if bounds.takes_unknown else test

    def _lookup(self, by_node: list[str], otherwise: str | None) -> str:
        """Write a CASE that maps the row's rule to its leaf's entry in `by_node`."""
        cases = [f"WHEN {self.model.rules[leaf]} THEN {by_node[leaf]}" for leaf in self.leaves]
        cases += [f"ELSE {otherwise}"] if otherwise else []
        return _wrap([f"CASE {self._found_rule}", *cases, "END"])


class _Mixture:
    """Writes the answer for a row that meets an unknown value, and so takes every branch.

    Each branch gets a part of the row, by its training weight. `steps` maps the SQL of each
    intermediate column to its name: the part that takes a branch, the part that reaches a leaf
    divided by that leaf's weight, and sums over the leaves by those parts.
    """

    def __init__(self, writer: _Writer) -> None:
        self._writer, self._model, self._dialect = writer, writer.model, writer.dialect
        self.steps: dict[str, dict[str, str]] = {"branches": {}, "weights": {}, "sums": {}}
        self._taken = {name.lower() for name in writer.model.table_format.get("order", ())}
        self._paths_in = cache(self._paths)

    def value(self, column: str, classes: list[str]) -> str:
        model, values = self._model, self._model.values
        if column == "risk":
            return self._mean(values.by_class, values.risks)
        if column == "probability":
            classes = [self._mean(values.by_class, own) for own in _shares(values.by_class).T]
        if model.cutoff is not None:
            flagged, other = classes[values.positive or 0], classes[1 - (values.positive or 0)]
            test = f"{self.value('risk', classes)} > {dialects.number_literal(model.cutoff - TIE)}"
            return f"CASE WHEN {test} THEN {flagged} ELSE {other} END"
        means = (self._mean(model.tree, own) for own in _shares(model.tree).T)
        leads = [f"{mean}-{code * TIE:.3g}" if code else mean for code, mean in enumerate(means)]
        cases = " ".join(map("WHEN {} THEN {}".format, leads, classes))
        most = "MAX" if self._dialect.name == "sqlite" else "GREATEST"
        return f"CASE {most}({', '.join(leads)}) {cases} END"

    def _named(self, step: str, sql: str) -> str:
        """Add a column to a step, unless it has that SQL already, and return its name."""
        count = len(self.steps[step])
        name = _unused_name(f"{step[0]}{count}", self._taken, True)
        if self._writer.in_lambdas:
            name = f"{'s[2]' if step == 'sums' else step[0]}[{count + 1}]"
        return self.steps[step].setdefault(sql, name)

    def _mean(self, tree: Portable, by_node: Array) -> str:
        """Write the mean of `by_node` over the leaves, weighted by the row's part in each."""
        paths, terms = self._paths_in(tree), []
        # A share times its leaf's weight is mostly a whole number, which is shorter.
        weights = np.asarray(tree.class_weights).astype(np.float32).sum(axis=1, dtype=np.float64)
        for leaf in (leaf for leaf in self._writer.leaves if by_node[leaf]):
            weight = weights[leaf] or 1
            part = self._named("weights", f"{'*'.join(paths[leaf])}/{_double(weight)}")
            factor = f"{by_node[leaf] * weight:.9g}".removeprefix("0")
            # MySQL would turn a decimal into a double again for every row.
            is_decimal = self._dialect.name == "mysql" and "." in factor and "e" not in factor
            terms.append(f"{factor}{'e0' * is_decimal}*{part}")
        while len(terms) > _MOST_TERMS:
            starts = range(0, len(terms), _MOST_TERMS)
            terms = [f"({'+'.join(terms[at : at + _MOST_TERMS])})" for at in starts]
        return self._named("sums", "+".join(terms) or "0")

    def _paths(self, tree: Portable) -> dict[int, list[str]]:
        """Map each node to the factors whose product is the part of a row that reaches it."""
        paths: dict[int, list[str]] = {0: []}
        for node, test in enumerate(tree.tests):  # parents come before their children
            if not (test and node in paths):
                continue
            parts, below = tree.fractions(node), tree.children[node]
            lost = frozenset(code for code, child in enumerate(below) if child < 0)
            branches = test.bounds(tree.attributes[test.attribute].values)
            for child, bounds in zip(below, branches, strict=True):
                if len(parts) == len(below) == 2 and child == below[1]:
                    paths[child] = [*paths[node], f"(1-{paths[below[0]][-1]})"]
                elif child >= 0:
                    asked = self._writer.test(test.attribute, bounds)
                    if lost:
                        has_branch = self._writer.test(test.attribute, Bounds(excluded=lost))
                        asked = f"CASE WHEN {has_branch} THEN {asked} END"
                    part = parts[child] / (sum(parts.values()) or 1) if test.unknown is None else 0
                    sql = self._dialect.part.format(test=asked, part=_double(part))
                    paths[child] = [*paths[node], self._named("branches", sql)]
        return paths


def _unused_name(name: str, taken: set[str], is_folded: bool) -> str:
    """Put `alstab_` before a name until it is not taken."""
    while (name.lower() if is_folded else name) in taken:
        name = f"alstab_{name}"
    return name


def _shares(tree: Portable) -> Array:
    return leaf_probabilities(np.asarray(tree.class_weights).astype(np.float32), tree.predicted)


def _double(number: float) -> str:
    """Write a number with an exponent, since otherwise it would be a decimal of limited digits."""
    return text if "e" in (text := f"{number:.12g}") else f"{text}e0"


def _lines(columns: Iterable[str]) -> str:
    return ",\n".join(f"  {sql}" for sql in columns)


def _wrap(words: Iterable[str]) -> str:
    """Join words into indented lines of limited width."""
    lines = ["  "]
    for word in words:
        lines += ["  "] * (len(lines[-1]) > 2 and len(lines[-1]) + len(word) > _WIDTH)
        lines[-1] += f"{word} "
    return "\n".join(map(str.rstrip, lines))
