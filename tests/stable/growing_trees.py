"""Small tables, and ways to look at the trees that grow on them."""

import numpy as np

from alstab.data.dataset import Attribute
from alstab.learners.builtin import Anchored
from alstab.learners.learner import make_grower
from alstab.learners.settings import Settings
from alstab.trees.coding import CodedTable, encode_table
from alstab.trees.formats import to_dict

KINDS = Attribute("kind", ("a", "b", "c", "d"))


def table_of(cells, labels, attributes=None, class_count=None):
    cells, labels = np.asarray(cells, dtype=float), np.asarray(labels, dtype=int)
    attributes = attributes or [Attribute(f"x{place}") for place in range(cells.shape[1])]
    classes = [str(label) for label in range(class_count or labels.max() + 1)]
    return CodedTable(
        encode_table(cells, attributes, labels, len(classes)), cells, attributes, classes
    )


def mixed(seed, rows=600, unknown=0.0, noise=0.05):
    """Three classes, from two numbers and a nominal column, beside a useless and a constant one."""
    rng = np.random.default_rng(seed)
    cells = np.column_stack(
        [rng.uniform(0, 10, (rows, 3)), np.ones(rows), rng.integers(4, size=rows)]
    )
    labels = np.where(cells[:, 0] <= 5, cells[:, 4] == 2, 2 * (cells[:, 1] > 4))
    labels = np.where(rng.random(rows) < noise, rng.integers(3, size=rows), labels)
    cells[rng.random(cells.shape) < unknown] = np.nan
    return table_of(cells, labels, [*(Attribute(f"x{place}") for place in range(4)), KINDS], 3)


def grow(table, rows=None, weights=None, *, pool=None, previous=None, **settings):
    rows = np.arange(len(table.cells)) if rows is None else rows
    grower = make_grower(Anchored(), table, Settings(**settings))
    return grower.fit(
        rows, weights, pool=rows[:0] if pool is None else pool, previous=previous, seed=1
    )


def nested(tree, table):
    return to_dict(tree, table)


def rules(node, path=()):
    """Each leaf's tests and class."""
    if "children" not in node:
        return {(*path, node["class"])}
    below = node["children"]
    test = node["attribute"], node.get("threshold", node.get("value"))
    branches = below.items() if isinstance(below, dict) else enumerate(below)
    return {rule for branch, child in branches for rule in rules(child, (*path, (*test, branch)))}
