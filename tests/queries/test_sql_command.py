import subprocess

import pytest

from alstab import AlstabError, Warehouse
from support import COMMAND, alstab


@pytest.mark.parametrize(
    "sql",
    [
        "delete from stored_facts",
        "drop view ranks",
        "create table t as select 1",
        "select 1; insert into stored_facts values ('a', 'b')",
        "copy (select 1) to '{folder}/out.csv'",
        "copy (select 1) to '{db}'",
        "explain analyze copy (select 1) to '{db}'",
        "explain (analyze) copy (select 1) to '{db}'",
        "copy (pivot (select 'x' as k) on k) to '{db}'",
        "explain analyze copy (pivot (select 'x' as k) on k) to '{db}'",
        "with written as (copy (select 1) to '{db}') from written",
        "export database '{folder}/out'",
        "attach '{folder}/other.duckdb'",
        "install '{folder}/local.duckdb_extension'",
        "load '{folder}/local.duckdb_extension'",
        "set enable_external_access = true",
        "pragma profiling_output = '{folder}/profile.json'",
        "checkpoint",
        "from read_text('{folder}/*')",
        "",
        "-- nothing",
    ],
)
def test_sql_can_only_read_the_warehouse(db, sql):
    before = db.read_bytes()
    sql = sql.format(db=db, folder=db.parent)
    result = alstab("sql", "--db", db, "--", sql)
    assert (result.status, result.out) == (1, "")
    with pytest.raises(AlstabError):
        Warehouse(db).sql(sql)
    assert db.read_bytes() == before
    assert list(db.parent.iterdir()) == [db]


def test_sql_never_fetches_an_extension(db):
    settings = "select bool_or(value::boolean) from duckdb_settings() where name in ({})"
    names = "'enable_external_access', 'autoinstall_known_extensions', 'autoload_known_extensions'"
    assert not Warehouse(db).sql(settings.format(names)).iloc[0, 0]


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("pivot (select 'x' as k, 2 as v) on k using max(v)", [{"x": 2}]),
        ("-- wide\nwith t as (select 'x' as k) from (pivot t on k)", [{"x": 1}]),
        ("create temp table t as pivot (select 'x' as k) on k; from t", [{"x": 1}]),
        ("create temp macro twice(x) as 2 * x; select twice(2) as y;", [{"y": 4}]),
        ("select column_name from (describe select 1 as a)", [{"column_name": "a"}]),
        ("select 1 as a, 2 as a, 3 as a_1", [{"a": 1, "a_2": 2, "a_1": 3}]),
        (
            "select 'nan'::double as a, ['inf'::double] as b, 1.5 as c",
            [{"a": None, "b": [None], "c": 1.5}],
        ),
        (
            "select date '2007-09-17' as a, {'b': 'x'::blob} as b",
            [{"a": "2007-09-17", "b": {"b": "78"}}],
        ),
        ("from ranks", []),
    ],
)
def test_reading_statements_work_from_stdin(db, sql, rows):
    assert alstab("sql", "-", "--db", db, "--format", "json", stdin=sql).rows() == rows


def test_explain_prints_the_plan(db):
    assert "RANGE" in alstab("sql", "explain from range(3)", "--db", db).out


def test_an_error_is_duckdbs_message(db):
    result = alstab("sql", "from rank", "--db", db)
    assert result.status == 1
    assert result.err.startswith("Error: Catalog Error")


def test_python_gets_a_frame(db):
    assert Warehouse(db).sql("select 41 + 1 as a").to_dict("records") == [{"a": 42}]


def test_a_mistyped_path_creates_no_file(tmp_path):
    assert alstab("sql", "select 1", "--db", tmp_path / "typo.duckdb").status == 1
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_an_endless_result_streams_and_a_closed_pipe_is_quiet(db, format):
    command = [*COMMAND, "sql", "from range(1000000000000)", "--db", db, "--format", format]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"range" in process.stdout.read(100)
        process.stdout.close()
        assert process.stderr.read() == b""


def test_every_view_and_column_is_described(db):
    undescribed = Warehouse(db).sql(
        "select view_name, column_name from duckdb_views() as v"
        " join duckdb_columns() as c on c.table_oid = v.view_oid"
        " where not v.internal and (coalesce(v.comment, '') = '' or coalesce(c.comment, '') = '')"
    )
    assert undescribed.to_dict("records") == []
