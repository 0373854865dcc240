"""A command destroys only what the user has named, and what is removed cannot be read again."""

import json
import re
import shlex
import shutil
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from alstab import AlstabError, AlstabWarning, Warehouse, load_model
from support import ROOT, alstab
from warehouses import change, contents, file_digest, thawed

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")

# Several have names or columns that look like alstab's own.
OWN = """
create schema "my work";
create type mood as enum ('good', 'bad');
create sequence ids;
create table cached_mine (
    id integer primary key default nextval('ids'), dataset_id integer, twice integer as (2 * id),
    model varchar, series_id integer, run integer, mood mood
);
insert into cached_mine (dataset_id, model, series_id, run, mood) values (1, 'm0', 1, 1, 'good');
create table "my work".ranks as select 7 as n;
create index by_model on cached_mine (model);
create macro _plus(a, b := 5) as a + b;
create macro first_rows(n := 1) as table from cached_mine limit n;
create view z as select _plus(twice) as total from first_rows();
create view a as from z, "my work".ranks;
comment on table cached_mine is 'Mine''s';
"""
_OWN_OBJECTS = {
    "rows": "from cached_mine",
    "view": "from a",
    "type": "select enum_range(null::mood)",
    "index": "select sql from duckdb_indexes()",
    "sequence": "select sequence_name from duckdb_sequences()",
    "comment": "select comment from duckdb_tables() where table_name = 'cached_mine'",
}
# Each query gives rows of a name and the content that is stored under it.
_NAMED_CONTENTS = {
    "dataset": "select dataset, sum(hash(t)) from example_values as t group by all",
    "results": "select concat_ws(' ', study, dataset, method), "
    "list(score order by statistic, measure, epsilon) from scores group by all",
    "model": "select model, list(document order by version) from stored_models group by all",
    "view": "select view_name, sql from duckdb_views() where view_name similar to 'v[0-9]'",
}


def own_objects(path):
    with duckdb.connect(path, read_only=True) as connection:
        return {f"own {name}": connection.sql(sql).fetchall() for name, sql in _OWN_OBJECTS.items()}


def everything():
    """Return all that a command could destroy in the current folder, by kind and name."""
    with duckdb.connect("alstab.duckdb", read_only=True) as connection:
        stored = {
            f"{kind} {name}": value
            for kind, sql in _NAMED_CONTENTS.items()
            for name, value in connection.sql(sql).fetchall()
        }
    files = {
        f"file {path.name}": path.read_bytes()
        for path in Path().iterdir()
        if path.is_file() and path.name != "alstab.duckdb"
    }
    return stored | files | own_objects("alstab.duckdb")


def people(seed, rows=120):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=rows).round(2), "town": rng.integers(12, size=rows)})
    is_case = (frame.x > 1) | (frame.town == 3)
    return frame.assign(
        town=[f"Secret{seed}ville{n}" for n in frame.town], y=np.where(is_case, "yes", "no")
    )


def commands(rng, replace):
    """Return command lines, each with a pattern of what it may change. Many will be refused."""
    d, m, v, other = (f"{kind}{rng.integers(2)}" for kind in "dmvd")
    sampler, output = rng.choice(["random", "uncert"]), rng.choice(["mine", "new"])
    ours = r"file new\..*"  # as alstab wrote it

    def if_replacing(pattern):
        return pattern if replace else "nothing"

    return [
        (f"add {other}.csv --name {d} {replace}", if_replacing(f"dataset {d}|results .* {d} .*")),
        (f"fit {d}.csv --name {m} {replace}", if_replacing(f"model {m}|dataset {m}:.*")),
        (f"run --dataset {d} --sampler {sampler} --jobs 1", "nothing"),
        (f"run --redo {sampler} --dataset {d} --jobs 1", "nothing"),  # the results come back
        (f"run --redo dkm --sampler {sampler} --jobs 1", "nothing"),
        (f"remove --dataset {d} --yes", f"dataset {d}|results .* {d} .*"),
        (f"remove --study active --dataset {d} --yes", f"results active {d} .*"),
        (f"remove --method {sampler} --yes", f"results active .* {sampler}"),
        (f"remove --model {m} --yes", f"model {m}|dataset {m}:.*"),
        (f"remove --view {v} --yes", f"view {v}"),
        (f"remove --model {m} --dry-run", "nothing"),
        (f"sql 'select {rng.integers(99)}' --save {v} {replace}", if_replacing(f"view {v}")),
        (f"predict {m} {d}.csv -o {output}.csv", ours),
        (
            f"plot tree {m} -o {output}.svg {replace}",
            f"{ours}|{if_replacing(f'file {output}.svg')}",
        ),
        (
            f"report --model {m} -o {output}.html {replace}",
            f"{ours}|{if_replacing(f'file {output}.html')}",
        ),
        (f"export . --view scores --format csv {replace}", if_replacing("file scores.csv")),
        (f"export copy.duckdb {replace}", if_replacing("file copy.duckdb")),
        ("merge copy.duckdb", "nothing"),
    ]


