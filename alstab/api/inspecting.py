"""Looking at stored trees and their rules."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alstab import checks
from alstab.api import options as opt
from alstab.api.base import WarehouseBase
from alstab.api.drawing import figure_path, finished
from alstab.data.options import checked_name
from alstab.report.tables import tree_tables
from alstab.warehouse.queries import trees
from alstab.warehouse.queries.tree_names import find_tree, tree_name

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Inspecting(WarehouseBase):
    """A tree is named by its id, or as `DATASET/METHOD/LEARNER/RUN/ITERATION`."""

    def show(
        self, tree: opt.TreeName, *, epsilon: opt.Epsilon = 0.0, study: opt.Study = None
    ) -> "pd.DataFrame":
        """A tree's nodes in preorder. `attrs["text"]` is the tree as `alstab show` prints it."""
        with self._store.read() as connection:
            found = find_tree(connection, tree, study)
            rows = trees.tree_nodes(connection, found["tree_id"], epsilon)
        rows.attrs["text"] = "\n".join(tree_tables.tree_lines(rows.records))
        rows.attrs["headings"] = [tree_tables.tree_heading(tree_name(found), found)]
        return self._deliver(rows)

    def diff(
        self,
        a: opt.TreeName,
        b: opt.TreeName,
        *,
        epsilon: opt.Epsilon = 0.0,
        study: opt.Study = None,
    ) -> "pd.DataFrame":
        """Two trees' shared and differing regions, each row with their stability and agreement."""
        with self._store.read() as connection:
            found = [find_tree(connection, tree, study) for tree in (a, b)]
            rows = trees.diff(connection, found[0]["tree_id"], found[1]["tree_id"], epsilon)
        rows.attrs["headings"] = [tree_tables.tree_heading(tree_name(one), one) for one in found]
        return self._deliver(rows)

    def plot_tree(
        self,
        tree: opt.TreeName,
        *,
        epsilon: opt.Epsilon = 0.0,
        depth: opt.Depth = None,
        study: opt.Study = None,
        path: opt.FigureFile = None,
    ) -> "Figure":
        """Draw a tree, shading the leaves that recur across runs.

        alstab plot tree wdbc/qbag/dkm/1 --epsilon 5 -o tree.pdf
        """
        from alstab.report.figures.trees import tree_figure

        target = _checked(path, depth)
        with self._store.read() as connection:
            found = find_tree(connection, tree, study)
            nodes = trees.tree_nodes(connection, found["tree_id"], epsilon).records
        return finished(tree_figure(found, nodes, epsilon, depth), target)

    def plot_diff(
        self,
        a: opt.TreeName,
        b: opt.TreeName,
        *,
        epsilon: opt.Epsilon = 0.0,
        depth: opt.Depth = None,
        study: opt.Study = None,
        path: opt.FigureFile = None,
    ) -> "Figure":
        """Draw two trees side by side, with their shared regions shaded.

        alstab plot diff wdbc/qbag/dkm/1 wdbc/qbag/dkm/2 --epsilon 5 -o diff.pdf
        """
        from alstab.report.figures.trees import diff_figure

        target = _checked(path, depth)
        with self._store.read() as connection:
            found = [find_tree(connection, tree, study) for tree in (a, b)]
            ids = [tree["tree_id"] for tree in found]
            regions = trees.diff(connection, ids[0], ids[1], epsilon).records
            nodes = [trees.tree_nodes(connection, tree_id).records for tree_id in ids]
        return finished(diff_figure(found, nodes, regions, depth), target)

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
    ) -> "pd.DataFrame":
        """Store fitted trees, scikit-learn's or ours, as the runs of one method.

        They are measured on `X` and `y`, which should be held-out rows, and are stored as
        `dataset`. A mapping's keys label its trees. Returns their rows of the view `trees`.
        """
        from alstab.warehouse.scoring import score_finished_series
        from alstab.worker.importing import Import

        study, method = checked_name("study", study), checked_name("method", method)
        if not isinstance(trees, Sequence | Mapping):
            trees = [trees]
        incoming = Import(trees, X, y, checked_name("dataset", dataset))
        with self._store.write(create=True) as connection:
            rows = incoming.store(connection, study, method, replacing=replace)
            score_finished_series(connection)
        return rows.to_frame()


def _checked(path: opt.Place | None, depth: int | None) -> Path | None:
    if depth is not None:
        checks.whole("--depth", depth, 1)
    return figure_path(path)
