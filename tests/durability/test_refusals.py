"""A file that this release should not use is refused, and left as it was."""

import os
import shutil
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pytest

from alstab import Warehouse
from alstab.storage.store import Store
from support import alstab
from warehouses import change, file_digest

COMMANDS = [
    ["status"],
    ["sql", "from datasets"],
    ["check"],
    ["add", "threenorm"],
    ["run"],
    ["remove", "--study", "active", "--yes"],
]
BLOCK = 2**18


def with_sqlite(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("create table notes (text)")


def with_other_tables(path):
    path.unlink()
    change(path, "create table notes as select 1 as text")


def with_other_tables_and_a_log(path):
    with_other_tables(path)
    change(path, "pragma disable_checkpoint_on_shutdown; insert into notes values (2)")


def with_newer_storage(path):
    with path.open("r+b") as file:
        header = bytearray(file.read(4096)[8:])  # the magic bytes, the version, and so on
        header[4:12] = (900).to_bytes(8, "little")
        words = np.frombuffer(header, "<u8") * np.uint64(0xBF58476D1CE4E5B9)
        checksum = int(np.bitwise_xor.reduce(words)) ^ 5381
        file.seek(0)
        file.write(checksum.to_bytes(8, "little") + header)


def cut(keep):
    return lambda path: os.truncate(path, keep(path.stat().st_size))


SPOILERS = {
    "text": (lambda path: path.write_text("a,b\n1,2\n" * 2000), "not an alstab warehouse"),
    "empty": (lambda path: path.write_text(""), "not an alstab warehouse"),
    "sqlite": (with_sqlite, "not an alstab warehouse"),
    "another DuckDB file": (with_other_tables, "not an alstab warehouse"),
    "one with a log": (with_other_tables_and_a_log, "not an alstab warehouse"),
    "cut in its header": (cut(lambda size: 5000), "cut short"),
    "cut in half": (cut(lambda size: size // 2), "cut short"),
    "cut by a byte": (cut(lambda size: size - 1), "cut short"),
    "a newer format": (
        lambda path: change(path, "update alembic_version set version_num = '0099'"),
        "newer alstab",
    ),
    "a newer release": (
        lambda path: change(path, "update stored_facts set value = '99.0' where name = 'release'"),
        "newer alstab",
    ),
    "a newer DuckDB": (with_newer_storage, "newer DuckDB"),
}


@pytest.mark.parametrize("name", SPOILERS)
def test_every_command_refuses_it_untouched(finished, db, tmp_path, name):
    spoil, words = SPOILERS[name]
    (folder := tmp_path / "alone").mkdir()
    path = shutil.copy(finished, folder / "file.duckdb")
    spoil(path)
    before = {file: file_digest(file) for file in folder.iterdir()}
    for arguments in [
        *([*command, "--db", path] for command in COMMANDS),
        ["merge", path, "--db", db],
    ]:
        result = alstab(*arguments)
        assert (result.status, result.out) == (1, ""), arguments
        assert words in result.err, arguments
    assert {file: file_digest(file) for file in folder.iterdir()} == before


def test_a_file_that_lost_just_its_last_block_is_never_written_to(finished, tmp_path):
    path = shutil.copy(finished, tmp_path / "file.duckdb")
    os.truncate(path, path.stat().st_size - BLOCK)
    before = file_digest(path)
    for command in (["add", "iris"], ["check"]):
        assert "cut short" in alstab(*command, "--db", path).err
    assert file_digest(path) == before


@pytest.mark.parametrize("name", ["table.csv", "table.parquet", "folder"])
def test_data_given_as_the_warehouse_is_refused(tmp_path, name):
    path = tmp_path / name
    path.mkdir() if name == "folder" else duckdb.execute(f"copy (select 1 as a) to '{path}'")
    for command in (["status"], ["add", "threenorm"]):
        assert "not an alstab warehouse" in alstab(*command, "--db", path).err


@pytest.mark.parametrize("name", ["table.csv", "table.json", "table.parquet"])
def test_a_broken_table_given_as_the_warehouse_is_refused(tmp_path, name):
    (path := tmp_path / name).write_bytes(b"PAR1" + bytes(range(256)) * 50)
    assert "not an alstab warehouse" in alstab("add", "threenorm", "--db", path).err


def test_a_mistyped_path_creates_no_file(tmp_path):
    queries = [["query", "ranks"], ["export", tmp_path / "out"], ["run", "--dry-run"]]
    for command in [*queries, *(command for command in COMMANDS if command[0] != "add")]:
        assert "There is no warehouse" in alstab(*command, "--db", tmp_path / "typo.duckdb").err
    assert not list(tmp_path.iterdir())


def test_a_null_study_starts_a_warehouse_unless_it_is_refused_or_dry(tmp_path):
    null = ["run", "null", "--rows", 40, "--db", tmp_path / "new.duckdb"]
    assert alstab(*null, "--trials", 0).status == 1
    assert alstab(*null, "--dry-run").status == 0
    assert not list(tmp_path.iterdir())
    assert alstab(*null, "--trials", 1).status == 0


def test_a_new_warehouse_ignores_the_log_of_a_deleted_one(db):
    with duckdb.connect(db) as connection:
        connection.execute("pragma disable_checkpoint_on_shutdown; create table ghost (a integer)")
    assert db.with_name(db.name + ".wal").exists()
    db.unlink()
    with Store(db).write(create=True):
        pass
    assert "ghost" not in set(Warehouse(db).sql("show tables")["name"])


def test_a_question_mark_in_a_folder_is_named_as_the_cause(db, tmp_path):
    (folder := tmp_path / "why?").mkdir()
    assert "question mark" in alstab("add", "iris", "--db", folder / "a.duckdb").err
    assert not list(folder.iterdir())
    assert alstab("status", "--db", shutil.copy(db, folder)).status == 0
    assert alstab("add", "iris", "--db", shutil.copy(db, tmp_path / "why?.duckdb")).status == 0