@pytest.fixture(scope="module")
def _home(tmp_path_factory, _empty_file):
    folder = tmp_path_factory.mktemp("home")
    warehouse = Warehouse(shutil.copy(_empty_file, folder / "alstab.duckdb"))
    for number in range(2):
        people(number).to_csv(file := folder / f"d{number}.csv", index=False)
        warehouse.add(file)
        warehouse.fit(file, name=f"m{number}")
        warehouse.sql(f"select {number}", save=f"v{number}")
    warehouse.run(samplers=["random", "uncert"], learners="dkm", runs=2, min_batch=30, jobs=1)
    change(warehouse.path, OWN)
    for name in ("mine.csv", "mine.svg", "mine.html", "scores.csv"):
        (folder / name).write_text("my own work")
    return folder


@pytest.fixture
def home(_home, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(_home, tmp_path / "home"))
    return Warehouse()


@pytest.mark.parametrize(("seed", "replace"), [(0, ""), (1, "--replace")])
def test_what_no_command_names_is_unchanged(home, seed, replace):
    rng, statuses, after = np.random.default_rng(seed), [], everything()
    for place in rng.permutation(len(commands(rng, replace))):
        (line, named), before = commands(rng, replace)[place], after
        statuses.append(alstab(*shlex.split(line)).status)
        after = everything()
        lost = [name for name in before if after.get(name) != before[name]]
        assert [name for name in lost if statuses[-1] or not re.fullmatch(named, name)] == [], line
    assert statuses.count(0) > statuses.count(1) > 0 == len(set(statuses) - {0, 1})
    assert home.check().passed.all()


def test_an_output_replaces_only_its_own_file_unless_it_is_told_to(home):
    for write, ending in [
        (lambda path, **how: home.report(path, models="m0", **how), "html"),
        (lambda path, **how: home.plot_ranks(path=path, **how), "svg"),
    ]:
        write(f"new.{ending}")
        write(f"new.{ending}")
        with pytest.raises(AlstabError, match="--replace"):
            write(f"mine.{ending}")
        write(f"mine.{ending}", replace=True)
        assert Path(f"mine.{ending}").read_text() == Path(f"new.{ending}").read_text()


def test_a_view_is_replaced_or_removed_only_if_it_is_named(home):
    home.sql("select 0", save="v0")
    with pytest.raises(AlstabError, match="--replace"):
        home.sql("select 5 as n", save="v0")
    home.sql("select 5 as n", save="v0", replace=True)
    assert home.sql("from v0").n[0] == 5
    for views, words in [("z", "your view 'a' mentions"), ("ranks", "no view of your own")]:
        with pytest.raises(AlstabError, match=words):
            home.remove(views=views)
    assert home.remove(views=["z", "a"]).view.tolist() == ["z", "a"]
    assert not {"z", "a"} & set(home.sql().name)


def test_a_merge_brings_all_of_the_users_objects_or_names_one(home, db):
    for _ in range(2):
        Warehouse(db).merge(home.path)
    assert own_objects(db) == own_objects(home.path)
    change(home.path, "update cached_mine set run = 2")
    with pytest.raises(AlstabError, match="your table 'cached_mine' differs"):
        Warehouse(db).merge(home.path)


def test_the_manuals_backup_and_compaction_are_whole(home):
    page = (ROOT / "docs" / "warehouse.md").read_text("utf-8")
    before = contents(home.path), own_objects(home.path)
    steps = "".join(
        re.findall(r"```sh\n(.*?)```", page.split("## Backups")[1].split("\n## ")[0], re.DOTALL)
    )
    for program, *words in map(shlex.split, steps.splitlines()):
        if program == "mv":
            shutil.move(*words)
        else:
            assert alstab(*words).status == 0
    for path in (home.path, "backup.duckdb"):
        assert (contents(path), own_objects(path)) == before
    assert alstab("export", "alstab.duckdb", "--replace").status == 1


