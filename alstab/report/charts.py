"""The figures that have axes: curves, the tradeoff, rejection rates, drivers, gain and history."""

import math
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from alstab.errors import AlstabError
from alstab.models.findings import is_out_of_sample, name_of, subject, title
from alstab.models.queries import CutoffRows, HistoryRows, decision_of
from alstab.queries.coverage import SelectedRows
from alstab.queries.labels import panel_name, statistic_label
from alstab.queries.rules import cut_text, drivers_title
from alstab.registry import STATISTICS
from alstab.report import canvas
from alstab.report.canvas import INK, MUTED, NORMAL, SMALL, Palette, house_style, set_title
from alstab.storage.sql import Record, Rows
from alstab.tables import distinct, group_by
from alstab.text import counted, share

_MOST_COLUMNS = 4
_MARKERS_PER_LINE = 5
_BAND: dict[str, Any] = {"alpha": 0.16, "linewidth": 0}
_PANEL_WIDTH = 3.6
_GAIN_COLOUR, _ALARM_COLOUR = "#0072b2", "#d55e00"
_MOST_MARKS, _MOST_RULES, _MOST_TICKS = 40, 20, 12
_MOST_DRIVERS, _MOST_PANELS = 12, 10
_VERDICTS = {
    "holds": ("o", "#009e73"),
    "weaker": ("X", _ALARM_COLOUR),
    "too few rows": (".", "#b5bcc4"),
}


@house_style()
def curve_figure(rows: SelectedRows, x: str = "share") -> Figure:
    """Draw the rows of `pool_curve`, in a panel for each dataset and learner."""
    records, palette = rows.records, Palette(rows.selection.all_rivals)
    datasets, learners = sorted(distinct(records, "dataset")), distinct(records, "criterion")
    count = len(datasets) * len(learners)
    columns = min(count, _MOST_COLUMNS)
    row_count = math.ceil(count / columns)
    width, height = {1: (4.6, 3.1), 2: (3.5, 2.8)}.get(count, (2.4, 1.7 if row_count > 1 else 2.1))
    figure = canvas.new_figure(width * columns + 0.2, height * row_count + 0.2, is_constrained=True)
    grid = figure.add_gridspec(row_count, columns)
    scales: dict[str, Axes] = {}  # the panels of one dataset share their y axis
    for group in group_by(records, "dataset", "criterion"):
        dataset, learner = group[0]["dataset"], group[0]["criterion"]
        place = datasets.index(dataset) * len(learners) + learners.index(learner)
        axes = figure.add_subplot(grid[place], sharey=scales.get(dataset))
        scales[dataset] = axes
        _draw_lines(axes, group, palette, "labelled" if x == "labels" else "pool_share")
        set_title(axes, f"{dataset}, {learner}", width - 0.5, panel_name(group[0], records))
    for axes in scales.values():
        _limit_to_statistic(axes, records[0])
    has_bands = any(row["standard_error"] is not None for row in records)
    label = "Labelled rows" if x == "labels" else "Share of the pool labelled"
    figure.supxlabel(f"{label} (bands: ± standard error)" if has_bands else label)
    figure.supylabel(statistic_label(records[0]))
    canvas.add_legend(figure, distinct(records, "method"), palette.line)
    return canvas.apply_fonts(figure)


