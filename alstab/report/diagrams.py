"""The figures that compare methods: the critical-difference diagram, matrix and verdicts."""

from collections.abc import Sequence
from itertools import combinations, permutations

from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from alstab.queries import labels
from alstab.queries.coverage import SelectedRows
from alstab.report import canvas
from alstab.report.canvas import INK, MUTED, NORMAL, SMALL, DrawingSheet, text_height, text_width
from alstab.storage.sql import Record, Rows
from alstab.tables import distinct, group_by
from alstab.text import counted

_Names = dict[str, str]  # each name, and the same wrapped

# All lengths are in inches.
_LONGEST_NAME = 2.0  # of a method or a dataset, before it is wrapped

# The critical-difference diagram
_STEM_GAP = 0.07
_FAN_HEIGHT = 0.1
_BAR_GAP = 0.1
_BAR_DOT = {"marker": "o", "markersize": 3.6, "markerfacecolor": "white", "markeredgewidth": 0.8}
_OVERHANG = 0.035
_NAME_INDENT = 0.54
_MOST_RANK_TICKS = 20
_POSTHOC_NAMES = {"nemenyi": "Nemenyi's test", "holm": "Holm's procedure"}

# The matrix
_PAIR_WIDTH, _PAIR_HEIGHT = 0.92, 0.54
_PAIR_LINE_HEIGHT = 0.145
_NARROWEST_CAPTION = 3.6
_BETTER, _WORSE = "#6ba7d6", "#f0946c"
_LEAST_TINT = 0.12

# The grid of verdicts
_CELL = 0.21
_GRID_GAP = 0.25
# The meaning, fill, sign and ink of a cell. A win is dark and a loss light, for grey print.
_OUTCOMES = {
    "win": ("better", "#2166ac", "+", "white"),
    "loss": ("worse", "#f4a582", "−", INK),
    "none": ("no significant difference", "#eef0f3", "", INK),
    "undefined": ("undefined", "#eef0f3", "?", INK),
    "untested": ("not tested", "white", "·", MUTED),
}


@canvas.house_style()
def rank_figure(rows: SelectedRows) -> Figure:
    """Draw the rows of `ranks` as a critical-difference diagram for each comparison."""
    records, palette = rows.records, canvas.Palette(rows.selection.all_rivals)
    sheet, top, names = DrawingSheet(), 0.0, _wrapped_names(records, "method", NORMAL)
    for group in group_by(records, *labels.STATISTIC_KEY, "criterion"):
        diagram = _RankDiagram(sheet, group, names, palette)
        top = diagram.draw(top, labels.panel_name(group[0], records)) + 0.35
    return sheet.finish()


@canvas.house_style()
def matrix_figure(rows: Rows) -> Figure:
    """Draw the rows of `compare_all_pairs` as a matrix for each comparison."""
    sheet, top = DrawingSheet(), 0.0
    for group in group_by(rows.records, *labels.STATISTIC_KEY, "criterion"):
        top = _draw_matrix(sheet, group, top, labels.panel_name(group[0], rows.records)) + 0.35
    return sheet.finish()


@canvas.house_style()
def verdict_figure(rows: Rows) -> Figure:
    """Draw the rows of `verdicts` as a grid for each test, side by side."""
    sheet, records = DrawingSheet(), rows.records
    datasets, methods = (_wrapped_names(records, key, SMALL) for key in ("dataset", "method"))
    height = max(_CELL, *(text_height(label, SMALL) + 0.04 for label in datasets.values()))
    width = max(_CELL, *(text_height(label, SMALL) + 0.04 for label in methods.values()))
    for line, label in enumerate(datasets.values()):
        sheet.text(-0.06, (line + 0.5) * height, label, SMALL, ha="right")
    bottom = len(datasets) * height
    left, shown = 0.0, {"win", "loss", "none"}
    upright = {"rotation": 90, "ha": "center", "va": "top", "ma": "right"}
    has_parts = len(group_by(records, "criterion", "split")) > 1
    for group in group_by(records, "criterion", "split", "test"):
        tested = {(row["dataset"], row["method"]): row for row in group}
        for column, (method, label) in enumerate(methods.items()):
            x = left + column * width
            sheet.text(x + width / 2, bottom + 0.06, label, SMALL, **upright)
            for line, dataset in enumerate(datasets):
                row = tested.get((dataset, method))
                outcome = row["verdict"] if row else "untested"
                if row and row["statistic"] is None:
                    outcome = "undefined"
                _draw_outcome(sheet, x, line * height, width, height, outcome)
                shown.add(outcome)
        count = f"{labels.significant_count(group[0])} significant"
        sheet.text(left, -0.27, group[0]["test"], fontweight="bold")
        if has_parts:
            sheet.text(left, -0.43, f"{group[0]['criterion']}, split {group[0]['split']}", SMALL)
        sheet.text(left, -0.11, count, SMALL, color=MUTED)
        left += max(len(methods) * width, text_width(count, SMALL)) + _GRID_GAP
    below = bottom + max(text_width(label, SMALL) for label in methods.values()) + 0.22
    _draw_outcome_key(sheet, below, shown, records[0], left - _GRID_GAP)
    return sheet.finish()


