"""A cap on the size of files fails writes as a full disk does, and needs no privilege."""

import errno
import shutil
from pathlib import Path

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
def test_a_run_stops_with_a_message_and_the_next_goes_on(
    unrun, undisturbed, processes, size, words
):
    run = processes.alstab("run", *STUDY, "--jobs", 1, "--db", unrun, **capped(size))
    assert run.ending() == 1
    assert words in run.output()
    assert Warehouse(unrun).check()["passed"].all()
    assert alstab("run", "--db", unrun).status == 0
    assert contents(unrun) == undisturbed


def test_no_half_made_warehouse_is_left(tmp_path, processes):
    (folder := tmp_path / "new").mkdir()
    add = processes.alstab("add", "threenorm", "--db", folder / "new.duckdb", **capped(300_000))
    assert add.ending() == 1
    assert "If the disk is full" in add.output()
    assert not list(folder.iterdir())


def test_a_new_warehouse_that_does_not_fit_in_its_folder_is_removed(tmp_path, monkeypatch):
    def fill_the_disk(path, _content):
        path.write_text("a beginning")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    assert "If the disk is full" in alstab("add", "threenorm", "--db", tmp_path / "new.duckdb").err
    assert not list(tmp_path.iterdir())


def test_a_merge_or_an_export_leaves_nothing_half_done(unrun, finished, tmp_path, processes):
    before, other = contents(unrun), shutil.copy(finished, tmp_path / "other.duckdb")
    merge = processes.alstab("merge", other, "--db", unrun, **capped(50_000))
    assert (merge.ending(), contents(unrun)) == (1, before)
    flags = ["--view", "example_values", "--db", other]
    export = processes.alstab("export", tmp_path / "out", *flags, **capped(20_000))
    assert export.ending() == 1
    assert "Could not write" in export.output(), export.output()
    assert not list((tmp_path / "out").iterdir())
