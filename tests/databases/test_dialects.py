"""The exported SQL equals `predict`, or fails. `make test-databases` adds the two servers."""

import os
from datetime import UTC, datetime, timedelta, timezone

import duckdb
import numpy as np
import pandas as pd
import pytest
from databases.servers import cursor_on, fill

from alstab import Warehouse
from alstab.registry import DIALECTS, LEARNERS

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")
ENGINES = DIALECTS if os.environ.get("ALSTAB_TEST_SERVERS") else ("duckdb", "sqlite")
NAMES = ["a", "A", "O'X", 'say "x"', "back\\slash", "50%", "é", "e", "Über", ":x", "b"]
ODD = 'it\'s "odd" 5%'
TEXT = ["text", "varchar(40)"]


def ordinary_types(dialect):
    """By column, the types that a user might give it."""
    single = "real" if dialect == "postgres" else "float"
    moment = {"mysql": ["timestamp(6) null"], "sqlite": []}.get(dialect, ["timestamptz"])
    return {
        "n": ["double precision", single, "decimal(12, 3)", *TEXT],
        "code": ["integer", "double precision", "decimal(5, 1)", *TEXT],
        ODD: ["char(20)", *TEXT],
        "rule": ["boolean", "smallint", *TEXT, *["bit(1)"] * (dialect in ("mysql", "postgres"))],
        "day": ["date", "datetime" if dialect == "mysql" else "timestamp", *TEXT],
        "at": [*moment, *TEXT],
        "lag": [
            "double precision",
            *{"mysql": ["time(3)"], "sqlite": []}.get(dialect, ["interval"]),
        ],
    }


@pytest.fixture(scope="module", params=ENGINES)
def engine(request):
    with cursor_on(request.param) as cursor:
        yield request.param, cursor


def drawn(seed, rows, *, is_new=False):
    """Numbers are few, so that many lie on a threshold."""
    rng = np.random.default_rng(seed)
    steps = rng.integers(12, size=(7, rows))
    names = [*NAMES, *(["B", " b ", "a\t", "ÜBER", "unseen", "NA", "#N/A", ""] if is_new else [])]
    start = datetime(2024, 3, 1, tzinfo=timezone(timedelta(hours=-5)))
    frame = pd.DataFrame(
        {
            "n": (10_000 + steps[0] * 0.01).round(2),
            "code": (steps[1] % (5 + is_new) * 4).astype(float),
            ODD: rng.choice(names, rows),
            "rule": pd.array(steps[3] > 5, "boolean"),
            "day": [start.date().replace(year=1965) + timedelta(days=int(n)) for n in steps[4]],
            "at": [start + timedelta(seconds=0.25 * int(step)) for step in steps[5]],
            "lag": pd.to_timedelta(steps[6] * 0.25 + 60, "s"),
        }
    )
    odds = (steps[[0, 3, 4, 5, 6]] > 5).sum(axis=0) + (frame.code == 8) * 2.0
    odds += frame[ODD].isin(NAMES[::2]) * 2 + rng.normal(0, 0.4, rows)
    is_blank = rng.random(frame.shape) < 0.06
    is_blank[:, 4] &= is_new  # so that some tests have no side for blanks
    frame = frame.mask(is_blank)
    odds += frame.n.isna() * 3 + frame[ODD].isna() * 3
    return frame.assign(y=np.array(["lo'w", "mid\\", "hígh"])[np.digitize(odds, [3.3, 4.6])])


CASES = [
    *({"learner": name, "positive": "hígh"} for name in LEARNERS),
    {"learner": "entropy"},
    {"learner": "stable", "balance": True},
    {"learner": "stable", "positive": "hígh", "budget": 0.3},
    {"positive": "hígh", "miss_cost": 4},
]


