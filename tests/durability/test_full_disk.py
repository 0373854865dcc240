"""A cap on the size of files fails writes as a full disk does, and needs no privilege."""

import shutil

import pytest

from alstab import Warehouse
from processes import STUDY, needs_posix
from support import alstab
from warehouses import contents

pytestmark = needs_posix


def capped(size):
    import resource

    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@pytest.mark.parametrize(
    ("size", "words"), [(20_000, "Could not write to"), (150_000, "If the disk is full")]
)
@pytest.mark.slow
def test_a_run_stops_with_a_message_and_the_next_goes_on(
    unrun, undisturbed, processes, size, words
):
    run = processes.alstab("run", *STUDY, "--jobs", 1, "--db", unrun, **capped(size))
    assert run.ending() == 1
    assert words in run.output()
    assert Warehouse(unrun).check()["passed"].all()
    assert alstab("run", "--db", unrun).status == 0
    assert contents(unrun) == undisturbed


@pytest.mark.parametrize("size", [20_000, 300_000])
@pytest.mark.slow
def test_no_half_made_warehouse_is_left(tmp_path, processes, size):
    (folder := tmp_path / "new").mkdir()
    add = processes.alstab("add", "threenorm", "--db", folder / "new.duckdb", **capped(size))
    assert add.ending() == 1
    assert "If the disk is full" in add.output()
    assert not list(folder.iterdir())


@pytest.mark.slow
def test_a_merge_or_an_export_leaves_nothing_half_done(unrun, finished, tmp_path, processes):
    before, other = contents(unrun), shutil.copy(finished, tmp_path / "other.duckdb")
    merge = processes.alstab("merge", other, "--db", unrun, **capped(50_000))
    assert (merge.ending(), contents(unrun)) == (1, before)
    flags = ["--view", "example_values", "--db", other]
    export = processes.alstab("export", tmp_path / "out", *flags, **capped(20_000))
    assert export.ending() == 1
    assert "Could not write" in export.output(), export.output()
    assert not list((tmp_path / "out").iterdir())
