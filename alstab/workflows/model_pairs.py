"""Compares two models, by the SQL that compares any two trees."""

from dataclasses import replace

from alstab.data.frames import dataset_frame
from alstab.models.estimator import Model
from alstab.models.kept import kept_of
from alstab.warehouse.file.scratch import scratch
from alstab.warehouse.queries import models, trees
from alstab.warehouse.rows import Connection, Record, Rows
from alstab.warehouse.storing.datasets import load_dataset
from alstab.workflows.importing import Import


def compare_models(
    connection: Connection, pair: list[Record], epsilon: float
) -> tuple[Rows, list[list[Record]]]:
    """The rows of `diff` on the second one's newest batch, and each one's nodes with their ids."""
    batch = load_dataset(connection, pair[1]["batches"][-1])
    kept = [replace(kept_of(model), cutoff=None) for model in pair]  # no part of a region
    incoming = Import(list(map(Model.of, kept)), dataset_frame(batch).iloc[:, :-1], None, "rows")
    nodes = [models.nodes(connection, model).records for model in pair]
    with scratch() as empty:
        ids = [
            row["tree_id"]
            for row in incoming.store(empty, "pair", "given", replacing=False).records
        ]
        rows = trees.diff(empty, ids[0], ids[1], epsilon)
        for own, tree_id in zip(nodes, ids, strict=True):
            for node, measured in zip(own, trees.tree_nodes(empty, tree_id).records, strict=True):
                node["region_id"] = measured["region_id"]
    for row in rows.records:
        row.update(tree_a=kept[0].title, tree_b=kept[1].title)
    rows.notes.append(f"The rows are those of {batch.source}, the newest batch of {kept[1].title}.")
    return replace(rows, sql=""), nodes
