"""Figures that would be too good."""

import shutil

import numpy as np
import pandas as pd
import pytest

from alstab import AlstabError, StableTreeClassifier, Warehouse
from models.machines import machines
from support import alstab

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")


def notes(frame):
    return " ".join(frame.attrs["notes"])


def coarse(rows, seed):
    """So few distinct rows that each new one is like an old one."""
    frame = machines(rows, seed)
    return frame.assign(heat=frame.heat // 30, wear=frame.wear // 100)


def flipped(frame, row):
    frame = frame.copy()
    frame.loc[row, "state"] = {"ok": "failed", "failed": "ok"}[frame.state[row]]
    return frame


CHANGES = {
    "corrected": lambda log: flipped(log, 200),
    "deleted": lambda log: log.drop(index=200),
    "rolled": lambda log: log[150:],
    "narrowed": lambda log: log.drop(columns="spare"),
}


@pytest.fixture(scope="module", params=[machines, coarse])
def logged(request, tmp_path_factory):
    """A log of 700 rows, and a warehouse whose model has learnt the first 400."""
    log = request.param(700, 1).assign(spare=1)
    warehouse = Warehouse(tmp_path_factory.mktemp("log") / "log.duckdb")
    warehouse.fit(log[:400], "state", name="m")
    return log, warehouse.path


@pytest.mark.parametrize("how", CHANGES)
def test_the_old_rows_of_a_changed_log_count_once(logged, tmp_path, how):
    changed, warehouse = CHANGES[how](logged[0]), Warehouse(shutil.copy(logged[1], tmp_path))
    assert warehouse.evaluate("m", changed).attrs["metrics"]["row_count"] == 300
    if how != "corrected":  # `update` finds the old rows in the same way
        return
    updated = warehouse.update("m", changed)
    assert updated.attrs["metrics"]["row_count"] == 700
    assert "from earlier batches" in notes(updated)
    assert "nothing changed" in notes(warehouse.update("m", changed))
    assert warehouse.check().passed.all()


def test_a_corrected_label_replaces_the_old_one_in_a_shuffled_log(warehouse):
    log = machines(700, 1)
    warehouse.fit(log[:400], "state", name="m")
    for table in (flipped(log, 7), log):
        updated = warehouse.update("m", table.sample(frac=1, random_state=0))
        assert "new label for 1 row" in notes(updated)
        failed = warehouse.sql(
            "select sum(row_count) from stored_model_trials where model = 'm' and actual = 'failed'"
            f" and version = {updated.attrs['metrics']['version']}"
        )
        assert failed.iloc[0, 0] == (table.state == "failed").sum()
        assert updated.attrs["metrics"]["row_count"] == 700
    assert warehouse.check().passed.all()


@pytest.mark.parametrize("step", [5, 30])
def test_rows_that_are_alike_by_chance_count(warehouse, step):
    first, later = (
        one.assign(heat=one.heat // step, wear=one.wear // step)
        for one in (machines(500, 1), machines(500, 2))
    )
    warehouse.fit(first, "state", name="m")
    assert warehouse.update("m", later).attrs["metrics"]["row_count"] == 1000


@pytest.mark.parametrize("learner", ["stable", "entropy", "cart"])
@pytest.mark.parametrize("low", [20240313, 1e9 + 7])
def test_predict_gives_the_counts_of_fit_beyond_single_precision(warehouse, learner, low):
    frame = pd.DataFrame({"x": np.repeat([low + 2.0 * step for step in range(40)], 5)})
    frame["y"] = np.where(frame.x > low + 37, "a", "b")
    rules = warehouse.fit(frame, "y", name="m", learner=learner, independent=True).set_index("rule")
    assert warehouse.predict("m", frame).rule.value_counts().to_dict() == rules.row_count.to_dict()


def test_a_measurement_is_refused_but_codes_of_classes_fit(warehouse):
    frame = machines(300)
    with pytest.raises(AlstabError, match="--positive '>X'"):
        warehouse.fit(frame, "heat", name="m")
    assert (
        warehouse.fit(frame, "heat", name="m", positive=">60").attrs["metrics"]["positive"] == ">60"
    )
    assert len(warehouse.evaluate("m", machines(300, 1)))
    assert len(warehouse.fit(frame.assign(code=frame.wear // 8), "code", name="c")) > 20


def test_like_class_weights_give_like_trees():
    frame = machines(3000)
    X, y = frame.drop(columns="state"), frame.state.where(frame.index % 3 == 0, "ok")
    ratio = round((y == "ok").sum() / (y == "failed").sum())
    leaves = [
        StableTreeClassifier(class_weight=one).fit(X, y).get_n_leaves()
        for one in ("balanced", {"failed": ratio}, {"failed": 1, "ok": 1 / ratio})
    ]
    assert max(leaves) <= min(leaves) + 2


def test_chosen_rows_are_no_sample_and_settling_is_of_the_kept_tree(warehouse):
    truth = machines(600)
    table = truth.assign(state=truth.state.where(truth.index < 150))
    for _ in range(2):
        table.to_csv("t.csv", index=False)
        picked = warehouse.suggest("t.csv", "state", batch=30)
        rules = warehouse.fit("t.csv", "state", name="m", replace=True)
        assert picked.attrs["rounds"][-1]["kept_leaves"] == len(rules)
        table.loc[picked.row - 2, "state"] = truth.state
    assert "--sampler random" in " ".join(rules.attrs["findings"])
    assert warehouse.check().passed.all()


def test_rules_on_one_row_are_one_line_and_kept_rules_recur(warehouse):
    machines().to_csv("t.csv", index=False)
    assert "rest on one row" in " ".join(alstab("fit", "t.csv", "--learner", "cart").out.split())
    warehouse.update("line", machines(500, 1))
    kept = warehouse.sql("from model_rules where model = 'line' and version = 2 and since = 1")
    assert kept[kept.flagged].recurrence.min() >= 0.5
