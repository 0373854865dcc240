"""One examination serves every command: a true figure, or a stop that names the cure."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier

from alstab import AlstabError, Warehouse
from alstab.data.builtin import BUILTIN_NAMES
from alstab.data.diagnostics import examine
from alstab.data.options import Loading
from alstab.data.values import default_positive
from models.machines import machines
from support import SHARED, alstab, load, needs_shared

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")


@pytest.fixture
def house(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ALSTAB_DB", str(db))
    return Warehouse(db)


def examined(source, **options):
    return examine(load(source, **options), Loading(**options)).dataset


def noise(rows, seed=0, columns=4, rate=0.5):
    """No column says anything of the class."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, columns)).round(3)).add_prefix("x")
    return frame.assign(y=np.where(rng.random(rows) < rate, "b", "a"))


def patients():
    visits = noise(60).loc[np.arange(60).repeat(8)]
    visits["x0"] += np.random.default_rng(1).normal(0, 0.01, len(visits)).round(4)
    return (
        visits.rename_axis("patient")
        .reset_index()
        .assign(patient=lambda f: "p" + f.patient.astype(str))
    )


def threshold_table(classes, rate):
    """The second class has the share `rate` of the rows, and one column gives it."""
    x = np.random.default_rng(0).random(400)
    return pd.DataFrame({"x": x, "y": np.take(classes, (x < rate).astype(int))})


def spells():
    days = pd.date_range("2020-01-01", periods=600)
    return noise(600).assign(y=noise(30, 1).y.repeat(20).to_numpy(), day=days)


@pytest.mark.parametrize(
    ("table", "cure"),
    [
        (patients(), "--group 'patient'"),
        (patients().assign(patient=lambda f: f.patient.mask(f.index == 5)), "--group 'patient'"),
        (patients().drop(columns="patient"), "Neighbouring rows"),
        (spells(), "--time 'day'"),
        (spells().assign(day=lambda f: f.day.dt.strftime("%Y%m%d")), "--time 'day'"),
    ],
    ids=["groups", "a blank", "runs", "days", "packed days"],
)
def test_dependent_rows_are_refused_with_the_cure(tmp_path, table, cure):
    table.to_csv(tmp_path / "t.csv", index=False)
    for source in (tmp_path / "t.csv", table):
        with pytest.raises(AlstabError, match=f"{cure}.*--independent"):
            examined(source, target="y")


def test_each_command_examines_its_table_and_then_stores_nothing(house):
    patients().to_csv("t.csv", index=False)
    for command in ("add", "fit", "stability", "suggest"):
        for target, cure in (("y", "--group 'patient'"), ("x0", "--positive '>X'")):
            result = alstab(command, "t.csv", "--target", target)
            assert (result.status, cure in result.err) == (1, True), command
    assert house.sql("from datasets").empty


def test_each_cure_is_taken_and_stored(house):
    table = patients().assign(patient=lambda f: f.patient.mask(f.patient == "p3"))
    figures = house.fit(table, "y", name="m", group="patient").attrs["metrics"]
    assert (figures["units"], figures["error"] > 0.3) == (60, True)
    house.add(table, target="y", name="d", independent=True)
    [stored] = house.sql("from datasets where dataset = 'd'").itertuples()
    assert stored.is_independent
    assert "--independent" in stored.notes[0]


def test_batches_that_are_to_be_compared_may_differ(house):
    table = spells().assign(day=lambda f: f.day.dt.strftime("%Y-%m"))[:366]
    with pytest.raises(AlstabError, match="--time 'day'"):
        house.add(table, target="y")
    assert house.stability(table, "y", by="day", learners="entropy", jobs=1).runs[0] == 12


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table,
        lambda table: table.sort_values("state"),
        lambda table: table.sort_values("heat"),
        lambda table: table.sort_values("heat").rename(columns={"heat": "idle_time"}),
        lambda table: table.assign(day=pd.date_range("2020-01-01", periods=len(table))),
        lambda table: table.assign(machine=np.arange(len(table)) // 10),
        lambda table: table.assign(
            born=pd.Timestamp(1950, 1, 1) + pd.to_timedelta(table.heat * 200, "D")
        ).drop(columns="heat"),
    ],
    ids=[
        "plain",
        "by class",
        "by a cause",
        "a duration",
        "idle days",
        "idle groups",
        "a date of birth",
    ],
)
def test_independent_rows_go_through(change):
    for seed in range(5):
        assert len(examined(change(machines(600, seed)), target="state")) == 600


@pytest.mark.parametrize("name", BUILTIN_NAMES)
def test_a_built_in_dataset_stays_whole(name):
    assert examined(name).digest == load(name).dataset.digest


