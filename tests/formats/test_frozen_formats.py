"""Every release must open a warehouse of each earlier format, and give the same answers."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from alstab import Warehouse, load_model
from formats.answers import answer
from formats.freeze import rows_for
from processes import needs_posix
from support import alstab
from warehouses import change, gappy_iris, partly_labelled, thawed

HERE = Path(__file__).parent

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")


@pytest.fixture(scope="module", params=sorted(path.name for path in HERE.glob("0*")))
def revision(request):
    return request.param


def before_upgrade(revision, path):
    thawed(revision, path)
    # As if an earlier release had written the views, so that this one puts in its own.
    change(path, "update stored_facts set value = 'earlier' where name = 'definitions'")
    return path


@pytest.fixture(scope="module")
def upgraded(revision, tmp_path_factory):
    """The path of a frozen warehouse that this release has opened. No test may change it."""
    path = before_upgrade(revision, tmp_path_factory.mktemp(revision) / "upgraded.duckdb")
    assert Warehouse(path).check()["passed"].all()
    return path


@pytest.fixture
def frozen(upgraded, tmp_path):
    return shutil.copy(upgraded, tmp_path / "frozen.duckdb")


# Format 0002 said `holds` of any rule with ten rows that was not weaker. Asked in this way,
# today's rules must give its answer in every other respect.
AS_0002_JUDGED = """from (select * replace (case
    when verdict = 'weaker' then verdict
    when least(rows_then, rows_now) < 10 then 'too few rows'
    else 'holds'
end as verdict) from evaluated_rules("""


def recorded_answers(revision):
    recorded = json.loads((HERE / revision / "answers.json").read_text("utf-8"))
    if revision == "0002":
        (query,) = [query for query in recorded if "evaluated_rules" in query]
        recorded[query.replace("from evaluated_rules(", AS_0002_JUDGED) + ")"] = recorded.pop(query)
    return recorded


def ask_without_alstab(path, recorded):
    answers = path.with_suffix(".json")
    answers.write_text(json.dumps(recorded), "utf-8")
    command = [sys.executable, HERE / "answers.py", path, answers]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def tables_and_definitions(path):
    """Digest all that an answer depends on: the rows of each table, the views and the macros."""
    with duckdb.connect(path, read_only=True) as connection:
        tables = connection.sql("select table_name from duckdb_tables()").fetchall()
        queries = [f"select count(*), sum(hash(t)) from {table} as t" for (table,) in tables]
        # Replaying its log makes DuckDB reorder the names in an EXCLUDE, so the words are sorted.
        queries.append(r"""
            select name, list_sort(regexp_extract_all(sql, '\w+')) from (
                select view_name as name, sql from duckdb_views() where not internal
                union all
                select function_name, macro_definition from duckdb_functions() where not internal
            )
        """)
        return {query: answer(connection, query) for query in queries}


def test_a_bare_connection_gets_the_recorded_answers_from_today_s_views(frozen, revision):
    asked = ask_without_alstab(frozen, recorded_answers(revision))
    assert asked.returncode == 0, asked.stdout + asked.stderr


@needs_posix
def test_an_upgrade_that_is_killed_before_it_commits_ends_the_same(revision, upgraded, tmp_path):
    path = before_upgrade(revision, tmp_path / "killed.duckdb")
    command = [sys.executable, HERE.parent / "durability" / "next_release.py", "-", "status"]
    # By this step every revision has run. test_migrations.py kills an upgrade at the others too.
    killed = subprocess.run([*command, "--db", path], env=os.environ | {"KILL_AT": "views"})
    assert killed.returncode == -signal.SIGKILL
    assert alstab("status", "--db", path).status == 0
    assert tables_and_definitions(path) == tables_and_definitions(upgraded)


def test_its_studies_can_be_queried_and_carried_on(frozen, revision):
    warehouse = Warehouse(frozen)
    assert set(warehouse.sql("from studies")["kind"]) >= {
        *("active", "ensembles", "null", "resample", "scores", "suggest", "trees")
    }
    assert alstab("query", "ranks", "--db", frozen, "--format", "json").rows()
    assert warehouse.run(datasets="iris").units == 0
    assert warehouse.run(datasets="iris", runs=3, jobs=1).units == 2
    assert warehouse.run("resample", datasets="gappy", runs=4, jobs=1).units == 2
    assert warehouse.sql("from failures").empty
    assert warehouse.check()["passed"].all()
    # The recorded answers would notice a change.
    of_trees = {q: a for q, a in recorded_answers(revision).items() if q.endswith("from trees")}
    assert "0 of 1 answers agree" in (asked := ask_without_alstab(frozen, of_trees)).stdout
    assert asked.returncode == 1


def test_its_models_predict_as_they_did_and_can_be_updated(frozen, revision):
    warehouse, table = Warehouse(frozen), gappy_iris()
    if revision == "0001":  # which had none, but can be given one
        warehouse.fit(table[::2], "species", name="flowers")
    for file in (HERE / revision).glob("model*.json"):
        recorded = json.loads(
            file.with_name(file.name.replace("model", "predicted")).read_text("utf-8")
        )
        name = json.loads(file.read_text("utf-8"))["model"]
        for model in (load_model(file), warehouse.model(f"{name}@1")):
            assert model.predict(rows_for(name)).tolist() == recorded["classes"]
            assert model.rules(rows_for(name)).tolist() == recorded["rules"]
    assert "kept" in set(warehouse.update("flowers", table[::3].assign(a=5.55)).change)


def test_its_rounds_of_suggest_go_on(frozen):
    rounds = Warehouse(frozen).suggest(partly_labelled(2), "species", name="field").attrs["rounds"]
    assert (rounds[-1]["round"], rounds[-1]["agreement"] > 0.8) == (3, True)


def test_its_rounds_still_mark_the_rows_that_they_chose(frozen, revision):
    table = gappy_iris()
    chosen = table[(table.index % 3 == 0) & (table.index % 7 > 0)]  # between the two rounds
    if revision >= "0004":  # which stores what was picked, and need not infer it
        picks = pd.DataFrame(map(json.loads, Warehouse(frozen).sql("from stored_picks")["cells"]))
        chosen = table.merge(picks.drop_duplicates())
    assert Warehouse(frozen).fit(chosen, "species", name="m").attrs["metrics"]["tested"] == 0
    assert Warehouse(frozen).fit(table, "species", name="n").attrs["metrics"]["tested"] == 150


def test_a_risk_model_of_0003_keeps_its_cap_on_leaves_through_updates(tmp_path):
    warehouse = Warehouse(thawed("0003", tmp_path / "old.duckdb"))
    warehouse.update("risky", miss_cost=3)
    warehouse.update("risky", budget=0.3)
    later = warehouse.sql("select settings from models where model = 'risky' and version > 1")
    assert [json.loads(one)["max_leaves"] for one in later["settings"]] == [16, 16]
