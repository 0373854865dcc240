"""One small warehouse of real studies, and each of its trees grown again by brute force."""

import warnings

import numpy as np
import pandas as pd
import pytest
from stability.brute_force import Tree

from alstab import AlstabWarning, Warehouse


def noisy_table(rows, class_count, seed):
    """Numbers are tenths from 0 to 10, so thresholds often lie exactly epsilon apart."""
    rng = np.random.default_rng(seed)
    x, z = rng.integers(101, size=(2, rows)) / 10
    x[:2] = z[:2] = 0, 10
    colour, site = rng.integers(3, size=(2, rows))
    codes = np.digitize(x, [2.5, 5, 8]) + (z > 6) + 2 * ((colour == 1) & (x > 5))
    codes = np.where(rng.random(rows) < 0.12, rng.integers(class_count, size=rows), codes)
    return pd.DataFrame(
        {
            "gappy": np.where(rng.random(rows) < 0.3, np.nan, rng.integers(50, size=rows)),
            "x": x,
            "colour": pd.Categorical.from_codes(colour, ["red", "green", "blue", "unused"]),
            "z": z,
            "site": pd.Categorical.from_codes(site, ["north", "south", "west"]),
            "y": pd.Categorical.from_codes(codes % class_count, list("edcba")[:class_count]),
        }
    )


def with_holes(table, columns, share):
    rng = np.random.default_rng(0)
    for column in columns:
        table.loc[(rng.random(len(table)) < share) & (table.index > 1), column] = np.nan
    return table


TABLES = {
    "two": with_holes(noisy_table(160, 2, seed=1), ["z"], 0.04),
    "five": noisy_table(290, 5, seed=2).drop(columns="gappy"),
    "rare": noisy_table(100, 4, seed=3),
    "holes": with_holes(noisy_table(200, 3, seed=4), ["x", "colour", "z"], 0.07),
    "faint": noisy_table(90, 2, seed=6)[["z", "site", "y"]].assign(w=np.arange(90) % 7),
    "few holes": with_holes(noisy_table(130, 2, seed=5).drop(columns="gappy"), ["site"], 0.1),
}
# The active study drops this row, so it must not stretch the range that epsilon refers to.
TABLES["two"].loc[5, ["x", "z"]] = 1000, np.nan
POSITIVE = {"rare": "b"}

PERTURBATIONS = ["bootstrap", "subsample", "halves", "one-row"]
STUDIES = {
    "two classes": {
        "datasets": "two",
        "samplers": ["random", "qbag"],
        "runs": 4,
        "min_batch": 15,
        "max_unknown": 0.1,
    },
    "five classes": {"datasets": "five", "samplers": "qboost", "runs": 3, "min_batch": 30},
    "one against the rest": {"datasets": "rare", "samplers": "uncert", "runs": 2},
    "one run": {
        "datasets": "two",
        "samplers": "bootlv",
        "runs": 1,
        "min_batch": 30,
        "seed": 1,
        "max_unknown": 0.1,
    },
    "unknown values": {"datasets": "holes", "perturbations": PERTURBATIONS, "runs": 4},
    "few unknown values": {"datasets": "few holes", "runs": 6},
    "small regions": {"datasets": "five", "runs": 8, "prune": False},
    "one-class trees": {"datasets": "faint", "perturbations": PERTURBATIONS[1:3], "runs": 6},
    "by site": {"datasets": "holes", "by": "site"},
    "apart": {"datasets": "five", "samplers": "qbag", "min_batch": 40, "disjoint": True, "runs": 5},
    "apart, with blanks": {"datasets": "few holes", "disjoint": True, "runs": 6},
}


@pytest.fixture(scope="session")
def studied(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("stability") / "studied.duckdb")
    with warnings.catch_warnings(action="ignore", category=AlstabWarning):
        for name, table in TABLES.items():
            warehouse.add(table, name=name, target="y", positive=POSITIVE.get(name, ()))
        for study, options in STUDIES.items():
            kind = "active" if "samplers" in options else "resample"
            warehouse.run(kind, study=study, jobs=1, **options)
    return warehouse


def rare_class(dataset):
    return POSITIVE.get(dataset) or TABLES[dataset]["y"].value_counts(sort=False)[::-1].idxmin()


def study_data(options):
    table = TABLES[options["datasets"]].drop(columns=options.get("by", []))
    if "max_unknown" in options:
        table = table.loc[:, table.isna().mean() <= 0.1].dropna()
    y = table["y"]
    if positive := POSITIVE.get(options["datasets"]):
        y = y.eq(positive).astype("category").cat.rename_categories(["other", positive])
    return table.drop(columns="y"), y


@pytest.fixture(scope="session")
def regrown(studied):
    """{(study, method, criterion): [each run's trees]}. A tree has its `tree_id` and `examples`."""
    splits, selections = studied.sql("from splits"), studied.sql("from selections")
    keys = ["study", "sampler", "criterion", "run"]
    picks = dict(iter(selections.groupby(keys)))
    series = {}
    for key, stored in studied.sql("from trees order by iteration").groupby(keys):
        study, method, criterion, _ = key
        X, y = study_data(STUDIES[study])
        split = splits[splits.study == study]
        assert sorted(split.example) == list(X.index)
        evaluation = sorted(split.example[split.part == "evaluation"])
        run, picked = [], picks[key]
        for tree_id, iteration in zip(stored.tree_id, stored.iteration, strict=True):
            first = iteration if method == "halves" else 1
            training = picked.example[picked.iteration.between(first, iteration)]
            prune = STUDIES[study].get("prune", True)
            run.append(Tree(X, y, training, evaluation, criterion=criterion, prune=prune))
            run[-1].tree_id, run[-1].examples = tree_id, evaluation
            run[-1].is_paired = "disjoint" in STUDIES[study]
            run[-1].rare = rare_class(STUDIES[study]["datasets"])
        series.setdefault(key[:3], []).append(run)
    return series


@pytest.fixture(scope="session")
def trees(regrown):
    return {tree.tree_id: tree for runs in regrown.values() for run in runs for tree in run}
