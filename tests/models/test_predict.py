"""`predict`, the SQL and the JSON all give the same answers."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from alstab import AlstabError, load_model, region_stability
from models.machines import machines
from support import alstab


def read(path, **options):
    return pd.read_csv(path, dtype=str, keep_default_na=False, **options)


def test_the_users_cells_come_back_as_typed_in_their_dialect(warehouse):
    lines = ["serial;type;phone;heat;wear;rule", "007;L;+44 1;95,50;010;NA", "1e3;M;=1+1;1,0;7;"]
    Path("new.csv").write_text("\n".join(lines) + "\n")
    result = alstab("predict", "line", "new.csv", "-o", "out.csv")
    assert "1 cell that a spreadsheet would run" in result.err
    scored = read("out.csv", sep=";")
    assert scored.iloc[:, :6].equals(read("new.csv", sep=";").replace("=1+1", "'=1+1"))
    assert scored.predicted.tolist() == ["failed", "ok"]
    assert scored.alstab_rule[0] == "2"
    assert scored.probability[0].startswith("0,9")


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "parquet"])
def test_only_a_file_as_alstab_wrote_it_is_written_over(warehouse, ending):
    machines(20, seed=1).to_csv("new.csv", index=False)
    for _ in range(2):
        assert alstab("predict", "line", "new.csv", "-o", f"out.{ending}").status == 0
    assert len(warehouse.predict("line", f"out.{ending}")) == 20
    with Path(f"out.{ending}").open("ab") as file:
        file.write(b"a remark")
    for path in (Path(f"out.{ending}"), Path("new.csv")):
        before = path.read_bytes()
        assert "left as it is" in alstab("predict", "line", "new.csv", "-o", path).err
        assert path.read_bytes() == before


def test_a_needed_column_is_named_and_unseen_values_are_counted(warehouse):
    with pytest.raises(AlstabError, match="'heat'"):
        warehouse.predict("line", machines(5).drop(columns="heat"))
    odd = pd.DataFrame(
        {"wear": 199, "type": ["Z", "L", "L"], "heat": [5, None, 5]}, index=[7, 3, 5]
    )
    scored = warehouse.predict("line", odd)
    assert scored.rule.isna().to_dict() == {7: False, 3: True, 5: False}
    assert scored.rule[7] == warehouse.predict("line", odd.assign(type="M")).rule[7]
    assert scored.predicted[[3, 5]].tolist() == ["failed", "failed"]
    assert "'Z'" in " ".join(scored.attrs["notes"])
    assert "No one rule fits 1 row" in " ".join(scored.attrs["notes"])


def awkward(rows, seed):
    """Names and values that need quoting, long figures, truth values and dates."""
    rng = np.random.default_rng(seed)
    table = machines(rows, seed, unknown=0.04).rename(columns={"heat": 'he"at', "wear": "select"})
    table['he"at'] += rng.random(rows) / 3
    table["is new"] = rng.random(rows) < 0.5
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(60, size=rows), "D")
    is_late = table["is new"] & (table.day > "2024-02-15")
    return table.assign(state=table.state.mask(is_late, "it's late"))


@pytest.mark.parametrize("learner", ["stable", "entropy", "cart"])
def test_the_sql_and_the_json_agree_with_predict(warehouse, learner):
    first = awkward(700, 0)
    warehouse.fit(first, "state", name="m", learner=learner, independent=True)
    # A row just above each training value finds any threshold that is rounded on the way.
    above = first.assign(**{'he"at': np.nextafter(first['he"at'], np.inf)})
    table = pd.concat([first, above, awkward(700, 1)], ignore_index=True)
    scored = warehouse.predict("m", table)
    assert (0 < scored.rule.isna().mean() < 0.25) == (learner != "stable")
    with duckdb.connect() as duck, closing(sqlite3.connect(":memory:")) as lite:
        table.to_sql("t", lite)
        for database, flags in [(duck.register("t", table), []), (lite, ["--dialect", "sqlite"])]:
            sql = alstab("show", "--model", "m", "--as", "sql", *flags).out
            assert "day" in sql
            assert "is new" in sql
            found = database.execute(f"select {sql} from t").fetchall()
            np.testing.assert_array_equal([row[0] for row in found], scored.predicted)

    Path("m.json").write_text(alstab("show", "--model", "m", "--as", "json").out, "utf-16")
    model, shuffled = load_model("m.json"), table[table.columns[::-1]]
    assert model.predict(shuffled).tolist() == scored.predicted.tolist()
    assert model.rules(shuffled).tolist() == scored.rule.fillna(0).tolist()
    columns = model.classes_.searchsorted(scored.predicted)
    own = model.predict_proba(shuffled)[np.arange(len(table)), columns]
    assert own == pytest.approx(scored.probability.to_numpy())
    assert region_stability(model, warehouse.model("m"), first.dropna().drop(columns="state")) == 1


def test_a_model_of_numbered_classes_scores_against_numbers(warehouse):
    table = machines().assign(state=lambda t: (t.state == "failed").astype(int))
    warehouse.fit(table, "state", name="m")
    assert warehouse.model("m").score(table, table.state) > 0.95


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda d: d.update(format=4), "newer alstab"),
        (lambda d: d.pop("classes"), "damaged"),
        (lambda d: d["nodes"][0].update(children=[0, 1]), "do not form a tree"),
        (lambda d: d["nodes"].pop(), "do not form a tree"),
        (lambda d: d["nodes"][1].update(weights=[1]), "damaged"),
    ],
)
def test_a_damaged_file_is_refused(warehouse, damage, cause):
    document = json.loads(warehouse.model("line").to_json())
    damage(document)
    Path("m.json").write_text(json.dumps(document))
    with pytest.raises(AlstabError, match=cause):
        load_model("m.json")
