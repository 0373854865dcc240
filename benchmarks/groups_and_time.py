"""Do a model's figures come true on new groups and later rows, with --group or --time and without?

A public table has a third of its groups held back, in turn, or its last quarter. A made-up one has
a known truth, against which each rule's 95% CI is checked too.
"""

import argparse
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from common import alstab, show
from grouped_tables import GroupedTable, machines, made_up, public

from alstab import AlstabWarning, Warehouse


def held_back(table: GroupedTable) -> Iterator[tuple[GroupedTable, pd.DataFrame]]:
    places = pd.factorize(table.frame[table.column], sort=True)[0]
    marks = [places > np.quantile(places, 0.75)]
    if table.role == "group":
        thirds = np.random.default_rng(0).permutation(places.max() + 1)[places] % 3
        marks = [thirds == third for third in range(3)]
    for is_held in marks:
        yield table._replace(frame=table.frame[~is_held]), table.frame[is_held]


def trial(warehouse: Warehouse, table: GroupedTable, later: pd.DataFrame, is_flagged: bool) -> dict:
    """Without the flag the column is dropped, and the rows are called independent."""
    how = {table.role: table.column} if is_flagged else {"drop": table.column, "independent": True}
    rules = warehouse.fit(table.frame, table.frame.columns[-1], name="m", replace=True, **how)
    scored = warehouse.predict("m", later, allow_drift=True)
    is_right = scored["predicted"].astype(str) == later.iloc[:, -1]
    true = rules["rule"].map(is_right.groupby(scored["rule"]).mean()).astype(float)
    is_covered = true.between(rules["accuracy_low"], rules["accuracy_high"])
    return {
        "table": table.name,
        "flag": is_flagged,
        "claimed": rules.attrs["metrics"]["error"],
        "true": 1 - is_right.mean(),
        "rules": len(rules),
        "ranges": (true.notna() & rules["accuracy"].notna()).sum(),
        "covered": is_covered.sum(),
    }


def summary(trials: list[dict]) -> pd.DataFrame:
    means = pd.DataFrame(trials).groupby(["table", "flag"], sort=False).mean()
    means["gap"] = (means["claimed"] - means["true"]).abs()
    means["covers"] = means.pop("covered") / means.pop("ranges")
    return means.unstack("flag").swaplevel(axis=1)


def cost(folder: Path) -> None:
    frame = machines(20_000, 10, 1.5, 2, 0)
    frame.assign(day=np.arange(len(frame)) % 365).to_csv(path := folder / "large.csv", index=False)
    flags = [
        ("--drop", "--drop"),
        ("--group", "--drop"),
        ("--drop", "--time"),
        ("--group", "--time"),
    ]
    fit = "fit", path, "--target", "target", "--replace", "--db", folder / "large.duckdb"
    fit += ("--independent",)
    times = [alstab(*fit, one, "machine", other, "day").cpu_seconds for one, other in flags]
    show(
        ["machine", "day", "CPU, as a ratio"],
        [[*a, b / times[0]] for a, b in zip(flags, times, strict=True)],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8)
    seeds = range(parser.parse_args().seeds)
    warnings.simplefilter("ignore", AlstabWarning)
    with tempfile.TemporaryDirectory() as folder:
        warehouse = Warehouse(Path(folder) / "models.duckdb")
        real = [pair for table in public() for pair in held_back(table)]
        for pairs in (real, [pair for seed in seeds for pair in made_up(seed)]):
            table = summary(
                [trial(warehouse, *pair, flag) for pair in pairs for flag in (True, False)]
            )
            table.loc["mean"] = table.mean()
            for is_flagged in (True, False):
                part = table[is_flagged].drop(columns="covers" if pairs is real else [])
                show(["with the flag" if is_flagged else "without", *part], part.itertuples())
        cost(Path(folder))


if __name__ == "__main__":
    main()
