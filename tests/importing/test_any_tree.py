"""Dictionaries, forests, models and loops, measured on a stored dataset or inside a study."""

import json
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.tree import DecisionTreeClassifier

from alstab import AlstabError, AlstabWarning, C45Classifier, Warehouse
from alstab.data.dataset import Attribute
from alstab.trees.conditions import Bounds
from alstab.trees.formats import from_dict
from support import alstab, load

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")

BAD, OK = {"class": "bad: scrap 1 2"}, {"class": "ok (so far)"}


def stump(children=(BAD, OK), attribute="gap", **test):
    return {"attribute": attribute, "children": children, **test}


def predicted(warehouse, stored):
    """Each of the stored trees' classes, in the order of the rows."""
    rows = warehouse.sql(
        f"from predictions where tree_id in {stored.tree_id.tolist()} order by example"
    )
    return [rows.predicted[rows.tree_id == one].tolist() for one in stored.tree_id]


def parts_of(warehouse):
    table = warehouse.dataset("parts")
    return table.drop(columns="state"), table.state.astype(str)


def test_bounds_are_spelled_alike_exactly_when_they_pass_the_same_cells():
    for count, has_unknown in product(range(1, 8), (False, True)):
        spellings, every = {}, frozenset(range(count))
        sets = (frozenset(one) for size in range(count + 1) for one in combinations(every, size))
        for passed, takes in product(sets, (False, True)):
            for bounds in (Bounds(among=passed), Bounds(excluded=every - passed)):
                spelled = bounds._replace(takes_unknown=takes).canonical(count, has_unknown)
                assert (
                    every if spelled.among is None else spelled.among
                ) - spelled.excluded == passed
                key = passed, takes and has_unknown
                spellings.setdefault(key, set()).add(tuple(spelled.conditions(0)))
        assert {len(found) for found in spellings.values()} == {1}
        assert len(set.union(*spellings.values())) == len(spellings)


def test_equal_partitions_match_however_a_tree_spells_them(db):
    table = pd.DataFrame({"c": np.resize(list("pqrs"), 60), "d": np.resize(list("abcde"), 60)})
    warehouse, a, b = Warehouse(db), {"class": "a"}, {"class": "b"}
    warehouse.add(
        table.assign(y=np.resize(list("abb"), 60)), name="t", target="y", independent=True
    )
    by_one = stump([a, stump([a, stump([a, b], "d", value="c")], "d", value="b")], "d", value="a")
    pairs = [
        (stump([a, b], "c", values=["p", "q"]), stump([b, a], "c", values=["s", "r"])),
        (stump([a, b], "c", value="p"), stump([a, b], "c", values=["p"])),
        (stump([a, b], "c", value="p"), stump([b, a], "c", values=list("qrs"), unknown=0)),
        (by_one, stump([b, a], "d", values=["d", "e"])),
        (stump([a, b], "c", values=["p", "q"]), stump([a, b], "c", values=["p", "r"])),
    ]
    ids = warehouse.import_trees([tree for pair in pairs for tree in pair], dataset="t").tree_id
    given = pd.DataFrame({"a": ids[::2].tolist(), "b": ids[1::2].tolist()})
    found = warehouse.sql("from stability_of('given')", tables={"given": given})
    assert found.region.tolist() == [1, 1, 1, 0.4, 0]
    assert "d in (d, e)" in set(warehouse.sql(f"from regions where tree_id = {ids[6]}").rule)


def test_a_tree_that_says_where_blanks_go_is_followed_and_keeps_all_rows(warehouse):
    X, y = parts_of(warehouse)
    dummies = pd.get_dummies(X)
    cart = DecisionTreeClassifier(random_state=0).fit(dummies[:120], y[:120])
    heat = [stump(attribute="heat (C)", threshold=60, **side) for side in ({"unknown": 0}, {})]
    stored = warehouse.import_trees([cart, *heat], dataset="parts")
    assert stored.unrouted.tolist() == [0, 0, X["heat (C)"].isna().sum()]
    classes = predicted(warehouse, stored)
    assert classes[0] == cart.predict(dummies).tolist()
    assert classes[1] == np.where(X["heat (C)"] > 60, OK["class"], BAD["class"]).tolist()
    warehouse.run("resample", learners="cart", runs=2, jobs=1)
    assert warehouse.sql("from trees where criterion = 'cart'").unrouted.tolist() == [0, 0]
    assert warehouse.check().passed.all()


