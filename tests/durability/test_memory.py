"""A job that is too large for DuckDB's share of memory slows down, and says that it is working."""

import io
import subprocess
import sys

import pytest

from alstab import AlstabError, Warehouse, terminal
from alstab.warehouse.file import memory
from alstab.warehouse.file.store import Store
from alstab.warehouse.rows import scalar
from processes import needs_posix
from support import alstab, alstab_process
from warehouses import gappy_iris

LIMIT = "select parse_formatted_bytes(current_setting('memory_limit')) as bytes"
SPILLING = "create temp table numbers as select hash(i) as h from range(6000000) as t(i)"
UNSPILLABLE = "select len(list(i)) as n from range(6000000) as t(i)"


@pytest.fixture
def little(monkeypatch):
    monkeypatch.setattr(memory, "_USUAL_BYTES", 24 << 20)
    monkeypatch.setattr(memory, "_BYTES_PER_STORED_BYTE", 0)


def test_each_process_spills_to_a_folder_of_its_own_which_goes_with_it(db, little):
    other = alstab_process("sql", "select current_setting('temp_directory')", "--db", db)
    with Store(db).read() as connection:
        connection.execute(SPILLING)
        [folder] = db.parent.glob("*.tmp*")
        assert scalar(connection, LIMIT) == 24 << 20
    assert (other.status, folder.name[-6:] in other.out, folder.exists()) == (0, False, False)


def test_the_next_writer_removes_what_a_killed_process_spilt(db):
    for name in ("tmp-12-0a1b2c", "tmp-mine"):
        db.with_name(f"{db.name}.{name}").mkdir()
    with Store(db).write():
        assert [folder.suffix for folder in db.parent.glob("*.tmp*")] == [".tmp-mine"]


def test_what_cannot_be_spilled_gets_more_memory(db, little):
    assert Warehouse(db).sql(UNSPILLABLE)["n"].tolist() == [6_000_000]
    attempts = []

    def transaction():
        with Store(db).write() as connection:
            attempts.append(connection.execute("create table once (a integer)"))
            return scalar(connection, UNSPILLABLE)

    assert (memory.with_enough(transaction), len(attempts)) == (6_000_000, 2)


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
@pytest.mark.slow
def test_under_a_tight_ulimit_predict_works_or_names_it(db, tmp_path):
    gappy_iris().to_csv(table := tmp_path / "t.csv", index=False)
    Warehouse(db).fit(table, name="m")
    command = ["sh", "-c", 'ulimit -v 1500000 && exec "$@"', "-", sys.executable, "-m", "alstab"]
    done = subprocess.run([*command, "predict", "m", table, "--db", db], capture_output=True)
    assert done.returncode == 0 or b"limit of 1.5 GB (ulimit" in done.stderr
    assert b"Traceback" not in done.stderr


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_statement_shows_progress_on_a_terminal_only(db, monkeypatch, capfd, is_terminal):
    stderr = io.StringIO()
    stderr.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stderr)
    monkeypatch.setattr(terminal, "_QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    with Store(db).read() as connection:
        connection.execute("select sleep_ms(800)").fetchall()
    assert ("Querying the warehouse" in stderr.getvalue()) == is_terminal
    assert bool(stderr.getvalue()) == is_terminal
    assert capfd.readouterr().out == ""
