"""What release 2.0 does with results of the release before it, beyond keeping them."""

import shutil

import pandas as pd
import pytest

from alstab import AlstabError, Warehouse
from support import alstab
from warehouses import change, gappy_iris, thawed

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")


@pytest.fixture
def path(tmp_path):
    return thawed("0003", tmp_path / "old.duckdb")


def test_older_trees_of_our_own_learners_gain_no_newer_ones(path):
    old, redone = Warehouse(path), Warehouse(shutil.copy(path, path.with_name("redone.duckdb")))
    with pytest.raises(AlstabError, match="--redo risk"):
        old.run(study="risks", runs=3, jobs=1)
    assert redone.run(study="risks", runs=3, redo="risk", jobs=1).units == 3
    with pytest.raises(AlstabError, match="risk from before release 2"):
        old.merge(redone.path)


def test_older_trees_gain_newer_ones_unless_their_regions_are_now_spelled_otherwise(path):
    more = {"study": "learners", "datasets": "tic-tac-toe", "learners": "cart", "jobs": 1}
    extended = Warehouse(shutil.copy(path, path.with_name("extended.duckdb")))
    assert extended.run(runs=3, **more).units == 2
    change(
        path,
        "update stored_regions set attributes = [0, 0, 0], outcomes = [-5, -4, -3]"
        " where region_id = (select min(region_id) from regions join trees using (tree_id)"
        " where criterion = 'cart')",
    )
    with pytest.raises(AlstabError, match="--redo cart"):
        Warehouse(path).run(runs=3, **more)
    with pytest.raises(AlstabError, match="cart from before release 2"):
        extended.merge(path)


def test_older_imported_trees_that_left_rows_out_get_no_newer_rivals(path):
    leaf, asked = {"class": "setosa"}, {"dataset": "held-out", "method": "deep"}
    with pytest.raises(AlstabError, match="imported before release 2"):
        Warehouse(path).import_trees(leaf, **asked | {"method": "new"})
    assert len(Warehouse(path).import_trees(leaf, **asked, replace=True)) == 1


def test_older_periods_get_their_place_in_time(path):
    names = {"2024-01": "2024-W09", "2024-02": "2024-Q1", "2024-03": "2024-02"}
    renamed = " ".join(f"when '{old}' then '{new}'" for old, new in names.items())
    change(path, f"update stored_model_evaluations set period = case period {renamed} end")
    found = Warehouse(path).sql("from model_evaluations where model = 'risky' order by last_time")
    days = pd.to_datetime(found.last_time, unit="D").dt.strftime("%m-%d")
    assert list(zip(found.period, days, strict=True)) == [
        ("2024-02", "02-29"),
        ("2024-W09", "03-03"),
        ("2024-Q1", "03-31"),
    ]


def test_an_older_month_gives_way_to_a_fuller_one(path):
    table = gappy_iris().assign(a=5.55, plot=1, day=pd.Timestamp(2024, 2, 9))
    Warehouse(path).evaluate("risky", table, every="month")
    sizes = Warehouse(path).sql("from model_evaluations where period = '2024-02'").row_count
    assert sizes.tolist() == [150]
    assert Warehouse(path).check().passed.all()


def test_an_older_model_says_how_to_get_drivers(path):
    said = alstab("query", "drivers", "--model", "risky", "--db", path)
    assert (said.status, "Update it, or fit it again" in " ".join(said.err.split())) == (0, True)
