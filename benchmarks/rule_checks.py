"""How often `evaluate` and `predict` raise a false alarm, and how often they find a planted fault.

A table's groups or days are divided at random between fitting and later. The model has a budget of
30%, or on a rare class 10%. The faults: two thirds of the cases vanish from the flagged rule that
has most; a new cause doubles the cases outside the flagged rules; the first number that the tree
tests changes its unit; the first column goes blank. A storm triples the odds under every rule, and
is no fault.
"""

import argparse
import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import median_seconds, show
from grouped_tables import GroupedTable, days, machines, public

from alstab import AlstabError, AlstabWarning, Warehouse


def new_cause(
    columns: pd.DataFrame, is_passed: pd.Series, is_case: pd.Series, rng: np.random.Generator
) -> tuple[str, pd.Series] | None:
    """A column, and new cases: as many as are missed now, under one of its values or in one tail.

    The tail holds at least a fifth of the rows. None if no test of two thirds of them has room.
    """
    wanted, is_free = (is_passed & is_case).sum(), is_passed & ~is_case
    for name in rng.permutation(columns.columns):
        column = columns[name]
        tests = [column == value for value in rng.permutation(column.dropna().unique())[:20]]
        if pd.api.types.is_numeric_dtype(column):
            signed = column * rng.choice([-1, 1])
            tests = [signed > signed[is_passed].quantile(q) for q in (0.8, 0.7, 0.6, 0.5, 0.4)]
        for is_met in tests:
            if (
                wanted <= len(room := np.flatnonzero(is_met & is_free))
                and is_met[is_passed].mean() < 2 / 3
            ):
                is_new = np.isin(np.arange(len(column)), rng.permutation(room)[:wanted])
                return name, pd.Series(is_new, column.index)
    return None


def trial(warehouse: Warehouse, table: GroupedTable, seed: int) -> dict:
    rng, target = np.random.default_rng(seed), table.frame.columns[-1]
    units = pd.factorize(table.frame[table.column])[0]
    is_later = (rng.random(units.max() + 1) < 0.5)[units]
    first, later = table.frame[~is_later], table.frame[is_later]
    shares = first[target].value_counts(normalize=True)
    how = {table.role: table.column, "positive": shares.idxmin()}
    try:
        rules = warehouse.fit(
            first, target, name="m", replace=True, budget=0.1 if shares.min() < 0.15 else 0.3, **how
        )
    except AlstabError:  # no rule fits that budget
        rules = warehouse.fit(
            first, target, name="m", replace=True, miss_cost=1 / shares.min() - 1, **how
        )
    scored = warehouse.predict("m", later, allow_drift=True)
    found = {
        "false alarm": warehouse.evaluate("m", later).attrs["is_weaker"],
        "false drift": bool(scored.attrs["drift"]),
    }
    is_case = later[target] == shares.idxmin()

    def evaluated(is_new_case: pd.Series) -> dict:
        labels = later[target].mask(is_new_case, shares.idxmin())
        return warehouse.evaluate("m", later.assign(**{target: labels})).attrs

    rate = is_case.groupby(scored.rule.fillna(0)).transform("mean")
    stormed = evaluated(rng.random(len(later)) < 2 * rate / (1 + 2 * rate))
    found["alarm in a storm"] = stormed["is_weaker"]
    columns = later.drop(columns=[target, table.column])
    is_passed = scored.predicted.astype(str) != str(shares.idxmin())
    if rules.flagged.any() and (planted := new_cause(columns, is_passed, is_case, rng)):
        now = evaluated(planted[1])["metrics"]
        found["new cause"] = now["verdict"] == "weaker"
        found["and named"] = (now["cause"] or "").startswith(f"{planted[0]} ")
    if rules.flagged.any():
        rule = rules.rule[(rules.row_count * rules.risk * rules.flagged).idxmax()]
        is_lost = (scored.rule == rule) & (rng.random(len(later)) < 2 / 3)
        changed = later.assign(**{target: later[target].mask(is_lost, shares.idxmax())})
        found["cases lost"] = warehouse.evaluate("m", changed).attrs["is_weaker"]
    tests = [
        node for node in json.loads(warehouse.model("m").to_json())["nodes"] if "children" in node
    ]
    for name in [node["attribute"] for node in tests if "threshold" in node][:1]:
        converted = later.assign(**{name: later[name] * 2.54})
        found["new unit"] = bool(warehouse.predict("m", converted, allow_drift=True).attrs["drift"])
    for name in [node["attribute"] for node in tests][:1]:
        found["gone blank"] = bool(
            warehouse.predict("m", later.assign(**{name: None})).attrs["drift"]
        )
    return found


def long_history(warehouse: Warehouse) -> None:
    frame = days(1100, 60, 1.5, 0)
    frame["day"] = pd.Timestamp(2020, 1, 1) + pd.to_timedelta(frame["day"], "D")
    warehouse.fit(frame[:6000], name="long", time="day", positive="bad", budget=0.3)
    seconds = []
    for rows in (frame[6000:6060], frame[6000:]):
        warehouse.evaluate("long", rows, every="day")
        lines = [("evaluate", "long", "day.csv"), ("query", "history", "--model", "long")]
        frame[6000:6060].to_csv(path := warehouse.path.with_name("day.csv"), index=False)
        seconds.append(
            [
                median_seconds(
                    *(path if word == "day.csv" else word for word in line), "--db", warehouse.path
                )
                for line in lines
            ]
        )
    show(
        ["1,000 evaluations against 1", "time"],
        zip(["evaluate", "query history"], np.divide(*seconds[::-1]), strict=True),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=15)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.trials)
    warnings.simplefilter("ignore", AlstabWarning)
    tables = [
        one
        for one in public()
        if one.name in ("flights", "workers", "liver", "aggression", "incomes")
    ]
    tables.append(
        GroupedTable("made-up machines", machines(300, 20, 1.5, 1, 0), "group", "machine")
    )
    tables.append(GroupedTable("made-up days", days(300, 30, 1.5, 0), "time", "day"))
    with tempfile.TemporaryDirectory() as folder:
        warehouse = Warehouse(Path(folder) / "checks.duckdb")
        found = {
            one.name: pd.DataFrame(trial(warehouse, one, seed) for seed in seeds) for one in tables
        }
        found["all"] = pd.concat(found.values())
        shares = pd.DataFrame({name: own.astype(float).mean() for name, own in found.items()}).T
        show(["table", *shares], shares.itertuples())
        long_history(Warehouse(Path(folder) / "long.duckdb"))


if __name__ == "__main__":
    main()
