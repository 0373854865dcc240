"""A run reports as stored only what it computed and the warehouse then holds."""

import numpy as np
import pandas as pd
import pytest
from studies.tables import table

from alstab import AlstabWarning, Warehouse
from alstab.storage import spool
from alstab.storage.store import Store
from alstab.studies import execution
from alstab.studies.options import Request


@pytest.fixture
def warehouse(db):
    warehouse = Warehouse(db)
    for name in "ab":
        warehouse.add(table(), name=name)
    return warehouse


@pytest.mark.parametrize(
    ("meddle", "stored", "words"),
    [
        (lambda w: w.remove(study="resample"), 0, "Discarded 8 runs: the study or the dataset"),
        (lambda w: w.remove(datasets="a"), 4, "Discarded 4 runs: the study or the dataset"),
        (lambda w: w.add(table(seed=1), name="b", replace=True), 4, "Discarded 4 runs: the study"),
        (lambda w: w.run("resample", datasets="a"), 4, "Discarded 4 runs: another `alstab run`"),
    ],
)
def test_what_another_command_takes_away_is_not_counted(
    warehouse, monkeypatch, meddle, stored, words
):
    class Meddler(execution.RunListener):
        def planned(self, plan):
            meddle(warehouse)

    monkeypatch.setattr(spool, "_FIRST_PAUSE_SECONDS", 600)
    asked = Request("resample", runs=2)
    with pytest.warns(AlstabWarning, match=words):
        summary = execution.run(Store(warehouse.path), asked, Meddler())
    assert (summary.units, summary.trees, summary.discarded) == (stored, stored, 8 - stored)


@pytest.mark.parametrize("holder", [pd.Series, np.array, set])
def test_numpy_s_numbers_and_any_holder_of_names_will_do(warehouse, holder):
    counts = {"runs": np.int64(3), "seed": np.int64(1), "splits": np.int64(2), "jobs": np.int64(1)}
    summary = warehouse.run("resample", datasets=holder(["a"]), learners=holder(["dkm"]), **counts)
    assert summary.units == 6
    assert warehouse.sql("select seed, runs from studies").to_numpy().tolist() == [[1, 3]]
