"""The null study: its learners are equal by design, and its rates are a recount by scipy."""

import shutil

import numpy as np
import pytest
from scipy import stats

from alstab import Warehouse

TRIALS, ROWS = 80, 100


@pytest.fixture(scope="module")
def studied(tmp_path_factory, _empty_file):
    warehouse = Warehouse(shutil.copy(_empty_file, tmp_path_factory.mktemp("null") / "null.duckdb"))
    warehouse.run("null", trials=TRIALS - 10, rows=ROWS, advantages=[1.0], jobs=1)
    assert warehouse.run("null", trials=TRIALS, jobs=1).units == 10
    return warehouse


@pytest.fixture(scope="module")
def folds(studied):
    return studied.sql("from stored_trial_folds order by advantage, run, scheme, repetition, fold")


def differences(folds, advantage, scheme):
    """(trials, folds): B's error less A's."""
    rows = folds[(folds.advantage == advantage) & (folds.scheme == scheme)]
    return ((rows.errors_b - rows.errors_a) / rows.tested).to_numpy().reshape(TRIALS, 10)


def test_every_trial_cross_validates_a_fresh_sample(folds):
    tested = folds.groupby(["advantage", "run", "scheme", "repetition"]).tested.sum()
    assert tested.tolist() == [ROWS] * (2 * TRIALS * 6)
    assert folds.groupby("run").errors_b.agg(tuple).nunique() == TRIALS


def test_the_learners_differ_by_chance_alone_until_one_has_an_advantage(folds):
    level, ahead = (differences(folds, advantage, "10-fold").mean(axis=1) for advantage in (0, 1))
    assert level.std() > 0.02
    assert stats.ttest_1samp(level, 0).pvalue > 0.01
    assert (ahead > 0).all()
    # Five unit normals with means of +-0.45 have a Bayes error of 0.157.
    assert 0.157 < folds.errors_b.sum() / folds.tested.sum() < 0.4


@pytest.mark.parametrize("alpha", [0.05, 0.3])
@pytest.mark.parametrize("advantage", [0, 1])
def test_rejection_rates_and_their_intervals(studied, folds, advantage, alpha):
    ten, pairs = (differences(folds, advantage, scheme) for scheme in ("10-fold", "5x2"))
    variances = pairs.reshape(TRIALS, 5, 2).var(axis=2, ddof=1)
    t = stats.ttest_1samp(ten, 0, axis=1).statistic
    p_values = {
        "10-fold-t": 2 * stats.t.sf(abs(t), 9),
        "nadeau-bengio": 2 * stats.t.sf(abs(t) / np.sqrt(1 + 10 / 9), 9),
        "5x2cv-t": 2 * stats.t.sf(abs(pairs[:, 0]) / np.sqrt(variances.mean(axis=1)), 5),
        "5x2cv-f": stats.f.sf((pairs**2).sum(axis=1) / (2 * variances.sum(axis=1)), 10, 5),
    }
    rates = studied.rejections(alpha=alpha).set_index(["advantage", "test"]).loc[advantage]
    assert set(rates.index) == p_values.keys()
    for test, row in rates.iterrows():
        counted = stats.binomtest(int((p_values[test] <= alpha).sum()), TRIALS)
        expected = (counted.statistic, *counted.proportion_ci(method="wilson"))
        assert (row.rate, row.rate_low, row.rate_high) == pytest.approx(expected, abs=1e-9)
