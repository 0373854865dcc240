"""Figures. matplotlib is imported only when one is drawn.

Each method is also the `alstab plot` of its name, with its docstring as the help.
"""

import inspect
import pkgutil
import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from alstab import checks
from alstab.api.base import WarehouseBase
from alstab.api.options import FigureFile, Overwrite
from alstab.errors import AlstabError, AlstabWarning
from alstab.flags import Flag, spelled_out
from alstab.kinds import KINDS
from alstab.models import queries as models
from alstab.report.figures.palette import Palette
from alstab.report.files import FIGURE_ENDINGS, Destination, Output
from alstab.warehouse.file.store import Store
from alstab.warehouse.queries import figures, folds, ranks
from alstab.warehouse.queries import options as opt
from alstab.warehouse.queries.choosing import choose
from alstab.warehouse.rows import Rows
from alstab.warehouse.storing.studies import get_study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_AXES = ("share", "labels")
_Against = Annotated[
    str, Flag("--against", "", "What to set stability against.", choices=figures.AGAINST)
]


class Drawing(WarehouseBase):
    """Each method returns a matplotlib Figure, and with `path` also writes it."""

    @spelled_out
    def plot_curve(
        self,
        statistic: opt.Statistic = "error",
        *,
        x: Annotated[
            str, Flag("--x", "", "The pool's share, or the number of labels.", choices=_AXES)
        ] = "share",
        path: FigureFile = None,
        replace: Overwrite = False,
        **options: Unpack[opt.Curves],
    ) -> "Figure":
        """Draw a statistic against the share of the pool labelled.

        alstab plot curve --statistic finalstab --dataset wdbc -o curve.pdf

        Without a dataset it draws a grid of all.
        """
        statistic = statistic or "error"
        checks.choice("x", x, _AXES)
        return self._draw(
            figures.pool_curve, "curves:curve_figure", (path, replace), options, statistic, x=x
        )

    @spelled_out
    def plot_ranks(
        self,
        statistic: opt.Statistic = None,
        *,
        path: FigureFile = None,
        replace: Overwrite = False,
        **options: Unpack[opt.Ranking],
    ) -> "Figure":
        """Draw a critical-difference diagram of the average ranks.

        alstab plot ranks --statistic runstab --epsilon 5 -o ranks.pdf

        Without a statistic it ranks by error, or by an imported table's score.
        """
        statistic = statistic or self._first_statistic(options)
        return self._draw(ranks.ranks, "ranks:rank_figure", (path, replace), options, statistic)

    @spelled_out
    def plot_matrix(
        self,
        statistic: opt.Statistic = None,
        *,
        path: FigureFile = None,
        replace: Overwrite = False,
        **options: Unpack[opt.Pairs],
    ) -> "Figure":
        """Draw every pair's mean difference, wins, ties, losses and p-value.

        alstab plot matrix --statistic runstab --epsilon 5 -o matrix.pdf

        Unlike a rank, a cell does not depend on which other methods took part.
        """
        statistic = statistic or self._first_statistic(options)
        return self._draw(
            figures.matrix, "matrix:matrix_figure", (path, replace), options, statistic
        )

    @spelled_out
    def plot_tradeoff(
        self,
        statistic: opt.Statistic = "runstab",
        *,
        against: _Against = "error",
        path: FigureFile = None,
        replace: Overwrite = False,
        **options: Unpack[opt.Rivals],
    ) -> "Figure":
        """Draw each method's stability against its error.

        alstab plot tradeoff --epsilon 5 -o tradeoff.pdf
        """
        return self._draw(
            figures.tradeoff,
            "tradeoff:tradeoff_figure",
            (path, replace),
            options,
            statistic,
            against,
        )

    @spelled_out
    def plot_verdicts(
        self, *, path: FigureFile = None, replace: Overwrite = False, **options: Unpack[opt.Folds]
    ) -> "Figure":
        """Draw wins and losses against a baseline as a grid.

        alstab plot verdicts --test 10-fold-t --test 5x2cv-t -o verdicts.pdf
        """
        return self._draw(folds.verdicts, "verdicts:verdict_figure", (path, replace), options)

    @spelled_out
    def plot_null(
        self, *, path: FigureFile = None, replace: Overwrite = False, **options: Unpack[opt.Trials]
    ) -> "Figure":
        """Draw each test's Type I error and power.

        alstab plot null --alpha 0.01 -o null.pdf
        """
        return self._draw(folds.rejections, "null:null_figure", (path, replace), options)

    def plot_gain(
        self, model: models.ModelName = None, *, path: FigureFile = None, replace: Overwrite = False
    ) -> "Figure":
        """Draw how many of the cases a model finds among its riskiest rows.

        alstab plot gain --model late -o gain.png
        """
        return self._draw_model(models.cutoffs, "gain_figure", model, (path, replace))

    def plot_history(
        self, model: models.ModelName = None, *, path: FigureFile = None, replace: Overwrite = False
    ) -> "Figure":
        """Draw how a model and its rules have fared in each evaluation.

        alstab plot history --model late -o history.png
        """
        return self._draw_model(models.history, "history_figure", model, (path, replace))

    def _draw_model(
        self,
        question: Callable[..., Rows],
        figure: str,
        model: str | None,
        file: tuple[Destination | None, bool],
    ) -> "Figure":
        target = figure_file(self._store, *file)
        with self._store.read() as connection:
            rows = question(connection, model)
        if not rows.records:
            raise AlstabError(" ".join(["There is nothing to draw.", *rows.notes]))
        draw = pkgutil.resolve_name(f"alstab.report.figures.models:{figure}")
        return finished(draw(rows.records, **rows.attrs), target)

    def _first_statistic(self, options: Mapping[str, Any]) -> str:
        with self._store.read() as connection:
            study = choose(connection, {key: options[key] for key in ("study", "datasets")}).study
        return KINDS[study.kind].statistics[0]

    def _draw(
        self,
        question: Callable[..., Rows],
        figure: str,
        file: tuple[Destination | None, bool],
        options: Mapping[str, Any],
        *named: Any,
        **looks: Any,
    ) -> "Figure":
        """`figure` is a `module:function` of `report.figures`, which may take a `palette`."""
        target = figure_file(self._store, *file)
        with self._store.read() as connection:
            rows = question(connection, *named, **options)
            if not rows.records:
                raise AlstabError(" ".join(["There is nothing to draw.", *rows.notes]))
            study = get_study(connection, rows.records[0]["study"])
        for note in rows.notes:
            warnings.warn(note, AlstabWarning, stacklevel=3)
        draw = pkgutil.resolve_name(f"alstab.report.figures.{figure}")
        rivals = study.criteria if options.get("across") == "learners" else study.methods
        palette = [Palette(rivals)] if "palette" in inspect.signature(draw).parameters else []
        return finished(draw(rows.records, *palette, **looks), target)


def figure_file(store: Store, path: Destination | None, replace: bool) -> Output | None:
    return None if path is None else Output(store, path, FIGURE_ENDINGS, replace)


def finished(figure: "Figure", file: Output | None) -> "Figure":
    from alstab.report.figures.canvas import rendered, warn_of_missing_glyphs

    warn_of_missing_glyphs(figure)
    if file:
        file.write(rendered(figure, file.path.suffix[1:].lower()))
    return figure
