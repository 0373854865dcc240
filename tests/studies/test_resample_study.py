"""The samples that each perturbation grows its trees on."""

import shutil

import numpy as np
import pytest
from studies.tables import rows_of, table

from alstab import AlstabWarning, Warehouse


@pytest.fixture(scope="module")
def samples(tmp_path_factory, _empty_file):
    """By perturbation and run, the examples of each iteration; and the rows to train on."""
    warehouse, frame = (
        Warehouse(shutil.copy(_empty_file, tmp_path_factory.mktemp("resample") / "r.duckdb")),
        table(90),
    )
    frame.loc[::4, "x"] = np.nan
    warehouse.add(frame)
    kinds = ["bootstrap", "subsample", "halves", "one-row"]
    warehouse.run("resample", perturbations=kinds, runs=3, criteria="dkm", jobs=1)
    picks = warehouse.sql("from selections").groupby(["sampler", "run", "iteration"]).example
    return picks.agg(sorted), sorted(warehouse.sql("from splits where part = 'training'").example)


@pytest.mark.parametrize(
    ("perturbation", "sizes"),
    [("bootstrap", [60]), ("subsample", [48]), ("halves", [30, 30]), ("one-row", [48, 1])],
)
def test_each_run_draws_its_own_sample_of_the_training_rows(samples, perturbation, sizes):
    picks, training = samples
    assert len(training) == 60
    assert len({tuple(picks[perturbation, run, 1]) for run in (1, 2, 3)}) == 3
    for run in (1, 2, 3):
        parts = picks[perturbation, run].tolist()
        drawn = np.concatenate(parts)
        assert [len(part) for part in parts] == sizes
        assert set(drawn) <= set(training)
        assert (len(set(drawn)) < len(drawn)) == (perturbation == "bootstrap")


def test_by_grows_a_tree_on_two_thirds_of_each_large_enough_group(db):
    warehouse, frame = Warehouse(db), table(95)
    frame["class"] = np.resize(["c0", "c1"], 95)
    warehouse.add(frame.assign(site=np.repeat(["north", "south", "tiny"], [60, 30, 5])))
    with pytest.warns(AlstabWarning, match=r"left out 5 rows whose 'site'.*\(tiny\)"):
        warehouse.run("resample", by="site", criteria="entropy", jobs=1)
    assert rows_of(
        warehouse,
        "select label, value, count(*) from selections join trees using (run) "
        "join example_values using (example) where attribute = 'site' group by all",
    ) == [("north", "north", 40), ("south", "south", 20)]
