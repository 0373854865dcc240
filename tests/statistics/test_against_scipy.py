"""The views on seeded random tables with ties. Scores are whole, so scipy sees the same ties."""

import itertools

import numpy as np
import pytest
from scipy import stats

from alstab.storage.sql import select
from keyword_queries import ranks, rejections, verdicts
from made_up import add_folds, add_table, add_trials

SHAPES = [(4, 3, 4), (9, 2, 5), (12, 5, 6), (30, 4, 10**9), (50, 3, 10**9), (120, 6, 30)]


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-11)


@pytest.fixture
def tables(connection):
    """Losses by study. Every other study is stored as fractions, of which more is better."""
    random = np.random.default_rng(1)
    made = {}
    for index, (n, k, levels) in enumerate(SHAPES):
        losses = made[f"s{index}"] = random.integers(levels, size=(n, k)) + np.arange(k)
        is_higher_better = index % 2 == 1
        add_table(
            connection, f"s{index}", 0.9 - losses / 1e3 if index % 2 else losses, is_higher_better
        )
    return made


def mean_ranks(losses):
    return stats.rankdata(losses, axis=1).mean(axis=0)


def holm(p_values):
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(
        np.array(p_values)[order] * np.arange(len(order), 0, -1)
    )
    return np.minimum(adjusted, 1)