def test_our_own_trees_come_back_as_objects_as_dictionaries_and_as_files(warehouse):
    X, y = parts_of(warehouse)
    c45 = C45Classifier(prune=False).fit(X[:120], y[:120])
    Path("c45.json").write_text(json.dumps(c45.to_dict()))
    warehouse.fit(X.assign(state=y), "state", name="m", budget=0.3, positive=BAD["class"])
    Path("m.json").write_text(warehouse.model("m").to_json())
    ours, from_file, model = predicted(
        warehouse, warehouse.import_trees([c45, "c45.json", "m.json"], dataset="parts")
    )
    assert ours == c45.predict(X).tolist()
    assert model == warehouse.model("m").predict(X).tolist()
    # A dictionary lacks the other classes of a leaf, by which a row with a blank is predicted.
    is_whole = X.notna().all(axis=1)
    assert np.array(from_file)[is_whole].tolist() == c45.predict(X[is_whole]).tolist()


def test_forests_and_searches_give_their_trees_with_the_names_of_the_classes(warehouse):
    X, y = parts_of(warehouse)
    X, tree = X[["shifts", "gap"]], DecisionTreeClassifier(max_depth=2, random_state=0)
    forest = ensemble.RandomForestClassifier(2, random_state=0).fit(X, y)
    bag = ensemble.BaggingClassifier(tree, 2, max_features=1, random_state=0).fit(X, y)
    boost = ensemble.AdaBoostClassifier(tree, n_estimators=2, random_state=0).fit(X, y)
    search, cells = GridSearchCV(tree, {"max_depth": [1, 3]}, cv=2).fit(X, y), X.to_numpy()
    expected = {
        forest: [forest.classes_[one.predict(cells).astype(int)] for one in forest],
        bag: [
            bag.classes_[one.predict(cells[:, own])]
            for one, own in zip(bag, bag.estimators_features_, strict=True)
        ],
        boost: [one.predict(cells) for one in boost],
        search: [search.predict(X)],
    }
    for given, classes in expected.items():
        stored = warehouse.import_trees(given, dataset="parts", method=type(given).__name__)
        assert predicted(warehouse, stored) == np.array(classes).tolist()
    with pytest.raises(AlstabError, match="predict numbers"):
        warehouse.import_trees(
            ensemble.GradientBoostingClassifier(n_estimators=1).fit(X, y), dataset="parts"
        )


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        (stump(treshold=1), "Did you mean 'threshold'"),
        (stump([BAD, OK | {"samples": 3}], threshold=1), "leaf called 'samples'"),
        (stump(threshold=1) | BAD, "test called 'class'"),
        (OK | {"weight": -1}, "number of rows"),
        (stump(threshold="high"), "must be a number"),
        (stump(threshold=float("nan")), "does not fit a numeric"),
        (stump(threshold=1, unknown="left"), "must be 0 or 1"),
        (stump(threshold=1, unknown=True), "must be 0 or 1"),
        (stump([BAD], threshold=1), "does not fit"),
        (stump([BAD, None], threshold=1), "has the node None"),
        (stump(attribute="paint", threshold=1), "does not fit a nominal"),
        (stump(attribute="paint", value="red", values=["red"]), "does not fit"),
        (stump(attribute="paint", values=[]), "does not fit"),
        (stump({"pink": OK}, "paint"), "paint called 'pink'"),
        (stump([BAD, {"class": "fine"}], threshold=1), "no class 'fine'"),
    ],
)
def test_a_dictionary_is_read_strictly(tree, message):
    attributes = Attribute("gap"), Attribute("paint", ("red", "blue"))
    with pytest.raises(AlstabError, match=message):
        from_dict(tree, attributes, [BAD["class"], OK["class"]])


def test_a_value_with_no_branch_gets_no_made_up_leaf(warehouse):
    stored = warehouse.import_trees(stump({"red": OK, "café": BAD}, "paint"), dataset="parts")
    others = (~warehouse.dataset("parts").paint.isin(["red", "café"])).sum()
    assert (stored.leaves[0], stored.unrouted[0]) == (2, others)


