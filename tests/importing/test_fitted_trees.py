"""Trees that were fitted elsewhere, against scikit-learn's own decision paths."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from alstab import AlstabError, AlstabWarning, C45Classifier, Warehouse, agreement, region_stability

X, y = load_wine(return_X_y=True, as_frame=True)


def cart(seed, columns=X.columns, **options):
    rows = X.sample(150, random_state=seed).index
    return DecisionTreeClassifier(random_state=0, **options).fit(X.loc[rows, columns], y[rows])


def regions_of(tree, table):
    """Yield each row's class and tightest bounds, from scikit-learn's own decision paths."""
    nodes, table = tree.tree_, table[tree.feature_names_in_]
    for path, label in zip(
        tree.decision_path(table).tolil().rows, tree.predict(table), strict=True
    ):
        bounds = {}
        for node, child in pairwise(path):
            side = "<=" if child == nodes.children_left[node] else ">"
            bounds[table.columns[nodes.feature[node]], side] = nodes.threshold[node]
        yield label, bounds


def expected_stability(a, b, epsilon):
    slack = (X.max() - X.min()) * epsilon / 100
    same = [
        p == q
        and r.keys() == s.keys()
        and all(abs(r[test] - s[test]) <= slack[test[0]] + 1e-6 for test in r)
        for (p, r), (q, s) in zip(regions_of(a, X), regions_of(b, X), strict=True)
    ]
    return pytest.approx(np.mean(same))


def expected_agreement(a, b):
    first, second = (tree.predict(X[tree.feature_names_in_]) for tree in (a, b))
    return pytest.approx(np.mean(first == second))


def pair(seed):
    """Fit two trees on different rows, with their columns in opposite orders."""
    return cart(seed, max_depth=3), cart(seed + 1, X.columns[::-1], max_depth=3)


def test_scikit_learn_trees_score_as_their_decision_paths_do(db):
    warehouse, trees = Warehouse(db), [tree for seed in range(4) for tree in pair(seed)]
    stored = list(zip(trees, warehouse.import_trees(trees, X, dataset="wine").tree_id, strict=True))
    expected = {}
    for (a, id_a), (b, id_b) in zip(stored[::2], stored[1::2], strict=True):
        expected[f"agreement({id_a}, {id_b})"] = expected_agreement(a, b)
        for epsilon in (0, 3.3, 20.1):
            call = f"region_stability({id_a}, {id_b}, at_epsilon := {epsilon})"
            expected[call] = expected_stability(a, b, epsilon)
    assert {call: warehouse.sql(f"from {call}").score.item() for call in expected} == expected


def test_two_trees_are_compared_without_a_warehouse():
    a, b = pair(0)
    assert region_stability(a, b, X, 20.1) == expected_stability(a, b, 20.1)
    assert agreement(a, b, X) == expected_agreement(a, b)


def test_a_c45_tree_meets_a_scikit_learn_tree_on_arrays():
    cells, labels = np.arange(20.0).reshape(-1, 1), np.arange(20) > 9
    ours, theirs = C45Classifier().fit(cells, labels), DecisionTreeClassifier().fit(cells, labels)
    # C4.5 cuts at 9 and scikit-learn at 9.5, which is 2.6% of the range away.
    assert [region_stability(ours, theirs, cells, e) for e in (0, 2.6, 2.7)] == [0, 0, 1]
    assert agreement(ours, theirs, cells) == 1


def test_a_column_of_truth_values_may_be_nominal_to_one_tree_and_numeric_to_the_other():
    table = pd.DataFrame({"flag": [True, False] * 10})
    trees = [kind().fit(table, table.flag) for kind in (C45Classifier, DecisionTreeClassifier)]
    assert (region_stability(*trees, table, 100), agreement(*trees, table)) == (0, 1)


def test_rows_that_meet_an_unknown_value_are_left_out_and_counted():
    tree, table = C45Classifier().fit(X, y), X.copy()
    table.loc[:9, tree.to_dict()["attribute"]] = np.nan
    with pytest.warns(AlstabWarning, match="10 of 178"):
        assert region_stability(tree, tree, table) == 1
    with pytest.warns(AlstabWarning, match="10 of 10"):
        assert np.isnan(region_stability(tree, tree, table[:10]))


def test_imported_trees_answer_the_usual_queries(db):
    warehouse, trees = Warehouse(db), {f"seed {seed}": cart(seed) for seed in range(3)}
    stored = warehouse.import_trees(trees, X, y, dataset="wine", method="cart")
    assert stored.label.tolist() == list(trees)
    assert stored.leaves.tolist() == [tree.get_n_leaves() for tree in trees.values()]
    assert stored.error.tolist() == pytest.approx([1 - t.score(X, y) for t in trees.values()])
    placed = warehouse.sql(f"from predictions where tree_id = {stored.tree_id[0]} order by example")
    assert placed.predicted.tolist() == trees["seed 0"].predict(X).astype(str).tolist()
    assert (placed.region_id.factorize()[0] == pd.factorize(trees["seed 0"].apply(X))[0]).all()

    difference = warehouse.diff("wine/cart//seed 0", "wine/cart//seed 2", epsilon=5)
    expected = region_stability(trees["seed 0"], trees["seed 2"], X, 5)
    assert difference.region_stability[0] == expected

    stumps = [cart(seed, max_depth=1) for seed in range(3)]
    warehouse.import_trees(stumps, X, y, dataset="wine", method="stump")
    with pytest.warns(AlstabWarning, match="more datasets"):
        ranks = warehouse.ranks("size", study="trees")
    assert dict(zip(ranks.method, ranks.average_rank, strict=True)) == {"stump": 1, "cart": 2}
    assert not warehouse.rules(study="trees", methods="stump", epsilon=10).empty


@pytest.mark.parametrize("labels", [y + 1, y.map("abc".__getitem__)])
def test_a_forests_member_is_refused_until_its_classes_have_their_names(db, labels):
    forest = RandomForestClassifier(1, random_state=0).fit(X, labels)
    (member,), whole = forest.estimators_, DecisionTreeClassifier().fit(X, labels)
    with pytest.raises(AlstabError, match="name the classes alike"):
        Warehouse(db).import_trees(member, X, labels, dataset="wine")
    with pytest.raises(AlstabError, match="name the classes alike"):
        agreement(whole, member, X)
    member.classes_ = forest.classes_
    assert agreement(whole, member, X) == pytest.approx(forest.score(X, labels))


def test_a_method_is_replaced_only_on_request(db):
    warehouse = Warehouse(db)
    warehouse.import_trees(cart(0), X, dataset="wine")
    with pytest.raises(AlstabError, match="replace=True"):
        warehouse.import_trees(cart(1), X, dataset="wine")
    with pytest.raises(AlstabError, match="another `dataset`"):
        warehouse.import_trees(cart(1), X[:50], dataset="wine", method="other")
    warehouse.import_trees([cart(1), cart(2)], X, dataset="wine", replace=True)
    assert warehouse.sql("select run, error is null from trees order by run").values.tolist() == [
        [1, True],
        [2, True],
    ]


@pytest.mark.parametrize(
    ("tree", "table", "cure"),
    [
        (LogisticRegression(), X, "pass the tree itself"),
        (DecisionTreeClassifier(), X, "not fitted"),
        (C45Classifier(), X, "not fitted"),
        (cart(1), X.drop(columns="ash"), "lacks columns.*ash"),
        (cart(1), X.to_numpy()[:, :3], "lacks columns"),
        (cart(1), X.assign(proline="high"), "'proline'.*high"),
        (cart(1), [1, 2, 3], "table of rows and columns"),
    ],
)
def test_what_cannot_be_compared_is_refused(tree, table, cure):
    with pytest.raises(AlstabError, match=cure):
        region_stability(tree, cart(0), table)
