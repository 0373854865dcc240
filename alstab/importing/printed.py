"""Reads the text that R's rpart and Weka's J48 print of a tree.

Neither program quotes a name, so a line is cut where the parts are names that the dataset has.
"""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.data.table import shorten
from alstab.data.values import UNKNOWN_SPELLINGS
from alstab.errors import AlstabError
from alstab.trees.conditions import EachValue, NodeTest, Threshold, set_test
from alstab.trees.names import Names
from alstab.trees.portable import Portable

_NUMBER = r"-?\d{1,400}(?:\.\d{1,400})?(?:[eE][-+]?\d{1,3})?"
_KNITR = re.compile(r"^#[#>] ?", re.MULTILINE)
_RPART_ROOT = re.compile(r"\s*1\) root ")
_RPART_NODE = re.compile(r"\s*([1-9]\d{0,9})\) (.*) \(([-+.\de ]+)\)\s*(\*?)\s*")
_RPART_COUNTS = re.compile(rf" (?=(\d{{1,9}})( +{_NUMBER} ))")
_RPART_OPERATOR = re.compile("< ?|>= ?|=")
_RPART_DIGITS, _ALL_DIGITS = 7, 16

_J48_TITLE = re.compile(r"\s*J48 (?:un)?pruned tree")
_J48_INDENT = re.compile(r"^(?:\|\s+)*")
_J48_LEAF = re.compile(rf"(.*) \(({_NUMBER})(?:/({_NUMBER}))?\)")
_J48_OPERATOR = re.compile(" (?:<=|>|!=|=) ")
_J48_FOOTER = re.compile(r"\s*Number of Leaves\s*:\s*(\d{1,9})")
_J48_ROUNDING = 5e-7  # most of its versions print six decimals

_MOST_READINGS = 16
_MOST_IN_DOUBT = 0.01  # of the rows
_CUT_OFF = "The file may be cut off. Save the whole printed tree again."


class PrintedTree(NamedTuple):
    """A tree, and the rows of the dataset for which its text does not settle the answer."""

    tree: Portable
    predicted: Array  # (rows,): indexes into `tree.classes`
    is_near_threshold: Array  # (rows,)
    needs_unprinted: Array  # (rows,): the program would use surrogates, or a leaf's other classes


@dataclass(eq=False)
class _Node:
    """One line: the condition that leads to a node, and the node's class and training rows."""

    line: int
    column: int = -1
    operator: str = ""
    operand: str = ""
    class_code: int | None = None  # J48 gives one only at a leaf
    rows: float = 0
    errors: float = 0
    is_leaf: bool = False
    children: list["_Node"] = field(default_factory=list)
    # The first branch of a test holds these two.
    rounding: float = 0  # how far off the printed threshold may be
    unlisted: Sequence[int] = ()  # the values that no branch names


_Split = tuple[NodeTest, Sequence[_Node | None]]  # a test, and its branches in the test's order


def read_printed(text: str, source: str, names: Names, cells: Array) -> PrintedTree:
    """Read a printed tree on the columns of `names`. `cells` are all the dataset's rows."""
    lines = _KNITR.sub("", text).replace("\xa0", " ").split("\n")
    is_rpart = any(_RPART_ROOT.match(line) or "node), split" in line for line in lines)
    return (_Rpart if is_rpart else _J48)(lines, source, names, cells).read()


class _LineError(AlstabError):
    """An error that already names its file and line."""