def test_ranks_friedman_and_nemenyi(connection, tables):
    found = select(connection, "from ranks").records
    assert len(found) == sum(k for _, k, _ in SHAPES)
    for row in found:
        assert row["average_rank"] == close(mean_ranks(tables[row["study"]])[int(row["method"])])

    for row in select(connection, "from friedman where method_count > 2").records:
        losses = tables[row["study"]]
        n, k = losses.shape
        # scipy corrects for ties and Demsar does not, so the correction is taken back.
        ties = sum(t**3 - t for scores in losses for t in np.unique(scores, return_counts=True)[1])
        chi2 = stats.friedmanchisquare(*losses.T).statistic * (1 - ties / (n * (k**3 - k)))
        f = (n - 1) * chi2 / (n * (k - 1) - chi2)
        assert (row["datasets"], row["chi2"], row["f"]) == (n, close(chi2), close(f))
        assert row["p_value"] == close(stats.f.sf(f, k - 1, (k - 1) * (n - 1)))
        assert row["chi2_p_value"] == close(stats.chi2.sf(chi2, k - 1))

    pairs = select(connection, "from nemenyi").records
    assert len(pairs) == sum(k * (k - 1) // 2 for _, k, _ in SHAPES)
    for row in pairs:
        n, k = tables[row["study"]].shape
        a, b = mean_ranks(tables[row["study"]])[[int(row["method_a"]), int(row["method_b"])]]
        q = abs(a - b) / np.sqrt(k * (k + 1) / 12 / n)
        assert row["rank_difference"] == close(b - a)
        assert row["p_value"] == close(stats.studentized_range.sf(q, k, np.inf))


def test_wilcoxon(connection, tables):
    pairs = select(connection, "from wilcoxon").records
    assert len(pairs) == sum(k * (k - 1) // 2 for _, k, _ in SHAPES)
    for row in pairs:
        losses = tables[row["study"]]
        lead = losses[:, int(row["method_b"])] - losses[:, int(row["method_a"])]
        counts = [(lead > 0).sum(), (lead == 0).sum(), (lead < 0).sum()]
        assert [row["wins"], row["ties"], row["losses"]] == counts
        if row["ties"] % 2:
            lead = np.delete(lead, np.flatnonzero(lead == 0)[0])
        if len(lead) <= 12:
            places = stats.rankdata(abs(lead))
            flips = np.array(list(itertools.product([-1, 1], repeat=len(lead))))
            p = np.mean(abs(flips @ (places * np.sign(lead))) >= abs(places @ np.sign(lead)))
        else:
            method = "exact" if len(lead) <= 50 else "approx"
            p = stats.wilcoxon(lead, zero_method="zsplit", method=method).pvalue
        t = stats.wilcoxon(lead, zero_method="zsplit", method="approx").statistic
        assert (row["t"], row["p_value"]) == (t, close(p))


@pytest.mark.parametrize("control", [None, "0"])
def test_wilcoxon_holm(connection, control):
    losses = np.random.default_rng(2).normal(size=(25, 5)) + np.arange(5) * 0.45
    add_table(connection, "s", losses)
    pairs = [pair for pair in itertools.combinations(range(5), 2) if not control or 0 in pair]
    adjusted = holm([stats.wilcoxon(losses[:, a], losses[:, b]).pvalue for a, b in pairs])
    expected = {pair for pair, p in zip(pairs, adjusted, strict=True) if p <= 0.05}
    assert 0 < len(expected) < len(pairs)
    rows = ranks(connection, posthoc="wilcoxon-holm", control=control).records
    assert {(int(r["method"]), int(b)) for r in rows for b in r["better_than"]} == expected
    if control:
        assert [row["control_p_value"] for row in rows] == [None, *map(close, adjusted)]


def fold_statistics(lead):
    """{test: (statistic, p)} for differences by repetition and fold."""
    repetitions, folds = lead.shape
    if lead.shape == (5, 2):
        variance = ((lead[:, 0] - lead[:, 1]) ** 2 / 2).mean()
        t, f = lead[0, 0] / np.sqrt(variance), (lead**2).sum() / (10 * variance)
        return {"5x2cv-t": (t, 2 * stats.t.sf(abs(t), 5)), "5x2cv-f": (f, stats.f.sf(f, 10, 5))}
    t = lead.mean() / np.sqrt((1 / lead.size + 1 / (folds - 1)) * lead.var(ddof=1))
    tests = {"nadeau-bengio": (t, 2 * stats.t.sf(abs(t), lead.size - 1))}
    if repetitions == 1:
        tests[f"{folds}-fold-t"] = tuple(stats.ttest_1samp(lead[0], 0))
    return tests


@pytest.mark.parametrize("is_higher_better", [False, True])
def test_fold_tests_fit_each_datasets_scheme(connection, is_higher_better):
    random = np.random.default_rng(3)
    shapes = [(1, 10), (5, 2), (1, 5), (10, 10), (3, 2), (1, 2)]
    scores = {(str(shape), m): random.random(shape) for shape in shapes for m in "abc"}
    cells = [
        (*key, r + 1, f + 1, score)
        for key, grid in scores.items()
        for (r, f), score in np.ndenumerate(grid)
    ]
    add_folds(connection, "s", cells, is_higher_better)
    expected = {
        (str(shape), a, b, test): close(figures)
        for shape in shapes
        for a, b in itertools.permutations("abc", 2)
        for lead in [scores[str(shape), a] - scores[str(shape), b]]
        for test, figures in fold_statistics(lead if is_higher_better else -lead).items()
    }
    rows = connection.execute(
        "select dataset, method, baseline, test, statistic, p_value from fold_tests"
    ).fetchall()
    assert {row[:4]: row[4:] for row in rows} == expected


def test_corrections_cover_all_results_of_one_test(connection):
    random = np.random.default_rng(4)
    cells = [
        (f"d{d}", method, 1, fold, random.normal() + gain)
        for d in range(4)
        for method, gain in [("base", 0), ("a", 1.5), ("b", -2)]
        for fold in range(1, 11)
    ]
    add_folds(connection, "s", cells)
    for correction, adjust in [("holm", holm), ("bonferroni", lambda p: np.minimum(1, 8 * p))]:
        rows = verdicts(connection, baseline="base", correction=correction).to_frame()
        for _, group in rows.groupby("test"):
            adjusted = adjust(group["p_value"].to_numpy())
            assert list(group["adjusted_p_value"]) == close(list(adjusted))
            sides = np.where(group["method"] == "b", "win", "loss")
            assert list(group["verdict"]) == list(np.where(adjusted <= 0.05, sides, "none"))


def test_rejection_rates_and_their_intervals(connection):
    random = np.random.default_rng(5)
    errors = {
        (advantage, scheme): random.integers(10, 30, (40, 10, 2)) + np.array([0, advantage])
        for advantage in (0, 9)
        for scheme in ("10-fold", "5x2")
    }
    add_trials(connection, errors)
    rows = rejections(connection, alpha=0.1).records
    assert len(rows) == 8
    for row in rows:
        scheme, shape = ("5x2", (5, 2)) if "5x2" in row["test"] else ("10-fold", (1, 10))
        leads = np.diff(errors[row["advantage"], scheme])
        count = sum(fold_statistics(lead.reshape(shape))[row["test"]][1] <= 0.1 for lead in leads)
        interval = stats.binomtest(count, 40).proportion_ci(method="wilson")
        assert (row["rejections"], row["rate"]) == (count, count / 40)
        assert (row["rate_low"], row["rate_high"]) == close(tuple(interval))
