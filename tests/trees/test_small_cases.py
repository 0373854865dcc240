"""Small training sets whose trees are worked out in the comments. They need no reference data."""

import numpy as np
import pandas as pd
import pytest

from alstab import C45Classifier


def fitted(groups, values=None, **options):
    """`groups` is {(cell, ..., class): how many rows}. The columns are a, b and so on."""
    rows = [row for row, count in groups.items() for _ in range(count)]
    X = pd.DataFrame([row[:-1] for row in rows]).rename(columns="abc".__getitem__)
    if values:
        X["a"] = pd.Categorical(X["a"], values)
    return C45Classifier(**options).fit(X, [row[-1] for row in rows])


def grown(groups, values=None, **options):
    return fitted(groups, values, **{"prune": False} | options).to_dict()


def leaf(label, weight, errors=0):
    close = {"weight": pytest.approx(weight), "errors": pytest.approx(errors, abs=1e-4)}
    return {"class": label} | close


def by(attribute, **children):
    return {"attribute": attribute, "children": children}


def cut(attribute, threshold, *children):
    return {"attribute": attribute, "threshold": threshold, "children": list(children)}


def test_every_declared_value_has_a_branch_and_an_empty_one_has_its_parents_class():
    tree = grown({("p", "no"): 2, ("q", "yes"): 3}, values=["q", "r", "p"])
    assert tree == by("a", q=leaf("yes", 3), r=leaf("yes", 0), p=leaf("no", 2))
    assert list(tree["children"]) == ["q", "r", "p"]


def test_two_branches_must_have_the_minimum_of_cases():
    groups = {("p", "no"): 1, ("q", "yes"): 5, ("r", "no"): 1}
    assert grown(groups) == leaf("yes", 7, 2)
    assert grown(groups, min_cases=1)["attribute"] == "a"


def test_a_threshold_is_the_largest_value_in_the_whole_set_up_to_the_midpoint():
    # Under p the cut lies between 1 and 9. Of the values under q, 4 is below 5 and 6 is not.
    groups = {("p", 1, "no"): 3, ("p", 9, "yes"): 3, ("q", 4, "z"): 3, ("q", 6, "z"): 3}
    assert grown(groups) == by("a", p=cut("b", 4, leaf("no", 3), leaf("yes", 3)), q=leaf("z", 6))


def test_a_cut_must_gain_more_than_the_choice_of_its_threshold_costs():
    # Cutting n y n n | y y n y gains 0.189 bits. Five cuts leave two cases on each side, which
    # costs log2(5) / 8 = 0.290. With only two distinct values, the one cut costs nothing.
    classes = "nynnyyny"
    assert grown(dict.fromkeys(enumerate(classes), 1)) == leaf("n", 8, 4)
    groups = {(0, "n"): 3, (0, "y"): 1, (1, "n"): 1, (1, "y"): 3}
    assert grown(groups) == cut("a", 0, leaf("n", 4, 1), leaf("y", 4, 1))


def test_values_closer_than_a_hundred_thousandth_are_not_cut_apart():
    assert grown({(0.0, "no"): 2, (0.9e-5, "yes"): 2}) == leaf("no", 4, 2)
    assert grown({(0.0, "no"): 2, (1.1e-5, "yes"): 2})["threshold"] == 0


def test_a_nominal_test_without_gain_is_made_and_the_earlier_attribute_wins_the_tie():
    groups = {("p", "p", "no"): 2, ("p", "q", "yes"): 2, ("q", "p", "yes"): 2, ("q", "q", "no"): 2}
    no, yes = leaf("no", 2), leaf("yes", 2)
    assert grown(groups) == by("a", p=by("b", p=no, q=yes), q=by("b", p=yes, q=no))


def test_a_test_that_corrects_no_training_error_collapses():
    assert grown({("p", "no"): 6, ("q", "no"): 3, ("q", "yes"): 2}) == leaf("no", 11, 2)


def test_gain_ratio_prefers_fewer_branches():
    # Both gain the whole bit, but a's split information is 2 bits and b's is 1.
    groups = {("p", "u", "no"): 4, ("q", "u", "no"): 4, ("r", "v", "y"): 4, ("s", "v", "y"): 4}
    assert grown(groups)["attribute"] == "b"
    assert grown(groups, gain_ratio=False)["attribute"] == "a"


def test_gain_ratio_passes_over_a_test_of_less_than_average_gain():
    # a leaves 3 + 0 and 7 + 10: gain 0.169, ratio 0.277. b leaves 7 + 2 and 3 + 8: gain 0.191,
    # ratio 0.193. Their mean gain is 0.180.
    groups = {
        ("p", "u", "no"): 3,
        ("q", "u", "no"): 4,
        ("q", "v", "no"): 3,
        ("q", "u", "yes"): 2,
        ("q", "v", "yes"): 8,
    }
    assert grown(groups)["attribute"] == "b"
    # Of the same two, DKM prefers a's pure branch: it leaves sqrt(2 x 7 x 10) = 11.83, and b
    # leaves sqrt(2 x 7 x 2) + sqrt(2 x 3 x 8) = 12.22.
    assert grown(groups, criterion="dkm")["attribute"] == "a"


def test_an_unknown_value_is_shared_among_the_branches_in_training_and_prediction():
    groups = {("p", "no"): 6, ("q", "yes"): 2, (None, "yes"): 1}
    tree = fitted(groups, prune=False)
    assert tree.to_dict() == by("a", p=leaf("no", 6.75, 0.75), q=leaf("yes", 2.25))
    rows = pd.DataFrame({"a": ["p", "q", None, "never seen"]})
    expected = np.array([[8 / 9, 1 / 9], [0, 1], [2 / 3, 1 / 3], [2 / 3, 1 / 3]])
    assert tree.predict_proba(rows) == pytest.approx(expected)


def test_pruning_keeps_a_test_only_if_it_lowers_the_pessimistic_error():
    # A pure leaf of n cases is charged n (1 - c^(1/n)): 1.2378 + 1.2848 + 0.75 at c = 0.25, where
    # one leaf of 16 cases with one error is charged 2.5069. At c = 0.9 it is 0.31 against 1.55.
    groups = {("p", "no"): 6, ("q", "no"): 9, ("r", "yes"): 1}
    assert grown(groups, prune=True) == leaf("no", 16, 2.5069)
    assert grown(groups, prune=True, confidence=0.9) == by(
        "a", p=leaf("no", 6, 0.1044), q=leaf("no", 9, 0.1047), r=leaf("yes", 1, 0.1)
    )


def test_pruning_raises_the_largest_branch_in_place_of_its_parent():
    groups = {
        ("p", "u", "no"): 4,
        ("p", "v", "no"): 2,
        ("p", "v", "yes"): 4,
        ("q", "u", "yes"): 1,
        ("q", "v", "yes"): 3,
    }
    below = by("b", u=leaf("no", 4), v=leaf("yes", 6, 2))
    assert grown(groups) == by("a", p=below, q=leaf("yes", 4))
    # Those leaves are charged 1.172 + 3.343 + 1.172 = 5.686. The test on b, given all the rows, is
    # charged 2.271 + 3.513 = 5.784, which is within the 0.1 that favours the simpler tree.
    assert grown(groups, prune=True) == by("b", u=leaf("no", 5, 2.271), v=leaf("yes", 9, 3.5135))
