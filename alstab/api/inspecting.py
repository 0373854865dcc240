"""Looking at stored trees and their rules."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from alstab.api.base import WarehouseBase
from alstab.data.options import checked_name
from alstab.warehouse.queries import rules, trees
from alstab.warehouse.queries.arguments import Names
from alstab.warehouse.queries.tree_names import find_tree

if TYPE_CHECKING:
    import pandas as pd


class Inspecting(WarehouseBase):
    """A tree is named by its id, or as `DATASET/METHOD/CRITERION/RUN/ITERATION`."""

    def rules(
        self,
        *,
        epsilon: float = 0.0,
        min_share: float = rules.DEFAULT_MIN_SHARE,
        iteration: int | None = None,
        study: str | None = None,
        datasets: Names = None,
        methods: Names = None,
        criterion: str | None = None,
    ) -> "pd.DataFrame":
        """The regions that recur in the runs' last trees, or in those of one iteration."""
        with self._store.read() as connection:
            rows = rules.rules(
                connection,
                epsilon=epsilon,
                min_share=min_share,
                iteration=iteration,
                study=study,
                datasets=datasets,
                methods=methods,
                criterion=criterion,
            )
        return rows.to_frame()

    def splits(
        self,
        *,
        epsilon: float = 0.0,
        iteration: int | None = None,
        study: str | None = None,
        datasets: Names = None,
        methods: Names = None,
        criterion: str | None = None,
    ) -> "pd.DataFrame":
        """How often the same trees use each attribute and threshold."""
        with self._store.read() as connection:
            rows = rules.splits(
                connection,
                epsilon=epsilon,
                iteration=iteration,
                study=study,
                datasets=datasets,
                methods=methods,
                criterion=criterion,
            )
        return rows.to_frame()

    def show(
        self, tree: int | str, *, epsilon: float = 0.0, study: str | None = None
    ) -> "pd.DataFrame":
        """A tree's nodes in preorder. `attrs["text"]` is the tree as `alstab show` prints it."""
        from alstab.report.tables.tree_tables import tree_lines

        with self._store.read() as connection:
            rows = trees.tree_nodes(
                connection, find_tree(connection, tree, study)["tree_id"], epsilon
            )
        frame = rows.to_frame()
        frame.attrs["text"] = "\n".join(tree_lines(rows.records))
        return frame

    def diff(
        self, a: int | str, b: int | str, *, epsilon: float = 0.0, study: str | None = None
    ) -> "pd.DataFrame":
        """Two trees' shared and differing regions, each row with their stability and agreement."""
        with self._store.read() as connection:
            first, second = (find_tree(connection, tree, study)["tree_id"] for tree in (a, b))
            rows = trees.diff(connection, first, second, epsilon)
        return rows.to_frame()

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
