import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from alstab import AlstabError, Learner
from models.machines import machines
from support import alstab


def test_the_rare_class_comes_first_and_its_rules_are_the_true_ones(warehouse):
    rules = warehouse.fit(machines(), "state", name="line")
    assert rules.rule.tolist() == list(range(1, len(rules) + 1))
    assert rules["class"].tolist() == sorted(rules["class"])
    assert set(rules.text[:2]) == {"heat > 89.8", "heat <= 89.8 and wear > 150 and type = L"}
    assert rules.row_count.sum() == 1500
    assert rules.recurrence[0] > 0.5
    assert "unchanged" in rules.attrs["notes"][-1]
    for rule in rules[rules.tested > 0].itertuples():
        # Wilson's ends are the shares that the score test just fails to reject.
        for end in (rule.accuracy_low, rule.accuracy_high):
            spread = stats.norm.isf(0.025) * np.sqrt(end * (1 - end) / rule.tested)
            assert abs(end - rule.accuracy) == pytest.approx(spread)
        assert rule.accuracy_low < rule.accuracy <= rule.accuracy_high


def test_no_figure_is_optimistic_on_pure_noise(warehouse):
    noise = machines(600).assign(state=np.random.default_rng(1).choice(["a", "b"], 600))
    rules = warehouse.fit(noise, "state", name="noise", learner="cart")
    assert (warehouse.predict("noise", noise).predicted == noise.state).mean() > 0.99
    assert 0.43 < rules.attrs["metrics"]["error"] < 0.57
    assert 0.43 < (rules.accuracy * rules.tested).sum() / rules.tested.sum() < 0.57
    assert rules.nlargest(10, "row_count").accuracy.mean() < 0.65
    more = machines(50, seed=1).assign(state=noise.state)
    assert warehouse.update("noise", more).attrs["metrics"]["error"] > 0.4


def test_the_figures_are_those_of_trees_that_lacked_the_row(warehouse):
    table = machines(300).assign(serial=np.arange(300))
    samples = []

    class Watcher(Learner):
        name = "watcher"

        def grow(self, sample):
            samples.append(sample)
            sides = [{"class": "ok"}, {"class": "failed"}]
            return {"attribute": "heat", "threshold": 40 + 4 * len(samples), "children": sides}

    figures = warehouse.fit(table, "state", name="watched", learner=Watcher(), keep="serial").attrs[
        "metrics"
    ]
    predicted = pd.Series(index=table.index, dtype=object)
    for number, sample in enumerate(samples[1:11], 2):
        held = table[~table.serial.isin(sample.X.serial)]
        assert predicted[held.index].isna().all()
        predicted[held.index] = np.where(held.heat > 40 + 4 * number, "failed", "ok")
    both = table.state, predicted
    assert figures["recall"] == pytest.approx(metrics.recall_score(*both, pos_label="failed"))
    assert figures["precision"] == pytest.approx(metrics.precision_score(*both, pos_label="failed"))
    assert figures["f1"] == pytest.approx(metrics.f1_score(*both, pos_label="failed"))
    assert figures["balanced_error"] == pytest.approx(1 - metrics.balanced_accuracy_score(*both))
    assert figures["majority_error"] == pytest.approx((table.state == "failed").mean())


def test_balance_finds_more_and_probabilities_stay_shares_of_real_rows(warehouse):
    table = machines()
    fails = np.random.default_rng(9).random(1500) < np.where(table.heat > 80, 0.2, 0.005)
    table["state"] = np.where(fails, "failed", "ok")
    plain, even = (
        warehouse.fit(
            table, "state", name=f"m{balance}", learner="stable", balance=balance, max_leaves=3
        )
        for balance in (False, True)
    )
    assert "--balance" in " ".join(plain.attrs["findings"])
    assert even.attrs["metrics"]["recall"] > plain.attrs["metrics"]["recall"] + 0.4
    assert len(even) <= 3
    scored = warehouse.predict("mTrue", table)
    right = (scored.predicted == scored.state).groupby(scored.rule).transform("mean")
    assert scored.probability.to_numpy() == pytest.approx(right.to_numpy())


def test_rows_without_a_label_are_the_pool_and_a_positive_class_stands_against_the_rest(warehouse):
    table = machines()
    table.loc[table.state.eq("ok") & table.type.eq("H"), "state"] = "fine"
    table.loc[1000:, "state"] = None
    figures = warehouse.fit(table, "state", name="pooled", positive="failed").attrs["metrics"]
    assert (figures["row_count"], figures["positive"]) == (1000, "failed")
    assert set(warehouse.predict("pooled", table).predicted) == {"failed", "other"}
    later = machines(seed=1).replace({"state": {"ok": "great"}})
    assert warehouse.evaluate("pooled", later).attrs["metrics"]["error"] < 0.06


def test_a_taken_name_is_kept_unless_it_is_replaced(warehouse):
    warehouse.update("line", machines(seed=1))
    for change in ({"source": machines(seed=2)}, {"source": machines(), "balance": True}):
        with pytest.raises(AlstabError, match="--replace"):
            warehouse.fit(target="state", name="line", **change)
    warehouse.fit(machines(seed=2), "state", name="line", replace=True, seed=np.int64(3))
    [settings] = warehouse.sql("from models").settings
    assert json.loads(settings)["seed"] == 3
    assert warehouse.sql("from datasets").dataset.tolist() == ["line:batch-1"]


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        (["--name", "a@2"], "Pass --name"),
        (["--max-leaves", 1], "from 2"),
        (["--prefer", "haet"], "Did you mean 'heat'"),
        (["--learner", "dkm", "--target", "type"], "--positive"),
        (["--rounds", "none"], "no table with rounds"),
    ],
)
def test_bad_flags_are_refused_and_store_nothing(warehouse, flags, cure):
    machines(100).to_csv("few.csv", index=False)
    result = alstab("fit", "few.csv", *flags)
    assert (result.status, cure in result.err) == (1, True), result.err
    assert len(warehouse.sql("from datasets")) == 1


def test_one_class_is_refused(warehouse):
    with pytest.raises(AlstabError, match="only one class"):
        warehouse.fit(machines(50).assign(state="ok"), "state")
