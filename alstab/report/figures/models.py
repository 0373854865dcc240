"""A model's gain from looking at its riskiest rows, and its history of checks."""

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from alstab.models.findings import is_fair, name_of, subject, title
from alstab.models.queries import decision_of
from alstab.report.figures.canvas import MUTED, SMALL, house_style, lettered, new_figure
from alstab.report.figures.charts import set_title
from alstab.report.figures.palette import Palette
from alstab.report.layout import Record, grouped
from alstab.shares import share

_LINE, _ALARM = "#0072b2", "#d55e00"
_MOST_MARKS, _MOST_RULES, _MOST_TICKS = 40, 20, 12
_VERDICTS = {"holds": ("o", "#009e73"), "weaker": ("X", _ALARM), "too few rows": (".", "#b5bcc4")}


@house_style()
def gain_figure(cutoffs: list[Record], then: Record) -> Figure:
    figure = new_figure(4.2, 3.6, is_constrained=True)
    axes = figure.subplots()
    flagged, found = ([0, *(cut[name] for cut in cutoffs)] for name in ("flagged", "recall"))
    axes.plot([0, 1], [0, 1], color=MUTED, linestyle="--", linewidth=0.8, label="chance")
    marker = "o" if len(cutoffs) <= _MOST_MARKS else ""
    axes.plot(
        flagged,
        found,
        color=_LINE,
        marker=marker,
        markersize=3,
        clip_on=False,
        label="the riskiest rules first",
    )
    for cut in (cut for cut in cutoffs if cut["chosen"]):
        label = f"flagged: {share(cut['flagged'])} of the rows, {share(cut['recall'])} of the cases"
        axes.plot(cut["flagged"], cut["recall"], "D", color=_ALARM, clip_on=False, label=label)
    axes.set(
        xlim=(0, 1),
        ylim=(0, 1),
        xlabel="Share of the rows looked at",
        ylabel="Share of the cases found",
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower right", fontsize=SMALL)
    set_title(axes, f"{title(then)}: finding {subject(then)}, on unseen rows", 3.6)
    return lettered(figure)


@house_style()
def history_figure(rules: list[Record], then: Record, evaluations: list[Record]) -> Figure:
    """The whole model's figures above, and below them each main rule's verdicts."""
    checks = [one for one in evaluations if is_fair(one)] or evaluations
    places = {(one["version"], one["digest"]): place for place, one in enumerate(checks)}
    rules = [rule for rule in rules if (rule["version"], rule["digest"]) in places]
    by_rule = sorted(grouped(rules, "rule"), key=_interest)[:_MOST_RULES]
    by_rule.sort(key=lambda own: own[0]["rule"])
    lines = [[(place, one["verdict"]) for place, one in enumerate(checks)]]
    lines += [
        [(places[one["version"], one["digest"]], one["verdict"]) for one in own] for own in by_rule
    ]
    heights = 2.0, 0.16 * len(lines) + 0.1
    figure = new_figure(6.0, sum(heights) + 1.3, is_constrained=True)
    top, bottom = figure.subplots(2, sharex=True, height_ratios=heights)
    named = {"precision": "precision", "recall": "recall"} | (
        {} if decision_of(then) else {"error": "error"}
    )
    named |= {"positive_share": "share of cases"} if then["positive"] else {}
    looks = Palette(["", *named])
    for name, label in named.items():
        style = looks.line(name) | {"linestyle": "-", "markevery": len(checks) // _MOST_MARKS + 1}
        top.plot([one[name] for one in checks], label=label, **style)
        if then[name] is not None:
            top.axhline(then[name], color=looks.colour(name), linestyle=":", linewidth=0.9)
    top.set_ylim(bottom=0)
    top.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for verdict, (marker, colour) in _VERDICTS.items():
        points = [(x, y) for y, line in enumerate(lines) for x, own in line if own == verdict]
        bottom.plot(
            [x for x, _ in points], [y for _, y in points], marker, color=colour, label=verdict
        )
    bottom.set_yticks(range(len(lines)), ["model", *(f"rule {own[0]['rule']}" for own in by_rule)])
    bottom.set(ylim=(len(lines) - 0.4, -0.6), xlim=(-0.5, len(checks) - 0.5))
    ticks = range(0, len(checks), len(checks) // _MOST_TICKS + 1)
    bottom.set_xticks(ticks, [name_of(checks[at])[-20:] for at in ticks], rotation=30, ha="right")
    bottom.grid(visible=False)
    figure.legend(loc="outside lower center", ncols=4, fontsize=SMALL)
    set_title(top, f"{then['model']}: its checks, with the figures from fitting dotted", 5.2)
    return lettered(figure)


def _interest(rule: list[Record]) -> tuple[int, int]:
    return -sum(one["verdict"] == "weaker" for one in rule), -sum(one["row_count"] for one in rule)
