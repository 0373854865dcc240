"""The views of stored trees, against the same trees grown again from the view `selections`."""

from fractions import Fraction

import pytest


def records(warehouse, query):
    frame = warehouse.sql(query).astype(object)
    return frame.where(frame.notna(), None).to_dict("records")


@pytest.fixture(scope="module")
def leaves(studied):
    return {(row["tree_id"], row["leaf"] - 1): row for row in records(studied, "from regions")}


def test_the_trees_have_what_is_hard_to_store(trees, regrown):
    regions = [(tree, leaf) for tree in trees.values() for leaf in range(len(tree.tests))]
    assert any(len(tree.tests[leaf]) < tree.depths[leaf] for tree, leaf in regions)
    assert any(tree.tests[leaf].get(("colour", "=")) == "unused" for tree, leaf in regions)
    assert any({("x", "<="), ("x", ">")} <= tree.tests[leaf].keys() for tree, leaf in regions)
    assert any(tree.size == 1 for tree in trees.values())
    assert any(len(set(tree.predicted)) == 5 for tree in trees.values())
    runs = regrown["few unknown values", "bootstrap", "entropy"]
    assert {None in tree.leaf_of for (tree,) in runs} == {True, False}


def test_each_tree_has_its_size_error_and_count_of_unrouted_examples(studied, trees):
    rows = records(studied, "from trees")
    assert len(rows) == len(trees)
    for row in rows:
        tree = trees[row["tree_id"]]
        assert (row["labelled"], row["leaves"]) == (tree.labelled, tree.size)
        assert row["error"] == pytest.approx(tree.error, abs=1e-15)
        assert row["unrouted"] == tree.leaf_of.count(None)


def test_every_leaf_is_a_region_with_its_class_and_support(leaves, trees):
    assert {key: (row["class"], row["support"]) for key, row in leaves.items()} == {
        (tree_id, leaf): (label, tree.leaf_of.count(leaf))
        for tree_id, tree in trees.items()
        for leaf, label in enumerate(tree.classes)
    }


def test_a_region_has_the_tests_of_its_path_less_the_implied_ones(studied, leaves, trees):
    stored = {}
    for row in records(studied, "from region_tests"):
        assert (row["threshold"] is None) == (row["op"] == "=") == (row["value"] is not None)
        bound = row["value"] or Fraction(str(row["threshold"]))
        stored.setdefault(row["region_id"], []).append(((row["attribute"], row["op"]), bound))
    for (tree_id, leaf), row in leaves.items():
        assert sorted(stored.get(row["region_id"], [])) == sorted(
            trees[tree_id].tests[leaf].items()
        )


def test_a_rule_spells_out_the_tests_as_the_table_spells_its_values(leaves, trees):
    for (tree_id, leaf), row in leaves.items():
        words = [
            f"{name} {op} {bound if op == '=' else format(float(bound), 'g')}"
            for (name, op), bound in trees[tree_id].tests[leaf].items()
        ]
        assert sorted(row["rule"].split(" and ")) == (sorted(words) or ["always"])


def test_each_evaluation_example_has_its_region_and_classes_once(studied, leaves, trees):
    expected = [
        (tree_id, example, None if leaf is None else leaves[tree_id, leaf]["region_id"], *classes)
        for tree_id, tree in sorted(trees.items())
        for example, leaf, *classes in zip(
            tree.examples, tree.leaf_of, tree.predicted, tree.actual, strict=True
        )
    ]
    query = "select tree_id, example, region_id, predicted, actual from predictions order by all"
    assert [tuple(row.values()) for row in records(studied, query)] == expected
