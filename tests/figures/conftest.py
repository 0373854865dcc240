import shutil
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from alstab import AlstabWarning, Warehouse
from alstab.storage.store import Store
from looking import AWKWARD
from made_up import add_ensembles, add_table, add_trials

SCRIPT, BOLD, MATH, JAPANESE = AWKWARD


def awkward_table(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            SCRIPT: random.normal(size=150).round(1),
            MATH: random.normal(size=150).round(1),
            JAPANESE: random.choice([BOLD, "plain"], 150),
        }
    )
    is_first = (table[SCRIPT] > 0) & (table[JAPANESE] == BOLD) | (table[MATH] > 0.8)
    return table.assign(y=np.where(is_first ^ (random.random(150) < 0.05), MATH, BOLD))


@pytest.fixture(scope="session")
def studied(tmp_path_factory, _empty_file):
    """A warehouse, not to be changed, with a small study of every kind and awkward names."""
    path = shutil.copy(_empty_file, tmp_path_factory.mktemp("studied") / "studied.duckdb")
    warehouse, table, random = Warehouse(path), awkward_table(0), np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore", category=AlstabWarning):
        warehouse.add(table, name=MATH, target="y")
        warehouse.add(awkward_table(1), name="plain", target="y")
        warehouse.run(samplers=["random", "uncert"], runs=3, min_batch=20, jobs=1)
        warehouse.run("resample", datasets="plain", criteria="entropy", runs=5, jobs=1)
        for labelled in (40, 80):
            labels = table["y"].where(table.index < labelled)
            warehouse.suggest(table.assign(y=labels), "y", name="pool")
        numbers = table[[SCRIPT, MATH]]
        fitted = [DecisionTreeClassifier(max_depth=n).fit(numbers, table["y"]) for n in (1, 2)]
        warehouse.import_trees(fitted, numbers, dataset="numbers")

    def errors(dataset, method, scheme):
        step = {"bagging": 0, "boosting-50": -60 if dataset == "car" else 60}.get(method, 0)
        return 200 + step + random.permutation(10)

    with Store(path).write() as connection:
        add_ensembles(connection, errors, ["car", "vote"], ["bagging", "boosting-50", "_mine"])
        add_table(connection, SCRIPT, {name: [n] * 12 for n, name in enumerate(AWKWARD)})
        trials = {
            (advantage, scheme): random.integers(30, size=(20, 10, 2)) + np.array([0, gap])
            for advantage, gap in ((0, 0), (0.2, 15))
            for scheme in ("10-fold", "5x2")
        }
        add_trials(connection, trials)
    return warehouse


@pytest.fixture(scope="session")
def report(studied, tmp_path_factory):
    """The path of the report on all those studies."""
    return studied.report(tmp_path_factory.mktemp("report") / "report.html")
