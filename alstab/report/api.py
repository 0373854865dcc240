"""The methods of `Warehouse` that show trees, draw figures and write the HTML report.

Each `plot_` method is also the `alstab plot` of its name, with its docstring as the help. It
imports matplotlib only when it is called.
"""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from duckdb import DuckDBPyConnection

from alstab import checks
from alstab.errors import AlstabError, AlstabWarning
from alstab.flags import Flag, flatten_options
from alstab.models.queries import EPSILON, ModelName, cutoffs, history
from alstab.options import Depth, FigureFile, Overwrite, Place
from alstab.queries.parameters import (
    ACROSS,
    DEFAULT_ALPHA,
    Across,
    Aggregation,
    Alpha,
    FoldTest,
    Metric,
    RankTest,
    ReportOptions,
    SeriesFilter,
    StudyName,
)
from alstab.queries.ranks import compare_all_pairs, ranks
from alstab.queries.scores import TRADEOFF_STATISTICS, pool_curve, tradeoff
from alstab.queries.selection import make_selection
from alstab.queries.verdicts import rejections, verdicts
from alstab.registry import KINDS
from alstab.report.show import OneTree, ShowOptions, TwoTrees, diff, show
from alstab.storage.output_files import FIGURE_ENDINGS, REPORT_ENDINGS, Destination, OutputFile
from alstab.storage.sql import Frame, Rows
from alstab.storage.store import Store
from alstab.terminal import busy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_Drawn = TypeVar("_Drawn", bound=Rows)
_X_AXES = ("share", "labels")
_XAxis = Annotated[
    str, Flag("--x", "", "The pool's share, or the number of labels.", choices=_X_AXES)
]
_Against = Annotated[
    str, Flag("--against", "", "What to set stability against.", choices=TRADEOFF_STATISTICS)
]


