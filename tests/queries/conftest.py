import shutil

import numpy as np
import pytest

from alstab.storage.store import Store
from made_up import SAMPLERS, add_active, add_ensembles, add_error_curve, add_trials
from warehouses import thawed

ENSEMBLES = ["bagging", "boosting-50", "random-forest-lg"]


@pytest.fixture(scope="session")
def filled(tmp_path_factory, _empty_file):
    """A warehouse, not to be changed, with a study of each kind. Later methods score higher."""
    path = shutil.copy(_empty_file, tmp_path_factory.mktemp("filled") / "filled.duckdb")
    random = np.random.default_rng(0)

    def score(dataset, criterion, method, statistic, measure, epsilon):
        level = 1 + SAMPLERS.index(method) + random.random() / 2 + (criterion == "dkm") / 2
        return level * (4 if statistic == "size" else 0.1)

    def errors(dataset, method, scheme):
        step = ENSEMBLES.index(method) * (40 if scheme == "10-fold" else -40)
        return 200 + step + random.permutation([-9, -7, -5, -3, -1, 1, 3, 5, 7, 9])

    with Store(path).write() as connection:
        for (dataset, _, method), series_id in add_active(connection, score).items():
            curves = {"random": [0.5, 0.4, 0.35, 0.1 + 0.2], "qbag": [0.5, 0.3, 0.4, 0.2]}
            if dataset == "car":
                add_error_curve(connection, series_id, curves.get(method, [0.5] * 4))
        add_ensembles(connection, errors, ["car", "letter"], ENSEMBLES, "ensembles-100", 100)
        add_ensembles(connection, errors, ["car", "sonar", "vote"], ENSEMBLES)
        add_trials(
            connection, {(0, s): random.integers(30, size=(20, 10, 2)) for s in ("10-fold", "5x2")}
        )
    return path


@pytest.fixture(scope="session")
def full(tmp_path_factory):
    """A warehouse, not to be changed, with real trees, models and studies of every kind."""
    return thawed("0003", tmp_path_factory.mktemp("full") / "full.duckdb")


@pytest.fixture
def changeable(filled, tmp_path):
    return shutil.copy(filled, tmp_path / "copy.duckdb")
