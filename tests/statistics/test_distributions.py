import itertools

import numpy as np
from scipy import special, stats

from made_up import append


def evaluate(connection, expression, **axes):
    """The expression at every combination of the axes, and those combinations."""
    cases = [dict(zip(axes, case, strict=True)) for case in itertools.product(*axes.values())]
    columns = ", ".join(f"{name} {'bigint' if name != 'x' else 'double'}" for name in axes)
    connection.execute(f"create or replace temp table cases ({columns})")
    append(connection, "cases", cases)
    return np.array(connection.execute(f"select {expression}, * from cases").fetchall()).T


def test_normal_tail_keeps_its_relative_accuracy(connection):
    found, x = evaluate(connection, "normal_tail(x)", x=np.linspace(-10, 36, 461))
    np.testing.assert_allclose(found, stats.norm.sf(x), rtol=1e-11)


def test_chi2_tail(connection):
    values = [0, 1e-9, 0.3, 1, 9.28, 50, 300, 1100]
    found, x, df = evaluate(connection, "chi2_tail(x, df)", x=values, df=[1, 2, 3, 4, 49, 999])
    np.testing.assert_allclose(found, stats.chi2.sf(x, df), rtol=1e-10)


def test_f_tail(connection):
    found, x, df1, df2 = evaluate(
        connection,
        "f_tail(x, df1, df2)",
        x=[0, 1e-12, 0.01, 0.9, 1, 1.02, 1.1, 2.9, 3.1, 13.4, 500],
        df1=[1, 2, 10, 49, 499],
        df2=[1, 5, 9, 60, 24451],
    )
    # Near 0, the tail of scipy 1.13 is rounded to 1.
    expected = np.where(x < 1, 1 - stats.f.cdf(x, df1, df2), stats.f.sf(x, df1, df2))
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-250)


def test_range_tail(connection):
    values = [0, 0.01, 1, 3.5, 5, 6.5, 9]
    found, x, k = evaluate(connection, "range_tail(x, k)", x=values, k=[2, 3, 5, 50, 500])
    np.testing.assert_allclose(found, stats.studentized_range.sf(x, k, np.inf), atol=1e-9)


def test_the_range_of_two_is_a_normal_tail_however_far_out(connection):
    found, x = evaluate(connection, "range_tail(x, 2)", x=[5, 10, 20, 40, 52, 80, 1000])
    np.testing.assert_allclose(found, special.erfc(x / 2), rtol=1e-9, atol=1e-280)


def test_critical_difference_at_any_level_and_size(connection):
    found, x, k = evaluate(
        connection, "critical_difference(k, 16, x)", x=[0.5, 0.037, 0.001], k=[2, 5, 120]
    )
    q = stats.studentized_range.isf(x, k, np.inf)
    np.testing.assert_allclose(found, q * np.sqrt(k * (k + 1) / 12 / 16), rtol=1e-8)


def test_signed_rank_chances_count_all_sign_flips_in_each_row(connection):
    lists = [[2, 4], [2, 4, 6, 8], [2], [3, 3, 6, 11, 11, 11, 11], [8, 10]]
    cases = [(ranks, largest) for ranks in lists for largest in (sum(ranks), 5, 0)]
    rows = connection.execute(
        f"select ranks, largest, signed_rank_chances(ranks, largest)"
        f" from (values {', '.join(map(str, cases))}) as cases(ranks, largest)"
    ).fetchall()
    for ranks, largest, found in rows:
        sums = [np.dot(signs, ranks) for signs in itertools.product([0, 1], repeat=len(ranks))]
        assert found == list(np.bincount(sums)[: largest + 1] / len(sums))
