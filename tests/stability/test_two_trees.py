"""The macros that compare any two trees, against the brute force."""

import random
from itertools import product

import duckdb
import pytest
from stability.brute_force import least_epsilon, region_hits, routed_in_both, similarity


@pytest.fixture
def ask(studied):
    with duckdb.connect(studied.path, read_only=True) as connection:
        yield lambda query: connection.execute(query).fetchall()


def trees_of(regrown, study):
    series = [runs for key, runs in regrown.items() if key[0] == study]
    return [tree for runs in series for run in runs for tree in run]


@pytest.fixture(params=["two classes", "five classes", "unknown values"])
def pairs(request, regrown):
    """A tree with itself, any two, and two of different runs that epsilon brings closer."""
    candidates = list(product(trees_of(regrown, request.param), repeat=2))
    random.Random(0).shuffle(candidates)
    near = (p for p in candidates if 0 < region_hits(*p, 0) < region_hits(*p, 5))
    return [(candidates[0][0],) * 2, candidates[1], next(near), next(near)]


def test_region_stability_counts_examples_with_one_leaf_in_each_tree(ask, pairs):
    for (a, b), epsilon in product(pairs, (0, 5)):
        hits, compared = region_hits(a, b, epsilon), len(routed_in_both(a, b))
        assert ask(
            "select score, hits, compared, left_out "
            f"from region_stability({a.tree_id}, {b.tree_id}, at_epsilon := {epsilon})"
        ) == [(hits / compared, hits, compared, len(a.examples) - compared)]


def test_agreement_and_kappa(ask, pairs):
    for a, b in pairs:
        (found,) = ask(f"select score, kappa from agreement({a.tree_id}, {b.tree_id})")
        assert found == pytest.approx([float(similarity(a, b, m)) for m in ("agreement", "kappa")])


@pytest.mark.parametrize("epsilon", [0, 5])
def test_any_table_of_pairs_is_scored_in_its_order(ask, regrown, epsilon):
    studies = ("two classes", "five classes", "unknown values", "small regions")
    rng = random.Random(0)
    pairs = [rng.choices(trees_of(regrown, study), k=2) for study in studies * 60]
    listed = ", ".join(f"({a.tree_id}, {b.tree_id})" for a, b in pairs)
    # The name is one that the macros use inside too.
    found = ask(
        f"with questions (a, b) as (values {listed})"
        f" from stability_of('questions', at_epsilon := {epsilon})"
    )
    assert found == [
        pytest.approx(
            (
                a.tree_id,
                b.tree_id,
                similarity(a, b, "region", epsilon),
                similarity(a, b, "agreement"),
            )
        )
        for a, b in pairs
    ]
    assert ask("with none as (select 1 as a, 1 as b limit 0) from stability_of('none')") == []


def test_shared_regions_are_the_equivalent_ones_even_if_empty(ask, pairs):
    ids = {row[:2]: row[2] for row in ask("select tree_id, leaf - 1, region_id from regions")}
    for a, b in pairs:
        expected = {
            (ids[a.tree_id, i], ids[b.tree_id, j]): (
                pytest.approx(float(distance)),
                routed_in_both(a, b).count((i, j)),
            )
            for i, j in product(range(len(a.tests)), range(len(b.tests)))
            if (distance := least_epsilon(a, i, b, j)) <= 5
        }
        rows = ask(
            "select region_a, region_b, distance, overlap "
            f"from shared_regions({a.tree_id}, {b.tree_id}, at_epsilon := 5)"
        )
        assert len(rows) == len(expected)
        assert {row[:2]: row[2:] for row in rows} == expected


@pytest.mark.parametrize("macro", ["region_stability", "agreement", "shared_regions"])
def test_trees_that_cannot_be_compared_are_refused(ask, regrown, macro):
    a, b = (trees_of(regrown, study)[0].tree_id for study in ("two classes", "one run"))
    with pytest.raises(duckdb.Error, match="not measured on the same examples"):
        ask(f"from {macro}({a}, {b})")
    with pytest.raises(duckdb.Error, match="no such tree"):
        ask(f"from {macro}({a}, 123456789)")


def test_one_pair_that_cannot_be_compared_stops_a_table_of_them(ask, regrown):
    a, b = (trees_of(regrown, study)[0].tree_id for study in ("two classes", "one run"))
    for other, message in [(b, "same examples"), ("null", "no such tree")]:
        with pytest.raises(duckdb.Error, match=message):
            ask(f"with p (a, b) as (values ({a}, {a}), ({a}, {other})) from stability_of('p')")
