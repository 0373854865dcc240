"""Small tables on which tools of this kind go wrong."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

from keyword_queries import compare, ranks, scores, verdicts
from made_up import add_folds, add_table

IN_ORDER = {"A": 0.1, "B": 0.2, "C": 0.3}


def beaten(rows):
    return {row["method"]: "".join(row["better_than"]) for row in rows.records}


def values(rows, name):
    return [row[name] for row in rows.records]


def five_by_two(connection, differences):
    random = np.random.default_rng(0)
    cells = []
    for (r, f), difference in np.ndenumerate(np.reshape(differences, (5, 2))):
        error = random.uniform(0.1, 0.4)
        cells += [
            ("d", "base", r + 1, f + 1, error),
            ("d", "new", r + 1, f + 1, error - difference),
        ]
    add_folds(connection, "s", cells)
    return verdicts(connection, baseline="base")


@pytest.mark.parametrize(("row", "is_higher"), [([0.1, 0.2, 0.3], False), ([0.9, 0.8, 0.7], True)])
def test_the_direction_belongs_to_the_statistic(connection, row, is_higher):
    add_table(connection, "s", [row], is_higher)
    assert values(scores(connection), "rank") == [1, 2, 3]


@pytest.mark.parametrize("order", ["ABC", "CAB", "BCA"])
def test_ten_datasets_in_one_order_separate_only_the_ends(connection, order):
    add_table(connection, "s", pd.DataFrame([IN_ORDER] * 10)[list(order)])
    for alpha, difference, expected in [
        (0.05, 1.048, {"A": "C", "B": "", "C": ""}),
        (0.1, 0.918, {"A": "BC", "B": "C", "C": ""}),
    ]:
        rows = ranks(connection, alpha=alpha, posthoc="nemenyi")
        assert round(rows.records[0]["critical_difference"], 3) == difference
        assert beaten(rows) == expected
    assert beaten(ranks(connection)) == {"A": "BC", "B": "C", "C": ""}  # as Wilcoxon's test sees


def test_unanimous_datasets_reject_though_f_is_infinite(connection):
    add_table(connection, "s", [IN_ORDER] * 12)
    rows = ranks(connection)
    first = rows.records[0]
    assert (first["chi2"], first["f"], first["p_value"]) == (24, None, approx(6.0**-11))
    assert round(first["critical_difference"], 3) == 0.957
    assert beaten(rows) == {"A": "BC", "B": "C", "C": ""}


def test_two_unanimous_datasets_prove_nothing(connection):
    add_table(connection, "s", [IN_ORDER] * 2)
    assert values(ranks(connection), "p_value") == approx([1 / 6] * 3)


def test_equal_mean_ranks_are_not_told_apart(connection):
    add_table(
        connection, "s", pd.DataFrame([[1, 2, 3, 4], [1, 3, 2, 4]] * 15, columns=list("ABCD"))
    )
    rows = ranks(connection)
    assert values(rows, "average_rank") == [1, 2.5, 2.5, 4]
    assert round(rows.records[0]["critical_difference"], 3) == 0.856
    assert beaten(rows) == {"A": "BCD", "B": "D", "C": "D", "D": ""}


def test_no_pair_counts_unless_friedman_rejects(connection):
    add_table(connection, "s", np.random.default_rng(0).random((20, 8)) + np.eye(8)[0] * 0.2)
    first = ranks(connection).records[0]
    alpha = first["p_value"] * 0.99
    rows = ranks(connection, control="0", alpha=alpha)
    assert min(filter(None, values(rows, "control_p_value"))) < alpha
    assert not any(values(rows, "better_than"))


@pytest.mark.parametrize("gap", ["score = null", "score = 'nan'", "score = 'inf'", None])
def test_an_empty_cell_leaves_its_dataset_out(connection, gap):
    add_table(connection, "s", pd.DataFrame([IN_ORDER] * 6, index=list("uvwxyz")))
    change = (
        f"update stored_imported_scores set {gap}" if gap else "delete from stored_imported_scores"
    )
    connection.execute(f"{change} where dataset = 'w' and method = 'A'")
    for rows in (ranks(connection), compare(connection, "A", "C")):
        assert set(values(rows, "datasets")) == {5}
        assert "A on w" in rows.notes[0]
        assert "N = 5" in rows.notes[0]
    assert values(ranks(connection), "average_rank") == [1, 2, 3]
    assert set(values(compare(connection, "B", "C"), "datasets")) == {6}
    assert values(scores(connection, datasets="w"), "rank") == [None] * 3


def test_two_methods_are_tested_by_wilcoxon(connection):
    add_table(connection, "s", {"B": 0.2 + np.arange(1, 7) / 100, "A": [0.2] * 6})
    [row] = compare(connection, "A", "B").records
    assert (row["wins"], row["t"], row["p_value"], row["verdict"]) == (6, 0, 0.03125, "win")
    assert compare(connection, "B", "A").records[0]["verdict"] == "loss"
    rows = ranks(connection)
    assert (beaten(rows), values(rows, "p_value")) == ({"A": "B", "B": ""}, [0.03125] * 2)


def test_one_dataset_has_ranks_but_no_test(connection):
    add_table(connection, "s", [IN_ORDER])
    assert values(ranks(connection), "average_rank") == [1, 2, 3]
    for rows in (ranks(connection), compare(connection, "A", "B")):
        assert set(values(rows, "p_value")) == {None}
        assert rows.notes == ["A test needs more datasets than one."]


@pytest.mark.parametrize(
    ("differences", "sums"),
    [([0, 0, 1, 2, -3], [8.5, 6.5]), ([0, 0, 0, 1, 2, -3], [8.5, 6.5]), ([0] * 5, [5, 5])],
)
def test_zero_differences_are_split(connection, differences, sums):
    add_table(connection, "s", {"A": differences, "B": 0}, higher_is_better=True)
    [row] = compare(connection, "A", "B").records
    assert [row["rank_sum_a"], row["rank_sum_b"], row["p_value"]] == [*sums, 1]


def test_float_noise_is_a_tie_in_ranks_and_in_differences(connection):
    add_table(connection, "s", {"A": [0.1 + 0.2, 0.3, 0.768, 0.931], "B": [0.3, 0.3, 0.763, 0.936]})
    assert values(scores(connection, datasets="0"), "rank") == [1.5, 1.5]
    [row] = compare(connection, "A", "B").records
    assert (row["ties"], row["rank_sum_a"], row["rank_sum_b"]) == (2, 5, 5)


def test_tiny_and_huge_scores_are_not_noise(connection):
    add_table(connection, "s", [[1e-20, 2e-20, 1], [1e12, 1e12 + 1, 1e300]])
    assert values(scores(connection), "rank") == [1, 2, 3] * 2


def test_rounding_makes_ties(connection):
    add_table(connection, "s", [[0.1291, 0.1294, 0.1296]])
    assert values(ranks(connection, decimals=3), "average_rank") == [1.5, 1.5, 3]


def test_five_by_two_without_differences(connection):
    rows = five_by_two(connection, [0] * 10)
    assert (values(rows, "p_value"), values(rows, "verdict")) == ([1, 1], ["none", "none"])
    assert rows.notes == []


def test_five_by_two_with_constant_differences_is_undefined(connection):
    rows = five_by_two(connection, [0.02] * 10)
    assert values(rows, "statistic") == values(rows, "p_value") == [None, None]
    assert values(rows, "verdict") == ["none", "none"]
    assert "undefined" in rows.notes[0]


@pytest.mark.parametrize(("sign", "verdict"), [(1, "win"), (-1, "loss")])
def test_five_by_two_says_who_won(connection, sign, verdict):
    rows = five_by_two(connection, sign * np.array([4, 2, 3, 1, 2, 4, 5, 3, 1, 3]) / 100)
    assert values(rows, "statistic") == approx([sign * 2.828, 4.7], abs=5e-4)
    assert values(rows, "p_value") == approx([0.0367, 0.0507], abs=5e-5)
    assert values(rows, "verdict") == [verdict, "none"]
    assert values(verdicts(connection, baseline="base", alpha=0.1), "verdict") == [verdict] * 2


def test_a_missing_fold_or_an_odd_scheme_is_named_and_not_tested(connection):
    cells = [("d", m, 1, f, f * n / 50) for n, m in enumerate("abc") for f in range(1, 6)][:-1]
    cells += [("odd", m, r, f, 0.1) for m in "abc" for r, f in [(1, 1), (1, 2), (2, 1)]]
    add_folds(connection, "s", cells)
    rows = verdicts(connection, baseline="a")
    assert {(row["dataset"], row["method"]) for row in rows.records} == {("d", "b")}
    assert "c on d repetition 1 fold 5" in rows.notes[0]
    assert "odd" in rows.notes[1]
    assert set(values(ranks(connection), "datasets")) == {1}
