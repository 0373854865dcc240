"""Worked examples from Dwyer & Holte (ECML 2007) and Demsar (JMLR 7, 2006)."""

import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

from alstab.queries.published import published_rows
from keyword_queries import compare, ranks
from made_up import add_table
from support import SHARED, needs_shared


def pairs(rows):
    return {(row["method"], beaten) for row in rows for beaten in row["better_than"]}


def demsar(name):
    return pd.read_csv(SHARED / "paper" / f"demsar2006_{name}.csv", index_col="dataset")


def test_table_1(connection):
    add_table(
        connection, "s", pd.DataFrame(published_rows("errors")).set_index("dataset").astype(float)
    )
    rows = ranks(connection, posthoc="nemenyi").records
    assert [r["average_rank"] for r in rows] == approx([4.375, 1.625, 2.5, 2.719, 3.781], abs=5e-4)
    statistics = [rows[0][name] for name in ("chi2", "f", "critical_difference")]
    assert statistics == approx([30.2125, 13.4129, 1.5249], abs=5e-5)
    beating_random = {(method, "random") for method in ("qbag", "qboost", "bootlv")}
    assert pairs(rows) == {*beating_random, ("qbag", "uncert")}


@needs_shared
def test_demsars_wilcoxon(connection):
    add_table(connection, "s", demsar("table2"), higher_is_better=True)
    [row] = compare(connection, "C4.5+m", "C4.5").records
    names = ["wins", "ties", "losses", "rank_sum_a", "rank_sum_b", "t", "verdict"]
    assert [row[name] for name in names] == [10, 2, 2, 93, 12, 12, "win"]
    assert (row["p_value"], row["z"]) == (approx(0.0078, abs=5e-5), approx(2.542, abs=5e-3))


@needs_shared
@pytest.mark.parametrize(
    ("table", "average_ranks", "statistics"),
    [
        ("table6_ranks", [3.143, 2, 2.893, 1.964], [9.2786, 3.6863, 0.0198]),
        ("table6", [3.143, 2, 2.929, 1.929], [9.8571, 3.9867, 0.0144]),
    ],
)
def test_demsars_friedman(connection, table, average_ranks, statistics):
    add_table(connection, "s", demsar(table), higher_is_better=table == "table6")
    rows = ranks(connection).records
    assert [row["average_rank"] for row in rows] == approx(average_ranks, abs=5e-4)
    assert [rows[0][name] for name in ("chi2", "f", "p_value")] == approx(statistics, abs=5e-5)


@needs_shared
def test_demsars_post_hoc_tests(connection):
    add_table(connection, "s", demsar("table6_ranks"))
    improvements = {("C4.5+m", "C4.5"), ("C4.5+m+cf", "C4.5")}
    for alpha, difference, expected in [(0.05, 1.25, set()), (0.1, 1.12, improvements)]:
        rows = ranks(connection, alpha=alpha, posthoc="nemenyi").records
        assert (round(rows[0]["critical_difference"], 2), pairs(rows)) == (difference, expected)

    rows = ranks(connection, control="C4.5", posthoc="nemenyi").records
    assert pairs(rows) == improvements
    single = connection.execute(
        "select p_value from rank_z_tests('ranks') where method_a = 'C4.5' order by p_value"
    ).fetchall()
    assert [float(f"{p:.2g}") for (p,) in single] == [0.016, 0.019, 0.61]
    assert rows[3]["control_p_value"] == approx(3 * single[0][0])
