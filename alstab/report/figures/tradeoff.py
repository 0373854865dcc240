"""Stability against error, a point for each method."""

from matplotlib.figure import Figure

from alstab.metrics import STATISTICS
from alstab.report.figures.canvas import house_style, lettered, new_figure
from alstab.report.figures.charts import add_legend, keep_within, round_ticks, set_title
from alstab.report.figures.palette import Palette
from alstab.report.layout import Record, distinct, grouped
from alstab.report.names import statistic_label
from alstab.text import counted


@house_style()
def tradeoff_figure(records: list[Record], palette: Palette) -> Figure:
    """A panel for each criterion, on the same scales."""
    groups = grouped(records, "criterion")
    width = 4.2 if len(groups) == 1 else 3.5
    figure = new_figure(width * len(groups) + 0.2, 3.0, is_constrained=True)
    [panels] = figure.subplots(1, len(groups), sharex=True, sharey=True, squeeze=False)
    for axes, group in zip(panels, groups, strict=True):
        for row in group:
            axes.errorbar(
                row["error"],
                row["stability"],
                xerr=row["error_standard_error"],
                yerr=row["stability_standard_error"],
                elinewidth=0.8,
                label=row["method"],
                **palette.point(row["method"], 1.8),
            )
        first = group[0]
        title = first["dataset"] or f"Mean of {counted(first['datasets'], 'dataset')}"
        set_title(axes, f"{title}, {first['criterion']}", width - 0.6)
        axes.margins(0.12)
        round_ticks(axes.xaxis)
    keep_within(panels[0], -1 if records[0]["measure"] == "kappa" else 0, 1)
    has_bars = any(row["error_standard_error"] is not None for row in records)
    against = STATISTICS[records[0]["against"]].label
    against += " (bars: ± standard error)" if has_bars else ""
    figure.supxlabel(
        f"{against}; top {'right' if records[0]['higher_is_better'] else 'left'} is best"
    )
    panels[0].set_ylabel(statistic_label(records[0]))
    add_legend(figure, {name: palette.point(name, 1.5) for name in distinct(records, "method")})
    return lettered(figure)
