"""Looking at stored trees and their rules."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from alstab import checks
from alstab.api import options as opt
from alstab.api.base import WarehouseBase
from alstab.api.drawing import figure_file, finished
from alstab.data.options import checked_name
from alstab.flags import flatten_options
from alstab.models.queries import EPSILON
from alstab.warehouse.rows import Frame
from alstab.warehouse.storing.scoring import score_finished_series
from alstab.workflows.showing import OneTree, ShowOptions, TwoTrees, diff, show

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Inspecting(WarehouseBase):
    """A tree is named by its id, as `DATASET/METHOD/LEARNER/RUN/ITERATION`, or as a model."""

    @flatten_options
    def show(self, options: ShowOptions) -> Frame:
        """List a tree's nodes in preorder, or a model's rules. `attrs["text"]` is its text."""
        with self._store.read() as connection:
            shown = show(connection, options)
        return shown.rows.to_frame(text=shown.text, trees=[shown.tree])

    @flatten_options
    def diff(self, options: TwoTrees) -> Frame:
        """List two trees' shared and differing regions, with their stability and agreement."""
        with self._store.read() as connection:
            compared = diff(connection, options)
        return compared.regions.to_frame(trees=compared.trees)

    @flatten_options
    def plot_tree(
        self,
        options: OneTree,
        *,
        depth: opt.Depth = None,
        path: opt.FigureFile = None,
        replace: opt.Overwrite = False,
    ) -> "Figure":
        """Draw a tree or a model, shading the leaves that recur.

        alstab plot tree wdbc/qbag/dkm/1 --epsilon 5 -o tree.pdf
        """
        from alstab.report.figures.trees import tree_figure

        _check_depth(depth)
        target = figure_file(self._store, path, replace)
        with self._store.read() as connection:
            nodes, tree, _ = show(connection, ShowOptions(**vars(options)))
        epsilon = EPSILON if "model" in tree else options.epsilon
        return finished(tree_figure(tree, nodes.records, epsilon, depth), target)

    @flatten_options
    def plot_diff(
        self,
        options: TwoTrees,
        *,
        depth: opt.Depth = None,
        path: opt.FigureFile = None,
        replace: opt.Overwrite = False,
    ) -> "Figure":
        """Draw two trees side by side, with their shared regions shaded.

        alstab plot diff wdbc/qbag/dkm/1 wdbc/qbag/dkm/2 --epsilon 5 -o diff.pdf
        """
        from alstab.report.figures.trees import diff_figure

        _check_depth(depth)
        target = figure_file(self._store, path, replace)
        with self._store.read() as connection:
            regions, trees, nodes = diff(connection, options, with_nodes=True)
        return finished(diff_figure(trees, nodes, regions.records, depth), target)

    def import_trees(
        self,
        trees: Sequence[Any] | Mapping[Any, Any],
        X: Any,
        y: Any = None,
        *,
        dataset: str,
        method: str = "imported",
        study: str = "trees",
        replace: bool = False,
    ) -> Frame:
        """Store fitted trees, scikit-learn's or ours, as the runs of one method.

        They are measured on `X` and `y`, which should be held-out rows, and are stored as
        `dataset`. A mapping's keys label its trees. Returns their rows of the view `trees`.
        """
        from alstab.workflows.importing import Import

        study, method = checked_name("study", study), checked_name("method", method)
        if not isinstance(trees, Sequence | Mapping):
            trees = [trees]
        incoming = Import(trees, X, y, checked_name("dataset", dataset))
        with self._store.write(create=True) as connection:
            rows = incoming.store(connection, study, method, replacing=replace)
            score_finished_series(connection)
        return rows.to_frame()


def _check_depth(depth: int | None) -> None:
    if depth is not None:
        checks.whole("--depth", depth, 1)
