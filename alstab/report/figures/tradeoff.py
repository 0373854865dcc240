"""Stability against error, a point for each method."""

from matplotlib.figure import Figure

from alstab.metrics import STATISTICS
from alstab.report.figures.canvas import apply_fonts, house_style, new_figure
from alstab.report.figures.charts import add_legend, limit_y_axis, set_round_ticks, set_title
from alstab.report.figures.palette import Palette
from alstab.report.layout import distinct, grouped
from alstab.report.names import statistic_label
from alstab.text import counted
from alstab.warehouse.queries.steps import SelectedRows


@house_style()
def tradeoff_figure(rows: SelectedRows) -> Figure:
    """Draw the rows of `tradeoff`, in a panel for each learner, on the same scales."""
    records, palette = rows.records, Palette(rows.selection.all_rivals)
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
        set_round_ticks(axes.xaxis)
    limit_y_axis(panels[0], -1 if records[0]["measure"] == "kappa" else 0, 1)
    has_bars = any(row["error_standard_error"] is not None for row in records)
    against = STATISTICS[records[0]["against"]].label
    against += " (bars: ± standard error)" if has_bars else ""
    figure.supxlabel(
        f"{against}; top {'right' if records[0]['higher_is_better'] else 'left'} is best"
    )
    panels[0].set_ylabel(statistic_label(records[0]))
    add_legend(figure, {name: palette.point(name, 1.5) for name in distinct(records, "method")})
    return apply_fonts(figure)
