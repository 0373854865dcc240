"""Ad hoc SQL: parameters, files, and the user's own views."""

import signal

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from alstab import AlstabError, AlstabWarning, Warehouse
from alstab.storage import catalog
from processes import Processes, needs_posix
from support import alstab
from warehouses import change, thawed

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")


def test_parameters_and_files_are_data(full, tmp_path):
    (meta := tmp_path / "meta.csv").write_text("dataset;größe;since\niris;1,5;2024-03-01\n")
    sql = (
        "select distinct größe * $k as x, year(since) as y, $t as t from scores join meta using "
        "(dataset) where method = $m"
    )
    flags = (
        "--param",
        "m=qbag",
        "--param",
        "k=0.5",
        "--param",
        "t=0'; drop",
        "--with",
        f"meta={meta}",
    )
    assert alstab("sql", sql, *flags, "--db", full, "--format", "json").rows() == [
        {"x": 0.75, "y": 2024, "t": "0'; drop"}
    ]
    warehouse = Warehouse(full)
    for query, how, words in [
        (f"from '{meta}'", {"tables": {"m": meta}}, "--with"),
        ("select $a", {}, "--param a="),
        ("select 1", {"params": {"a": 1}}, "single quotes"),
        ("select 1", {"tables": {"scores": meta}}, "taken"),
        ("select 1", {"save": "ranks"}, "taken"),
        ("drop table stored_trees", {"save": "x"}, "one SELECT"),
    ]:
        with pytest.raises(AlstabError, match=words):
            warehouse.sql(query, **how)


def test_the_catalogue_has_a_line_for_each_name(full):
    listed = Warehouse(full).sql().set_index("name").meaning
    assert listed[catalog.view_names()].str.startswith("One row").all()
    assert "ranks_of(score_table, higher := null)" in listed
    assert not listed.index.str.startswith("t_tail(").any()
    assert Warehouse(full).sql("select t_tail(0, 5) as p").p[0] > 0
    assert Warehouse(full).sql(describe="methods").meaning.notna().all()


def test_the_tests_take_any_table_of_scores(db):
    wide = pd.DataFrame(
        np.random.default_rng(0).random((12, 3)) + np.array([0, 0.2, 0.5]), columns=list("abc")
    )
    long = wide.reset_index(names="dataset").melt("dataset", var_name="method", value_name="score")

    def ask(call, frame=long):
        return Warehouse(db).sql(f"from {call} order by all", tables={"t": frame})

    assert ask("ranks_of('t')").average_rank.tolist() == pytest.approx(
        (-wide).rank(axis=1).mean().tolist()
    )
    assert ask("ranks_of('t', higher := false)").average_rank.tolist() == pytest.approx(
        wide.rank(axis=1).mean().tolist()
    )
    assert ask("friedman_of('t')").chi2_p_value[0] == pytest.approx(
        stats.friedmanchisquare(*wide.T.to_numpy()).pvalue
    )
    assert ask("wilcoxon_of('t')").p_value[0] == pytest.approx(
        stats.wilcoxon(wide.a, wide.b).pvalue
    )
    pair = ask("nemenyi_of('t')").iloc[0]
    assert pair.p_value == pytest.approx(
        stats.studentized_range.sf(abs(pair.z) * 2**0.5, 3, np.inf)
    )
    with pytest.raises(AlstabError, match="two scores"):
        ask("ranks_of('t')", pd.concat([long, long], ignore_index=True))


def test_own_views_and_tables_survive_an_upgrade_a_merge_and_an_export(db, tmp_path):
    old = thawed("0002", tmp_path / "old.duckdb")
    change(
        old,
        "create table methods as select 7 as n; create macro twice(x) as 2 * x; create table "
        "notes as select 1 as n; create view b as select twice(n) as m from notes",
    )
    with pytest.warns(AlstabWarning, match="now my_methods"):
        Warehouse(old).sql("select m + 1 as k from b", save="a / b")
    warehouse = Warehouse(db)
    for _ in range(2):
        warehouse.merge(old)
    assert warehouse.sql('from "a / b", my_methods').to_numpy().tolist() == [[3, 7]]
    files = warehouse.export(tmp_path / "out").set_index("view").path
    assert pd.read_parquet(files["a / b"]).k[0] == 3
    warehouse.sql("select 0 as m", save="b", replace=True)
    with pytest.raises(AlstabError, match="your view 'b' differs"):
        warehouse.merge(old)


def test_one_measure_of_several_is_imported(db):
    rows = [
        (d, m, kind, n * (1 if kind == "accuracy" else -1))
        for d in "xy"
        for n, m in enumerate("abc")
        for kind in ("accuracy", "time")
    ]
    frame, warehouse = (
        pd.DataFrame(rows, columns=["dataset", "method", "metric", "value"]),
        Warehouse(db),
    )
    with pytest.raises(AlstabError, match="--where metric=accuracy"):
        warehouse.import_scores(frame, "s", higher_is_better=True)
    warehouse.import_scores(frame, "s", higher_is_better=True, where="metric=accuracy")
    assert warehouse.ranks().average_rank.tolist() == [3, 2, 1]


@needs_posix
def test_ctrl_c_stops_a_long_query(db, tmp_path):
    endless = (
        "select count(*) from range(300000) a, range(3000000) b where hash(a.range + b.range) = 1"
    )
    with Processes(tmp_path) as processes:
        process = processes.alstab("sql", endless, "--db", db)
        process.until(lambda: sum(process.cpu_times()[:2]) > 1.5)
        process.send_signal(signal.SIGINT)
        assert process.ending() in (130, -signal.SIGINT)
