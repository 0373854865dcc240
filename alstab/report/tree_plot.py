"""Figures of one tree, shaded by recurrence or risk, and of two trees' shared regions."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from alstab.errors import AlstabError
from alstab.queries import rules
from alstab.queries.labels import outcome_text
from alstab.report import canvas
from alstab.report.canvas import INK, MUTED, NORMAL, SMALL, DrawingSheet, text_height, text_width
from alstab.report.show import DiffResult
from alstab.storage.sql import Record
from alstab.text import counted, percent_text

# All lengths are in inches.
_PADDING = 0.05
_GAP = 0.11
_INDENT = 0.16
_LONGEST_IN_BOX = 1.0
_LONGEST_INDENTED = 2.6

# The left and right edge of a subtree at each depth, in inches from its root.
_Contour = list[tuple[float, float]]

_MOST_NODES = 600
MOST_REPORTED_NODES = 60  # of a larger tree, the report draws only the top

_PAGE_WIDTH = 10.0
_DEEPEST_TOP_DOWN = 8
_LEAST_WIDTH = 3.1
_GUTTER = 0.5
_SHARED = "#a6cee3"
_SCALE_STEPS = (0, 0.25, 0.5, 0.75, 1)
_SWATCH = 0.42


@canvas.house_style()
def tree_figure(
    tree: Record, nodes: list[Record], epsilon: float, depth: int | None = None
) -> Figure:
    """Draw a tree down to `depth`, with its leaves shaded by their risk or else their recurrence.

    `tree` is a row of the view `trees` or `models`, and `nodes` are its rows of `show`.
    """
    runs = nodes[-1]["runs"]
    has_other_runs = runs > 1
    highest = max((node.get("risk") or 0 for node in nodes), default=0)

    def style_of(node: Record) -> LeafStyle:
        name, remarks = rules.leaf_title(node), rules.leaf_remarks(node)
        if not has_other_runs:
            return LeafStyle(name, remarks)
        shade = _shade(node["risk"] / highest, "Reds") if highest else _shade(node["recurrence"])
        return LeafStyle(name, [*remarks, f"recurs {percent_text(node['recurrence'])}"], *shade)

    sheet = DrawingSheet()
    [layout] = _lay_out([_truncate(nodes, depth, style_of)])
    bottom = _draw_with_title(sheet, tree, layout, 0) + 0.2
    rows = "the rows that it learnt from" if "model" in tree else "its evaluation rows"
    tested = "held-out rows" if "model" in tree else "those"
    caption = f"A leaf gives its class, {rows}, and how often it is right on {tested}."
    if highest:
        caption = f"A leaf gives its risk of {outcome_text(tree)}, and {rows}."
    if has_other_runs:
        _draw_scale(sheet, bottom, highest)
        bottom += 0.25
        same = f"the same rule, with {rules.tolerance_text(epsilon)}."
        if "model" in tree:
            caption += f" Recurs is how often another sample of this size should give {same}"
        else:
            caption += f" Recurs is the share of the {runs:,} runs, with this one, that have {same}"
    sheet.caption(0, bottom, caption, max(layout.width, 4.0))
    return sheet.finish()


@canvas.house_style()
def diff_figure(compared: DiffResult, depth: int | None = None) -> Figure:
    """Draw two trees side by side, as in the paper's Fig. 1."""
    regions, nodes = compared.regions.records, compared.nodes
    places = {node["region_id"]: node["node"] for node in nodes[0]}
    pairs = [row for row in regions if row["held_by"] == "both"]
    pairs.sort(key=lambda pair: places[pair["region_a"]])

    def style_of(side: str, node: Record) -> LeafStyle:
        name, remarks = rules.leaf_title(node), rules.leaf_remarks(node)
        if tags := [f"#{n}" for n, pair in enumerate(pairs, 1) if pair[side] == node["region_id"]]:
            return LeafStyle(name, [*remarks, " ".join(tags)], _SHARED)
        return LeafStyle(name, remarks)

    sheet, left, bottom = DrawingSheet(), 0.0, 0.0
    sides = zip(nodes, ("region_a", "region_b"), strict=True)
    layouts = _lay_out([_truncate(own, depth, partial(style_of, side)) for own, side in sides])
    for tree, layout in zip(compared.trees, layouts, strict=True):
        bottom = max(bottom, _draw_with_title(sheet, tree, layout, left))
        left += max(layout.width, _LEAST_WIDTH) + _GUTTER
    sheet.caption(0, bottom + 0.2, _diff_caption(regions[0], len(pairs)), left - _GUTTER)
    return sheet.finish()


