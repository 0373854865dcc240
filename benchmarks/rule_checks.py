"""How often `evaluate` and `predict` raise a false alarm, and how often they find a planted fault.

A table's groups or days are dealt at random between fitting and later. The model has a budget of
30%, or on a rare class 10%. The faults: two thirds of the cases vanish from the flagged rule that
has most; the first number that the tree tests changes its unit; the first column goes blank.
"""

import argparse
import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import median_seconds, show
from tied_tables import Tied, days, machines, public

from alstab import AlstabError, AlstabWarning, Warehouse


def trial(warehouse: Warehouse, table: Tied, seed: int) -> dict:
    rng, target = np.random.default_rng(seed), table.frame.columns[-1]
    units = pd.factorize(table.frame[table.column])[0]
    is_later = (rng.random(units.max() + 1) < 0.5)[units]
    first, later = table.frame[~is_later], table.frame[is_later]
    shares, how = first[target].value_counts(normalize=True), {table.role: table.column}
    try:
        rules = warehouse.fit(
            first, target, name="m", replace=True, budget=0.1 if shares.min() < 0.15 else 0.3, **how
        )
    except AlstabError:  # no rule fits that budget
        rules = warehouse.fit(
            first, target, name="m", replace=True, miss_cost=1 / shares.min() - 1, **how
        )
    scored = warehouse.predict("m", later)
    found = {
        "false alarm": warehouse.evaluate("m", later).attrs["is_weaker"],
        "false drift": bool(scored.attrs["drift"]),
    }
    if rules.flagged.any():
        rule = rules.rule[(rules.row_count * rules.risk * rules.flagged).idxmax()]
        is_lost = (scored.rule == rule) & (rng.random(len(later)) < 2 / 3)
        changed = later.assign(**{target: later[target].mask(is_lost, shares.idxmax())})
        found["cases lost"] = warehouse.evaluate("m", changed).attrs["is_weaker"]
    tests = [
        node for node in json.loads(warehouse.model("m").to_json())["nodes"] if "children" in node
    ]
    for name in [node["attribute"] for node in tests if "threshold" in node][:1]:
        found["new unit"] = bool(
            warehouse.predict("m", later.assign(**{name: later[name] * 2.54})).attrs["drift"]
        )
    for name in [node["attribute"] for node in tests][:1]:
        found["gone blank"] = bool(
            warehouse.predict("m", later.assign(**{name: None})).attrs["drift"]
        )
    return found


def long_history(warehouse: Warehouse) -> None:
    frame = days(1100, 60, 1.5, 0)
    frame["day"] = pd.Timestamp(2020, 1, 1) + pd.to_timedelta(frame["day"], "D")
    warehouse.fit(frame[:6000], name="long", time="day", budget=0.3)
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
    seeds = range(parser.parse_args().trials)
    warnings.simplefilter("ignore", AlstabWarning)
    tables = [
        one
        for one in public()
        if one.name in ("flights", "workers", "liver", "aggression", "incomes")
    ]
    tables.append(Tied("made-up machines", machines(300, 20, 1.5, 1, 0), "group", "machine"))
    tables.append(Tied("made-up days", days(300, 30, 1.5, 0), "time", "day"))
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