@needs_shared
def test_at_most_one_public_table_is_stopped():
    files = [*(SHARED / "data" / "uci").glob("*.arff*"), *(SHARED / "data" / "more").glob("*.csv")]
    stopped = []
    for file in files:
        try:
            examined(file)
        except AlstabError:
            stopped.append(file.name)
    assert (len(files), stopped) == (65, ["autos.arff"])  # which has several cars of each model


@pytest.mark.parametrize("columns", [2, 5])
@pytest.mark.parametrize(
    "copy",
    [
        lambda table: pd.concat([table] * 3),
        lambda table: pd.concat(
            [table, table[table.y == "b"].sample(300, replace=True, random_state=0)]
        ),
        lambda table: pd.concat([table, table[:60]]).sample(frac=1, random_state=0),
        lambda table: pd.concat([table] * 2).assign(id=np.arange(2 * len(table))),
    ],
    ids=["tripled", "oversampled", "some", "renumbered"],
)
def test_copies_count_once(copy, columns):
    table = noise(400, columns=columns, rate=0.1)
    found = examined(copy(table), target="y")
    assert sorted(found.cells.tolist()) == sorted(table.drop(columns="y").to_numpy().tolist())
    assert "copies of other rows" in found.notes[-1]
    assert len(examined(copy(table), target="y", independent=True)) == len(copy(table))


