"""A model in service: its checks, their history, drift, and what leaves alstab."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from alstab import AlstabError, StableTreeClassifier, load_model
from alstab.models import evaluate
from models.machines import machines
from models.test_risk import flights
from support import alstab
from warehouses import change


def dated(frame, start, per_day=100):
    return frame.assign(
        day=pd.Timestamp(start) + pd.to_timedelta(np.arange(len(frame)) // per_day, "D")
    )


def notes(frame):
    return " ".join(frame.attrs["notes"])


@pytest.fixture
def late(warehouse):
    warehouse.fit(dated(flights(9000), "2024-01-01"), "state", name="late", time="day", budget=0.1)
    return warehouse


def test_each_month_is_stored_once_and_the_broken_one_fails(late):
    later = dated(flights(9100, 1), "2024-04-01")
    later.to_csv("good.csv", index=False)
    later.loc[(later.day.dt.month == 5) & ~(later.gust <= 30), "state"] = "ok"
    later.to_csv("bad.csv", index=False)
    asked = "--every", "month", "--fail-on", "weaker"
    assert alstab("evaluate", "late", "good.csv", *asked).status == 0
    first = late.history("late")
    assert alstab("evaluate", "late", "good.csv", *asked).status == 0
    pd.testing.assert_frame_equal(late.history("late"), first)
    assert list(first.columns) == [
        "model",
        "version",
        "digest",
        "period",
        "rule",
        "row_count",
        "accuracy",
        "risk",
        "verdict",
    ]
    assert first.groupby("period").row_count.sum().to_dict() == {
        "2024-04": 3000,
        "2024-05": 3100,
        "2024-06": 3000,
    }
    failed = alstab("evaluate", "late", "bad.csv", *asked)
    assert failed.status == 3
    assert "weaker in 2024-05" in " ".join(failed.out.split())
    assert sorted(late.sql("select verdict from model_evaluations").verdict) == [
        "holds",
        "holds",
        "weaker",
    ]
    assert alstab("evaluate", "late", "bad.csv", *asked, "--margin", "0.6").status == 0
    for line in [
        "query history --model late",
        "plot history --model late",
        "report --model late",
        "check",
    ]:
        assert alstab(*line.split()).status == 0, line
    with pytest.raises(AlstabError, match="--time"):
        late.evaluate("line", machines(seed=1), every="month")


def test_a_change_in_the_overall_rate_is_no_weaker_rule(late):
    later = flights(12_000, 1)
    fewer = later[(later.state == "ok") | (later.index % 3 == 0)].reset_index(drop=True)
    rules = late.evaluate("late", dated(fewer, "2024-04-01"))
    assert not rules.attrs["is_weaker"]
    assert (rules.risk_now < rules.risk_then).all()
    assert "That alone makes no rule weaker" in " ".join(rules.attrs["findings"])


def test_the_whole_model_is_weaker_though_its_rules_are_too_small_to_say(warehouse):
    def noisy(rows, seed):
        frame = machines(rows, seed)
        return frame.assign(
            state=np.where(
                np.random.default_rng(seed).random(rows) < 0.2 + 0.6 * (frame.wear % 40 > 19),
                "a",
                "b",
            )
        )

    warehouse.fit(noisy(1500, 1), "state", name="m", learner="cart")
    rules = warehouse.evaluate(
        "m", noisy(100, 2).assign(state=lambda own: own.state.map({"a": "b", "b": "a"}))
    )
    assert rules.attrs["findings"][0].startswith("The model is weaker")
    assert (rules.verdict == "holds").sum() == 0


def test_holds_needs_rows_that_rule_out_a_large_drop(warehouse):
    def table(count, right):
        return pd.DataFrame(
            {
                "x": np.repeat([0, 1], count),
                "y": (np.arange(2 * count) % count < right) ^ np.repeat([True, False], count),
            }
        )

    warehouse.fit(table(30, 21), "y", name="m", learner="entropy")
    assert "holds" not in set(warehouse.evaluate("m", table(20, 9)).verdict)
    assert set(warehouse.evaluate("m", table(200, 140)).verdict) == {"holds"}


def test_a_model_that_is_replaced_meanwhile_stores_nothing(warehouse, monkeypatch):
    read = evaluate.read_labelled

    def replacing(*arguments):
        warehouse.fit(machines(300, 5), "state", name="line", replace=True)
        return read(*arguments)

    monkeypatch.setattr(evaluate, "read_labelled", replacing)
    with pytest.raises(AlstabError, match="meanwhile"):
        warehouse.evaluate("line", machines(200, 1))
    assert warehouse.history("line").empty


@pytest.mark.parametrize(
    "damage",
    [
        "update stored_model_evaluations set rule = rule + 1",
        "update cached_model_checks set verdict = 'weaker'",
    ],
)
def test_check_finds_counts_of_other_rules(warehouse, damage):
    warehouse.evaluate("line", machines(200, 1))
    change(warehouse.path, damage)
    assert not warehouse.check().passed.all()


def test_the_report_says_first_whether_to_act(warehouse, tmp_path):
    warehouse.evaluate("line", machines(800, 1, cured=True))
    warehouse.report(tmp_path / "r.html", models="line")
    page = (tmp_path / "r.html").read_text()
    assert 0 < page.index("Act: the last check") < page.index("Main rules")


@pytest.mark.parametrize(
    ("altered", "words"),
    [
        ({"heat": lambda own: own.heat * 1.8 + 32}, "'heat' is outside"),
        ({"wear": np.nan}, "'wear' is unknown"),
        ({"type": "new"}, "has not seen"),
    ],
)
def test_drift_is_named_and_fails_after_the_output_is_written(warehouse, altered, words):
    machines(300, 1).to_csv("same.csv", index=False)
    assert alstab("predict", "line", "same.csv", "--fail-on", "drift").status == 0
    machines(300, 1).assign(**altered).to_csv("new.csv", index=False)
    result = alstab("predict", "line", "new.csv", "-o", "out.csv", "--fail-on", "drift")
    assert (result.status, len(pd.read_csv("out.csv"))) == (3, 300)
    assert words in " ".join(result.err.split())
    assert warehouse.predict("line", machines(1, 1).assign(heat=1e6), allow_drift=True).attrs[
        "drift"
    ]


def test_a_label_in_another_case_is_that_label(warehouse):
    later = machines(300, 1)
    shouted = later.assign(state=later.state.str.upper(), type=later.type.str.lower())
    rules = warehouse.evaluate("line", shouted)
    pd.testing.assert_frame_equal(rules, warehouse.evaluate("line", later))
    assert "took 'OK' for 'ok'" in notes(rules)


def test_a_window_can_be_given_later_and_needs_two_classes(warehouse):
    later = machines(400, 1)
    for rows in (later[later.state == "ok"], later[:1]):
        with pytest.raises(AlstabError, match="larger --window"):
            warehouse.update("line", rows, window=1)
    warehouse.update("line", later)
    assert warehouse.update("line", later, window=1).attrs["metrics"]["row_count"] == 400
    again = warehouse.update("line", machines(100, 2))
    assert again.attrs["metrics"]["row_count"] == 100
    assert warehouse.update("line", window="all").attrs["metrics"]["row_count"] == 2000
    assert warehouse.check().passed.all()


def test_times_are_read_as_in_fitting_or_refused(warehouse):
    times = pd.date_range("1955-01-01", periods=200, freq="20D")
    table = pd.DataFrame({"at": times, "y": np.arange(200) > 120})
    warehouse.fit(table, "y", name="m")
    short = warehouse.predict("m", table.assign(at=times.strftime("%d/%m/%y")))
    assert short.predicted.tolist() == warehouse.predict("m", table).predicted.tolist()
    with pytest.raises(AlstabError, match="time zones"):
        warehouse.predict("m", table.assign(at=times.tz_localize("Asia/Tokyo")))
    with pytest.raises(AlstabError, match="held dates"):
        warehouse.predict("m", table.assign(at=20240301))


def test_carts_test_for_blanks_is_a_rule(warehouse):
    table = pd.DataFrame({"load": [*range(80), *[np.nan] * 20], "y": ["ok"] * 80 + ["bad"] * 20})
    rules = warehouse.fit(table, "y", name="m", learner="cart")
    assert dict(zip(rules.text, rules.row_count, strict=True)) == {
        "load is unknown": 20,
        "load is known": 80,
    }


def test_parquet_keeps_its_types_and_a_sheet_its_limits(warehouse):
    later = pa.Table.from_pandas(machines(50, 1)).append_column(
        "n", pa.array([None, 1] * 25, pa.int8())
    )
    pq.write_table(later, "new.parquet")
    warehouse.predict("line", "new.parquet", output="out.parquet")
    assert pq.read_table("out.parquet").select(later.column_names).equals(later)
    with pytest.raises(AlstabError, match="32,767"):
        warehouse.predict("line", machines(5).assign(story="x" * 40_000), output="out.xlsx")
    machines(9).reindex([0, 1, -1, 2]).to_excel("gap.xlsx", index=False)
    assert "1 empty row" in notes(warehouse.predict("line", "gap.xlsx", output="out.xlsx"))


def test_the_json_names_nobody_and_scores_as_evaluate_does(warehouse, tmp_path):
    table = machines(600).assign(owner=["Ann", "Ann", "Bo", "Bo"] * 150)
    table["state"] = table.state.where(table.state == "failed", table.type)
    warehouse.fit(table, "state", name="m", positive="failed")
    (path := tmp_path / "m.json").write_text(warehouse.show("m", as_="json").attrs["text"])
    assert "Ann" not in path.read_text()
    table = table.assign(heat=table.heat + 0.01)
    error = warehouse.evaluate("m", table).attrs["metrics"]["error"]
    assert load_model(path).score(table, table.state) == pytest.approx(1 - error)


@pytest.mark.parametrize(
    "edit",
    [
        lambda model: model.update(reading=None),
        lambda model: model.update(format=0),
        lambda model: model.update(positive="nobody"),
        lambda model: model["nodes"][-1].update(rows=[-1, 5]),
        lambda model: model["nodes"][-1].update(weights=[float("nan"), 1]),
        lambda model: model["nodes"][-1].update(rule=model["nodes"][-2]["rule"]),
    ],
)
def test_an_edited_file_is_damaged(warehouse, tmp_path, edit):
    edit(model := json.loads(warehouse.model("line").to_json()))
    (path := tmp_path / "m.json").write_text(json.dumps(model))
    with pytest.raises(AlstabError, match="damaged"):
        load_model(path)


def test_an_estimator_orders_periods_and_keeps_to_its_printed_threshold():
    X = pd.DataFrame({"month": pd.period_range("2020-01", periods=60, freq="M")})
    assert "threshold" in StableTreeClassifier().fit(X, np.arange(60) > 30).to_dict()
    tree = StableTreeClassifier().fit(np.repeat([3, 17], 30)[:, None], np.repeat([0, 1], 30))
    assert tree.to_dict()["threshold"] == 10
    assert tree.predict([[4], [10], [11]]).tolist() == [0, 0, 1]


def test_a_lucky_fall_elsewhere_does_not_excuse_a_model_whose_flagged_rule_failed(warehouse):
    def month(failing):
        heat, place = np.repeat([90, 70, 50], [150, 150, 3700]), np.arange(4000)
        limits = np.select([heat == 90, heat == 70], failing[:2], failing[2])
        return pd.DataFrame({"heat": heat, "failed": place * 37 % 1000 < limits})

    warehouse.fit(month([650, 350, 8]), "failed", name="m", budget=0.08)
    rules = warehouse.evaluate("m", month([0, 480, 2]))
    assert rules.verdict.tolist()[:2] == ["weaker", "holds"]
    assert warehouse.sql("select verdict from model_evaluations").verdict.tolist() == ["weaker"]
