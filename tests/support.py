"""What tests of every part share: the reference data, and ways to run the command."""

import io
import json
import subprocess
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest

from alstab.flags import flatten_options

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
UCI = SHARED / "data" / "uci"
COMMAND = [sys.executable, "-m", "alstab"]

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the reference data folder ../shared is absent"
)


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def rows(self):
        """The output of a successful command that was given `--format json`."""
        assert self.status == 0, self.err
        return json.loads(self.out)


def alstab(*arguments, stdin=""):
    """Run the command line in this process, which is quick."""
    from alstab.cli.main import main

    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["alstab", *map(str, arguments)]),
        mock.patch.object(sys, "stdin", io.StringIO(stdin)),
        redirect_stdout(out),
        redirect_stderr(err),
        warnings.catch_warnings(),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return Result(ended.value.code or 0, out.getvalue(), err.getvalue())


def alstab_process(*arguments, **options):
    """Run the command line as a process of its own."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
    )
    return Result(done.returncode, done.stdout, done.stderr)


def load(source, **options):
    """Read a table, with the options of `Loading` as keywords."""
    from alstab.data import load as data_load
    from alstab.data.options import Loading

    return data_load.load(source, Loading(**options))


def match(source, plan, **options):
    """Read a later table by a stored plan, with the options of `Reading` as keywords."""
    from alstab.data import load as data_load

    return flatten_options(data_load.match)(source, plan, **options)


def load_scores(source, **options):
    from alstab.data import external_scores

    return flatten_options(external_scores.load_scores)(source, **options)