def coarse(seed=0):
    table = machines(900, seed)
    return table.assign(heat=table.heat // 20, wear=table.wear // 50)


def catalogue():
    """Orders of 50 products, with nothing but the product's own figures."""
    rng = np.random.default_rng(0)
    orders = noise(50).sample(900, replace=True, random_state=0)
    return orders.assign(state=rng.choice(["ok", "failed"], 900, p=[0.9, 0.1])).drop(columns="y")


@pytest.mark.parametrize(
    "table",
    [
        coarse(),
        pd.get_dummies(coarse().astype(str), columns=["heat", "wear", "type"]),
        pd.concat([machines(600), machines(1).loc[[0] * 300]]).sample(frac=1, random_state=0),
        catalogue(),
    ],
    ids=["coarse", "one-hot", "one common state", "catalogue"],
)
def test_rows_that_are_alike_by_chance_all_count(table):
    assert len(examined(table, target="state")) == 900


def test_a_coarse_table_that_stands_twice_keeps_its_proportions():
    once, twice = (examined(pd.concat([coarse()] * times)) for times in (1, 2))
    assert sorted(twice.cells.tolist()) == sorted(once.cells.tolist())


def test_copies_help_no_classifier_on_the_bench_nor_a_later_batch(house):
    house.add(pd.concat([noise(200)] * 4), name="copies")
    house.run("cv", classifiers={"near": KNeighborsClassifier(1)}, jobs=1)
    assert house.scores(statistic="error").score[0] > 0.4
    house.fit(noise(200), name="m", learner="entropy")
    assert house.evaluate("m", pd.concat([noise(100, 1)] * 3)).attrs["metrics"]["row_count"] == 100
    updated = house.update("m", pd.concat([noise(100, 1)] * 3), window="all")
    assert updated.attrs["metrics"]["row_count"] == 300


@pytest.mark.parametrize(
    ("name", "values", "is_left_out"),
    [
        ("id", np.arange(300) * 7, True),
        ("X", np.arange(1, 301), True),
        ("PatientID", np.arange(300) // 3, True),
        ("email", [f"u{n}@example.org" for n in range(300)], True),
        ("name", [f"Person {n % 40}" for n in range(300)], True),
        ("supplier_name", [f"Firm {n % 12}" for n in range(300)], False),
        ("number_of_views", np.random.default_rng(0).permutation(300) * 13 + 5, False),
        ("body mass index", np.random.default_rng(0).uniform(18, 40, 300), False),
    ],
)
def test_an_identifier_is_left_out_unless_it_is_kept(name, values, is_left_out):
    table = noise(300).assign(**{name: values})
    assert (name not in dict(examined(table, target="y").attributes)) == is_left_out
    assert name in dict(examined(table, target="y", keep=name).attributes)


def test_a_model_without_its_identifier_says_so_and_scores_rows_that_have_it(house):
    table = noise(400).sort_values("y").assign(id=np.arange(400))
    rules = house.fit(table, "y", name="m")
    assert rules.attrs["metrics"]["error"] > 0.4
    assert "Left out as an identifier: id (--keep uses one)" in rules.attrs["summary"]
    assert house.predict("m", table).id.tolist() == table.id.tolist()
    with pytest.raises(AlstabError, match="--keep 'id'"):
        house.fit(table[["id", "y"]], name="alone")


def test_show_and_the_report_carry_what_was_found(house):
    table = noise(200).assign(refund=lambda f: (f.y == "b") * (f.x0.abs() + 1))
    house.fit(table, "y", name="m", learner="entropy")
    house.stability(table, "y", name="d", learners="entropy", runs=2, jobs=1)
    for name in ("m", "d"):
        assert "--drop 'refund'" in alstab("show", name).err
    house.report("r.html")
    assert (house.path.parent / "r.html").read_text("utf-8").count("alone gives") == 2


@pytest.mark.parametrize(
    ("classes", "rate", "positive", "is_in_doubt"),
    [
        ((0, 1), 0.9, "1", True),
        (("no", "yes"), 0.6, "yes", True),
        ((False, True), 0.4, "True", False),
        (("ok", "failed"), 0.2, "failed", False),
        (("ok", "failed"), 0.4, "failed", True),
        (("ok", "failed"), 0.8, "ok", False),
    ],
)
def test_the_default_positive_class(classes, rate, positive, is_in_doubt):
    dataset = examined(threshold_table(classes, rate))
    sizes = dataset.class_sizes()
    assert default_positive(sizes) == (positive, is_in_doubt)
    # Only a positive class that is not the rarer needs recording.
    assert dataset.positive == (() if positive == min(sizes, key=sizes.get) else (positive,))


def test_a_decision_uses_a_clear_positive_class(house):
    table = threshold_table(("ok", "failed"), 0.8)
    assert house.fit(table, name="b", miss_cost=3).attrs["metrics"]["positive"] == "ok"
    assert house.fit(table, name="m").attrs["metrics"]["positive"] == "ok"
    assert house.update("m", miss_cost=3).attrs["metrics"]["positive"] == "ok"


@pytest.mark.parametrize(
    ("classes", "rate", "positive"), [((0, 1), 0.9, "1"), (("ok", "failed"), 0.4, "failed")]
)
def test_a_decision_refuses_a_doubtful_positive_class(house, classes, rate, positive):
    table = threshold_table(classes, rate)
    assert house.fit(table, name="m").attrs["metrics"]["positive"] == positive
    with pytest.raises(AlstabError, match="--positive"):
        house.fit(table, name="b", miss_cost=3)
    with pytest.raises(AlstabError, match="--positive"):
        house.update("m", miss_cost=3)


def test_a_positive_class_that_was_named_is_not_in_doubt_later(house):
    house.fit(threshold_table((0, 1), 0.9), name="named", positive="1")
    assert house.update("named", miss_cost=3).attrs["metrics"]["recall"] > 0.9


def test_the_f1_of_the_bench_is_scikit_learns(house):
    house.add(noise(300, rate=0.9).assign(y=lambda f: (f.y == "b").astype(int)), name="ones")
    house.run("cv", classifiers="logistic", folds=2, jobs=1)
    folds = house.sql("from fold_predictions").groupby("fold")
    theirs = np.mean([f1_score(own.actual, own.predicted, pos_label="1") for _, own in folds])
    assert house.scores(statistic="f1").score[0] == pytest.approx(theirs)


def test_one_cell_does_not_stretch_epsilon_but_in_the_papers_study(house):
    table = machines(300)
    house.add(table.assign(heat=table.heat.mask(table.index == 0, 99_999)), name="d")
    for kind in ("resample", "active"):
        house.run(
            kind,
            runs=1,
            learners="entropy",
            jobs=1,
            **{"samplers": "random"} if kind == "active" else {},
        )
    spans = house.sql(
        "select spans[1] as heat, spans[2] as wear from stored_splits order by study_id"
    )
    assert spans.heat.tolist() == pytest.approx([np.ptp(table.heat[1:]), 99_999 - table.heat.min()])
    assert spans.wear.tolist() == [np.ptp(table.wear)] * 2


def test_blanks_cost_no_column_of_ones_own_table(house):
    table = noise(400).assign(y=lambda f: f.x0 > 0, x0=lambda f: f.x0.mask(f.index % 7 == 0))
    house.add(table, name="gappy")
    errors = []
    for study, rule in {"own": {}, "paper": {"max_unknown": 0.1}}.items():
        house.run(study=study, runs=2, samplers="qbag", learners="entropy", jobs=1, **rule)
        errors.append(house.scores(study=study, statistic="error").score[0])
    assert errors[0] < 0.15 < 0.4 < errors[1]
    assert house.check().passed.all()
