"""However a run ends, the next one arrives at the results of an undisturbed run."""

import os
import random
import signal
import sys
import time
from contextlib import suppress
from unittest import mock

import psutil
import pytest

from alstab import Warehouse
from alstab.storage.results import Result
from alstab.storage.spool import Spool, pack, unpack
from alstab.storage.store import Store
from processes import STUDY, TASKS, needs_posix, wait_until
from support import alstab
from warehouses import contents

pytestmark = needs_posix

KILLS = int(os.environ.get("ALSTAB_TEST_KILLS", "2"))
TWO_TASKS = ["--sampler", "random", "--dataset", "threenorm", "--runs", 1]  # one per learner


def assert_a_run_finishes_it(path, undisturbed):
    assert alstab("run", *STUDY, "--db", path).status == 0
    assert contents(path) == undisturbed
    assert Warehouse(path).check()["passed"].all()
    assert [file.name for file in path.parent.glob(f"{path.name}*")] == [path.name]


def reach_a_random_moment(run, path, rng):
    """Wait until shortly after a random stage of the run, whatever the speed of the machine."""
    store, results = Store(path), rng.randrange(1, TASKS)
    stages = [
        path.with_name(path.name + ".wal").exists,  # the plan is being committed
        run.children,
        lambda: len(store.spooled()) >= results,
        lambda: store.spooled() and path.with_name(path.name + ".wal").exists(),  # results are too
        lambda: store.spooled() and not run.children(),  # the last results are being scored
    ]
    stage = rng.choice(stages)
    with suppress(psutil.NoSuchProcess):
        wait_until(lambda: run.has_ended() or stage())
    time.sleep(rng.choice([0, 0.02, 0.3]) * rng.random())


@pytest.mark.parametrize("seed", range(KILLS))
def test_kill_9_of_the_parent_or_a_worker_at_a_random_moment(unrun, undisturbed, processes, seed):
    rng = random.Random(seed)
    run = processes.alstab("run", *STUDY, "--jobs", 2, "--db", unrun)
    reach_a_random_moment(run, unrun, rng)
    with suppress(psutil.NoSuchProcess):
        workers = run.children() if seed % 2 else []
        rng.choice(workers or [run]).kill()
    # A run outlives one of its workers.
    assert run.ending() in (0, -signal.SIGKILL)
    wait_until(lambda: not run.group())
    assert_a_run_finishes_it(unrun, undisturbed)


@pytest.mark.parametrize("seed", range(100, 100 + KILLS // 2))
def test_ctrl_c_at_a_random_moment(unrun, undisturbed, processes, seed):
    run = processes.alstab("run", *STUDY, "--jobs", 2, "--db", unrun)
    reach_a_random_moment(run, unrun, random.Random(seed))
    with suppress(ProcessLookupError):
        os.killpg(run.pid, signal.SIGINT)  # a terminal tells the whole group
    assert run.ending() in (0, 130, -signal.SIGINT)
    wait_until(lambda: not run.group())
    assert_a_run_finishes_it(unrun, undisturbed)


ENDLESS_SCRIPT = """
import sys, time
from alstab import Sampler, Warehouse

class Endless(Sampler):
    name = "endless"

    def score(self, state):
        print("under way", flush=True)
        time.sleep(3600)

try:
    Warehouse(sys.argv[1]).run(samplers=Endless(), criteria="entropy", runs=1, jobs=2)
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.parametrize(("ending", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_busy_workers_end_with_a_script_that_has_no_main_guard(
    unrun, processes, tmp_path, ending, status
):
    (script := tmp_path / "script.py").write_text(ENDLESS_SCRIPT)
    run = processes.start(sys.executable, script, unrun)
    run.until(lambda: run.output().count("under way") == 2)
    run.send_signal(signal.Signals[ending])
    assert run.ending() == status
    wait_until(lambda: not run.group())


def test_what_was_spooled_before_a_run_died_is_not_computed_again(unrun, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(Spool, "drain", mock.Mock(side_effect=MemoryError))
        assert alstab("run", *TWO_TASKS, "--db", unrun).status == 1
    assert (kept := len(Store(unrun).spooled()))
    assert Warehouse(unrun).run(datasets="threenorm").units == 2 - kept
    assert Warehouse(unrun).sql("from study_progress")["stored_units"].tolist() == [2]


@pytest.mark.parametrize("damage", [lambda data: data[:-20], lambda data: bytes(len(data))])
def test_a_damaged_result_is_not_unpacked(damage):
    result = Result("series", 1, {})
    assert (unpack(pack(result)), unpack(damage(pack(result)))) == (result, None)


def test_a_result_damaged_in_the_spool_is_computed_again(unrun, monkeypatch):
    add = Spool.add
    with monkeypatch.context() as patched:
        patched.setattr(Spool, "add", lambda spool, packed: add(spool, packed[:-20]))
        assert "Discarded 2 runs" in alstab("run", *TWO_TASKS, "--db", unrun).err
    assert Warehouse(unrun).sql("from trees").empty
    assert Warehouse(unrun).run(datasets="threenorm").units == 2


def test_ctrl_c_while_the_writer_is_awaited_lets_it_finish(unrun, processes):
    interrupting = """
import os, signal, threading
from alstab.cli.main import main
from alstab.storage.spool import Spool, SpoolWriter

drain, stop, is_draining = Spool.drain, SpoolWriter.stop, threading.Event()

def interrupted_drain(spool, patience):
    is_draining.set()
    threading.current_thread()._stopping.wait()
    with spool._store.read():
        os.kill(os.getpid(), signal.SIGINT)
    return drain(spool, patience)

def late_stop(self):
    is_draining.wait()
    stop(self)

Spool.drain, SpoolWriter.stop = interrupted_drain, late_stop
main()
"""
    run = processes.start(sys.executable, "-c", interrupting, "run", *TWO_TASKS, "--db", unrun)
    assert run.ending() == 130
    assert "run again to go on" in run.output()
    assert Warehouse(unrun).sql("from study_progress")["is_finished"].tolist() == [True]


def test_the_next_command_takes_in_the_log_that_a_kill_left(db, processes):
    killed = (
        "import duckdb, os, sys; held = duckdb.connect(sys.argv[1]);"
        "held.execute('create table mine as select 7 as n'); os.kill(os.getpid(), 9)"
    )
    assert processes.start(sys.executable, "-c", killed, db).ending() == -signal.SIGKILL
    assert (log := db.with_name(db.name + ".wal")).exists()
    assert Warehouse(db).sql("from mine")["n"].tolist() == [7]
    assert not log.exists()
