"""The view `nodes`, against a recursive walk of each tree and against the stored rules."""

import duckdb
import pandas as pd
import pytest
from stability.brute_force import as_decimal

from alstab import Warehouse
from warehouses import thawed

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")


def walk(node, rows, parent=None, depth=0, test=None):
    """Append each node of a dictionary to `rows`, in preorder, and return them."""
    place = len(rows)
    threshold = float(as_decimal(node["threshold"])) if "threshold" in node else None
    rows.append([place, parent, depth, node.get("attribute"), threshold, test])
    below = node.get("children", {})
    if threshold is not None:
        below = {f"{op} {threshold:g}": child for op, child in zip(("<=", ">"), below, strict=True)}
    for branch, child in below.items():
        text = branch if threshold is not None else f"= {branch}"
        walk(child, rows, place, depth + 1, f"{node['attribute']} {text}")
    return rows


def test_every_node_has_its_place_its_test_and_its_examples(studied, trees):
    with duckdb.connect(studied.path, read_only=True) as connection:
        found = connection.sql(
            "select tree_id, list((node, parent, depth, attribute, threshold, test) order by node),"
            " list(support order by node) from nodes group by all"
        ).fetchall()
    assert len(found) == len(trees)
    for tree_id, nodes, supports in found:
        tree = trees[tree_id]
        assert list(map(list, nodes)) == walk(tree.root, [])
        leaves = [node for node, _, _, attribute, *_ in nodes if attribute is None]
        expected = [0] * len(nodes)
        for leaf in (leaf for leaf in tree.leaf_of if leaf is not None):
            node = leaves[leaf]
            while node is not None:
                expected[node], node = expected[node] + 1, nodes[node][1]
        assert supports == expected


@pytest.mark.parametrize("revision", ["0001", "0002", "0003"])
def test_the_trees_of_every_format_have_the_nodes_that_show_prints(revision, tmp_path):
    warehouse = Warehouse(thawed(revision, tmp_path / "old.duckdb"))
    chosen = warehouse.sql(
        "select arg_max(tree_id, leaves) as id from trees where leaves > 0"
        " group by study, criterion"
    ).id
    with duckdb.connect(warehouse.path, read_only=True) as connection:
        nodes = connection.sql("from nodes order by tree_id, node").df()
        pairs = connection.sql(
            "with p as (select tree_id as a, tree_id as b from trees where leaves > 0)"
            " from stability_of('p')"
        ).df()
        leaves = connection.sql("from regions order by tree_id, leaf").df()
    assert {*pairs.region, *pairs.agreement} == {1}
    assert nodes.region_id.dropna().tolist() == leaves.region_id.tolist()
    for tree_id in chosen:
        own, shown = nodes[nodes.tree_id == tree_id].reset_index(), warehouse.show(tree_id)
        columns = ["node", "parent", "depth", "region_id"]
        pd.testing.assert_frame_equal(own[columns].astype(float), shown[columns].astype(float))
        above = shown.attribute[shown.parent[1:]].to_numpy()
        assert own.test[1:].tolist() == (above + " " + shown.branch[1:]).tolist()


def test_sets_and_sides_for_blanks_are_worded(db):
    a, b = {"class": "a"}, {"class": "b"}
    known = {"attribute": "x", "threshold": "inf", "unknown": 1, "children": [a, b]}
    some = {"attribute": "c", "children": {"p": a, "r": known}}
    root = {"attribute": "c", "values": ["q", "s"], "unknown": 0, "children": [b, some]}
    X = pd.DataFrame({"x": [1, None, 3, 4, 5], "c": [*"rrpq", None]}).astype(
        {"c": pd.CategoricalDtype(list("pqrs"))}
    )
    Warehouse(db).import_trees(root, X, list("ababa"), dataset="t")
    assert Warehouse(db).sql(
        "select test, parent, support from nodes where depth > 0 order by node"
    ).values.tolist() == [
        ["c in (q, s) or unknown", 0, 2],
        ["c not in (q, s)", 0, 3],
        ["c = p", 2, 1],
        ["c = r", 2, 2],
        ["x is known", 4, 1],
        ["x is unknown", 4, 1],
    ]
