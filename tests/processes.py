"""Starts real processes for a test, and waits on conditions and never on the clock."""

import os
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from support import COMMAND

# A study of about a second, and how many tasks it has on two datasets of two classes.
STUDY = ["--sampler", "random", "--sampler", "qbag", "--runs", 4, "--min-batch", 40]
TASKS = 32

needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

_LONGEST_WAIT_SECONDS = 240


def wait_until(condition):
    """Poll a condition, and return its first true value."""
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return value


def _restore_ctrl_c():
    """Tests that run as a shell's background job ignore SIGINT, and so would their children."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Process(psutil.Popen):
    """A process in a group of its own, as a shell would start it, with its output in a file."""

    def __init__(self, command, log, **options):
        with log.open("w") as file:
            options = {"stdin": subprocess.DEVNULL, "start_new_session": True} | options
            if os.name == "posix":
                options.setdefault("preexec_fn", _restore_ctrl_c)
            super().__init__([*map(str, command)], stdout=file, stderr=file, **options)
        self._log = log

    def output(self):
        return self._log.read_text()

    def has_ended(self):
        return self.poll() is not None

    def ending(self):
        """Wait for it to end, require that it printed no traceback, and return its exit status."""
        wait_until(self.has_ended)
        assert "Traceback" not in self.output(), self.output()
        return self.poll()

    def until(self, condition):
        """Wait for something that should happen while it runs."""
        found = wait_until(lambda: condition() or self.has_ended())
        assert found is not True or condition(), self.output()
        return found

    def group(self):
        """List the living processes of its group, which include any orphans that it left."""
        members = []
        for process in psutil.process_iter():
            with suppress(psutil.NoSuchProcess, ProcessLookupError):
                if os.getpgid(process.pid) == self.pid and process.status() != psutil.STATUS_ZOMBIE:
                    members.append(process)
        return members


class Processes:
    """Starts processes, and on exit kills whatever is left of them."""

    def __init__(self, folder):
        self._folder = folder
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_error):
        for process in self._started:
            if process.group():
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            if process.stdin:
                process.stdin.close()

    def start(self, *command, **options):
        log = self._folder / f"process-{len(self._started)}.log"
        self._started.append(Process(command, log, **options))
        return self._started[-1]

    def alstab(self, *arguments, **options):
        return self.start(*COMMAND, *arguments, **options)