class _Reader(ABC):
    """What the two programs share: lines become nodes, and each node's branches one test."""

    def __init__(self, lines: list[str], source: str, names: Names, cells: Array) -> None:
        self._lines, self._source, self._names, self._cells = lines, source, names, cells
        self._sorted_levels = cache(lambda place: np.sort(self._levels(place)))

    def read(self) -> PrintedTree:
        nodes = [self._parse()]
        tests, children = list[NodeTest | None](), list[list[int]]()
        for node in nodes:  # grows as it is read: breadth first
            with self._at(node.children[0].line if node.children else node.line):
                test, below = (None, []) if node.is_leaf else self._checked_test(node)
            places = iter(range(len(nodes), len(nodes) + len(below)))
            tests.append(test)
            children.append([next(places) if child else -1 for child in below])
            nodes += filter(None, below)
        predicted = np.array([node.class_code or 0 for node in nodes])
        tree = Portable(self._names.attributes, self._names.classes, 0, children, tests, predicted)
        rows, errors = np.array([(one.rows, min(one.errors, one.rows)) for one in nodes]).T
        return self._finish(tree.with_leaf_weights(rows, errors), nodes)

    @abstractmethod
    def _parse(self) -> _Node:
        """Read the lines, and return the root."""

    @abstractmethod
    def _test(self, branches: list[_Node]) -> _Split:
        """Return the test that has these branches."""

    @abstractmethod
    def _finish(self, tree: Portable, nodes: list[_Node]) -> PrintedTree:
        """Predict the rows as the program would."""

    @contextmanager
    def _at(self, line: int) -> Iterator[None]:
        try:
            yield
        except _LineError:
            raise
        except AlstabError as error:
            raise self._error(line, str(error)) from None

    def _error(self, line: int, message: str) -> AlstabError:
        return _LineError(f"{self._source}, line {line}: {message}")

    def _condition(self, node: _Node, text: str, operators: re.Pattern[str]) -> None:
        """Cut a condition at the last operator that follows a column's name."""
        found = list(operators.finditer(text))
        if not found:
            raise AlstabError(f"{shorten(text)!r} is no test. {_CUT_OFF}")
        named = [one for one in found if self._names.find_column(text[: one.start()]) is not None]
        sign = named[-1] if named else found[0]
        node.column = self._names.column(text[: sign.start()])
        node.operator, node.operand = sign[0].strip(), text[sign.end() :]

    def _checked_test(self, node: _Node) -> _Split:
        if len(node.children) < 2:
            raise AlstabError(f"This test lacks a branch. {_CUT_OFF}")
        name, values = self._names.attributes[place := node.children[0].column]
        if any(child.column != place for child in node.children):
            raise AlstabError("The branches of this test name different columns.")
        if values is None and node.children[0].operator in ("=", "!="):
            raise AlstabError(
                f"The tree takes {name!r} for nominal, and the dataset has it as numbers. Add the "
                "dataset with --nominal, or grow the tree on numbers."
            )
        return self._test(node.children)

    def _figure(self, branches: list[_Node], operators: set[str]) -> Decimal:
        """Return the threshold of a numeric test's two branches."""
        figure = branches[0].operand
        is_pair = len(branches) == 2 and {one.operator for one in branches} == operators
        if not (is_pair and branches[1].operand == figure and re.fullmatch(_NUMBER, figure)):
            raise AlstabError("The branches of this test are not the two sides of one threshold.")
        return Decimal(figure)

    def _levels(self, place: int) -> Array:
        """Return the distinct numbers in a column. A logical column's are 0 and 1."""
        name, values = self._names.attributes[place]
        if values is None:
            column = self._cells[:, place]
            return np.unique(column[np.isfinite(column)])
        try:
            return np.array([{"False": 0, "True": 1}.get(one, one) for one in values], np.float64)
        except ValueError:
            raise AlstabError(
                f"The tree takes {name!r} for numbers, and the dataset has it as nominal. Grow the "
                "tree on the same values."
            ) from None

    def _at_most(self, threshold: float, low: _Node, high: _Node) -> _Split:
        if self._names.attributes[low.column].values is None:
            return Threshold(low.column, threshold), [low, high]
        return self._among(set(np.flatnonzero(self._levels(low.column) <= threshold)), low, high)

    def _among(
        self, codes: set[int], first: _Node, second: _Node, takes_unknown: _Node | None = None
    ) -> _Split:
        """Return the test that sends `codes` to `first`. It names the smaller of the two sets."""
        everyone = set(range(len(self._names.attributes[first.column].values or ())))
        sides = [(set(map(int, codes)), first), (everyone - codes, second)]
        sides.sort(key=lambda side: (not side[0], len(side[0]), min(side[0], default=0)))
        branches = [node for _, node in sides]
        unknown = None if takes_unknown is None else int(takes_unknown is branches[1])
        return set_test(first.column, sides[0][0], unknown), branches

    def _route(self, tree: Portable, nodes: list[_Node], *, can_spread: bool) -> PrintedTree:
        """Send the rows down the tree, and mark those whose way the text does not settle.

        `can_spread` says that the text has all that is needed to predict a row with no branch.
        """
        stops = np.zeros(len(self._cells), dtype=np.intp)
        is_near, is_blurred, is_guess = np.zeros((3, len(self._cells)), dtype=bool)
        for index, rows in tree.visits(self._cells):
            stops[rows] = index
            if not nodes[index].children:
                continue
            branch = nodes[index].children[0]
            values = self._cells[rows, branch.column]
            if branch.unlisted:
                is_guess[rows] |= np.isin(values, branch.unlisted)
            if branch.rounding:
                is_inside = np.abs(values - float(branch.operand)) <= branch.rounding
                is_near[rows[is_inside]] = True
                is_blurred[rows[is_inside]] |= len(np.unique(values[is_inside])) > 1
                if is_blurred.mean() > _MOST_IN_DOUBT:
                    raise self._error(
                        branch.line,
                        f"The threshold {branch.operand} is too rounded to tell where "
                        f"{is_blurred.sum():,} rows go. In R, use print(fit, digits = 17). For "
                        "Weka, grow the tree on larger numbers.",
                    )
        is_guess[tree.unrouted_rows(stops)] = not can_spread
        return PrintedTree(tree, tree.predict(self._cells, stops), is_near, is_guess)