@house_style()
def tradeoff_figure(rows: SelectedRows) -> Figure:
    """Draw the rows of `tradeoff`, in a panel for each learner, on the same scales."""
    records, palette = rows.records, Palette(rows.selection.all_rivals)
    groups = group_by(records, "criterion")
    width = 4.2 if len(groups) == 1 else 3.5
    figure = canvas.new_figure(width * len(groups) + 0.2, 3.0, is_constrained=True)
    [panels] = figure.subplots(1, len(groups), sharex=True, sharey=True, squeeze=False)
    for axes, group in zip(panels, groups, strict=True):
        for row in group:
            bars = {"xerr": row["error_standard_error"], "yerr": row["stability_standard_error"]}
            style = palette.point(row["method"], 1.8) | {"elinewidth": 0.8, "label": row["method"]}
            axes.errorbar(row["error"], row["stability"], **bars, **style)
        first = group[0]
        title = first["dataset"] or f"Mean of {counted(first['datasets'], 'dataset')}"
        set_title(axes, f"{title}, {first['criterion']}", width - 0.6, panel_name(first, records))
        axes.margins(0.12)
        canvas.set_round_ticks(axes.xaxis)
    _limit_to_statistic(panels[0], records[0])
    has_bars = any(row["error_standard_error"] is not None for row in records)
    against = STATISTICS[records[0]["against"]].label
    against += " (bars: ± standard error)" if has_bars else ""
    corner = "right" if records[0]["higher_is_better"] else "left"
    figure.supxlabel(f"{against}; top {corner} is best")
    panels[0].set_ylabel(statistic_label(records[0]))
    canvas.add_legend(figure, distinct(records, "method"), partial(palette.point, scale=1.5))
    return canvas.apply_fonts(figure)


@house_style()
def rejections_figure(rows: Rows) -> Figure:
    """Draw the rows of `rejections`: the Type I error, and the power if it was measured."""
    records = rows.records
    tests = distinct(records, "test")
    palette = Palette(tests, in_order=True)
    count = 2 if any(row["advantage"] for row in records) else 1
    figure = canvas.new_figure(_PANEL_WIDTH * count + 0.2, 2.9, is_constrained=True)
    [panels] = figure.subplots(1, count, squeeze=False)
    _draw_type_one(panels[0], [row for row in records if not row["advantage"]], palette)
    if count == 2:
        _draw_power(panels[1], records, palette)
        canvas.add_legend(figure, tests, palette.line)
    return canvas.apply_fonts(figure)


@house_style()
def drivers_figure(rows: Rows) -> Figure:
    """Draw the importance of the main drivers as bars, in a panel for each model or series."""
    keys = [key for key in ("dataset", "criterion", "method", "split") if key in rows.records[0]]
    groups = [group[:_MOST_DRIVERS] for group in group_by(rows.records, *keys)]
    if len(groups) > _MOST_PANELS:
        raise AlstabError(
            f"That would be {len(groups)} panels. Choose {_MOST_PANELS} or fewer, with --dataset, "
            "--method or --learner."
        )
    sizes = [len(group) + 0.5 for group in groups]
    height = 0.3 * sum(sizes) + 0.5 * len(groups) + 0.4
    figure = canvas.new_figure(6.4, height, is_constrained=True)
    panels = figure.subplots(len(groups), sharex=True, squeeze=False, height_ratios=sizes)[:, 0]
    for axes, group in zip(panels, groups, strict=True):
        places = range(len(group))
        axes.barh(places, *_columns(group, "importance"), 0.7, color=_GAIN_COLOUR)
        names = [canvas.wrap_text(row["attribute"][:60], NORMAL, 2.0) for row in group]
        axes.set_yticks(places, names, size=NORMAL, color=INK)
        remarks = axes.secondary_yaxis("right")
        remarks.set_yticks(places, list(map(_driver_remark, group)), size=SMALL)
        remarks.spines[:].set_visible(False)
        remarks.tick_params(length=0)
        axes.set_ylim(len(group) - 0.4, -0.6)
        axes.grid(False, axis="y")
        canvas.set_round_ticks(axes.xaxis, is_share=True)
        set_title(axes, drivers_title(group[0]), 4.2, group[0].get("method", ""))
    figure.supxlabel("Share of what the trees explain on unseen rows")
    return canvas.apply_fonts(figure)


