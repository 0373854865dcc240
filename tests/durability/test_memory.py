"""A job that exceeds DuckDB's memory limit spills to disk, and a slow one shows a spinner."""

import io
import subprocess
import sys

import duckdb
import pytest
from rich.console import Console

from alstab import AlstabError, Warehouse, terminal
from alstab.queries import user_sql
from alstab.storage.sql import scalar
from alstab.storage.store import Store
from processes import needs_posix, wait_until
from support import alstab, alstab_process
from warehouses import gappy_iris

LIMIT = "select parse_formatted_bytes(current_setting('memory_limit')) as bytes"
SPILLING = "create temp table numbers as select hash(i) as h from range(6000000) as t(i)"
UNSPILLABLE = "select len(list(i)) as n from range(6000000) as t(i)"


def test_each_process_spills_to_a_folder_of_its_own_which_goes_with_it(db, monkeypatch):
    other = alstab_process("sql", "select current_setting('temp_directory')", "--db", db)
    monkeypatch.setenv("ALSTAB_MEMORY", "24MiB")
    with Store(db).read() as connection:
        connection.execute(SPILLING)
        [folder] = db.parent.glob("*.tmp*")
    assert (other.status, folder.name[-6:] in other.out, folder.exists()) == (0, False, False)


def test_the_next_writer_removes_what_a_killed_process_spilt(db):
    for name in ("tmp-12-0a1b2c", "tmp-mine"):
        db.with_name(f"{db.name}.{name}").mkdir()
    with Store(db).write():
        assert [folder.suffix for folder in db.parent.glob("*.tmp*")] == [".tmp-mine"]


def test_half_of_duckdb_s_default_is_allowed_however_many_connections_there_are(db):
    with duckdb.connect() as bare, Store(db).read(), Store(db).read() as second:
        assert scalar(second, LIMIT) == pytest.approx(scalar(bare, LIMIT) / 2, rel=0.1)


def test_the_user_s_limit_is_kept_to(db, monkeypatch):
    monkeypatch.setenv("ALSTAB_MEMORY", "24MiB")
    assert Warehouse(db).sql(LIMIT)["bytes"].tolist() == [24 << 20]
    with pytest.raises(AlstabError, match="ALSTAB_MEMORY=24MiB"), Store(db).read() as connection:
        connection.execute(UNSPILLABLE)
    monkeypatch.setenv("ALSTAB_MEMORY", "plenty")
    assert "such as 4GB" in alstab("status", "--db", db).err


@needs_posix
def test_a_ulimit_is_honoured(db):
    command = ["sh", "-c", 'ulimit -d 2097152 && exec "$@"', "-", sys.executable, "-m", "alstab"]
    command += ["sql", LIMIT, "--format", "csv", "--db", db]
    assert subprocess.check_output(command).split() == [b"bytes", b"%d" % (512 << 20)]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
def test_under_a_tight_ulimit_predict_works_or_names_it(db, tmp_path):
    gappy_iris().to_csv(table := tmp_path / "t.csv", index=False)
    Warehouse(db).fit(table, name="m")
    command = ["sh", "-c", 'ulimit -v 1500000 && exec "$@"', "-", sys.executable, "-m", "alstab"]
    done = subprocess.run([*command, "predict", "m", table, "--db", db], capture_output=True)
    assert done.returncode == 0 or b"limit of 1.5 GB (ulimit" in done.stderr
    assert b"Traceback" not in done.stderr


@pytest.fixture
def as_terminal(monkeypatch):
    """Returns a function that captures stderr as a terminal, where spinners show at once."""

    def capture(is_terminal=True):
        stderr = io.StringIO()
        stderr.isatty = lambda: is_terminal
        monkeypatch.setattr(sys, "stderr", stderr)
        monkeypatch.setattr(terminal, "stderr", Console(file=stderr))
        return stderr

    monkeypatch.setattr(terminal, "_QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    return capture


def test_a_long_query_shows_a_spinner_on_a_terminal_and_leaves_stdout_alone(db, as_terminal, capfd):
    stderr = as_terminal()
    with Store(db).read():
        wait_until(lambda: "Querying the warehouse" in stderr.getvalue())
        print("rows")
    assert capfd.readouterr().out == "rows\n"
    assert not terminal.LIVE_DISPLAY.locked()


def test_there_is_no_spinner_in_a_log_or_among_streamed_rows(db, as_terminal):
    as_terminal(False)
    with Store(db).read():
        assert not terminal.LIVE_DISPLAY.locked()
    as_terminal()
    with Store(db).read():
        assert terminal.LIVE_DISPLAY.locked()
    with user_sql.run_user_sql(Store(db), "from range(3)", {}, {}, None, None, False):
        assert not terminal.LIVE_DISPLAY.locked()
