"""Figures. matplotlib is imported only when one is drawn.

Each method is also the `alstab plot` of its name, with its docstring as the help.
"""

import inspect
import pkgutil
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alstab.api import options as opt
from alstab.api.base import WarehouseBase, passed
from alstab.errors import AlstabError, AlstabWarning
from alstab.kinds import KINDS
from alstab.report.figures.palette import Palette
from alstab.report.files import FIGURE_ENDINGS, Destination, checked_path
from alstab.warehouse.queries import figures, folds, ranks
from alstab.warehouse.queries.arguments import DEFAULT_ALPHA, Names
from alstab.warehouse.queries.choosing import choose
from alstab.warehouse.rows import Rows
from alstab.warehouse.studies import get_study

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Drawing(WarehouseBase):
    """Each method returns a matplotlib Figure, and with `path` also writes it."""

    def plot_curve(
        self,
        statistic: opt.Statistic = "error",
        *,
        measure: opt.Measure = None,
        epsilon: opt.AnyEpsilon = None,
        learner: opt.OnlyLearners = None,
        criterion: opt.Criterion = None,
        study: opt.Study = None,
        datasets: opt.Datasets = None,
        methods: opt.Methods = None,
        path: opt.FigureFile = None,
    ) -> "Figure":
        """Draw a statistic against the share of the pool labelled.

        alstab plot curve --statistic finalstab --dataset wdbc -o curve.pdf

        Without a dataset it draws a grid of all.
        """
        statistic = statistic or "error"
        return self._draw(figures.pool_curve, "curves:curve_figure", locals())

    def plot_ranks(
        self,
        statistic: opt.Statistic = None,
        *,
        measure: opt.Measure = None,
        epsilon: opt.AnyEpsilon = None,
        learner: opt.OnlyLearners = None,
        criterion: opt.Criterion = None,
        study: opt.Study = None,
        datasets: opt.Datasets = None,
        methods: opt.Methods = None,
        across: opt.Across = "methods",
        alpha: opt.Alpha = DEFAULT_ALPHA,
        posthoc: opt.Posthoc = "nemenyi",
        control: opt.Control = None,
        decimals: opt.Decimals = None,
        scheme: opt.Scheme = None,
        path: opt.FigureFile = None,
    ) -> "Figure":
        """Draw a critical-difference diagram of the average ranks.

        alstab plot ranks --statistic runstab --epsilon 5 -o ranks.pdf

        Without a statistic it ranks by error, or by an imported table's score.
        """
        statistic = statistic or self._first_statistic(study, datasets)
        return self._draw(ranks.ranks, "ranks:rank_figure", locals())

    def plot_matrix(
        self,
        statistic: opt.Statistic = None,
        *,
        measure: opt.Measure = None,
        epsilon: opt.AnyEpsilon = None,
        learner: opt.OnlyLearners = None,
        criterion: opt.Criterion = None,
        study: opt.Study = None,
        datasets: opt.Datasets = None,
        methods: opt.Methods = None,
        across: opt.Across = "methods",
        alpha: opt.Alpha = DEFAULT_ALPHA,
        decimals: opt.Decimals = None,
        scheme: opt.Scheme = None,
        path: opt.FigureFile = None,
    ) -> "Figure":
        """Draw every pair's mean difference, wins, ties, losses and p-value.

        alstab plot matrix --statistic runstab --epsilon 5 -o matrix.pdf

        Unlike a rank, a cell does not depend on which other methods took part.
        """
        statistic = statistic or self._first_statistic(study, datasets)
        return self._draw(figures.matrix, "matrix:matrix_figure", locals())

    def plot_tradeoff(
        self,
        statistic: opt.Statistic = "runstab",
        *,
        measure: opt.Measure = None,
        epsilon: opt.AnyEpsilon = None,
        learner: opt.OnlyLearners = None,
        criterion: opt.Criterion = None,
        study: opt.Study = None,
        datasets: opt.Datasets = None,
        methods: opt.Methods = None,
        across: opt.Across = "methods",
        against: opt.Against = "error",
        path: opt.FigureFile = None,
    ) -> "Figure":
        """Draw each method's stability against its error.

        alstab plot tradeoff --epsilon 5 -o tradeoff.pdf
        """
        return self._draw(figures.tradeoff, "tradeoff:tradeoff_figure", locals())

    def plot_verdicts(
        self,
        *,
        statistic: opt.Statistic = None,
        baseline: opt.Baseline = None,
        alpha: opt.Alpha = DEFAULT_ALPHA,
        correction: opt.Correction = "none",
        tests: opt.Tests = None,
        study: opt.Study = None,
        datasets: opt.Datasets = None,
        path: opt.FigureFile = None,
    ) -> "Figure":
        """Draw wins and losses against a baseline as a grid.

        alstab plot verdicts --test 10-fold-t --test 5x2cv-t -o verdicts.pdf
        """
        return self._draw(folds.verdicts, "verdicts:verdict_figure", locals())

    def plot_null(
        self,
        *,
        alpha: opt.Alpha = DEFAULT_ALPHA,
        study: opt.Study = None,
        path: opt.FigureFile = None,
    ) -> "Figure":
        """Draw each test's Type I error and power.

        alstab plot null --alpha 0.01 -o null.pdf
        """
        return self._draw(folds.rejections, "null:null_figure", locals())

    def _first_statistic(self, study: str | None, datasets: Names) -> str:
        with self._store.read() as connection:
            return KINDS[choose(connection, study=study, datasets=datasets).study.kind].statistics[
                0
            ]

    def _draw(
        self, question: Callable[..., Rows], figure: str, arguments: Mapping[str, Any]
    ) -> "Figure":
        """`figure` is a `module:function` of `report.figures`, which may take a `palette`."""
        target = figure_path(arguments["path"])
        with self._store.read() as connection:
            rows = question(connection, **passed(arguments, "path"))
            if not rows.records:
                raise AlstabError(" ".join(["There is nothing to draw.", *rows.notes]))
            study = get_study(connection, rows.records[0]["study"])
        for note in rows.notes:
            warnings.warn(note, AlstabWarning, stacklevel=3)
        draw = pkgutil.resolve_name(f"alstab.report.figures.{figure}")
        rivals = study.criteria if arguments.get("across") == "learners" else study.methods
        palette = [Palette(rivals)] * ("palette" in inspect.signature(draw).parameters)
        return finished(draw(rows.records, *palette), target)


def figure_path(path: Destination | None) -> Path | None:
    return None if path is None else checked_path(path, FIGURE_ENDINGS)


def finished(figure: "Figure", path: Path | None) -> "Figure":
    from alstab.report.figures.canvas import save, warn_of_missing_glyphs

    warn_of_missing_glyphs(figure)
    if path:
        save(figure, path)
    return figure