@pytest.fixture(
    scope="module", params=range(len(CASES)), ids=lambda at: "-".join(map(str, CASES[at].values()))
)
def fitted(request, tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("sql") / "sql.duckdb")
    options = {"max_leaves": 40, "nominal": "code", "independent": True} | CASES[request.param]
    warehouse.fit(drawn(request.param, 1200), "y", name="m", **options)
    later = drawn(100 + request.param, 300, is_new=True).drop(columns="y")
    return request.param, warehouse.model("m"), later, warehouse.predict("m", later)


def as_held(cell, name, kind, dialect):
    """As a user's loader would put it into a column of that type."""
    if pd.isna(cell):
        return "" if kind == "text" and name != "at" else None
    if name == "rule":
        return bool(cell) if kind == "boolean" else str(cell) if kind in TEXT else int(cell)
    if name == "lag":
        seconds = cell.total_seconds()
        return seconds if kind == "double precision" else f"00:01:{seconds - 60:06.3f}"
    if name == "at" and kind.startswith("timestamp("):
        return cell.astimezone(UTC).replace(tzinfo=None)
    return int(cell) if kind == "integer" else cell


def test_the_sql_equals_predict_on_columns_of_any_type(engine, fitted):
    (dialect, cursor), (seed, model, later, due) = engine, fitted
    rng, sql = np.random.default_rng(seed), model.to_sql(dialect, "later")
    assert dialect != "mysql" or sql.isascii()  # so that no client's encoding can spoil it
    for _ in range(3 if len(ENGINES) > 2 else 1):
        types = {name: str(rng.choice(own)) for name, own in ordinary_types(dialect).items()}
        held = {
            name: pd.Series(
                [as_held(cell, name, kind, dialect) for cell in later[name]], dtype=object
            )
            for name, kind in types.items()
        }
        cursor.execute("set time_zone = '+00:00'" if dialect == "mysql" else "select 1")
        fill(cursor, dialect, pd.DataFrame(held), types)
        zones = {"mysql": "set time_zone = '+09:00'", "duckdb": "set TimeZone = 'Asia/Tokyo'"}
        cursor.execute(zones.get(dialect, "select 1"))
        cursor.execute(f"select * from ({sql}) as scored limit 0")
        assert [column[0] for column in cursor.description] == ["id", *due.columns]
        ours = list(due.columns[later.shape[1] :])
        cursor.execute(f"select {', '.join(ours)} from ({sql}) as scored order by id")
        found = pd.DataFrame(list(cursor.fetchall()), columns=ours)
        assert found.alstab_rule.fillna(0).tolist() == due.alstab_rule.fillna(0).tolist(), types
        assert found.predicted.tolist() == due.predicted.tolist(), types
        for name in {"probability", "risk"} & {*ours}:
            np.testing.assert_allclose(found[name].astype(float), due[name], atol=1e-6)
        cursor.execute(f"select {model.to_sql(dialect)} from later order by id")
        assert [row[0] for row in cursor.fetchall()] == due.predicted.tolist(), types


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Models of dates, and of numbers in several spellings. Each has a column called Risk."""
    warehouse = Warehouse(tmp_path_factory.mktemp("small") / "small.duckdb")
    columns = {"number": np.arange(40) / 2, "date": pd.date_range("2024-01-01", periods=40)}
    columns |= {
        "percent": [f"{2 * n}%" for n in range(40)],
        "euros": [f"€{2 * n}" for n in range(40)],
    }
    columns["comma"] = [f"{n},5" for n in range(40)]
    for name, cells in columns.items():
        table = pd.DataFrame({"heat": cells, "Risk": 1, "y": [0] * 20 + [1] * 20})
        warehouse.fit(table, "y", name=name, independent=True)
    return warehouse


@pytest.mark.parametrize("table", [None, "later"])
@pytest.mark.parametrize(
    ("model", "column", "cell"),
    [
        ("number", "renamed", "1"),
        ("comma", "heat", "1.234"),
        ("percent", "heat", "0.85"),
        *(("number", "heat", cell) for cell in ("12,5", "about 12", "12 C", "2024-01-30")),
        *(("date", "heat", cell) for cell in ("01/02/2024", "45000", "2024-01-30 12:00+01:00")),
    ],
)
def test_a_cell_that_would_be_a_guess_is_an_error(engine, small, table, model, column, cell):
    dialect, cursor = engine
    fill(cursor, dialect, pd.DataFrame({column: [cell]}), {column: "text"})
    sql = small.model(model).to_sql(dialect, table)
    with pytest.raises(Exception, match="heat" if column == "renamed" else cell[:5]):
        cursor.execute(sql if table else f"select {sql} from later") and cursor.fetchall()


@pytest.mark.parametrize(("model", "cells"), [("percent", ["5%", "75%"]), ("euros", ["€5", "75"])])
def test_the_unit_of_fitting_is_read(engine, small, model, cells):
    dialect, cursor = engine
    fill(cursor, dialect, pd.DataFrame({"heat": cells}), {"heat": "text"})
    cursor.execute(f"select {small.model(model).to_sql(dialect)} from later order by id")
    assert [row[0] for row in cursor.fetchall()] == ["0", "1"]


def test_a_column_of_the_users_hides_none_of_ours(engine, small):
    dialect, cursor = engine
    fill(
        cursor, dialect, pd.DataFrame({"heat": [1], "Risk": [7]}), {"heat": "real", "Risk": "real"}
    )
    ours = "risk" if dialect == "postgres" else "alstab_risk"
    cursor.execute(f"select {ours} from ({small.model('number').to_sql(dialect, 'later')}) as s")
    assert cursor.fetchall()[0][0] < 0.1


def test_duckdb_keeps_the_order_of_the_rows(small):
    # Without a key, the order is all that ties an expression's values to their rows.
    table = pd.DataFrame({"heat": np.random.default_rng(0).integers(20, size=9000), "Risk": 1})
    model = small.model("number")
    due = small.predict("number", table).predicted.astype(str).tolist()
    with duckdb.connect() as duck:
        duck.register("c", table)
        for sql in (f"select {model.to_sql()} as predicted from c", model.to_sql(table="c")):
            assert "JOIN" not in duck.sql(sql).explain().upper()
            assert duck.sql(sql).df().predicted.tolist() == due


def test_duckdb_keeps_that_order_on_several_threads_and_with_nominal_columns(db):
    rng, sites = np.random.default_rng(0), list("abcdefghijkl")
    table = pd.DataFrame({"site": rng.choice(sites, 300_000), "heat": rng.normal(size=300_000)})
    table["y"] = (table.site > "f") & (table.heat > 0)
    Warehouse(db).fit(table[:2000], "y", name="m", independent=True)
    model = Warehouse(db).model("m")
    with duckdb.connect(config={"threads": 4}) as duck:
        duck.register("given", table.reset_index(names="id"))
        duck.execute("create table c as from given")
        for sql in (f"select id, {model.to_sql()} from c", model.to_sql(table="c")):
            assert "JOIN" not in str(duck.execute(f"explain {sql}").fetchall()).upper()
            assert (np.diff(duck.execute(sql).fetchnumpy()["id"]) == 1).all()


def test_the_text_grows_as_the_tree_does_and_is_duckdbs_by_default(db):
    rng, warehouse = np.random.default_rng(0), Warehouse(db)
    table = pd.DataFrame(rng.normal(size=(3000, 6)).round(2)).add_prefix("x")
    table["y"] = pd.qcut(table.sum(axis=1) + rng.normal(size=len(table)), 10, labels=False)
    sizes = []
    for leaves in (60, 120):
        warehouse.fit(table, "y", name="m", learner="cart", max_leaves=leaves, replace=True)
        model = warehouse.model("m")
        assert model.get_n_leaves() > leaves - 3
        assert model.to_sql(table="t") == model.to_sql("duckdb", "t")
        sizes.append(max(len(model.to_sql(dialect, "t")) for dialect in DIALECTS))
    assert sizes[0] < 40_000
    assert sizes[1] < 2.25 * sizes[0]
