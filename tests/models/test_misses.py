"""`evaluate` judges the whole job, and the history holds each period once and in order."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from alstab import AlstabError, Warehouse
from support import alstab

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")


def line(seed, rows=3000, *, cause=None, odds=1.0, start="2024-01-01", days=28):
    """Hot parts fail. Those that meet `cause` fail too."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "day": pd.Timestamp(start) + pd.to_timedelta(np.arange(rows) * days // rows, "D"),
            "heat": rng.normal(60, 10, rows).round(1),
            "wear": rng.uniform(0, 100, rows).round(1),
            "supplier": rng.choice(list("ABCDE"), rows),
        }
    )
    usual = np.where(table.heat > 75, 0.6 / 0.4, 0.02 / 0.98) * odds
    fails = rng.random(rows) < usual / (1 + usual)
    if cause:
        fails |= table.eval(cause) & (rng.random(rows) < 0.3)
    return table.assign(failed=np.where(fails, "yes", "no"))


@pytest.fixture(scope="module")
def _timed(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("timed") / "timed.duckdb")
    warehouse.fit(line(0), name="m", time="day", budget=0.1)
    return warehouse.path


@pytest.fixture
def timed(_timed, tmp_path, monkeypatch):
    """A warehouse whose model `m` has a time column and a budget."""
    monkeypatch.chdir(tmp_path)
    return Warehouse(shutil.copy(_timed, tmp_path))


@pytest.mark.parametrize(
    ("how", "cause"), [({"budget": 0.1}, "supplier == 'E'"), ({}, "wear > 90")]
)
def test_a_new_cause_is_found_and_named_and_a_storm_is_not(warehouse, how, cause):
    warehouse.fit(line(0), name="m", time="day", **how)
    later = line(1, cause=cause)
    found = warehouse.evaluate("m", later)
    now = found.attrs["metrics"]
    assert (now["verdict"], now["missed_class"]) == ("weaker", "yes")
    passed = later[warehouse.predict("m", later).predicted == "no"]
    is_met = passed.eval(now["cause"].replace("= E", "== 'E'"))
    assert (is_met == passed.eval(cause)).mean() > 0.97
    assert now["missed_now"] == pytest.approx((passed.failed == "yes").mean())
    assert now["cause_cases"] == pytest.approx(is_met[passed.failed == "yes"].mean())
    assert now["cause_rows"] == pytest.approx(is_met.mean())
    assert f"The new cases lie where {now['cause']}." in " ".join(found.attrs["findings"])
    for seed, odds in [(2, 1), (4, 3), (6, 0.3)]:
        assert (
            warehouse.evaluate("m", line(seed, odds=odds)).attrs["metrics"]["missed_class"] is None
        )
    stored = warehouse.sql("from model_evaluations where model = 'm' order by evaluated_at")
    assert stored.cause.notna().tolist() == [True, False, False, False]
    assert warehouse.check().passed.all()


def test_a_model_that_finds_none_of_the_cases_is_weaker_at_the_same_error(warehouse):
    warehouse.fit(line(0).drop(columns="day"), name="m", budget=0.1)
    later = line(1, 600, cause="wear > 80").query("heat < 70")
    later.to_csv("later.csv", index=False)
    result = alstab("evaluate", "m", "later.csv", "--fail-on", "weaker")
    assert (result.status, "It finds 0% of" in result.out) == (3, True)


def test_rows_that_were_learnt_test_nothing(warehouse):
    first, new = line(0, 1000), line(1, 80, cause="wear > 0")
    warehouse.fit(first, name="m", time="day")
    alone, grown = (
        warehouse.evaluate("m", t).attrs["metrics"] for t in (new, pd.concat([first, new]))
    )
    assert (grown["row_count"], grown["digest"], grown["verdict"]) == (
        80,
        alone["digest"],
        "weaker",
    )
    with pytest.raises(AlstabError, match="has learnt from every labelled row"):
        warehouse.evaluate("m", first)


def test_trying_a_margin_rewrites_no_history(timed):
    later = line(1, cause="supplier == 'E'", start="2024-02-01")
    for every in (None, "month"):
        tried = [timed.evaluate("m", later, margin=one, every=every) for one in (0, 0.7)]
        assert [one.attrs["metrics"]["verdict"] for one in tried] == ["weaker", "holds"]
        assert timed.sql("from model_evaluations").verdict.tolist() == ["weaker"]


@pytest.mark.parametrize(
    "parts",
    [
        [(0, 300), (0, 150)],
        [(0, 150), (150, 300)],
        [(0, 200), (100, 300), (0, 300)],
    ],
    ids=["shrunk", "halves", "rolling"],
)
def test_a_month_stands_once_with_all_its_rows(timed, parts):
    month = line(1, 300, start="2024-02-01")
    month.loc[[5, 250], "supplier"] = "Z", "Y"  # whose codes depend on the file
    for start, end in parts:
        timed.evaluate("m", month[start:end], every="month")
    [stored] = timed.sql("from model_evaluations").itertuples()
    is_right = timed.predict("m", month).predicted == month.failed
    assert (stored.period, stored.row_count) == ("2024-02", 300)
    assert stored.error == pytest.approx(1 - is_right.mean())


