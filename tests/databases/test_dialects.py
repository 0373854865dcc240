"""The exported SQL equals `predict` on every row. `make test-databases` adds the two servers."""

import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

import duckdb
import numpy as np
import pandas as pd
import pytest
from databases import servers
from sqlglot import exp

from alstab import AlstabError, Warehouse
from alstab.registry import DIALECTS, LEARNERS

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")
ENGINES = DIALECTS if os.environ.get("ALSTAB_TEST_SERVERS") else ("duckdb", "sqlite")
NAMES = ["a", "A", "O'X", 'say "x"', "back\\slash", "50%", "é", "e", "Über", ":x", "b"]
ODD = 'it\'s "odd" 5%'
TYPES = {
    "n": "double precision",
    "code": "double precision",
    ODD: "varchar(40)",
    "is new": "boolean",
    "day": "date",
    "at": {"duckdb": "timestamptz", "postgres": "timestamptz", "mysql": "timestamp null"},
    "lag": {"duckdb": "interval", "postgres": "interval", "mysql": "time", "sqlite": "real"},
}


@pytest.fixture(scope="module", params=ENGINES)
def engine(request):
    opened = {"duckdb": duckdb.connect, "sqlite": lambda: closing(sqlite3.connect(":memory:"))}
    with (opened.get(request.param) or getattr(servers, request.param))() as connection:
        yield request.param, connection if request.param == "duckdb" else connection.cursor()


def drawn(seed, rows, *, is_new=False):
    """Numbers are few, so that many lie on a threshold."""
    rng = np.random.default_rng(seed)
    steps = rng.integers(12, size=(7, rows))
    names = [*NAMES, *(["B", " b ", "a ", "ÜBER", "unseen", "NA", ""] if is_new else [])]
    start = datetime(2024, 3, 1, tzinfo=timezone(timedelta(hours=-5)))
    frame = pd.DataFrame(
        {
            "n": steps[0] * 0.1,
            "code": (steps[1] % (5 + is_new) * 4).astype(float),
            ODD: rng.choice(names, rows),
            "is new": steps[3] > 5,
            "day": [start.date() + timedelta(days=int(step)) for step in steps[4]],
            "at": [start + timedelta(hours=3 * int(step)) for step in steps[5]],
            "lag": pd.to_timedelta(steps[6] * 90, "s"),
        }
    )
    odds = (steps[[0, 3, 4, 5, 6]] > 5).sum(axis=0) + (frame.code == 8) * 2.0
    odds += frame[ODD].isin(NAMES[::2]) * 2 + rng.normal(0, 0.4, rows)
    frame["is new"] = frame["is new"].astype("boolean")
    frame = frame.mask(rng.random(frame.shape) < 0.06)
    odds += frame.n.isna() * 3 + frame[ODD].isna() * 3
    return frame.assign(y=np.array(["lo'w", "mid\\", "high"])[np.digitize(odds, [3.3, 4.6])])


CASES = [
    *({"learner": name, "positive": "high"} for name in LEARNERS),
    {"learner": "entropy"},
    {"learner": "stable", "balance": True},
    {"learner": "stable", "positive": "high", "budget": 0.3},
    {"positive": "high", "miss_cost": 4, "max_leaves": 40},
]


@pytest.fixture(
    scope="module", params=range(len(CASES)), ids=lambda at: "-".join(map(str, CASES[at].values()))
)
def fitted(request, tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("sql") / "sql.duckdb")
    options = {"max_leaves": 40} | CASES[request.param]
    warehouse.fit(
        drawn(request.param, 1200), "y", name="m", nominal="code", independent=True, **options
    )
    later = drawn(100 + request.param, 400, is_new=True).drop(columns="y")
    return warehouse, later, warehouse.predict("m", later)


def filled(engine, frame):
    dialect, cursor = engine

    def constant(cell):
        if pd.isna(cell):
            return "null"
        if isinstance(cell, timedelta):
            return str(cell.total_seconds()) if dialect == "sqlite" else f"'{str(cell)[-8:]}'"
        if isinstance(cell, datetime) and dialect == "mysql":
            cell = cell.astimezone(UTC).replace(tzinfo=None)
        if isinstance(cell, float):
            return f"{cell!r}e0"
        return (
            str(cell)
            if isinstance(cell, bool | np.bool_)
            else exp.Literal.string(str(cell)).sql(dialect)
        )

    kinds = [
        kind if isinstance(kind, str) else kind.get(dialect, "text") for kind in TYPES.values()
    ]
    names = [exp.to_identifier(name, quoted=True).sql(dialect) for name in TYPES]
    rows = (
        f"({at}, {', '.join(map(constant, row))})" for at, *row in frame.astype(object).itertuples()
    )
    if dialect == "mysql":
        cursor.execute("set time_zone = '+00:00'")
    cursor.execute("drop table if exists later")
    cursor.execute(
        "create table later (id integer, "
        f"{', '.join(map(' '.join, zip(names, kinds, strict=True)))})"
    )
    cursor.execute(f"insert into later values {', '.join(rows)}")
    zones = {"mysql": "set time_zone = '+09:00'", "duckdb": "set TimeZone = 'Asia/Tokyo'"}
    cursor.execute(zones.get(dialect, "select 1"))
    return cursor


def test_the_statement_equals_predict_on_every_row(engine, fitted):
    warehouse, later, due = fitted
    cursor, ours = filled(engine, later), list(due.columns[later.shape[1] :])
    sql = warehouse.show("m", as_="sql", dialect=engine[0], table="later").attrs["text"]
    assert sql == warehouse.model("m").to_sql(dialect=engine[0], table="later")
    cursor.execute(f"select * from ({sql}) as scored limit 0")
    assert [column[0] for column in cursor.description] == ["id", *due.columns]
    cursor.execute(
        f"select {', '.join(f'scored.{name}' for name in ours)} from ({sql}) as scored order by id"
    )
    found = pd.DataFrame(list(cursor.fetchall()), columns=ours)
    assert found.predicted.tolist() == due.predicted.tolist()
    assert found.rule.fillna(0).tolist() == due.rule.fillna(0).tolist()
    for name in {"probability", "risk"} & {*ours}:
        np.testing.assert_allclose(found[name].astype(float), due[name], atol=1e-6)
    cursor.execute(f"select {warehouse.model('m').to_sql(engine[0])} from later order by id")
    assert [row[0] for row in cursor.fetchall()] == due.predicted.tolist()


@pytest.mark.parametrize("table", [None, "later"])
def test_a_renamed_column_is_an_error(engine, db, table):
    warehouse = Warehouse(db)
    warehouse.fit(pd.DataFrame({"gone": range(40), "y": [0] * 20 + [1] * 20}), "y", name="m")
    cursor, sql = (
        filled(engine, drawn(0, 5).drop(columns="y")),
        warehouse.model("m").to_sql(engine[0], table),
    )
    with pytest.raises(Exception, match="gone"):
        cursor.execute(sql if table else f"select {sql} from later")
    with pytest.raises(AlstabError, match="--dialect"):
        warehouse.model("m").to_sql(table="later")
