"""A study repeated on several evaluation splits."""

import shutil

import pytest
from studies.tables import rows_of, table

from alstab import AlstabError, Warehouse
from alstab.studies import execution
from alstab.studies.options import Request
from support import alstab
from warehouses import change, contents

SMALL = {"samplers": ["random", "uncert"], "learners": "dkm", "runs": 2, "min_batch": 30}
TREES = """
    select sampler, run, iteration, leaf, rule, support from trees join regions using (tree_id)
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory, _empty_file):
    """With no split, with one, and with three in one go."""
    folder, paths = tmp_path_factory.mktemp("splits"), []
    for splits in (0, 1, 3):
        paths.append(shutil.copy(paths[0] if paths else _empty_file, folder / f"{splits}.duckdb"))
        warehouse = Warehouse(paths[-1])
        warehouse.run(splits=splits, **SMALL) if splits else warehouse.add(table(), name="t")
    return paths


@pytest.fixture
def one(files, tmp_path):
    return Warehouse(shutil.copy(files[1], tmp_path / "one.duckdb"))


def test_the_first_split_is_the_study_without_splits_and_the_others_differ(files):
    one, three = map(Warehouse, files[1:])
    trees = [rows_of(three, f"{TREES} where split = {split}") for split in (1, 2, 3)]
    assert rows_of(one, TREES) == trees[0] != trees[1] != trees[2] != trees[0]
    held = three.sql("select examples from stored_splits")["examples"].map(tuple)
    assert (held.nunique(), set(held.map(len))) == (3, {40})
    assert three.check()["passed"].all()


def test_a_study_gains_splits_like_runs_and_a_later_run_keeps_them(one, files):
    assert one.run(splits=3, dry_run=True).units == one.run(splits=3).units == 8
    assert contents(one.path) == contents(files[2])
    assert one.run(splits=2).units == 0
    assert one.run(runs=3).units == 6
    [study] = one.status().query("item == 'study'").itertuples()
    assert (study.planned_units, study.stored_units, study.is_finished) == (18, 18, True)


def test_splits_that_were_never_begun_can_be_given_up(one, files):
    class Interrupt(execution.RunListener):
        def planned(self, plan):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        execution.run(one.store, Request(splits=9), Interrupt())
    assert "unfinished" in set(one.status()["item"])
    assert one.run(splits=1).units == 0
    assert contents(one.path) == contents(files[1])


def test_merge_brings_the_missing_splits_and_refuses_one_that_differs(one, files, tmp_path):
    assert one.merge(files[2])["new_units"].tolist() == [8]
    assert contents(one.path) == contents(files[2])
    assert one.merge(files[1])["new_units"].tolist() == [0]
    other = shutil.copy(files[2], tmp_path / "other.duckdb")
    change(other, "update stored_splits set examples = list_reverse(examples) where split = 3")
    with pytest.raises(AlstabError, match="other results"):
        one.merge(other)
    assert "the split 3 of t" in " ".join(Warehouse(other).check()["detail"])


def test_export_and_remove_cover_every_split(files, tmp_path):
    warehouse = Warehouse(shutil.copy(files[2], tmp_path / "three.duckdb"))
    warehouse.export(tmp_path / "out", views=["splits", "trees"], format="csv")
    assert len((tmp_path / "out" / "splits.csv").read_text().splitlines()) == 1 + 3 * 120
    assert warehouse.remove(study="active")["units"].sum() == 12
    assert contents(warehouse.path) == contents(files[0])
    assert warehouse.sql("from stored_splits").empty


def test_a_resample_study_has_splits_too(one):
    assert alstab("run", "resample", "--runs", 2, "--splits", 2, "--db", one.path).status == 0
    assert len(one.sql("from series where study = 'resample' and runs = 2")) == 4


@pytest.mark.parametrize("kind", ["cv", "ensembles", "null"])
def test_a_kind_without_an_evaluation_set_refuses_them(one, kind):
    assert "takes no --splits" in alstab("run", kind, "--splits", 2, "--db", one.path).err
