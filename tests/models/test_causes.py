"""Drivers, budgets and baselines, on tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from alstab import AlstabError
from models.machines import machines
from support import alstab


def table(risk_of, rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.uniform(0, 100, (rows, 3)).round(2), columns=["a", "b", "c"])
    frame["kind"] = rng.choice(["x", "y", "z"], rows)
    return frame.assign(bad=np.where(rng.random(rows) < risk_of(frame), "yes", "no"))


def test_the_true_columns_lead_with_their_directions_and_cuts(warehouse):
    frame = table(
        lambda own: 0.02 + 0.7 * (own.b > 77.3) + 0.25 * ((own.c <= 40) & (own.kind == "z"))
    )
    warehouse.fit(frame, "bad", name="m")
    drivers = warehouse.drivers("m").set_index("attribute")
    assert drivers.index[0] == "b"
    assert drivers.direction.to_dict() == {"b": "higher", "c": "lower", "kind": "= z"}
    assert drivers.importance.sum() == pytest.approx(1, abs=0.02)
    assert drivers.frequency["b"] == 1
    assert 75 < drivers.cut_low["b"] <= 77.3 <= drivers.cut_high["b"] < 80
    assert drivers.cut_low["c"] <= 40 <= drivers.cut_high["c"]
    assert drivers.stand_in.isna().all()
    viewed = warehouse.sql("from drivers where model = 'm' order by importance desc")
    assert viewed.importance.tolist() == drivers.importance.tolist()


def test_importance_is_the_gini_gain_on_unseen_rows(warehouse):
    """Two causes that do not meet each explain their share of the variance."""
    frame = table(lambda own: np.where(own.a > 50, 0.0, 0.5) + 0.25 * (own.b > 50), rows=20_000)
    warehouse.fit(frame, "bad", name="m")
    assert warehouse.drivers("m").importance.tolist() == pytest.approx([0.8, 0.2], abs=0.03)


def test_a_column_that_divides_the_rows_alike_is_a_stand_in(warehouse):
    frame = table(lambda own: 0.05 + 0.3 * (own.a > 60), rows=1500)
    frame["c"] = (2 * frame.a + np.random.default_rng(1).normal(0, 3, 1500)).round(2)
    rules = warehouse.fit(frame, "bad", name="m")
    first = rules.attrs["drivers"][0]
    assert {first["attribute"], first["stand_in"]} == {"a", "c"}
    assert "may not tell which of them is the cause" in rules.attrs["findings"][0]


def test_a_number_in_another_unit_is_a_stand_in_wherever_it_is_cut(warehouse):
    frame = table(lambda own: 0.03 + 0.8 * (own.b > 80) + 0.5 * (own.a > 75) * (own.b <= 80))
    frame["bad"] = frame.bad.mask((frame.a < 12) & (frame.b > 30), "yes")
    frame["c"] = (frame.a / 7).round(1)
    warehouse.fit(frame, "bad", name="m")
    stand_ins = warehouse.drivers("m").set_index("attribute").stand_in.dropna()
    assert stand_ins.to_dict() == {"a": "c", "c": "a"}


def test_noise_has_no_driver_even_in_an_overgrown_tree(warehouse):
    warehouse.fit(table(lambda own: 0.4), "bad", name="m", learner="entropy")
    assert warehouse.drivers("m").empty


def test_a_study_has_drivers_and_both_are_drawn(warehouse, tmp_path):
    warehouse.stability(machines(), "state", name="d", learners="entropy", runs=5, jobs=1)
    drivers = warehouse.drivers(datasets="d")
    assert (drivers.attribute[0], set(drivers.attribute)) == ("heat", {"heat", "wear", "type"})
    with pytest.raises(AlstabError, match="Pass either --model"):
        warehouse.drivers("line", datasets="d")
    for flags in (["--model", "line"], ["--dataset", "d"]):
        assert "heat" in alstab("query", "drivers", *flags).out
        assert alstab("plot", "drivers", *flags, "-o", "d.svg", "--replace").status == 0
        assert "heat" in (tmp_path / "d.svg").read_text()


def test_fit_opens_with_the_drivers_and_marks_the_rules_that_seldom_recur(warehouse):
    table(lambda own: (own.a + own.b + own.c) / 400).to_csv("t.csv", index=False)
    said = alstab("fit", "t.csv", "--target", "bad").out
    assert said.startswith("t@1: what drives bad = yes")
    seldom = warehouse.sql("from model_rules where model = 't' and recurrence < 0.2")
    assert len(seldom) == said.count("%  ?  ") > 0


@pytest.mark.parametrize("budget", [0.01, 0.05, 0.2])
def test_a_budget_is_filled_where_risk_rises_smoothly(warehouse, budget):
    def risk(own):
        return 0.02 + own.a**2 / 25_000

    rules = warehouse.fit(table(risk), "bad", name="m", budget=budget)
    flagged = rules[rules.flagged]
    assert 0.9 * budget <= flagged.row_count.sum() / 3000 <= budget
    assert (flagged.lift > 1).all()
    later = table(risk, 30_000, seed=1)
    is_flagged = warehouse.predict("m", later).predicted == "yes"
    assert is_flagged.mean() == pytest.approx(budget, rel=0.25)
    assert risk(later)[is_flagged].mean() > 0.75 * risk(later).nlargest(is_flagged.sum()).mean()


def test_a_budget_takes_a_small_pocket_and_no_ordinary_row(warehouse):
    frame = table(lambda own: np.where(own.a > 99.7, 0.9, 0.002), rows=20_000)
    rules = warehouse.fit(frame, "bad", name="m", budget="0.5%")
    assert rules[rules.flagged].text.tolist() == ["a > 99.7"]
    assert "No other rule is riskier than the average" in " ".join(rules.attrs["findings"])


def test_a_rule_of_cases_alone_is_narrowed_to_fit_and_a_new_budget_reshapes_it(warehouse):
    frame = table(lambda own: 1.0 * (own.a > 70))
    rules = warehouse.fit(frame, "bad", name="m", budget="5%")
    [flagged] = rules[rules.flagged].itertuples()
    assert flagged.text.startswith("a > 9")
    assert 140 <= flagged.row_count <= 150
    warehouse.update("m", budget="20%")
    assert 0.19 <= (warehouse.predict("m", frame).predicted == "yes").mean() <= 0.2
    assert warehouse.check().passed.all()


def test_a_budget_that_no_rule_fits_takes_the_least_that_it_can(warehouse):
    def risk(own):
        return np.where(own.a < 2, 0.9 - 0.02 * own.a, 0.1)

    frame = pd.DataFrame({"a": np.arange(3000) % 10})
    frame["bad"] = np.where(np.arange(3000) // 10 % 100 < 100 * risk(frame), "yes", "no")
    rules = warehouse.fit(frame, "bad", name="m", budget="5%", independent=True)
    assert rules[rules.flagged].row_count.tolist() == [300]
    assert "It flags them all" in " ".join(rules.attrs["findings"])


def test_a_budget_on_rows_that_nothing_tells_apart_is_refused(warehouse):
    frame = table(lambda own: 0.1).assign(
        a=1, b=np.arange(3000) % 2, c=1, bad=["yes", "yes", "no", "no", "no", "no"] * 500
    )
    with pytest.raises(AlstabError, match="nothing to flag"):
        warehouse.fit(frame.drop(columns="kind"), "bad", name="m", budget="5%", independent=True)


def test_the_baselines_are_scored_on_the_same_folds(warehouse):
    def risk(own):
        return 1 / (1 + np.exp(-(own.a + own.b + own.c - 150) / 15))

    frame = table(risk, rows=1200)
    rules = warehouse.fit(frame, "bad", name="m", baselines=True)
    aucs = warehouse.sql("from model_baselines where model = 'm'").set_index("baseline").auc
    assert aucs["logistic"] == pytest.approx(
        roc_auc_score(frame.bad == "yes", risk(frame)), abs=0.005
    )
    assert aucs["logistic"] > aucs["gradient-boosting"] > rules.attrs["metrics"]["auc"]
    assert f"{aucs['logistic']:.3f} for logistic regression" in rules.attrs["findings"][-1]
    warehouse.remove(models="m")
    assert warehouse.sql("from stored_model_baselines").empty


def test_a_rule_names_the_one_value_that_is_left(warehouse):
    frame = table(lambda own: own.kind.map({"x": 0.8, "y": 0.4, "z": 0.05}))
    frame.to_csv("t.csv", index=False)
    said = alstab("fit", "t.csv", "--target", "bad").out
    assert all(f"  kind = {value}\n" in said for value in "xyz")
    assert "unknown\n" not in said


def test_a_rule_recurs_in_samples_that_lack_the_tables_one_blank(warehouse):
    frame = table(lambda own: 0.05 + 0.9 * (own.a > 70))
    frame.loc[0, "a"] = np.nan
    rules = warehouse.fit(frame, "bad", name="m")
    assert rules.text.str.contains("unknown").any()
    assert rules.recurrence.min() > 0.7
