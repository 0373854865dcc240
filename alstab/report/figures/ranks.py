"""Demšar's critical-difference diagram."""

from collections.abc import Sequence
from itertools import combinations

from matplotlib.figure import Figure

from alstab.report.figures.canvas import MUTED, house_style
from alstab.report.figures.fonts import (
    LARGE,
    NORMAL,
    SMALL,
    text_height,
    text_width,
    wrap_text,
    wrap_title,
)
from alstab.report.figures.palette import Palette
from alstab.report.figures.sheet import DrawingSheet
from alstab.report.layout import grouped
from alstab.report.names import (
    STATISTIC_KEY,
    alpha_text,
    comparison_title,
    p_phrase,
)
from alstab.text import counted
from alstab.warehouse.queries.steps import SelectedRows
from alstab.warehouse.rows import Record

_LONGEST_METHOD = 2.0
_STEM_GAP = 0.07
_FAN_HEIGHT = 0.1
_BAR_GAP = 0.1
_OVERHANG = 0.035
_NAME_INDENT = 0.54
_MOST_RANK_TICKS = 20


@house_style()
def rank_figure(rows: SelectedRows) -> Figure:
    """Draw the rows of `ranks` as a critical-difference diagram for each comparison."""
    records, palette = rows.records, Palette(rows.selection.all_rivals)
    sheet = DrawingSheet()
    names = {row["method"]: wrap_text(row["method"], NORMAL, _LONGEST_METHOD) for row in records}
    top = 0.0
    for group in grouped(records, *STATISTIC_KEY, "criterion"):
        ordered = sorted(group, key=lambda row: row["average_rank"])
        top = _RankDiagram(sheet, ordered, names, palette).draw(top) + 0.35
    return sheet.finish()


def _indistinct_groups(ordered: Sequence[Record]) -> list[list[int]]:
    """The groups of methods that do not differ significantly, as indices into `ordered`.

    Each becomes a bar. They follow from `better_than` alone, so the diagram agrees with the table.
    """
    first, places = ordered[0], range(len(ordered))
    if first["p_value"] is None:
        return []

    def are_alike(a: int, b: int) -> bool:
        one, other = ordered[a], ordered[b]
        return (
            one["method"] not in other["better_than"] and other["method"] not in one["better_than"]
        )

    if "control" in first:
        control = [row["method"] for row in ordered].index(first["control"])
        group = [place for place in places if are_alike(place, control)]
        return [group] if len(group) > 1 else []
    groups: list[list[int]] = []
    for a, b in combinations(places, 2):
        if are_alike(a, b) and not any(a in group and b in group for group in groups):
            group = [a, b]
            for place in [*places[a:], *reversed(places[:a])]:
                if place not in group and all(are_alike(place, member) for member in group):
                    group.append(place)
            groups.append(sorted(group))
    return sorted(groups)


def _spread_stems(positions: Sequence[float]) -> list[float]:
    """Move sorted positions apart where they are so near that their stems would merge."""
    clusters: list[list[float]] = []

    def start(cluster: list[float]) -> float:
        return sum(cluster) / len(cluster) - _STEM_GAP * (len(cluster) - 1) / 2

    for position in positions:
        cluster = [position]
        while clusters and start(clusters[-1]) + _STEM_GAP * len(clusters[-1]) > start(cluster):
            cluster = clusters.pop() + cluster
        clusters.append(cluster)
    return [start(cluster) + _STEM_GAP * n for cluster in clusters for n in range(len(cluster))]


