"""`run --scheduler`, on a real Dask scheduler and workers. Everything listens on loopback only."""

import json
import socket
import sys
from contextlib import suppress

import pytest

from alstab import Warehouse
from alstab.warehouse.file.store import Store
from processes import STUDY, Processes, needs_posix
from support import alstab, alstab_process
from warehouses import contents

distributed = pytest.importorskip("distributed")
pytestmark = needs_posix

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
WITHOUT_ALSTAB = "import sys; sys.modules['alstab'] = None"


class Cluster:
    def __init__(self, processes, folder):
        self._processes, self._folder = processes, folder
        file = folder / "scheduler.json"
        self.scheduler = self._node(
            "scheduler", WITHOUT_ALSTAB, "--port", 0, "--scheduler-file", file
        )

        def address():
            with suppress(OSError, ValueError):
                return json.loads(file.read_text())["address"]

        self.address = self.scheduler.until(address)

    def worker(self, setup="pass"):
        worker = self._node("worker", setup, self.address, "--nthreads", 1, "--no-nanny")
        worker.until(lambda: "Registered to" in worker.output())
        return worker

    def _node(self, kind, setup, *arguments):
        # In a folder of its own, where there is no warehouse.
        code = f"{setup}; from distributed.cli.dask_{kind} import main; main()"
        return self._processes.start(
            sys.executable, "-c", code, *arguments, *LOOPBACK, cwd=self._folder
        )


@pytest.fixture(scope="module")
def two_workers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with Processes(folder) as processes:
        cluster = Cluster(processes, folder)
        cluster.workers = [cluster.worker(), cluster.worker()]
        yield cluster


@pytest.mark.slow
def test_results_are_those_of_a_local_run_and_each_dataset_travels_once(
    two_workers, unrun, undisturbed
):
    def watch(dask_worker):
        from alstab.worker import remote

        hold, dask_worker.arrivals = remote.hold, []
        remote.hold = lambda key, job: (dask_worker.arrivals.append(key), hold(key, job))

    def history(dask_worker):
        from alstab.worker import remote

        return dask_worker.arrivals, dask_worker.state.executed_count, remote.held()

    with distributed.Client(two_workers.address, set_as_default=False) as client:
        client.run(watch)
        result = alstab("run", *STUDY, "--scheduler", two_workers.address, "--db", unrun)
        histories = client.run(history).values()
    assert result.status == 0, result.err
    assert contents(unrun) == undisturbed
    assert len(histories) == 2
    for arrivals, executed, still_held in histories:
        assert len(arrivals) == len(set(arrivals)) == 3
        assert executed > 0
        assert not still_held


@pytest.mark.slow
def test_a_classifier_in_the_current_folder_reaches_workers_that_lack_it(
    two_workers, unrun, processes, tmp_path
):
    (tmp_path / "guess.py").write_text(
        "class Commonest:\n"
        "    def fit(self, X, y): self.label = max(y, key=list(y).count)\n"
        "    def predict(self, X): return [self.label] * len(X)\n"
    )
    flags = ["--classifier", "guess:Commonest", "--dataset", "threenorm", "--db", unrun]
    run = processes.alstab("run", "cv", *flags, "--scheduler", two_workers.address, cwd=tmp_path)
    assert run.ending() == 0, run.output()
    assert Warehouse(unrun).scores("error")["score"].tolist() == [pytest.approx(0.5, abs=0.02)]


@pytest.mark.slow
def test_a_worker_killed_midway_changes_nothing(two_workers, unrun, undisturbed, processes):
    run = processes.alstab("run", *STUDY, "--scheduler", two_workers.address, "--db", unrun)
    run.until(Store(unrun).spooled)
    two_workers.workers.pop().kill()
    assert run.ending() == 0
    assert contents(unrun) == undisturbed
    two_workers.workers.append(two_workers.worker())  # for whichever test comes next


def test_the_users_files_reach_workers_that_lack_them(two_workers, unrun, tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab" / "sums.py").write_text("def first(x): return x[:, 0]")
    (tmp_path / "far.py").write_text(
        "import functools\nfrom alstab import Sampler\n"
        "@functools.cache\ndef sign(): return 1\n"
        "class Far(Sampler):\n"
        "    def score(self, state):\n"
        "        from lab import sums\n"
        "        return sign() * sums.first(state.cells[state.pool])\n"
    )
    command = ["run", "--runs", 1, "--scheduler", two_workers.address, "--db", unrun]
    errors = []
    for study in ("a", "b"):
        result = alstab_process(*command, "--study", study, "--sampler", "far:Far", cwd=tmp_path)
        assert result.status == 0, result.err
        errors.append(Warehouse(unrun).scores("error", study=study).score.tolist())
        (tmp_path / "lab" / "sums.py").write_text("def first(x): return -x[:, 0]")
    assert errors[0] != errors[1]


@pytest.mark.slow
def test_another_release_is_refused_and_a_lost_scheduler_loses_nothing(
    unrun, undisturbed, processes, tmp_path
):
    (folder := tmp_path / "cluster").mkdir()
    cluster = Cluster(processes, folder)
    command = ["run", *STUDY, "--scheduler", cluster.address, "--db", unrun]
    for setup, words in [
        ("import alstab; alstab.__version__ = '0.1'", "has alstab 0.1"),
        ("import sklearn; sklearn.__version__ = '0.2'", "has sklearn 0.2"),
        (WITHOUT_ALSTAB, "has no alstab"),
        ("import platform; platform.python_version = lambda: '3.9.1'", "runs Python 3.9.1"),
    ]:
        stranger = cluster.worker(setup)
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
    assert Warehouse(unrun).run().units < 48
    assert contents(unrun) == undisturbed


@pytest.mark.parametrize("is_listening", [False, True])
def test_an_unreachable_scheduler_is_a_clear_error(unrun, monkeypatch, is_listening):
    monkeypatch.setattr("alstab.worker.cluster._CONNECT_SECONDS", 0.5)
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        if is_listening:
            unserved.listen()
        address = f"tcp://127.0.0.1:{unserved.getsockname()[1]}"
        result = alstab("run", "--scheduler", address, "--db", unrun)
    assert result.status == 1
    assert f"No Dask scheduler answers at {address}" in result.err
