"""The methods of `Warehouse` that show trees, draw figures and write the HTML report.

Each `plot_` method is also the `alstab plot` of its name, with its docstring as the help. It
imports matplotlib only when it is called.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from alstab import checks
from alstab.errors import AlstabError, AlstabWarning
from alstab.flags import Flag, flatten_options
from alstab.models.queries import ModelName, cutoffs, drivers, history
from alstab.options import Depth, FigureFile, Overwrite, Place
from alstab.queries import parameters
from alstab.queries.parameters import Metric, RankTest, RivalFilter, ScoreFilter
from alstab.queries.ranks import compare_all_pairs, ranks
from alstab.queries.scores import TRADEOFF_STATISTICS, pool_curve, tradeoff
from alstab.queries.selection import make_selection
from alstab.queries.verdicts import rejections, verdicts
from alstab.registry import KINDS
from alstab.report.show import OneTree, ShowOptions, ShowResult, TwoTrees, diff, show
from alstab.storage.output_files import FIGURE_ENDINGS, REPORT_ENDINGS, OutputFile
from alstab.storage.sql import Frame, Rows
from alstab.storage.store import Store
from alstab.terminal import busy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_Drawn = TypeVar("_Drawn")
_X_AXES = ("share", "labels")
_XAxis = Annotated[
    str, Flag("--x", "", "The pool's share, or the number of labels.", choices=_X_AXES)
]
_Against = Annotated[
    str, Flag("--against", "", "What to set stability against.", choices=TRADEOFF_STATISTICS)
]
_Bare = Annotated[bool, Flag("--bare", "", "Leave out the title and caption, for a paper.")]


@dataclass(frozen=True, kw_only=True)
class _Output:
    """The file to write a figure to, if any, and how it is finished."""

    path: FigureFile = None
    replace: Overwrite = False
    bare: _Bare = False


class Reporting:
    """A `plot_` method returns a matplotlib Figure, and with `path` also writes it.

    A tree is named by its id, as `DATASET/METHOD/LEARNER/RUN/ITERATION`, or as a model.
    """

    store: Store

    @flatten_options
    def plot_curve(
        self, metric: Metric, *, x: _XAxis = "share", series: RivalFilter, output: _Output
    ) -> "Figure":
        """Draw a statistic against the share of the pool labelled.

        alstab plot curve --statistic finalstab --dataset wdbc -o curve.pdf

        Without a statistic it draws error, and without a dataset a grid of all.
        """
        from alstab.report.charts import curve_figure

        checks.choice("x", x, _X_AXES)
        options = ScoreFilter.of(metric, series).or_statistic("error")
        return self._plot(output, partial(curve_figure, x=x), pool_curve, options)

    @flatten_options
    def plot_ranks(self, options: ScoreFilter, test: RankTest, output: _Output) -> "Figure":
        """Draw a critical-difference diagram of the average ranks.

        alstab plot ranks --statistic runstab --epsilon 5 -o ranks.pdf

        Without a statistic it ranks by error, or by an imported table's score.
        """
        from alstab.report.diagrams import rank_figure

        return self._plot(output, rank_figure, ranks, self._with_one_statistic(options), test)

    @flatten_options
    def plot_matrix(
        self,
        options: ScoreFilter,
        *,
        alpha: parameters.Alpha = parameters.DEFAULT_ALPHA,
        output: _Output,
    ) -> "Figure":
        """Draw every pair's mean difference, wins, ties, losses and p-value.

        alstab plot matrix --statistic runstab --epsilon 5 -o matrix.pdf

        Unlike a rank, a cell does not depend on which other methods took part.
        """
        from alstab.report.diagrams import matrix_figure

        options = self._with_one_statistic(options)
        return self._plot(output, matrix_figure, compare_all_pairs, options, alpha)

    @flatten_options
    def plot_tradeoff(
        self, metric: Metric, *, against: _Against = "error", series: RivalFilter, output: _Output
    ) -> "Figure":
        """Draw each method's stability against its error.

        alstab plot tradeoff --epsilon 5 -o tradeoff.pdf

        Without a statistic it draws runstab.
        """
        from alstab.report.charts import tradeoff_figure

        options = ScoreFilter.of(metric, series).or_statistic("runstab")
        return self._plot(output, tradeoff_figure, tradeoff, options, against)

    @flatten_options
    def plot_verdicts(self, test: parameters.FoldTest, output: _Output) -> "Figure":
        """Draw wins and losses against a baseline as a grid.

        alstab plot verdicts --test 10-fold-t --test 5x2cv-t -o verdicts.pdf
        """
        from alstab.report.diagrams import verdict_figure

        return self._plot(output, verdict_figure, partial(verdicts, test=test))

    @flatten_options
    def plot_null(self, test: parameters.StudyTest, output: _Output) -> "Figure":
        """Draw each test's Type I error and power.

        alstab plot null --alpha 0.01 -o null.pdf
        """
        from alstab.report.charts import rejections_figure

        return self._plot(output, rejections_figure, rejections, test)

    @flatten_options
    def plot_drivers(
        self, model: ModelName = None, *, series: parameters.SeriesFilter, output: _Output
    ) -> "Figure":
        """Draw the columns that drive the outcome, in a model or in the trees of a study.

        alstab plot drivers --model line -o drivers.png
        """
        from alstab.report.charts import drivers_figure

        return self._plot(output, drivers_figure, partial(drivers, series=series), model)

    @flatten_options
    def plot_gain(self, model: ModelName = None, *, output: _Output) -> "Figure":
        """Draw how many of the cases a model finds among its riskiest rows.

        alstab plot gain --model late -o gain.png
        """
        from alstab.report.charts import gain_figure

        return self._plot(output, gain_figure, cutoffs, model)

    @flatten_options
    def plot_history(self, model: ModelName = None, *, output: _Output) -> "Figure":
        """Draw how a model and its rules have fared in each evaluation.

        alstab plot history --model late -o history.png
        """
        from alstab.report.charts import history_figure

        return self._plot(output, history_figure, history, model)

    @flatten_options
    def plot_tree(self, options: OneTree, *, depth: Depth = None, output: _Output) -> "Figure":
        """Draw a tree or a model, shading the leaves that recur.

        alstab plot tree wdbc/qbag/dkm/1 --epsilon 5 -o tree.pdf
        """
        from alstab.report.tree_plot import tree_figure

        def draw(shown: ShowResult) -> "Figure":
            return tree_figure(shown.tree, shown.rows.records, shown.epsilon, depth)

        _check_depth(depth)
        return self._plot(output, draw, show, ShowOptions(**vars(options)))

    @flatten_options
    def plot_diff(self, options: TwoTrees, *, depth: Depth = None, output: _Output) -> "Figure":
        """Draw two trees side by side, with their shared regions shaded.

        alstab plot diff wdbc/qbag/dkm/1 wdbc/qbag/dkm/2 --epsilon 5 -o diff.pdf
        """
        from alstab.report.tree_plot import diff_figure

        _check_depth(depth)
        query = partial(diff, options=options, with_nodes=True)
        return self._plot(output, partial(diff_figure, depth=depth), query)

    @flatten_options
    def show(self, options: ShowOptions) -> Frame:
        """List a tree's nodes in preorder, or a model's rules. `attrs["text"]` is its text."""
        with self.store.read() as connection:
            shown = show(connection, options)
        return shown.rows.to_frame(text=shown.text, trees=[shown.tree])

    @flatten_options
    def diff(self, options: TwoTrees) -> Frame:
        """List two trees' shared and differing regions, with their stability and agreement."""
        with self.store.read() as connection:
            compared = diff(connection, options)
        return compared.regions.to_frame(trees=compared.trees)

    @flatten_options
    def report(
        self,
        path: Annotated[Place, Flag("--output -o", "FILE", "Ends in .html.", Path)] = "report.html",
        *,
        options: parameters.ReportOptions,
        title: Annotated[str | None, Flag("--title", "TEXT", "The page's heading.")] = None,
        replace: Overwrite = False,
    ) -> Path:
        """Write one self-contained HTML page on every model and study, or on those named.

        Without `epsilon`, ranks and curves use the study's least (usually 0) and rules use 5.
        """
        from alstab.report.chapters import gather_chapters
        from alstab.report.page import render_page

        target = OutputFile(self.store, path, REPORT_ENDINGS, replace)
        with busy("Gathering the results"), self.store.read() as connection:
            chapters = gather_chapters(connection, options)
        with busy("Drawing the figures"):
            target.write(render_page(title, self.store.path, chapters).encode())
        return target.path

    def _with_one_statistic(self, options: ScoreFilter) -> ScoreFilter:
        """`options`, with the study's first statistic if they name none."""
        if options.statistic:
            return options
        series = ScoreFilter(study=options.study, datasets=options.datasets)
        with self.store.read() as connection:
            study = make_selection(connection, series).study
        return options.or_statistic(KINDS[study.kind].statistics[0])

    def _plot(
        self,
        output: _Output,
        draw: Callable[[_Drawn], "Figure"],
        query: Callable[..., _Drawn],
        *arguments: Any,
    ) -> "Figure":
        """Draw the result of `query(connection, *arguments)`. A bad path is refused beforehand."""
        from alstab.report.canvas import bare_figures, render_figure, warn_of_missing_glyphs

        file = None
        if output.path is not None:
            file = OutputFile(self.store, output.path, FIGURE_ENDINGS, output.replace)
        with self.store.read() as connection:
            result = query(connection, *arguments)
        if isinstance(result, Rows):
            if not result.records:
                raise AlstabError(" ".join(["There is nothing to draw.", *result.notes]))
            for note in result.notes:
                warnings.warn(note, AlstabWarning, stacklevel=4)
        with bare_figures(output.bare):
            figure = draw(result)
        warn_of_missing_glyphs(figure)
        if file:
            file.write(render_figure(figure, file.path.suffix[1:].lower()))
        return figure


def _check_depth(depth: int | None) -> None:
    if depth is not None:
        checks.whole("--depth", depth, 1)