class _RankDiagram:
    """One diagram: an axis of ranks, a stem from it to each method's name, and bars."""

    def __init__(
        self, sheet: DrawingSheet, ordered: list[Record], names: dict[str, str], palette: Palette
    ) -> None:
        self._sheet, self._ordered, self._names, self._palette = sheet, ordered, names, palette
        self._first = ordered[0]
        is_nemenyi = self._first["posthoc"] == "nemenyi"
        self._difference = self._first["critical_difference"] if is_nemenyi else None
        self._length = max(2.4, 0.22 * len(ordered))
        self._inches_per_rank = self._length / max(len(ordered) - 1, self._difference or 0, 1)
        self._stems = _spread_stems([self._x(row["average_rank"]) for row in ordered])
        self._groups = _indistinct_groups(ordered)

    def draw(self, top: float) -> float:
        """Draw it below `top`, and return the y of its bottom."""
        margin = _NAME_INDENT + max(text_width(name, NORMAL) for name in self._names.values())
        left, right = min(0, self._stems[0]) - 0.1, max(self._length, self._stems[-1]) + 0.1
        room = right - left + 2 * margin
        title = wrap_title(comparison_title(self._first), LARGE, room)
        self._sheet.text(left - margin, top, title, LARGE, fontweight="bold", va="top")
        axis = top + text_height(title, LARGE) + (0.58 if self._difference else 0.32)
        self._draw_axis(axis)
        below = self._draw_bars(axis + _FAN_HEIGHT + 0.08)
        places, half = range(len(self._ordered)), (len(self._ordered) + 1) // 2
        bottom = max(
            self._draw_names(places[:half], axis, below, left, -1),
            self._draw_names(places[half:][::-1], axis, below, right, 1),
        )
        return self._sheet.caption(left - margin, bottom + 0.1, self._caption(), room)

    def _x(self, rank: float) -> float:
        return float((rank - 1) * self._inches_per_rank)

    def _draw_axis(self, y: float) -> None:
        sheet, count = self._sheet, len(self._ordered)
        sheet.line([0, self._x(count)], [y, y])
        step = 1 if count <= _MOST_RANK_TICKS and self._inches_per_rank > 0.15 else 5
        for rank in range(1, count + 1):
            sheet.line([self._x(rank)] * 2, [y, y - 0.05])
            if rank == 1 or rank % step == 0:
                sheet.text(self._x(rank), y - 0.14, str(rank), SMALL, ha="center")
        if self._difference:
            end = self._x(1 + self._difference)
            sheet.line(
                [0, end],
                [y - 0.3] * 2,
                marker="|",
                markersize=4,
                markeredgewidth=0.7,
                label="critical difference",
            )
            sheet.text(end / 2, y - 0.41, f"CD = {self._difference:.3f}", SMALL, ha="center")

    def _draw_bars(self, top: float) -> float:
        """Draw each group as a bar with a dot per method. Returns the y below the last."""
        level_ends: list[float] = []
        for group in self._groups:
            xs = [self._stems[place] for place in group]
            # Bars that do not meet share a level.
            free = (n for n, end in enumerate(level_ends) if end + 4 * _OVERHANG < xs[0])
            level = next(free, len(level_ends))
            level_ends[level : level + 1] = [xs[-1]]
            y = top + level * _BAR_GAP
            ends = [xs[0] - _OVERHANG, xs[-1] + _OVERHANG]
            self._sheet.line(ends, [y, y], linewidth=2.2, solid_capstyle="round", zorder=3)
            self._sheet.line(
                xs,
                [y] * len(xs),
                marker="o",
                markersize=3.6,
                markerfacecolor="white",
                markeredgewidth=0.8,
                linestyle="none",
                zorder=4,
                label="bar",
            )
        return top + len(level_ends) * _BAR_GAP

    def _draw_names(self, places: range, axis: float, top: float, edge: float, side: int) -> float:
        """Draw the stems and names on the left (`side` -1) or right (1). Returns the y below."""
        sheet, align = self._sheet, "left" if side > 0 else "right"
        for place in places:
            method, rank = self._ordered[place]["method"], self._ordered[place]["average_rank"]
            height = text_height(self._names[method]) + 0.05
            y, stem = top + height / 2, self._stems[place]
            sheet.line(
                [self._x(rank), stem, stem, edge],
                [axis, axis + _FAN_HEIGHT, y, y],
                color=self._palette.colour(method),
                linewidth=0.9,
                label=f"stem of {method}",
            )
            sheet.line([edge], [y], **self._palette.point(method, 1.35))
            sheet.text(edge + side * 0.27, y, f"{rank:.2f}", SMALL, color=MUTED, ha="center")
            sheet.block(edge + side * (_NAME_INDENT - 0.05), y, self._names[method], ha=align)
            top += height
        return top

    def _caption(self) -> str:
        first = self._first
        opening = f"Average rank over {counted(first['datasets'], 'dataset')}; 1 is best."
        if first["p_value"] is None:
            return f"{opening} No test was made: that needs two datasets and two methods."
        level, p = alpha_text(first["alpha"]), p_phrase(first["p_value"])
        if first["p_value"] > first["alpha"]:
            test = "Wilcoxon" if first["posthoc"] == "wilcoxon" else "Iman and Davenport"
            return f"{opening} {test}'s test finds no difference at {level} ({p})."
        if first["posthoc"] == "wilcoxon":
            return f"{opening} The two differ by Wilcoxon's test at {level} ({p})."
        test = {"nemenyi": "Nemenyi's test", "holm": "Holm's procedure"}.get(
            first["posthoc"], "Wilcoxon's test with Holm's correction"
        )
        whom = f"from {first['control']}" if "control" in first else "apart"
        if not self._groups:
            return (
                f"{opening} Iman and Davenport's {p}. At {level}, {test} tells all methods {whom}."
            )
        return (
            f"{opening} Iman and Davenport's {p}. The dots of a bar join methods that {test} "
            f"cannot tell {whom} at {level}."
        )
