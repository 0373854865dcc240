"""A statistic against the share of the pool labelled: the paper's Fig. 2."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from alstab.report.figures.canvas import apply_fonts, house_style, new_figure
from alstab.report.figures.charts import add_legend, limit_y_axis, set_round_ticks, set_title
from alstab.report.figures.palette import Palette
from alstab.report.layout import distinct, grouped
from alstab.report.names import (
    statistic_label,
)
from alstab.warehouse.queries.steps import SelectedRows
from alstab.warehouse.rows import Record

_X_LABEL = "Share of the pool labelled"
_MOST_COLUMNS = 4
_MARKERS_PER_LINE = 5


@house_style()
def curve_figure(rows: SelectedRows, x: str = "share") -> Figure:
    """Draw the rows of `pool_curve`, in a panel for each dataset and learner."""
    records, palette = rows.records, Palette(rows.selection.all_rivals)
    datasets, learners = sorted(distinct(records, "dataset")), distinct(records, "criterion")
    count = len(datasets) * len(learners)
    columns = min(count, _MOST_COLUMNS)
    row_count = math.ceil(count / columns)
    width, height = {1: (4.6, 3.1), 2: (3.5, 2.8)}.get(count, (2.4, 1.7 if row_count > 1 else 2.1))
    figure = new_figure(width * columns + 0.2, height * row_count + 0.2, is_constrained=True)
    grid = figure.add_gridspec(row_count, columns)
    scales: dict[str, Axes] = {}  # the panels of one dataset share their y axis
    for group in grouped(records, "dataset", "criterion"):
        dataset, learner = group[0]["dataset"], group[0]["criterion"]
        place = datasets.index(dataset) * len(learners) + learners.index(learner)
        axes = figure.add_subplot(grid[place], sharey=scales.get(dataset))
        scales[dataset] = axes
        _draw_lines(axes, group, palette, "labelled" if x == "labels" else "pool_share")
        set_title(axes, f"{dataset}, {learner}", width - 0.5)
    for axes in scales.values():
        _limit_to_statistic(axes, records[0])
    has_bands = any(row["standard_error"] is not None for row in records)
    label = "Labelled rows" if x == "labels" else _X_LABEL
    figure.supxlabel(f"{label} (bands: ± standard error)" if has_bands else label)
    figure.supylabel(statistic_label(records[0]))
    add_legend(figure, {method: palette.line(method) for method in distinct(records, "method")})
    return apply_fonts(figure)


@house_style()
def tile_figure() -> Figure:
    """An empty figure for `curve_tile` to draw on."""
    figure = new_figure(3.1, 2.15)
    figure.add_axes((0.14, 0.19, 0.82, 0.68))
    return figure


@house_style()
def curve_tile(records: list[Record], palette: Palette, figure: Figure) -> Figure:
    """Draw one small panel with no legend, for a page that shows many.

    It replaces what `figure` showed, since creating axes costs more than drawing on them.
    """
    [axes] = figure.axes
    for artist in [*axes.lines, *axes.collections]:
        artist.remove()
    axes.relim()
    axes.autoscale()
    _draw_lines(axes, records, palette)
    _limit_to_statistic(axes, records[0])
    set_title(axes, statistic_label(records[0]), 2.6)
    axes.set_xlabel(_X_LABEL)
    return apply_fonts(figure)


@house_style()
def legend_figure(methods: list[str], palette: Palette) -> Figure:
    """Draw the legend of the tiles as a figure of its own."""
    figure = new_figure(5.4, 0.01)
    add_legend(figure, {method: palette.line(method) for method in methods})
    return apply_fonts(figure)


def _draw_lines(axes: Axes, records: list[Record], palette: Palette, x: str = "pool_share") -> None:
    lines = grouped(records, "method")
    for number, points in enumerate(lines):
        method = points[0]["method"]
        step = max(1, round(len(points) / _MARKERS_PER_LINE))
        axes.plot(
            [row[x] for row in points],
            [row["score"] for row in points],
            label=method,
            # Staggered, so that lines which coincide do not hide each other's markers.
            markevery=(number * step // len(lines), step),
            **palette.line(method),
        )
        if banded := [row for row in points if row["standard_error"] is not None]:
            axes.fill_between(
                [row[x] for row in banded],
                [row["score"] - row["standard_error"] for row in banded],
                [row["score"] + row["standard_error"] for row in banded],
                color=palette.colour(method),
                alpha=0.16,
                linewidth=0,
            )
    set_round_ticks(axes.yaxis)
    set_round_ticks(axes.xaxis, is_share=x == "pool_share")
    axes.set_xlim(left=-0.02 * axes.get_xlim()[1])


def _limit_to_statistic(axes: Axes, record: Record) -> None:
    lowest = -1 if record["measure"] == "kappa" else 0
    limit_y_axis(axes, lowest, math.inf if record["statistic"] == "size" else 1)
