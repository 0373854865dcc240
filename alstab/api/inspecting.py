"""Looking at stored trees and their rules."""

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from alstab import checks, registry
from alstab.api import options as opt
from alstab.api.base import WarehouseBase
from alstab.api.drawing import figure_file, finished
from alstab.checks import as_list
from alstab.data.options import checked_name
from alstab.errors import AlstabError, AlstabWarning
from alstab.flags import SEVERAL, Flag
from alstab.report.tables import tree_tables
from alstab.warehouse.queries import models, trees
from alstab.warehouse.queries.options import Epsilon, Names, Study
from alstab.warehouse.queries.tree_names import find_tree, has_trees
from alstab.warehouse.rows import Connection, Frame, Record, Rows
from alstab.warehouse.storing import versions as stored
from alstab.warehouse.storing.scoring import score_finished_series
from alstab.warehouse.storing.studies import dataset_notes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


TreeName = Annotated[
    int | str | None,
    Flag(
        "",
        "TREE",
        "A model, an id from the view trees, or DATASET/METHOD/LEARNER/RUN/ITERATION. A part that "
        "is left off means the first, and for the iteration the last.",
        str,
    ),
]
OneModel = Annotated[str | None, Flag("--model", "NAME", "A model, in place of TREE.")]
TwoModels = Annotated[
    Names,
    Flag("--model", "NAME", "A model. One alone is set against its version before.", SEVERAL),
]


class Inspecting(WarehouseBase):
    """A tree is named by its id, as `DATASET/METHOD/LEARNER/RUN/ITERATION`, or as a model."""

    def show(
        self,
        tree: TreeName = None,
        *,
        model: OneModel = None,
        as_: Annotated[
            str, Flag("--as", "", "How to write a model.", choices=("tree", "rules", "sql", "json"))
        ] = "tree",
        dialect: Annotated[
            str | None,
            Flag("--dialect", "", "The database that the SQL is for.", choices=registry.DIALECTS),
        ] = None,
        table: Annotated[
            str | None, Flag("--table", "NAME", "Make the SQL a select that scores this table.")
        ] = None,
        epsilon: Epsilon = 0.0,
        study: Study = None,
    ) -> Frame:
        """A tree's nodes in preorder, or a model's rules. `attrs["text"]` is what `show` prints."""
        checks.choice("form", as_, ("tree", "rules", "sql", "json"))
        if (dialect or table) and as_ != "sql":
            raise AlstabError("--dialect and --table go with --as sql.")
        with self._store.read() as connection:
            [found] = _find(connection, [tree], as_list(model), study, 1)
            rows, about = _nodes(connection, found, epsilon)
            text = "\n".join(tree_tables.tree_lines(rows.records))
            if as_ != "tree" and "model" not in found:
                raise AlstabError(f"--as {as_} is for a model. Make one with `alstab fit`.")
            if as_ == "rules":
                rows = models.rules(connection, found)
            elif as_ == "json":
                from alstab.models.kept import kept_of

                text = kept_of(found).to_json(is_export=True)
            elif as_ == "sql":
                from alstab.models.expression import model_sql
                from alstab.models.kept import kept_of

                text = model_sql(kept_of(found), dialect, table)
            rows.notes += _notes(connection, found)
        rows.attrs = {"text": text, "trees": [about]}
        return self._deliver(rows)

    def diff(
        self,
        a: TreeName = None,
        b: TreeName = None,
        *,
        model: TwoModels = None,
        epsilon: Epsilon = 0.0,
        study: Study = None,
    ) -> Frame:
        """Two trees' shared and differing regions, each row with their stability and agreement."""
        with self._store.read() as connection:
            pair = _find(connection, [a, b], as_list(model), study, 2)
            rows, _ = _compared(connection, pair, epsilon, with_nodes=False)
            rows.attrs["trees"] = [_about(connection, one) for one in pair]
        return self._deliver(rows)

    def plot_tree(
        self,
        tree: TreeName = None,
        *,
        model: OneModel = None,
        epsilon: Epsilon = 0.0,
        depth: opt.Depth = None,
        study: Study = None,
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
            [found] = _find(connection, [tree], as_list(model), study, 1)
            nodes, about = _nodes(connection, found, epsilon)
        tolerance = models.EPSILON if "model" in found else epsilon
        return finished(tree_figure(about, nodes.records, tolerance, depth), target)

    def plot_diff(
        self,
        a: TreeName = None,
        b: TreeName = None,
        *,
        model: TwoModels = None,
        epsilon: Epsilon = 0.0,
        depth: opt.Depth = None,
        study: Study = None,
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
            pair = _find(connection, [a, b], as_list(model), study, 2)
            regions, nodes = _compared(connection, pair, epsilon, with_nodes=True)
            about = [_about(connection, one) for one in pair]
        return finished(diff_figure(about, nodes, regions.records, depth), target)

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


def _find(
    connection: Connection, names: list[Any], model_names: list[str], study: str | None, count: int
) -> list[Record]:
    """Rows of the view `trees`, or of `stored_models`."""
    found = [_tree_or_model(connection, name, study) for name in names if name is not None]
    found += [stored.find_model(connection, name) for name in model_names]
    if count == 2 and len(found) == 1 and found[0].get("version", 0) > 1:
        before = f"{found[0]['model']}@{found[0]['version'] - 1}"
        found.insert(0, stored.find_model(connection, before))
    if len(found) != count or len({"model" in one for one in found}) > 1:
        wanted = "two trees, or two models" if count == 2 else "one tree, or one --model"
        raise AlstabError(f"Name {wanted}.")
    return found


def _tree_or_model(connection: Connection, name: int | str, study: str | None) -> Record:
    """A study's tree comes first, if a name could be either."""
    is_dataset = isinstance(name, str) and has_trees(connection, name)
    if isinstance(name, str) and name.isdecimal():
        if is_dataset:
            note = f"{name} was taken as a tree's id. For the dataset of that name, write {name}/."
            warnings.warn(note, AlstabWarning, stacklevel=4)
    elif not is_dataset and stored.bare_name(str(name)) in stored.model_names(connection):
        return stored.find_model(connection, str(name))
    return find_tree(connection, name, study)


def _notes(connection: Connection, found: Record) -> list[str]:
    if "model" in found:
        return models.notes(connection, found)
    return dataset_notes(connection, [found["dataset"]]).get(found["dataset"], [])


def _about(connection: Connection, found: Record) -> Record:
    return models.figures(connection, found) if "model" in found else found


def _nodes(connection: Connection, found: Record, epsilon: float) -> tuple[Rows, Record]:
    if "model" in found:
        return models.nodes(connection, found), _about(connection, found)
    return trees.tree_nodes(connection, found["tree_id"], epsilon), found


def _compared(
    connection: Connection, pair: list[Record], epsilon: float, *, with_nodes: bool
) -> tuple[Rows, list[list[Record]]]:
    if "model" in pair[0]:
        from alstab.workflows.model_pairs import compare_models

        return compare_models(connection, pair, epsilon)
    ids = [tree["tree_id"] for tree in pair]
    rows = trees.diff(connection, ids[0], ids[1], epsilon)
    return rows, [trees.tree_nodes(connection, one).records for one in ids if with_nodes]
