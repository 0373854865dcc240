"""Small real warehouses, and a way to compare two whose ids differ."""

import hashlib
import lzma
import warnings
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from alstab import AlstabWarning, Warehouse
from alstab.data.builtin import load_builtin

_TREE = "study, dataset, sampler, criterion, run, iteration"
_LEAF = f"(select {_TREE}, r.* from regions as r join trees using (tree_id))"
_CONTENTS = {
    "datasets": "select * exclude (source, added_at) from datasets",
    "studies": "select * exclude (package_version, created_at) from studies",
    "series": "select * exclude (series_id) from series",
    "trees": "select * exclude (tree_id) from trees",
    "regions": f"select * exclude (tree_id, region_id) from {_LEAF}",
    "predictions": f"""
        select {_TREE}, example, leaf, predicted, actual
        from predictions
        join trees using (tree_id)
        left join (select tree_id, region_id, leaf from regions) using (tree_id, region_id)
        """,
    "failures": "select * exclude (failed_at) from failures",
    "trial_folds": """
        select study, f.* exclude (series_id) from stored_trial_folds as f
        join series using (series_id)
        """,
    **{
        view: f"from {view}"
        for view in (
            "attributes",
            "curves",
            "example_values",
            "examples",
            "fold_errors",
            "fold_predictions",
            "scores",
            "selections",
            "splits",
            "study_progress",
        )
    },
}


def contents(path):
    """Return the row count and a digest of each kind of result, leaving out ids and times."""
    with duckdb.connect(path, read_only=True) as connection:
        return {
            name: connection.execute(
                f"select count(*), sum(hash(t)) from ({query}) as t"
            ).fetchone()
            for name, query in _CONTENTS.items()
        }


def thawed(revision, path):
    """Unpack the frozen warehouse of a format revision to `path`, and return the path."""
    frozen = Path(__file__).parent / "formats" / revision / "warehouse.xz"
    path.write_bytes(lzma.decompress(frozen.read_bytes()))
    return path


def file_digest(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def change(path, sql):
    """Run SQL on a warehouse through a plain DuckDB connection."""
    with duckdb.connect(path) as connection:
        connection.execute(sql)


def gappy_iris():
    """Return iris with missing values, and a nominal column whose values some branches lack."""
    iris = load_builtin("iris")
    frame = pd.DataFrame(iris.cells, columns=["a", "b", "c", "d"])
    frame = frame.mask(np.arange(frame.size).reshape(frame.shape) % 13 == 0)
    frame["site"] = np.resize(["north", "south", "east"], len(frame))
    return frame.assign(species=np.array(iris.classes)[iris.labels])


def partly_labelled(step):
    """Return `gappy_iris` with a label on only every `step`-th row."""
    frame = gappy_iris()
    return frame.assign(species=frame["species"].where(frame.index % step == 0))


def imported_scores():
    scores = {"dataset": ["a", "b", "c"], "ours": [0.9, 0.8, 0.7], "theirs": [0.8, 0.85, 0.6]}
    return pd.DataFrame(scores)


def fill_with_every_kind(path):
    """Store a small study of each kind that format 0001 had, and return the path."""
    warehouse = Warehouse(path)
    with warnings.catch_warnings(action="ignore", category=AlstabWarning):
        run = partial(warehouse.run, jobs=1)
        warehouse.add("iris", "tic-tac-toe")
        warehouse.add(gappy_iris(), name="gappy", target="species")
        run(
            datasets=["iris", "tic-tac-toe"],
            samplers=["random", "qbag"],
            runs=2,
            batch_share=0.15,
            max_batch=150,
        )
        run("resample", datasets="gappy", perturbations=["bootstrap", "halves"], runs=3)
        run("ensembles", datasets="iris", ensembles=["bagging", "boosting-50"], trees=3)
        run("null", trials=3, rows=40, advantages=[0.3])
        warehouse.import_scores(imported_scores(), "imported", higher_is_better=True)
        for step, sampler in [(7, "qbag"), (3, "uncert")]:
            warehouse.suggest(partly_labelled(step), "species", name="field", sampler=sampler)
        X, y = gappy_iris()[list("abcd")], gappy_iris()["species"]
        for method, depths in [("shallow", [1, 2]), ("deep", [3, 4, 5])]:
            fitted = [DecisionTreeClassifier(max_depth=d, random_state=0) for d in depths]
            fitted = [tree.fit(X[::2], y[::2]) for tree in fitted]
            warehouse.import_trees(fitted, X[1::2], y[1::2], dataset="held-out", method=method)
    return path


def fill_with_the_later_kinds(path):
    """Store what format 0002 added: learners, splits, classifiers, typed labels and a model."""
    warehouse, table = Warehouse(path), gappy_iris()
    with warnings.catch_warnings(action="ignore", category=AlstabWarning):
        learners = ["cart", "stable", {"shallow": DecisionTreeClassifier(max_depth=2)}]
        warehouse.run(
            "resample",
            study="learners",
            datasets="tic-tac-toe",
            learners=learners,
            runs=2,
            splits=2,
            max_leaves=6,
            statistics="recall",
            measures="balanced-region",
        )
        warehouse.run("cv", datasets="iris", classifiers=["logistic", "stable"])
        batch = warehouse.suggest(partly_labelled(7), "species", name="typed")
        batch["species"] = table["species"]
        warehouse.suggest(partly_labelled(7), "species", name="typed", labels=batch)
        warehouse.fit(table[::2], "species", name="flowers", learner="cart")
        warehouse.evaluate("flowers", table[1::2])
        warehouse.update("flowers", table[1::2])
    return path


def fill_with_groups_and_risks(path):
    """Store what format 0003 added: groups, times, a risk model and named methods."""
    warehouse, table = Warehouse(path), gappy_iris()
    table["plot"], table["day"] = (
        table.index % 25,
        pd.Timestamp(2024, 1, 1) + pd.to_timedelta(table.index * 7 % 90, "D"),
    )
    with warnings.catch_warnings(action="ignore", category=AlstabWarning):
        how = {"positive": "virginica", "group": "plot", "time": "day", "budget": 0.45}
        warehouse.fit(table[::2], "species", name="risky", **how)
        warehouse.evaluate("risky", table[1::2], every="month")
        warehouse.add(table, target="species", name="plots", positive="virginica", group="plot")
        warehouse.run("resample", study="risks", datasets="plots", learners="risk", runs=2)
        few = {"samplers": "q3=qbag(committee=3)", "classifiers": "logistic", "runs": 2}
        warehouse.run(study="named", datasets="plots", min_batch=30, **few)
    return path
