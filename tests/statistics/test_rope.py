"""The Bayesian tests of practical equivalence, against reference values and direct computation."""

import numpy as np
import pytest
from scipy import stats

from alstab import AlstabError
from keyword_queries import compare, verdicts
from made_up import add_folds, add_table

PROBABILITIES = ["p_worse", "p_equal", "p_better"]


def on_folds(connection, differences, folds):
    """Store two methods whose folds differ so. Returns a function from a rope to the verdicts."""
    cells = [
        ("d", method, n // folds + 1, n % folds + 1, 0.5 + difference * (method == "new"))
        for n, difference in enumerate(differences)
        for method in ("new", "old")
    ]
    add_folds(connection, "folds", cells, higher_is_better=True)
    return lambda rope: verdicts(connection, baseline="old", rope=rope).to_frame()


def on_datasets(connection, differences):
    """Store two methods whose scores differ so. Returns `compare` for them."""
    add_table(connection, "table", {"a": 0.5 - np.array(differences), "b": 0.5})
    return lambda a, b, **options: compare(connection, a, b, **options).to_frame()


def signed_rank(differences, rope, draws=20_000):
    """Every ordered pair, in whole numbers so that equality is exact."""
    z = np.array([0, *differences])
    weights = np.random.default_rng(0).dirichlet([0.5] + [1] * len(differences), draws)
    sums = z[:, None] + z
    below, above = (
        ((weights @ np.heaviside(side * sums - 2 * rope, 0.5)) * weights).sum(axis=1)
        for side in (-1, 1)
    )
    return np.bincount(np.argmax([below, 1 - below - above, above], axis=0), minlength=3) / draws


def test_the_correlated_t_gives_the_reference_values(connection):
    differences = [0.02, 0.01, -0.01, 0.03, 0, 0.015, 0.025, -0.005, 0.02, 0.012]
    rows = on_folds(connection, differences, 10)(rope=0.01)
    assert list(rows.columns[-4:]) == ["p_better", "p_equal", "p_worse", "rope"]
    for found in rows[PROBABILITIES].to_numpy():
        assert found == pytest.approx([0.00288000, 0.38930794, 0.60781206], abs=1e-8)


@pytest.mark.parametrize(("repetitions", "folds", "rope"), [(5, 2, 0.02), (3, 5, 0), (1, 4, 1)])
def test_the_correlated_t_against_scipy(connection, repetitions, folds, rope):
    d = np.random.default_rng(folds).normal(-0.02, 0.03, repetitions * folds)
    t = stats.t(len(d) - 1, d.mean(), np.sqrt(d.var(ddof=1) * (1 / len(d) + 1 / (folds - 1))))
    rows = on_folds(connection, d, folds)(rope=rope)
    expected = [t.cdf(-rope), t.cdf(rope) - t.cdf(-rope), t.sf(rope)]
    assert rows[PROBABILITIES].to_numpy()[-1] == pytest.approx(expected, abs=1e-10)


@pytest.mark.filterwarnings("ignore:The statistic is undefined")
def test_differences_that_do_not_vary_are_certain(connection):
    judge = on_folds(connection, [0.01] * 10, 10)
    for rope, expected in [(0.005, [0, 0, 1]), (0.01, [0, 1, 0])]:
        assert list(judge(rope=rope)[PROBABILITIES].iloc[0]) == expected


def test_the_signed_rank_gives_the_reference_values_every_time_and_both_ways(connection):
    judge = on_datasets(connection, np.array([21, 13, -9, 34, 2, 16, 27, -5, 18, 12]) / 1000)
    found = list(judge("a", "b", rope=0.0102)[PROBABILITIES].iloc[0])
    assert found == pytest.approx([0, 0.298, 0.702], abs=0.01)
    assert list(judge("b", "a", rope=0.0102)[PROBABILITIES].iloc[0]) == found[::-1]
    assert "rope" not in judge("a", "b")


@pytest.mark.parametrize(("count", "rope"), [(2, 1), (7, 0), (12, 2), (150, 2)])
def test_the_signed_rank_against_every_pair_with_sums_level_with_the_rope(connection, count, rope):
    differences = np.random.default_rng(count).integers(-3, 8, count)
    expected = signed_rank(differences, rope)
    found = on_datasets(connection, differences / 100)("a", "b", rope=rope / 100)
    assert list(found[PROBABILITIES].iloc[0]) == pytest.approx(expected, abs=0.015)


def test_the_random_weights_follow_their_distribution(connection):
    priors, firsts, lasts = connection.execute(
        "with sizes as (select 4 as n) select list(prior), list(weights[1]), list(weights[4])"
        " from _dirichlet_draws('sizes')"
    ).fetchone()
    assert stats.kstest(priors, stats.betaprime(0.5, 4).cdf).pvalue > 0.001
    assert stats.kstest(firsts, stats.beta(1, 3).cdf).pvalue > 0.001
    assert np.corrcoef([priors, firsts, lasts])[[0, 1], [1, 2]] == pytest.approx(
        [0, -1 / 3], abs=0.02
    )


@pytest.mark.parametrize("rope", [-0.1, float("nan"), "wide"])
def test_a_rope_must_be_a_size(connection, rope):
    with pytest.raises(AlstabError, match="--rope"):
        on_datasets(connection, [0.1, 0.2])("a", "b", rope=rope)