@house_style()
def gain_figure(rows: CutoffRows) -> Figure:
    """Draw a model's cumulative gain: recall against the share of rows flagged."""
    cutoffs, model = rows.records, rows.model
    figure = canvas.new_figure(4.2, 3.6, is_constrained=True)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=MUTED, linestyle="--", linewidth=0.8, label="chance")
    plot = partial(axes.plot, clip_on=False)
    flagged, found = ([0, *column] for column in _columns(cutoffs, "flagged", "recall"))
    line = "o-" if len(cutoffs) <= _MOST_MARKS else "-"
    plot(flagged, found, line, color=_GAIN_COLOUR, markersize=3, label="the riskiest rules first")
    for cut in (cut for cut in cutoffs if cut["chosen"]):
        label = f"flagged: {share(cut['flagged'])} of the rows, {share(cut['recall'])} of the cases"
        plot(cut["flagged"], cut["recall"], "D", color=_ALARM_COLOUR, label=label)
    axes.set(xlim=(0, 1), xlabel="Share of the rows looked at")
    axes.set(ylim=(0, 1), ylabel="Share of the cases found")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower right", fontsize=SMALL)
    set_title(axes, f"{title(model)}: finding {subject(model)}, on unseen rows", 3.6)
    return canvas.apply_fonts(figure)


@house_style()
def history_figure(rows: HistoryRows) -> Figure:
    """Draw a model's metrics in each evaluation, and below them its main rules' verdicts."""
    evaluations = [one for one in rows.evaluations if is_out_of_sample(one)] or rows.evaluations
    verdicts = _verdict_lines(rows.records, evaluations)
    heights = 2.0, 0.16 * len(verdicts) + 0.1
    figure = canvas.new_figure(6.0, sum(heights) + 1.3, is_constrained=True)
    top, bottom = figure.subplots(2, sharex=True, height_ratios=heights)
    _draw_metrics(top, rows.model, evaluations)
    _draw_verdicts(bottom, verdicts, evaluations)
    figure.legend(loc="outside lower center", ncols=4, fontsize=SMALL)
    set_title(top, f"{rows.model['model']}: its checks, with the figures from fitting dotted", 5.2)
    return canvas.apply_fonts(figure)


def _draw_lines(axes: Axes, records: list[Record], palette: Palette, x: str) -> None:
    lines = group_by(records, "method")
    for number, points in enumerate(lines):
        method, step = points[0]["method"], max(1, round(len(points) / _MARKERS_PER_LINE))
        # Staggered, so that lines which coincide do not hide each other's markers.
        marked = number * step // len(lines), step
        xs, scores, errors = _columns(points, x, "score", "standard_error")
        axes.plot(xs, scores, label=method, markevery=marked, **palette.line(method))
        if (known := ~np.isnan(errors)).any():
            band = xs[known], (scores - errors)[known], (scores + errors)[known]
            axes.fill_between(*band, color=palette.colour(method), **_BAND)
    canvas.set_round_ticks(axes.yaxis)
    canvas.set_round_ticks(axes.xaxis, is_share=x == "pool_share")
    axes.set_xlim(left=-0.02 * axes.get_xlim()[1])


def _columns(records: list[Record], *keys: str) -> list[NDArray[np.float64]]:
    """An array for each key, with NaN for a null."""
    return [np.array([row[key] for row in records], float) for key in keys]


def _limit_to_statistic(axes: Axes, record: Record) -> None:
    """Cut the y axis to the range that the statistic can take, plus a margin."""
    lowest = -1 if record["measure"] == "kappa" else 0
    highest = math.inf if record["statistic"] == "size" else 1
    bottom, top = axes.get_ylim()
    margin = 0.03 * (top - bottom)
    axes.set_ylim(max(bottom, lowest - margin), min(top, highest + margin))


def _driver_remark(driver: Record) -> str:
    direction, cut = driver["direction"], cut_text(driver)
    direction = direction and direction[:30] + "…" * bool(direction[30:])
    first = [direction and f"riskier: {direction}", cut and f"cut at {cut}"]
    second = driver["stand_in"] and f"stand-in: {driver['stand_in'][:40]}"
    return "\n".join(filter(None, [", ".join(filter(None, first)), second]))