class _Rpart(_Reader):
    """Reads `print(fit)`. Node n has the children 2n and 2n + 1, and `*` marks a leaf."""

    def _parse(self) -> _Node:
        nodes: dict[int, _Node] = {}
        shares: list[str] = []
        for number, line in enumerate(self._lines, 1):
            with self._at(number):
                if "node), split" in line and "loss, yval" not in line:
                    raise AlstabError(
                        "This is not one of rpart's classification trees. Grow it with method = "
                        '"class", or make the target a factor.'
                    )
                if not re.match(r"\s*\d+\)", line):
                    continue
                if not (found := _RPART_NODE.fullmatch(line)):
                    raise AlstabError(f"This is no node of a classification tree. {_CUT_OFF}")
                if (place := int(found[1])) in nodes:
                    raise AlstabError("A second tree starts here. Give each tree its own file.")
                nodes[place] = node = self._node(number, found[2], is_root=place == 1)
                node.is_leaf, shares = bool(found[4]), found[3].split()
                if place != 1:
                    if not (parent := nodes.get(place // 2)) or parent.is_leaf:
                        raise AlstabError(f"The node {place} has no test above it. {_CUT_OFF}")
                    parent.children.append(node)
        if not nodes:
            raise self._error(len(self._lines), f"No node follows. {_CUT_OFF}")
        # Of up to four classes, the shares show the `digits` that the tree was printed with.
        decimals = len(shares[0].partition(".")[2]) if 0 < len(shares) < 5 else _RPART_DIGITS
        figures = (one.operand for one in nodes.values() if one.operator in ("<", ">="))
        longest = max((len(re.sub(r"^[-0.]+|\.|[eE].*", "", one)) for one in figures), default=0)
        shown = decimals if decimals >= _ALL_DIGITS else min(decimals, _RPART_DIGITS)
        self._digits = max(longest, shown, 1)
        return nodes[1]

    def _node(self, line: int, text: str, *, is_root: bool) -> _Node:
        """Read `split n loss yval`, of which the first and the last may hold spaces and numbers."""
        cuts = [(one, text[one.end(2) :]) for one in _RPART_COUNTS.finditer(text)]
        if not cuts:
            raise AlstabError(f"This is no node of a classification tree. {_CUT_OFF}")
        known = [one for one in cuts if self._names.find_class(one[1]) is not None]
        counts, label = (known or cuts)[-1]
        node = _Node(line, class_code=self._names.class_code(label), rows=int(counts[1]))
        if not is_root:
            self._condition(node, text[: counts.start()], _RPART_OPERATOR)
        return node

    def _test(self, branches: list[_Node]) -> _Split:
        if all(one.operator == "=" for one in branches):
            return self._set_test(*branches)
        figure = self._figure(branches, {"<", ">="})
        low, high = sorted(branches, key=lambda one: one.operator)
        threshold, levels = float(figure), self._sorted_levels(low.column)
        rounding = 5 * 10.0 ** min(figure.adjusted() - self._digits, 300) if figure else 0.0
        # Half way between whole numbers is exact, in print and in arithmetic.
        if self._digits >= _ALL_DIGITS or (rounding < 0.1 and (levels == levels.round()).all()):
            rounding = 0.0
        place = int(levels.searchsorted(threshold))
        is_a_value = place < len(levels) and levels[place] == threshold
        if is_a_value and not (rounding and _midpoint_is_above(levels, place)):
            # rpart sends that value to `>=`, and our `<=` must not take it.
            below = levels[place - 1] if place else threshold - 1
            threshold = float((Decimal(repr(float(below))) + figure) / 2)
            threshold = min(threshold, math.nextafter(float(figure), -math.inf))
        test = self._at_most(threshold, low, high)
        branches[0].rounding = rounding * isinstance(test[0], Threshold)
        return test

    def _set_test(self, first: _Node, second: _Node) -> _Split:
        readings = product(self._readings(first), self._readings(second))
        found = [(a, b) for a, b in readings if len({*a, *b}) == len(a) + len(b)]
        name, values = self._names.attributes[first.column]
        if len({(frozenset(a), frozenset(b)) for a, b in found}) != 1:
            raise AlstabError(
                f"The values of {name!r} in this test cannot be told apart. Rename those that "
                "hold commas, or that differ only by spaces."
            )
        left, right = map(set, found[0])
        unlisted = set(range(len(values or ()))) - left - right
        first.unlisted = list(unlisted)
        takes_unknown = first if -1 in left else second if -1 in right else None
        codes = (left - {-1}) | (unlisted if first.rows > second.rows else set())
        return self._among(codes, first, second, takes_unknown)

    def _readings(self, branch: _Node) -> list[list[int]]:
        """List the ways to cut a list of values at its commas. An unknown value has the code -1."""
        place, parts = branch.column, branch.operand.split(",")
        widest = 1 + max(one.count(",") for one in self._names.attributes[place].values or [""])
        # The readings of the first n parts, each as its last code and the place of the rest.
        upto: list[list[tuple[int, int, int]]] = [[(0, 0, 0)]]
        for end in range(1, len(parts) + 1):
            ways = []
            for start in range(max(end - widest, 0), end):
                text = ",".join(parts[start:end])
                code = self._names.find_value(place, text)
                if code is not None or text.strip() in UNKNOWN_SPELLINGS or not text.strip():
                    code = -1 if code is None else code
                    ways += [(code, start, way) for way in range(len(upto[start]))]
            upto.append(ways[:_MOST_READINGS])
        if not upto[-1]:
            with self._at(branch.line):
                stuck = max(end for end, ways in enumerate(upto) if ways)
                self._names.value_code(place, parts[stuck])
        readings = []
        for code, start, way in upto[-1]:
            readings.append([code])
            while start:
                code, start, way = upto[start][way]
                readings[-1].append(code)
        return readings

    def _finish(self, tree: Portable, nodes: list[_Node]) -> PrintedTree:
        # With no surrogate, rpart sends a row the way that most training rows went.
        fallbacks = np.zeros(len(nodes), dtype=bool)
        for node, below in zip(nodes, tree.children, strict=True):
            sizes = [(nodes[one].rows, nodes[one].class_code == node.class_code) for one in below]
            if below:
                fallbacks[below[sizes[1] > sizes[0]]] = True
        routed = self._route(replace(tree, fallbacks=fallbacks), nodes, can_spread=False)
        return routed._replace(tree=replace(tree, labelled=int(nodes[0].rows)))


def _midpoint_is_above(levels: Array, place: int) -> bool:
    """Tell whether rpart's midpoint, though printed as this level, lies just above it.

    (0.2 + 0.4) / 2 is above 0.3 in floating point. The nearest such pair is the likeliest.
    """
    level, lower = levels[place], levels[:place][::-1]
    mirrored = levels.searchsorted(2 * level - lower - abs(level) * 1e-12)
    upper = levels.take(mirrored, mode="clip")
    midpoints = (lower + upper) / 2
    found = midpoints[np.isclose(midpoints, level, rtol=1e-12, atol=0)]
    return bool(len(found) and found[0] > level)


class _J48(_Reader):
    """Reads the tree in Weka's output, or the tree alone. A line is a branch, indented by bars."""

    def _parse(self) -> _Node:
        root, path, leaves = _Node(1), list[_Node](), 0
        lines = self._tree_lines()
        texts = [_J48_INDENT.sub("", line) for _, line in lines]
        depths = [line.removesuffix(texts[at]).count("|") for at, (_, line) in enumerate(lines)]
        for at, (depth, following) in enumerate(pairwise([*depths, 0])):
            with self._at(number := lines[at][0]):
                node = self._node(number, texts[at], is_leaf=following <= depth)
                leaves += node.is_leaf
                if node.column < 0 and not path:
                    root, path = node, [node]
                    continue
                path = path or [root]
                if depth >= len(path) or path[depth].is_leaf or node.column < 0:
                    raise AlstabError("This branch has no test above it.")
                path[depth].children.append(node)
                path[depth + 1 :] = [node]
        self._is_whole = False
        for number, line in enumerate(self._lines, 1):
            if footer := _J48_FOOTER.match(line):
                self._is_whole = True
                if int(footer[1]) != leaves:
                    problem = f"The tree has {leaves:,} leaves, and not {footer[1]}."
                    raise self._error(number, f"{problem} {_CUT_OFF}")
        return root

    def _tree_lines(self) -> list[tuple[int, str]]:
        """Return the numbered lines from the title, if there is one, to the count of leaves."""
        lines = [(n, line.strip()) for n, line in enumerate(self._lines, 1) if line.strip(" \t-")]
        titles = [n for n, line in lines if _J48_TITLE.match(line)]
        footers = [n for n, line in lines if _J48_FOOTER.match(line)]
        for number in (*titles[1:], *footers[1:]):
            raise self._error(number, "A second tree is here. Give each tree its own file.")
        title, footer = min(titles, default=0), min(footers, default=math.inf)
        lines = [(n, line) for n, line in lines if title < n < footer]
        if title and not lines:
            raise self._error(title, f"No tree follows. {_CUT_OFF}")
        number, first = lines[0] if lines else (1, "")
        if not (title or _J48_OPERATOR.search(first) or first.startswith(": ")):
            raise self._error(
                number,
                "This is no classification tree that alstab reads. It takes the text of rpart's "
                "print(fit), that of Weka's J48, and JSON. A table of files goes with --manifest.",
            )
        return lines

    def _node(self, line: int, text: str, *, is_leaf: bool) -> _Node:
        node = _Node(line)
        if is_leaf:
            if not (leaf := _J48_LEAF.fullmatch(text)) or ": " not in leaf[1]:
                raise AlstabError(f"This branch has no class, and no test below it. {_CUT_OFF}")
            text = leaf[1]
            cuts = [(text[: one.start()], text[one.end() :]) for one in re.finditer(": ", text)]
            known = [one for one in cuts if self._names.find_class(one[1]) is not None]
            text, label = known[0] if known else cuts[-1]
            node.class_code, node.is_leaf = self._names.class_code(label), True
            node.rows, node.errors = (min(abs(float(one or 0)), 1e30) for one in leaf.groups()[1:])
        if text or not node.is_leaf:
            self._condition(node, text, _J48_OPERATOR)
        return node

    def _test(self, branches: list[_Node]) -> _Split:
        first, operators = branches[0], [one.operator for one in branches]
        if first.operator in ("<=", ">"):
            figure, levels = self._figure(branches, {"<=", ">"}), self._sorted_levels(first.column)
            # Its threshold is a value of the column, so that value's other digits can be found.
            threshold = float(figure)
            rounding = _J48_ROUNDING * (int(figure.as_tuple().exponent) >= -6)
            same = levels[np.abs(levels - threshold) <= rounding * 1.001]
            low, high = sorted(branches, key=lambda one: one.operator)
            test = self._at_most(float(same[-1]) if len(same) else threshold, low, high)
            first.rounding = _J48_ROUNDING * (len(same) > 1)
            return test
        by_code = {}
        for branch in branches:
            with self._at(branch.line):
                by_code[self._names.value_code(first.column, branch.operand)] = branch
        if operators == ["=", "!="] and len(by_code) == 1:
            return self._among(set(by_code), *branches)
        if set(operators) != {"="} or len(by_code) < len(branches):
            raise AlstabError("The branches of this test do not each have a value of their own.")
        count = len(self._names.attributes[first.column].values or ())
        if len(by_code) < count and not self._is_whole:
            raise AlstabError(
                "This test lacks the branch of a value, and no line gives the Number of Leaves. "
                + _CUT_OFF
            )
        return EachValue(first.column), list(map(by_code.get, range(count)))

    def _finish(self, tree: Portable, nodes: list[_Node]) -> PrintedTree:
        # Of two classes, a leaf's errors are all of the other one.
        return self._route(tree, nodes, can_spread=len(tree.classes) <= 2)
