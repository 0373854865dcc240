"""However a run ends, the next one arrives at the results of an undisturbed run."""

import os
import random
import signal
import sys
import time
from contextlib import suppress

import psutil
import pytest

from alstab import Warehouse
from alstab.warehouse.file.store import Store
from processes import STUDY, needs_posix, wait_until
from support import alstab
from warehouses import contents

pytestmark = needs_posix

KILLS = int(os.environ.get("ALSTAB_TEST_KILLS", "3"))


def assert_a_run_finishes_it(path, undisturbed):
    assert alstab("run", *STUDY, "--db", path).status == 0
    assert contents(path) == undisturbed
    assert Warehouse(path).check()["passed"].all()
    assert [file.name for file in path.parent.glob(f"{path.name}*")] == [path.name]


def reach_a_random_moment(run, path, rng):
    """Soon after one of the turns that a run takes, whatever the speed of the machine."""
    store, results = Store(path), rng.randrange(1, 40)
    turns = [
        path.with_name(path.name + ".wal").exists,  # the plan is being committed
        run.children,
        lambda: len(store.spooled()) >= results,
        lambda: store.spooled() and path.with_name(path.name + ".wal").exists(),  # results are
        lambda: store.spooled() and not run.children(),  # the last results are being scored
    ]
    turn = rng.choice(turns)
    with suppress(psutil.NoSuchProcess):
        wait_until(lambda: run.has_ended() or turn())
    time.sleep(rng.choice([0, 0.02, 0.3]) * rng.random())


@pytest.mark.parametrize("seed", range(KILLS))
@pytest.mark.slow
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
@pytest.mark.slow
def test_ctrl_c_at_a_random_moment(unrun, undisturbed, processes, seed):
    run = processes.alstab("run", *STUDY, "--jobs", 2, "--db", unrun)
    reach_a_random_moment(run, unrun, random.Random(seed))
    with suppress(ProcessLookupError):
        os.killpg(run.pid, signal.SIGINT)  # a terminal tells the whole group
    assert run.ending() in (0, 130, -signal.SIGINT)
    wait_until(lambda: not run.group())
    assert_a_run_finishes_it(unrun, undisturbed)


@pytest.mark.slow
def test_what_was_finished_before_a_kill_is_not_computed_again(unrun, processes):
    run = processes.alstab("run", *STUDY, "--jobs", 1, "--db", unrun)
    kept = wait_until(Store(unrun).spooled)
    run.kill()
    run.ending()
    assert Warehouse(unrun).run().units <= 48 - len(kept)


@pytest.mark.parametrize("spoil", [lambda data: data[:-20], lambda data: bytes(len(data))])
@pytest.mark.slow
def test_a_result_spoilt_in_the_spool_is_computed_again(unrun, undisturbed, monkeypatch, spoil):
    from alstab.warehouse.storing.spool import Spool

    add = Spool.add
    with monkeypatch.context() as patched:
        patched.setattr(Spool, "add", lambda spool, packed: add(spool, spoil(packed)))
        alstab("run", *STUDY, "--dataset", "threenorm", "--db", unrun)
    assert Warehouse(unrun).sql("from trees").empty
    assert_a_run_finishes_it(unrun, undisturbed)


@pytest.mark.slow
def test_ctrl_c_while_the_writer_is_awaited_lets_it_finish(unrun, processes):
    interrupting = """
import os, signal, threading
from alstab.cli.main import main
from alstab.warehouse.storing.spool import Spool
from alstab.worker import writer

drain, stop, is_draining = Spool.drain, writer.Writer.stop, threading.Event()

def interrupted_drain(spool, patience):
    is_draining.set()
    threading.current_thread()._stopping.wait()
    with spool._store.read():
        os.kill(os.getpid(), signal.SIGINT)
    return drain(spool, patience)

def late_stop(self):
    is_draining.wait()
    stop(self)

Spool.drain, writer.Writer.stop = interrupted_drain, late_stop
main()
"""
    flags = [*STUDY, "--dataset", "threenorm", "--jobs", 1, "--db", unrun]
    run = processes.start(sys.executable, "-c", interrupting, "run", *flags)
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
