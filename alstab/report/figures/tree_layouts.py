"""Two ways to lay out a tree in a figure: from the top down, or indented if that is too wide."""

import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from alstab.report.figures.canvas import FAINT, INK, MUTED
from alstab.report.figures.fonts import (
    NORMAL,
    SMALL,
    text_height,
    text_width,
    wrap_text,
)
from alstab.report.figures.sheet import DrawingSheet
from alstab.warehouse.rows import Record

_PADDING = 0.05
_GAP = 0.11
_INDENT = 0.16
_LONGEST_IN_BOX = 1.0
_LONGEST_INDENTED = 2.6

# The left and right edge of a subtree at each depth, in inches from its root.
_Contour = list[tuple[float, float]]


class LeafStyle(NamedTuple):
    """The text and colours of a leaf's box. `remarks` follow its name in small print."""

    name: str
    remarks: Sequence[str]
    fill: str = "white"
    ink: str = INK


def _branch_text(node: Record) -> str:
    # Only the leading operator is typeset, since the rest is the user's text.
    return re.sub("^<=", "≤", node["branch"])


def _wrap_for_box(text: str, size: float) -> str:
    return wrap_text(text, size, _LONGEST_IN_BOX, longest_word=2 * _LONGEST_IN_BOX)


def _draw_leaf_box(
    sheet: DrawingSheet, leaf: LeafStyle, x: float, y: float, width: float, height: float
) -> None:
    sheet.box(
        x, y, width, height, facecolor=leaf.fill, edgecolor=MUTED, linewidth=0.5, label="leaf"
    )


class TopDownLayout:
    """A tree with its root at the top. `nodes` are in preorder, and `leaves` are keyed by node."""

    def __init__(self, nodes: Sequence[Record], leaves: Mapping[int, LeafStyle]) -> None:
        self._nodes = {node["node"]: node for node in nodes}
        self._leaves = leaves
        self._names = {
            key: _wrap_for_box(leaves[key].name if key in leaves else node["attribute"], NORMAL)
            for key, node in self._nodes.items()
        }
        self._branches = {
            node["node"]: _wrap_for_box(_branch_text(node), SMALL) for node in nodes[1:]
        }
        self._offsets = dict.fromkeys(self._nodes, 0.0)
        contour = self._arrange()
        self._root_x = -min(left for left, _ in contour)
        self.width = self._root_x + max(right for _, right in contour)

    def _size(self, key: int) -> tuple[float, float]:
        name, remarks = self._names[key], self._leaves[key].remarks if key in self._leaves else []
        widths = [text_width(name, NORMAL), *(text_width(text, SMALL) for text in remarks)]
        height = text_height(name) + len(remarks) * text_height("", SMALL)
        return max(widths) + 2 * _PADDING, height + _PADDING

    def _arrange(self) -> _Contour:
        """Place siblings as close as their subtrees allow, and return the whole tree's contour."""
        waiting: dict[int | None, list[tuple[int, _Contour]]] = {}
        for key, node in reversed(self._nodes.items()):
            children, merged = waiting.pop(key, [])[::-1], _Contour()
            for child, contour in children:
                clashes = (a[1] + _GAP - b[0] for a, b in zip(merged, contour, strict=False))
                shift = self._offsets[child] = max(clashes, default=0)
                moved = [(left + shift, right + shift) for left, right in contour]
                merged = [((a or b)[0], (b or a)[1]) for a, b in zip_longest(merged, moved)]
            middle = self._offsets[children[-1][0]] / 2 if children else 0
            for child, _ in children:
                self._offsets[child] -= middle
            half = max(self._size(key)[0], text_width(self._branches.get(key, ""), SMALL)) / 2
            half = max(half, middle)  # the fork to its children passes beside its siblings
            below = [(left - middle, right - middle) for left, right in merged]
            waiting.setdefault(node["parent"], []).append((key, [(-half, half), *below]))
        return waiting[None][0][1]

    def draw(self, sheet: DrawingSheet, left: float, top: float) -> float:
        """Draw the tree below `top`, and return the y of its bottom."""
        label = max((text_height(text, SMALL) for text in self._branches.values()), default=0)
        tallest_test, tallest_leaf = (
            max((self._size(key)[1] for key in keys), default=0)
            for keys in (self._nodes.keys() - self._leaves, self._leaves)
        )
        pitch = max(tallest_test + 0.2, tallest_leaf + 0.06) + label
        xs, bottom = dict[int, float](), top
        for key, node in self._nodes.items():
            parent, y = node["parent"], top + node["depth"] * pitch
            x = xs[key] = xs.get(parent, left + self._root_x) + self._offsets[key]
            width, height = self._size(key)
            if parent is not None:
                start = y - pitch + self._size(parent)[1]
                fork, end = start + 0.07, y - text_height(self._branches[key], SMALL) - 0.02
                sheet.line([xs[parent], xs[parent], x, x], [start, fork, fork, end], color=MUTED)
                sheet.block(x, (end + y) / 2, self._branches[key], SMALL, ha="center")
            name, leaf = self._names[key], self._leaves.get(key)
            below = y + _PADDING / 2 + text_height(name)
            ink = leaf.ink if leaf else INK
            sheet.block(x, below - text_height(name) / 2, name, ha="center", color=ink)
            if leaf:
                _draw_leaf_box(sheet, leaf, x - width / 2, y, width, height)
                for line, remark in enumerate(leaf.remarks):
                    middle = below + (line + 0.5) * text_height("", SMALL)
                    sheet.text(x, middle, remark, SMALL, ha="center", color=ink)
            bottom = max(bottom, y + height)
        return bottom