def test_a_month_with_a_corrected_label_replaces_itself(timed):
    month = line(1, 300, start="2024-02-01")
    timed.evaluate("m", month, every="month")
    timed.evaluate(
        "m", month.assign(failed=month.failed.mask(month.index == 0, "yes")), every="month"
    )
    [stored] = timed.sql("from model_evaluations").itertuples()
    assert stored.positive_share == pytest.approx(
        ((month.failed == "yes") | (month.index == 0)).mean()
    )
    assert timed.check().passed.all()


def test_the_history_and_the_report_go_by_time(timed):
    timed.evaluate("m", line(1, cause="wear > 70", start="2025-02-01"), every="month")
    timed.evaluate("m", line(2, 400, start="2025-01-06", days=14), every="week")
    assert timed.history("m").period.unique().tolist() == ["2025-W02", "2025-W03", "2025-02"]
    timed.report("r.html", models="m")
    assert "the last check, on 2025-02, failed" in (timed.path.parent / "r.html").read_text("utf-8")


@pytest.mark.parametrize(
    "spell",
    [
        lambda day: day.dt.strftime("%Y-%m-%d 00:00:00+01:00"),
        lambda day: day.dt.strftime("%Y-%m-%dT23:50-03:30"),
        lambda day: day.dt.tz_localize("Asia/Tokyo"),
        lambda day: day.dt.strftime("%Y-%m"),
        lambda day: day.dt.strftime("%Y%m%d").astype(int),
        lambda day: (day - pd.Timestamp("1899-12-30")).dt.days,
    ],
    ids=["ahead", "behind", "a zone", "months", "packed", "serial"],
)
def test_months_are_those_of_the_files_own_calendar(warehouse, spell):
    first, later = line(0, 300, start="2023-09-01", days=90), line(1, 600, days=60)
    warehouse.fit(first.assign(day=spell(first.day)), name="m", time="day")
    found = warehouse.evaluate("m", later.assign(day=spell(later.day)), every="month")
    sizes = {one["period"]: one["row_count"] for one in found.attrs["evaluations"]}
    assert sizes == {"2024-01": 310, "2024-02": 290}


def test_an_update_stops_at_a_change_and_remembers_its_window(warehouse):
    warehouse.fit(line(0).drop(columns="day"), name="m")
    changed = [line(seed, 1000, cause="supplier == 'E'", odds=0.02) for seed in (1, 2, 3)]
    with pytest.raises(AlstabError, match=r"weaker.*--window 1.*--window all"):
        warehouse.update("m", changed[0])
    assert warehouse.sql("from models where model = 'm'").version.tolist() == [1]
    assert warehouse.sql("from model_evaluations").empty
    counts = [
        len(warehouse.update("m", batch, **how).attrs["metrics"]["batches"])
        for batch, how in zip(changed, [{"window": 1}, {}, {"window": "all"}], strict=True)
    ]
    assert counts == [1, 1, 4]


def test_recurs_is_of_fresh_trees_in_every_version(warehouse):
    """An update keeps the rules of a tree on noise, but other samples would not give them."""
    first, more = (
        line(seed, rows, odds=20).drop(columns="day") for seed, rows in [(0, 400), (1, 10)]
    )
    warehouse.fit(first, name="m", learner="cart")
    warehouse.update("m", more, window="all")
    kept = warehouse.sql("from model_rules where model = 'm' and since = 1")
    by_rule = kept.pivot(index="rule", columns="version", values="recurrence").dropna()
    assert len(by_rule) >= 5
    assert by_rule.mean().tolist() == pytest.approx([0.05, 0.05], abs=0.1)


@pytest.mark.parametrize("factor", [3, 1 / 1000])
def test_another_unit_stops_predict(warehouse, factor):
    first = line(0).drop(columns="day")
    warehouse.fit(first.assign(heat=first.heat.mask(first.index == 0, 99_999)), name="m")
    line(1, 50).assign(heat=lambda table: table.heat * factor).to_csv("new.csv", index=False)
    stopped = alstab("predict", "m", "new.csv", "-o", "out.csv")
    assert (stopped.status, "--allow-drift" in stopped.err) == (1, True)
    assert not warehouse.path.with_name("out.csv").exists()
    assert alstab("predict", "m", "new.csv", "--allow-drift").status == 0
    assert alstab("predict", "m", "new.csv", "--fail-on", "drift").status == 3


def test_a_new_code_for_unknown_stops_predict(warehouse):
    warehouse.fit(line(0).drop(columns="day"), name="m")
    later = line(1, 100).assign(heat=lambda table: table.heat.mask(table.index < 5, -999))
    with pytest.raises(AlstabError, match="--unknown=-999"):
        warehouse.predict("m", later)
    assert warehouse.predict("m", later, unknown=-999).rule.isna().sum() == 5