def _indistinct_groups(ordered: Sequence[Record]) -> list[list[int]]:
    """The groups of methods that do not differ significantly, as indices into `ordered`.

    Each becomes a bar. They follow from `better_than` alone, so the diagram agrees with the table.
    """
    first, places = ordered[0], range(len(ordered))
    if first["p_value"] is None:
        return []

    def are_alike(a: int, b: int) -> bool:
        pairs = permutations([ordered[a], ordered[b]])
        return not any(one["method"] in other["better_than"] for one, other in pairs)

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
        self, sheet: DrawingSheet, rows: list[Record], names: _Names, palette: canvas.Palette
    ) -> None:
        ordered = sorted(rows, key=lambda row: row["average_rank"])
        self._sheet, self._ordered, self._names, self._palette = sheet, ordered, names, palette
        self._first = ordered[0]
        is_nemenyi = self._first["posthoc"] == "nemenyi"
        self._difference = self._first["critical_difference"] if is_nemenyi else None
        self._length = max(2.4, 0.22 * len(ordered))
        self._inches_per_rank = self._length / max(len(ordered) - 1, self._difference or 0, 1)
        self._stems = _spread_stems([self._x(row["average_rank"]) for row in ordered])
        self._groups = _indistinct_groups(ordered)

    def draw(self, top: float, panel: str) -> float:
        """Draw it below `top`, and return the y of its bottom."""
        margin = _NAME_INDENT + max(text_width(name, NORMAL) for name in self._names.values())
        left, right = min(0, self._stems[0]) - 0.1, max(self._length, self._stems[-1]) + 0.1
        room = right - left + 2 * margin
        title = labels.comparison_title(self._first)
        top += self._sheet.title(left - margin, top, title, room, panel=panel)
        axis = top + (0.58 if self._difference else 0.32)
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
            caps = {"marker": "|", "markersize": 4, "markeredgewidth": 0.7}
            sheet.line([0, end], [y - 0.3] * 2, label="critical difference", **caps)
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
            self._sheet.line(xs, [y] * len(xs), linestyle="none", zorder=4, label="bar", **_BAR_DOT)
        return top + len(level_ends) * _BAR_GAP

    def _draw_names(self, places: range, axis: float, top: float, edge: float, side: int) -> float:
        """Draw the stems and names on the left (`side` -1) or right (1). Returns the y below."""
        sheet, align = self._sheet, "left" if side > 0 else "right"
        for place in places:
            method, rank = self._ordered[place]["method"], self._ordered[place]["average_rank"]
            height = text_height(self._names[method]) + 0.05
            y, stem = top + height / 2, self._stems[place]
            xs, ys = [self._x(rank), stem, stem, edge], [axis, axis + _FAN_HEIGHT, y, y]
            colour = self._palette.colour(method)
            sheet.line(xs, ys, color=colour, linewidth=0.9, label=f"stem of {method}")
            sheet.line([edge], [y], **self._palette.point(method, 1.35))
            sheet.text(edge + side * 0.27, y, f"{rank:.2f}", SMALL, color=MUTED, ha="center")
            sheet.text(edge + side * (_NAME_INDENT - 0.05), y, self._names[method], ha=align)
            top += height
        return top

    def _caption(self) -> str:
        first = self._first
        opening = f"Average rank over {counted(first['datasets'], 'dataset')}; 1 is best."
        if first["p_value"] is None:
            return f"{opening} No test was made: that needs two datasets and two methods."
        level, p = labels.alpha_text(first["alpha"]), labels.p_phrase(first["p_value"])
        if first["p_value"] > first["alpha"]:
            test = "Wilcoxon" if first["posthoc"] == "wilcoxon" else "Iman and Davenport"
            return f"{opening} {test}'s test finds no difference at {level} ({p})."
        if first["posthoc"] == "wilcoxon":
            return f"{opening} The two differ by Wilcoxon's test at {level} ({p})."
        test = _POSTHOC_NAMES.get(first["posthoc"], "Wilcoxon's test with Holm's correction")
        whom = f"from {first['control']}" if "control" in first else "apart"
        opening += f" Iman and Davenport's {p}."
        if not self._groups:
            return f"{opening} At {level}, {test} tells all methods {whom}."
        bars = f"The dots of a bar join methods that {test} cannot tell {whom} at {level}."
        return f"{opening} {bars}"


def _wrapped_names(records: list[Record], column: str, size: float) -> _Names:
    return {name: canvas.wrap_text(name, size, _LONGEST_NAME) for name in distinct(records, column)}