def _draw_type_one(axes: Axes, records: list[Record], palette: Palette) -> None:
    for place, row in enumerate(records):
        colour = palette.colour(row["test"])
        axes.hlines(place, row["rate_low"], row["rate_high"], color=colour, linewidth=1.2)
        axes.plot(row["rate"], place, label=row["test"], **palette.point(row["test"], 1.6))
    alpha = records[0]["alpha"]
    axes.axvline(alpha, color=MUTED, linewidth=0.8, linestyle="--", zorder=1)
    label = f"alpha {alpha:g}"
    axes.annotate(label, (alpha, -0.5), (3, 0), textcoords="offset points", color=MUTED)
    axes.set_yticks(range(len(records)), distinct(records, "test"), size=NORMAL, color=INK)
    axes.set(xlim=(0, None), ylim=(len(records) - 0.5, -0.8))
    axes.set_xlabel("Rejections of equal learners, 95% interval")
    axes.grid(False, axis="y")
    canvas.set_round_ticks(axes.xaxis, is_share=True)
    set_title(axes, f"Type I error in {counted(records[0]['trials'], 'trial')}", _PANEL_WIDTH)


def _draw_power(axes: Axes, records: list[Record], palette: Palette) -> None:
    for points in group_by(records, "test"):
        test = points[0]["test"]
        xs, rates, lows, highs = _columns(points, "advantage", "rate", "rate_low", "rate_high")
        axes.plot(xs, rates, label=test, **palette.line(test))
        axes.fill_between(xs, lows, highs, color=palette.colour(test), **_BAND)
    axes.set(ylim=(0, 1.02), xlabel="One learner's advantage in class means", ylabel="Rejections")
    canvas.set_round_ticks(axes.yaxis, is_share=True)
    set_title(axes, "Power", _PANEL_WIDTH)


def _verdict_lines(rules: list[Record], evaluations: list[Record]) -> dict[str, dict[int, str]]:
    """For the model and its main rules, the verdict at the index of each evaluation."""
    indices = {(one["version"], one["digest"]): index for index, one in enumerate(evaluations)}
    by_rule = group_by((one for one in rules if (one["version"], one["digest"]) in indices), "rule")
    main = sorted(by_rule, key=_weakest_and_largest_first)[:_MOST_RULES]
    lines = {"model": {index: one["verdict"] for index, one in enumerate(evaluations)}}
    for history in sorted(main, key=lambda history: history[0]["rule"]):
        lines[f"rule {history[0]['rule']}"] = {
            indices[one["version"], one["digest"]]: one["verdict"] for one in history
        }
    return lines


def _weakest_and_largest_first(history: list[Record]) -> tuple[int, int]:
    weaker = sum(one["verdict"] == "weaker" for one in history)
    return -weaker, -sum(one["row_count"] for one in history)


def _draw_metrics(axes: Axes, model: Record, evaluations: list[Record]) -> None:
    labels = {"precision": "precision", "recall": "recall"}
    if not decision_of(model):
        labels["error"] = "error"
    if model["positive"]:
        labels["positive_share"] = "share of cases"
    palette = Palette(["", *labels], in_order=True)  # the first colour is a grey, for baselines
    for name, label in labels.items():
        style = palette.line(name)
        style.update(linestyle="-", markevery=len(evaluations) // _MOST_MARKS + 1)
        axes.plot([one[name] for one in evaluations], label=label, **style)
        if model[name] is not None:
            axes.axhline(model[name], color=palette.colour(name), linestyle=":", linewidth=0.9)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _draw_verdicts(axes: Axes, lines: dict[str, dict[int, str]], evaluations: list[Record]) -> None:
    for verdict, (marker, colour) in _VERDICTS.items():
        cells = [(x, y) for y, row in enumerate(lines.values()) for x in row if row[x] == verdict]
        xs, ys = [x for x, _ in cells], [y for _, y in cells]
        axes.plot(xs, ys, marker, color=colour, label=verdict)
    axes.set_yticks(range(len(lines)), list(lines))
    axes.set(ylim=(len(lines) - 0.4, -0.6), xlim=(-0.5, len(evaluations) - 0.5))
    ticks = range(0, len(evaluations), len(evaluations) // _MOST_TICKS + 1)
    axes.set_xticks(ticks, [name_of(evaluations[x])[-20:] for x in ticks], rotation=30, ha="right")
    axes.grid(visible=False)