@pytest.mark.parametrize("column", ["heat", "supplier"])
def test_a_blank_that_fitting_never_saw_gets_its_parents_risk(warehouse, column):
    table = line(0, cause="supplier == 'E'")[[column, "failed"]]
    warehouse.fit(table, name="m", learner="risk")
    for _ in range(2):
        risk = warehouse.predict("m", pd.DataFrame({column: [None]})).risk[0]
        assert risk == pytest.approx((table.failed == "yes").mean(), abs=0.01)
        changes = warehouse.update("m", line(1, 50, cause="supplier == 'E'"), window="all")
        assert set(changes.change) == {"kept"}


@pytest.mark.parametrize("learner", ["risk", "stable"])
def test_an_ordered_category_is_cut_in_its_order(warehouse, learner):
    levels = ["none", "trace", "low", "medium", "high", "severe", "extreme"]
    seen = ["none", "low", "medium", "high"]

    def graded(names):
        grade = pd.Categorical(names, levels, ordered=True)
        return pd.DataFrame({"grade": grade, "bad": grade >= "high"})

    warehouse.fit(graded(seen * 50), name="m", learner=learner)
    for batch in (graded(seen * 5), pd.DataFrame({"grade": ["low", "new"], "bad": [False, True]})):
        assert warehouse.predict("m", graded(levels)).predicted.tolist() == [False] * 4 + [True] * 3
        assert set(warehouse.update("m", batch, window="all").change) == {"kept"}
    assert warehouse.check().passed.all()


@pytest.mark.parametrize(
    ("learner", "start"), [("stable", 1_700_000_000), ("risk", 2**50 // 1000 * 1000)]
)
def test_our_learners_lose_nothing_to_single_precision(warehouse, learner, start):
    steps = np.random.default_rng(0).integers(30, size=400)
    table = pd.DataFrame({"stamp": start + steps, "late": steps > 17})
    large = warehouse.fit(table, name="m", learner=learner)
    small = warehouse.fit(table.assign(stamp=steps + 1000), name="small", learner=learner)
    assert large.attrs["metrics"]["error"] == small.attrs["metrics"]["error"] < 0.03
    assert large.row_count.tolist() == small.row_count.tolist()
    assert (warehouse.model("m").predict(table) == table.late).mean() > 0.97


def test_few_groups_cost_what_students_t_does(warehouse):
    df = [1, 1.3, 2, 3, 4.5, 10, 100]
    ours = warehouse.sql(f"select _t_over_z(unnest({df}::double[])) as factor").factor
    assert ours.tolist() == pytest.approx(stats.t.ppf(0.975, df) / stats.norm.ppf(0.975), rel=1e-4)


def test_chosen_rows_give_no_figure_until_random_ones_do(warehouse):
    truth = line(0).drop(columns="day")
    pool = truth.assign(failed=truth.failed.where(truth.index < 300))
    for _ in range(2):
        picked = warehouse.suggest(pool, name="pool", batch=30).index
        pool.loc[picked, "failed"] = truth.failed
    drawn = warehouse.suggest(pool, name="pool", batch=400, sampler="random").index
    labelled = pool.dropna().drop(columns="supplier").sample(frac=1, random_state=0)
    for table, how in [(labelled, {}), (pool, {"budget": 0.1})]:
        rules = warehouse.fit(table, name="m", replace=True, **how)
        assert (rules.attrs["metrics"]["tested"], rules.attrs["metrics"]["recall"]) == (0, None)
        assert rules[["accuracy", "risk_low", "lift"]].isna().all(axis=None)
        assert "not measured" in " ".join(rules.attrs["findings"])
        now = warehouse.evaluate("m", truth.loc[drawn]).attrs["metrics"]
        assert (now["verdict"], now["row_count"], now["recall"] > 0.3) == (
            "not measured",
            400,
            True,
        )
        for words in (
            ["show", "m"],
            ["show", "m", "--as", "rules"],
            ["query", "history", "--model", "m"],
            ["query", "cutoffs", "--model", "m"],
            ["report", "--model", "m"],
        ):
            assert alstab(*words).status == 0
    assert 0.03 < (warehouse.predict("m", truth).predicted == "yes").mean() <= 0.1
    assert warehouse.update("m", truth.loc[drawn], window=1).attrs["metrics"]["tested"] == 400
    with pytest.raises(AlstabError, match=r"--sampler random.*--independent"):
        warehouse.add(labelled)
    warehouse.fit(truth[:300], name="first")
    with pytest.raises(AlstabError, match="--sampler random"):
        warehouse.evaluate("first", labelled.assign(supplier=truth.supplier))
    for table, how in [
        (truth, {}),
        (line(1).drop(columns="day"), {}),
        (labelled, {"independent": True}),
    ]:
        assert warehouse.fit(table, name="other", replace=True, **how).attrs["metrics"]["tested"]
    assert warehouse.check().passed.all()
