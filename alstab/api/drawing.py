"""Figures from Python. matplotlib is imported only when one is drawn."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alstab import checks
from alstab.api.base import WarehouseBase
from alstab.errors import AlstabError, AlstabWarning
from alstab.report.figures.palette import Palette
from alstab.report.files import FIGURE_ENDINGS, Destination, checked_path
from alstab.warehouse.queries import figures, folds, ranks, trees
from alstab.warehouse.queries.arguments import DEFAULT_ALPHA, Names
from alstab.warehouse.queries.selection import choose
from alstab.warehouse.queries.tree_names import find_tree
from alstab.warehouse.rows import Record, Rows
from alstab.warehouse.studies import get_study

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Drawing(WarehouseBase):
    """Each method is the `alstab plot` of its name, and returns a matplotlib Figure.

    With `path` it also writes the figure, as PNG, SVG or PDF by the ending.
    """

    def plot_curve(
        self,
        statistic: str = "error",
        *,
        measure: str | None = None,
        epsilon: float | None = None,
        criterion: str | None = None,
        study: str | None = None,
        datasets: Names = None,
        methods: Names = None,
        path: Destination | None = None,
    ) -> "Figure":
        """A statistic against the share of the pool labelled, for each dataset and criterion."""
        from alstab.report.figures.curves import curve_figure

        return self._draw(
            path,
            self._coloured(curve_figure),
            figures.pool_curve,
            statistic=statistic or "error",
            measure=measure,
            epsilon=epsilon,
            criterion=criterion,
            study=study,
            datasets=datasets,
            methods=methods,
        )

    def plot_ranks(
        self,
        statistic: str | None = None,
        *,
        measure: str | None = None,
        epsilon: float | None = None,
        criterion: str | None = None,
        study: str | None = None,
        datasets: Names = None,
        methods: Names = None,
        alpha: float = DEFAULT_ALPHA,
        posthoc: str = "nemenyi",
        control: str | None = None,
        decimals: int | None = None,
        scheme: str | None = None,
        path: Destination | None = None,
    ) -> "Figure":
        """A critical-difference diagram for each criterion. Default: error, or the score."""
        from alstab.report.figures.ranks import rank_figure

        if statistic is None:
            with self._store.read() as connection:
                chosen = choose(connection, study=study).study
            statistic = "score" if chosen.kind == "scores" else "error"
        return self._draw(
            path,
            self._coloured(rank_figure),
            ranks.ranks,
            statistic=statistic,
            measure=measure,
            epsilon=epsilon,
            criterion=criterion,
            study=study,
            datasets=datasets,
            methods=methods,
            alpha=alpha,
            posthoc=posthoc,
            control=control,
            decimals=decimals,
            scheme=scheme,
        )

    def plot_tradeoff(
        self,
        statistic: str = "runstab",
        *,
        measure: str | None = None,
        epsilon: float | None = None,
        criterion: str | None = None,
        study: str | None = None,
        datasets: Names = None,
        methods: Names = None,
        path: Destination | None = None,
    ) -> "Figure":
        """Each method's stability against its error, as means over the datasets."""
        from alstab.report.figures.tradeoff import tradeoff_figure

        return self._draw(
            path,
            self._coloured(tradeoff_figure),
            figures.tradeoff,
            statistic=statistic,
            measure=measure,
            epsilon=epsilon,
            criterion=criterion,
            study=study,
            datasets=datasets,
            methods=methods,
        )

    def plot_verdicts(
        self,
        *,
        baseline: str | None = None,
        alpha: float = DEFAULT_ALPHA,
        correction: str = "none",
        tests: Names = None,
        study: str | None = None,
        datasets: Names = None,
        path: Destination | None = None,
    ) -> "Figure":
        """Each method's wins and losses against a baseline (default: bagging), under each test."""
        from alstab.report.figures.verdicts import verdict_figure

        return self._draw(
            path,
            verdict_figure,
            folds.verdicts,
            baseline=baseline,
            alpha=alpha,
            correction=correction,
            tests=tests,
            study=study,
            datasets=datasets,
        )

    def plot_null(
        self,
        *,
        alpha: float = DEFAULT_ALPHA,
        study: str | None = None,
        path: Destination | None = None,
    ) -> "Figure":
        """Each test's Type I error and power in a null study."""
        from alstab.report.figures.null import null_figure

        return self._draw(path, null_figure, folds.rejections, alpha=alpha, study=study)

    def plot_tree(
        self,
        tree: int | str,
        *,
        epsilon: float = 0.0,
        depth: int | None = None,
        study: str | None = None,
        path: Destination | None = None,
    ) -> "Figure":
        """A tree, down to `depth` tests, with each leaf shaded by how often its region recurs."""
        from alstab.report.figures.trees import tree_figure

        target = _checked(path, depth)
        with self._store.read() as connection:
            found = find_tree(connection, tree, study)
            nodes = trees.tree_nodes(connection, found["tree_id"], epsilon).records
        return _delivered(tree_figure(found, nodes, epsilon, depth), target)

    def plot_diff(
        self,
        a: int | str,
        b: int | str,
        *,
        epsilon: float = 0.0,
        depth: int | None = None,
        study: str | None = None,
        path: Destination | None = None,
    ) -> "Figure":
        """Two trees side by side, down to `depth` tests, with their shared regions shaded."""
        from alstab.report.figures.trees import diff_figure

        target = _checked(path, depth)
        with self._store.read() as connection:
            found = [find_tree(connection, tree, study) for tree in (a, b)]
            ids = [tree["tree_id"] for tree in found]
            regions = trees.diff(connection, ids[0], ids[1], epsilon).records
            nodes = [trees.tree_nodes(connection, tree_id).records for tree_id in ids]
        return _delivered(diff_figure(found, nodes, regions, depth), target)

    def _coloured(
        self, draw: "Callable[[list[Record], Palette], Figure]"
    ) -> "Callable[[list[Record]], Figure]":
        """`draw`, given the palette of the study that the rows come from."""

        def with_palette(records: list[Record]) -> "Figure":
            with self._store.read() as connection:
                study = get_study(connection, records[0]["study"])
            return draw(records, Palette(study.methods))

        return with_palette

    def _draw(
        self,
        path: Destination | None,
        draw: "Callable[[list[Record]], Figure]",
        question: Callable[..., Rows],
        **options: Any,
    ) -> "Figure":
        target = _checked(path)
        with self._store.read() as connection:
            rows = question(connection, **options)
        if not rows.records:
            raise AlstabError(" ".join(["There is nothing to draw.", *rows.notes]))
        for note in rows.notes:
            warnings.warn(note, AlstabWarning, stacklevel=3)
        return _delivered(draw(rows.records), target)


def _checked(path: Destination | None, depth: int | None = None) -> Path | None:
    if depth is not None:
        checks.whole("--depth", depth, 1)
    return None if path is None else checked_path(path, FIGURE_ENDINGS)


def _delivered(figure: "Figure", path: Path | None) -> "Figure":
    from alstab.report.figures.canvas import save, warn_of_missing_glyphs

    warn_of_missing_glyphs(figure)
    if path:
        save(figure, path)
    return figure