def _draw_matrix(sheet: DrawingSheet, records: list[Record], top: float, panel: str) -> float:
    """Draw one matrix below `top`, and return the y of its bottom."""
    first, names = records[0], _wrapped_names(records, "method", NORMAL)
    places = {name: place for place, name in enumerate(names)}
    headings = {name: canvas.wrap_text(name, SMALL, _PAIR_WIDTH - 0.06) for name in names}
    means = {row["method"]: f"mean {row['mean']:#.4g}".removesuffix(".") for row in records}
    height = max(_PAIR_HEIGHT, *(text_height(label) + 0.22 for label in names.values()))
    left = -0.1 - max(text_width(text, NORMAL) for text in [*names.values(), *means.values()])
    room = max(len(places) * _PAIR_WIDTH - left, _NARROWEST_CAPTION)
    title_height = sheet.title(left, top, labels.comparison_title(first), room, panel=panel)
    top += title_height + max(text_height(one, SMALL) for one in headings.values()) + 0.14
    for name, label in names.items():
        x, y = places[name] * _PAIR_WIDTH, top + (places[name] + 0.5) * height
        sheet.text(x + _PAIR_WIDTH / 2, top - 0.05, headings[name], SMALL, ha="center", va="bottom")
        sheet.text(-0.1, y - 0.07, label, ha="right")
        sheet.text(-0.1, y + text_height(label) / 2, means[name], SMALL, ha="right", color=MUTED)
        sheet.line([x + 0.38, x + _PAIR_WIDTH - 0.38], [y, y], color=canvas.FAINT, linewidth=1.5)
    largest = max(abs(row["difference"]) for row in records)
    for row in records:
        x, y = places[row["rival"]] * _PAIR_WIDTH, top + places[row["method"]] * height
        fill = _tint(row["difference"] / (largest or 1))
        sheet.box(x, y, _PAIR_WIDTH, height, facecolor=fill, edgecolor="white", linewidth=1.5)
        _write_pair(sheet, row, x + _PAIR_WIDTH / 2, y + height / 2)
    return sheet.caption(left, top + len(places) * height + 0.1, _matrix_caption(first), room)


def _tint(share: float) -> list[float]:
    """The colour of a gain (blue) or loss (orange), as a share of the largest from -1 to 1."""
    strength = _LEAST_TINT + (1 - _LEAST_TINT) * abs(share)
    full = to_rgb(_BETTER if share > 0 else _WORSE if share < 0 else MUTED)
    return [1 - strength * (1 - channel) for channel in full]


def _write_pair(sheet: DrawingSheet, row: Record, x: float, y: float) -> None:
    is_tested = row["p_value"] is not None
    weight = "bold" if is_tested and row["p_value"] <= row["alpha"] else "normal"
    lines = [
        labels.gain_text(row["difference"]).replace("-", "−"),
        "{wins} / {ties} / {losses}".format(**row),
        *([labels.p_phrase(row["p_value"])] if is_tested else []),
    ]
    for number, text in enumerate(lines):
        offset = (number - (len(lines) - 1) / 2) * _PAIR_LINE_HEIGHT
        sheet.text(x, y + offset, text, SMALL, ha="center", fontweight=weight)


def _matrix_caption(record: Record) -> str:
    opening = (
        f"Each row against each column, over {counted(record['datasets'], 'dataset')}: its mean "
        "gain (positive is better), and its wins / ties / losses."
    )
    if record["p_value"] is None:
        return f"{opening} A test needs two datasets."
    return (
        f"{opening} p is Wilcoxon's for that pair alone, not corrected for the number of pairs, "
        f"and bold marks those significant at {labels.alpha_text(record['alpha'])}."
    )


def _draw_outcome(
    sheet: DrawingSheet, x: float, y: float, width: float, height: float, outcome: str
) -> None:
    _, fill, sign, ink = _OUTCOMES[outcome]
    sheet.box(x, y, width, height, facecolor=fill, edgecolor="white", linewidth=1, label=outcome)
    if sign:
        sheet.text(x + width / 2, y + height / 2, sign, color=ink, ha="center", weight="bold")


def _draw_outcome_key(
    sheet: DrawingSheet, y: float, shown: set[str], record: Record, room: float
) -> None:
    x = 0.0
    for outcome, (meaning, *_) in _OUTCOMES.items():
        if outcome in shown:
            _draw_outcome(sheet, x, y, _CELL, _CELL, outcome)
            sheet.text(x + _CELL + 0.05, y + _CELL / 2, meaning, SMALL)
            x += _CELL + text_width(meaning, SMALL) + 0.22
    whose = "no" if record["correction"] == "none" else f"{record['correction'].capitalize()}'s"
    caption = (
        f"Each method against {record['baseline']} on {labels.metric_name(record['metric'])} at "
        f"{labels.alpha_text(record['alpha'])}, with {whose} correction for the number of tests."
    )
    sheet.caption(0, y + _CELL + 0.08, caption, max(room, x))
