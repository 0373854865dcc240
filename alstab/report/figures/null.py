"""Each test's Type I error and power."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from alstab.report.figures.canvas import INK, MUTED, apply_fonts, house_style, new_figure
from alstab.report.figures.charts import add_legend, set_round_ticks, set_title
from alstab.report.figures.fonts import NORMAL
from alstab.report.figures.palette import Palette
from alstab.report.layout import distinct, grouped
from alstab.text import counted
from alstab.warehouse.rows import Record, Rows

_PANEL_WIDTH = 3.6


@house_style()
def null_figure(rows: Rows) -> Figure:
    """Draw the rows of `rejections`: the Type I error, and the power if it was measured."""
    records = rows.records
    tests = distinct(records, "test")
    palette = Palette(tests)
    count = 2 if any(row["advantage"] for row in records) else 1
    figure = new_figure(_PANEL_WIDTH * count + 0.2, 2.9, is_constrained=True)
    [panels] = figure.subplots(1, count, squeeze=False)
    _draw_type_one(panels[0], [row for row in records if not row["advantage"]], palette)
    if count == 2:
        _draw_power(panels[1], records, palette)
        add_legend(figure, {test: palette.line(test) for test in tests})
    return apply_fonts(figure)


def _draw_type_one(axes: Axes, records: list[Record], palette: Palette) -> None:
    for place, row in enumerate(records):
        colour = palette.colour(row["test"])
        axes.hlines(place, row["rate_low"], row["rate_high"], color=colour, linewidth=1.2)
        axes.plot(row["rate"], place, label=row["test"], **palette.point(row["test"], 1.6))
    alpha = records[0]["alpha"]
    axes.axvline(alpha, color=MUTED, linewidth=0.8, linestyle="--", zorder=1)
    axes.annotate(
        f"alpha {alpha:g}", (alpha, -0.5), (3, 0), textcoords="offset points", color=MUTED
    )
    axes.set_yticks(range(len(records)), distinct(records, "test"), size=NORMAL, color=INK)
    axes.set(xlim=(0, None), ylim=(len(records) - 0.5, -0.8))
    axes.set_xlabel("Rejections of equal learners, 95% interval")
    axes.grid(False, axis="y")
    set_round_ticks(axes.xaxis, is_share=True)
    set_title(axes, f"Type I error in {counted(records[0]['trials'], 'trial')}", _PANEL_WIDTH)


def _draw_power(axes: Axes, records: list[Record], palette: Palette) -> None:
    for points in grouped(records, "test"):
        test = points[0]["test"]
        advantages, rates, lows, highs = (
            [row[name] for row in points] for name in ("advantage", "rate", "rate_low", "rate_high")
        )
        axes.plot(advantages, rates, label=test, **palette.line(test))
        axes.fill_between(advantages, lows, highs, color=palette.colour(test), alpha=0.16, lw=0)
    axes.set(ylim=(0, 1.02), xlabel="One learner's advantage in class means", ylabel="Rejections")
    set_round_ticks(axes.yaxis, is_share=True)
    set_title(axes, "Power", _PANEL_WIDTH)