@pytest.mark.parametrize("revision", ["0002", "0003"])
def test_an_upgrade_leaves_the_users_views_on_the_users_objects(tmp_path, revision):
    old = thawed(revision, tmp_path / "old.duckdb")
    change(
        old, OWN + "create macro _missed(a, b := 2) as a * b; create view s as select _missed(4);"
    )
    views = ["s"]
    if revision == "0002":  # which had no view `methods`
        change(
            old,
            """create table methods as select 7 as n; create index ours on methods (n);
            create view plain as select methods.n from methods;
            create view "my work".full_name (k) as select m.n from main.methods as m, plain;
            create macro most() as (select max(n) from methods);
            create macro every() as table from methods;
            create view by_macro as select most() + n from every();
            create table gone (n integer); create view broken as from gone, methods;
            drop table gone""",
        )
        views += ["plain", '"my work".full_name', "by_macro"]

    def answers():
        with duckdb.connect(old, read_only=True) as connection:
            return [connection.sql(f"from {view}").fetchall() for view in (*views, "a")]

    before = answers()
    with pytest.warns(AlstabWarning, match="your macro '_missed' is now my__missed"):
        assert Warehouse(old).check().passed.all()
    assert answers() == before


def test_what_is_removed_cannot_be_read_in_any_file_and_a_backup_is_named(home):
    shutil.copy(home.path, backup := Path("alstab.duckdb.format-0003.backup"))
    change(
        home.path,
        "set force_compression = 'uncompressed'; create table t as from stored_attributes;"
        "checkpoint; drop table t",
    )
    assert b"Secret0ville" in home.path.read_bytes()
    home.remove(datasets="d0")
    listed = alstab("remove", "--model", "m0", "--yes")
    assert "m0:batch-1" in listed.out
    assert backup.name in listed.err
    files = [path for path in Path().glob("alstab.duckdb*") if path != backup]
    assert files == [home.path]
    assert b"Secret0ville" not in home.path.read_bytes()
    assert home.check().passed.all()


@pytest.mark.parametrize("learner", ["stable", "risk", "cart"])
def test_a_models_json_and_sql_name_only_what_its_rules_name(home, learner):
    rules = home.fit(people(0, 600), name="towns", learner=learner)
    Path("towns.json").write_text(text := home.show("towns", as_="json").attrs["text"])
    for exported in (text, home.model("towns").to_sql()):
        assert set(re.findall(r"ville\d+", exported)) == {"ville3"}
    assert json.loads(text)["format"] == 3
    later = pd.concat([people(0), people(1)], ignore_index=True)
    predicted = home.predict("towns", later)
    assert set(predicted.rule) <= set(rules.rule)
    assert load_model("towns.json").rules(later).tolist() == predicted.rule.tolist()


def test_a_bare_export_has_no_raw_rows(home):
    before = file_digest(home.path)
    bare = home.export("bare", format="csv")
    assert {"ville3"} >= {
        name
        for path in bare.path
        for name in re.findall(r"ville\d+", Path(path).read_text())
        if not re.search("region|nodes", path)  # rules name values
    }
    [path] = home.export("raw", format="csv", views="example_values").path
    assert "Secret0ville7" in Path(path).read_text()
    assert file_digest(home.path) == before


def test_a_removal_that_was_cut_short_is_finished_by_the_next(tmp_path, monkeypatch):
    def cut_short(_store):
        raise KeyboardInterrupt

    warehouse = Warehouse(tmp_path / "w.duckdb")
    warehouse.add("iris", "wine")
    with monkeypatch.context() as patch:
        patch.setattr(type(warehouse.store), "compact", cut_short)
        with pytest.raises(KeyboardInterrupt):
            warehouse.remove(datasets="wine")
    before = warehouse.path.stat().st_ino
    with pytest.raises(AlstabError, match="wine"):
        warehouse.remove(datasets="wine")
    assert warehouse.path.stat().st_ino != before
    assert b"flavanoids" not in warehouse.path.read_bytes()
    assert [path.name for path in tmp_path.iterdir()] == ["w.duckdb"]