def test_a_loop_gets_prevstab_and_finalstab_from_a_manifest_or_from_lists(warehouse):
    cuts = {"b10": [0.2, 0.2, 0.9], "b9": [0.5, 0.7, 0.7]}
    Path("loop").mkdir()
    rows = [(f"{run}{n}.json", run, 10 * n) for run in cuts for n in (2, 0, 1)]
    for file, run, iteration in rows:
        Path("loop", file).write_text(json.dumps(stump(threshold=cuts[run][iteration // 10])))
    pd.DataFrame(rows, columns=["File", "run", "iteration"]).to_csv(
        "loop/m.csv", sep=";", index=False
    )
    assert alstab("import", "trees", "--manifest", "loop/m.csv", "--dataset", "parts").status == 0
    lists = [[stump(threshold=cut) for cut in cuts[run]] for run in ("b9", "b10")]
    warehouse.import_trees(lists, dataset="parts", method="lists")
    roots = warehouse.sql("from nodes join trees using (tree_id) where depth = 0 order by tree_id")
    assert roots.threshold.tolist() == (cuts["b9"] + cuts["b10"]) * 2
    # The later of a curve's two points counts twice.
    assert warehouse.scores("prevstab").score.tolist() == pytest.approx([(1 / 3 + 2 / 3) / 2] * 2)
    assert warehouse.scores("finalstab").score.tolist() == pytest.approx([1 / 3] * 2)
    for change, message in [
        (rows[:2] + rows[3:], "iteration 10 of run b10"),
        (rows * 2, "already"),
    ]:
        manifest = pd.DataFrame(change, columns=["file", "run", "iteration"])
        manifest["file"] = "loop/" + manifest.file
        with pytest.raises(AlstabError, match=message):
            warehouse.import_trees(manifest=manifest, dataset="parts", method="bad")


def test_a_single_leaf_does_not_rank_first_and_files_keep_their_order(warehouse):
    for number in (1, 2, 10):
        Path(f"t{number}.json").write_text(json.dumps(stump(threshold=0.5 + number / 400)))
    assert warehouse.import_trees("t*.json", dataset="parts", method="stump").label.tolist() == [
        "t1",
        "t2",
        "t10",
    ]
    warehouse.import_trees([OK] * 3, dataset="parts", method="leaf")
    ranks = alstab("query", "ranks", "--statistic", "runstab", "--format", "json").rows()
    assert [(row["method"], row["average_rank"], row["epsilon"]) for row in ranks] == [
        ("stump", 1, 5),
        ("leaf", 2, 5),
    ]
    with pytest.warns(AlstabWarning, match="2 runs and others have 3"):
        warehouse.import_trees([OK] * 2, dataset="parts", method="few")


@pytest.mark.parametrize(
    ("kind", "settings", "format"),
    [
        ("resample", {"perturbations": "bootstrap", "splits": 2}, "csv"),
        ("resample", {"perturbations": "halves"}, "parquet"),
        ("active", {"samplers": "uncert", "min_batch": 30}, "arff"),
    ],
)
def test_exported_rows_grow_the_same_trees_which_then_join_the_study(
    warehouse, kind, settings, format
):
    X, y = parts_of(warehouse)
    table = X.drop(columns=["heat (C)", "paint"]).assign(y=np.where(X.gap < 0.1, "-", y.str[:2]))
    warehouse.add(table, name="three", target="y", positive="ba")
    study = {"study": kind, "datasets": "three"}
    warehouse.run(kind, learners="entropy", runs=2, jobs=1, **study, **settings)
    for path in warehouse.export("rows", training=True, format=format, **study).path[:-1]:
        rows = load(path, target="y").dataset
        frame = pd.DataFrame(rows.cells, columns=[one.name for one in rows.attributes])
        frame["sealed"] = pd.Categorical.from_codes(
            frame.sealed.astype(int), rows.attributes[1].values
        )
        classes = pd.Categorical(np.array(rows.classes)[rows.labels], ["other", "ba"])
        tree = C45Classifier().fit(frame, classes).to_dict()
        Path(path).with_suffix(".txt").write_text(json.dumps(tree))
    with pytest.raises(AlstabError, match=f"Pass --study {kind}"):
        warehouse.import_trees(manifest="rows", dataset="three")
    warehouse.import_trees(
        manifest="rows/manifest.csv", dataset="three", method="again", study=kind
    )
    trees = warehouse.sql(
        "select * exclude (tree_id, label) from trees order by split, run, iteration"
    )
    ours, again = (
        own.drop(columns="criterion").reset_index(drop=True)
        for _, own in trees.groupby("criterion")
    )
    pd.testing.assert_frame_equal(ours, again)
    ranks = warehouse.ranks("error", study=kind)
    assert set(warehouse.splits(study=kind, methods="again").criterion) == {"again"}
    assert dict(zip(ranks.method, ranks.average_rank, strict=True)) == {
        "entropy": 1.5,
        "again": 1.5,
    }
    assert warehouse.sql("from study_progress").is_finished.all()
    assert warehouse.run(kind, **study).units == 0
    assert warehouse.check().passed.all()


def test_trees_join_an_active_study_under_what_the_user_names(warehouse):
    warehouse.run(samplers=["random", "uncert"], runs=2, min_batch=40, jobs=1)
    loop, joining = [[stump(threshold=0.5)] * 3] * 2, {"dataset": "parts", "study": "active"}
    for trees, options, message in [
        (loop, {}, "with --under: random, uncert, entropy, dkm"),
        (loop, {"method": "qbag", "under": "dkm"}, "runs itself"),
        (loop * 2, {"under": "dkm"}, "4 runs, and the study has 2"),
        ([OK | {"weight": 160}], {"under": "dkm"}, "has seen the rows that would test it"),
    ]:
        with pytest.raises(AlstabError, match=message):
            warehouse.import_trees(trees, **joining, **options)
    warehouse.import_trees(loop, **joining, method="mine", under="dkm")
    ranks = warehouse.ranks("runstab", learner="dkm").set_index("method")
    assert (ranks.average_rank["mine"], ranks.overlap.isna().tolist()) == (1, [False, False, True])
    assert warehouse.sql("from study_progress").is_finished.all()
    with pytest.raises(AlstabError, match="imported trees called mine"):
        warehouse.run(samplers="mine=qbag(committee=2)")
    assert "mine" in warehouse.report().read_text("utf-8")


def test_trees_that_saw_the_held_out_rows_or_lack_their_partner_join_no_study(warehouse):
    warehouse.run("resample", learners="entropy", runs=4, disjoint=True, jobs=1)
    X, y = parts_of(warehouse)
    forest = ensemble.RandomForestClassifier(2, random_state=0).fit(X[["gap"]], y)
    Path("all.json").write_text(json.dumps(OK | {"weight": 160}))
    listed = pd.DataFrame({"file": "all.json", "run": [1, 2], "labelled": 50})
    for given, message in [
        ({"trees": forest}, "has seen the rows"),
        ({"manifest": listed}, "has seen the rows"),
        ({"manifest": listed.assign(run=[2, 3])}, "whole pairs"),
        (
            {"trees": OneVsRestClassifier(DecisionTreeClassifier()).fit(X[["gap"]], y)},
            "do not each",
        ),
    ]:
        with pytest.raises(AlstabError, match=message):
            warehouse.import_trees(**given, dataset="parts", study="resample")
    warehouse.import_trees([OK] * 4, dataset="parts", study="resample")
    assert warehouse.scores("seconds").method.tolist() == ["entropy"]
    with pytest.raises(AlstabError, match="cannot do without"):
        warehouse.remove(methods="entropy")


def test_a_dictionarys_large_threshold_is_exact(db):
    X, y = pd.DataFrame({"gap": 10**10 + np.arange(-5, 5)}), np.arange(-5, 5) > 0
    tree = stump([{"class": False}, {"class": True}], threshold=10**10)
    assert Warehouse(db).import_trees(tree, X, y, dataset="t").error.item() == 0


def test_a_tree_that_was_grown_on_scaled_columns_is_refused(warehouse):
    X, y = parts_of(warehouse)
    scaled = X[["gap", "shifts"]].assign(gap=X.gap - 5)
    with pytest.raises(AlstabError, match=r"cuts 'gap' at -4.* same units"):
        warehouse.import_trees(
            DecisionTreeClassifier(max_depth=2, random_state=0).fit(scaled, y), dataset="parts"
        )
