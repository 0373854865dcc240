"""Figures of one tree, shaded by recurrence or risk, and of two trees' shared regions."""

from collections.abc import Callable, Sequence

from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from alstab.errors import AlstabError
from alstab.models.findings import equation
from alstab.report.figures.canvas import INK, MUTED, house_style
from alstab.report.figures.fonts import (
    LARGE,
    SMALL,
    wrap_title,
)
from alstab.report.figures.sheet import DrawingSheet
from alstab.report.figures.tree_layouts import IndentedLayout, LeafStyle, TopDownLayout
from alstab.report.tables.tree_tables import (
    leaf_remarks,
    leaf_title,
    tolerance_text,
    tree_size_text,
    tree_title,
)
from alstab.shares import percent_text
from alstab.text import counted
from alstab.warehouse.rows import Record

_MOST_NODES = 600

_PAGE_WIDTH = 10.0
_DEEPEST_TOP_DOWN = 8
_LEAST_WIDTH = 3.1
_GUTTER = 0.5
_SHARED = "#a6cee3"
_SCALE_STEPS = (0, 0.25, 0.5, 0.75, 1)
_SWATCH = 0.42

_TreeLayout = TopDownLayout | IndentedLayout


@house_style()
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
        if not has_other_runs:
            return LeafStyle(leaf_title(node), leaf_remarks(node))
        recurs = f"recurs {percent_text(node['recurrence'])}"
        shade = _shade(node["risk"] / highest, "Reds") if highest else _shade(node["recurrence"])
        return LeafStyle(leaf_title(node), [*leaf_remarks(node), recurs], *shade)

    sheet = DrawingSheet()
    [layout] = _lay_out([_truncate(nodes, depth, style_of)])
    bottom = _draw_with_title(sheet, tree, layout, 0) + 0.2
    rows = "the rows that it learnt from" if "model" in tree else "its held-out rows"
    caption = f"A leaf gives its class, {rows}, and how often it is right on held-out rows."
    if highest:
        caption = f"A leaf gives its risk of {equation(tree)}, and {rows}."
    if has_other_runs:
        _draw_scale(sheet, bottom, highest)
        bottom += 0.25
        others = "trees on other samples" if "model" in tree else "runs, this one included,"
        caption += (
            f" It recurs in that share of the {runs:,} {others} which have the same rule, with "
            f"{tolerance_text(epsilon)}."
        )
    sheet.caption(0, bottom, caption, max(layout.width, 4.0))
    return sheet.finish()


@house_style()
def diff_figure(
    trees: Sequence[Record],
    nodes: Sequence[list[Record]],
    regions: list[Record],
    depth: int | None = None,
) -> Figure:
    """Draw two trees side by side, as in the paper's Fig. 1. `regions` are the rows of `diff`."""
    places = {node["region_id"]: node["node"] for node in nodes[0]}
    pairs = [row for row in regions if row["held_by"] == "both"]
    pairs.sort(key=lambda pair: places[pair["region_a"]])

    def styles_for(side: str) -> Callable[[Record], LeafStyle]:
        tags: dict[int, list[str]] = {}
        for number, pair in enumerate(pairs, 1):
            tags.setdefault(pair[side], []).append(f"#{number}")

        def style_of(node: Record) -> LeafStyle:
            if own := tags.get(node["region_id"]):
                return LeafStyle(leaf_title(node), [*leaf_remarks(node), " ".join(own)], _SHARED)
            return LeafStyle(leaf_title(node), leaf_remarks(node))

        return style_of

    sheet, left, bottom = DrawingSheet(), 0.0, 0.0
    sides = zip(nodes, ("region_a", "region_b"), strict=True)
    layouts = _lay_out([_truncate(own, depth, styles_for(side)) for own, side in sides])
    for tree, layout in zip(trees, layouts, strict=True):
        bottom = max(bottom, _draw_with_title(sheet, tree, layout, left))
        left += max(layout.width, _LEAST_WIDTH) + _GUTTER
    sheet.caption(0, bottom + 0.2, _diff_caption(regions[0], len(pairs)), left - _GUTTER)
    return sheet.finish()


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


def deepest_fit(nodes: list[Record], most: int) -> int:
    """The greatest depth down to which a tree has at most `most` nodes."""
    depths = sorted(node["depth"] for node in nodes)
    return int(depths[most] - 1 if len(depths) > most else depths[-1])


def _lay_out(trees: list[tuple[list[Record], dict[int, LeafStyle]]]) -> Sequence[_TreeLayout]:
    """Lay out all the trees from the top down if they fit a page so, and otherwise indented."""
    top_down = [TopDownLayout(*tree) for tree in trees]
    is_shallow = all(node["depth"] <= _DEEPEST_TOP_DOWN for nodes, _ in trees for node in nodes)
    if is_shallow and sum(layout.width for layout in top_down) <= _PAGE_WIDTH:
        return top_down
    return [IndentedLayout(*tree) for tree in trees]


def _draw_with_title(sheet: DrawingSheet, tree: Record, layout: _TreeLayout, left: float) -> float:
    room = max(layout.width, _LEAST_WIDTH)
    title = wrap_title(tree_title(tree), LARGE, room)
    sheet.text(left, -0.04, title, LARGE, fontweight="bold", va="bottom")
    facts = tree_size_text(tree)
    if "model" not in tree:
        run = tree["label"] or f"run {tree['run']}"
        facts = f"Tree {tree['tree_id']}: {run}, iteration {tree['iteration']}; {facts}"
    top = sheet.caption(left, 0, facts, room) + 0.12
    return layout.draw(sheet, left + (room - layout.width) / 2, top)


def _diff_caption(first: Record, shared: int) -> str:
    tolerance = tolerance_text(first["epsilon"])
    sentences = [f"The trees share no region, with {tolerance}."]
    if shared:
        sentences = [
            f"Shaded: {counted(shared, 'region')} that the trees share, with {tolerance}. "
            "Equal numbers mark a pair."
        ]
    if first["compared"]:
        sentences.append(
            f"Region stability {first['region_stability']:.3f} on "
            f"{counted(first['compared'], 'row')}."
        )
    if first["left_out"]:
        sentences.append(f"Left out of that, for unknown values: {first['left_out']:,}.")
    return " ".join([*sentences, f"Agreement {first['agreement']:.3f}."])