def deepest_fit(nodes: list[Record], most: int = MOST_REPORTED_NODES) -> int:
    """The greatest depth down to which a tree has at most `most` nodes."""
    depths = sorted(node["depth"] for node in nodes)
    return int(depths[most] - 1 if len(depths) > most else depths[-1])


class LeafStyle(NamedTuple):
    """The text and colours of a leaf's box. `remarks` follow its name in small print."""

    name: str
    remarks: Sequence[str]
    fill: str = "white"
    ink: str = INK

    def draw_box(self, sheet: DrawingSheet, *rectangle: float) -> None:
        sheet.box(*rectangle, facecolor=self.fill, edgecolor=MUTED, linewidth=0.5, label="leaf")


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
                sheet.text(x, (end + y) / 2, self._branches[key], SMALL, ha="center")
            name, leaf = self._names[key], self._leaves.get(key)
            below = y + _PADDING / 2 + text_height(name)
            ink = leaf.ink if leaf else INK
            sheet.text(x, below - text_height(name) / 2, name, ha="center", color=ink)
            if leaf:
                leaf.draw_box(sheet, x - width / 2, y, width, height)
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
        self._tests = [canvas.wrap_text(test, SMALL, _LONGEST_INDENTED) for test in tests]
        self._ends = [
            node["depth"] * _INDENT + text_width(test, SMALL)
            for node, test in zip(self._nodes, self._tests, strict=True)
        ]
        self._names = {key: canvas.wrap_text(leaf.name, SMALL, 1.6) for key, leaf in leaves.items()}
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
            height = max(text_height(one, SMALL) for one in (test, self._names.get(key, ""))) + 0.04
            middle = y + height / 2
            if node["depth"]:
                stem = x - _INDENT + 0.04
                ys = [starts[node["parent"]], middle, middle]
                sheet.line([stem, stem, x - 0.03], ys, color=MUTED, linewidth=0.6)
                starts[node["parent"]] = middle
            sheet.text(x, middle, test, SMALL)
            if leaf := self._leaves.get(key):
                sheet.line([left + end + 0.06, column], [middle] * 2, color=canvas.FAINT)
                leaf.draw_box(sheet, column, y, sum(self._columns), height)
                sheet.text(column + _PADDING, middle, self._names[key], SMALL, color=leaf.ink)
                for place, remark in enumerate(leaf.remarks):
                    edge = column + sum(self._columns[: place + 2]) - _PADDING
                    sheet.text(edge, middle, remark, SMALL, ha="right", color=leaf.ink)
            y = starts[key] = y + height
        return y


_TreeLayout = TopDownLayout | IndentedLayout


def _branch_text(node: Record) -> str:
    # Only the leading operator is typeset, since the rest is the user's text.
    return re.sub("^<=", "≤", node["branch"])


def _wrap_for_box(text: str, size: float) -> str:
    return canvas.wrap_text(text, size, _LONGEST_IN_BOX, longest_word=2 * _LONGEST_IN_BOX)


