import json

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from alstab import AlstabError, RiskTreeClassifier, load_model, region_stability
from support import alstab

CARRIERS = list("ABCDEFGHIJ")


def flights(rows=6000, seed=0, *, with_truth=False):
    """Three carriers are often late, as is a flight with a high gust or with none recorded."""
    rng = np.random.default_rng(seed)
    gust = np.where(rng.random(rows) < 0.1, np.nan, rng.integers(40, size=rows))
    frame = pd.DataFrame(
        {"carrier": rng.choice(CARRIERS, rows), "gust": gust, "hour": rng.integers(24, size=rows)}
    )
    odds = (
        -4
        + 1.6 * frame.carrier.isin(["B", "E", "H"])
        + 1.8 * ~(frame.gust <= 30)
        + 1.2 * (frame.hour > 17)
    )
    truth = 1 / (1 + np.exp(-odds))
    frame["state"] = np.where(rng.random(rows) < truth, "late", "ok")
    return frame.assign(truth=truth) if with_truth else frame


def meets(frame, tests):
    """By the view region_tests alone."""
    is_in = np.ones(len(frame), bool)
    for name, own in tests.groupby("attribute"):
        column, ops = frame[name], own.groupby("op")
        passes = column.notna()
        for op, rows in ops:
            if op in ("<=", ">"):
                passes &= (column <= rows.threshold.iloc[0]) == (op == "<=")
            elif op in ("=", "in", "!="):
                passes &= column.isin(rows.value) == (op != "!=")
        is_in &= (
            column.isna()
            if "is unknown" in ops.groups
            else passes | column.isna() & ("or unknown" in ops.groups)
        )
    return is_in


def test_it_finds_the_set_and_the_side_and_every_row_has_one_rule(warehouse):
    rules = warehouse.fit(flights(), "state", name="m", budget="5%")
    assert rules.risk.is_monotonic_decreasing
    assert rules.text[0].startswith("carrier in (B, E, H) and (gust > 3")
    later = flights(30_000, 1, with_truth=True)
    scored = warehouse.predict("m", later)
    assert list(scored.columns[-4:]) == ["predicted", "probability", "rule", "risk"]
    assert (scored.predicted == "late").mean() <= 0.053
    true = scored.groupby("rule").truth.mean()[rules.rule].to_numpy()
    assert ((rules.risk_low <= true) & (true <= rules.risk_high)).mean() >= 0.75
    odd = warehouse.predict("m", later[:50].assign(carrier="new", gust=np.nan))
    assert odd.rule.notna().all()
    [chosen] = warehouse.cutoffs("m").query("chosen").itertuples()
    is_late = later.state == "late"
    assert chosen.recall == pytest.approx((scored.predicted[is_late] == "late").mean(), abs=0.05)
    assert chosen.recall == pytest.approx(rules.attrs["metrics"]["recall"])
    now = warehouse.evaluate("m", later).attrs["metrics"]
    assert now["auc"] == pytest.approx(roc_auc_score(is_late, scored.risk))
    assert now["brier"] == pytest.approx(brier_score_loss(is_late, scored.risk))
    assert warehouse.check().passed.all()


def test_cutoffs_and_classes_are_those_of_the_trials(warehouse):
    warehouse.fit(flights(), "state", name="m", learner="risk")
    trials = warehouse.sql("from stored_model_trials where model = 'm'")
    rows = trials.loc[trials.index.repeat(trials.row_count)]
    for cut in warehouse.cutoffs("m").itertuples():
        is_flagged, is_late = rows.place <= cut.training_share, rows.actual == "late"
        due = (
            is_flagged.mean(),
            is_flagged[is_late].mean(),
            is_late[is_flagged].mean() / is_late.mean(),
        )
        assert (cut.flagged, cut.recall, cut.lift) == pytest.approx(due)
    classes = warehouse.classes("line").set_index("class")
    figures = warehouse.sql("from models where model = 'line'").iloc[0]
    assert classes.loc["failed", ["recall", "precision"]].tolist() == pytest.approx(
        [figures.recall, figures.precision]
    )
    assert classes.taken_for["failed"] == "ok"


@pytest.mark.parametrize("learner", ["risk", "entropy"])
def test_another_decision_keeps_the_tree_and_equals_a_fresh_fit(warehouse, learner, tmp_path):
    table = flights(3000).assign(state=lambda own: own.state.where(own.hour < 22, "late"))
    warehouse.fit(table, "state", name="m", learner=learner, miss_cost=2)
    changes = warehouse.update("m", miss_cost=9)
    assert set(changes.change) == {"kept"}
    fresh = warehouse.fit(table, "state", name="n", learner=learner, miss_cost=9)
    pd.testing.assert_frame_equal(warehouse.show("m", as_="rules"), fresh)
    scored = warehouse.predict("m", table)
    assert ((scored.predicted == "late") == (scored.risk > 0.1)).all()
    (tmp_path / "m.json").write_text(warehouse.model("m").to_json())
    assert (load_model(tmp_path / "m.json").predict(table) == scored.predicted).all()
    assert warehouse.diff(model="m").region_stability[0] == 1
    updated = warehouse.update("m", flights(1000, 5), window="all")
    assert json.loads(updated.attrs["metrics"]["settings"])["miss_cost"] == 9
    assert warehouse.check().passed.all()