class Reporting:
    """A `plot_` method returns a matplotlib Figure, and with `path` also writes it.

    A tree is named by its id, as `DATASET/METHOD/LEARNER/RUN/ITERATION`, or as a model.
    """

    store: Store

    @flatten_options
    def plot_curve(
        self,
        metric: Metric,
        *,
        x: _XAxis = "share",
        series: SeriesFilter,
        path: FigureFile = None,
        replace: Overwrite = False,
    ) -> "Figure":
        """Draw a statistic against the share of the pool labelled.

        alstab plot curve --statistic finalstab --dataset wdbc -o curve.pdf

        Without a statistic it draws error, and without a dataset a grid of all.
        """
        from alstab.report.charts import curve_figure

        checks.choice("x", x, _X_AXES)
        query = partial(pool_curve, metric=metric.or_statistic("error"), series=series)
        return self._plot(query, partial(curve_figure, x=x), path, replace)

    @flatten_options
    def plot_ranks(
        self,
        metric: Metric,
        *,
        series: SeriesFilter,
        across: Across = ACROSS[0],
        aggregation: Aggregation,
        test: RankTest,
        path: FigureFile = None,
        replace: Overwrite = False,
    ) -> "Figure":
        """Draw a critical-difference diagram of the average ranks.

        alstab plot ranks --statistic runstab --epsilon 5 -o ranks.pdf

        Without a statistic it ranks by error, or by an imported table's score.
        """
        from alstab.report.diagrams import rank_figure

        metric = self._with_one_statistic(metric, series)
        query = partial(
            ranks, metric=metric, series=series, across=across, aggregation=aggregation, test=test
        )
        return self._plot(query, rank_figure, path, replace)

    @flatten_options
    def plot_matrix(
        self,
        metric: Metric,
        *,
        series: SeriesFilter,
        across: Across = ACROSS[0],
        aggregation: Aggregation,
        alpha: Alpha = DEFAULT_ALPHA,
        path: FigureFile = None,
        replace: Overwrite = False,
    ) -> "Figure":
        """Draw every pair's mean difference, wins, ties, losses and p-value.

        alstab plot matrix --statistic runstab --epsilon 5 -o matrix.pdf

        Unlike a rank, a cell does not depend on which other methods took part.
        """
        from alstab.report.diagrams import matrix_figure

        query = partial(
            compare_all_pairs,
            metric=self._with_one_statistic(metric, series),
            series=series,
            across=across,
            aggregation=aggregation,
            alpha=alpha,
        )
        return self._plot(query, matrix_figure, path, replace)

    @flatten_options
    def plot_tradeoff(
        self,
        metric: Metric,
        *,
        against: _Against = "error",
        series: SeriesFilter,
        across: Across = ACROSS[0],
        path: FigureFile = None,
        replace: Overwrite = False,
    ) -> "Figure":
        """Draw each method's stability against its error.

        alstab plot tradeoff --epsilon 5 -o tradeoff.pdf

        Without a statistic it draws runstab.
        """
        from alstab.report.charts import tradeoff_figure

        metric = metric.or_statistic("runstab")
        query = partial(tradeoff, metric=metric, series=series, across=across, against=against)
        return self._plot(query, tradeoff_figure, path, replace)

    @flatten_options
    def plot_verdicts(
        self, *, test: FoldTest, path: FigureFile = None, replace: Overwrite = False
    ) -> "Figure":
        """Draw wins and losses against a baseline as a grid.

        alstab plot verdicts --test 10-fold-t --test 5x2cv-t -o verdicts.pdf
        """
        from alstab.report.diagrams import verdict_figure

        return self._plot(partial(verdicts, test=test), verdict_figure, path, replace)

    def plot_null(
        self,
        *,
        alpha: Alpha = DEFAULT_ALPHA,
        study: StudyName = None,
        path: FigureFile = None,
        replace: Overwrite = False,
    ) -> "Figure":
        """Draw each test's Type I error and power.

        alstab plot null --alpha 0.01 -o null.pdf
        """
        from alstab.report.charts import null_figure

        return self._plot(partial(rejections, alpha=alpha, study=study), null_figure, path, replace)

    def plot_gain(
        self, model: ModelName = None, *, path: FigureFile = None, replace: Overwrite = False
    ) -> "Figure":
        """Draw how many of the cases a model finds among its riskiest rows.

        alstab plot gain --model late -o gain.png
        """
        from alstab.report.charts import gain_figure

        return self._plot(partial(cutoffs, model=model), gain_figure, path, replace)

    def plot_history(
        self, model: ModelName = None, *, path: FigureFile = None, replace: Overwrite = False
    ) -> "Figure":
        """Draw how a model and its rules have fared in each evaluation.

        alstab plot history --model late -o history.png
        """
        from alstab.report.charts import history_figure

        return self._plot(partial(history, model=model), history_figure, path, replace)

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
    def plot_tree(
        self,
        options: OneTree,
        *,
        depth: Depth = None,
        path: FigureFile = None,
        replace: Overwrite = False,
    ) -> "Figure":
        """Draw a tree or a model, shading the leaves that recur.

        alstab plot tree wdbc/qbag/dkm/1 --epsilon 5 -o tree.pdf
        """
        from alstab.report.tree_plot import tree_figure

        _check_depth(depth)
        target = _figure_file(self.store, path, replace)
        with self.store.read() as connection:
            nodes, tree, _ = show(connection, ShowOptions(**vars(options)))
        epsilon = EPSILON if "model" in tree else options.epsilon
        return _save_figure(tree_figure(tree, nodes.records, epsilon, depth), target)

    @flatten_options
    def plot_diff(
        self,
        options: TwoTrees,
        *,
        depth: Depth = None,
        path: FigureFile = None,
        replace: Overwrite = False,
    ) -> "Figure":
        """Draw two trees side by side, with their shared regions shaded.

        alstab plot diff wdbc/qbag/dkm/1 wdbc/qbag/dkm/2 --epsilon 5 -o diff.pdf
        """
        from alstab.report.tree_plot import diff_figure

        _check_depth(depth)
        target = _figure_file(self.store, path, replace)
        with self.store.read() as connection:
            regions, trees, nodes = diff(connection, options, with_nodes=True)
        return _save_figure(diff_figure(trees, nodes, regions.records, depth), target)

    @flatten_options
    def report(
        self,
        path: Annotated[Place, Flag("--output -o", "FILE", "Ends in .html.", Path)] = "report.html",
        *,
        options: ReportOptions,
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
        subtitle = f"From the warehouse {self.store.path.name}"
        title = title or (
            chapters[0].title if len(chapters) == 1 else f"Results: {self.store.path.stem}"
        )
        with busy("Drawing the figures"):
            target.write(render_page(title, subtitle, chapters).encode())
        return target.path

    def _with_one_statistic(self, metric: Metric, series: SeriesFilter) -> Metric:
        """`metric`, with the study's first statistic if it names none."""
        if metric.statistic:
            return metric
        with self.store.read() as connection:
            study = make_selection(connection, series).study
        return metric.or_statistic(KINDS[study.kind].statistics[0])

    def _plot(
        self,
        query: Callable[[DuckDBPyConnection], _Drawn],
        draw: Callable[[_Drawn], "Figure"],
        path: Destination | None,
        replace: bool,
    ) -> "Figure":
        target = _figure_file(self.store, path, replace)
        with self.store.read() as connection:
            rows = query(connection)
        if not rows.records:
            raise AlstabError(" ".join(["There is nothing to draw.", *rows.notes]))
        for note in rows.notes:
            warnings.warn(note, AlstabWarning, stacklevel=4)
        return _save_figure(draw(rows), target)


def _figure_file(store: Store, path: Destination | None, replace: bool) -> OutputFile | None:
    """The file for a figure, if any. A path that cannot be written is refused before drawing."""
    return None if path is None else OutputFile(store, path, FIGURE_ENDINGS, replace)


def _save_figure(figure: "Figure", file: OutputFile | None) -> "Figure":
    """Warn of characters that no font has, write the figure if there is a file, and return it."""
    from alstab.report.canvas import render_figure, warn_of_missing_glyphs

    warn_of_missing_glyphs(figure)
    if file:
        file.write(render_figure(figure, file.path.suffix[1:].lower()))
    return figure


def _check_depth(depth: int | None) -> None:
    if depth is not None:
        checks.whole("--depth", depth, 1)
