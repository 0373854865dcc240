"""Runs, queries and notebooks on one file at once."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

import duckdb
import platformdirs
import pytest

from alstab import AlstabError, AlstabWarning, Warehouse
from alstab.storage import migrate, spool
from alstab.storage.store import Store
from alstab.studies import execution
from alstab.studies.options import Request
from alstab.upkeep import merge
from processes import STUDY, needs_posix
from support import alstab
from warehouses import contents

pytestmark = needs_posix

NOTEBOOK = """
import duckdb, sys
while True:
    try:
        connection = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "True")
        break
    except duckdb.IOException:
        pass
print("holding", flush=True)
sys.stdin.read()
"""


def open_notebook(processes, path, *, read_only):
    notebook = processes.start(
        sys.executable, "-c", NOTEBOOK, path, read_only, stdin=subprocess.PIPE
    )
    notebook.until(lambda: "holding" in notebook.output())
    return notebook


@pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")
def test_two_runs_at_once_with_queries_and_a_backup_meanwhile(unrun, undisturbed, processes):
    runs = [
        processes.alstab("run", *STUDY, "--jobs", 1, "--wait", 240, "--db", unrun) for _ in "ab"
    ]
    torn = """
        select count(*) from (
            select series_id, run from stored_units anti join stored_trees using (series_id, run)
            union all
            select series_id, runs from series anti join cached_scores using (series_id)
            where runs > 0
        )
    """
    pause, backup = threading.Event(), Warehouse(unrun.with_name("backup.duckdb"))
    while not all(run.has_ended() for run in runs):
        with Store(unrun).read(patience=240) as connection:
            assert connection.execute(torn).fetchall() == [(0,)]
        if Store(unrun).spooled() and not backup.path.exists():
            backup.merge(unrun)
        pause.wait(0.5)
    assert [run.ending() for run in runs] == [0, 0]
    backup.merge(unrun)
    assert contents(unrun) == contents(backup.path) == undisturbed
    assert Warehouse(unrun).check()["passed"].all()


def test_a_run_keeps_its_runs_though_another_asks_for_fewer_meanwhile(unrun):
    class Rival(execution.RunListener):
        def planned(self, plan):
            Warehouse(unrun).run(datasets="threenorm", runs=1)

    asked = Request(datasets=["threenorm"], samplers=["random"], runs=3)
    with pytest.warns(AlstabWarning, match="stored the same first"):
        execution.run(Store(unrun), asked, Rival())
    runs = Warehouse(unrun).sql("select runs from scores union select runs from studies")
    assert runs["runs"].tolist() == [3]


def test_threads_of_one_process_take_turns_to_write(db):
    names = ["iris", "wine", "wdbc", "threenorm"]
    with ThreadPoolExecutor(len(names)) as threads:
        list(threads.map(Warehouse(db).add, names))
    assert set(Warehouse(db).sql("from datasets")["dataset"]) == set(names)
    assert Warehouse(db).check()["passed"].all()


def test_a_run_names_the_holder_and_goes_on_once_the_file_is_free(unrun, processes, monkeypatch):
    class Closer(execution.RunListener):
        def notify(self, message):
            if f"(PID {notebook.pid})" in message:
                notebook.stdin.close()

    monkeypatch.setattr(spool, "BRIEF_PATIENCE_SECONDS", 0)
    notebook = open_notebook(processes, unrun, read_only=True)
    assert alstab("status", "--db", unrun).status == 0
    asked = Request(datasets=["threenorm"], samplers=["random"], runs=1)
    assert execution.run(Store(unrun), asked, Closer()).units == 2


def test_results_outlast_a_notebook_that_opens_the_file_during_a_run(unrun, processes):
    class Intruder(execution.RunListener):
        def planned(self, plan):
            self.notebook = open_notebook(processes, unrun, read_only=False)

    intruder = Intruder()
    asked = Request(datasets=["threenorm"], samplers=["random"], runs=2)
    with pytest.raises(AlstabError, match="The results are safe") as refusal:
        execution.run(Store(unrun), asked, intruder, wait=0)
    assert f"(PID {intruder.notebook.pid})" in str(refusal.value)
    intruder.notebook.kill()
    intruder.notebook.ending()
    assert "holds 4 results" in alstab("status", "--db", unrun).err
    assert Warehouse(unrun).run(datasets="threenorm").units == 0
    assert Warehouse(unrun).sql("from study_progress")["is_finished"].tolist() == [True]


def test_a_connection_in_the_same_process_is_named_as_the_holder(unrun):
    with duckdb.connect(unrun), pytest.raises(AlstabError, match="connection in this process"):
        Warehouse(unrun).run()


def test_sql_works_beside_a_read_only_connection_and_leaves_its_settings(unrun):
    settings = "from duckdb_settings() where name in ('memory_limit', 'enable_external_access')"
    with duckdb.connect(unrun, read_only=True) as notebook:
        before = notebook.execute(settings).fetchall()
        assert len(Warehouse(unrun).sql("from datasets")) == 2
        assert notebook.execute(settings).fetchall() == before


def test_threads_each_create_a_warehouse(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
    migrate._revisions_after.cache_clear()
    migrate.empty_warehouse.cache_clear()
    warehouses = [Warehouse(tmp_path / f"w{number}.duckdb") for number in range(2)]
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda warehouse: warehouse.add("iris"), warehouses))
    assert [len(warehouse.sql("from examples")) for warehouse in warehouses] == [150] * 2


def test_a_new_warehouse_comes_from_the_cache_unless_that_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
    build = migrate.empty_warehouse.__wrapped__
    first = build()
    [cached] = (tmp_path / "cache").iterdir()
    with monkeypatch.context() as patch:
        patch.delattr(migrate, "migrate")
        assert build() == first
    cached.write_bytes(cached.read_bytes()[:-9])
    (tmp_path / "new.duckdb").write_bytes(build())
    assert Warehouse(tmp_path / "new.duckdb").check().passed.all()


LOCK = 'IO Error: Could not set lock on file "a.duckdb": '
WINDOWS = 'IO Error: Cannot open file "a.duckdb": The process cannot access the file because it '
WINDOWS += "is being used by another process.\r\n"


@pytest.mark.parametrize(
    "text", [LOCK + "Resource temporarily unavailable", LOCK + "No locks available", WINDOWS]
)
def test_a_refused_lock_is_tried_again_and_then_given_in_duckdb_s_words(db, monkeypatch, text):
    refusal = duckdb.IOException(text)
    with duckdb.connect(db, read_only=True) as connection:
        monkeypatch.setattr(duckdb, "connect", mock.Mock(side_effect=[refusal, connection]))
        with Store(db).read():
            pass
    monkeypatch.setattr(duckdb, "connect", mock.Mock(side_effect=refusal))
    with pytest.raises(AlstabError, match=text.strip()), Store(db).read(patience=0):
        pass


def test_a_merge_waits_if_a_writer_takes_the_file_as_it_is_attached(unrun, monkeypatch):
    held, writers = merge._in_this_format, []
    hold = "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); input()"

    @contextmanager
    def taken_once(other):
        with held(other) as found:
            if writers:
                yield found
                return
            unrun.read_bytes()  # closing the file drops this process's lock
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            with subprocess.Popen([sys.executable, "-c", hold, unrun], **pipes) as writer:
                writers.append(writer.stdout.readline())
                yield found

    monkeypatch.setattr(merge, "_in_this_format", taken_once)
    backup = Warehouse(unrun.with_name("backup.duckdb"))
    backup.merge(unrun)
    assert writers == [b"\n"]
    names = "select dataset from datasets order by all"
    assert list(backup.sql(names).dataset) == list(Warehouse(unrun).sql(names).dataset) != []