def test_an_update_keeps_rules_until_the_risks_move(warehouse):
    first = warehouse.fit(flights(), "state", name="m", budget=0.1)
    assert (warehouse.update("m", flights(3000, 1)).change == "kept").sum() >= len(first) - 2
    moved = flights(6000, 2).assign(carrier=lambda own: own.carrier.replace({"B": "Z", "A": "B"}))
    rules = warehouse.update("m", moved, window=1).query("change != 'dropped'")
    assert "carrier in (E, H, Z)" in rules.text.iloc[0]
    assert len(rules) <= 16


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--budget", "5"], "such as 5%"),
        (["--budget", "5%", "--miss-cost", "9"], "each decide"),
        (["--miss-cost", "0"], "above 0"),
        (["--budget", "5%", "--balance"], "Leave it out"),
        (["--budget", "5%", "--target", "carrier"], "--positive"),
        (["--target", "hour", "--positive", ">30"], "Choose a cut between"),
    ],
)
def test_bad_decisions_name_the_cure(warehouse, flags, words):
    flights(1000).to_csv("t.csv", index=False)
    result = alstab("fit", "t.csv", *flags)
    assert result.status == 1
    assert words in " ".join(result.err.split())


def test_regions_and_their_stability_are_those_of_brute_force(warehouse):
    X, trees = flights(1500, 9).drop(columns="state"), []
    X.loc[::7, "carrier"] = None
    for seed in range(4):
        table = flights(3000, seed)
        table.loc[::5, "carrier"] = None
        table.loc[:: 5 * (2 + seed % 2), "state"] = "late"
        trees.append(RiskTreeClassifier().fit(table.drop(columns="state"), table.state))
    ids = warehouse.import_trees(trees, X, dataset="d").tree_id
    tests, rule_of = warehouse.sql("from region_tests"), []
    assert {"in", "or unknown", "!="} <= set(tests.op)
    for tree, tree_id in zip(trees, ids, strict=True):
        regions = warehouse.sql(f"from regions where tree_id = {tree_id}")
        inside = np.array([meets(X, tests[tests.region_id == one]) for one in regions.region_id])
        assert (inside.sum(axis=0) == 1).all()
        assert inside.sum(axis=1).tolist() == regions.support.tolist()
        assert (
            len(set(zip(inside.argmax(axis=0), tree.apply(X), strict=True)))
            == inside.any(axis=1).sum()
        )
        rule_of.append(regions.rule.to_numpy()[inside.argmax(axis=0)])
    shares = [(rule_of[0] == other).mean() for other in rule_of[1:]]
    assert [region_stability(trees[0], other, X) for other in trees[1:]] == pytest.approx(shares)
    assert 0 < max(shares) < 1
    assert warehouse.check().passed.all()


def test_it_works_in_every_study_and_figure(warehouse):
    flights(900).dropna().to_csv("t.csv", index=False)
    flights().to_csv("u.csv", index=False)
    for line in [
        "add t.csv",
        "run --learner risk --sampler random --sampler qbag --runs 2 --jobs 1",
        "run cv --classifier risk --classifier stable --folds 2 --jobs 1",
        "stability u.csv --learner risk --runs 3 --jobs 1",
        "query splits --dataset u",
        "show u/bootstrap/risk",
        "plot diff u/bootstrap/risk/1 u/bootstrap/risk/2",
        "fit u.csv --name m --budget 10%",
        "plot tree --model m",
        "plot gain --model m",
        "report",
        "check",
    ]:
        result = alstab(*line.split())
        assert result.status == 0, (line, result.err)
    rare = flights().assign(state=lambda own: own.state.where(own.index % 2 == 0, "ok"))
    [row] = warehouse.stability(rare, learners="risk", runs=3, jobs=1).itertuples()
    assert (row.recall, row.one_class_share) == (0, 0)
    assert row.balanced_stability > 0


def test_a_new_value_is_not_an_unknown_one():
    X = pd.DataFrame({"tail": ["a", "b", None] * 40})
    tree = RiskTreeClassifier().fit(X, X["tail"].isna())
    assert tree.to_text().startswith("tail is unknown: 9")
    assert tree.predict(pd.DataFrame({"tail": ["a", "new", None]})).tolist() == [False, False, True]


@parametrize_with_checks([RiskTreeClassifier()])
def test_scikit_learns_checks(estimator, check):
    if sklearn.__version__.startswith("1.6.") and "weight_equivalence" in check.func.__name__:
        pytest.skip("this check makes two classes of three in another way for each of its fits")
    check(estimator)


def test_many_classes_are_refused():
    with pytest.raises(AlstabError, match="against the rest"):
        RiskTreeClassifier().fit(np.arange(9)[:, None], np.arange(9) % 3)


def test_the_commands_that_stability_offers_for_a_risk_tree_run(warehouse):
    frame = flights(3000)
    frame.loc[frame.index[::3].union(frame.index[1::3]), "state"] = "ok"
    frame.to_csv("rare.csv", index=False)
    said = alstab("stability", "rare.csv", "--learner", "risk", "--runs", 3, "--jobs", 1)
    assert "--balance" not in said.out + said.err
    [offered] = [line.split()[1:] for line in said.err.splitlines() if "alstab fit" in line]
    assert "It flags" in alstab(*offered).out
    assert "It flags" in alstab("predict", "rare", "rare.csv", "-o", "scored.csv").err
