import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from alstab import AlstabError
from models.machines import machines
from support import alstab


def test_each_rule_is_tested_as_scipy_would_with_holms_correction(warehouse):
    later = machines(seed=1, cured=True, unknown=0.02)
    rules, scored = warehouse.evaluate("line", later), warehouse.predict("line", later)
    assert " ".join(rules.columns[:9]) == (
        "rule class text rows_then right_then rows_now right_now p_value verdict"
    )
    assert rules.attrs["metrics"]["error"] == pytest.approx(
        (scored.predicted != later.state).mean()
    )
    tested = rules.dropna(subset="p_value").sort_values("p_value")
    for rule in tested.itertuples():
        is_right = (scored.predicted == later.state)[scored.rule.eq(rule.rule).fillna(False)]
        assert (rule.rows_now, rule.right_now) == (len(is_right), pytest.approx(is_right.mean()))
        then = int(rule.right_then * rule.rows_then + 1e-6)
        counts = [[is_right.sum(), (~is_right).sum()], [then, rule.rows_then - then]]
        assert rule.p_value == pytest.approx(stats.fisher_exact(counts, "less").pvalue, rel=1e-6)
    holm = (tested.p_value * np.arange(len(tested), 0, -1)).cummax().clip(upper=1)
    assert tested.adjusted_p_value.tolist() == pytest.approx(holm.tolist())
    assert rules[rules.verdict == "weaker"].text.tolist() == ["heat > 89.8"]


def test_unchanged_rows_hold_and_a_few_are_too_few(warehouse):
    assert "weaker" not in set(warehouse.evaluate("line", machines(seed=1)).verdict)
    assert set(warehouse.evaluate("line", machines(8, seed=2)).verdict) == {"too few rows"}
    warehouse.evaluate("line", machines(seed=1))
    assert len(warehouse.sql("from model_evaluations")) == 2


def test_an_update_replaces_the_rule_that_broke_and_keeps_the_old_version(warehouse):
    before = warehouse.predict("line", machines(seed=5))
    assert set(warehouse.update("line", machines(seed=1)).change) == {"kept"}
    later = machines(seed=2).assign(state=lambda t: np.where(t.heat > 90, "failed", "ok"))
    changes = warehouse.update("line", later, window=1)
    assert changes[changes["class"] == "failed"].change.tolist() == ["kept", "dropped"]
    old = warehouse.sql("from model_rules where version = 1").set_index("rule").text
    kept = changes[changes.change == "kept"].set_index("rule").text
    assert kept.to_dict() == old[kept.index].to_dict()
    assert changes[changes.change == "added"].rule.min() > old.index.max()
    assert warehouse.sql("from models order by version").row_count.tolist() == [1500, 3000, 1500]
    pd.testing.assert_frame_equal(warehouse.predict("line@1", machines(seed=5)), before)
    assert set(warehouse.diff("line@1", "line@2").held_by) == {"both"}
    assert 0 < warehouse.diff(model="line").region_stability[0] < 0.95
    with pytest.raises(AlstabError, match="last version"):
        warehouse.update("line@1", machines(seed=3))


def test_rows_that_it_has_learnt_from_never_count_twice(warehouse):
    second, third = machines(200, seed=1), machines(100, seed=2)
    warehouse.update("line", second)
    for again in (second, machines(), second[second.columns[::-1]].sample(frac=1, random_state=0)):
        changes = warehouse.update("line", again)
        assert "nothing changed" in changes.attrs["notes"][-1]
        assert set(changes.change) == {"kept"}
    warehouse.update("line", pd.concat([machines(), second, third]))
    assert warehouse.sql("from models order by version").row_count.tolist() == [1500, 1700, 1800]


@pytest.mark.parametrize("learner", ["entropy", "cart"])
def test_a_later_batch_may_bring_new_values_and_classes(warehouse, learner):
    warehouse.fit(machines(600), "state", name="m", learner=learner)
    later = machines(900, seed=1).replace({"type": {"H": "Z"}})
    later.loc[later.type == "Z", "state"] = "scrapped"
    warehouse.update("m", later, window="all")
    scored = warehouse.predict("m", later)
    assert scored.rule.notna().all()
    assert (scored.predicted == "scrapped")[later.type == "Z"].mean() > 0.9
    assert warehouse.check().passed.all()


@pytest.mark.parametrize(
    ("change", "cure"),
    [
        (lambda t: t.drop(columns="state"), "has no labels"),
        (lambda t: t.assign(state=None), "alstab predict"),
        (lambda t: t.assign(state=t.state.eq("ok").astype(int)), "as they were in fitting"),
    ],
)
@pytest.mark.parametrize("verb", ["evaluate", "update"])
def test_rows_without_the_models_labels_are_refused(warehouse, verb, change, cure):
    change(machines(30, seed=1)).to_csv("new.csv", index=False)
    result = alstab(verb, "line", "new.csv")
    assert (result.status, cure in result.err) == (1, True), result.err


KILLED_HALFWAY = """
import os, signal
from alstab import Warehouse
from alstab.models import save

save.store_indicators = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
Warehouse().update("line", "new.csv")
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_kill_while_a_version_is_stored_leaves_the_old_one(warehouse):
    machines(seed=1).to_csv("new.csv", index=False)
    assert subprocess.run([sys.executable, "-c", KILLED_HALFWAY]).returncode == -signal.SIGKILL
    assert (len(warehouse.sql("from models")), len(warehouse.sql("from datasets"))) == (1, 1)
    assert warehouse.update("line", "new.csv").attrs["metrics"]["version"] == 2
    assert warehouse.check().passed.all()


def test_a_new_value_that_never_reaches_a_test_of_its_column_has_no_branch_there(warehouse):
    warehouse.fit(machines(), "state", name="c45", learner="entropy")
    new = machines(300, seed=1)
    new.loc[new.wear < 20, "type"] = "Z"
    warehouse.update("c45", new)
    scored = warehouse.predict("c45", pd.DataFrame({"heat": 5, "wear": [5, 190], "type": "Z"}))
    assert (list(scored.predicted), list(scored.rule.isna())) == (["ok", "ok"], [False, True])
    assert "type = Z" not in warehouse.show("c45").attrs["text"]
    assert "kept" in set(warehouse.update("c45", machines(300, seed=2)).change)
    assert warehouse.check()["passed"].all()
