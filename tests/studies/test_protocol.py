"""The active study's splits and batches, as Dwyer & Holte give them."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from studies.tables import rows_of, table

from alstab import AlstabWarning, Warehouse
from alstab.storage.datasets import store_dataset
from alstab.storage.store import Store
from support import load


@pytest.fixture(scope="module")
def studied(tmp_path_factory, _empty_file):
    warehouse = Warehouse(
        shutil.copy(_empty_file, tmp_path_factory.mktemp("protocol") / "protocol.duckdb")
    )
    warehouse.add(table(class_sizes=(120, 60)))
    warehouse.run(runs=3, jobs=1)
    return warehouse


def test_a_third_of_each_class_is_held_out_and_every_tree_is_measured_on_it(studied):
    assert rows_of(
        studied,
        "select part, class, count(*) from splits join examples using (example) group by all",
    ) == [
        ("evaluation", "c0", 40),
        ("evaluation", "c1", 20),
        ("training", "c0", 80),
        ("training", "c1", 40),
    ]
    assert rows_of(studied, "select example, count(*) from predictions group by all") == rows_of(
        studied,
        "select example, (select count(*) from trees) from splits where part = 'evaluation'",
    )


def test_a_run_labels_15_percent_then_batches_up_to_two_thirds_of_the_pool(studied):
    # 18 of 120 rows, then 68 of the other 102: six batches of 10 and one cut to 8.
    runs = studied.sql("from selections").groupby(["sampler", "criterion", "run"])
    training = set(studied.sql("from splits where part = 'training'").example)
    assert len(runs) == 5 * 2 * 3
    for _, run in runs:
        assert run.groupby("iteration").size().tolist() == [18, *[10] * 6, 8]
        assert len(set(run.example) & training) == 86


def test_a_run_has_its_own_initial_set_whatever_the_sampler_and_criterion(studied):
    sets = """
        select sampler, criterion, run, list(example order by example) as examples
        from selections where iteration = {} group by all
    """
    per_set = "select min(run), max(run), count(*) from ({}) group by examples"
    assert rows_of(studied, per_set.format(sets.format(1))) == [(r, r, 10) for r in (1, 2, 3)]
    assert len(rows_of(studied, per_set.format(sets.format(2)))) >= 5 * 3


@pytest.mark.parametrize(
    ("rows", "settings", "initial", "batch", "final"),
    [
        (1500, {}, 150, 30, 717),
        (3000, {}, 300, 50, 1433),
        (1500, {"batch_share": 0.1, "max_batch": 120, "pool_share": 1}, 150, 120, 1000),
        (1500, {"evaluation_share": 0.2, "initial_share": 0.5, "min_batch": 45}, 600, 45, 1000),
    ],
)
def test_a_batch_is_2_percent_of_the_rows_within_its_bounds(
    db, rows, settings, initial, batch, final
):
    warehouse = Warehouse(db)
    warehouse.add(table(class_sizes=(rows * 3 // 5, rows * 2 // 5)))
    warehouse.run(samplers="random", criteria="entropy", runs=1, jobs=1, **settings)
    labelled = warehouse.sql("from trees order by iteration").labelled.tolist()
    assert labelled == [*range(initial, final, batch), final]


def test_attributes_more_than_10_percent_unknown_go_and_then_incomplete_rows(db):
    frame = table(100).assign(leak=lambda rows: rows["class"])
    frame.loc[:9, "x"] = np.nan
    frame.loc[50:60, "leak"] = None
    warehouse = Warehouse(db)
    with Store(db).write() as connection:
        store_dataset(connection, replace(load(frame).dataset, suites=("dwyer-holte",)))
    with pytest.warns(AlstabWarning, match=r"1 of 4 attributes \(leak\) and 10 of 100 rows"):
        warehouse.run(samplers="random", runs=2, jobs=1)
    assert sorted(warehouse.sql("from splits").example) == list(range(10, 100))
    assert {"x", "z"} <= set(warehouse.sql("from region_tests").attribute) <= {"x", "z", "colour"}


def test_the_same_rows_under_other_labels_give_the_same_picks_and_keep_their_labels(db):
    warehouse, frame = Warehouse(db), table(60)
    labels = {"a": ("0", "1"), "b": ("2", "4"), "c": ("benign", "malignant")}
    for name, pair in labels.items():
        warehouse.add(frame.replace(dict(zip(("c0", "c1"), pair, strict=True))), name=name)
    warehouse.run(runs=1, criteria="dkm", jobs=1)
    picks = [
        rows_of(warehouse, f"select * exclude (dataset) from selections where dataset = '{name}'")
        for name in labels
    ]
    assert picks[0] == picks[1] == picks[2] != []
    assert rows_of(
        warehouse, "select distinct dataset, predicted from predictions join trees using (tree_id)"
    ) == [(name, label) for name, pair in labels.items() for label in pair]


def test_a_run_goes_on_from_an_initial_set_of_one_class(db):
    warehouse = Warehouse(db)
    warehouse.add(table(class_sizes=(87, 3)))
    warehouse.run(runs=2, criteria="dkm", jobs=1)
    initial = "from selections join examples using (example) where iteration = 1"
    assert (1,) in rows_of(warehouse, f"select count(distinct class) {initial} group by run")
    sizes = "select list(labelled order by iteration) as sizes from trees group by sampler, run"
    assert [list(run) for run in warehouse.sql(sizes).sizes] == [[9, 19, 29, 39, 43]] * 10
