"""A model's gain from looking at its riskiest rows, and its history of checks."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from alstab.models.findings import is_fair, name_of, subject, title
from alstab.models.queries import CutoffRows, HistoryRows, decision_of
from alstab.report.figures.canvas import MUTED, apply_fonts, house_style, new_figure
from alstab.report.figures.charts import set_title
from alstab.report.figures.fonts import SMALL
from alstab.report.figures.palette import Palette
from alstab.report.layout import grouped
from alstab.shares import share
from alstab.warehouse.rows import Record

_GAIN_COLOUR, _ALARM_COLOUR = "#0072b2", "#d55e00"
_MOST_MARKS, _MOST_RULES, _MOST_TICKS = 40, 20, 12
_VERDICTS = {
    "holds": ("o", "#009e73"),
    "weaker": ("X", _ALARM_COLOUR),
    "too few rows": (".", "#b5bcc4"),
}


@house_style()
def gain_figure(rows: CutoffRows) -> Figure:
    """Draw a model's cumulative gain: the share of cases found against that of rows flagged."""
    cutoffs, model = rows.records, rows.model
    figure = new_figure(4.2, 3.6, is_constrained=True)
    axes = figure.subplots()
    flagged, found = ([0, *(cut[name] for cut in cutoffs)] for name in ("flagged", "recall"))
    axes.plot([0, 1], [0, 1], color=MUTED, linestyle="--", linewidth=0.8, label="chance")
    marker = "o" if len(cutoffs) <= _MOST_MARKS else ""
    axes.plot(
        flagged,
        found,
        color=_GAIN_COLOUR,
        marker=marker,
        markersize=3,
        clip_on=False,
        label="the riskiest rules first",
    )
    for cut in (cut for cut in cutoffs if cut["chosen"]):
        label = f"flagged: {share(cut['flagged'])} of the rows, {share(cut['recall'])} of the cases"
        axes.plot(
            cut["flagged"], cut["recall"], "D", color=_ALARM_COLOUR, clip_on=False, label=label
        )
    axes.set(
        xlim=(0, 1),
        ylim=(0, 1),
        xlabel="Share of the rows looked at",
        ylabel="Share of the cases found",
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower right", fontsize=SMALL)
    set_title(axes, f"{title(model)}: finding {subject(model)}, on unseen rows", 3.6)
    return apply_fonts(figure)


@house_style()
def history_figure(rows: HistoryRows) -> Figure:
    """Draw a model's metrics in each evaluation, and below them its main rules' verdicts."""
    evaluations = [one for one in rows.evaluations if is_fair(one)] or rows.evaluations
    verdicts = _verdict_lines(rows.records, evaluations)
    heights = 2.0, 0.16 * len(verdicts) + 0.1
    figure = new_figure(6.0, sum(heights) + 1.3, is_constrained=True)
    top, bottom = figure.subplots(2, sharex=True, height_ratios=heights)
    _draw_metrics(top, rows.model, evaluations)
    _draw_verdicts(bottom, verdicts, evaluations)
    figure.legend(loc="outside lower center", ncols=4, fontsize=SMALL)
    set_title(top, f"{rows.model['model']}: its checks, with the figures from fitting dotted", 5.2)
    return apply_fonts(figure)


def _verdict_lines(rules: list[Record], evaluations: list[Record]) -> dict[str, dict[int, str]]:
    """For the model and its main rules, the verdict at the index of each evaluation."""
    indices = {(one["version"], one["digest"]): index for index, one in enumerate(evaluations)}
    by_rule = grouped((one for one in rules if (one["version"], one["digest"]) in indices), "rule")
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
    palette = Palette(["", *labels])  # the first colour is a grey, for baselines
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
        points = [
            (x, y) for y, line in enumerate(lines.values()) for x in line if line[x] == verdict
        ]
        xs, ys = [x for x, _ in points], [y for _, y in points]
        axes.plot(xs, ys, marker, color=colour, label=verdict)
    axes.set_yticks(range(len(lines)), list(lines))
    axes.set(ylim=(len(lines) - 0.4, -0.6), xlim=(-0.5, len(evaluations) - 0.5))
    ticks = range(0, len(evaluations), len(evaluations) // _MOST_TICKS + 1)
    axes.set_xticks(ticks, [name_of(evaluations[x])[-20:] for x in ticks], rotation=30, ha="right")
    axes.grid(visible=False)
