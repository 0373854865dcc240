"""The upgrade path, on a trial migration; and the schema against its declarations."""

import os
import shutil
import signal
import sys
from pathlib import Path

import duckdb
import pytest
from alembic.script import ScriptDirectory
from sqlalchemy.dialects import postgresql
from sqlalchemy.schema import CreateTable

from alstab import AlstabWarning, Warehouse
from alstab.schema.tables import metadata
from alstab.storage import catalog, migrate
from processes import needs_posix
from support import alstab
from warehouses import change, contents, file_digest

NEXT_RELEASE = Path(__file__).with_name("next_release.py")


@pytest.fixture
def old(finished, tmp_path):
    (folder := tmp_path / "warehouses").mkdir()
    return shutil.copy(finished, folder / "old.duckdb")


@pytest.fixture
def next_release(processes, tmp_path):
    def start(*arguments, kill_at="never"):
        command = [sys.executable, NEXT_RELEASE, tmp_path / "scripts", *arguments]
        return processes.start(*command, env=os.environ | {"KILL_AT": kill_at})

    return start


def assert_upgraded_with_a_backup(old, undisturbed):
    backup = old.with_name(f"old.duckdb.format-{catalog.REVISIONS[-1]}.backup")
    assert {path for path in old.parent.iterdir() if path.suffix != ".wal"} == {old, backup}
    assert contents(old) == contents(backup) == undisturbed
    assert "newer alstab" in alstab("status", "--db", old).err
    assert Warehouse(backup).check()["passed"].all()


def test_a_later_release_upgrades_the_file_and_keeps_a_backup(old, undisturbed, next_release):
    query = next_release("sql", "select distinct machine from stored_units", "--db", old)
    assert query.ending() == 0
    assert "unknown" in query.output()
    assert ".backup" in query.output()
    assert_upgraded_with_a_backup(old, undisturbed)


@needs_posix
def test_a_kill_at_each_step_of_an_upgrade_loses_nothing(old, undisturbed, next_release):
    for step in ("backup", "revision", "views"):
        assert next_release("status", "--db", old, kill_at=step).ending() == -signal.SIGKILL
        assert "stored_notes" not in set(Warehouse(old).sql("show tables")["name"])
    assert next_release("status", "--db", old, kill_at="committed").ending() == -signal.SIGKILL
    assert next_release("sql", "from stored_notes", "--db", old).ending() == 0
    assert_upgraded_with_a_backup(old, undisturbed)


def test_an_older_warehouse_is_merged_without_being_upgraded(old, undisturbed, next_release):
    before, new = file_digest(old), old.with_name("new.duckdb")
    assert next_release("merge", old, "--db", new).ending() == 0
    assert (contents(new), file_digest(old)) == (undisturbed, before)


def test_views_of_another_release_are_replaced_and_a_user_s_own_are_kept(db):
    change(
        db,
        "create or replace view failures as select 1 as stale; create view mine as select 2;"
        "update stored_facts set value = 'old' where name = 'definitions'",
    )
    assert "cause" in Warehouse(db).sql("from failures")
    assert len(Warehouse(db).sql("from mine")) == 1


def test_a_release_with_no_new_format_tells_its_new_names_from_a_user_s(db):
    change(
        db,
        "create or replace view failures as select 1 as mine; create macro _retired() as 1;"
        "update stored_facts set value = 'old' where name = 'definitions';"
        "update stored_facts set value = replace(value, ' failures ', ' _retired ')"
        " where name = 'names'",
    )
    with pytest.warns(AlstabWarning, match="now my_failures"):
        assert "mine" in Warehouse(db).sql("from my_failures")
    assert Warehouse(db).sql("from duckdb_functions() where function_name = '_retired'").empty


def test_a_stored_cv_study_gains_a_statistic_of_a_later_release(db):
    warehouse = Warehouse(db)
    warehouse.add("iris")
    warehouse.run("cv", classifiers="entropy", datasets="iris", jobs=1)
    cached = "from cached_fold_scores order by all"
    expected = warehouse.sql(cached)
    change(
        db,
        "delete from cached_fold_scores where statistic = 'f1';"
        "update stored_facts set value = 'old' where name = 'definitions'",
    )
    assert "f1" in set(expected.statistic)
    assert warehouse.sql(cached).equals(expected)


def test_the_list_of_revisions_is_alembic_s():
    scripts = ScriptDirectory(str(migrate.SCRIPTS)).walk_revisions()
    assert [script.revision for script in scripts][::-1] == catalog.REVISIONS


def test_the_migrations_create_the_tables_that_are_declared(db):
    shape = """
        select table_name, column_index, column_name, data_type, is_nullable, (
            select list(constraint_column_names) from duckdb_constraints() as k
            where k.table_name = c.table_name and constraint_type = 'PRIMARY KEY'
        )
        from duckdb_columns() as c
        semi join duckdb_tables() using (table_oid)
        where table_name <> 'alembic_version'
        order by all
    """
    with duckdb.connect() as declared, duckdb.connect(db) as migrated:
        for table in metadata.tables.values():
            declared.execute(str(CreateTable(table).compile(dialect=postgresql.dialect())))
        expected = declared.execute(shape).fetchall()
        assert {row[0] for row in expected} == set(metadata.tables)
        assert migrated.execute(shape).fetchall() == expected


def test_every_view_and_column_has_a_comment(db):
    with duckdb.connect(db) as connection:
        views = dict(
            connection.execute(
                "select view_name, comment from duckdb_views() where not internal"
            ).fetchall()
        )
        assert sorted(views) == catalog.view_names()
        assert [view for view, comment in views.items() if not comment] == []
        columns = connection.execute(
            "select table_name, column_name, comment from duckdb_columns()"
            " where list_contains(?, table_name)",
            [list(views)],
        ).fetchall()
    assert {view for view, _, _ in columns} == set(views)
    assert [column for column in columns if not column[2]] == []
