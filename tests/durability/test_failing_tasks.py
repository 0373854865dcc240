"""A task that fails, or takes its worker with it, costs only itself."""

import os
import threading

import numpy as np
import pytest

from alstab import AlstabError, Sampler, Warehouse
from alstab.studies.samplers import Uncertainty
from processes import needs_posix
from support import alstab

pytestmark = needs_posix

TINY = {"criteria": "entropy", "runs": 1, "min_batch": 200, "max_batch": 200}


def failures(path):
    return Warehouse(path).sql("select dataset, run, cause from failures order by all")


def test_the_exit_status_tells_of_failures_and_the_next_run_retries_them(unrun, monkeypatch):
    flags = ["--sampler", "random", "--sampler", "uncert", "--dataset", "threenorm", "--runs", 1]
    with monkeypatch.context() as patched:
        patched.setattr(Uncertainty, "score", lambda self, state: 1 / 0)
        result = alstab("run", *flags, "--db", unrun)
    assert result.status == 1
    assert "2 of 4 runs failed" in result.err
    [cause] = set(failures(unrun)["cause"])
    assert cause.startswith("ZeroDivisionError: division by zero (test_failing_tasks.py, line ")
    assert Warehouse(unrun).run(datasets="threenorm").units == 2
    assert failures(unrun).empty


def test_a_task_that_kills_its_worker_each_time_is_the_only_one_to_fail(unrun):
    class Fatal(Sampler):
        name = "fatal"

        def score(self, state):
            print("a sampler may print")
            if len(state.cells) == 300:
                os._exit(9)
            return np.zeros(len(state.pool))

    with pytest.raises(AlstabError, match="1 of 2 runs failed"):
        Warehouse(unrun).run(samplers=Fatal(), jobs=2, **TINY)
    [(dataset, _, cause)] = failures(unrun).to_numpy()
    assert (dataset, cause[:23]) == ("threenorm", "The worker process died")
    assert set(Warehouse(unrun).sql("from trees")["dataset"]) == {"tic-tac-toe"}


def test_a_worker_that_dies_halfway_through_sending_a_result_does_not_hang_the_run(unrun, tmp_path):
    has_died = tmp_path / "died"

    class Abrupt(Sampler):
        name = "abrupt"

        def score(self, state):
            import pickle

            def half(reply, pipe):
                pipe.write(pickle.dumps(reply)[:100])
                pipe.flush()
                os._exit(9)

            if not has_died.exists():
                has_died.touch()
                pickle.dump = half
            return np.zeros(len(state.pool))

    assert Warehouse(unrun).run(samplers=Abrupt(), jobs=2, **TINY).units == 2
    assert has_died.exists()
    assert Warehouse(unrun).sql("from study_progress")["is_finished"].all()


def test_a_sampler_that_cannot_travel_is_a_clear_error(unrun):
    class Rooted(Sampler):
        name = "rooted"
        lock = threading.Lock()

        def score(self, state):
            return np.zeros(len(state.pool))

    with pytest.raises(AlstabError, match=r"cannot be sent to another process.*jobs=1"):
        Warehouse(unrun).run(samplers=Rooted(), jobs=2, **TINY)