class IndentedLayout:
    """A tree with a line for each branch, and its leaves in a column on the right."""

    def __init__(self, nodes: Sequence[Record], leaves: Mapping[int, LeafStyle]) -> None:
        attributes = {node["node"]: node["attribute"] for node in nodes}
        self._nodes, self._leaves = nodes[1:] or nodes, leaves
        tests = [
            f"{attributes[node['parent']]} {_branch_text(node)}" if node["depth"] else "always"
            for node in self._nodes
        ]
        self._tests = [wrap_text(test, SMALL, _LONGEST_INDENTED) for test in tests]
        self._ends = [
            node["depth"] * _INDENT + text_width(test, SMALL)
            for node, test in zip(self._nodes, self._tests, strict=True)
        ]
        self._names = {key: wrap_text(leaf.name, SMALL, 1.6) for key, leaf in leaves.items()}
        cells = [[self._names[key], *leaf.remarks] for key, leaf in leaves.items()]
        self._columns = [
            max(text_width(text, SMALL) for text in column) + 2 * _PADDING
            for column in zip_longest(*cells, fillvalue="")
        ]
        self.width = max(self._ends) + 0.2 + sum(self._columns)

    def draw(self, sheet: DrawingSheet, left: float, top: float) -> float:
        """Draw the tree below `top`, and return the y of its bottom."""
        column, y = left + self.width - sum(self._columns), top
        starts = {0: top}
        for node, test, end in zip(self._nodes, self._tests, self._ends, strict=True):
            key, x = node["node"], left + node["depth"] * _INDENT
            height = (
                max(text_height(test, SMALL), text_height(self._names.get(key, ""), SMALL)) + 0.04
            )
            middle = y + height / 2
            if node["depth"]:
                stem = x - _INDENT + 0.04
                ys = [starts[node["parent"]], middle, middle]
                sheet.line([stem, stem, x - 0.03], ys, color=MUTED, linewidth=0.6)
                starts[node["parent"]] = middle
            sheet.block(x, middle, test, SMALL)
            if leaf := self._leaves.get(key):
                sheet.line([left + end + 0.06, column], [middle] * 2, color=FAINT)
                _draw_leaf_box(sheet, leaf, column, y, sum(self._columns), height)
                sheet.block(column + _PADDING, middle, self._names[key], SMALL, color=leaf.ink)
                for place, remark in enumerate(leaf.remarks):
                    edge = column + sum(self._columns[: place + 2]) - _PADDING
                    sheet.text(edge, middle, remark, SMALL, ha="right", color=leaf.ink)
            y = starts[key] = y + height
        return y
