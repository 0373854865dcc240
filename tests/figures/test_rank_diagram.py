"""The critical-difference diagram, read back from what is drawn."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from alstab import AlstabWarning, Warehouse
from alstab.report.diagrams import rank_figure
from alstab.storage.store import Store
from keyword_queries import ranks
from looking import assert_readable, texts
from made_up import add_table

ORDERED = {"A": 0.1, "B": 0.2, "C": 0.3}


def ranked(db, table, higher_is_better=False, **options):
    """The rows of `query ranks` on a table of scores, and their diagram."""
    with Store(db).write() as connection:
        add_table(connection, "mine", table, higher_is_better)
        rows = ranks(connection, **options)
    return rows, rank_figure(rows)


def repeated(scores, datasets):
    return {method: [score] * datasets for method, score in scores.items()}


def lines(figure, label):
    return [line for line in figure.axes[0].lines if line.get_label().startswith(label)]


def bars(figure):
    """For each bar, the methods whose stems pass through its dots."""
    stems = {
        line.get_xdata()[1]: line.get_label().removeprefix("stem of ")
        for line in lines(figure, "stem of ")
    }
    return [{stems[x] for x in bar.get_xdata()} for bar in lines(figure, "bar")]


def assert_agrees_with_query(rows, figure):
    beaten = {row["method"]: row["better_than"] for row in rows.records}
    drawn = bars(figure)
    for a, b in combinations(beaten, 2):
        is_joined = any({a, b} <= bar for bar in drawn)
        assert is_joined == (a not in beaten[b] and b not in beaten[a]), (a, b)
    assert not any(one <= other or other <= one for one, other in combinations(drawn, 2))
    assert {f"{row['average_rank']:.2f}" for row in rows.records} <= set(texts(figure))
    assert_readable(figure)


@pytest.mark.parametrize(
    ("order", "datasets", "alpha", "difference", "expected"),
    [
        ("ABC", 10, 0.05, "1.048", ["AB", "BC"]),
        ("CAB", 10, 0.05, "1.048", ["AB", "BC"]),
        ("BCA", 10, 0.10, "0.918", []),
        ("ABC", 12, 0.05, "0.957", []),
    ],
)
def test_three_methods_in_one_order(db, order, datasets, alpha, difference, expected):
    table = repeated({method: ORDERED[method] for method in order}, datasets)
    rows, figure = ranked(db, table, alpha=alpha, posthoc="nemenyi")
    assert bars(figure) == [set(bar) for bar in expected]
    assert f"CD = {difference}" in texts(figure)
    assert_agrees_with_query(rows, figure)


@pytest.mark.parametrize("higher_is_better", [False, True])
def test_the_best_is_on_the_left_and_the_ruler_is_to_scale(db, higher_is_better):
    scores = {name: 1 - error if higher_is_better else error for name, error in ORDERED.items()}
    _, figure = ranked(db, repeated(scores, 10), higher_is_better, posthoc="nemenyi")
    a, b, c = (lines(figure, f"stem of {method}")[0].get_xdata()[0] for method in "ABC")
    [ruler] = lines(figure, "critical difference")
    assert a < b < c
    assert np.ptp(ruler.get_xdata()) / (b - a) == pytest.approx(1.048, abs=1e-3)


@pytest.mark.parametrize("c", [0.3, 0.1 + 0.2])
def test_a_bar_between_tied_methods_is_visible(db, c):
    rows, figure = ranked(
        db, repeated({"A": 0.1, "B": 0.3, "C": c, "D": 0.4}, 30), posthoc="nemenyi"
    )
    assert bars(figure) == [{"B", "C"}]
    assert np.ptp(lines(figure, "bar")[0].get_xdata()) > 0.05
    assert "CD = 0.856" in texts(figure)
    assert_agrees_with_query(rows, figure)


def test_a_dataset_with_an_empty_cell_is_left_out(db):
    table = pd.DataFrame(repeated(ORDERED, 6))
    table.loc[2, "B"] = np.nan
    rows, _ = ranked(db, table)
    with pytest.warns(AlstabWarning, match="B on 2.*N = 5"):
        figure = Warehouse(db).plot_ranks()
    assert "over 5 datasets" in " ".join(texts(figure))
    assert_agrees_with_query(rows, figure)


@pytest.mark.parametrize(
    ("gaps", "expected", "p"),
    [
        ([1, 2, 3, 4, 5, 6], [], "p = 0.0312"),
        ([0, 0, 1, 2, -3], [{"A", "B"}], "finds no difference"),
        ([0, 0, 0, 0, 0], [{"A", "B"}], "p = 1.0000"),
    ],
)
def test_two_methods_are_judged_by_wilcoxon(db, gaps, expected, p):
    rows, figure = ranked(db, {"A": [10] * len(gaps), "B": [10 + gap for gap in gaps]})
    assert bars(figure) == expected
    assert p in " ".join(texts(figure))
    assert not lines(figure, "critical difference")
    assert_agrees_with_query(rows, figure)


def test_one_dataset_has_ranks_and_says_that_there_is_no_test(db):
    rows, figure = ranked(db, repeated(ORDERED, 1))
    assert "more datasets" in rows.notes[0]
    assert bars(figure) == []
    assert "No test was made" in " ".join(texts(figure))
    assert {"1.00", "2.00", "3.00"} <= set(texts(figure))


def test_a_gap_beyond_the_critical_difference_is_joined_unless_friedman_rejects(db):
    # A is always first and H always last, while the six between them take turns.
    between = [np.roll([3, 4, 5, 6, 7, 8], turn) for turn in (0, 3)]
    table = pd.DataFrame([[1, *row, 9] for row in between], columns=list("ABCDEFGH"))
    rows, figure = ranked(db, table, alpha=0.1)
    row = rows.records[0]
    assert row["critical_difference"] < 7
    assert row["p_value"] > 0.1
    assert bars(figure) == [set("ABCDEFGH")]


def test_a_bar_skips_a_method_that_wilcoxon_tells_apart(db):
    # B loses to A narrowly but always. C is mostly last, and now and then far ahead.
    a = np.arange(12.0)
    c = a + np.where(a < 8, 1 + a / 10, -5 - a)
    rows, figure = ranked(db, {"A": a, "B": a + 0.01 * (a + 1), "C": c}, posthoc="wilcoxon-holm")
    assert bars(figure) == [{"A", "C"}, {"B", "C"}]
    assert_agrees_with_query(rows, figure)


def test_with_a_control_one_bar_holds_those_that_do_not_differ_from_it(db):
    table = repeated({**ORDERED, "D": 0.4}, 6)
    _, figure = ranked(db, table, control="A", posthoc="nemenyi")
    assert bars(figure) == [{"A", "B"}]
    assert "cannot tell from A" in " ".join(texts(figure))


def test_twenty_methods_with_long_names(db):
    noise = np.random.default_rng(0).normal(size=(20, 25))
    names = [f"Gradient boosted trees {n} " + "with early stopping " * (n % 4) for n in range(20)]
    table = {name.strip(): noise[n] + n / 4 for n, name in enumerate(names)}
    rows, figure = ranked(db, table)
    assert set(table) <= set(texts(figure))
    assert_agrees_with_query(rows, figure)
