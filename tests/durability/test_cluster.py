"""`run --scheduler`, on a real Dask scheduler and workers. Everything listens on loopback only."""

import json
import socket
import sys
from contextlib import suppress

import numpy as np
import pytest

from alstab import Warehouse
from alstab.storage.spool import Spool
from alstab.storage.store import Store
from processes import STUDY, TASKS, Processes, needs_posix, wait_until
from support import alstab
from warehouses import contents

distributed = pytest.importorskip("distributed")
pytestmark = needs_posix

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
WITHOUT_ALSTAB = "import sys; sys.modules['alstab'] = None"


class Cluster:
    def __init__(self, processes, folder):
        self._processes, self._folder, self.workers = processes, folder, []
        file = folder / "scheduler.json"
        self.scheduler = self._node(
            "scheduler", WITHOUT_ALSTAB, "--port", 0, "--scheduler-file", file
        )

        def address():
            with suppress(OSError, ValueError):
                return json.loads(file.read_text())["address"]

        self.address = self.scheduler.until(address)

    def worker(self):
        worker = self._node("worker", "pass", self.address, "--nthreads", 1, "--no-nanny")
        worker.until(lambda: "Registered to" in worker.output())
        return worker

    def _node(self, kind, setup, *arguments):
        # In a folder of its own, where there is no warehouse.
        code = f"{setup}; from distributed.cli.dask_{kind} import main; main()"
        return self._processes.start(
            sys.executable, "-c", code, *arguments, *LOOPBACK, cwd=self._folder
        )


@pytest.fixture(scope="module")
def _shared_cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with Processes(folder) as processes:
        yield Cluster(processes, folder)


@pytest.fixture
def two_workers(_shared_cluster):
    cluster = _shared_cluster
    while len(cluster.workers) < 2:
        cluster.workers.append(cluster.worker())
    return cluster


@pytest.fixture
def users_folder(tmp_path, monkeypatch):
    """The current folder, which the workers do not have on their path."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return tmp_path


def test_results_are_those_of_a_local_run_and_a_dataset_does_not_travel_with_each_task(
    two_workers, unrun, undisturbed
):
    def history(dask_worker):
        fetched = [key for entry in dask_worker.transfer_incoming_log for key in entry["keys"]]
        return len(fetched), dask_worker.state.executed_count

    with distributed.Client(two_workers.address, set_as_default=False) as client:
        before = client.run(history)
        result = alstab("run", *STUDY, "--scheduler", two_workers.address, "--db", unrun)
        after = client.run(history)
        wait_until(lambda: not any(client.has_what().values()))
    assert result.status == 0, result.err
    assert contents(unrun) == undisturbed
    fetched, executed = np.transpose([np.subtract(after[one], before[one]) for one in after])
    assert 0 < fetched.sum() < TASKS / 2
    assert len(executed) == 2
    assert executed.min() > 1


def test_a_classifier_in_the_current_folder_reaches_workers_that_lack_it(
    two_workers, unrun, users_folder
):
    (users_folder / "guess.py").write_text(
        "class Commonest:\n"
        "    def fit(self, X, y): self.label = max(y, key=list(y).count)\n"
        "    def predict(self, X): return [self.label] * len(X)\n"
    )
    flags = ["--classifier", "guess:Commonest", "--dataset", "threenorm", "--db", unrun]
    result = alstab("run", "cv", *flags, "--scheduler", two_workers.address)
    assert result.status == 0, result.err
    assert Warehouse(unrun).scores("error")["score"].tolist() == [pytest.approx(0.5, abs=0.02)]


def test_the_users_files_reach_workers_that_lack_them(two_workers, unrun, users_folder):
    (users_folder / "far_lab").mkdir()
    (users_folder / "far_lab" / "sums.py").write_text("def first(x): return x[:, 0]")
    (users_folder / "far.py").write_text(
        "import functools\nfrom alstab import Sampler\n"
        "@functools.cache\ndef sign(): return 1\n"
        "class Far(Sampler):\n"
        "    def score(self, state):\n"
        "        from far_lab import sums\n"
        "        return sign() * sums.first(state.cells[state.pool])\n"
    )
    command = ["run", "--runs", 1, "--dataset", "threenorm", "--sampler", "far:Far", "--db", unrun]
    errors = []
    for study in ("a", "b"):
        result = alstab(*command, "--study", study, "--scheduler", two_workers.address)
        assert result.status == 0, result.err
        errors.append(Warehouse(unrun).scores("error", study=study).score.tolist())
        (users_folder / "far_lab" / "sums.py").write_text("def first(x): return -x[:, 0]")
    assert errors[0] != errors[1]


def test_a_worker_killed_midway_changes_nothing(two_workers, unrun, undisturbed, monkeypatch):
    add = Spool.add

    def add_and_kill(spool, packed):
        add(spool, packed)
        if len(two_workers.workers) == 2:
            two_workers.workers.pop().kill()

    monkeypatch.setattr(Spool, "add", add_and_kill)
    result = alstab("run", *STUDY, "--scheduler", two_workers.address, "--db", unrun)
    assert (result.status, len(two_workers.workers)) == (0, 1), result.err
    assert contents(unrun) == undisturbed


def test_another_release_is_refused_and_a_lost_scheduler_loses_nothing(
    unrun, undisturbed, processes, tmp_path
):
    (folder := tmp_path / "cluster").mkdir()
    cluster = Cluster(processes, folder)
    command = ["run", *STUDY, "--scheduler", cluster.address, "--db", unrun]
    stranger = cluster.worker()
    with distributed.Client(cluster.address, set_as_default=False) as client:
        for change, words in [  # each is found before those above it
            ("import sklearn; sklearn.__version__ = '0.2'", "has sklearn 0.2"),
            ("import alstab; alstab.__version__ = '0.1'", "has alstab 0.1"),
            (WITHOUT_ALSTAB, "has no alstab"),
            ("import platform; platform.python_version = lambda: '3.9.1'", "runs Python 3.9.1"),
        ]:
            client.run(exec, change)
            result = alstab(*command)
            assert (result.status, words in result.err) == (1, True), result.err
    stranger.kill()
    stranger.wait()
    assert Warehouse(unrun).sql("from studies").empty

    run = processes.alstab(*command)
    run.until(lambda: "no workers yet" in run.output())
    worker = cluster.worker()
    run.until(Store(unrun).spooled)
    worker.kill()
    run.until(lambda: "The last Dask worker has gone" in run.output())
    cluster.scheduler.kill()
    assert run.ending() == 1
    assert "Lost the Dask scheduler" in run.output()
    assert Warehouse(unrun).run().units < TASKS
    assert contents(unrun) == undisturbed


@pytest.mark.parametrize("is_listening", [False, True])
def test_an_unreachable_scheduler_is_a_clear_error(unrun, monkeypatch, is_listening):
    monkeypatch.setattr("alstab.studies.cluster._CONNECT_SECONDS", 0.5)
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        if is_listening:
            unserved.listen()
        address = f"tcp://127.0.0.1:{unserved.getsockname()[1]}"
        result = alstab("run", "--scheduler", address, "--db", unrun)
    assert result.status == 1
    assert f"No Dask scheduler answers at {address}" in result.err