def _draw_scale(sheet: DrawingSheet, y: float, highest_risk: float) -> None:
    """Draw the key to the shades, which show risk if there is any, and otherwise recurrence."""
    colours, label = ("Reds", "risk") if highest_risk else ("Blues", "how often it recurs")
    for index, step in enumerate(_SCALE_STEPS):
        fill, ink = _shade(step, colours)
        sheet.box(index * _SWATCH, y, _SWATCH, 0.17, facecolor=fill)
        value = f"{step * (highest_risk or 1):.0%}"
        sheet.text((index + 0.5) * _SWATCH, y + 0.085, value, SMALL, ha="center", color=ink)
    sheet.text(len(_SCALE_STEPS) * _SWATCH + 0.06, y + 0.085, label, SMALL)


def _shade(share: float, colours: str = "Blues") -> tuple[str, str]:
    """A fill colour that darkens with the share, and a text colour that shows on it."""
    return to_hex(colormaps[colours](0.9 * share)), "white" if share > 0.7 else INK


def _truncate(
    nodes: list[Record], depth: int | None, style_of: Callable[[Record], LeafStyle]
) -> tuple[list[Record], dict[int, LeafStyle]]:
    """The nodes down to `depth`, and the style of each that is a leaf or hides a subtree."""
    kept: list[Record] = []
    hidden: dict[int, int] = {}
    for node in nodes:
        if depth is None or node["depth"] <= depth:
            kept.append(node)
        elif node["attribute"] is None:
            hidden[kept[-1]["node"]] = hidden.get(kept[-1]["node"], 0) + 1
    if len(kept) > _MOST_NODES:
        deepest = deepest_fit(nodes, _MOST_NODES)
        cure = f"Draw its top with --depth {deepest}, or print" if deepest else "Print"
        raise AlstabError(
            f"The tree has {len(kept):,} nodes to draw, and a figure holds {_MOST_NODES}. {cure} "
            "it whole with `alstab show`."
        )
    leaves = {node["node"]: style_of(node) for node in kept if node["attribute"] is None}
    for key, count in hidden.items():
        leaves[key] = LeafStyle("…", [counted(count, "leaf", "leaves")], "#eef0f3", MUTED)
    return kept, leaves


def _lay_out(trees: list[tuple[list[Record], dict[int, LeafStyle]]]) -> Sequence[_TreeLayout]:
    """Lay out all the trees from the top down if they fit a page so, and otherwise indented."""
    top_down = [TopDownLayout(*tree) for tree in trees]
    is_shallow = all(node["depth"] <= _DEEPEST_TOP_DOWN for nodes, _ in trees for node in nodes)
    if is_shallow and sum(layout.width for layout in top_down) <= _PAGE_WIDTH:
        return top_down
    return [IndentedLayout(*tree) for tree in trees]


def _draw_with_title(sheet: DrawingSheet, tree: Record, layout: _TreeLayout, left: float) -> float:
    room = max(layout.width, _LEAST_WIDTH)
    sheet.title(left, -0.04, rules.tree_title(tree), room, va="bottom")
    facts = rules.tree_size_text(tree)
    if "model" not in tree:
        run = tree["label"] or f"run {tree['run']}"
        facts = f"Tree {tree['tree_id']}: {run}, iteration {tree['iteration']}; {facts}"
    top = sheet.caption(left, 0, facts, room) + 0.12
    return layout.draw(sheet, left + (room - layout.width) / 2, top)


def _diff_caption(first: Record, shared: int) -> str:
    tolerance = rules.tolerance_text(first["epsilon"])
    caption = f"The trees share no region, with {tolerance}."
    if shared:
        caption = f"Shaded: {counted(shared, 'region')} that the trees share, with {tolerance}."
        caption += " Equal numbers mark a pair."
    if first["compared"]:
        rows = counted(first["compared"], "row")
        caption += f" Region stability {first['region_stability']:.3f} on {rows}."
    if first["left_out"]:
        caption += f" Left out of that, for unknown values: {first['left_out']:,}."
    return f"{caption} Agreement {first['agreement']:.3f}."
